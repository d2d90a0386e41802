"""A run's episodes as arrays of seeds by tasks."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cached_property
from typing import Any, cast

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from fieldlift.analysis.stats.estimate import Estimate, Mask, Over, estimate
from fieldlift.analysis.stats.gaps import FINEST_SCORE, Gaps
from fieldlift.analysis.stats.lift import Lift, lift
from fieldlift.analysis.stats.looks import share_of_look
from fieldlift.analysis.stats.time_blocks import Counts, assign_time_blocks
from fieldlift.envs.profile import SUCCESS
from fieldlift.field import BASELINE
from fieldlift.field.arms.arm import Arm
from fieldlift.runs.faults import Fault
from fieldlift.runs.judge_check import PlantedAnswer

WINDOW = 30  # the most tasks in a rolling mean
FULL_SCORE = 10**9


class InWaves(np.ma.MaskedArray):
    """The results of an arm that could stop early. Anything computed from them has this class too."""


def played_in(values: NDArray[Any]) -> Mask:
    skipped: Mask = np.ma.getmaskarray(values)
    return ~skipped


def seed_means(values: Counts, among: Mask) -> list[Fraction]:
    """Return the exact mean of each seed that played any of the chosen tasks."""
    rows = zip(np.asarray(values), among & played_in(values), strict=True)
    return [exact_sum(row[chosen]) / int(chosen.sum()) for row, chosen in rows if chosen.any()]


def exact_sum(values: NDArray[Any]) -> Fraction:
    return Fraction(math.fsum(values)).limit_denominator(FINEST_SCORE)


@dataclass(frozen=True, kw_only=True)
class ArmResults:
    """One arm's measurements. Each array has a row for each seed and a column for each task.

    If the arm may skip tasks or seeds, these are masked arrays. A mean is then over what it played, and a
    difference between two arms is over what both played.
    """

    success: NDArray[Any]  # the run's metric: 0 or 1, or else the partial score as a float
    score: Counts  # partial credit, out of FULL_SCORE; a task that has none scores by its success
    retrieved: Counts  # 1 if the task retrieved something
    deposits: Counts  # the change in the field's size; the starting field is counted at task 0
    memory_tokens: Counts
    prompt_tokens: Counts
    generated_tokens: Counts
    steps: Counts
    dropped_steps: Counts  # the earlier steps that the task's last prompt left out
    crowded: Counts  # 1 if a published method's slot had no room for some of its notes
    shortened: Counts  # 1 if its slot or its writer's prompt held a shortened text
    embedded: Counts  # the texts that a memory method embedded through its bridge
    invalid_steps: Counts
    unanswered: Counts  # the steps whose reply gave no action, for any reason
    timed_out: Counts  # the answers that their scorer did not mark within its limit
    cut_off: Counts
    near_miss: Counts  # 1 if a wrong answer holds the right one in another form
    actions: Counts  # a checksum of the actions taken
    # The rest are described in ContextAudit, WriterAudit, ServerAudit and SlotAudit.
    peak: Counts
    reads: Counts
    resets: Counts
    writer_calls: Counts
    writer_tokens: Counts
    unusable: Counts
    filtered: Counts
    refused: Counts
    writer_filtered: Counts
    writer_refused: Counts
    over_limit: Counts
    items: Counts
    padding_tokens: Counts
    notes: Counts
    true_notes: Counts
    claims: Counts
    true_claims: Counts
    unswapped: Counts

    @property
    def filled(self) -> NDArray[np.bool_]:
        """Whether each task had anything in its memory slot."""
        return (self.retrieved > 0) | (self.memory_tokens > 0)

    @property
    def unparseable(self) -> Counts:
        """The replies that came whole, and from which no action could be read."""
        return self.unanswered - self.cut_off - self.filtered - self.refused - self.timed_out

    @property
    def total_tokens(self) -> Counts:
        """All tokens that the agent and the memory-writing model read or generated for each task."""
        return self.prompt_tokens + self.generated_tokens

    def total(self, measure: str) -> int:
        """Return a measure's sum over the tasks that were played, even if there are none."""
        return int(np.ma.filled(getattr(self, measure), 0).sum())

    def rolling_success(self) -> NDArray[np.float64]:
        """Return each seed's mean over every window of tasks."""
        window = rolling_window(self.success.shape[1])
        wins, played = (
            sliding_window_view(each, window, axis=1).sum(axis=2)
            for each in (np.ma.filled(self.success, 0), played_in(self.success))
        )
        means: NDArray[np.float64] = np.ma.masked_array(wins / np.maximum(played, 1), played == 0)
        return means

    def only(self, played: Mask, kind: type[Any] = np.ma.MaskedArray) -> "ArmResults":
        return ArmResults(**{name: kind(each, ~played) for name, each in vars(self).items()})


@dataclass(frozen=True)
class Results:
    seeds: list[int]
    tasks: int
    arms: dict[Arm, ArmResults]
    answers: Counts | None = None  # each task's class, in classification environments
    model_free: dict[str, Counts] = field(default_factory=dict)  # the model-free baselines' successes
    days: Counts | None = None  # each task's day, if seeds share their tasks
    keys: Counts | None = None  # a number for each task's key
    shared: Counts | None = None  # a number for each task, if the run meets some of them more than once
    looks: tuple[int, ...] = ()  # with --stop-early, the number of seeds at each planned look
    stopped: bool = False  # whether --stop-early has no wave left to play
    faults: Sequence[Fault] = ()  # their tasks are masked in every arm
    planted: Sequence[PlantedAnswer] = ()  # the answers on which its judge was checked
    metric: str = SUCCESS
    # With phases, the columns are the test tasks. These describe the rest of each stream.
    first: Mapping[int, int] = field(default_factory=dict)  # by seed, the position of its first column
    unlearned: Mask | None = None  # whether a test task's key is absent from its stream's learning
    learning: dict[Arm, ArmResults] = field(default_factory=dict)  # of the arms that play those positions
    curve: dict[int, dict[Arm, ArmResults]] = field(default_factory=dict)  # by the positions learned from
    learning_faults: Sequence[Fault] = ()

    def on_metric(self, metric: str) -> "Results":
        """Unless the metric is success, every rate, lift and verdict is then on the partial score."""
        if metric == SUCCESS:
            return self

        def scored(arms: Mapping[Arm, ArmResults]) -> dict[Arm, ArmResults]:
            rates = {arm: cast(Counts, each.score / FULL_SCORE) for arm, each in arms.items()}
            return {arm: replace(each, success=rates[arm]) for arm, each in arms.items()}

        curve = {learned: scored(arms) for learned, arms in self.curve.items()}
        return replace(self, arms=scored(self.arms), curve=curve, metric=metric)

    def __getitem__(self, name: str) -> ArmResults:
        return self.arms[cast(Arm, name)]  # an Arm is equal to its name

    @property
    def main_arms(self) -> list[Arm]:
        """The arms that are neither the baseline nor a control."""
        return [arm for arm in self.arms if arm != BASELINE and arm.source is None]

    @property
    def widest(self) -> Arm:
        """An arm that played every task. All arms have the same tasks, so its log describes them all."""
        return max(self.arms, key=lambda arm: int(self.played(arm).sum()))

    @property
    def uneven(self) -> bool:
        """Whether some arms played fewer tasks or seeds than others."""
        return bool((self.played(*self.arms) != self.played(self.widest)).any())

    def played(self, *names: str) -> Mask:
        """Whether each task was played by all of these arms."""
        successes = self.successes()
        every: Mask = np.logical_and.reduce([played_in(successes[name]) for name in names])
        return every

    def total(self, arm: Arm, measure: str) -> int:
        """Return a measure's sum over all of an arm's phases."""
        phases = [self.learning, self.arms, *self.curve.values()]
        return sum(phase[arm].total(measure) for phase in phases if arm in phase)

    def positions(self, seed: int) -> range:
        """Return the position in a seed's stream of each column. A short stream lacks the last of them."""
        first = self.first.get(seed, 0)
        return range(first, first + self.tasks)

    def seeds_of(self, name: str) -> list[int]:
        return [seed for seed, row in zip(self.seeds, self.played(name), strict=True) if row.any()]

    @property
    def labels(self) -> dict[str, str]:
        return {arm: arm.label for arm in self.arms}

    @cached_property
    def lifts(self) -> dict[Arm, Lift]:
        """Each other arm's lift over the baseline. This is empty if the run has no baseline."""
        if BASELINE not in self.arms:
            return {}
        return {arm: self.lift(arm, BASELINE) for arm in self.arms if arm != BASELINE}

    @property
    def intervals_over(self) -> Over:
        if self.days is not None:
            return "blocks of time"
        if len(self.seeds) == 1:
            return "tasks"
        return "seeds" if self.shared is None else "seeds and tasks"

    @cached_property
    def time_blocks(self) -> Counts | None:
        return None if self.days is None else assign_time_blocks(self.days)

    @cached_property
    def new_tasks(self) -> Mask:
        """Whether each task is the first in its stream with its key."""
        if self.unlearned is not None:
            return self.unlearned
        assert self.keys is not None
        new = np.zeros(self.keys.shape, dtype=bool)
        for row, keys in zip(new, self.keys, strict=True):
            row[np.unique(keys, return_index=True)[1]] = True
        return new

    def successes(self) -> dict[str, Counts]:
        return dict[str, Counts]((arm, each.success) for arm, each in self.arms.items()) | self.model_free

    def subset(self, seeds: list[int], tasks: int) -> "Results":
        """Return the arms' results on the first tasks of the given seeds."""
        cut = [self.seeds.index(seed) for seed in seeds], slice(tasks)
        arms = {
            arm: ArmResults(**{name: values[cut] for name, values in vars(measured).items()})
            for arm, measured in self.arms.items()
        }
        days, keys, shared = (None if of is None else of[cut] for of in (self.days, self.keys, self.shared))
        faults = [f for f in self.faults if f.seed in seeds and f.task in self.positions(f.seed)[:tasks]]
        return Results(
            seeds,
            tasks,
            arms,
            days=days,
            keys=keys,
            shared=shared,
            looks=self.looks,
            faults=faults,
            metric=self.metric,
            first=self.first,
            unlearned=None if self.unlearned is None else self.unlearned[cut],
        )

    def gaps(self, values: NDArray[Any], among: Mask | None = None) -> Gaps:
        """Return the table of a paired comparison, given the gap on each task of each seed."""
        chosen = played_in(values) if among is None else among & played_in(values)
        tasks = np.arange(chosen.sum()) if self.shared is None else self.shared[chosen]
        blocks = None if self.time_blocks is None else self.time_blocks[chosen]
        return Gaps(np.asarray(values)[chosen], chosen.nonzero()[0], tasks, blocks, self.error_share(values))

    def estimate(self, values: NDArray[Any], among: Mask | None = None) -> Estimate:
        return estimate(self.gaps(values, among))

    def error_share(self, gaps: NDArray[Any]) -> float:
        """Two arms that could not stop early are compared once, so they have the whole error rate."""
        if not isinstance(gaps, InWaves):
            return 1.0
        return share_of_look(self.looks, int(played_in(gaps).any(axis=1).sum()))

    def lift(self, arm: str, baseline: str, among: Mask | None = None) -> Lift:
        successes = self.successes()
        return lift(arm, baseline, self.gaps(successes[arm] - successes[baseline], among))

    def rates(self, among: NDArray[np.bool_] | None = None) -> dict[str, list[Fraction]]:
        """Return each arm's success rate per seed on the chosen tasks, skipping seeds that have none."""
        among = np.ones((len(self.seeds), self.tasks), dtype=bool) if among is None else among
        return {name: seed_means(success, among) for name, success in self.successes().items()}


def rolling_window(tasks: int) -> int:
    """A short stream has a shorter window, so that its means still form a curve."""
    return max(1, min(WINDOW, tasks // 3))
