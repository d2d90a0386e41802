"""What a report says agrees with its numbers."""

import re
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from fieldlift.analysis.ablation import ControlRow
from fieldlift.analysis.control_tables import on_misleading_notes
from fieldlift.analysis.meanings import answer_of, meaning_of
from fieldlift.analysis.stats.contrast import Contrast, contrasts
from fieldlift.analysis.stats.novelty import Novelty, Part
from fieldlift.analysis.stats.qualified import verdict_on, where_the_lift_is
from fieldlift.analysis.stats.verdict import decide
from fieldlift.analysis.wording import finding_sentences, finding_text, in_terms_of
from fieldlift.field.arms.arm import parse_arm
from fieldlift.models.scripted import AGENTS, NOTE, blind_agent, follower_agent
from tests.helpers import cli, results

OTHERS = ("empty", "filler", "demos")


def planted(rng):
    """Four arms, each of which differs from the first on some share of the tasks, in some direction."""
    shape = rng.choice([1, 3, 8]), rng.choice([10, 60, 400])
    first = rng.random(shape) < 0.5
    arms = {"growing": first}
    for name in OTHERS:
        redrawn = rng.random(shape) < rng.choice([0, 0.03, 0.3, 1, 1])
        arms[name] = np.where(redrawn, rng.random(shape) < rng.choice([0.3, 0.45, 0.6, 0.7]), first)
    return results(**arms)


def test_every_claim_agrees_with_the_interval_that_is_printed_beside_it():
    rng = np.random.default_rng(0)
    seen = Counter()
    for _ in range(150):
        for contrast in contrasts(planted(rng), "growing", OTHERS):
            text = finding_sentences(contrast)
            low, high = map(float, re.search(r"interval (\S+) to ([-+][\d.]+)", text).groups())
            holds = {
                "growing is better": low >= 0 and contrast.holm_p < 0.05,
                "growing is worse": high <= 0 and contrast.holm_p < 0.05,
                "count as equivalent": low >= -3 and high <= 3,
                "also differences large enough to matter": low <= 0 <= high and max(-low, high) >= 3,
                "not significant after Holm's": (low >= 0 or high <= 0) and contrast.holm_p >= 0.05,
            }
            (claim,) = (claim for claim in holds if claim in text)
            assert holds[claim], text
            assert ("inconclusive" in text) == ("not evidence of no effect" in text)
            assert ("Holm" in text) == ("Holm" in finding_text(contrast))
            seen[claim] += 1
    assert len(seen) == len(holds)


def test_a_verdict_agrees_with_the_intervals_of_the_lift_and_of_the_controls():
    rng = np.random.default_rng(1)
    seen = set()
    for _ in range(200):
        found = planted(rng)
        (lift,) = contrasts(found, "growing", ["empty"])
        against = {each.other: each for each in contrasts(found, "growing", OTHERS[1:])}
        verdict = decide(lift, against, len(found.seeds))
        low, high = lift.ci_pp
        answers = {
            "helped": low > 0,
            "hurt": high < 0,
            "made little or no difference": low > -3 and high < 3,
            "is not shown to help or hurt": low <= 0 <= high,
        }
        assert answers[answer_of(verdict, lift)]
        filler, demos = against["filler"].ci_pp, against["demos"].ci_pp
        causes = {
            "The gain depends on relevant experience": low > 0 and filler[0] > 0 and demos[0] > 0,
            "The gain does not depend on what its notes say": low > 0 and filler[1] < 3,
            "did not have to be relevant": low > 0 and filler[0] > 0 and demos[1] < 3,
            "The content of its notes did the harm": high < 0 and filler[1] < 0,
            "The loss does not depend on what its notes say": high < 0 and filler[0] > -3,
        }
        claimed = {cause for cause in causes if cause in meaning_of(verdict, lift)}
        assert all(causes[cause] for cause in claimed)
        seen |= {*claimed, answer_of(verdict, lift)}
    assert seen == {*answers, *causes}


@pytest.mark.parametrize(
    ("reading", "new", "repeated", "said"),
    [
        ("not-shown-on-new", Part(50, 2, (-5, 9)), Part(50, 20, (9, 31)), "may come from repeated ones"),
        ("not-shown-on-new", Part(50, 12, (-1, 25)), Part(5, 0, (-9, 9)), "or on repeated ones alone"),
        ("not-shown-on-new", Part(50, -9, (-14, -4)), Part(50, 40, (30, 50)), "hurt on new ones"),
        ("not-shown-on-new", Part(0, None, None), Part(50, 20, (9, 31)), "says nothing about new ones"),
        ("also-new", Part(50, 20, (9, 31)), Part(5, -20, (-70, 30)), "The lift is on new tasks."),
    ],
)
def test_the_place_of_a_lift_agrees_with_the_table_of_new_and_repeated_tasks(reading, new, repeated, said):
    assert said in where_the_lift_is(reading, Novelty("growing", new, repeated))


@pytest.mark.parametrize(
    ("mean", "interval", "finding", "changed", "ending"),
    [
        (25, (-4, 54), "open", 0.8, "That is not evidence of no effect."),
        (25, (15, 35), "ahead", 0.8, "What the notes say therefore matters to the agent."),
        (-25, (-35, -15), "behind", 0.8, "more harm, or less good, than misleading ones."),
        (1, (-1, 2), "level", 0.8, "about as well with misleading notes as with the real ones."),
        (0, (-6, 6), "open", 0, "no sign that the agent acts on what its notes say."),
    ],
)
def test_misleading_notes_are_explained_only_by_what_their_test_shows(
    mean, interval, finding, changed, ending
):
    drop = Contrast("growing", "corrupt", mean, interval, 0.1, 0.1, finding, None)
    row = ControlRow("corrupt", "misleading", True, drop, {"tasks": 50, "other_actions": changed})
    assert on_misleading_notes(row).endswith(ending)
    assert not changed or f"is {mean:+.2f} points" in on_misleading_notes(row)


@pytest.mark.parametrize(
    ("at_random", "said"),
    [
        (60, ["The agent gains about 10.0 of the 30.0 points even with past successes picked at random."]),
        (50, []),
    ],
)
def test_a_verdict_says_how_much_of_the_gain_a_beaten_control_has(at_random, said):
    wins = {"empty": 50, "growing": 80, "filler": 50, "demos": at_random}
    found = results(**{arm: np.tile(np.arange(100) < count, (4, 1)) for arm, count in wins.items()})
    found = replace(found, keys=np.tile(np.arange(100), (4, 1)))
    (lift,) = contrasts(found, "growing", ["empty"])
    against = {each.other: each for each in contrasts(found, "growing", OTHERS[1:])}
    verdict = verdict_on(found, parse_arm("growing"), lift, against)
    assert verdict.code == "relevant-experience"
    assert verdict.qualifications == " ".join(["No task was a repeat of an earlier one.", *said])


def test_a_cause_that_only_the_correction_leaves_open_says_so():
    lift = Contrast("growing", "empty", 14, (6, 22), 0.01, 0.01, "ahead", 4)
    against = {
        "filler": replace(lift, other="filler", holm_p=0.09, finding="open"),
        "demos": Contrast("growing", "demos", 9, (-10, 28), 0.2, 0.6, "open", 30),
    }
    assert meaning_of(decide(lift, against, 4), lift) == (
        "The cause is unclear. Its lead over uninformative text is not significant after Holm's correction "
        "for the number of controls. The run does not show whether its notes beat past successes "
        "picked at random."
    )


@pytest.mark.parametrize(("wins", "advice"), [(20, "harder tasks"), (1, "easier tasks"), (10, "seeds")])
def test_more_seeds_are_not_advised_at_the_ceiling_or_the_floor(wins, advice):
    tied = np.tile(np.arange(20) < wins, (2, 1))
    found = results(empty=tied, growing=tied)
    (lift,) = contrasts(found, "growing", ["empty"])
    verdict = verdict_on(found, parse_arm("growing"), lift, {})
    assert advice in verdict.advice
    assert verdict.text.endswith(f"is shown. {verdict.advice}")


def contrary(prompt, ways):
    """It follows the signs until it is shown a note, and then does what the note does not say."""
    if not NOTE.search(prompt):
        return blind_agent(prompt, ways)
    return [way for way in ways if way not in follower_agent(prompt, ways)] or ways


@pytest.mark.usefixtures("no_figures")
def test_every_memory_has_a_verdict_in_a_study_and_in_its_cell(tmp_path, monkeypatch):
    monkeypatch.setitem(AGENTS, "test", contrary)
    monkeypatch.setattr("fieldlift.jobs.complete._look_up", lambda *_: None)
    memories = ["growing", "growing+k=1", "growing+k=2"]
    arms = ",".join(["empty", *memories, "filler"])
    settings = f'model = "scripted:test"\ndifficulty = "easy"\nseeds = 4\ntasks = 60\narms = "{arms}"\n'
    (tmp_path / "study.toml").write_text(f"{settings}[grid]\nk = [3]\n")
    summary = cli("study", tmp_path / "study.toml", "--out", tmp_path / "out").out
    (cell,) = (tmp_path / "out/cells").iterdir()
    study = (tmp_path / "out/report/report.md").read_text()
    for memory in memories:
        assert re.search(rf"{re.escape(memory)} .* hurt$", summary, re.MULTILINE)
        assert f"{memory}\N{RIGHT DOUBLE QUOTATION MARK} hurt" in study
    own = cli("report", cell).prose
    assert own.count("\N{RIGHT DOUBLE QUOTATION MARK} hurt") == len(memories)
    assert own.count("The content of its notes did the harm") == 1
    assert own.count("The cause of the loss is not settled") == 2


def test_an_arms_name_is_not_reworded_for_the_metric():
    assert in_terms_of("f1", "Success of growing+gate=success") == "F1 of growing+gate=success"


def test_a_table_of_rates_does_not_call_a_wide_interval_no_effect(tmp_path):
    (tmp_path / "rates.csv").write_text("seed,empty,growing\n1,40%,70%\n2,50%,45%\n3,30%,60%\n")
    assert "That is not evidence of no effect." in cli("stats", tmp_path / "rates.csv").prose


def test_a_log_of_partial_scores_does_not_call_them_successes(tmp_path):
    rows = [f"{arm},{task},0.{task + gain}" for arm, gain in (("empty", 0), ("mine", 2)) for task in range(7)]
    (tmp_path / "log.csv").write_text("\n".join(["arm,task,success", *rows]))
    printed = cli("stats", tmp_path / "log.csv", "--column", "task=task").out
    heading = next(line for line in printed.splitlines() if "runs" in line)
    assert "mean score" in heading
    assert "success" not in heading
