"""Put the findings on a log into tables and sentences."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from fieldlift.analysis.document import Block, Bullets, Heading, ReportTable
from fieldlift.analysis.logs.causes import NEEDED
from fieldlift.analysis.logs.curves import Curve, mean_of, parts
from fieldlift.analysis.logs.findings import ArmSummary, GroupFindings, LogLift
from fieldlift.analysis.wording import finding_text, findings_key, interval_text, number, points
from fieldlift.data.logs.log import Log
from fieldlift.data.logs.names import some_of
from fieldlift.data.tables.cells import pluralize

MOST_TRIALS = 8  # in the table of pass^k


def group_title(group: dict[str, str]) -> str:
    return ", ".join(f"{column} = {value}" for column, value in group.items())


def group_blocks(found: GroupFindings) -> Iterator[Block]:
    if found.group:
        yield Heading(group_title(found.group))
    is_partial = any(isinstance(arm.successes, float) for arm in found.arms)
    yield ReportTable.of("", "", (_arm_cells(arm, is_partial) for arm in found.arms))
    if any(arm.pass_hat_k for arm in found.arms):
        yield _reliability_table(found.arms)
    if found.lifts:
        caption = f"Lift over {found.lifts[0].baseline}, in points:"
        several_seeds = any(lift.seeds > 1 for lift in found.lifts)
        yield ReportTable.of("", caption, (_lift_cells(lift, several_seeds) for lift in found.lifts))
    if found.curves:
        yield _curve_table(found.curves, "Mean score" if is_partial else "Success")
    if tests := [test for verdict in found.verdicts for test in verdict.controls]:
        rows = (
            {
                "arm": test.arm,
                "control": test.other,
                "difference": points(test.mean_pp),
                "95% interval": interval_text(test.ci_pp),
                "Holm p": f"{test.holm_p:.3g}",
                "the arm is": finding_text(test),
            }
            for test in tests
        )
        yield ReportTable.of("", "Each arm minus its controls, in points:", rows)
    arms = defaultdict(list)
    for verdict in found.verdicts:
        arms[verdict.text].append(verdict.arm)
    if items := [*(f"{', '.join(names)}: {text}" for text, names in arms.items()), *found.notes]:
        yield Bullets("", items)


def general_notes(log: Log, groups: Sequence[GroupFindings]) -> list[str]:
    """Say how far the figures can be trusted."""
    lifts = [lift for group in groups for lift in group.lifts]
    notes = [*log.notes, *_about_intervals(lifts, log.per_task)]
    if len(lifts) > 1:
        tested = sum(len(group.verdicts) for group in groups)
        apart = f", and separately for {len(lifts) - tested} of controls" if tested < len(lifts) else ""
        notes.append(findings_key(pluralize(tested, "lift") + apart))
    if lifts and log.per_task and "order" not in log.columns:
        notes.append("The order of the tasks is not known. For curves, pass --column order=NAME.")
    return [*notes, *_about_controls(groups)]


def _about_intervals(lifts: Sequence[LogLift], per_task: bool) -> Iterator[str]:
    def scope(chosen: Sequence[LogLift]) -> str:
        names = (repr(x.arm) + (f" ({group_title(x.group)})" if x.group else "") for x in chosen)
        return "" if len(chosen) == len(lifts) else f" This applies to {some_of(names)}."

    tasks_only = " The interval covers only the choice of tasks, and treats them as independent."
    with_interval = [x for x in lifts if x.t_ci_pp]
    cases = {
        "Only one run of each arm is paired, so the variation between runs is unmeasured."
        + (f"{tasks_only} A memory that learns can differ far more from run to run." if per_task else ""): [
            x for x in lifts if x.seeds == 1 and not x.blocks and not x.clusters
        ],
        "The interval covers the choice of clusters and of their tasks, but no variation between runs.": [
            x for x in with_interval if x.interval_over == "clusters"
        ],
        "The interval covers the variation between seeds, and the choice of clusters and of their tasks.": [
            x for x in with_interval if x.interval_over == "seeds and clusters"
        ],
        "The tasks of a cluster are not independent, so McNemar's test does not apply.": [
            x for x in lifts if x.clusters
        ],
        f"The seeds agree so closely that they show no variation between runs.{tasks_only}": [
            x for x in with_interval if x.seeds > 1 and x.interval_over == "tasks"
        ],
        "The seeds share one book of trades, so the interval is over blocks of time.": [
            x for x in with_interval if x.interval_over == "blocks of time"
        ],
        "Every seed has the same lift, so the interval takes the fewest tasks that fit.": [
            x for x in lifts if x.from_tasks and not per_task
        ],
        "The interval covers the variation between seeds and the choice of tasks.": [
            x for x in with_interval if x.interval_over == "seeds and tasks"
        ],
        "The interval covers the variation between seeds."
        + ("" if per_task else " If the seeds ran the same tasks, it leaves out the choice of tasks."): [
            x for x in with_interval if x.seeds > 1 and x.interval_over == "seeds"
        ],
        "Seeds that repeat a task are not independent pairs. So McNemar's test counts each task once, as "
        "gained or lost by its total over the seeds.": [
            x for x in lifts if x.shared_tasks and x.mcnemar_p is not None
        ],
        "McNemar's test leaves out the variation between runs, so the finding uses the interval's own p.": [
            x for x in lifts if x.interval_over != "tasks" and x.mcnemar_p is not None
        ],
        "Some scores are partial, so the lift is in mean score, and McNemar's test does not apply.": [
            x for x in lifts if per_task and x.mcnemar_p is None and not x.clusters
        ],
        "There is no interval, because there are too few seeds, days or clusters to estimate it from.": [
            x for x in lifts if not x.t_ci_pp
        ],
    }
    return (text + scope(chosen) for text, chosen in cases.items() if chosen)


def _about_controls(groups: Sequence[GroupFindings]) -> Iterator[str]:
    verdicts = [(group.group, verdict) for group in groups for verdict in group.verdicts]
    lacking = defaultdict(list)
    for group, verdict in verdicts:
        name = repr(verdict.arm) + (f" ({group_title(group)})" if group else "")
        lacking[tuple(verdict.missing_controls)].append(name)
    for kinds, names in lacking.items():
        if kinds:
            scope = f" for {some_of(names)}" if len(lacking) > 1 else ""
            listed = "; ".join(f"{kind}, which is {NEEDED[kind][1]}" for kind in kinds)
            yield f"The log lacks these controls{scope}: {listed}."
    if any(lacking):
        yield (
            "Without them, there is no verdict that the memory's content caused a lift. If one of the log's "
            "arms is such a control, name it with --control KIND=ARM."
        )
    if any(verdict.controls for _, verdict in verdicts):
        yield "Controls are taken on trust. A log does not show that the arms differ only in their memory."


def _arm_cells(arm: ArmSummary, is_partial: bool) -> dict[str, str]:
    total, rate = ("total score", "mean score") if is_partial else ("successes", "success")
    counts = {} if arm.tasks is None else {total: f"{arm.successes:,.10g} of {arm.tasks:,}"}
    return {"arm": arm.arm, "runs": str(arm.seeds), **counts, rate: number(arm.success, ".2%")}


def _lift_cells(lift: LogLift, several_seeds: bool) -> dict[str, str]:
    cells = {"arm": lift.arm, "lift": points(lift.mean_pp), "95% interval": interval_text(lift.t_ci_pp)}
    if lift.tasks is not None:
        cells |= {"tasks": f"{lift.tasks:,}", "gained": f"{lift.gained:,}", "lost": f"{lift.lost:,}"}
    if lift.clusters:
        cells["clusters"] = f"{lift.clusters:,}"
    elif lift.tasks is not None:
        cells["McNemar p"] = number(lift.mcnemar_p, ".5g")
    if several_seeds:
        cells["seeds up"] = f"{lift.seeds_up} of {lift.seeds}"
    return cells | {"Holm p": f"{lift.holm_p:.3g}", "finding": finding_text(lift)}


def _reliability_table(arms: Sequence[ArmSummary]) -> ReportTable:
    count = min(MOST_TRIALS, max(len(arm.pass_hat_k or ()) for arm in arms))

    def cells(arm: ArmSummary) -> dict[str, str]:
        chances = dict(enumerate(arm.pass_hat_k or (), 1))
        return {"arm": arm.arm, **{f"pass^{k}": number(chances.get(k), ".3f") for k in range(1, count + 1)}}

    return ReportTable.of("", "The chance that k runs of a task all succeed:", map(cells, arms))


def _curve_table(curves: Sequence[Curve], measure: str) -> ReportTable:
    def cell(curve: Curve, part: range) -> str:
        lift = mean_of((curve.lift_pp or [])[part.start : part.stop])
        success = number(mean_of(curve.success[part.start : part.stop]), ".1%")
        return success if lift is None else f"{success} ({lift:+z.1f})"

    spans = parts(max(len(curve.success) for curve in curves))
    rows = (
        {"arm": curve.arm, **{f"tasks {p.start + 1}-{p.stop}": cell(curve, p) for p in spans}}
        for curve in curves
    )
    return ReportTable.of("", f"{measure} along the stream, with the lift on those tasks in brackets:", rows)
