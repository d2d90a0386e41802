"""Which episode wrote a note."""

import re
from collections.abc import Iterable, Iterator, Mapping

from fieldlift.records import Episode, MemoryEvent

Authors = Mapping[str, tuple[int, str]]  # for each deposit, the task that last wrote it and the text


def authors_before_each(episodes: Iterable[Episode]) -> Iterator[Authors]:
    """Yield the authors as they were before each episode. The same mapping is updated in place."""
    authors: dict[str, tuple[int, str]] = {}
    for episode in episodes:
        yield authors
        for event in episode.memory_events:
            if event.op != "retire" and (event.id not in authors or authors[event.id][1] != event.text):
                authors[event.id] = author_of(episode, event), event.text


def author_of(episode: Episode, event: MemoryEvent) -> int:
    """Return the task that an event came from. A trade's deposit is logged later, when the trade closes."""
    named = named_task(event.id) if event.op == "add" else None
    return episode.task if named is None else min(named, episode.task)


def named_task(id: str) -> int | None:
    """Return the task that a deposit's id names, as `d12` and `d12.1` do."""
    match = re.fullmatch(r"[dt](\d+)(\.\d+)?", id)
    return int(match[1]) if match else None
