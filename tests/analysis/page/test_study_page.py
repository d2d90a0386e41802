"""A study's page, and the pages of its cells."""

import json
import shutil

import pytest
from playwright.sync_api import expect

from tests.helpers import cli

pytestmark = [pytest.mark.integration, pytest.mark.figures]

STUDY = """
[grid]
env = ["delivery", "trading"]
[report]
labels = {growing = "Ours"}
"""


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    root = tmp_path_factory.mktemp("study")
    (root / "study.toml").write_text(STUDY)
    flags = ("--model", "scripted:follower", "--seeds", 2, "--tasks", 20)
    assert cli("study", root / "study.toml", *flags, "--out", root / "first").code == 0
    return (root / "first").rename(root / "moved #1")


@pytest.mark.parametrize("width", [1200, 360])
def test_a_study_and_its_cells_link_to_each_other_after_a_move(chromium, study, width):
    context, faults = chromium.new_context(offline=True, viewport={"width": width, "height": 900}), []
    page = context.new_page()
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda message: faults.append(message.text))
    page.goto((study / "report/report.html").as_uri())
    cells = json.loads((study / "report/report.json").read_text())["cells"]
    lifts = [f"{cell['lifts'][0]['mean_pp']:+.2f}" for cell in cells]
    expect(page.locator(".answer h3")).to_contain_text("The memory “Ours”")
    expect(page.locator(".answer h3")).to_be_in_viewport()
    expect(page.locator(".chart li strong")).to_contain_text(lifts)
    scores = page.locator("#results table").first
    expect(scores.locator("tbody th")).to_have_text(["empty", "Ours"])
    rows = page.locator("#results table", has_text="Holm p").locator("tbody tr")
    expect(rows).to_contain_text(lifts)
    expect(page.locator("#methods")).to_contain_text("20 tasks on each of 2 seeds")
    assert page.evaluate("document.documentElement.scrollWidth") <= width

    links = [("trading", rows.get_by_role("link").last), ("delivery", scores.get_by_role("link").first)]
    for env, link in links:
        link.click()
        expect(page.locator("h1")).to_contain_text(f"scripted:follower; {env}")
        expect(page.locator(".answer h3")).to_contain_text("“Ours”")
        page.get_by_role("link", name="a study").click()
        expect(page.locator("h1")).to_contain_text("A study of 2 cells: one run for each env")
    context.close()
    assert not faults


def test_a_cell_can_be_verified_apart_from_its_study(study, tmp_path):
    alone = shutil.copytree(next(study.glob("cells/delivery*")), tmp_path / "alone")
    result = cli("verify", alone)
    assert result.code == 0, result.out
