"""Each seed's success without and with a memory, joined by a line."""

from functools import partial

import numpy as np
from matplotlib.figure import Figure

from fieldlift.analysis.document import Drawing
from fieldlift.analysis.figures.wording import about_intervals, only_the_first
from fieldlift.analysis.loading import Run
from fieldlift.analysis.render.figures import INK, MAX_ARMS, colour_of, stacked
from fieldlift.analysis.render.scale import LEAST_REACH
from fieldlift.analysis.wording import in_terms_of, interval_of, metric_label, points
from fieldlift.field.arms.arm import Arm


def slope(run: Run) -> Drawing | None:
    arms = [arm for arm in run.lifts if arm.source is None]
    if not arms:
        return None
    shows = in_terms_of(run.results.metric, "Success on each seed")
    shows += (
        f", for {run.view.baseline_in_words} and each other arm on the same tasks. The thick line joins the "
        f"means, and the lift is given below it with its 95% interval. {about_intervals(run)}"
    )
    return Drawing(partial(_draw, run=run, arms=arms[:MAX_ARMS]), shows + only_the_first(arms))


def _draw(figure: Figure, run: Run, arms: list[Arm]) -> None:
    view = run.view
    results = run.results
    figure.set_figwidth(max(6, 4.2 * len(arms)))
    panels = figure.subplots(1, len(arms), sharey=True, squeeze=False)[0]
    for axes, arm in zip(panels, arms, strict=True):
        rates = results.rates(results.played(arm, view.baseline))
        found = run.lifts[arm]
        pairs = 100 * np.array([rates[view.baseline], rates[arm]], dtype=float)
        lines = axes.plot([0, 1], pairs, "o-", color=colour_of(arm, results), alpha=0.55, lw=1.2, ms=4)
        lines[0].set_label("one seed")
        reach = np.clip([pairs.min() - LEAST_REACH, pairs.max() + LEAST_REACH], 0, 100)
        axes.update_datalim([(0, end) for end in reach])
        axes.plot([0, 1], pairs.mean(axis=1), "o-", color=INK, lw=2.5, label="mean")
        axes.set_xticks([0, 1], [stacked(view.baseline_label), stacked(arm.label)])
        interval = f" ({interval_of(found)})" if found.t_ci_pp else ""
        lift = f"{points(found.mean_pp)} points{interval}"
        axes.set(xlim=(-0.3, 1.3), xlabel=f"{lift}\n{found.seeds_up} of {found.seeds} seeds improved")
    panels[0].set_ylabel(f"{metric_label(results.metric)} (%)")
    panels[0].legend(loc="best")
