"""Load a run folder's results, limited to the seeds and tasks that every arm has finished."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from itertools import islice
from operator import itemgetter

import numpy as np

from fieldlift.analysis.measures import measures_of
from fieldlift.analysis.stats.looks import looks_for
from fieldlift.analysis.stats.model_free import MAJORITY, TALLY, model_free
from fieldlift.analysis.stats.results import ArmResults, InWaves, Results
from fieldlift.analysis.stats.stopping import Reach, follow_waves
from fieldlift.analysis.stats.time_blocks import Counts
from fieldlift.analysis.task_identity import coded, shared_tasks
from fieldlift.errors import InputError
from fieldlift.field import BASELINE
from fieldlift.field.arms.arm import Arm, StreamId, with_leaders
from fieldlift.parity.gate import ParityStatus
from fieldlift.records import Episode
from fieldlift.runs.folder import RunFolder
from fieldlift.runs.manifest import Manifest
from fieldlift.runs.starting_fields import Fields, starting_field

MEASURES = [each.name for each in fields(ArmResults)]
Done = dict[tuple[str, int], int]  # the first task that is still to be played, by arm and seed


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
    sections: dict[type, object] = field(default_factory=dict)  # the cache behind Section.of


def load_results(folder: RunFolder) -> Results:
    logs = _Logs(folder)
    if logs.looks and (arms := logs.past_first_wave()):
        results, waiting = logs.follow_waves(arms)
        if results:
            return results if waiting else replace(logs.with_spare_seeds(results), stopped=True)
    arms, seeds, tasks = _reportable(logs.manifest, logs.done)
    if not tasks:
        raise NothingDone(f"No task in {folder.path} is finished in every arm. Run the same command again.")
    # A control's sample may have no task among the first few.
    arms = [arm for arm in arms if any(logs.config.tasks_of(StreamId(arm, seed), tasks) for seed in seeds)]
    return logs.results(dict.fromkeys(arms, seeds), tasks)


def next_wave(folder: RunFolder) -> Reach | None:
    """Return how many seeds each arm must have played at the next look of --stop-early, if there is one."""
    logs = _Logs(folder)
    return logs.follow_waves(logs.config.arms)[1]


class _Logs:
    """The measurements of every logged episode."""

    def __init__(self, folder: RunFolder) -> None:
        self._folder, self.manifest = folder, folder.manifest()
        self.config = config = self.manifest.config
        self.looks = looks_for(len(config.seeds)) if config.stop_early else ()
        self.done: Done = {}
        self._rows: dict[StreamId, Counts] = {}
        self._task_ids: dict[int, dict[int, str]] = {seed: {} for seed in config.seeds}
        self._keys: dict[int, dict[int, int]] = {seed: {} for seed in config.seeds}
        starting = folder.fields(self.manifest)
        for id in (StreamId(arm, seed) for seed in config.seeds for arm in config.arms):
            self._read(id, len(starting_field(id, starting)))

    def _read(self, id: StreamId, start: int) -> None:
        seed, rows = id.seed, []
        for line, episode in enumerate(self._folder.episodes(id), 1):
            same = self._task_ids[seed].setdefault(episode.task, episode.task_id) == episode.task_id
            if episode.task not in self._keys[seed]:
                self._keys[seed][episode.task] = hash(frozenset(episode.key.items()))
            if not (same and episode.task_id.startswith(f"{self.config.world_of(seed)}/")):
                cause = f"the task on that line does not belong to seed {seed}, or differs between arms"
                raise self._folder.episode_log(id).damaged(line, cause)
            rows.append(itemgetter(*MEASURES)(measures_of(episode, start)))
        self._rows[id] = np.array(rows, dtype=np.int64).reshape(-1, len(MEASURES))
        upcoming = iter(self.config.tasks_of(id)[len(rows) :])
        self.done[id.arm, seed] = next(upcoming, self.config.tasks) if rows else 0

    def past_first_wave(self) -> list[Arm]:
        """Return the arms that have finished the first wave, once all that the run began with have."""
        first = self.looks[0]
        arms = [arm for arm in self.config.arms if self._finished(dict.fromkeys(with_leaders([arm]), first))]
        return arms if {*self.manifest.planned_arms} <= {*arms} else []

    def follow_waves(self, arms: Sequence[Arm]) -> tuple[Results | None, Reach | None]:
        return follow_waves(arms, self.looks, self._results_at, self.manifest.on_all_seeds)

    def with_spare_seeds(self, results: Results) -> Results:
        """After --redo, an arm may have played more waves than are now needed. They are reported too."""
        reach = {}
        for arm in results.arms:
            needed = [*with_leaders([arm]), *(other for other in results.arms if other == BASELINE)]
            reach[arm] = max(size for size in self.looks if self._finished(dict.fromkeys(needed, size)))
        spare = any(size > len(results.seeds_of(arm)) for arm, size in reach.items())
        return (spare and self._results_at(reach)) or results

    def _results_at(self, reach: Reach) -> Results | None:
        seeds = {arm: self.config.seeds[:count] for arm, count in reach.items()}
        return self.results(seeds, self.config.tasks) if self._finished(reach) else None

    def _finished(self, reach: Reach) -> bool:
        config = self.config
        return all(self.done[arm, s] >= config.tasks for arm in reach for s in config.seeds[: reach[arm]])

    def results(self, seeds_of: Mapping[Arm, Sequence[int]], tasks: int) -> Results:
        """Return the results of these arms, each on the first tasks of its own seeds."""
        seeds = sorted({seed for each in seeds_of.values() for seed in each})
        arms = {arm: self._arm(arm, seeds, {*own}, tasks) for arm, own in seeds_of.items()}
        keys = coded((self._keys[seed][task] for task in range(tasks)) for seed in seeds)
        results = Results(seeds, tasks, arms, keys=keys, looks=self.looks)
        streams = [StreamId(results.widest, seed) for seed in seeds]
        if next(self._folder.episodes(streams[0])).label is not None:
            results = _with_labels(
                results, [list(islice(self._folder.episodes(id), tasks)) for id in streams]
            )
        if results.days is not None:
            return results
        names = coded((self._task_ids[s][task].split("/", 2)[-1] for task in range(tasks)) for s in seeds)
        return replace(results, shared=shared_tasks(self._folder, self.config, results, names))

    def _arm(self, arm: Arm, seeds: Sequence[int], own: Collection[int], tasks: int) -> ArmResults:
        played = np.zeros((len(seeds), tasks), dtype=bool)
        values = np.zeros((*played.shape, len(MEASURES)), dtype=np.int64)
        for row, id in enumerate(StreamId(arm, seed) for seed in seeds):
            if id.seed in own:
                played[row, list(self.config.tasks_of(id, tasks))] = True
                values[row, played[row]] = self._rows[id][: played[row].sum()]
        measured = ArmResults(**{name: values[:, :, n] for n, name in enumerate(MEASURES)})
        if self.looks and arm not in self.manifest.on_all_seeds:
            return measured.only(played, InWaves)
        return measured.only(played) if self.config.is_sampled(arm) else measured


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


def _with_labels(results: Results, streams: list[list[Episode]]) -> Results:
    """Add the true answers and the model-free baselines. Every arm has the same labels, so one is enough."""
    labels = [[episode.label for episode in episodes if episode.label] for episodes in streams]
    classes = [sorted({label.answer for label in row}) for row in labels]
    found = [model_free(*each) for each in zip(results.seeds, streams, classes, strict=True)]
    # If no key occurs twice, the per-key tally is the same as the majority.
    recurring = len({str(episode.key) for episode in streams[0]}) < results.tasks
    days = [[label.day for label in row] for row in labels]
    return replace(
        results,
        answers=np.array(
            [[names.index(label.answer) for label in row] for names, row in zip(classes, labels, strict=True)]
        ),
        model_free={
            name: np.array([each[name] for each in found], dtype=np.int64)
            for name in ((MAJORITY, TALLY) if recurring else (MAJORITY,))
        },
        days=None if days[0][0] is None else np.array(days),
    )
