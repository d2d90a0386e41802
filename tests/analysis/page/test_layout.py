import json
import shutil

import pytest
from playwright.sync_api import expect

from tests.helpers import cli

pytestmark = [pytest.mark.integration, pytest.mark.figures]


@pytest.mark.parametrize("width", [1200, 360])
def test_the_page_is_self_contained_with_the_results_first_and_fits_the_screen(
    run, open_page, tmp_path, width
):
    page = open_page(shutil.copy(run / "report/report.html", tmp_path / "alone.html"), width)
    expect(page.locator("h2")).to_have_text(
        ["Results", "Verdict", "Parity", "Figures", "Details", "Setup", "Episodes"]
    )
    lift = cli("report", run, "--json").json()["lifts"][0]["mean_pp"]
    main, novelty = page.locator("#results table").all()
    expect(main.locator("tbody th")).to_have_text(["empty", "growing", "corrupt"])
    expect(novelty.locator("tbody th")).to_have_text(["growing", "corrupt"])
    expect(page.locator("#results tbody tr").nth(1)).to_contain_text(f"{lift:+.2f}")
    expect(page.locator("#verdict")).to_contain_text("Verdict on growing: ")
    expect(page.locator("#verdict li").last).to_contain_text("Controls not yet run: demos")
    expect(page.locator(".stamp")).to_contain_text("not a language model")
    expect(page.locator("#setup")).to_contain_text("fieldlift run --model scripted:follower")
    expect(page.locator("article")).to_have_count(3)
    assert page.evaluate("[...document.images].map((image) => image.naturalWidth > 0)") == [True] * 5
    assert page.evaluate("document.documentElement.scrollWidth") == width


@pytest.mark.parametrize("width", [1200, 360])
def test_a_studys_page_has_its_table_its_plot_and_links_that_work_after_a_move(chromium, study, width):
    context, faults = chromium.new_context(offline=True, viewport={"width": width, "height": 900}), []
    page = context.new_page()
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda message: faults.append(message.text))
    page.goto((study / "report/report.html").as_uri())
    cells = json.loads((study / "report/report.json").read_text())["cells"]
    expect(page.locator("#results table").first.locator("tbody th")).to_have_text(["empty", "growing"])
    rows = page.locator("#results table", has_text="Holm p").locator("tbody tr")
    expect(rows.locator("th")).to_have_text(["delivery", "trading"])
    expect(rows).to_contain_text([f"{cell['lifts'][0]['mean_pp']:+.2f}" for cell in cells])
    expect(page.locator("#methods")).to_contain_text("20 tasks on each of 2 seeds")
    assert page.locator("#figures img").evaluate("image => image.naturalWidth") > 300
    assert page.evaluate("document.documentElement.scrollWidth") <= width

    page.get_by_role("link", name="trading").click()
    expect(page.locator("h1")).to_contain_text("scripted:follower; trading")
    expect(page.locator("#cards article")).to_have_count(2)
    context.close()
    assert not faults


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    root = tmp_path_factory.mktemp("study")
    (root / "study.toml").write_text('[grid]\nenv = ["delivery", "trading"]')
    flags = ("--model", "scripted:follower", "--seeds", 2, "--tasks", 20)
    assert cli("study", root / "study.toml", *flags, "--out", root / "first").code == 0
    return (root / "first").rename(root / "moved #1")
