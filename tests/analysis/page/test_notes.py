import re

import pytest
from playwright.sync_api import expect

from tests.analysis.notes.planted import BAD, FILE, PLANTED_AT
from tests.helpers import cli

pytestmark = pytest.mark.integration


@pytest.fixture(scope="module")
def planted(tmp_path_factory):
    folder = tmp_path_factory.mktemp("planted")
    flags = ["--model", "scripted:follower", "--env", f"{FILE}:Doors", "--seeds", 2, "--tasks", 20]
    assert cli("run", *flags, "--arms", f"empty,growing,{FILE}:InField", "--out", folder).code == 0
    return folder / "report/report.html"


@pytest.mark.parametrize("width", [1200, 360])
def test_a_ranked_note_leads_to_a_task_that_it_broke_and_to_its_author(planted, open_page, width):
    page = open_page(planted, width)
    memory = page.locator("#changes .folded", has_text="What plugin.in-field fixed and broke")
    top = memory.locator("tbody tr").first
    expect(top).to_be_hidden()
    memory.locator("summary").first.press("Enter")
    expect(top.locator("th")).to_have_text(f"1. {BAD}")
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    seed = top.locator("td").first.inner_text().strip()
    title = page.locator("#episode-title")
    cards = page.locator("#cards > *")

    top.get_by_role("link", name="5", exact=True).click()
    expect(title).to_have_text(re.compile(rf"Seed {seed}, task 5\b"))
    expect(title).to_be_in_viewport()
    expect(cards).to_contain_text(["Success", "Failure"])
    expect(cards.last).to_contain_text(BAD)

    page.go_back()
    top.get_by_role("link", name=f"task {PLANTED_AT}").click()
    expect(title).to_have_text(re.compile(rf"Seed {seed}, task {PLANTED_AT}\b"))
    expect(cards.last).to_contain_text("plugin.in-field")
    expect(cards.last).to_contain_text(BAD)
