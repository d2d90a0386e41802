from dataclasses import replace

import numpy as np
import pytest

from fieldlift.analysis.stats.estimate import estimate
from fieldlift.analysis.stats.gaps import Gaps
from fieldlift.config.loading import build_config
from fieldlift.jobs.plan.power import USUAL, Design, Noise, design_of, detectable_lift
from fieldlift.resolve.pipeline import resolve_offline


def test_without_shared_tasks_it_is_the_textbook_paired_t_test():
    """Ten pairs detect a standardized difference of 0.996, and a seed's deviation here is 5 points."""
    assert detectable_lift(Design(10, 100, 1000), Noise(0.25, 0, 0.5)) == pytest.approx(4.98, abs=0.01)


@pytest.mark.parametrize(
    "design",
    [Design(3, 200, 600), Design(10, 100, 100, 10), Design(5, 200, 200, 5, blocks=20), Design(1, 300, 300)],
    ids=["own tasks", "shared tasks", "a book", "one seed"],
)
def test_the_reports_own_interval_finds_that_lift_four_times_in_five(design, monkeypatch):
    monkeypatch.setattr("fieldlift.analysis.stats.time_blocks.RESAMPLES", 300)
    rng, shape, shared = np.random.default_rng(0), (design.seeds, design.tasks), design.meetings > 1
    lift, order = detectable_lift(design, USUAL) / 100, np.tile(np.arange(design.tasks), (design.seeds, 1))
    lasting = USUAL.discordant * USUAL.persistent * shared
    blocks = order.ravel() // 10 if design.blocks else None
    seeds = np.indices(shape)[0].ravel()
    tasks = order.ravel() if shared else np.arange(order.size)

    def found():
        gaps = lift + rng.normal(0, lasting**0.5, design.tasks)
        gaps = gaps + rng.normal(0, (USUAL.discordant - lasting) ** 0.5, shape)
        gaps += rng.normal(
            0, 0 if design.blocks or design.seeds == 1 else USUAL.between_seeds, (design.seeds, 1)
        )
        return estimate(Gaps(gaps.ravel(), seeds, tasks, blocks)).above_zero

    assert np.mean([found() for _ in range(500)]) == pytest.approx(0.8, abs=0.06)


def test_more_seeds_cannot_make_up_for_few_shared_tasks():
    assert detectable_lift(Design(1000, 30, 30, 1000), USUAL) > 18
    assert detectable_lift(Design(1000, 30, 30_000), USUAL) < 1


def test_a_correction_for_many_comparisons_raises_it():
    design = Design(10, 100, 1000)
    assert detectable_lift(design, USUAL, 20) > 1.4 * detectable_lift(design, USUAL)


@pytest.mark.parametrize("design", [Design(1, 1, 1), Design(2, 5, 10), Design(9, 90, 90, 9, blocks=2)])
def test_a_design_that_can_detect_nothing_gets_no_figure(design):
    assert detectable_lift(design, USUAL) is None


def test_the_design_counts_the_tasks_that_seeds_share(tmp_path):
    def design(**settings):
        return design_of(
            resolve_offline(build_config({"model": "scripted:random", "seeds": 4}, settings)).config
        )

    (tmp_path / "q.csv").write_text("question,answer\n" + "".join(f"{n} + 1?,{n + 1}\n" for n in range(30)))
    own = Design(4, 30, 120)
    assert design(tasks=30) == own
    assert design(tasks=30, vary="decoding") == replace(own, distinct=30, meetings=4)
    assert design(env="qa", dataset=str(tmp_path / "q.csv")) == replace(own, distinct=30, meetings=4)
