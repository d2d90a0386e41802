"""A verdict with its qualifications: where the lift is, and how much of it needs experience of this world."""

from collections.abc import Mapping

from fieldlift.analysis.stats.base_rates import LEARNS, majority_reading
from fieldlift.analysis.stats.contrast import Contrast, contrasts
from fieldlift.analysis.stats.novelty import Novelty, Part, Reading, reading_on_novelty
from fieldlift.analysis.stats.results import Results, played_in
from fieldlift.analysis.stats.verdict import (
    FIXED,
    NEUTRAL,
    SHOWN,
    UNSELECTED,
    LiftVerdict,
    decide,
    reading_of,
)
from fieldlift.envs.profile import Sharing
from fieldlift.field import BASELINE
from fieldlift.field.arms.arm import Arm
from fieldlift.field.arms.kinds import OTHER_SEED

# Success rates beyond which a run is unlikely to show an effect.
FLOOR = 0.1
CEILING = 0.9
TOO_EASY = "The agent scores near the maximum with and without it, so try harder tasks."
TOO_HARD = "The agent scores near zero with and without it, so try easier tasks or a stronger model."
ONE_SEED = "This holds for one seed, and a memory that learns can differ widely from seed to seed."
MORE_CONVERSATIONS = "Settling it would take more conversations, or more questions about each."
ON_OTHER_SEED = {
    "explains": "What it learned on another seed does about as well, or better, so the gain comes from "
    "general advice, and not from knowledge of this world.",
    "beaten": "What it learned on another seed does worse, so some of the gain needs knowledge of this "
    "world.",
    "open": "Whether it holds knowledge of this world, or general advice, is not settled.",
    "same-world": "The seeds share a world, so this run can't tell knowledge of it from general advice.",
}
NOT_OVER_MAJORITY = "It is not shown to beat always giving the most common answer."


def verdict_on(
    results: Results,
    source: Arm,
    lift: Contrast,
    against: Mapping[str, Contrast],
    sharing: Sharing = "nothing",
    *,
    untested_text: bool = False,
    given_field: bool = False,
    has_histories: bool = False,
) -> LiftVerdict:
    """`against` maps the kind of each control that counts to the source minus that control.

    `untested_text` says that the source has fixed text which `no-experience` does not show.
    """
    fixed, majority = against.get(FIXED), majority_reading(results, source)
    if fixed and not results[fixed.other].filled.any():  # It has no fixed text, so this is the baseline.
        against = {kind: contrast for kind, contrast in against.items() if kind != FIXED}
    seeds = len(results.seeds) if results.intervals_over in ("seeds", "tasks") else None
    filled, unbeaten = bool(results[source].filled.any()), unbeaten_with_fixed(results, lift, against)
    at_random = "uniform" if has_histories else "demos"
    verdict = decide(
        lift, against, seeds, majority, ever_filled=filled, unbeaten_with_fixed=unbeaten, at_random=at_random
    )
    if has_histories and verdict.advice:  # The file fixes the seeds, so a user can't just ask for more.
        _advise(verdict, MORE_CONVERSATIONS)
    if verdict.reason in ("inconclusive", "equivalent"):
        rates = [results[arm].success.mean() for arm in (source, BASELINE)]
        if min(rates) >= CEILING:
            _advise(verdict, TOO_EASY)
        elif max(rates) <= FLOOR:
            _advise(verdict, TOO_HARD)
    claims_something = verdict.lift_shown or verdict.code != "undecided"
    caveats = [ONE_SEED] if results.intervals_over == "tasks" and claims_something else []
    if not verdict.lift_shown:
        verdict.qualifications = " ".join(caveats)
        return verdict

    said = [NOT_OVER_MAJORITY] if majority == LEARNS else []
    verdict.novelty = reading_on_novelty(results, source)
    if not has_histories:  # A memory of a history has met no question.
        said.append(where_the_lift_is(verdict.novelty, Novelty.of(results, source)))
    if given_field and verdict.novelty in ("also-new", "no-repeats"):
        said.append("A task counts as new even if the field that it started from holds the answer.")
    if verdict.code == "relevant-experience":
        said += _share_of_controls(results, lift, against)
    if fixed:
        verdict.fixed_text = reading_of(fixed, lift) if FIXED in against else "beaten"
        (own,) = contrasts(results, fixed.other, [BASELINE])
        if verdict.fixed_text == "beaten" and own.finding == "ahead":
            said.append(
                f"Its fixed text alone gives about {own.mean_pp:.1f} of the {lift.mean_pp:.1f} points."
            )
        if verdict.fixed_text == "beaten" and untested_text:
            verdict.fixed_text = "open"
            said.append(
                "Fixed text is not ruled out, because some comes with all of its notes, and "
                f"{FIXED} does not show that text."
            )
    elif source.kind.fixed_text:
        verdict.fixed_text, verdict.needs = "not-run", (*verdict.needs, FIXED)
        said.append(
            "If this memory shows any text before it has learned anything, that may explain the gain. The "
            f"control for this, {FIXED}, has not been run."
        )
    if OTHER_SEED in against and verdict.code not in ("fixed-text", "extra-tokens"):
        verdict.other_seed = "same-world" if sharing == "world" else reading_of(against[OTHER_SEED], lift)
        said.append(ON_OTHER_SEED[verdict.other_seed])
        if sharing == "unknown" and verdict.other_seed == "explains":
            said.append("That holds only if each seed has a world of its own.")
    verdict.qualifications = " ".join([*said, *caveats])
    return verdict


def _advise(verdict: LiftVerdict, advice: str) -> None:
    """Replace any earlier advice, with which the verdict's text ends."""
    verdict.text = f"{verdict.text.removesuffix(verdict.advice).rstrip()} {advice}"
    verdict.advice = advice


def _share_of_controls(results: Results, lift: Contrast, against: Mapping[str, Contrast]) -> list[str]:
    """A control that the source beats may still have a lift of its own. Name the largest."""
    kinds = [kind for kind in (*NEUTRAL, *UNSELECTED) if kind in against]
    own = contrasts(results, BASELINE, [against[kind].other for kind in kinds])
    gains = {kind: -each.mean_pp for kind, each in zip(kinds, own, strict=True) if each.finding == "behind"}
    if not gains:
        return []
    kind = max(gains, key=gains.__getitem__)
    share = f"{gains[kind]:.1f} of the {lift.mean_pp:.1f} points"
    return [f"The agent gains about {share} even with {SHOWN[kind]}."]


def where_the_lift_is(reading: Reading, parts: Novelty) -> str:
    if reading == "no-repeats":
        return "No task was a repeat of an earlier one."
    if reading == "only-repeated":
        return "All of the lift is on repeated tasks: every new task ended as it did with no memory."
    if reading == "also-new":
        return "There is a lift on new tasks too." if _gains(parts.repeated) else "The lift is on new tasks."
    if not parts.new.tasks:
        return "Every task was a repeat, so the run says nothing about new ones."
    if parts.new.t_ci_pp and parts.new.t_ci_pp[1] < 0:
        return "The lift comes from repeated tasks, and it hurt on new ones."
    if _gains(parts.repeated):
        return "No lift is shown on new tasks, so it may come from repeated ones alone."
    return "The lift is not shown on new tasks alone, or on repeated ones alone."


def _gains(part: Part) -> bool:
    return part.mean_pp is not None and part.mean_pp > 0


def unbeaten_with_fixed(results: Results, lift: Contrast, against: Mapping[str, Contrast]) -> list[str]:
    """A control replaces the fixed text too, so a source with two such causes beats each of them alone."""
    if FIXED not in against:
        return []
    fixed, wins = against[FIXED], results.successes()
    beyond_fixed = wins[lift.arm] - wins[fixed.other]
    unbeaten = []
    for control in (against[kind] for kind in against if kind in (*NEUTRAL, *UNSELECTED)):
        rest = beyond_fixed - (wins[control.other] - wins[BASELINE])
        # The lift that the two leave must be measured on the tasks that they played.
        whole = lift.mean_pp
        if not (played := played_in(rest)).all():
            whole = results.estimate(wins[lift.arm] - wins[BASELINE], played).mean
        if both_matter(whole, fixed, control) and not results.estimate(rest).above_zero:
            unbeaten.append(control.other)
    return unbeaten


def both_matter(lift_pp: float, one: Contrast, other: Contrast) -> bool:
    """Whether each of two controls has at least half of the lift that the other leaves."""
    return lift_pp - one.mean_pp >= other.mean_pp / 2 and lift_pp - other.mean_pp >= one.mean_pp / 2
