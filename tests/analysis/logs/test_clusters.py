import runpy
from itertools import combinations
from pathlib import Path
from statistics import mean

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import ttest_1samp

from fieldlift.analysis.logs.reliability import pass_hat_k
from tests.helpers import cli
from tests.log_files import SEEDED, notes, refusal, run_of, saved, stats, two_arms

COVERAGE = runpy.run_path(str(Path(__file__).parents[3] / "scripts/cluster_coverage.py"))
CLUSTERED = ("--column", "cluster=talk", "--json")
GAINED = (20, 0, 1, 15, 0, 0)  # of each conversation's 20 questions


def talks(first_task):
    return [
        row
        for talk, gained in enumerate(GAINED)
        for arm, wins in (("plain", 0), ("memory", gained))
        for row in run_of(arm, [int(at < wins) for at in range(20)], first_task(talk), talk=talk)
    ]


@pytest.mark.parametrize("first_task", [lambda talk: 100 * talk, lambda _: 1], ids=["unique", "anew"])
def test_equal_clusters_give_the_t_test_on_their_means(tmp_path, first_task):
    (lift,) = stats(tmp_path, talks(first_task), *CLUSTERED).json()["lifts"]
    expected = ttest_1samp([5 * gained for gained in GAINED], 0)
    assert [*lift["t_ci_pp"], lift["p"]] == pytest.approx([*expected.confidence_interval(), expected.pvalue])
    assert (lift["pairs"], lift["clusters"], lift["mcnemar_p"], lift["finding"]) == (120, 6, None, "open")


def test_without_clusters_the_same_log_looks_decided(tmp_path):
    (lift,) = stats(tmp_path, talks(lambda talk: 100 * talk), "--json").json()["lifts"]
    assert lift["t_ci_pp"][0] > 0


def test_clusters_that_agree_never_narrow_the_interval(tmp_path):
    rows = [row | {"id": f"{talk}/{row['id']}"} for talk in "abc" for row in two_arms(talk=talk)]
    plain, clustered = (stats(tmp_path, rows, *flags).json()["lifts"][0] for flags in (["--json"], CLUSTERED))
    assert clustered["t_ci_pp"] == plain["t_ci_pp"]


def test_one_cluster_gives_no_interval(tmp_path):
    result = stats(tmp_path, two_arms(talk="a"), *CLUSTERED)
    assert result.json()["lifts"][0]["t_ci_pp"] is None
    assert "too few seeds, days or clusters" in notes(result)
    assert "The interval covers" not in notes(result)


def test_a_task_that_changes_its_cluster_is_refused(tmp_path):
    rows = [row | {"talk": row["method"]} for row in two_arms()]
    assert "Give a task the same cluster in every run" in refusal(stats(tmp_path, rows, *CLUSTERED))


@pytest.mark.parametrize(
    "name",
    [pytest.param("1 seed, 6 unequal clusters", marks=pytest.mark.slow), "3 seeds, 10 unequal clusters"],
)
def test_the_interval_covers_the_lift_over_all_clusters(name):
    clustered, independent = COVERAGE["coverage"](COVERAGE["DESIGNS"][name], runs=150)
    assert clustered >= 0.92
    assert independent < 0.85


@given(st.integers(2, 5).flatmap(lambda n: st.lists(st.tuples(*[st.integers(0, 1)] * n), min_size=1)))
def test_pass_hat_k_is_the_share_of_sets_of_k_trials_that_all_succeed(tasks):
    trials = range(len(tasks[0]))
    runs = {str(trial): {str(at): task[trial] for at, task in enumerate(tasks)} for trial in trials}
    expected = [mean(all(some) for task in tasks for some in combinations(task, k + 1)) for k in trials]
    assert pass_hat_k(runs, {}) == pytest.approx(expected)


def test_a_task_that_lacks_a_trial_counts_only_where_it_has_enough():
    runs = {"1": {"a": 1, "b": 0, "c": 1}, "2": {"a": 1, "b": 1, "c": None}}
    assert pass_hat_k(runs, {}) == pytest.approx([2.5 / 3, 1 / 2])


@pytest.mark.parametrize(
    "runs",
    [{"1": {"a": 1}}, {"1": {"a": 1}, "2": {"b": 0}}, {"1": {"a": 0.5}, "2": {"a": 1}}],
    ids=["one run", "separate tasks", "partial scores"],
)
def test_there_is_no_pass_hat_k_without_repeated_right_or_wrong_outcomes(runs):
    assert pass_hat_k(runs, {}) is None


def test_one_arm_has_pass_hat_k_and_no_lift(tmp_path):
    rows = [*run_of("a", [1, 1, 0, 0], seed=1), *run_of("a", [1, 0, 1, 0], seed=2)]
    command = ("stats", saved(tmp_path, rows), "--column", "task=id", "--column", "success=ok", *SEEDED)
    found = cli(*command, "--json").json()
    assert (found["lifts"], found["groups"][0]["arms"][0]["pass_hat_k"]) == ([], [0.5, 0.25])
    assert "| log | 0.500 | 0.250 |" in cli(*command).prose
