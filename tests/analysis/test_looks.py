import numpy as np
import pytest

from fieldlift.analysis.stats.contrast import contrasts
from fieldlift.analysis.stats.looks import looks_for, share_of_look
from fieldlift.analysis.stats.results import InWaves, Results
from fieldlift.analysis.stats.stopping import follow_waves
from fieldlift.config.saving_settings import control_sample
from fieldlift.field.arms.arm import parse_arm
from tests.helpers import results


@pytest.mark.parametrize(("seeds", "looks"), [(1, (1,)), (3, (3,)), (4, (3, 4)), (10, (3, 5, 7, 10))])
def test_the_looks_end_at_the_runs_seeds_and_share_out_the_whole_error_rate(seeds, looks):
    assert looks_for(seeds) == looks
    assert sum(share_of_look(looks, each) for each in looks) == pytest.approx(1)


def test_with_no_effect_some_look_finds_one_in_at_most_5_percent_of_runs_and_plain_intervals_in_more():
    random, looks, runs = np.random.default_rng(0), looks_for(10), 400
    errors = {looks: 0, (): 0}
    for _ in range(runs):
        full = results(a=random.random((10, 80)) < 0.5, b=random.random((10, 80)) < 0.5)
        for planned in errors:
            masks = (np.broadcast_to(np.arange(10)[:, None] < seeds, (10, 80)) for seeds in looks)
            seen = (
                Results(
                    full.seeds,
                    80,
                    {**full.arms, "a": full["a"].only(m, InWaves if planned else np.ma.MaskedArray)},
                    looks=planned,
                )
                for m in masks
            )
            errors[planned] += any(contrasts(each, "a", ["b"])[0].p < 0.05 for each in seen)
    assert errors[looks] <= 0.06 * runs < 0.1 * runs < errors[()]


def test_a_sample_has_its_share_of_the_tasks_and_holds_any_smaller_one():
    assert [len(control_sample(1, 100, share)) for share in (0.001, 0.07, 0.25, 0.999)] == [1, 7, 25, 100]
    assert set(control_sample(1, 100, 0.1)) < set(control_sample(1, 100, 0.2))


@pytest.mark.parametrize("noise", [0, 1])
def test_three_easy_worlds_do_not_end_a_run_whose_later_worlds_need_memory(noise):
    growing = np.zeros((10, 300))
    growing[3::2, :90], growing[0, :noise] = 1, 1
    arms = {parse_arm(name): arm for name, arm in results(empty=0 * growing, growing=growing).arms.items()}

    def results_at(reach):
        masks = {arm: np.broadcast_to(np.arange(10)[:, None] < reach[arm], (10, 300)) for arm in arms}
        played = {arm: arms[arm].only(masks[arm], InWaves) for arm in arms}
        return Results(list(range(10)), 300, played, looks=looks_for(10))

    found, _ = follow_waves(list(arms), looks_for(10), results_at)
    low, high = found.lifts["growing"].t_ci_pp
    assert len(found.seeds_of("growing")) == 10
    assert low < 12 < high
