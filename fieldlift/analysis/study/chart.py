"""A study's lifts on one axis, with a group of rows for each cell."""

from collections.abc import Mapping

from fieldlift.analysis.document import Linked
from fieldlift.analysis.lift_chart import ChartGroup, ChartRow, LiftChart
from fieldlift.analysis.study.cells import CellResults
from fieldlift.analysis.wording import metric_label
from fieldlift.config.view import View

INTERVALS = "The intervals are paired, and are not corrected for the number of lifts."


def study_chart(cells: Mapping[str, CellResults], view: View) -> LiftChart | None:
    """`cells` is by label. Those that have no lift are left out."""
    groups = [_group(label, cell, view.baseline) for label, cell in cells.items() if cell.comparisons]
    if not groups:
        return None
    metrics = {group.metric for group in groups}
    metric = metrics.pop() if len(metrics) == 1 else "score"
    return LiftChart(metric, view.baseline_in_words, groups)


def _group(label: str, cell: CellResults, baseline: str) -> ChartGroup:
    rows = [
        ChartRow.of(each.arm, each.success, each.lift.mean_pp, each.lift.ci_pp) for each in cell.comparisons
    ]
    # An arm that stopped early is compared with the baseline on fewer seeds, and so with another score.
    scores = {each.baseline_success for each in cell.comparisons}
    if len(scores) == 1:
        arm = next(arm for arm in cell.methods if arm == baseline)
        rows.insert(0, ChartRow.of(arm, scores.pop()))
    return ChartGroup(Linked((label, cell.page)), rows, metric_label(cell.metric))
