from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from fieldlift.analysis.loading import load_results
from fieldlift.analysis.loading.task_identity import coded
from fieldlift.analysis.stats.contrast import contrasts
from fieldlift.analysis.stats.exact import exact_interval, exact_p
from fieldlift.runs.folder import RunFolder
from tests.analysis import known_causes
from tests.analysis.known_causes import KNOWN, write_queries
from tests.helpers import FOLLOWER, cli, results

pytestmark = pytest.mark.usefixtures("no_figures")


def estimate(gaps, among, shared):
    return replace(results(arm=gaps), shared=shared).estimate(gaps, among)


def on_the_same_tasks(gaps):
    gaps = np.array(gaps)
    return estimate(gaps, None, np.indices(gaps.shape)[1])


def test_seeds_that_only_repeat_each_other_give_the_interval_of_one_seed():
    tasks = [1, 1, 1, 0, 0, 0, 0, -1, 1, 0]
    found = on_the_same_tasks([tasks] * 10)
    assert (found.interval, found.p) == (exact_interval(4, 1, 10), exact_p(4, 1))


def test_the_variance_is_that_of_a_two_way_analysis_of_variance():
    random = np.random.default_rng(0)
    gaps = (random.normal(size=(4, 300)) + random.normal(size=300) + random.normal(size=(4, 1)) / 2) / 8
    by_seed, by_task = gaps.mean(axis=1), gaps.mean(axis=0)
    residual = ((gaps - by_seed[:, None] - by_task + gaps.mean()) ** 2).sum() / (3 * 299)
    parts = np.array([by_seed.var(ddof=1) / 4, (4 * by_task.var(ddof=1) - residual) / gaps.size])
    half = 100 * np.sqrt(parts @ stats.t.ppf(0.975, [3, 299]) ** 2)
    assert on_the_same_tasks(gaps).interval[1] == pytest.approx(100 * gaps.mean() + half)


def test_a_tie_on_every_task_counts_each_task_once():
    assert on_the_same_tasks(np.zeros((10, 50))).interval == (-6, 6)


@pytest.mark.parametrize("shared", [None, np.indices((3, 8))[1]])
def test_seeds_that_each_gain_one_task_of_unequal_numbers_get_an_interval_from_the_tasks(shared):
    gaps, among = np.eye(3, 8, dtype=int), np.ones((3, 8), dtype=bool)
    among[2, 7] = False
    found = estimate(gaps, among, shared)
    assert found.mean == pytest.approx(100 * (1 / 8 + 1 / 8 + 1 / 7) / 3)
    like_equal_seeds = exact_interval(3, 0, 23) if shared is None else exact_interval(1, 0, 8)
    assert found.interval == pytest.approx(like_equal_seeds, rel=0.03)
    assert not found.above_zero


@pytest.mark.parametrize("shared", [None, np.indices((3, 100))[1]])
def test_equal_gains_on_very_unequal_numbers_of_tasks_keep_the_spread_between_seeds(shared):
    gaps, among = np.tile(np.arange(100) < 8, (3, 1)).astype(int), np.arange(100) < [[10], [50], [100]]
    low, high = estimate(gaps, among, shared).interval
    over_seeds = stats.ttest_1samp([80, 16, 8], 0).confidence_interval()
    assert low <= over_seeds.low + 1e-9
    assert high >= min(100, over_seeds.high) - 1e-9


def test_a_lift_on_some_tasks_gets_the_same_interval_as_their_estimate():
    gaps, among = np.eye(3, 8, dtype=int), np.arange(8) < [[8], [8], [7]]
    found = results(empty=0 * gaps, growing=gaps).lift("growing", "empty", among)
    assert found.from_tasks
    assert found.t_ci_pp == estimate(gaps, among, None).interval


@pytest.mark.parametrize(
    ("flags", "over"),
    [
        ((), "seeds"),
        (("--vary", "decoding"), "seeds and tasks"),
        (("--env", f"{KNOWN}:AnswerKey"), "seeds"),
        (("--env", f"{KNOWN}:TestSet"), "seeds and tasks"),
        (("--env", f"{KNOWN}:CoarseTestSet"), "seeds and tasks"),
        (("--env", f"{KNOWN}:IgnoresItsSeed"), "seeds and tasks"),
    ],
)
def test_shared_tasks_are_detected(tmp_path, flags, over):
    report = cli(
        "run", *FOLLOWER[:2], *flags, "--seeds", 2, "--tasks", 30, "--out", tmp_path, "--json"
    ).json()
    assert (report["intervals"]["over"], report["lifts"][0]["shared_tasks"]) == (over, over != "seeds")


def test_the_lift_and_the_verdict_use_the_wider_interval_and_the_report_says_what_it_covers(tmp_path):
    flags = ("--vary", "decoding", "--seeds", 4, "--tasks", 60, "--out", tmp_path)
    assert "the intervals cover the choice of tasks too" in cli("run", *FOLLOWER, *flags).prose
    report = cli("report", tmp_path, "--json").json()
    (lift,) = report["lifts"]
    assert lift["t_ci_pp"] == pytest.approx(report["ablations"][0]["utility"]["ci_pp"])
    assert lift["t_ci_pp"][1] - lift["mean_pp"] > stats.t.ppf(0.975, 3) * lift["sd_pp"] / 2 + 0.5
    assert "generalise to new seeds on other tasks like these, in this world" in cli("report", tmp_path).prose


def test_a_data_set_is_shared(tmp_path):
    flags = ("--env", "triage", "--dataset", write_queries(tmp_path), "--retriever", "strict", "--tasks", 60)
    report = cli("run", *FOLLOWER[:2], *flags, "--seeds", 2, "--out", tmp_path / "run", "--json").json()
    assert report["intervals"]["over"] == "seeds and tasks"


@pytest.mark.parametrize("name", ["TwoEpochs", "TwoEpochsInOrder", "KeyedByNumber", "KeyedBySeed"])
def test_a_test_sets_tasks_are_matched_across_epochs_and_whatever_their_keys(tmp_path, name):
    cli("run", *FOLLOWER[:2], "--env", f"{KNOWN}:{name}", "--seeds", 2, "--tasks", 30, "--out", tmp_path)
    results = load_results(RunFolder(tmp_path))
    words = coded(map(getattr(known_causes, name)(seed).word, range(30)) for seed in results.seeds)
    assert np.array_equal(results.shared, words)


def test_many_seeds_on_thirty_tasks_cannot_show_that_two_arms_are_equivalent():
    same = np.zeros((10, 30))
    one_gain = same.copy()
    one_gain[0, 0] = 1
    found = replace(results(a=one_gain, b=same), shared=np.tile(np.arange(30), (10, 1)))
    (contrast,) = contrasts(found, "a", ["b"])
    assert contrast.ci_pp == pytest.approx(exact_interval(0.1, 0, 30))
    assert contrast.finding == "open"
