"""Verdicts on scripted agents whose behaviour is known."""

import re

import numpy as np
import pytest
from scipy import stats

from fieldlift.analysis.meanings import meaning_of
from fieldlift.analysis.stats.contrast import Contrast, contrasts, holm
from fieldlift.analysis.stats.verdict import decide
from fieldlift.models.scripted import AGENTS, NOTE, blind_agent, follower_agent
from fieldlift.seeding import Draws
from tests.helpers import cli, played, results, rewrite

pytestmark = pytest.mark.usefixtures("no_figures")


def helped_by_any_text(prompt, ways):
    return blind_agent(prompt, ways) if "Notes from past jobs" in prompt else ways


def helped_by_any_example(prompt, ways):
    return blind_agent(prompt, ways) if NOTE.search(prompt) else ways


def reads_only_deposits(prompt, ways):
    return (
        blind_agent(prompt, ways)
        if NOTE.search(prompt) and "] You are" in prompt
        else follower_agent(prompt, ways)
    )


def noisy(prompt, ways):
    """Any change in the prompt changes this agent's choice, but never its skill."""
    return [Draws(prompt).pick(blind_agent(prompt, ways))]


@pytest.fixture
def report(monkeypatch, tmp_path):
    monkeypatch.setattr("fieldlift.jobs.complete._look_up", lambda *_: None)

    def run(agent, seeds=4, tasks=120, arms="filler,demos,retrieved-demos"):
        monkeypatch.setitem(AGENTS, "test", agent)
        flags = ("--seeds", seeds, "--tasks", tasks, "--arms", f"empty,growing,{arms}", "--out", tmp_path)
        (ablation,) = cli("run", "--model", "scripted:test", *flags, "--json").json()["ablations"]
        return ablation

    return run


@pytest.mark.integration
@pytest.mark.parametrize(
    ("agent", "code", "format"),
    [
        (blind_agent, "no-lift", None),
        (helped_by_any_text, "extra-tokens", None),
        (helped_by_any_example, "any-demonstrations", None),
        (follower_agent, "relevant-experience", "level"),
        (reads_only_deposits, "relevant-experience", "ahead"),
    ],
)
@pytest.mark.slow
def test_the_verdict_matches_the_agents_behaviour(report, agent, code, format):
    ablation = report(agent, seeds=5, tasks=160)
    assert (ablation["verdict"]["code"], ablation["verdict"]["format"]) == (code, format)
    assert ablation["not_run"] == ["uniform", "irrelevant", "blank", "shuffled", "corrupt", "curated"]


def test_a_small_run_is_undecided_and_says_how_many_seeds_it_would_take(report):
    verdict = report(noisy, seeds=3, tasks=100, arms="filler")["verdict"]
    assert verdict["code"] == "undecided"
    assert verdict["seeds_needed"] > 3
    assert f"about {verdict['seeds_needed']} seeds" in verdict["text"]


def test_a_run_too_short_to_retrieve_does_not_prove_that_there_is_no_lift(report):
    assert report(follower_agent, seeds=2, tasks=3)["verdict"]["code"] == "undecided"


def test_a_slot_that_was_never_filled_proves_nothing_however_many_tasks_tie(report):
    ablation = report(follower_agent, seeds=110, tasks=1, arms="filler")
    assert ablation["utility"]["finding"] == "level"
    assert ablation["verdict"]["code"] == "undecided"
    assert "never filled" in ablation["verdict"]["text"]


@pytest.mark.integration
@pytest.mark.slow
def test_few_experiments_claim_a_lift_for_an_agent_that_memory_affects_only_at_random(monkeypatch):
    monkeypatch.setitem(AGENTS, "test", noisy)
    streams = played(model="scripted:test", difficulty="easy", seeds="1001-1600", tasks=25, window=32)
    claimed = differing = 0
    for first in range(1001, 1601, 3):
        wins = {
            arm: [[e.success for e in streams[arm, seed]] for seed in range(first, first + 3)]
            for arm in ("empty", "growing")
        }
        differing += wins["empty"] != wins["growing"]
        claimed += decide(contrasts(results(**wins), "growing", ["empty"])[0], {}, 3).lift_shown
    assert differing > 190
    assert claimed <= 12


def test_holms_correction():
    assert holm([0.04, 0.01, 0.03, 0.5]) == pytest.approx([0.09, 0.04, 0.09, 0.5])


def test_a_contrast_is_the_paired_t_test():
    a, b = np.random.default_rng(0).random((2, 6, 50)) < [[[0.7]], [[0.6]]]
    (found,) = contrasts(results(a=a, b=b), "a", ["b"])
    expected = stats.ttest_rel(100 * a.mean(axis=1), 100 * b.mean(axis=1))
    assert (found.p, *found.ci_pp) == pytest.approx((expected.pvalue, *expected.confidence_interval()))


def test_the_seeds_needed_give_about_eighty_percent_power():
    wins = np.arange(100) < np.array([[50], [64], [47], [59]])
    (found,) = contrasts(results(a=wins, b=np.tile(np.arange(100) < 50, (4, 1))), "a", ["b"])
    fresh = np.random.default_rng(0).normal(5, np.std([0, 14, -3, 9], ddof=1), (4000, found.seeds_needed))
    assert found.finding == "open"
    assert 0.77 < (stats.ttest_1samp(fresh, 0, axis=1).pvalue < 0.05).mean() < 0.87


@pytest.mark.parametrize(
    ("lift", "controls", "code", "meaning"),
    [
        ("behind", {}, "no-lift", "of the loss is not settled"),
        ("behind", {"filler": "behind"}, "no-lift", "The content of its notes did the harm"),
        ("behind", {"filler": "behind", "irrelevant": "open"}, "no-lift", "cause is unclear"),
        ("behind", {"filler": "level"}, "no-lift", "loss does not depend on what its notes say"),
        ("behind", {"filler": "ahead"}, "no-lift", "loss does not depend on what its notes say"),
        ("level", {}, "no-lift", "within 3 points"),
        ("open", {"filler": "level"}, "undecided", "not evidence of no effect"),
        ("ahead", {"demos": "ahead"}, "undecided", "not been compared with uninformative"),
        ("ahead", {"blank": "ahead", "demos": "ahead"}, "undecided", "not been compared with uninformative"),
        ("ahead", {"filler": "ahead", "uniform": "ahead"}, "undecided", "not had a fair comparison"),
        ("ahead", {"filler": "open", "demos": "level"}, "undecided", "cause is unclear"),
        ("ahead", {"filler": "ahead", "demos": "ahead", "uniform": "open"}, "undecided", "cause is unclear"),
        ("ahead", {"filler": "open", "irrelevant": "behind"}, "extra-tokens", "gain does not depend on what"),
        ("ahead", {"filler": "ahead", "demos": "open", "uniform": "level"}, "any-demonstrations", "random"),
        (
            "ahead",
            {"irrelevant": "ahead", "demos": "ahead", "corrupt": "level"},
            "relevant-experience",
            "depends on relevant experience",
        ),
    ],
)
def test_the_rule_gives_each_outcome_its_code_and_meaning(lift, controls, code, meaning):
    def contrast(other, finding):
        return Contrast("growing", other, 0, (0, 0), 1, 1, finding, 9)

    verdict = decide(contrast("empty", lift), {k: contrast(k, v) for k, v in controls.items()}, 5)
    assert verdict.code == code
    assert meaning in meaning_of(verdict, contrast("empty", lift))


@pytest.mark.parametrize(
    ("flags", "warning"),
    [
        (
            ("--model", "scripted:blind", "--decode", "generate", "--tasks", 20, "unparsed.toml"),
            "floor.*--decode choose",
        ),
        (
            ("--model", "scripted:random", "--gate-ratio", 1, "--tasks", 100),
            "found a note on only.*--gate-ratio",
        ),
        (("--model", "scripted:follower", "--tasks", 10), "found a note on only.*more --tasks"),
    ],
)
def test_a_run_that_could_show_little_says_what_to_change(tmp_path, monkeypatch, flags, warning):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "unparsed.toml").write_text("[prompt]\nreply_pattern = '<a>(.*)</a>'")
    assert re.search(warning, " ".join(cli("run", *flags, "--seeds", 2, "--json").json()["warnings"]))


def test_a_baseline_at_the_ceiling_says_what_to_change(finished):
    for path in finished.glob("episodes/empty/*"):
        rewrite(path, lambda episodes: [episode.update(success=True) for episode in episodes])
    report = cli("report", finished, "--allow-unverified", "--json").json()
    assert "ceiling (100%)" in report["warnings"][0]
    assert "a harder --difficulty" in report["warnings"][0]
    assert report["arms"]["growing"]["normalised_gain"] is None


def test_a_control_with_no_lift_does_not_explain_a_lift_near_the_margin():
    lift = Contrast("growing", "empty", 2.6, (1.9, 3.3), 0.001, 0.001, "ahead", 3)
    filler = Contrast("growing", "filler", 2.2, (1.4, 2.9), 0.001, 0.001, "level", 3)
    assert decide(lift, {"filler": filler}, 10).code == "undecided"


def test_an_agent_that_obeys_useless_notes_is_not_said_to_ignore_them(tmp_path):
    flags = ("--world", "noise", "--difficulty", "easy", "--seeds", 3, "--tasks", 100, "--out", tmp_path)
    assert cli("run", "--model", "scripted:follower", "--arms", "empty,growing,corrupt", *flags).code == 0
    out = cli("report", tmp_path).out
    assert "changed an action on 166 of 166 tasks" in out
    assert "ignores" not in out
