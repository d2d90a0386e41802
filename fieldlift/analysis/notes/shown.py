"""The notes that one stream's memory showed, with the tasks on which it showed them.

A note is known by its text. An id would not do: a deposit can be rewritten, many deposits can say the same,
and a method's own store has no ids. Only the slot at a task's first action is read, because a later one may
depend on how the task is going.
"""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from typing import Literal

from fieldlift.analysis.notes.authors import author_of
from fieldlift.analysis.notes.pieces import LineSplitter, lines_of
from fieldlift.records import END_OF_THOUGHT, WRITER, Call, Deposit, Episode, TaskCalls

Origin = Literal["written", "imported", "unknown"]

END_OF_LABEL = re.compile(r"\] |: ")  # as in "[office] ..." or "Lesson: ..."
MAX_LABELS = 3
MIN_AFTER_LABEL = 20  # characters. A shorter text, such as "yes", may have been written for another purpose.
JSON_STRING = re.compile(r'"(?:[^"\\]|\\.)*"')


@dataclass(slots=True)
class ShownNote:
    text: str
    first_shown: int
    place: int  # which of the slot's strings held it then
    origin: Origin = "unknown"
    written_in: int | None = None
    tasks: list[int] = field(default_factory=list)


class ShownNotes:
    """Is given a stream's episodes in order."""

    def __init__(self, starting: Iterable[Deposit], has_own_store: bool) -> None:
        self.notes: dict[str, ShownNote] = {}  # by text, in the order in which they first appeared
        self._splitter = LineSplitter() if has_own_store else None
        self._deposits: dict[str, list[str]] = {}  # the lines of each
        self._writers: dict[str, int | None] = {}  # the first task to write each line, or None if imported
        for deposit in starting:
            self._store(deposit.id, deposit.text, None)

    def read(self, episode: Episode, is_counted: bool) -> None:
        for text, place in self._slot_of(episode).items():
            if text not in self.notes:
                self.notes[text] = self._new_note(text, episode.task, place)
            if is_counted:
                self.notes[text].tasks.append(episode.task)
        for event in episode.memory_events:
            if event.op == "retire":
                self._deposits.pop(event.id, None)
            else:
                self._store(event.id, event.text, author_of(episode, event))

    def find_writers(self, call_log: Iterable[TaskCalls]) -> None:
        """A store of a method's own logs no events, but the replies of its writing model are logged."""
        wanted: dict[str, list[ShownNote]] = {}
        for note in self.notes.values():
            if note.origin == "unknown":
                for text in _without_labels(note.text):
                    wanted.setdefault(text, []).append(note)
        for logged in call_log if wanted else ():
            for text in _written_in(logged.calls):
                for note in wanted.pop(text, ()):
                    if note.origin == "unknown" and logged.task < note.first_shown:
                        note.origin = "written"
                        note.written_in = logged.task

    def _store(self, id: str, text: str, task: int | None) -> None:
        self._deposits[id] = lines_of(text)
        for line in self._deposits[id]:
            self._writers.setdefault(line, task)

    def _slot_of(self, episode: Episode) -> dict[str, int]:
        """Return each note's text, with the place of the string that holds it."""
        composed = dict(episode.composed)
        slot: dict[str, int] = {}
        for place, id in enumerate(episode.retrieved):
            texts = lines_of(composed[id]) if id in composed else self._deposits.get(id, [id])
            if self._splitter and id in composed and len(episode.retrieved) == 1:
                texts = [note for line in texts for note in self._splitter.split(line)]
            for text in texts:
                slot.setdefault(text, place)
        return slot

    def _new_note(self, text: str, task: int, place: int) -> ShownNote:
        for stored in _without_labels(text):
            if stored in self._writers:
                writer = self._writers[stored]
                return ShownNote(text, task, place, "imported" if writer is None else "written", writer)
        return ShownNote(text, task, place)


def _without_labels(text: str) -> Iterator[str]:
    """Yield what may have been written, if a method puts a label before a note when it shows it."""
    yield text
    for label in islice(END_OF_LABEL.finditer(text), MAX_LABELS):
        if len(text) - label.end() >= MIN_AFTER_LABEL:
            yield text[label.end() :]


def _written_in(calls: Iterable[Call]) -> Iterator[str]:
    for call in calls:
        if call.role == WRITER and not call.flaw:
            yield from _texts_in(call.text.rpartition(END_OF_THOUGHT)[2])
            yield from _texts_in(json.dumps(call.raw_calls))


def _texts_in(reply: str) -> Iterator[str]:
    """Yield a reply's lines, and those of any strings that it holds as JSON or in a tool call."""
    yield from lines_of(reply)
    for quoted in JSON_STRING.findall(reply):
        with suppress(ValueError):
            yield from _texts_in(json.loads(quoted))
