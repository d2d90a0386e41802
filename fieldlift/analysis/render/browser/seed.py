"""One seed's tasks, each with its episode in every arm."""

from collections.abc import Callable, Collection, Mapping, Set
from functools import cached_property
from typing import Any

from fieldlift.analysis.render.browser.budget import Priority, TaskData
from fieldlift.analysis.render.browser.differences import Differences
from fieldlift.analysis.render.browser.steps import clipped, transcript_of
from fieldlift.analysis.render.browser.streams import Stream, read_streams
from fieldlift.config.config import Config
from fieldlift.envs.protocols import StoredAnswers
from fieldlift.envs.world import World
from fieldlift.field.arms.arm import Arm, StreamId
from fieldlift.privacy.paths import without_paths
from fieldlift.records import HISTORY, WRITER, Episode, TaskCalls
from fieldlift.runs.folder import RunFolder

TITLE_LENGTH = 80
MOST_NOTES = 100  # A slot may hold a whole history, and would repeat it on every task.


class SeedTasks:
    def __init__(
        self,
        folder: RunFolder,
        config: Config,
        differences: Differences,
        seed: int,
        linked: Mapping[int, Set[str]],
    ) -> None:
        """`linked` has the arms that the report's links need, by task."""
        self._linked = linked
        self._folder = folder
        self._config = config
        self._differences = differences
        self._results = differences.results
        self._seed = seed
        self._end = config.layout(seed).length if self._results.curve else self._results.positions(seed).stop
        self._streams = [StreamId(arm, seed) for arm in self._results.arms if not self._has_stopped(arm)]
        self.played = sorted({task for id in self._streams for task in config.tasks_of(id, self._end)})

    def _has_stopped(self, arm: Arm) -> bool:
        return bool(self._results.looks) and self._seed not in self._results.seeds_of(arm)

    def by_priority(self) -> list[tuple[Priority, int]]:
        """A linked task comes again with all its arms, unless its links need them all."""
        priorities = self._differences.priorities(self._seed)
        whole = {task for task, arms in self._linked.items() if arms >= self._results.arms.keys()}
        linked = [(Priority.LINKED, task) for task in self.played if task in self._linked]
        others = [
            (priorities.get(task, Priority.UNSCORED), task) for task in self.played if task not in whole
        ]
        return linked + sorted(others)

    def read(self, tasks: Collection[int]) -> Callable[[Priority, int], TaskData]:
        """Read these tasks' episodes now. Their calls are far larger, and are read as they are needed."""
        streams = read_streams(self._folder, self._streams, tasks, self._end)
        arms = list(self._results.arms)

        def data_of(priority: Priority, task: int) -> TaskData:
            """An arm's episode is None if it did not play the task, and empty if the page leaves it out."""
            held = self._linked[task] if priority == Priority.LINKED else arms
            playing = {arm: stream for arm, stream in streams.items() if task in stream.episodes}
            cards = {arm: self._card(stream, task) if arm in held else {} for arm, stream in playing.items()}
            title = next((_title(stream.episodes[task]) for stream in playing.values()), "")
            ranks = self._differences.ranks(self._seed, task, [arm in held for arm in arms])
            return TaskData([task, title, *ranks], [cards.get(arm) for arm in arms])

        return data_of

    def _card(self, stream: Stream, task: int) -> dict[str, Any]:
        episode = stream.episodes[task]
        logged = stream.calls_of(task) or TaskCalls(task, ())
        goal, steps = transcript_of(self._config, episode, logged)
        notes = stream.notes(episode, logged)
        card = {
            "outcome": _outcome(episode),
            "left_out": self._why_left_out(episode),
            "goal": goal,
            "tokens": episode.memory_tokens,
            "notes": notes[:MOST_NOTES],
            "more_notes": len(notes[MOST_NOTES:]),
            "steps": steps,
            "measures": _measures(episode),
            "answer": clipped(self._answer(episode)),
            "changes": [*stream.changes[task], *_unusable(logged)],
        }
        return {name: value for name, value in card.items() if value}

    @cached_property
    def _faulty(self) -> set[int]:
        return {fault.task for fault in self._results.faults if fault.seed == self._seed}

    def _why_left_out(self, episode: Episode) -> str:
        if episode.fault:
            return f"it failed {without_paths(episode.fault)}"
        return "it failed in another arm" if episode.task in self._faulty else ""

    @cached_property
    def _world(self) -> World:
        return self._config.environment(self._seed)

    def _answer(self, episode: Episode) -> str:
        if episode.label:
            return episode.label.answer
        if episode.phase == HISTORY or not issubclass(self._config.env_class, StoredAnswers):
            return ""
        return self._world.stored_answer(episode.task)


def _title(episode: Episode) -> str:
    key = ", ".join(f"{axis} {value}" if value.isdigit() else value for axis, value in episode.key.items())
    title = f"({episode.phase}) {key}" if episode.phase else key
    return title if len(title) <= TITLE_LENGTH else f"{title[: TITLE_LENGTH - 1]}\u2026"


def _outcome(episode: Episode) -> str:
    if episode.phase == HISTORY:
        return "read"
    if episode.success:
        return "success"
    return "partial" if episode.outcome.score else "failure"


def _measures(episode: Episode) -> list[str]:
    measures = []
    if episode.outcome.score is not None:
        measures.append(f"score {float(episode.outcome.score):.3g}")
    if episode.optimal_cost:
        measures.append(f"cost {episode.cost}, where the least possible is {episode.optimal_cost}")
    elif episode.cost > 1:
        measures.append(f"cost {episode.cost}")
    if episode.dropped_steps:
        measures.append(f"its prompts left out up to {episode.dropped_steps} of the earlier steps")
    return measures


def _unusable(logged: TaskCalls) -> list[tuple[str, str]]:
    flawed = (call for call in logged.calls if call.flaw and call.role == WRITER)
    return [(f"an unusable reply of the memory's writer: {call.flaw}", clipped(call.text)) for call in flawed]
