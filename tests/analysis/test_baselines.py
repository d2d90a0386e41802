from dataclasses import replace
from statistics import mean

import numpy as np
import pytest

from fieldlift.analysis.sections.accuracy import accuracies
from fieldlift.analysis.stats.contrast import contrasts
from fieldlift.analysis.stats.model_free import MAJORITY, TALLY, model_free
from fieldlift.analysis.stats.time_blocks import assign_time_blocks
from tests.helpers import cli, lines, played, results

pytestmark = pytest.mark.usefixtures("no_figures")

TRADING = ("run", "--env", "trading", "--model", "scripted:follower")
CLASSES = ["profitable", "unprofitable"]


def rows(report):
    return {row["name"]: row for row in report["accuracy"]}


@pytest.mark.slow
def test_with_a_strong_edge_the_follower_beats_the_majority(tmp_path):
    report = cli(*TRADING, "--symbols", 2, "--edge", 0.3, "--seeds", 5, "--out", tmp_path, "--json").json()
    found = rows(report)
    assert found["growing"]["over_majority"]["t_ci_pp"][0] > 0
    assert found["growing"]["reading"] == "beats the majority"
    assert found["growing"]["accuracy"] == pytest.approx(found[TALLY]["accuracy"], abs=0.02)
    streams = [lines(path) for path in tmp_path.glob("episodes/growing/*")]
    recalls = [
        mean(e["success"] for e in stream if e["label"]["answer"] == c) for stream in streams for c in CLASSES
    ]
    assert found["growing"]["balanced_accuracy"] == pytest.approx(mean(recalls))


def test_a_lift_on_a_skewed_noise_book_is_called_base_rate_learning(tmp_path):
    result = cli(
        *TRADING, "--world", "noise", "--win-rate", 0.8, "--seeds", 4, "--tasks", 300, "--out", tmp_path
    )
    assert "it helped. Success was" in result.prose
    assert "Most of the gain comes from giving the most common answers more often" in result.prose
    report = cli("report", tmp_path, "--json").json()
    assert report["ablations"][0]["verdict"]["text"].startswith("Base-rate learning: growing beats empty")
    assert report["lifts"][0]["t_ci_pp"][0] > 0
    found = rows(report)
    assert found[MAJORITY]["accuracy"] > 0.7
    assert found[MAJORITY]["balanced_accuracy"] == pytest.approx(0.5, abs=0.02)


@pytest.mark.integration
@pytest.mark.slow
@pytest.mark.parametrize("win_rate", [0.52, 0.75])
def test_on_noise_books_few_experiments_claim_to_beat_the_majority(win_rate):
    book = {
        "env": "trading",
        "world": "noise",
        "win_rate": win_rate,
        "trades": 40,
        "years": 0.02,
        "symbols": 1,
    }
    streams = played(**book, arms="growing", seeds="1001-1300", tasks=40)
    claimed = 0
    for first in range(1001, 1301, 3):
        group = [streams["growing", seed] for seed in range(first, first + 3)]
        majority = [model_free(first + n, episodes, CLASSES)[MAJORITY] for n, episodes in enumerate(group)]
        found = results(growing=[[e.success for e in episodes] for episodes in group], majority=majority)
        claimed += contrasts(found, "growing", ["majority"])[0].finding == "ahead"
    assert claimed <= 5


def test_the_baselines_learn_of_an_outcome_only_once_it_is_known():
    episodes = played(env="trading", trades=300, years=0.02, arms="empty", seeds=1, tasks=300)["empty", 1]
    found, known = model_free(1, episodes, CLASSES)[MAJORITY], []
    assert max(e.task - index for e in episodes for index in e.label.settled) > 20
    for episode, right in zip(episodes, found, strict=True):
        if known.count(CLASSES[0]) != known.count(CLASSES[1]):
            assert right == (max(CLASSES, key=known.count) == episode.label.answer)
        known += [episodes[index].label.answer for index in episode.label.settled]


def test_a_constant_answer_never_beats_the_majority():
    answers = np.tile(np.arange(100) % 5 < 3, (4, 1)) * 1
    found = replace(results(constant=answers), answers=answers, model_free={MAJORITY: 1 - answers})
    constant = accuracies(found)[0]
    assert constant.over_majority.t_ci_pp[0] > 0
    assert (constant.balanced_accuracy, constant.reading) == (pytest.approx(0.5), None)


def test_a_real_edge_that_a_small_run_cannot_confirm_is_not_called_base_rate_learning(tmp_path):
    flags = ("--edge", 0.3, "--symbols", 1, "--win-rate", 0.6, "--seeds", 3, "--tasks", 200)
    report = cli(*TRADING, *flags, "--out", tmp_path, "--json").json()
    assert rows(report)["growing"]["reading"] == report["ablations"][0]["verdict"]["code"] == "undecided"


def interval_on_book(gaps, days):
    return replace(results(arm=gaps), days=days, shared=np.indices(days.shape)[1]).estimate(gaps).interval


class TestBlocksOfTime:
    def test_one_day_with_most_of_the_trades_gives_no_interval(self):
        days = np.repeat(np.arange(5), [13, 172, 44, 14, 7])[None]
        assert interval_on_book(days % 2, days) is None

    def test_a_day_is_never_split(self):
        days = np.sort(np.random.default_rng(0).integers(60, size=(3, 200)))
        blocks = assign_time_blocks(days)
        assert len(np.unique(blocks)) == 20
        assert all(len(np.unique(blocks[days == day])) == 1 for day in np.unique(days))

    def test_the_interval_keeps_its_coverage_when_seeds_share_correlated_trades(self):
        generator, days, above = np.random.default_rng(0), np.tile(np.arange(500) // 5, (10, 1)), 0
        for _ in range(200):
            # Each day favours one side by chance, and all ten seeds see the same days.
            gaps = np.tile(
                np.repeat(generator.choice([-1, 1], 100), 5) * (generator.random(500) < 0.4), (10, 1)
            )
            above += interval_on_book(gaps, days)[0] > 0
        assert 1 <= above <= 10

    def test_a_few_days_give_no_interval(self):
        assert interval_on_book(np.ones((1, 40), dtype=int), np.arange(40)[None] // 10) is None
