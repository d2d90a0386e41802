import numpy as np
import pytest

from fieldlift.analysis.stats.contrast import contrasts
from fieldlift.analysis.stats.looks import looks_for, share_of_look
from fieldlift.analysis.stats.results import Results
from fieldlift.config.saving_settings import control_sample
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
                Results(full.seeds, 80, {**full.arms, "a": full["a"].only(m)}, looks=planned) for m in masks
            )
            errors[planned] += any(contrasts(each, "a", ["b"])[0].p < 0.05 for each in seen)
    assert errors[looks] <= 0.06 * runs < 0.1 * runs < errors[()]


def test_a_sample_has_its_share_of_the_tasks_and_holds_any_smaller_one():
    assert [len(control_sample(1, 100, share)) for share in (0.001, 0.07, 0.25, 0.999)] == [1, 7, 25, 100]
    assert set(control_sample(1, 100, 0.1)) < set(control_sample(1, 100, 0.2))
