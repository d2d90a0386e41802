"""Data for the page's episode browser. Each seed is compressed separately and unpacked when viewed."""

import base64
import gzip
import io
import json
import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile, zip_longest
from typing import Any

from fieldlift.analysis.notes.authors import Authors, author_of, authors_before_each, named_task
from fieldlift.analysis.stats.results import Results
from fieldlift.field.arms.arm import Arm, StreamId
from fieldlift.field.arms.kinds import OTHER_SEED
from fieldlift.records import (
    HISTORY,
    IMPORTED_PREFIX,
    TRANSIENT_PREFIX,
    Call,
    Episode,
    TaskCalls,
)
from fieldlift.runs.faults import left_out
from fieldlift.runs.folder import RunFolder

MAX_EPISODES = 50_000
MAX_HISTORIES = 10  # Each may be as long as a book.
ORIGINS = {IMPORTED_PREFIX: "imported", TRANSIENT_PREFIX: "made for this task", "r": "true rule"}  # by id


@dataclass(frozen=True)
class Browser:
    arms: list[Arm]
    seeds: dict[int, str]  # each seed's episodes as gzipped JSON, in base 64
    left_out: str


def browser_of(folder: RunFolder, results: Results) -> Browser:
    arms = list(results.arms)
    omitted = ""
    longest = max(results.positions(seed).stop for seed in results.seeds)
    tasks = min(longest, max(1, MAX_EPISODES // len(arms)))
    seeds = results.seeds[: max(1, MAX_EPISODES // (len(arms) * tasks))]
    if folder.manifest().config.layout(seeds[0]).learning_phase == HISTORY:
        seeds = seeds[:MAX_HISTORIES]
    if (seeds, tasks) != (results.seeds, longest):
        omitted = f"To stay small, this page has the first {tasks:,} tasks of the first {len(seeds)} seeds."
    return Browser(arms, {seed: _packed(folder, results, seed, tasks) for seed in seeds}, omitted)


def _packed(folder: RunFolder, results: Results, seed: int, tasks: int) -> str:
    """Compress one card at a time, because a game's cards would together fill hundreds of megabytes."""
    arms = list(results.arms)
    tasks = min(tasks, results.positions(seed).stop)
    episodes = {arm: _reported(folder, results, StreamId(arm, seed), tasks) for arm in arms}
    uncounted = left_out(results.faults)
    titles = {episode.task: _title(episode) for arm in (*arms, results.widest) for episode in episodes[arm]}
    tasks = max(titles, default=-1) + 1
    keys = [titles.get(task, "") for task in range(tasks)]
    packed = io.BytesIO()
    with gzip.GzipFile(fileobj=packed, mode="wb", compresslevel=6, mtime=0) as file:
        file.write(f'{{"keys": {json.dumps(keys)}, "arms": ['.encode())
        for place, arm in enumerate(arms):
            file.write(b", [" if place else b"[")
            calls, events = iter(folder.call_log(StreamId(arm, seed))), _events(episodes[arm])
            foreign = arm.kind_name == OTHER_SEED
            by_task = {episode.task: episode for episode in episodes[arm]}
            for task, known in zip_longest(
                range(tasks), authors_before_each(episodes.get(arm.source or arm, []))
            ):
                card = None  # for a task that this arm skipped
                if episode := by_task.get(task):
                    card = _episode(episode, next(calls, None), None if foreign else known or {})
                    card["events"] = events[task]
                    if (seed, task) in uncounted:
                        card["left_out"] = f"it failed {episode.fault or 'in another arm'}"
                file.write(f"{', ' if task else ''}{json.dumps(card)}".encode())
            file.write(b"]")
        file.write(b"]}")
    return base64.b64encode(packed.getvalue()).decode()


def _title(episode: Episode) -> str:
    key = ", ".join(episode.key.values())
    return f"({episode.phase}) {key}" if episode.phase else key


def _reported(folder: RunFolder, results: Results, id: StreamId, tasks: int) -> list[Episode]:
    if results.looks and id.seed not in results.seeds_of(id.arm):  # The arm stopped before this seed.
        return []
    return list(takewhile(lambda episode: episode.task < tasks, folder.episodes(id)))


def _events(episodes: Sequence[Episode]) -> dict[int, list[tuple[str, str]]]:
    """Return the changes to memory that came from each task."""
    events: dict[int, list[tuple[str, str]]] = {episode.task: [] for episode in episodes}
    for episode in episodes:
        for event in episode.memory_events:
            task = author_of(episode, event)
            when = "" if task == episode.task else f", once its outcome was known after task {episode.task}"
            events[task].append((f"{event.op} {event.id}{when}", event.text))
    return events


def _episode(episode: Episode, logged: TaskCalls | None, authors: Authors | None) -> dict[str, Any]:
    calls, notes = (logged.calls, logged.notes) if logged else ((), ())
    actor = [call for call in calls if call.role == "actor"]
    return {
        "won": episode.success,
        "cost": [episode.cost, episode.optimal_cost],
        "score": episode.score and str(episode.outcome.score),
        "answer": episode.label and episode.label.answer,
        "tokens": episode.memory_tokens,
        "notes": [
            _note(id, text, authors) for id, text in zip_longest(episode.retrieved, notes, fillvalue="")
        ],
        "steps": [
            [step.stage, step.action, step.result, [_call(call) for call in actor if call.step == n]]
            for n, step in enumerate(episode.steps)
        ],
        "unusable": [[call.text, call.flaw] for call in calls if call.flaw],
    }


def _note(id: str, text: str, authors: Authors | None) -> tuple[str, str, str, int | None, bool]:
    """The last item says whether the slot's text differs from the deposit's, as it does in `corrupt`."""
    if authors is None:
        return id, text, "from another seed", None, False
    author, written = authors.get(id, (named_task(id), text))
    return id, text, ORIGINS.get(id[:1], ""), author, bool(text) and written not in text


def _call(call: Call) -> list[tuple[str, float]] | str:
    """Return the probability of each available action, or the text of a generated reply."""
    if not call.scores:
        return f"[Withheld by the provider: {call.withheld}] {call.text}" if call.withheld else call.text
    weights = {action: math.exp(score - max(call.scores.values())) for action, score in call.scores.items()}
    return [(action, round(weight / sum(weights.values()), 3)) for action, weight in weights.items()]
