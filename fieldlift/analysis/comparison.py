"""The report that compares two runs arm by arm. Runs are paired only if they had the same tasks."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from fieldlift.analysis.caveats import describe_model, describe_size, describe_tasks, notes_on, stamps_for
from fieldlift.analysis.document import Document, Report, ReportTable
from fieldlift.analysis.loading import Run
from fieldlift.analysis.provenance import parity_of_each, setup_of_each
from fieldlift.analysis.rates import success_rate
from fieldlift.analysis.report import warnings_on
from fieldlift.analysis.sections.base import Row
from fieldlift.analysis.stamps import Stamp
from fieldlift.analysis.stats.lift import Lift, lift
from fieldlift.analysis.stats.results import Results
from fieldlift.analysis.stats.time_blocks import Counts
from fieldlift.analysis.wording import in_terms_of, metric_label, unverified_prefix, with_interval
from fieldlift.errors import InputError
from fieldlift.field import BASELINE
from fieldlift.field.arms.arm import Arm, StreamId
from fieldlift.records import Episode
from fieldlift.runs.binding import binding_settings
from fieldlift.runs.manifest import Manifest

TABLE = "comparison"
NOT_PAIRED = Stamp(
    "Not paired: each run stands on its own tasks, and no gap between them is tested.", "limit"
)


def compare(a: Run, b: Run, paired: bool) -> Report:
    runs = {"A": a, "B": b}
    arms = [arm for arm in a.results.arms if arm in b.results.arms]
    if a.results.metric != b.results.metric:
        raise InputError(f"These runs have different metrics: {a.results.metric} and {b.results.metric}.")
    if not arms:
        raise InputError("These runs have no arm in common. Add one with `fieldlift ablate`.")
    seeds = [seed for seed in a.results.seeds if seed in b.results.seeds] if paired else []
    tasks = min(a.results.tasks, b.results.tasks) if paired else 0
    if paired and (cause := _why_unpairable(a, b, seeds, tasks)):
        raise InputError(f"These runs can't be paired: {cause}. Use --unpaired to show them with no test.")
    results = {name: run.results for name, run in runs.items()}
    if paired:
        # Either run's stopping can decide which seeds the two have in common.
        looks = sorted({size for run in runs.values() for size in run.results.looks})
        results = {n: replace(r.subset(seeds, tasks), looks=tuple(looks)) for n, r in results.items()}
        for arm in arms:
            if not (both := results["A"].played(arm) & results["B"].played(arm)).any():
                raise InputError(f"These runs can't be paired: {arm} played no task in both. Use --unpaired.")
            for each in () if both.all() else results.values():
                each.arms[arm] = each[arm].only(both)
    stamps = [
        stamp.about(name)
        for name, run in runs.items()
        for stamp in stamps_for(run.manifest, run.results, run.status)
    ]
    notes = [f"{name} is {run.folder.path}: {_describe(run)}." for name, run in runs.items()]
    notes += [f"{name}: {note}" for name, run in runs.items() for note in notes_on(run)]
    if differences := _differences(*(_settings(run.manifest) for run in (a, b))):
        notes.append(f"Their settings differ: {differences}.")
    if unshared := sorted(a.results.arms.keys() ^ b.results.arms.keys()):
        notes.append(f"Arms that only one has are left out: {', '.join(unshared)}.")
    pairing = f"; paired on {describe_size(len(seeds), tasks)}" if paired else ""
    rows = [_compare_arm(arm, results, paired) for arm in arms]
    data: dict[str, Any] = {
        "title": f"A, {describe_model(a.manifest.config)}, against B, {describe_model(b.manifest.config)}"
        + pairing,
        "stamps": stamps if paired else [*stamps, NOT_PAIRED],
        "notes": notes,
        "warnings": [f"{name}: {warning}" for name, run in runs.items() for warning in warnings_on(run)],
        "unverified": any(run.status.unmet for run in runs.values()),
        "parity": {name: run.status.verdict_name(run.manifest.config) for name, run in runs.items()},
        "paired": paired,
        "metric": a.results.metric,
        "seeds": seeds,  # the seeds that are paired
        "tasks": tasks,
        "arms": rows,
    }
    document = Document.of(
        data,
        results=[_table(rows, paired, data["unverified"], a.results.metric)],
        parity=parity_of_each(data["parity"]),
        setup=setup_of_each({name: run.manifest for name, run in runs.items()}),
        csv={TABLE: rows},
    )
    return Report(data, document)


def _table(rows: list[Row], paired: bool, unverified: bool, metric: str) -> ReportTable:
    def cells(row: Row) -> dict[str, str]:
        every = {
            "arm": row["arm"].label,
            **{
                f"{metric_label(metric)} in {name}": f"{success:.1%}"
                for name, success in row["success"].items()
            },
            "B minus A": with_interval(row["success_gap"]),
            **{f"lift in {name}": with_interval(row["lift"].get(name)) for name in row["success"]},
            "lift in B minus lift in A": with_interval(row["lift_gap"]),
        }
        return {heading: cell for heading, cell in every.items() if paired or "minus" not in heading}

    caption = (
        f"{unverified_prefix(unverified)}Success, and lift over each run's {BASELINE} arm (no memory). "
        "Differences are in percentage points, with 95% intervals that are not corrected for multiple "
        "comparisons."
    )
    return ReportTable.of(TABLE, in_terms_of(metric, caption), map(cells, rows))


def _compare_arm(arm: Arm, results: Mapping[str, Results], paired: bool) -> Row:
    success = {name: found.arms[arm].success for name, found in results.items()}
    lifted = {name: found for name, found in results.items() if BASELINE in found.arms.keys() - {arm}}

    def gap(of: dict[str, Counts], limit: float) -> Lift | None:
        if not paired or len(of) < len(results):
            return None
        return lift("B", "A", replace(results["A"].gaps(of["B"] - of["A"]), limit=limit))

    lifts = {name: success[name] - found[BASELINE].success for name, found in lifted.items()}
    return {
        "arm": arm,
        "success": {name: success_rate(won) for name, won in success.items()},
        "lift": {name: found.lift(arm, BASELINE) for name, found in lifted.items()},
        "success_gap": gap(success, limit=100),  # B minus A
        "lift_gap": gap(lifts, limit=200),
    }


def _why_unpairable(a: Run, b: Run, seeds: list[int], tasks: int) -> str:
    """Compare the settings first, because a task's id does not identify its world's rules, then the logs."""
    if differences := _differences(_world(a.manifest), _world(b.manifest)):
        return differences
    if not seeds:
        return "they have no seed in common"
    for seed in seeds:
        logs = (run.folder.scored(StreamId(run.results.widest, seed)) for run in (a, b))
        for _, one, other in zip(range(tasks), *logs, strict=False):
            if one.fault or other.fault:  # Such an episode may lack its key and its optimal cost.
                continue
            if _identity(one) != _identity(other):
                return f"on seed {seed}, task {one.task} is {one.task_id} in A and {other.task_id} in B"
    return ""


def _identity(episode: Episode) -> object:
    """A task's position is left out, since training moves the test tasks along."""
    world, _, name = episode.task_id.split("/", 2)
    return world, name, episode.key, episode.optimal_cost


def _world(manifest: Manifest) -> dict[str, Any]:
    config = manifest.config
    return {
        **config.model_dump(include={"env", "split", "vary", "world_seed"}),
        **config.world_settings(),
        "the simulator's version": manifest.simulator_version,
        "the environment's code": config.plugin_revisions.get(config.env),
        "the data's digest": config.records and config.records.digest[:12],
        "the task of the change": config.profile.change,
    }


def _settings(manifest: Manifest) -> dict[str, Any]:
    settings = {
        name: value
        for name, value in binding_settings(manifest.config).items()
        if value is not None and not name.startswith("writer_prompts.")
    }
    return settings | {f"the field {name}": digest[:12] for name, digest in manifest.fields.items()}


def _differences(a: Mapping[str, Any], b: Mapping[str, Any]) -> str:
    return "; ".join(
        f"{name} is {a.get(name)!r} in A and {b.get(name)!r} in B"
        for name in {**a, **b}
        if a.get(name) != b.get(name)
    )


def _describe(run: Run) -> str:
    size = describe_size(len(run.results.seeds), run.results.tasks)
    return f"{describe_tasks(run.manifest.config)}; {size}"
