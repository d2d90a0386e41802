"""When --stop-early looks at the results, and how much of the 5% error rate each look may spend.

The shares add up to one, so all of a comparison's intervals hold together with 95% confidence. The one at
which it stops is therefore valid, whatever made it stop. These are known as repeated confidence intervals.
"""

from bisect import bisect_left
from collections.abc import Sequence

FIRST_WAVE = 3  # With two seeds, a t interval is too wide to decide anything.


def looks_for(seeds: int) -> tuple[int, ...]:
    """Return the number of seeds at each look. Each is about two thirds of the next."""
    earlier = round(seeds * 2 / 3)
    return (*looks_for(earlier), seeds) if earlier >= FIRST_WAVE else (seeds,)


def share_of_look(looks: Sequence[int], seeds: int) -> float:
    """The error spent so far grows with the square of the seeds, which saves over half for the last look."""
    place = bisect_left(looks, min(seeds, looks[-1]))
    before = looks[place - 1] if place else 0
    return (looks[place] ** 2 - before**2) / looks[-1] ** 2
