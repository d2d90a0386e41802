"""How often does the verdict name the wrong cause, when the true one is known?

    python scripts/verdict_calibration.py [RUNS]

The outcomes are synthetic: each case says what each kind of text in the slot does to the chance of success.
They go through the report's own tests and rule. Two arms with the same text get the same outcome, and
any other change of text redraws the outcome on a share of the tasks, as it does with a language model.
"""

import sys
from collections import Counter
from dataclasses import dataclass, field, fields

import numpy as np

from fieldlift.analysis.stats.contrast import contrasts
from fieldlift.analysis.stats.model_free import MAJORITY
from fieldlift.analysis.stats.qualified import verdict_on
from fieldlift.analysis.stats.results import ArmResults, Results
from fieldlift.field.arms.arm import parse_arm

SOURCE = "plugin.method"
NEUTRAL = ("filler", "irrelevant", "blank")
EXAMPLES = ("demos", "uniform", "retrieved-demos", "corrupt", "other-seed", SOURCE)
KINDS = (*NEUTRAL, "no-experience", *EXAMPLES)
DESIGNS = ((5, 120), (10, 300))  # seeds and tasks
KEYS, REDRAWN, SEED_SPREAD = 96, 0.3, 0.25  # An effect's SD over seeds is this share of its size.
CLASSES = np.array([0.7, 0.1, 0.1, 0.1])


@dataclass(frozen=True)
class Case:
    name: str
    truth: dict  # what the verdict should say
    points: dict = field(default_factory=dict)  # each kind of text's effect on success
    has_tip: bool = False  # whether the slot holds text before any experience
    same_text: tuple = ()  # the controls whose slots equal the source's
    only_repeated: bool = False
    classes: bool = False
    leans_to_common: float = 0  # how often the source's notes make the agent give the most common class


def learning(points):
    return {SOURCE: points, "retrieved-demos": points, "corrupt": -points}


RELEVANT, TIPPED = {"code": "relevant-experience"}, ("no-experience", "other-seed")
LEARNED = RELEVANT | {"novelty": "also-new", "other_seed": "beaten"}
CASES = [
    Case("no effect", {"code": "no-lift"}),
    Case("harm, 10 points", {"code": "no-lift"}, {SOURCE: -10}),
    Case("extra tokens, 10", {"code": "extra-tokens"}, dict.fromkeys((*NEUTRAL, *EXAMPLES), 10)),
    Case("extra tokens, 4", {"code": "extra-tokens"}, dict.fromkeys((*NEUTRAL, *EXAMPLES), 4)),
    Case("any demonstration, 10", {"code": "any-demonstrations"}, dict.fromkeys(EXAMPLES, 10)),
    Case("a fixed tip, 10", {"code": "fixed-text"}, {SOURCE: 10}, has_tip=True, same_text=TIPPED),
    Case("a tip, 8, plus learning, 12", LEARNED, learning(20) | dict.fromkeys(TIPPED, 8), has_tip=True),
    Case(
        "a tip, 8, plus any demonstration, 8",
        {"code": "any-demonstrations"},
        dict.fromkeys((*EXAMPLES, "no-experience"), 8) | dict.fromkeys((SOURCE, "other-seed"), 16),
        has_tip=True,
    ),
    Case("an answer key, 25", RELEVANT | {"novelty": "not-shown-on-new"}, learning(25), only_repeated=True),
    Case("base rates", {"code": "base-rate"}, classes=True, leans_to_common=0.5),
    Case("general advice, 10", RELEVANT | {"other_seed": "explains"}, {SOURCE: 10, "other-seed": 10}),
    Case("real learning, 15", LEARNED, learning(15)),
    Case("real learning, 4", LEARNED, learning(4)),
    Case("learning that trails the majority, 30", LEARNED, learning(30), classes=True),
]
# Readings that claim nothing. They count as undecided unless they are the truth.
SILENT = {"undecided", "open", "not-shown-on-new"}


def simulate(case, seeds, tasks, random):
    shape = (seeds, tasks)
    keys = random.integers(KEYS, size=shape)
    repeated = ~Results(list(range(seeds)), tasks, {}, keys=keys).new_tasks
    answers = random.choice(len(CLASSES), shape, p=CLASSES) if case.classes else None
    chance = 0.25 if case.classes else 0.5 + random.normal(0, 0.05, (seeds, 1))
    usual, strength = random.random(shape), 1 + random.normal(0, SEED_SPREAD, (seeds, 1))

    def outcomes(kind):
        effect = case.points.get(kind, 0) / 100 * strength * (repeated if case.only_repeated else 1)
        won = np.where(random.random(shape) < REDRAWN, random.random(shape), usual) < chance + effect
        if case.leans_to_common and kind in (SOURCE, "uniform", "demos", "retrieved-demos"):
            return np.where(random.random(shape) < case.leans_to_common, answers == 0, won)
        return won

    wins = {"empty": usual < chance} | {kind: outcomes(kind) for kind in KINDS}
    wins |= dict.fromkeys(case.same_text, wins[SOURCE])
    unfilled = ["empty"] if case.has_tip else ["empty", "no-experience"]
    wins |= dict.fromkeys(unfilled, wins["empty"])
    nothing = dict.fromkeys((each.name for each in fields(ArmResults)), np.zeros(shape, dtype=int))
    arms = {
        parse_arm(kind if kind in ("empty", SOURCE) else f"{kind}@{SOURCE}"): ArmResults(
            **nothing | {"success": won.astype(int), "retrieved": np.full(shape, int(kind not in unfilled))}
        )
        for kind, won in wins.items()
    }
    majority = {MAJORITY: (answers == 0).astype(int)} if case.classes else {}
    return Results(list(range(seeds)), tasks, arms, answers, majority, keys=keys)


def verdict_of(results):
    source, controls = parse_arm(SOURCE), [arm for arm in results.arms if arm.source]
    against = {a.kind_name: c for a, c in zip(controls, contrasts(results, source, controls), strict=True)}
    return verdict_on(results, source, contrasts(results, source, ["empty"])[0], against)


def judge(case, results):
    verdict = verdict_of(results)
    if verdict.code == "undecided":
        return "undecided"
    found = {name: getattr(verdict, name) for name in case.truth}
    misses = {value for name, value in found.items() if value != case.truth[name]}
    return "wrong" if misses - SILENT else "undecided" if misses else "right"


def tally(case, seeds, tasks, runs):
    random = np.random.default_rng([1, CASES.index(case), seeds])
    return Counter(judge(case, simulate(case, seeds, tasks, random)) for _ in range(runs))


if __name__ == "__main__":
    runs = int(sys.argv[1]) if sys.argv[1:] else 500
    for case in CASES:
        cells = [
            f"{counts[outcome] / runs:.1%}"
            for counts in (tally(case, *design, runs) for design in DESIGNS)
            for outcome in ("right", "undecided", "wrong")
        ]
        print("|", " | ".join([case.name, *cells]), "|", flush=True)
