"""Each arm's success as a bar, with a dot for each seed."""

from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from fieldlift.analysis.document import Drawing
from fieldlift.analysis.loading import Run
from fieldlift.analysis.rates import success_rate
from fieldlift.analysis.render.figures import INK, colour_of, seed_bar, success_axis
from fieldlift.analysis.sections.main_results import Floor, MainResults
from fieldlift.analysis.wording import in_terms_of

SLANTED: Any = {"rotation": 30, "ha": "right", "rotation_mode": "anchor"}


def summary(run: Run) -> Drawing:
    shows = in_terms_of(run.results.metric, "Success by arm. Each dot is a seed, and each bar is their mean.")
    if any(arm.source for arm in run.results.arms):
        shows += " The controls are beige."
    return Drawing(partial(_draw, run=run), shows)


def _draw(figure: Figure, run: Run) -> None:
    axes = figure.subplots()
    results = run.results
    rows = MainResults.of(run).data
    rates = results.rates()
    for x, row in enumerate(rows):
        seed_bar(axes, x, rates[row["arm"]], colour_of(row["arm"], results), 0.6)
    places = np.arange(len(rows))
    if results.uneven and run.lifts:
        paired = [100 * row["baseline_success"] for row in rows]
        label = f"{run.view.baseline_label} on the same tasks"
        axes.hlines(paired, places - 0.4, places + 0.4, INK, lw=1.5, label=label)
    _draw_rates_with_no_model(axes, run)
    if axes.get_legend_handles_labels()[1]:
        axes.legend(loc="upper left")
    labels = [row["arm"].label for row in rows]
    longest = max(map(len, labels))
    figure.set_size_inches(max(7, 0.7 * len(rows) + 0.07 * longest), max(4.5, 3.8 + 0.04 * longest))
    axes.set_xticks(places, labels, **(SLANTED if len(rows) > 3 else {}))
    axes.set_xlim(-0.7, len(rows) - 0.3)
    success_axis(axes, results.metric)


def _draw_rates_with_no_model(axes: Axes, run: Run) -> None:
    for (name, success), dashes in zip(run.results.model_free.items(), ("--", ":"), strict=False):
        axes.axhline(100 * success_rate(success), color=INK, ls=dashes, lw=1, label=f"{name} (no model)")
    if floor := Floor.of(run).data:
        axes.axhline(100 * floor["success"], color=INK, ls="-.", lw=1, label=f"{floor['agent']} (no model)")
