import numpy as np
import pytest
from scipy import stats as scipy_stats

from fieldlift.analysis.stats.exact import exact_interval, exact_p
from tests.log_files import MEMORY, PLAIN, RIGHT, SEEDED, figures, notes, run_of, stats, two_arms

LOGS = [(gained, lost, 30 - gained - lost) for gained in range(31) for lost in range(31 - gained)]


def test_the_exact_interval_equals_that_of_its_authors_package():
    # From mcnemarExactDP(x = 1, m = 14, n = 30), in the R package exact2x2.
    assert exact_interval(1, 13, 30) == pytest.approx((-60.803, -13.129), abs=0.001)


def test_on_30_tasks_the_interval_agrees_with_the_exact_test_and_covers_the_truth():
    low, high = np.array([exact_interval(gained, lost, 30) for gained, lost, _ in LOGS]).T
    ps = np.array([scipy_stats.binomtest(g, g + lost).pvalue if g + lost else 1 for g, lost, _ in LOGS])
    assert [exact_p(gained, lost) for gained, lost, _ in LOGS] == pytest.approx(ps)
    assert ((low > 0) | (high < 0)).tolist() == (ps < 0.05).tolist()
    for gain, loss in [(1, 0), (12, 0), (10, 10), (20, 10), (5, 40), (50, 50), (95, 0)]:
        chances = scipy_stats.multinomial.pmf(LOGS, 30, np.array([gain, loss, 100 - gain - loss]) / 100)
        assert chances[(low <= gain - loss) & (gain - loss <= high)].sum() >= 0.95


def test_one_run_has_the_exact_interval_and_says_what_is_unmeasured(tmp_path):
    result = stats(tmp_path, two_arms(), "--json")
    (lift,) = result.json()["lifts"]
    assert lift["t_ci_pp"] == pytest.approx((-6.22, 32.68), abs=0.01)
    assert (lift["interval_over"], lift["finding"], lift["sd_pp"]) == ("tasks", "open", None)
    assert "variation between runs is unmeasured" in notes(result)


def test_copies_of_a_run_are_no_more_evidence_than_the_run(tmp_path):
    result = stats(tmp_path, [row for seed in range(10) for row in two_arms(seed=seed)], *SEEDED, "--json")
    assert figures(result) == (300, *RIGHT[1:])
    assert result.json()["lifts"][0]["t_ci_pp"] == list(exact_interval(5, 1, 30))
    assert "counts each task once" in notes(result)


def test_near_copies_cannot_show_equivalence_on_30_tasks(tmp_path):
    rows = [row for seed in range(10) for arm in ("plain", "memory") for row in run_of(arm, PLAIN, seed=seed)]
    rows[-1]["ok"] = 1
    (lift,) = stats(tmp_path, rows, *SEEDED, "--json").json()["lifts"]
    assert lift["finding"] == "open"
    assert lift["t_ci_pp"][1] > 10


def seeds_that_gain(counts, shared):
    return [
        row
        for seed, count in enumerate(counts)
        for arm, wins in (("plain", 0), ("memory", count))
        for row in run_of(arm, [at < wins for at in range(30)], 0 if shared else 30 * seed, seed=seed)
    ]


def test_seeds_with_their_own_tasks_have_the_t_interval_over_seeds(tmp_path):
    result = stats(tmp_path, seeds_that_gain((9, 12, 15), shared=False), *SEEDED, "--json")
    (lift,), expected = result.json()["lifts"], scipy_stats.ttest_1samp([30, 40, 50], 0)
    assert [*lift["t_ci_pp"], lift["p"]] == pytest.approx([*expected.confidence_interval(), expected.pvalue])
    assert figures(result) == (90, 36, 0, 40, pytest.approx(2**-35))
    assert "unmeasured" not in notes(result)


def test_seeds_that_share_tasks_have_a_wider_interval_and_count_each_task_once(tmp_path):
    result = stats(tmp_path, seeds_that_gain((9, 12, 15), shared=True), *SEEDED, "--json")
    assert figures(result) == (90, 15, 0, 40, pytest.approx(2**-14))
    assert result.json()["lifts"][0]["t_ci_pp"][0] < 11  # Over seeds alone, it would be 15.2.


def test_partial_scores_have_a_paired_t_test_and_no_mcnemar_test(tmp_path):
    plain, memory = np.random.default_rng(0).integers(101, size=(2, 30)) / 100
    result = stats(tmp_path, run_of("plain", plain) + run_of("memory", memory), "--json")
    (lift,), expected = result.json()["lifts"], scipy_stats.ttest_rel(100 * memory, 100 * plain)
    assert [*lift["t_ci_pp"], lift["p"]] == pytest.approx([*expected.confidence_interval(), expected.pvalue])
    assert lift["mcnemar_p"] is None
    assert "Some scores are partial" in notes(result)


def test_one_partial_score_does_not_make_five_gains_significant(tmp_path):
    rows = run_of("plain", PLAIN) + run_of("memory", [*MEMORY[:5], 0.99, *MEMORY[6:]])
    (lift,) = stats(tmp_path, rows, "--json").json()["lifts"]
    assert lift["p"] == pytest.approx(0.0625, abs=0.002)
    assert lift["t_ci_pp"][0] < 0


def test_the_correction_counts_the_lifts_of_every_group(tmp_path):
    rows = [
        row
        for model, wins in (("a", 6), ("b", 0), ("c", 1))
        for arm, count in (("plain", 0), ("memory", wins))
        for row in run_of(arm, [at < count for at in range(30)], model=model)
    ]
    lift = stats(tmp_path, rows, "--by", "model", "--json").json()["lifts"][0]
    assert (lift["group"], lift["finding"]) == ({"model": "a"}, "open")
    assert (lift["mcnemar_p"], lift["holm_p"]) == pytest.approx((1 / 32, 3 / 32))


def test_controls_do_not_make_a_lift_harder_to_show(tmp_path):
    lift = stats(tmp_path, two_arms() + run_of("no-experience", PLAIN), "--json").json()["lifts"][0]
    assert (lift["arm"], lift["holm_p"]) == ("memory", pytest.approx(0.21875))
