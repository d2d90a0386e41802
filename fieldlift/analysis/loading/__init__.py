"""Load a run folder's results, limited to the seeds and tasks that every arm has finished."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

from fieldlift.analysis.loading.run_logs import Done, RunLogs
from fieldlift.analysis.loading.waves import finished_waves
from fieldlift.analysis.stats.lift import Lift
from fieldlift.analysis.stats.results import Results
from fieldlift.config.view import USUAL_VIEW, View
from fieldlift.errors import InputError
from fieldlift.field import BASELINE
from fieldlift.field.arms.arm import Arm, StreamId
from fieldlift.parity.gate import ParityStatus
from fieldlift.runs.folder import RunFolder
from fieldlift.runs.given_again import Given
from fieldlift.runs.manifest import Manifest
from fieldlift.runs.starting_fields import Fields


class NothingDone(InputError):
    """The run folder is valid, but it has no results to report yet."""


@dataclass(frozen=True)
class Run:
    """Everything that a run's report is computed from."""

    folder: RunFolder
    manifest: Manifest
    results: Results
    status: ParityStatus
    fields: Fields  # the fields that its arms started from
    lookup: Results | None = None  # the scripted look-up agent's results on the same tasks
    floor: Results | None = None  # the random agent's, on the first seeds
    view: View = USUAL_VIEW
    given: Given | None = (
        None  # Only the terminal's summary may use it: a report depends on the folder alone.
    )
    sections: dict[type, object] = field(default_factory=dict)  # the cache behind Section.of

    @cached_property
    def lifts(self) -> dict[Arm, Lift]:
        """Each other arm's lift over the view's baseline. `Results.lifts` is always over no memory."""
        results, baseline = self.results, self.view.baseline
        if baseline == BASELINE:
            return results.lifts
        return {arm: results.lift(arm, baseline) for arm in results.arms if arm != baseline}


def load_results(folder: RunFolder) -> Results:
    logs = RunLogs(folder)
    if logs.looks and (results := finished_waves(logs)):
        return results
    arms, seeds, tasks = _reportable(logs.manifest, logs.done)
    if not tasks:
        raise NothingDone(f"No task in {folder.path} is finished in every arm. Resume the run first.")
    # A control's sample may have no task among the first few.
    ends = {seed: logs.config.layout(seed).learning + tasks for seed in seeds}
    arms = [arm for arm in arms if any(logs.config.tasks_of(StreamId(arm, s), ends[s]) for s in seeds)]
    return logs.results(dict.fromkeys(arms, seeds), tasks)


def _reportable(manifest: Manifest, done: Done) -> tuple[list[Arm], list[int], int]:
    """Choose the arms, seeds and tasks to report. Additions to a finished run count once complete."""
    config = manifest.config

    def fewest_done(arms: Sequence[str], seeds: Sequence[int]) -> int:
        return min((done[arm, seed] for arm in arms for seed in seeds), default=0)

    if fewest_done(manifest.planned_arms, manifest.planned_seeds) >= config.tasks:
        arms = [arm for arm in config.arms if fewest_done([arm], manifest.planned_seeds) >= config.tasks]
        seeds = sorted(seed for seed in config.seeds if fewest_done(arms, [seed]) >= config.tasks)
        return arms, seeds, config.tasks
    arms = [arm for arm in config.arms if any(fewest_done([arm], [seed]) for seed in config.seeds)]
    seeds = sorted(seed for seed in config.seeds if fewest_done(arms, [seed]))
    return arms, seeds, min(config.tasks, fewest_done(arms, seeds))
