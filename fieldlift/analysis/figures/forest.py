"""A memory minus its baseline, each of its controls and the other memories, with the finding of each test."""

import textwrap
from collections.abc import Mapping, Sequence
from functools import partial

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from fieldlift.analysis.document import Drawing
from fieldlift.analysis.loading import Run
from fieldlift.analysis.render.figures import COLOURS, GREY, INK, beside_row, size_for_rows
from fieldlift.analysis.sections.ablations import Ablations, Variants
from fieldlift.analysis.sections.lifts import Intervals
from fieldlift.analysis.stats.contrast import MARGIN, Contrast
from fieldlift.analysis.stats.gaps import ALPHA
from fieldlift.analysis.wording import finding_text, metric_label, points

FINDING_COLOURS = {"ahead": COLOURS[0], "behind": COLOURS[5], "level": COLOURS[2], "open": GREY}
FINDING_WIDTH = 26  # characters
Panels = Mapping[str, Sequence[Contrast]]  # by each panel's label


def forest(run: Run) -> Drawing | None:
    labels = run.results.labels
    panels = {
        labels[each.source]: [
            each.utility,
            *(row.drop for row in each.controls),
        ]
        for each in Ablations.of(run).data
        if each.controls
    }
    if variants := Variants.of(run).data:
        panels[f"{labels[variants[0].arm]}, against other memories"] = variants
    if not panels:
        return None
    shows = (
        f"Differences in {metric_label(run.results.metric)} between a memory and other arms, with paired 95% "
        f"intervals over {Intervals.of(run).data['over']}. Equivalent means that the interval is inside the "
        f"grey band, within {MARGIN:g} points of zero. Better and worse mean that p is under {ALPHA:.2f} "
        "after Holm's correction among a memory's controls, or among the other memories. The lift over no "
        "memory is tested alone, and no interval is corrected, so two equal intervals can have different "
        "findings."
    )
    return Drawing(partial(_draw, panels=panels, labels=labels), shows)


def _draw(figure: Figure, panels: Panels, labels: Mapping[str, str]) -> None:
    heights = [len(rows) + 0.2 for rows in panels.values()]
    every = figure.subplots(len(panels), sharex=True, squeeze=False, height_ratios=heights)[:, 0]
    for axes, (label, rows) in zip(every, panels.items(), strict=True):
        _draw_panel(axes, rows)
        axes.set_yticks(range(len(rows)), [f"minus {labels[row.other]}" for row in rows])
        axes.set_title(label, loc="left")
    every[-1].set_xlabel("difference, in percentage points")
    others = [labels[row.other] for rows in panels.values() for row in rows]
    size_for_rows(figure, sum(heights) + 1.2 * len(panels), others, width=7.8)


def _draw_panel(axes: Axes, rows: Sequence[Contrast]) -> None:
    axes.axvspan(-MARGIN, MARGIN, color=GREY, alpha=0.15, lw=0)
    axes.axvline(0, color=INK, lw=0.8)
    for y, row in enumerate(rows):
        colour = FINDING_COLOURS[row.finding]
        if row.ci_pp:
            axes.plot(row.ci_pp, (y, y), color=colour, lw=2, solid_capstyle="butt")
        axes.plot(row.mean_pp, y, "s", color=colour)
        beside_row(axes, y, textwrap.fill(f"{points(row.mean_pp)}, {finding_text(row)}", FINDING_WIDTH))
    axes.set_ylim(len(rows) - 0.4, -0.6)
