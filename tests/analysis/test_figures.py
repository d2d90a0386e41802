"""Figures for a paper: what is drawn in, what goes in the caption, and the files."""

import re
from types import SimpleNamespace

import numpy as np
import pytest
from matplotlib.figure import Figure

from fieldlift.analysis.document import Document, Drawing
from fieldlift.analysis.render.figures import ALARM, save_figures
from fieldlift.analysis.stamps import Stamp
from fieldlift.analysis.study.figure import lift_by_tokens
from fieldlift.config.view import View
from fieldlift.field.arms.arm import parse_arm
from fieldlift.jobs.report.run import write_report
from fieldlift.runs.folder import RunFolder
from tests.helpers import cli

pytestmark = pytest.mark.figures
NAMES = ["lifts", "slope", "rolling", "use", "summary"]


def drawn(drawing):
    figure = Figure()
    drawing.draw(figure)
    return figure


def texts_in(path):
    """Return each text that an SVG file shows, with its style."""
    return {text: style for style, text in re.findall(r"<text([^>]*)>([^<]*)</text>", path.read_text())}


def document_with(*stamps):
    data = {"title": "a model", "stamps": stamps, "warnings": [], "notes": []}
    figures = {"plot": Drawing(lambda figure: figure.subplots(), "Nothing.")}
    return Document.of(data, results=[], parity=[], setup=[], csv={}, figures=figures)


def test_each_figure_has_three_formats_and_a_caption_in_place_of_a_title(finished):
    report = finished / "report"
    markdown = (report / "report.md").read_text()
    latex = (report / "captions.tex").read_text()
    for name in NAMES:
        assert (report / f"{name}.png").read_bytes().startswith(b"\x89PNG")
        fonts = set(re.findall(rb"/Type3|/FontFile2", (report / f"{name}.pdf").read_bytes()))
        assert fonts == {b"/FontFile2"}
        texts = texts_in(report / f"{name}.svg")
        assert ALARM not in texts["Scripted agent: not a language model."]
        assert not [text for text in texts if "scripted:follower" in text]
        assert re.search(rf"{name}\.png: .* Set-up: scripted:follower; .*not a language model", markdown)
        assert f"{{{name}.pdf}}\n\\caption{{" in latex
    assert r"with its 95\% interval" in latex


def test_alarms_are_drawn_in_and_limits_are_only_in_the_caption(tmp_path):
    document = document_with(
        Stamp("A server answered.", "limit"),
        Stamp("UNVERIFIED: no parity."),
        Stamp("Cut off: 3 in empty.", "limit", "Some were cut off.").about("For a", "In some cells"),
        Stamp("Cut off: 9 in empty.", "limit", "Some were cut off.").about("For b", "In some cells"),
    )
    assert document.figures["plot"].caption == (
        "Nothing. UNVERIFIED: no parity. Set-up: a model. A server answered. "
        "In some cells: Some were cut off."
    )
    assert document.limits[1:] == ["For a: Cut off: 3 in empty.", "For b: Cut off: 9 in empty."]
    first = [path.read_bytes() for path in save_figures(document, tmp_path)]
    assert [path.read_bytes() for path in save_figures(document, tmp_path)] == first
    words = {text: style for text, style in texts_in(tmp_path / "plot.svg").items() if " " in text}
    assert list(words) == ["UNVERIFIED: no parity."]
    assert ALARM in words["UNVERIFIED: no parity."]


@pytest.mark.usefixtures("no_figures")
def test_the_lifts_figure_has_the_reports_intervals_with_controls_last_and_different(finished):
    assert cli("ablate", finished, "--arms", "filler,growing+k=1").code == 0
    view = View(baseline="growing", labels={"growing+k=1": "One note"})
    report = write_report(RunFolder(finished), view=view)
    panels = [axes for each in report.document.figures.values() for axes in drawn(each).axes]
    assert {axes.get_title() for axes in panels} == {""}
    (axes,) = drawn(report.document.figures["lifts"]).axes
    assert [label.get_text() for label in axes.get_yticklabels()] == ["empty", "One note", "filler"]
    assert "over growing" in axes.get_xlabel()
    lifts = {lift.arm: lift for lift in report.data["lifts"]}
    bars = axes.lines[0:6:2]
    assert [tuple(bar.get_xdata()) for bar in bars] == [
        lifts[arm].t_ci_pp for arm in ("empty", "growing+k=1", "filler")
    ]
    _, memory, control = axes.lines[1:6:2]
    assert memory.get_marker() != control.get_marker()
    assert memory.get_color() != control.get_color()


@pytest.mark.usefixtures("no_figures")
def test_the_first_rolling_interval_is_that_of_a_run_with_only_those_tasks(tmp_path):
    def report_of(tasks):
        out = tmp_path / str(tasks)
        assert cli("run", "--model", "scripted:blind", "--seeds", 2, "--tasks", tasks, "--out", out).code == 0
        return write_report(RunFolder(out))

    (lift,) = report_of(20).data["lifts"]
    assert lift.from_tasks  # These seeds tie, so a plain t interval would have no width.
    *_, bar, _ = drawn(report_of(60).document.figures["rolling"]).axes[1].lines
    assert list(bar.get_xdata()) == [20, 20]
    assert np.array(bar.get_ydata()) == pytest.approx(lift.t_ci_pp)


@pytest.mark.usefixtures("no_figures")
def test_no_axis_magnifies_a_run_in_which_nothing_differs(tmp_path):
    assert cli("run", "--model", "scripted:expert", "--seeds", 1, "--tasks", 6, "--out", tmp_path).code == 0
    figures = write_report(RunFolder(tmp_path)).document.figures
    assert np.ptp(drawn(figures["lifts"]).axes[0].get_xlim()) >= 2
    assert np.ptp(drawn(figures["rolling"]).axes[1].get_ylim()) >= 2
    assert drawn(figures["slope"]).axes[0].get_ylim() == pytest.approx((99, 100), abs=0.1)


@pytest.mark.parametrize("tokens", [(60, 70), (61, 62), (100_000, 100_002), (3e6, 4e6)])
def test_each_tick_of_a_studys_figure_is_labelled_with_its_value(tokens):
    lift = SimpleNamespace(mean_pp=5, ci_pp=(2, 8))
    row = SimpleNamespace(arm=parse_arm("growing"), lift=lift, baseline_tokens=tokens[0], tokens=tokens[1])
    (axes,) = drawn(lift_by_tokens([SimpleNamespace(comparisons=[row])], [{"env": "qa"}], "empty")).axes
    labelled = [float(label.get_text().replace(",", "")) for label in axes.get_xticklabels()]
    assert labelled == pytest.approx(axes.get_xticks(), abs=1e-6)
