"""The lift of a frozen memory on the test tasks, against the amount of training."""

from functools import partial

from matplotlib.figure import Figure

from fieldlift.analysis.document import Drawing
from fieldlift.analysis.figures.wording import about_intervals, only_the_first
from fieldlift.analysis.loading import Run
from fieldlift.analysis.render.figures import MAX_ARMS, colour_of, lift_axis
from fieldlift.analysis.sections.phases import LearningCurve


def learning_curve(run: Run) -> Drawing | None:
    section = LearningCurve.of(run)
    if not (section.applies() and run.results.lifts):
        return None
    shows = (
        f"The lift over {section.no_memory} on the test tasks, with each memory frozen after that many "
        f"training tasks. The band joins the 95% intervals of the points. {about_intervals(run)}"
    )
    return Drawing(partial(_draw, section=section), shows + only_the_first(run.results.main_arms))


def _draw(figure: Figure, section: LearningCurve) -> None:
    axes = figure.subplots()
    for arm in section.results.main_arms[:MAX_ARMS]:
        lifts = {row["training_tasks"]: row["lift"] for row in section.data if row["arm"] == arm}
        colour = colour_of(arm, section.results)
        axes.plot(list(lifts), [lift.mean_pp for lift in lifts.values()], "o-", color=colour, label=arm.label)
        if intervals := {trained: lift.t_ci_pp for trained, lift in lifts.items() if lift.t_ci_pp}:
            lows, highs = zip(*intervals.values(), strict=True)
            axes.fill_between(list(intervals), lows, highs, color=colour, alpha=0.15, lw=0)
    lift_axis(axes)
    axes.set(xlabel="training tasks", ylabel=f"lift over {section.no_memory} (points)", xlim=(0, None))
    axes.locator_params("x", integer=True)
    axes.legend(loc="best")
