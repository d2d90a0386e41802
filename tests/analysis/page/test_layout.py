"""A run's page: its first screen, and what a reader can take from it."""

import csv
import io
import json
import re
import shutil

import pytest
from playwright.sync_api import expect

from tests.helpers import cli, rewrite

pytestmark = [pytest.mark.integration, pytest.mark.figures]

# The contrast of an element's text with the page, by the formula of the WCAG.
CONTRAST = """element => {
    const light = (colour) => {
        const [r, g, b] = colour.match(/\\d+/g).map((value) => ((value / 255 + 0.055) / 1.055) ** 2.4);
        return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
    };
    const text = light(getComputedStyle(element).color);
    const paper = light(getComputedStyle(document.body).backgroundColor);
    return Math.max(text / paper, paper / text);
}"""


def lifts_of(run):
    return json.loads((run / "report/report.json").read_text())["lifts"]


def copied(page, button):
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    button.press("Enter")
    expect(page.get_by_role("status").filter(has_text="Copied")).to_have_count(1)
    return page.evaluate("navigator.clipboard.readText()")


@pytest.mark.parametrize("width", [1200, 360])
def test_the_first_screen_gives_the_verdict_and_explains_each_arm(run, open_page, tmp_path, width):
    page = open_page(shutil.copy(run / "report/report.html", tmp_path / "alone.html"), width)
    lift = lifts_of(run)[0]
    answer = page.locator(".answer")
    expect(answer.locator("h3")).to_have_text(re.compile("^The memory “growing” "))
    expect(answer).to_contain_text(f"{lift['mean_pp']:+.2f} points")
    expect(answer).to_be_in_viewport(ratio=1)
    rows = page.locator(".chart li")
    expect(rows.locator(".arm")).to_have_text(["empty", "growing", "corrupt"])
    expect(rows.locator(".name .meaning")).to_contain_text(["No memory", "Saves notes", "to mislead"])
    expect(rows.last if width > 1000 else rows.first).to_be_in_viewport()
    expect(page.locator("body > header")).to_contain_text("not a language model")
    expect(page.locator(".stamp")).to_have_count(0)
    assert all(page.evaluate("[...document.images].map((image) => image.naturalWidth > 0)"))
    assert page.evaluate("document.documentElement.scrollWidth") == width


@pytest.mark.parametrize("width", [1200, 360])
def test_the_chart_draws_each_lift_where_its_axis_says(run, open_page, width):
    page = open_page(run / "report/report.html", width)

    def middle(element):
        box = element.bounding_box()
        return box["x"] + box["width"] / 2

    first, *_, last = page.locator(".tick").all()
    low, high = float(first.inner_text()), float(last.inner_text())

    def value_at(x):
        return low + (high - low) * (x - middle(first)) / (middle(last) - middle(first))

    for lift, row in zip(lifts_of(run), page.locator(".chart li").all()[1:], strict=True):
        line = row.locator(".range").bounding_box()
        drawn = map(value_at, (middle(row.locator(".point")), line["x"], line["x"] + line["width"]))
        assert list(drawn) == pytest.approx([lift["mean_pp"], *lift["t_ci_pp"]], abs=(high - low) / 100)


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_text_is_legible_and_controls_differ_from_memories_in_either_scheme(run, open_page, scheme):
    page = open_page(run / "report/report.html")
    page.emulate_media(color_scheme=scheme)
    paper = page.evaluate("getComputedStyle(document.body).backgroundColor")
    assert (paper == "rgb(255, 255, 255)") == (scheme == "light")
    for selector in ("h1", "nav a", ".meaning", ".caption", ".arm.memory", ".arm.control", "select", "td"):
        assert page.locator(selector).first.evaluate(CONTRAST) >= 4.5, selector
    look = "name => [getComputedStyle(name).color, getComputedStyle(name).fontStyle]"
    _, memory, control = (
        each.evaluate(look) for each in page.locator("#results table").first.locator(".arm").all()
    )
    assert memory[0] != control[0]
    assert memory[1] != control[1]


def test_every_table_explains_its_arms_and_is_copied_from_the_keyboard(run, open_page):
    page = open_page(run / "report/report.html")
    tables = page.locator("table:has(thead)").count()
    for name in ("Copy as LaTeX", "Copy as CSV"):
        expect(page.get_by_role("button", name=name, include_hidden=True)).to_have_count(tables)
    tools = page.locator("#results .tools").first
    latex = copied(page, tools.get_by_text("Copy as LaTeX"))
    assert latex == (run / "report/tables/main_results.tex").read_text()

    page.keyboard.press("Tab")
    rows = list(csv.DictReader(io.StringIO(copied(page, page.locator(":focus")))))
    assert [row["arm"] for row in rows] == ["empty", "growing", "corrupt"]
    expected = [lift["mean_pp"] for lift in lifts_of(run)]
    assert [float(row["lift"]) for row in rows[1:]] == pytest.approx(expected, abs=0.005)
    assert "not a language model" in rows[0]["stamps"]

    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(tools.locator("dd").last).to_be_visible()
    expect(tools.locator("dd").last).to_contain_text("to mislead")


def test_every_figure_is_saved_as_pdf_and_svg(run, open_page):
    page = open_page(run / "report/report.html")
    links = page.locator("#figures a[download]")
    files = [*run.glob("report/*.pdf"), *run.glob("report/*.svg")]
    assert {link.get_attribute("download") for link in links.all()} == {file.name for file in files}
    for link in [*page.locator(".chart a[download]").all(), links.last]:
        with page.expect_download() as saving:
            link.press("Enter")
        saved = saving.value
        assert saved.path().read_bytes() == (run / "report" / saved.suggested_filename).read_bytes() != b""


def test_unverified_is_on_the_verdict_and_on_all_that_can_be_copied(run, open_page, tmp_path):
    folder = shutil.copytree(run, tmp_path / "run")
    rewrite(folder / "episodes/growing/seed-1.jsonl", lambda rows: rows[3].update(cost=1))
    assert cli("report", folder, "--allow-unverified").code == 0
    page = open_page(folder / "report/report.html", 360)
    expect(page.locator(".stamp")).to_contain_text("UNVERIFIED")
    expect(page.locator(".answer h3")).to_contain_text("UNVERIFIED")
    texts = page.locator("[data-copy]").evaluate_all("buttons => buttons.map((each) => each.dataset.copy)")
    assert len(texts) > 10
    assert all("UNVERIFIED" in text for text in texts if not text.startswith("fieldlift "))
