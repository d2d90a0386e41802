"""Find a log's controls, and give a verdict on the cause of a lift only if they allow one."""

from collections.abc import Mapping
from dataclasses import dataclass

from fieldlift.analysis.logs.paired import Pairs, corrected
from fieldlift.analysis.meanings import ANSWERS, meaning_of
from fieldlift.analysis.stats.contrast import Contrast
from fieldlift.analysis.stats.qualified import both_matter
from fieldlift.analysis.stats.verdict import DECIDING, FIXED, NEUTRAL, UNSELECTED, Code, decide
from fieldlift.data.logs.log import Group
from fieldlift.field.arms.kinds import ALL_CONTROLS

# The controls that a verdict needs: the kinds that can serve as each, and what it shows in place of memory.
NEEDED = {
    "filler": (("filler", "irrelevant"), "uninformative text of the same length"),
    FIXED: ((FIXED,), "the method's own prompt with nothing learned"),
    "demos": (("demos",), "past successes picked at random"),
}
NO_VERDICT = "There is no verdict on the cause."
DEFAULT_SOURCE = "growing"  # In fieldlift's own logs, a control with no @ belongs to this arm.


@dataclass(frozen=True)
class Cause:
    arm: str
    code: Code
    text: str
    missing_controls: list[str]
    controls: list[Contrast]  # the arm minus each of its controls


def controls_by_arm(arms: list[str], baseline: str, given: Mapping[str, str]) -> dict[str, dict[str, str]]:
    """For each arm that is being tested, map the kind of each of its controls to that control's arm.

    `given` maps a control's name in fieldlift, such as `filler` or `filler@ARM`, to its name in the log.
    """
    named = {arm: arm for arm in arms if arm != baseline and arm not in given.values()}
    found = {
        (kind, source): arm
        for name, arm in {**named, **given}.items()
        for kind, source in [split_control(name)]
        if kind in ALL_CONTROLS and arm in arms
    }
    tested = [arm for arm in arms if arm != baseline and arm not in found.values()]
    usual = [DEFAULT_SOURCE] if DEFAULT_SOURCE in tested else tested
    return {
        arm: {kind: control for (kind, source), control in found.items() if not source and arm in usual}
        | {kind: control for (kind, source), control in found.items() if source == arm}
        for arm in tested
    }


def split_control(name: str) -> tuple[str, str]:
    kind, _, source = name.partition("@")
    return kind.casefold().replace("_", "-"), source


def cause_of(lift: Contrast, controls: Mapping[str, str], group: Group) -> Cause:
    pairs = {kind: Pairs.of(group, [lift.arm], [control]) for kind, control in controls.items()}
    present = [kind for kind in pairs if pairs[kind].gaps]
    missing = [name for name, (kinds, _) in NEEDED.items() if not set(kinds) & set(present)]
    # A method with no fixed text has the baseline as its `no-experience`.
    kinds = [kind for kind in present if controls[kind] != lift.other]
    tests = corrected([(lift.arm, controls[kind], pairs[kind]) for kind in kinds])
    against = dict(zip(kinds, tests, strict=True))
    verdict = decide(lift, against, None, unbeaten_with_fixed=_unbeaten_with_fixed(lift, against, group))
    code = verdict.code
    meaning = meaning_of(verdict, lift)
    if verdict.lift_shown and missing and (code == "relevant-experience" or not set(kinds) & set(DECIDING)):
        code = "undecided"
        meaning = NO_VERDICT
    text = f"It {ANSWERS[lift.finding]}. {meaning}"
    return Cause(lift.arm, code, text, missing, tests)


def _unbeaten_with_fixed(lift: Contrast, against: Mapping[str, Contrast], group: Group) -> list[str]:
    """Return the controls whose lift, added to that of the fixed text, may equal the arm's."""
    unbeaten = []
    for control in [against[kind] for kind in (*NEUTRAL, *UNSELECTED) if {kind, FIXED} <= against.keys()]:
        if both_matter(lift.mean_pp, against[FIXED], control):
            rest = Pairs.of(group, plus=[lift.arm, lift.other], minus=[against[FIXED].other, control.other])
            if not (rest.gaps and rest.tested.above_zero):
                unbeaten.append(control.other)
    return unbeaten
