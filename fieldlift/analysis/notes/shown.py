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
from fieldlift.analysis.notes.pieces import lines_of, notes_in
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
    """Is given a stream's episodes in order, and then gives its notes."""

    def __init__(self, starting: Iterable[Deposit], has_own_store: bool) -> None:
        self._has_own_store = has_own_store
        self._lines: dict[str, ShownNote] = {}  # by text, in the order in which they first appeared
        self._joined: set[str] = set()  # the lines that may hold several notes
        self._deposits: dict[str, list[str]] = {}  # the lines of each
        self._writers: dict[str, int | None] = {}  # the first task to write each line, or None if imported
        for deposit in starting:
            self._store(deposit.id, deposit.text, None)

    def read(self, episode: Episode, is_counted: bool) -> None:
        composed = dict(episode.composed)
        for place, id in enumerate(episode.retrieved):
            lines = lines_of(composed[id]) if id in composed else self._deposits.get(id, [id])
            if self._has_own_store and id in composed and len(episode.retrieved) == 1:
                self._joined.update(lines)
            for line in lines:
                if line not in self._lines:
                    self._lines[line] = ShownNote(line, episode.task, place)
                if is_counted:
                    self._lines[line].tasks.append(episode.task)
        for event in episode.memory_events:
            if event.op == "retire":
                self._deposits.pop(event.id, None)
            else:
                self._store(event.id, event.text, author_of(episode, event))

    def notes(self, call_log: Iterable[TaskCalls] = ()) -> list[ShownNote]:
        """A method's own store logs no events, but `call_log` has the replies of its writing model."""
        parts = notes_in(line for line in self._lines if line in self._joined and line not in self._writers)
        notes: dict[str, ShownNote] = {}
        for line in self._lines.values():
            for text in parts.get(line.text, [line.text]):
                if text not in notes:
                    notes[text] = self._new_note(text, line.first_shown, line.place)
                notes[text].tasks += line.tasks
        for note in notes.values():
            note.tasks = sorted(set(note.tasks))
        _find_in_replies([note for note in notes.values() if note.origin == "unknown"], call_log)
        return list(notes.values())

    def _store(self, id: str, text: str, task: int | None) -> None:
        self._deposits[id] = lines_of(text)
        for line in self._deposits[id]:
            self._writers.setdefault(line, task)

    def _new_note(self, text: str, first_shown: int, place: int) -> ShownNote:
        for stored in _without_labels(text):
            writer = self._writers.get(stored, first_shown)
            if writer is None:
                return ShownNote(text, first_shown, place, "imported")
            if writer < first_shown:
                return ShownNote(text, first_shown, place, "written", writer)
        return ShownNote(text, first_shown, place)


def _find_in_replies(notes: Iterable[ShownNote], call_log: Iterable[TaskCalls]) -> None:
    """Give each note the first task whose writer replied with it, unless it had been shown by then."""
    wanted: dict[str, list[ShownNote]] = {}
    for note in notes:
        for text in _without_labels(note.text):
            wanted.setdefault(text, []).append(note)
    for logged in call_log if wanted else ():
        for text in _written_in(logged.calls):
            for note in wanted.pop(text, ()):
                if note.origin == "unknown" and logged.task < note.first_shown:
                    note.origin = "written"
                    note.written_in = logged.task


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
