"""A study's plot of lift against tokens, with a panel for each benchmark."""

from collections.abc import Mapping, Sequence
from functools import partial
from itertools import cycle
from math import ceil

from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from fieldlift.analysis.document import Drawing
from fieldlift.analysis.render.figures import COLOURS, GREY, INK, lift_axis
from fieldlift.analysis.study.cells import CellResults
from fieldlift.analysis.study.scoreboard import benchmark_key
from fieldlift.config.study import short_label

MARKERS = "os^DvP*X<>"
COLUMNS = 3


def lift_by_tokens(
    cells: Sequence[CellResults], values: Sequence[Mapping[str, str]], baseline: str
) -> Drawing:
    shows = (
        f"Each arm's lift over {baseline} against its tokens per task, which include memory writing. The "
        "lines are paired 95% intervals, and are not corrected for multiple comparisons."
    )
    return Drawing(partial(_draw, cells=cells, values=values, baseline=baseline), shows)


def _draw(
    figure: Figure, cells: Sequence[CellResults], values: Sequence[Mapping[str, str]], baseline: str
) -> None:
    """Each arm has a colour, and each combination of the grid's other values has a marker."""
    by = benchmark_key(values)
    shown = [
        (cell, own.get(by, ""), short_label({key: text for key, text in own.items() if key != by}))
        for cell, own in zip(cells, values, strict=True)
        if cell.comparisons
    ]
    envs = list(dict.fromkeys(env for _, env, _ in shown))
    arms = dict.fromkeys(each.arm.label for cell, *_ in shown for each in cell.comparisons)
    colours = dict(zip(arms, cycle((*COLOURS, INK))))
    markers = dict(zip(dict.fromkeys(label for *_, label in shown), cycle(MARKERS)))

    columns, rows = min(len(envs), COLUMNS), ceil(len(envs) / COLUMNS)
    figure.set_size_inches(3.5 + 3.6 * columns, max(1.2 + 3.4 * rows, 0.25 * (len(arms) + len(markers) + 6)))
    panels = {env: figure.add_subplot(rows, columns, number) for number, env in enumerate(envs, 1)}
    for cell, env, label in shown:
        axes, marker = panels[env], markers[label]
        axes.plot(cell.comparisons[0].baseline_tokens, 0, marker, color=GREY, fillstyle="none")
        for each in cell.comparisons:
            colour, lift = colours[each.arm.label], each.lift
            if lift.ci_pp:
                axes.plot([each.tokens] * 2, lift.ci_pp, color=colour, lw=1, alpha=0.7)
            axes.plot(each.tokens, lift.mean_pp, marker, color=colour)
    for number, (env, axes) in enumerate(panels.items()):
        lift_axis(axes)
        axes.margins(x=0.15)
        axes.locator_params(axis="x", nbins=5)
        axes.xaxis.set_major_formatter("{x:,.10g}")
        axes.set_title(env, loc="left")
        axes.set_xlabel("tokens per task")
        if number % COLUMNS == 0:
            axes.set_ylabel(f"lift over {baseline} (points)")

    keys = [Line2D([], [], color=colour, lw=4, label=arm) for arm, colour in colours.items()]
    keys.append(Line2D([], [], color=GREY, marker="o", ls="", fillstyle="none", label=baseline))
    keys += [
        Line2D([], [], color=INK, marker=mark, ls="", label=text) for text, mark in markers.items() if text
    ]
    figure.legend(handles=keys, loc="outside right upper", fontsize=9)
