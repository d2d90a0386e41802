"""--exact, on a tiny model whose engine is given errors of a known size."""

import shutil
from contextlib import contextmanager
from itertools import count
from random import Random

import pytest

from fieldlift.models.hf.engine import HFEngine
from fieldlift.parity.tolerance import TOLERANCES, Tolerance
from fieldlift.runner.draw import draw, lead
from fieldlift.runner.exact import Decider
from tests.helpers import FOLLOWER, cli, lines, logs, parity_json, rewrite
from tests.reference_engine import reference_as_engine

pytestmark = pytest.mark.usefixtures("no_figures")

ERROR = 0.2  # in one score, so a lead is off by less than twice this
EXACT = ("--exact", "--exact-margin", 2 * ERROR)
SHAPE = ("--engine", "hf", "--difficulty", "easy", "--seeds", 2, "--tasks", 8, "--gate", "off")


def noisy(query, answer):
    errors = Random(hash(query.ids))
    return [value + errors.uniform(-ERROR, ERROR) for value in answer]


@contextmanager
def perturbed(change=noisy):
    score = HFEngine.score

    def with_errors(self, queries):
        return list(map(change, queries, score(self, queries)))

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(HFEngine, "score", with_errors)
        patch.setattr("fieldlift.runner.exact.in_child", lambda work, *arguments, log: work(*arguments))
        patch.setitem(TOLERANCES, "float32", Tolerance(1.0, 1.0, 1.0))
        yield


@pytest.fixture(scope="module")
def run(tiny):
    def start(folder, *flags, change=noisy):
        with perturbed(change):
            return cli("run", "--model", tiny("qwen3"), *SHAPE, *flags, "--out", folder)

    return start


@pytest.fixture(scope="module")
def sequential(tiny, tmp_path_factory):
    """The episodes that the reference gives alone, one task and one prompt at a time."""
    folder = tmp_path_factory.mktemp("sequential")
    with reference_as_engine():
        flags = ("--window", 1, "--arms", "empty,growing,blank")
        assert cli("run", "--model", tiny("qwen3"), *SHAPE, *flags, "--out", folder).code == 0
    return episodes(folder)


@pytest.fixture(scope="module")
def _exact(run, tmp_path_factory):
    folder = tmp_path_factory.mktemp("exact")
    result = run(folder, *EXACT)
    assert result.code == 0, result.err
    return folder


@pytest.fixture
def exact(_exact, tmp_path):
    return shutil.copytree(_exact, tmp_path / "exact")


def episodes(folder):
    return {name: data for name, data in logs(folder).items() if name.startswith("episodes")}


def calls(folder):
    return [call for path in folder.glob("calls/*/*") for line in lines(path) for call in line["calls"]]


def check(folder):
    with perturbed():
        return cli("parity", folder)


def test_a_lead_is_the_smallest_error_that_changes_a_draw():
    scores = {"door": -1.0, "dock": -1.2, "gate": -1.1}
    for seed in range(20):
        winner, ahead = draw(scores, seed, 0.3), lead(scores, seed, 0.3)
        lowered = [scores | {winner: scores[winner] - ahead + slack} for slack in (1e-9, -1e-9)]
        assert [draw(each, seed, 0.3) == winner for each in lowered] == [True, False]


def test_the_episodes_are_the_sequential_references_where_the_engine_alone_differs(
    run, exact, sequential, tmp_path
):
    assert len(episodes(exact)) == 4
    assert episodes(exact).items() <= sequential.items()
    assert cli("report", exact, "--parity", "identical").code == 0
    run(tmp_path / "plain")
    assert parity_json(tmp_path / "plain")["verdict"] == "equivalent"
    assert not episodes(tmp_path / "plain").items() <= sequential.items()
    assert not any("by_reference" in call for call in calls(tmp_path / "plain"))


def test_the_report_gives_the_references_share_and_what_the_check_confirmed(exact):
    decided = [call.get("by_reference", False) for call in calls(exact)]
    report, prose = cli("report", exact, "--json").json(), cli("report", exact).prose
    speed, arms = report["speed"], report["parity"]["arms"].values()
    assert speed["decisions"] == len(decided)
    assert min(speed["close_draw_rate"], speed["unseen_prompt_rate"]) > 0
    assert speed["close_draw_rate"] + speed["unseen_prompt_rate"] == pytest.approx(
        sum(decided) / len(decided)
    )
    assert 0 < speed["exact_seconds"] < speed["seconds"]
    confirmed, by_engine = sum(arm["by_engine_confirmed"] for arm in arms), decided.count(False)
    assert 0 < confirmed < by_engine
    assert f"the reference decided {sum(decided)} of {len(decided)} draws" in prose
    assert (
        f"the other {by_engine}, each by a lead of at least 0.4, and the check confirmed {confirmed}" in prose
    )
    assert "could account for" not in prose
    assert min(arm["mean_logprob_gap"] for arm in arms) > ERROR / 3  # The reference's zeros are left out.


def test_a_draw_outside_the_margin_that_differs_fails_with_advice(run, tmp_path):
    result = run(tmp_path, "--exact", "--exact-margin", 0.001)
    assert (result.code, parity_json(tmp_path)["verdict"]) == (3, "failed")
    assert "a draw outside the margin of --exact" in result.err
    assert "Start a new run with --exact-margin" in result.err


def sharper(query, answer):
    """Change the leads, but never the likeliest action."""
    return [1.1 * value for value in answer]


TOO_SMALL = ("--exact", "--exact-margin", 0.001, "--temperature", 0, "--arms", "empty")


def test_the_early_check_stops_a_run_whose_margin_is_too_small_to_be_identical(run, tmp_path, monkeypatch):
    monkeypatch.setattr("fieldlift.jobs.parity.EARLY_TASKS", 2)
    result = run(tmp_path, *TOO_SMALL, "--early-parity", "--parity", "identical", change=sharper)
    assert (result.code, "stopped early" in result.err) == (3, True)
    assert "The margin is too small" in result.err


def test_an_error_above_the_margin_is_not_identical_although_no_scored_draw_differs(run, tmp_path):
    result = run(tmp_path, *TOO_SMALL, change=sharper)
    parity = parity_json(tmp_path)
    assert (parity["verdict"], parity["actions_matched"]) == ("equivalent", parity["decisions"])
    assert "The margin is too small" in result.prose


def test_a_failure_that_a_wider_check_found_survives_a_plain_check(run, tmp_path, monkeypatch):
    """A long stream's opening is cut short, so only --whole meets the draw that differs."""
    monkeypatch.setattr("fieldlift.parity.sample.OPENING_TOKENS", 1)
    monkeypatch.setattr("fieldlift.jobs.parity.sampled_tasks", lambda *_: set())
    calls_so_far = count()

    def wrong_later(query, answer):
        return answer if next(calls_so_far) < 12 else noisy(query, answer)

    flags = ("--exact", "--exact-margin", 0.001, "--arms", "empty", "--seeds", "1-1", "--tasks", 30)
    flags += ("--window", 1)
    assert run(tmp_path, *flags, change=wrong_later).code == 0
    assert parity_json(tmp_path)["verdict"] == "identical"
    with perturbed():
        assert cli("parity", tmp_path, "--whole").code == 3
    for again in (check(tmp_path), run(tmp_path, *flags)):
        assert (again.code, "a draw outside the margin" in again.out + again.err) == (3, True)


def test_scores_that_are_logged_as_the_references_are_scored_again(exact):
    def claim_all(tasks):
        for call in (call for task in tasks for call in task["calls"]):
            call["by_reference"] = True

    rewrite(exact / "calls/empty/seed-1.jsonl", claim_all)
    assert "did not repeat the scores that are logged as its own" in check(exact).out
    assert parity_json(exact)["verdict"] == "equivalent"


def test_a_close_draw_that_the_engine_decided_fails_on_any_seed(exact):
    def claim_none(tasks):
        for call in (call for task in tasks for call in task["calls"]):
            call.pop("by_reference", None)

    rewrite(exact / "calls/empty/seed-2.jsonl", claim_none)
    result = check(exact)
    assert (result.code, "the lead in a draw that the engine decided" in result.out) == (3, True)


@pytest.mark.slow
@pytest.mark.parametrize("interrupted", [(HFEngine, "score", 12), (Decider, "reply", 60)])
def test_a_run_that_is_interrupted_in_either_pass_resumes_to_the_same_episodes(
    run, exact, tmp_path, monkeypatch, interrupted
):
    monkeypatch.setattr("fieldlift.jobs.driver.EXACT_STRETCH", 12)
    target, name, last = interrupted
    sound, count = getattr(target, name), iter(range(1000))

    def until_interrupted(self, batch):
        if next(count) == last:
            raise KeyboardInterrupt
        return sound(self, batch)

    monkeypatch.setattr(target, name, until_interrupted)
    folder = tmp_path / "run"
    assert run(folder, *EXACT, "--window", 2).code == 130
    assert 0 < sum(data.count(b"\n") for data in episodes(folder).values()) < 32
    assert run(folder, "--exact").code == 0  # The margin is kept.
    assert (episodes(folder), parity_json(folder)["verdict"]) == (episodes(exact), "identical")


@pytest.mark.parametrize(
    ("flags", "message"),
    [((), "exact was True and is now False"), (("--exact", "--exact-margin", 1), "exact_margin was 0.4")],
)
def test_a_run_is_bound_to_its_margin(run, exact, flags, message):
    result = run(exact, *flags)
    assert (result.code, message in result.err) == (2, True)


@pytest.mark.slow
def test_ablate_adds_exact_arms_and_refuses_those_that_write(exact, sequential):
    with perturbed():
        assert cli("ablate", exact, "--arms", "blank").code == 0
    assert (episodes(exact), parity_json(exact)["verdict"]) == (sequential, "identical")
    result = cli("ablate", exact, "--arms", "expel")
    assert (result.code, "A model may write the memory of expel" in result.err) == (2, True)


@pytest.mark.slow
def test_a_transfer_makes_its_models_exact_and_still_runs_its_scripted_writer(tiny, tmp_path):
    models = ("--writers", "scripted:follower", "--readers", tiny("qwen3"))
    with perturbed():
        result = cli("transfer", *models, *SHAPE, *EXACT, "--reader-tasks", 3, "--out", tmp_path)
    assert result.code == 0, result.err
    verdicts = [parity_json(path.parent) for path in tmp_path.glob("*/*/parity.json")]
    assert [(each["verdict"], each["exact_margin"]) for each in verdicts] == [("identical", 0.4)] * 2


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (("--exact", "--decode", "generate"), "--exact needs --decode choose"),
        (("--exact", "--agent", "react"), "with --agent react too"),
        (("--exact", *FOLLOWER), "has no weights for the reference"),
        (("--exact", "--model", "big", "--base-url", "http://localhost:1/v1"), "needs --weights"),
        (("--exact-margin", 1), "--exact-margin needs --exact"),
    ],
)
def test_what_cannot_be_exact_is_refused_before_anything_is_written(tmp_path, flags, message):
    result = cli("run", *flags, "--out", tmp_path / "run")
    assert (result.code, message in result.err, (tmp_path / "run").exists()) == (2, True, False)


def test_an_environment_that_asks_for_free_text_is_refused(tmp_path):
    questions = tmp_path / "questions.csv"
    questions.write_text("question,answer\n" + "".join(f"What is {n} + 1?,{n + 1}\n" for n in range(40)))
    result = cli("run", "--env", "qa", "--dataset", questions, "--exact", "--out", tmp_path / "run")
    assert (result.code, "asks for free text, which can't be made exact" in result.err) == (2, True)


def test_other_seed_reads_the_donor_that_the_reference_decided(run, tiny, tmp_path):
    arms = ("--arms", "empty,recent+tokens=60,other-seed@recent+tokens=60", "--tasks", 4)
    assert run(tmp_path / "exact", *arms, *EXACT).code == 0
    with reference_as_engine():
        assert cli("run", "--model", tiny("qwen3"), *SHAPE, *arms, "--out", tmp_path / "alone").code == 0
    assert episodes(tmp_path / "exact") == episodes(tmp_path / "alone")
