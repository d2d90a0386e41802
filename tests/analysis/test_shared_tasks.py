import runpy
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from fieldlift.analysis.loading import load_results
from fieldlift.analysis.loading.task_identity import coded
from fieldlift.analysis.stats.contrast import contrasts
from fieldlift.analysis.stats.estimate import estimate
from fieldlift.runs.folder import RunFolder
from tests.analysis import known_causes
from tests.analysis.known_causes import KNOWN, write_queries
from tests.helpers import FOLLOWER, cli, results

pytestmark = pytest.mark.usefixtures("no_figures")


def on_the_same_tasks(gaps):
    gaps = np.array(gaps)
    return estimate(gaps, np.ones(gaps.shape, dtype=bool), None, np.indices(gaps.shape)[1])


def test_seeds_that_only_repeat_each_other_give_the_t_interval_over_tasks():
    tasks = [1, 1, 1, 0, 0, 0, 0, -1, 1, 0]
    found, expected = on_the_same_tasks([tasks] * 10), stats.ttest_1samp(100 * np.array(tasks), 0)
    assert (*found.interval, found.p) == pytest.approx((*expected.confidence_interval(), expected.pvalue))


def test_the_variance_is_that_of_a_two_way_analysis_of_variance():
    random = np.random.default_rng(0)
    gaps = random.normal(size=(4, 30)) + random.normal(size=30)
    by_seed, by_task = gaps.mean(axis=1), gaps.mean(axis=0)
    residual = ((gaps - by_seed[:, None] - by_task + gaps.mean()) ** 2).sum() / (3 * 29)
    parts = np.array([by_seed.var(ddof=1) / 4, (4 * by_task.var(ddof=1) - residual) / gaps.size])
    half = 100 * np.sqrt(parts @ stats.t.ppf(0.975, [3, 29]) ** 2)
    assert on_the_same_tasks(gaps).interval[1] == pytest.approx(100 * gaps.mean() + half)


def test_a_tie_on_every_task_counts_each_task_once():
    assert on_the_same_tasks(np.zeros((10, 50))).interval == (-6, 6)


@pytest.mark.parametrize("shared", [None, np.indices((3, 8))[1]])
def test_seeds_that_each_gain_one_task_of_unequal_numbers_get_an_interval_from_the_tasks(shared):
    gaps, among = np.eye(3, 8, dtype=int), np.ones((3, 8), dtype=bool)
    among[2, 7] = False
    found = estimate(gaps, among, None, shared)
    half = 100 * stats.norm.ppf(0.975) * 3**0.5 / 23 if shared is None else 100 * 3 / 8
    mean = 100 * (1 / 8 + 1 / 8 + 1 / 7) / 3
    assert found.interval == pytest.approx((mean - half, mean + half))
    assert not found.above_zero


@pytest.mark.parametrize("shared", [None, np.indices((3, 100))[1]])
def test_equal_gains_on_very_unequal_numbers_of_tasks_keep_the_spread_between_seeds(shared):
    gaps, among = np.tile(np.arange(100) < 8, (3, 1)).astype(int), np.arange(100) < [[10], [50], [100]]
    low, high = estimate(gaps, among, None, shared).interval
    over_seeds = stats.ttest_1samp([80, 16, 8], 0).confidence_interval()
    assert low <= over_seeds.low + 1e-9
    assert high >= over_seeds.high - 1e-9


def test_a_lift_on_some_tasks_gets_the_same_interval_as_their_estimate():
    gaps, among = np.eye(3, 8, dtype=int), np.arange(8) < [[8], [8], [7]]
    found = results(empty=0 * gaps, growing=gaps).lift("growing", "empty", among)
    assert found.from_tasks
    assert found.t_ci_pp == pytest.approx((-1.66, 27.86), abs=0.01)


def test_the_interval_covers_the_population_where_the_one_over_seeds_does_not():
    coverage = runpy.run_path(Path(__file__).parents[2] / "scripts/interval_coverage.py")["coverage"]
    ours, over_seeds = coverage(pool=120, seeds=10, redrawn=0.1, seed_spread=0, runs=400)
    assert over_seeds < 0.4 < 0.92 < ours < 0.98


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
    assert contrast.ci_pp == pytest.approx((1 / 3 - 10, 1 / 3 + 10))
    assert contrast.finding == "open"
