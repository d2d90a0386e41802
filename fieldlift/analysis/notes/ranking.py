"""Rank a memory's notes, from the one most associated with broken tasks to the one most with fixed tasks."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby

from fieldlift.analysis.notes.shares import shares_of
from fieldlift.analysis.notes.shown import Origin, ShownNote

LEAST_SHARE = 0.05  # A note with less is in the full ranking, but is not called harmful or helpful.
MOST_KEPT = 20  # of the notes that were always shown together, which may be a whole conversation


@dataclass(frozen=True)
class Note:
    text: str
    origin: Origin
    written_in: int | None
    first_shown: int


@dataclass(frozen=True)
class Entry:
    """A place in the ranking. Notes that were always shown together can't be told apart, and hold one."""

    seed: int
    notes: Sequence[Note]  # the first of them
    together: int
    shown: int
    broke: Sequence[int]
    fixed: Sequence[int]
    share: float  # of the fixed tasks, minus its share of the broken ones


def entries_of(seed: int, notes: Iterable[ShownNote], gaps: Mapping[int, float]) -> Iterator[Entry]:
    """Yield the notes of one seed that were shown on a changed task. `gaps` has the change in each score."""
    together: dict[tuple[int, ...], list[ShownNote]] = {}
    for note in notes:
        if any(task in gaps for task in note.tasks):
            together.setdefault(tuple(note.tasks), []).append(note)
    gains = {task: gap for task, gap in gaps.items() if gap > 0}
    losses = {task: -gap for task, gap in gaps.items() if gap < 0}
    shares = zip(shares_of(list(together), gains), shares_of(list(together), losses), strict=True)
    for (tasks, group), (gained, lost) in zip(together.items(), shares, strict=True):
        whole = list(_rejoined(group))
        yield Entry(
            seed,
            whole[:MOST_KEPT],
            together=len(whole),
            shown=len(tasks),
            broke=[task for task in tasks if task in losses],
            fixed=[task for task in tasks if task in gains],
            share=round(gained - lost, 2) + 0.0,  # The addition removes the sign from a zero.
        )


def _rejoined(group: Iterable[ShownNote]) -> Iterator[Note]:
    """The lines of one string are one note after all, if they have one author and were never apart."""
    strings = groupby(group, lambda note: (note.origin, note.written_in, note.first_shown, note.place))
    for (origin, written_in, first_shown, _), lines in strings:
        yield Note("\n".join(line.text for line in lines), origin, written_in, first_shown)


def ranked(entries: Iterable[Entry]) -> list[Entry]:
    return sorted(entries, key=lambda entry: (entry.share, len(entry.fixed) - len(entry.broke)))


def most_harmful(ranking: Sequence[Entry], count: int) -> list[Entry]:
    return [entry for entry in ranking[:count] if entry.share <= -LEAST_SHARE]


def most_helpful(ranking: Sequence[Entry], count: int) -> list[Entry]:
    return [entry for entry in reversed(ranking[-count:]) if entry.share >= LEAST_SHARE]
