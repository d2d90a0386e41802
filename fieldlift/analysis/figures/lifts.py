"""The headline figure: each arm's lift with its interval, on one axis."""

import textwrap
from dataclasses import replace
from functools import partial
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from fieldlift.analysis.document import Drawing
from fieldlift.analysis.figures.wording import about_intervals
from fieldlift.analysis.lift_chart import ChartGroup, ChartRow, LiftChart
from fieldlift.analysis.loading import Run
from fieldlift.analysis.render.figures import COLOURS, CONTROL_LINE, INK, SOFT, beside_row, size_for_rows
from fieldlift.analysis.render.scale import LEAST_REACH
from fieldlift.analysis.sections.main_results import MainResults
from fieldlift.analysis.wording import interval_text, points

MEMORY_STYLE: Any = {"color": COLOURS[0], "marker": "o"}
CONTROL_STYLE: Any = {"color": CONTROL_LINE, "marker": "D", "markerfacecolor": "white", "markersize": 5.5}
HEADING_WIDTH = 80  # characters


def lifts(run: Run) -> Drawing | None:
    chart = MainResults.of(run).chart()
    if chart is None:
        return None
    intervals = about_intervals(run)
    if run.results.intervals_over != "tasks" and any(lift.from_tasks for lift in run.lifts.values()):
        intervals += " Where the seeds almost agree, the interval also allows for the choice of tasks."
    return lifts_drawing(chart, intervals)


def lifts_drawing(chart: LiftChart, intervals: str) -> Drawing:
    """`intervals` is a sentence that says what the intervals cover."""
    shows = f"Each arm's lift in {chart.metric} over {chart.baseline}, with its 95% interval."
    if any(row.is_control for row in chart.rows):
        shows += " Open diamonds are controls, which show the agent other text in place of a memory's notes."
    for row in chart.rows:
        if row.not_counted:
            shows += f" The verdict does not count {row.arm.label}, because {row.not_counted}."
    return Drawing(partial(draw_lifts, chart=chart), f"{shows} {intervals}")


def draw_lifts(figure: Figure, chart: LiftChart) -> None:
    axes = figure.subplots()
    labels = {}
    y = 0.0
    for group in _with_lifts(chart):
        if group.heading:
            y += _draw_heading(axes, y, group.heading)
        for row in group.rows:
            _draw_row(axes, y, row)
            labels[y] = f"{row.arm.label} (not counted)" if row.not_counted else row.arm.label
            y += 1
    axes.update_datalim([(-LEAST_REACH, 0), (LEAST_REACH, 0)], updatey=False)
    axes.axvline(0, color=INK, lw=0.8, zorder=1)
    axes.set_yticks(list(labels), labels.values())
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)
    axes.set_ylim(y - 0.4, -0.6)
    axes.set_xlabel(f"lift in {chart.metric} over {chart.baseline}, in points")
    size_for_rows(figure, y, labels.values())


def _with_lifts(chart: LiftChart) -> list[ChartGroup]:
    """The baseline has no row, since it is the line at zero."""
    groups = []
    for group in chart.groups:
        if rows := [row for row in group.rows if row.lift is not None]:
            groups.append(replace(group, rows=rows))
    return groups


def _draw_heading(axes: Axes, y: float, heading: str) -> float:
    """Return the number of rows that the heading takes."""
    lines = textwrap.wrap(heading, HEADING_WIDTH)
    paper = {"facecolor": "white", "linewidth": 0, "pad": 1.5}
    place = axes.get_yaxis_transform()
    axes.text(0, y - 0.1, "\n".join(lines), transform=place, va="top", size=8.5, color=SOFT, bbox=paper)
    return 0.5 + 0.5 * len(lines)


def _draw_row(axes: Axes, y: float, row: ChartRow) -> None:
    assert row.lift is not None
    style = CONTROL_STYLE if row.is_control else MEMORY_STYLE
    if row.interval:
        axes.plot(row.interval, (y, y), color=style["color"], lw=2, solid_capstyle="butt")
    axes.plot(row.lift, y, **style)
    interval = interval_text(row.interval) if row.interval else "no interval"
    beside_row(axes, y, f"{points(row.lift)} ({interval})")
