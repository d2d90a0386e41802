"""Show the tasks that an arm fixed and broke, and its notes. The counts give a lift, so they need parity."""

from pathlib import Path

from fieldlift.analysis.caveats import stamps_for
from fieldlift.analysis.loading import Run, load_results
from fieldlift.analysis.notes.changes import changes_of, memories_of
from fieldlift.analysis.notes.terminal import changes_text, notes_text, wrapped
from fieldlift.config.view import USUAL_VIEW, View
from fieldlift.errors import InputError, unknown
from fieldlift.field.arms.arm import Arm, parse_typed_arm
from fieldlift.parity.gate import pass_gate
from fieldlift.runs.folder import RunFolder


def show_changes(
    path: Path,
    name: str | None,
    seed: int | None,
    baseline: str | None,
    allow_unverified: bool,
    *,
    tasks: bool,
    notes: bool,
) -> str:
    run = _load(RunFolder(path), baseline, allow_unverified)
    arms = _memories(run) if name is None else [_arm(run, name)]
    first = arms[0]
    if notes and not any(arm.has_field for arm in arms):
        hint = f" Its source is --arm {first.source}." if first.source else ""
        raise InputError(f"{first} has no notes of its own to rank.{hint}")
    if seed is not None:
        arms = [arm for arm in arms if seed in run.results.seeds_of(arm)]
    if not arms:
        seeds = ", ".join(map(str, run.results.seeds_of(first)))
        raise InputError(f"{first} has no results on seed {seed}. Its seeds are {seeds}.")

    parts = list(map(wrapped, stamps_for(run.manifest, run.results, run.status)))
    for arm in arms:
        changes = changes_of(run, arm, run.results.seeds_of(arm) if seed is None else [seed])
        if tasks:
            parts.append(changes_text(changes, path))
        if notes and arm.has_field:
            parts.append(notes_text(changes, path))
    return "\n\n".join(parts)


def _load(folder: RunFolder, baseline: str | None, allow_unverified: bool) -> Run:
    manifest = folder.manifest()
    results = load_results(folder)
    view = USUAL_VIEW if baseline is None else View(baseline=baseline)
    view.check(results.arms, models=())
    if view.baseline not in results.arms:
        raise InputError(f"This run has no {view.baseline} arm to compare with. Name one with --baseline.")
    status = pass_gate(folder, allow_unverified, None, list(results.arms), results.seeds)
    return Run(folder, manifest, results, status, folder.fields(manifest), view=view)


def _memories(run: Run) -> list[Arm]:
    memories = memories_of(run)
    if not memories:
        raise InputError(f"This run has no memory to compare with {run.view.baseline}.")
    return memories


def _arm(run: Run, name: str) -> Arm:
    arm = parse_typed_arm(name)
    if arm not in run.results.arms:
        raise unknown("arm with results in this run", arm, run.results.arms)
    if arm == run.view.baseline:
        raise InputError(f"{arm} is the baseline. Give another --arm, or another --baseline.")
    return arm
