"""Success on the tasks where a memory retrieved a note, and on those where it did not."""

from functools import partial

from matplotlib.figure import Figure

from fieldlift.analysis.document import Drawing
from fieldlift.analysis.figures.wording import only_the_first
from fieldlift.analysis.loading import Run
from fieldlift.analysis.render.figures import MAX_ARMS, colour_of, seed_bar, stacked, success_axis
from fieldlift.analysis.sections.base import Row
from fieldlift.analysis.sections.use import Use
from fieldlift.field import BASELINE


def use(run: Run) -> Drawing | None:
    section = Use.of(run)
    arms = run.results.main_arms
    rows = [row for row in section.data if row["arm"] in arms[:MAX_ARMS]]
    if not rows:
        return None
    shows = section.worded(
        "Success on the tasks where a memory retrieved a note, and on those where it did not"
    )
    shows += (
        f", beside {section.no_memory} on the same tasks. Each dot is a seed, and each bar is their mean."
    )
    return Drawing(partial(_draw, section=section, rows=rows), shows + only_the_first(arms))


def _draw(figure: Figure, section: Use, rows: list[Row]) -> None:
    axes = figure.subplots()
    results = section.results
    figure.set_figwidth(max(7, 2 * len(rows) + 0.1 * max(map(len, results.labels.values()))))
    for x, row in enumerate(rows):
        rates = results.rates(section.tasks(row["arm"], row["retrieved"]))
        for offset, arm in ((-0.19, BASELINE), (0.19, row["arm"])):
            label = results.labels[arm]
            legend = "" if label in axes.get_legend_handles_labels()[1] else label
            seed_bar(axes, x + offset, rates[arm], colour_of(arm, results), 0.36, legend)
    axes.set_xticks(range(len(rows)), map(_label, rows))
    axes.set_xlim(-0.6, len(rows) - 0.4)
    success_axis(axes, results.metric)
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1))


def _label(row: Row) -> str:
    retrieved = "retrieved something" if row["retrieved"] else "retrieved nothing"
    size = f"{row['tasks']:,} tasks, {row['lift'].mean_pp:+z.1f} points"
    return "\n".join([stacked(row["arm"].label), retrieved, size])
