"""Split the texts in a slot into notes. A method may join several notes in one string."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import pairwise

LIST_MARK = re.compile(r"^(?:[-*•]|\d+[.)])\s+")  # A note's number in a list changes from task to task.
BETWEEN_SENTENCES = re.compile(r"((?<=[.!?]) +(?:\| +)?|; +| \| +)")
PASSES = 3


def lines_of(text: str) -> list[str]:
    """Return the lines that have any words, or else the whole text."""
    lines = (LIST_MARK.sub("", line.strip()) for line in text.splitlines())
    return [line for line in lines if re.search(r"\w", line)] or [text]


def notes_in(lines: Iterable[str]) -> dict[str, list[str]]:
    """Return the notes that are joined on each line. The lines come in the order in which they were shown.

    A full stop alone does not end a note. A line is cut only around what is a whole note elsewhere.
    """
    splitter = _Splitter()
    notes = {line: splitter.split(line) for line in lines}
    for _ in range(PASSES):  # Two notes that first came together may have been shown apart later.
        splitter = _Splitter()
        found = dict.fromkeys(note for each in notes.values() for note in each)
        parts = {note: splitter.split(note) for note in sorted(found, key=len)}
        notes = {line: [part for note in each for part in parts[note]] for line, each in notes.items()}
    return notes


@dataclass(slots=True)
class _Node:
    """The known notes that begin with the same sentences."""

    after: dict[str, "_Node"] = field(default_factory=dict)
    ends_a_note: bool = False


class _Splitter:
    """Cuts a line around the notes that it has met before, and takes what is left as new notes."""

    def __init__(self) -> None:
        self._root = _Node()

    def split(self, line: str) -> list[str]:
        parts = BETWEEN_SENTENCES.split(line)  # Each sentence is followed by its separator.
        sentences = parts[::2]
        cuts = {0, len(sentences)}
        start = 0
        while start < len(sentences):
            end = self._end_of_known(sentences, start)
            if end is not None:
                cuts |= {start, end}
            start = end or start + 1

        notes = []
        for start, end in pairwise(sorted(cuts)):
            self._remember(sentences[start:end])
            notes.append("".join(parts[2 * start : 2 * end - 1]))
        return [note for note in notes if note]

    def _end_of_known(self, sentences: list[str], start: int) -> int | None:
        """Return the end of the longest known note that begins at this sentence."""
        end = None
        node = self._root
        for place in range(start, len(sentences)):
            if sentences[place] not in node.after:
                break
            node = node.after[sentences[place]]
            if node.ends_a_note:
                end = place + 1
        return end

    def _remember(self, sentences: list[str]) -> None:
        node = self._root
        for sentence in sentences:
            node = node.after.setdefault(sentence, _Node())
        node.ends_a_note = True
