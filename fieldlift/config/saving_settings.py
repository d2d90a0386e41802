"""The settings that reach a verdict with fewer episodes."""

import math
from collections.abc import Sequence
from fractions import Fraction
from functools import lru_cache
from itertools import islice
from typing import ClassVar

from fieldlift.seeding import Draws
from fieldlift.settings import MAX_SEEDS, RUN_AND_ABLATE, Settings, setting


class SavingSettings(Settings):
    heading: ClassVar[str] = "Cheaper verdicts"

    control_share: float = setting(
        1.0, "The share of each seed's tasks that the controls play, from 0 to 1.", RUN_AND_ABLATE, gt=0, le=1
    )
    stop_early: bool = setting(
        False, "Add seeds in waves, and stop each comparison once it is decided.", RUN_AND_ABLATE
    )


@lru_cache(maxsize=MAX_SEEDS)
def control_sample(seed: int, tasks: int, share: float, first: int = 0) -> Sequence[int]:
    """Return the tasks that all of a seed's controls play, in order. A larger share holds a smaller one's.

    A control learns nothing, so a sampled episode is the one that the full run would have. The exception is
    `no-experience` for a plug-in whose `recall` changes its own state.
    """
    size = math.ceil(Fraction(str(share)) * tasks)  # In binary, 0.07 x 100 is just over 7.
    drawn = Draws(seed, "control share").sample(range(first, first + tasks))
    return tuple(sorted(islice(drawn, size)))
