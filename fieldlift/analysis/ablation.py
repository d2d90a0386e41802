"""What a run measured of one memory and its controls."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fieldlift.analysis.stats.contrast import Contrast
from fieldlift.analysis.stats.lift import Lift
from fieldlift.analysis.stats.results import ArmResults, played_in
from fieldlift.analysis.stats.time_blocks import Counts
from fieldlift.analysis.stats.verdict import LiftVerdict
from fieldlift.field.arms.arm import Arm
from fieldlift.field.matching import TOLERANCE

# Shares of an arm's slots.
MAX_EMPTY = 0.05
OFTEN = 0.1
MOSTLY = 0.5

Slots = dict[str, Any]  # from audit_slots


@dataclass(frozen=True)
class ControlRow:
    arm: Arm
    group: str
    matched: bool
    drop: Contrast  # the source minus this control
    slots: Slots

    @property
    def too_often_empty(self) -> bool:
        """The control often had no experience to show, as with an imported field, so it is unfairly weak."""
        return self.group == "selection x format" and (self.slots["no_item"] or 0) > MAX_EMPTY

    @property
    def uninformative(self) -> bool:
        """The source showed no notes, or the control left most unchanged, so a tie would prove nothing."""
        return not self.slots["tasks"] or (self.slots["unswapped"] or 0) > MOSTLY

    @property
    def too_long(self) -> bool:
        return self.matched and (self.slots["one_long_item"] or 0) > OFTEN


@dataclass(frozen=True)
class Ablation:
    source: Arm
    verdict: LiftVerdict
    utility: Contrast  # the source minus the baseline
    lookup: Lift | None  # the same difference for a scripted agent that follows its notes
    slots: Slots
    controls: list[ControlRow]
    not_run: list[Arm]


def audit_slots(arm: ArmResults, source: ArmResults) -> Slots:
    """Audit an arm's slots on the tasks where the source retrieved. A share of nothing is None."""
    counted = np.ma.filled(source.retrieved > 0, False) & played_in(arm.success)
    excess = arm.memory_tokens - source.memory_tokens

    def share(part: NDArray[Any], whole: Counts = source.retrieved) -> float | None:
        total = int(np.asarray(whole)[counted].sum())
        return int(np.asarray(part)[counted].sum()) / total if total else None

    return {
        "tasks": int(counted.sum()),
        "mean_tokens": share(arm.memory_tokens),
        "most_tokens": int(arm.memory_tokens.max()),
        "within_tolerance": share(abs(excess) <= TOLERANCE),
        "one_long_item": share((excess > TOLERANCE) & (arm.items == 1) & (arm.padding_tokens == 0)),
        "no_item": share(arm.items == 0),  # empty, or only padding
        "padding_share": share(arm.padding_tokens, arm.memory_tokens),
        "true_notes": share(arm.true_notes, arm.notes),
        "true_claims": share(arm.true_claims, arm.claims),
        "unswapped": share(arm.unswapped),  # slots that `corrupt` left unchanged
        "other_actions": share(arm.actions != source.actions),
    }
