"""Success and lift over the course of a run, in a moving window of tasks."""

from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from fieldlift.analysis.document import Drawing
from fieldlift.analysis.figures.wording import about_intervals, only_the_first
from fieldlift.analysis.loading import Run
from fieldlift.analysis.render.figures import INK, MAX_ARMS, colour_of, lift_axis, success_axis
from fieldlift.analysis.stats.results import Results, rolling_window
from fieldlift.analysis.wording import in_terms_of
from fieldlift.data.tables.cells import pluralize
from fieldlift.field import BASELINE

MAX_INTERVALS = 10  # for each arm


def rolling(run: Run) -> Drawing | None:
    results = run.results
    # A frozen memory is the same on every task, so a trend along them would be only noise.
    if run.manifest.config.has_phases:
        return None
    shows = in_terms_of(results.metric, f"Success over the last {pluralize(_window(results), 'task')}")
    shows += ", as the median over seeds."
    if results.lifts:
        baseline = results.labels[BASELINE]
        shows += f" The lower panel is the lift over {baseline} on the same tasks, as the mean over seeds."
    if results.lifts and _has_intervals(results):
        shows += f" Each bar is the 95% interval of the window that ends there. {about_intervals(run)}"
    return Drawing(partial(_draw, run=run), shows + only_the_first(results.main_arms))


def _window(results: Results) -> int:
    return rolling_window(results.tasks)


def _has_intervals(results: Results) -> bool:
    """On a real trade book, one window holds too few blocks of time."""
    return results.intervals_over != "blocks of time"


def _draw(figure: Figure, run: Run) -> None:
    results = run.results
    heights = [3, 2] if results.lifts else [1]
    panels = figure.subplots(len(heights), sharex=True, squeeze=False, height_ratios=heights)[:, 0]
    _draw_success(panels[0], results)
    if results.lifts:
        _draw_lifts(panels[1], results)
    profile = run.manifest.config.profile
    if profile.change is not None and profile.change < results.tasks:
        for axes in panels:
            axes.axvline(profile.change, color=INK, ls="--", lw=1)
        panels[0].text(profile.change, 2, " rules drift" if profile.drifts else " shift", size=9)
    panels[-1].set_xlabel(f"tasks completed (each point covers the last {_window(results)})")
    panels[-1].set_xlim(0, results.tasks * 1.01)
    panels[-1].locator_params("x", integer=True)


def _draw_curve(axes: Axes, results: Results, arm: str, values: object, label: str = "") -> None:
    done = np.arange(_window(results), results.tasks + 1)
    marker = "o" if len(done) == 1 else ""
    axes.plot(done, 100 * np.ma.asarray(values), marker=marker, color=colour_of(arm, results), label=label)


def _draw_success(axes: Axes, results: Results) -> None:
    wanted = {BASELINE, *results.main_arms[:MAX_ARMS]}
    drawn = [arm for arm in results.arms if arm in wanted]
    for arm in drawn:
        median = np.ma.median(results[arm].rolling_success(), axis=0)
        seeds = len(results.seeds_of(arm))
        label = arm.label if seeds == len(results.seeds) else f"{arm.label} ({seeds} seeds)"
        _draw_curve(axes, results, arm, median, label)
    success_axis(axes, results.metric)
    axes.legend(loc="best")


def _draw_lifts(axes: Axes, results: Results) -> None:
    arms = results.main_arms[:MAX_ARMS]
    step = max(_window(results), results.tasks // MAX_INTERVALS)
    for number, arm in enumerate(arms):
        gaps = results[arm].rolling_success() - results[BASELINE].rolling_success()
        _draw_curve(axes, results, arm, gaps.mean(axis=0))
        # Each arm has windows of its own, so that no bar hides another.
        last = max(_window(results), results.tasks - number * step // len(arms))
        if _has_intervals(results):
            _draw_intervals(axes, results, arm, range(last, _window(results) - 1, -step))
    lift_axis(axes)
    axes.set_ylabel("lift (points)")


def _draw_intervals(axes: Axes, results: Results, arm: str, ends: range) -> None:
    gaps = results[arm].success - results[BASELINE].success
    played = results.played(arm, BASELINE)
    tasks = np.arange(results.tasks)
    for end in ends:
        in_window = played & (tasks >= end - _window(results)) & (tasks < end)
        if in_window.any() and (interval := results.estimate(gaps, in_window).interval):
            axes.plot((end, end), interval, "_-", color=colour_of(arm, results), alpha=0.6, lw=1.2)
