"""Fill a slot to a given number of tokens, first with whole notes and then with padding."""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import islice

from fieldlift.field.fitting import split_fitting
from fieldlift.field.memory import Memory, Wrapper
from fieldlift.records import Ask, Measure, Recall, Task

TOLERANCE = 2  # A slot matches its target if it is within this many tokens of it.
MAX_MISSES = 8  # After this many items have been skipped, the rest of the slot is padded.

Item = tuple[str | None, str]  # the id of the deposit behind a note, if there is one, and the note's text


def fill(
    items: Iterable[Item], target: int, measure: Measure, overrun: int = TOLERANCE, repeats: bool = False
) -> Recall:
    """Add items while they fit within `target + overrun` tokens, and then pad the slot to the target.

    The first item is kept even if it is too long, because padding alone would be an unfair control.
    """
    rest = iter(items)
    kept = list(islice(rest, 1))

    def fits(more: list[Item]) -> bool:
        slot = _as_slot([*kept, *more])
        return (repeats or len(set(slot.notes)) == len(slot.notes)) and measure(slot) <= target + overrun

    for _ in range(MAX_MISSES):
        fitting, rest = split_fitting(rest, fits)
        kept += fitting
        next(rest, None)  # This one did not fit.
    return pad(_as_slot(kept), ["."] * target, target, measure)


def _as_slot(items: Sequence[Item]) -> Recall:
    return Recall(tuple(id for id, _ in items if id), tuple(text for _, text in items))


def pad(slot: Recall, units: Sequence[str], target: int, measure: Measure) -> Recall:
    """Add the number of padding units that brings the slot closest to the target."""

    def padded(count: int) -> Recall:
        return replace(slot, padding=" ".join(units[:count])) if count or slot.empty else slot

    room = target - measure(padded(0))
    if room <= 0:
        return padded(0)
    reached = bisect_left(range(min(room, len(units))), target, key=lambda count: measure(padded(count)))
    return min(padded(reached - 1), padded(reached), key=lambda recall: abs(measure(recall) - target))


class FixedSlot(Wrapper):
    """Fills whatever another memory recalls to a fixed number of tokens. An empty slot stays empty."""

    def __init__(self, inner: Memory, tokens: int) -> None:
        super().__init__(inner)
        self._tokens = tokens

    async def recall(self, task: Task, ask: Ask) -> Recall:
        recalled = await self._inner.recall(task, ask)
        if recalled.empty:
            return recalled
        items = zip(recalled.ids, recalled.notes, strict=True)
        # No overrun is allowed here, because this arm's controls add their own tolerance to its count.
        filled = fill(items, self._tokens, self.spec.measure_for(task), overrun=0, repeats=True)
        return replace(filled, crowded=recalled.crowded)
