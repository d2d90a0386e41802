"""The `ablate` command that a report suggests."""

import shlex
from collections.abc import Sequence

from fieldlift.analysis.loading import Run
from fieldlift.field.arms.arm import Arm
from fieldlift.runs.given_again import Given, still_needed, to_play, words_of


def flags_to_add_to(run: Run, arms: Sequence[Arm], given: Given | None = None) -> tuple[list[str], str]:
    """Return the flags that `ablate` needs to play these arms, and a sentence on those that it still lacks.

    A report is shared and moved, so only the terminal passes `given`, which says where the user's code is.
    """
    needs = list(to_play(run.manifest.config, arms, given))
    unverified = ["--allow-unverified"] if run.status.unmet else []
    return [*unverified, *words_of(needs)], still_needed(needs)


def ablate_in_the_folder(flags: Sequence[str]) -> str:
    return shlex.join(["fieldlift", "ablate", ".", *flags])
