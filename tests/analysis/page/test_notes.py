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
    arms = f"empty,growing,{FILE}:InField,{FILE}:OwnStore"
    assert cli("run", *flags, "--arms", arms, "--out", folder).code == 0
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


def test_a_method_with_its_own_store_is_not_said_to_store_nothing(planted, open_page):
    page = open_page(planted, 1200)
    page.evaluate("location.hash = '#episodes?seed=1&task=5&arm=plugin.own-store'")
    card = page.locator("#cards > *").last
    expect(card).to_contain_text(BAD)
    expect(card).to_contain_text("If this method has its own store, changes to it are not logged.")
    expect(card).not_to_contain_text(re.compile("Memory stored nothing|made for this task"))
