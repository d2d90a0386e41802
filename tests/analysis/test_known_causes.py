"""Verdicts on methods that could be mistaken for something else."""

import runpy
from pathlib import Path

import numpy as np
import pytest

from fieldlift.models.scripted import AGENTS, blind_agent
from tests.analysis.known_causes import KNOWN, TIP, write_queries
from tests.helpers import cli

pytestmark = pytest.mark.usefixtures("no_figures")

CALIBRATION = runpy.run_path(Path(__file__).parents[2] / "scripts/verdict_calibration.py")


@pytest.mark.parametrize("case", CALIBRATION["CASES"], ids=lambda case: case.name)
def test_a_known_cause_is_seldom_named_wrongly(case):
    counts = CALIBRATION["tally"](case, seeds=10, tasks=300, runs=12)
    assert counts["wrong"] <= 1
    assert counts["right"] or case.name.endswith((", 4", "demonstration, 8"))  # These are mostly undecided.


def test_a_fixed_tip_is_not_ruled_out_until_its_control_has_run_and_then_explains_the_lift(
    tmp_path, monkeypatch
):
    monkeypatch.setitem(AGENTS, "test", lambda text, ways: blind_agent(text, ways) if TIP in text else ways)
    source = f"{KNOWN}:Tip"
    arms = f"empty,{source},filler@{source}"
    result = cli(
        "run", "--model", "scripted:test", "--arms", arms, "--seeds", 3, "--tasks", 40, "--out", tmp_path
    )
    assert "may explain the gain. The control for this, no-experience, has not been run." in result.prose
    assert "--arms controls@plugin.tip --plugin " in result.out
    assert "plugin.tip filled its slot before it had settled any task" in result.prose
    report = cli("ablate", tmp_path, "--arms", f"no-experience@{source}", "--json").json()
    verdict = report["ablations"][0]["verdict"]
    assert (verdict["code"], verdict["fixed_text"]) == ("fixed-text", "explains")


def test_learning_that_trails_the_majority_is_not_called_base_rate_learning(tmp_path):
    source = f"{KNOWN}:ByLastWord"
    flags = ("--env", "triage", "--dataset", write_queries(tmp_path), "--retriever", "strict", "--tasks", 100)
    flags += ("--arms", f"empty,{source},filler@{source}", "--seeds", 4, "--out", tmp_path / "run")
    report = cli("run", "--model", "scripted:follower", *flags, "--json").json()
    row = next(row for row in report["accuracy"] if row["name"] == "plugin.by-last-word")
    assert row["over_majority"]["t_ci_pp"][1] < 0
    assert row["reading"] == "learns, but does not beat the majority"
    assert "its cause is open until demos is run" in report["ablations"][0]["verdict"]["text"]


@pytest.mark.parametrize(("learned", "judged"), [(0, "undecided"), (12, "right")])
def test_a_tip_plus_any_demonstration_needs_relevant_experience_only_if_it_beats_their_sum(learned, judged):
    points = dict.fromkeys((*CALIBRATION["EXAMPLES"], "no-experience"), 10) | {"plugin.method": 20 + learned}
    case = CALIBRATION["Case"]("two causes", {"code": "relevant-experience"}, points, has_tip=True)
    random = np.random.default_rng(0)
    found = [CALIBRATION["judge"](case, CALIBRATION["simulate"](case, 10, 300, random)) for _ in range(8)]
    assert found.count(judged) >= 7


@pytest.mark.parametrize(("method", "reading"), [("TipBesideNotes", "open"), ("TipAndNotes", "beaten")])
def test_a_tip_that_no_experience_does_not_show_is_not_ruled_out(tmp_path, monkeypatch, method, reading):
    def agent(text, ways):
        return blind_agent(text, ways) if TIP in text and "is over" in text else ways

    monkeypatch.setitem(AGENTS, "test", agent)
    arms = f"empty,{KNOWN}:{method},no-experience@{KNOWN}:{method}"
    flags = ("--arms", arms, "--seeds", 3, "--tasks", 40, "--out", tmp_path, "--json")
    verdict = cli("run", "--model", "scripted:test", *flags).json()["ablations"][0]["verdict"]
    assert verdict["fixed_text"] == reading
    assert ("Fixed text is not ruled out" in verdict["text"]) == (reading == "open")


def test_a_lift_on_new_tasks_may_come_from_answers_in_a_given_field(tmp_path):
    flags = ("--model", "scripted:follower", "--env", f"{KNOWN}:AnswerKey", "--seeds", 4, "--tasks", 60)
    caveat, field = "the field that it started from holds the answer", tmp_path / "field.json"
    assert caveat not in cli("run", *flags, "--out", tmp_path / "first").prose
    cli("export", tmp_path / "first", "--out", field)
    flags += ("--field", field, "--arms", "empty,frozen,blank@frozen", "--out", tmp_path / "second")
    verdict = cli("run", *flags, "--json").json()["ablations"][0]["verdict"]
    assert verdict["novelty"] == "also-new"
    assert caveat in verdict["text"]
