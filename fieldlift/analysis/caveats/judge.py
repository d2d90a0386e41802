"""Stamps on a run whose answers a model marked."""

from collections.abc import Iterator, Mapping

from fieldlift.analysis.caveats.replies import some_of
from fieldlift.analysis.rates import success_rate
from fieldlift.analysis.stamps import Stamp
from fieldlift.analysis.stats.leniency import (
    Acceptance,
    acceptance_of,
    could_account_for,
    leniency_of,
    undeserved_pp,
)
from fieldlift.analysis.stats.lift import Lift
from fieldlift.analysis.stats.results import Results
from fieldlift.analysis.wording import points
from fieldlift.config.config import Config
from fieldlift.envs.questions.judging.planted import OTHER, RIGHT, VAGUE, Kind

UNCHECKED = "The judge has not been checked on planted answers."
NOT_CHECKED = Stamp(f"{UNCHECKED} Give the run's command again to do that.", brief=UNCHECKED)
PLANTED: Mapping[Kind, str] = {
    RIGHT: "right answers",
    OTHER: "other questions' answers",
    VAGUE: "vague answers",
}
LEAST_RIGHT = 0.9  # the share of right answers that a judge must accept


def describe_rates(acceptance: Mapping[Kind, Acceptance]) -> str:
    rates = ", ".join(
        f"{each.rate:.0%} of {each.marked} {PLANTED[kind]}" for kind, each in acceptance.items()
    )
    return f"Of planted answers, the judge accepted {rates}."


def undeserved_in(results: Results, lift: Lift, leniency: float) -> float:
    """Return how many of the better arm's points could be wrong answers that the judge accepted."""
    played = results.played(lift.arm, lift.baseline)
    better = max(success_rate(results[arm].success, played) for arm in (lift.arm, lift.baseline))
    return undeserved_pp(better, leniency)


def judge_stamps(config: Config, results: Results) -> Iterator[Stamp]:
    if not config.profile.judged:
        return
    acceptance = acceptance_of(results.planted)
    if RIGHT not in acceptance:
        yield NOT_CHECKED
        return
    leniency = leniency_of(acceptance)
    doubtful = []
    for arm, lift in results.lifts.items():
        undeserved = undeserved_in(results, lift, leniency)
        if arm in results.main_arms and could_account_for(lift, undeserved):
            doubtful.append(
                f"{arm.label} ({points(lift.mean_pp)}, against up to {undeserved:.1f} undeserved points)"
            )
    if doubtful:
        tempting = next(PLANTED[kind] for kind in (VAGUE, OTHER) if _rate(acceptance, kind) == leniency)
        lenient = (
            f"A lenient judge: it accepted {leniency:.0%} of planted {tempting}, which could account for"
        )
        yield Stamp(
            f"{lenient} the lift of {some_of(doubtful, ', ')}. See the lift by F1.",
            brief=f"{lenient} a lift.",
        )
    if acceptance[RIGHT].rate < LEAST_RIGHT:
        yield Stamp(
            f"A harsh judge: it accepted only {acceptance[RIGHT].rate:.0%} of planted right answers, so "
            "success and lifts may be too low."
        )


def _rate(acceptance: Mapping[Kind, Acceptance], kind: Kind) -> float:
    return acceptance[kind].rate if kind in acceptance else 0.0
