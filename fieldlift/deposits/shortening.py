"""The one rule by which a text is made to fit a slot or a writer's prompt.

The longest passages lose their middles first, so that an episode keeps every action while it can. If it is
too long even then, the whole text loses its middle.
"""

import re
from bisect import bisect_right
from collections.abc import Callable, Sequence

Count = Callable[[str], int]  # the tokens in a text

SHORTEST_PASSAGE = 120  # characters
GAP = re.compile(r"\(\.\.\. [\d,]+ characters left out \.\.\.\)")


def shorten(passages: Sequence[str], limit: int | None, count: Count, between: str = " ") -> str:
    """Join the passages into one text of at most `limit` tokens."""
    whole = between.join(passages)
    # A text has no more tokens than bytes, so most need no counting.
    if limit is None or len(whole.encode(errors="replace")) < limit or count(whole) <= limit:
        return whole

    def capped(length: int) -> str:
        return between.join(_without_middle(passage, length) for passage in passages)

    tightest = capped(SHORTEST_PASSAGE)
    if count(tightest) <= limit:
        lengths = range(SHORTEST_PASSAGE, max(map(len, passages)))
        return _longest(capped, lengths, limit, count)
    return _longest(lambda length: _without_middle(tightest, length), range(len(tightest)), limit, count)


def was_shortened(text: str) -> bool:
    return GAP.search(text) is not None


def _longest(version: Callable[[int], str], lengths: range, limit: int, count: Count) -> str:
    fitting = bisect_right(lengths, limit, key=lambda length: count(version(length)))
    return version(lengths[max(0, fitting - 1)])


def _without_middle(text: str, length: int) -> str:
    """Keep `length` characters, half from each end, unless the mark of the gap would be longer than it."""
    kept = length // 2
    gap = f" (... {len(text) - 2 * kept:,} characters left out ...) "
    if len(text) <= length + len(gap):
        return text
    return text[:kept] + gap + text[len(text) - kept :]
