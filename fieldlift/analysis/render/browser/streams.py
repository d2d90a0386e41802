"""What the chosen tasks need from each arm: their episodes, who wrote their notes, and what they stored."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from itertools import takewhile, tee, zip_longest
from typing import Any

from fieldlift.analysis.notes.authors import Authors, author_of, authors_before_each, named_task
from fieldlift.analysis.render.browser.steps import clipped
from fieldlift.field.arms.arm import Arm, StreamId
from fieldlift.field.arms.kinds import OTHER_SEED
from fieldlift.records import IMPORTED_PREFIX, TRANSIENT_PREFIX, Episode, TaskCalls
from fieldlift.runs.folder import RunFolder

ORIGINS = {IMPORTED_PREFIX: "imported", TRANSIENT_PREFIX: "made for this task", "r": "true rule"}  # by id
CHANGES = {"add": "added", "revise": "revised", "retire": "removed"}


class Stream:
    def __init__(self, folder: RunFolder, id: StreamId) -> None:
        self.arm = id.arm
        self.episodes: dict[int, Episode] = {}
        self.changes = defaultdict[int, list[tuple[str, str]]](list)  # by the task that they came from
        self.calls_of = folder.call_log(id).by_task()
        self._authors: dict[int, Authors] = {}  # for each task, those of its notes

    def add(self, episode: Episode, tasks: Collection[int]) -> None:
        if episode.task in tasks:
            self.episodes[episode.task] = episode
        for event in episode.memory_events:
            author = author_of(episode, event)
            if author not in tasks:
                continue
            change = f"{CHANGES[event.op]} {event.id}"
            if author != episode.task:
                change += f", once its outcome was known after task {episode.task}"
            self.changes[author].append((change, clipped(event.text)))

    def note_authors(self, task: int, authors: Authors) -> None:
        """`authors` are those of the field that this arm reads, as they were before the task."""
        if episode := self.episodes.get(task):
            self._authors[task] = {id: authors[id] for id in episode.retrieved if id in authors}

    def notes(self, episode: Episode, logged: TaskCalls) -> list[dict[str, Any]]:
        pairs = zip_longest(episode.retrieved, logged.notes, fillvalue="")
        return [{"text": clipped(text), **self._origin(episode.task, id, text)} for id, text in pairs]

    def _origin(self, task: int, id: str, text: str) -> dict[str, Any]:
        """A note is `altered` if the slot's text is not the deposit's, as in `corrupt`."""
        if self.arm.kind_name == OTHER_SEED:
            return {"origin": "from another seed"}
        if self.arm.own_state and self.arm.has_field and id.startswith(TRANSIENT_PREFIX):
            return {"origin": "text that the method returned"}  # It may be from the method's own store.
        about = {"origin": ", ".join(filter(None, [id, ORIGINS.get(id[:1])]))}
        author, written = self._authors.get(task, {}).get(id, (named_task(id), text))
        if author is None:
            return about
        return about | {"author": author, "altered": bool(text) and written not in text}


def read_streams(
    folder: RunFolder, ids: Sequence[StreamId], tasks: Collection[int], end: int
) -> dict[Arm, Stream]:
    """Each log is read once. A control comes before its source, whose episodes wrote its notes."""
    streams = {id.arm: Stream(folder, id) for id in ids}
    for id in sorted(ids, key=lambda id: id.source is None):
        readers = [stream for arm, stream in streams.items() if (arm.source or arm) == id.arm]
        for episode, authors in _with_authors(folder, id, end):
            streams[id.arm].add(episode, tasks)
            for reader in readers:
                reader.note_authors(episode.task, authors)
    return streams


def _with_authors(folder: RunFolder, id: StreamId, end: int) -> Iterator[tuple[Episode, Authors]]:
    episodes, again = tee(takewhile(lambda episode: episode.task < end, folder.episodes(id)))
    return zip(episodes, authors_before_each(again), strict=True)
