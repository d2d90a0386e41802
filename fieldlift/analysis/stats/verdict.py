"""The rule that decides what caused a lift, as docs/causes.md states it."""

from collections.abc import Mapping, Sequence
from typing import Literal

from pydantic import BaseModel, Field

from fieldlift.analysis.stats.base_rates import MajorityReading
from fieldlift.analysis.stats.contrast import MARGIN, MAX_SEEDS_NEEDED, Contrast
from fieldlift.analysis.stats.gaps import ALPHA

Code = Literal[
    "no-lift",
    "base-rate",
    "extra-tokens",
    "fixed-text",
    "any-demonstrations",
    "relevant-experience",
    "undecided",
]

FIXED = "no-experience"
SAME_LENGTH = ("filler", "irrelevant")
NEUTRAL = (*SAME_LENGTH, "blank")
UNSELECTED = ("demos", "uniform")
DECIDING = (*NEUTRAL, FIXED, *UNSELECTED)
# What each control shows in place of a memory's notes.
SHOWN = {
    **dict.fromkeys(NEUTRAL, "uninformative text"),
    FIXED: "the text that it shows before it has learned anything",
    "demos": "past successes picked at random",
    "uniform": "notes picked at random",
}
FORMAT = "retrieved-demos"
FORMAT_FINDINGS = {
    "ahead": "The deposit format adds to it: retrieved trajectories do worse.",
    "level": "The deposit format adds little or nothing: retrieved trajectories do about as well.",
    "behind": "The deposit format takes away from it: retrieved trajectories do better.",
    "open": "Whether the deposit format adds anything is undecided.",
}


class LiftVerdict(BaseModel):
    code: Code
    text: str
    lift_shown: bool = True
    format: str | None = None  # the finding against retrieved trajectories
    seeds_needed: int | None = None
    # These three qualify a lift, and are set in qualified.py.
    novelty: str | None = None
    fixed_text: str | None = None
    other_seed: str | None = None
    # The rest are for the rendered report, and are left out of the JSON.
    qualifications: str = Field(default="", exclude=True)  # the same in sentences
    reason: str = Field(exclude=True)  # meanings.py puts it into words
    controls: Sequence[str] = Field(default=(), exclude=True)  # the kinds that the reason rests on
    # Those of them that the source leads, but not significantly after Holm's correction.
    narrowly_led: Sequence[str] = Field(default=(), exclude=True)
    advice: str = Field(default="", exclude=True)  # how to get a conclusive result
    needs: Sequence[str] = Field(default=(), exclude=True)  # one of these controls must be run next


def decide(
    lift: Contrast,
    against: Mapping[str, Contrast],
    seeds: int | None,
    majority: MajorityReading | None = None,
    *,
    ever_filled: bool = True,
    unbeaten_with_fixed: Sequence[str] = (),
    at_random: str = "demos",
) -> LiftVerdict:
    """`against` maps the kind of each control that was run to the source arm minus that control.

    `seeds` is None if the seeds share their tasks, because the number of seeds needed is then unknown.
    `unbeaten_with_fixed` names the controls whose lift, added to the fixed text's, may equal the source's.
    `at_random` is the control that shows experience picked at random.
    """
    if not ever_filled:  # the prompts equalled the baseline's, so a tie says nothing about memory
        text = f"Undecided: the slot of {lift.arm} was never filled, so it wasn't tested."
        return LiftVerdict(code="undecided", text=text, lift_shown=False, reason="never-filled")
    if lift.finding == "level":
        text = f"No lift: {lift.arm} is within {MARGIN:g} points of {lift.other}."
        return LiftVerdict(code="no-lift", text=text, lift_shown=False, reason="equivalent")
    if lift.finding == "behind":
        return _on_a_loss(lift, against)
    if lift.finding == "open":
        why = "neither a lift over empty nor its absence is shown"
        return _undecided(why, "inconclusive", [lift], seeds, lift_shown=False)

    if majority == "base-rate learning":
        text = (
            f"Base-rate learning: {lift.arm} beats {lift.other}, but is not shown to beat the majority so "
            "far. Most of the gain comes from giving the common answers more often."
        )
        return LiftVerdict(code="base-rate", text=text, reason="base-rate")
    if majority == "undecided":
        advice = "Settling it would take more seeds or more tasks."
        text = (
            "Undecided: there is a lift, but it is not shown whether it comes from learning or from giving "
            f"the common answers more often. {advice}"
        )
        return LiftVerdict(code="undecided", text=text, reason="majority-inconclusive", advice=advice)

    reading = {kind: reading_of(contrast, lift) for kind, contrast in against.items()}
    steps: list[tuple[Sequence[str], Sequence[str], Code, str]] = [
        (NEUTRAL, SAME_LENGTH, "extra-tokens", "Extra tokens explain the lift"),
        (UNSELECTED, (at_random,), "any-demonstrations", "Any demonstrations explain the lift"),
    ]
    # Fixed text would explain the lift whatever the neutral controls showed, unless any text does as well.
    only_fixed = reading.get(FIXED) == "explains" and "explains" not in map(reading.get, NEUTRAL)
    steps.insert(0 if only_fixed else 1, ((FIXED,), (), "fixed-text", "Fixed text explains the lift"))
    for kinds, one_of, code, words in steps:
        matching = [kind for kind in kinds if reading.get(kind) == "explains"]
        if matching:
            names = " or ".join(against[kind].other for kind in matching)
            text = f"{words}: {lift.arm} does about the same as, or worse than, {names}."
            return LiftVerdict(code=code, text=text, reason=code, controls=matching)
        if any(reading.get(kind) == "open" for kind in kinds):
            # A fresh run would have to decide the later step too.
            unsettled = [kind for kind in DECIDING if reading.get(kind) == "open"]
            pending = [against[kind] for kind in unsettled]
            names = ", ".join(contrast.other for contrast in pending)
            why = f"there is a lift, but the comparison with {names} is unsettled"
            verdict = _undecided(why, "cause-inconclusive", pending, seeds, lift_shown=True)
            verdict.controls = unsettled
            verdict.narrowly_led = [kind for kind in unsettled if _leads_uncorrected(against[kind])]
            return verdict
        if one_of and not against.keys() & one_of:
            text = f"Undecided: there is a lift, but its cause is open until {' or '.join(one_of)} is run."
            reason = f"{code}-untested"
            return LiftVerdict(code="undecided", text=text, reason=reason, needs=one_of, controls=one_of)

    if unbeaten_with_fixed:
        names = f"{against[FIXED].other} and {' or '.join(unbeaten_with_fixed)}"
        text = f"Undecided: there is a lift, but the lifts of {names} together may explain it."
        causes = [kind for kind in against if against[kind].other in unbeaten_with_fixed]
        return LiftVerdict(code="undecided", text=text, reason="two-causes", controls=[FIXED, *causes])

    beaten = [kind for kind in DECIDING if kind in against]
    names = ", ".join(against[kind].other for kind in beaten)
    text = f"The lift needs relevant experience: {lift.arm} beats {names}."
    finding = None
    if at_random == "demos":  # Otherwise there are no trajectories to compare with.
        finding = against[FORMAT].finding if FORMAT in against else "open"
        text += f" {FORMAT_FINDINGS[finding]}"
    code = "relevant-experience"
    return LiftVerdict(code=code, text=text, format=finding, reason=code, controls=beaten)


def _on_a_loss(lift: Contrast, against: Mapping[str, Contrast]) -> LiftVerdict:
    """The first step of the rule, with the signs reversed, says whether the notes' content did the harm."""
    text = f"No lift: {lift.arm} does worse than {lift.other}."
    run = [kind for kind in SAME_LENGTH if kind in against]
    readings = {reading_of(against[kind].reversed, lift.reversed) for kind in run}
    if not run:
        reason = "worse-untested"
    elif "explains" in readings:
        reason = "worse-any-text"
    elif "open" in readings:
        reason = "worse-unclear"
    else:
        reason = "worse-content"
    needs = () if run else SAME_LENGTH
    return LiftVerdict(code="no-lift", text=text, lift_shown=False, reason=reason, controls=run, needs=needs)


def reading_of(control: Contrast, lift: Contrast) -> str:
    # If the lift is near the margin, even a control with no lift at all can be equivalent to the source.
    if control.finding == "behind" or (control.finding == "level" and control.mean_pp <= lift.mean_pp / 2):
        return "explains"
    return "beaten" if control.finding == "ahead" else "open"


def _leads_uncorrected(control: Contrast) -> bool:
    return control.finding == "open" and control.mean_pp > 0 and control.p < ALPHA


def _undecided(
    why: str, reason: str, pending: Sequence[Contrast], seeds: int | None, lift_shown: bool
) -> LiftVerdict:
    counts = [contrast.seeds_needed for contrast in pending if contrast.seeds_needed]
    needed = max(*counts, seeds + 1) if seeds and len(counts) == len(pending) else None
    what = "the cause" if lift_shown else "it"
    if seeds is None:
        advice = f"The seeds share their tasks, so settling {what} would take more --tasks, or more data."
    elif needed:
        advice = (
            f"To settle {what}, a fresh run would need about {needed} seeds of this length (an estimate)."
        )
    elif seeds == 1:
        advice = "One seed does not show how much seeds vary; try a fresh run of 10."
    else:
        advice = f"Settling {what} would take over {MAX_SEEDS_NEEDED:,} seeds of this length; raise --tasks."
    text = f"Undecided: {why}. {advice}"
    return LiftVerdict(
        code="undecided", text=text, lift_shown=lift_shown, seeds_needed=needed, reason=reason, advice=advice
    )
