"""Find how many notes fit a slot. Measuring a slot tokenizes all of it, so this does that few times."""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from typing import TypeVar

T = TypeVar("T")


def split_fitting(items: Iterable[T], fits: Callable[[list[T]], bool]) -> tuple[list[T], Iterator[T]]:
    """Return the longest run of leading items that fits, and the other items, which may be endless."""
    rest = iter(items)
    taken: list[T] = []
    fitting = 0
    while more := list(islice(rest, fitting + 1)):
        taken += more
        if not fits(taken):
            fitting += bisect_left(range(fitting + 1, len(taken)), True, key=lambda n: not fits(taken[:n]))
            break
        fitting = len(taken)
    return taken[:fitting], chain(taken[fitting:], rest)
