"""A verdict in words that need no knowledge of fieldlift. Runs, studies and logs all use these."""

from collections.abc import Iterable

from fieldlift.analysis.stats.contrast import Contrast
from fieldlift.analysis.stats.verdict import SHOWN, LiftVerdict
from fieldlift.analysis.wording import listed, why_no_difference

# Each of these follows a memory's name.
ANSWERS = {
    "ahead": "helped",
    "behind": "hurt",
    "level": "made little or no difference",
    "open": "is not shown to help or hurt",
}
NOT_TESTED = "was not tested"

# What each outcome of the rule means. The controls are those that the outcome rests on.
MEANINGS = {
    "never-filled": "It showed no note on any of these tasks, so the run says nothing about its notes.",
    "worse-untested": "The cause of the loss is not settled yet, because this memory has not been "
    "compared with uninformative text of the same length.",
    "worse-content": "The content of its notes did the harm: the agent did better with {controls} in "
    "their place.",
    "worse-any-text": "The loss does not depend on what its notes say: the agent did about as badly, or "
    "worse, with {controls} in their place.",
    "worse-unclear": "The cause is unclear, because the agent did not do clearly better with {controls} in "
    "place of its notes.",
    "base-rate": "Most of the gain comes from giving the most common answers more often, and the run does "
    "not show that the agent learned more than that.",
    "majority-inconclusive": "The run cannot tell whether the agent learned more than which answer is the "
    "most common.",
    "fixed-text": "The gain does not need its experience: the agent did about as well, or better, with only "
    "{controls}.",
    "extra-tokens": "The gain does not depend on what its notes say: the agent did about as well, or better, "
    "with {controls} in their place.",
    "any-demonstrations": "Its notes did not have to be relevant to the task: the agent did about as well, "
    "or better, with {controls}.",
    "two-causes": "The cause is unclear, because it is not shown to gain more than the sum of the gains from "
    "{controls}.",
    "extra-tokens-untested": "The cause of the gain is not settled yet, because this memory has not "
    "been compared with uninformative text of the same length.",
    "any-demonstrations-untested": "Its notes beat uninformative text. Whether they must be relevant to the "
    "task is not settled yet, because they have not had a fair comparison with {controls}.",
    "relevant-experience": "The gain {depends} on relevant experience: the agent did better with its notes "
    "than with {controls}.",
}


def answer_of(verdict: LiftVerdict, lift: Contrast) -> str:
    return NOT_TESTED if verdict.reason == "never-filled" else ANSWERS[lift.finding]


def meaning_of(verdict: LiftVerdict, lift: Contrast) -> str:
    """Return what follows the size of a lift: its cause, or why it has none."""
    if verdict.reason in ("equivalent", "inconclusive"):
        return why_no_difference(lift)
    if verdict.reason == "cause-inconclusive":
        return _why_the_cause_is_unclear(verdict)
    return MEANINGS[verdict.reason].format(
        controls=_described(verdict.controls),
        depends="seems to depend" if verdict.fixed_text in ("open", "not-run") else "depends",
    )


def _why_the_cause_is_unclear(verdict: LiftVerdict) -> str:
    led = {SHOWN[kind] for kind in verdict.narrowly_led}
    others = [kind for kind in verdict.controls if SHOWN[kind] not in led]
    reasons = []
    if led:
        reasons.append(
            f"Its lead over {_described(verdict.narrowly_led)} is not significant after Holm's correction "
            "for the number of controls."
        )
    if others:
        reasons.append(f"The run does not show whether its notes beat {_described(others)}.")
    return " ".join(["The cause is unclear.", *reasons])


def _described(kinds: Iterable[str]) -> str:
    texts = [SHOWN[kind] for kind in kinds]
    return listed(texts) if texts else ""
