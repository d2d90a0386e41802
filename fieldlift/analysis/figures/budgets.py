"""Retention and success against the size of the field, for each storage gate."""

from collections.abc import Mapping
from functools import partial
from math import nan

from matplotlib.figure import Figure

from fieldlift.analysis.document import Drawing
from fieldlift.analysis.loading import Run
from fieldlift.analysis.render.figures import COLOURS
from fieldlift.analysis.sections.base import Row
from fieldlift.analysis.sections.budgets import Budgets

MARKS = ("o-", "s-", "^-", "x:")  # these differ because a good gate's line lies on top of the oracle's


def budgets(run: Run) -> Drawing | None:
    lines: dict[str, list[Row]] = {}
    bounded = [row for row in Budgets.of(run).data if row["budget"]]
    for row in bounded:
        rest = {name: value for name, value in row["arm"].parameters.items() if name != "budget"}
        lines.setdefault(run.view.labelled(row["arm"].with_parameters(rest)).label, []).append(row)
    if not lines:
        return None
    shows = (
        "Retention (left) and success (right) against the number of deposits that the field may hold, as "
        "means over seeds. Retention is the share of the time that a fact still needed was in the field."
    )
    return Drawing(partial(_draw, lines=lines), shows)


def _draw(figure: Figure, lines: Mapping[str, list[Row]]) -> None:
    figure.set_size_inches(9, 4)
    retention, success = figure.subplots(1, 2, sharex=True)
    for number, (name, line) in enumerate(lines.items()):
        sizes = [row["budget"] for row in line]
        mark = MARKS[number % len(MARKS)]
        style = {"color": COLOURS[number % len(COLOURS)], "mfc": "none", "ms": 8, "label": name}
        held = [row["retention"].mean_pp / 100 if row["retention"] else nan for row in line]
        retention.plot(sizes, held, mark, **style)
        success.plot(sizes, [100 * row["success"] for row in line], mark, **style)
    ticks = sorted({row["budget"] for line in lines.values() for row in line})
    for axes in (retention, success):
        axes.set(xscale="log", xlabel="budget (deposits)")
        axes.set_xticks(ticks, map(str, ticks))
        axes.minorticks_off()
    retention.set(ylim=(0, 1), ylabel="retention")
    success.set_ylabel("success (%)")
    retention.legend(loc="best")
