import numpy as np

from fieldlift.analysis.sections.drift import recoveries
from tests.helpers import results


def stream(*parts):
    return [value for value, count in parts for _ in range(count)]


def test_the_dip_and_the_recovery_are_counted_from_the_change():
    back = [stream((1, 50), (0, lost), (1, 70 - lost)) for lost in (12, 18)]
    gone = [stream((1, 50), (0, 70))] * 2
    steady, recovers, never = recoveries(results(steady=[[1] * 120] * 2, back=back, gone=gone), 50)
    assert (steady["dip"].mean_pp, steady["tasks_to_recover"]) == (0, 0)
    assert (recovers["before"], recovers["after"], recovers["dip"].mean_pp) == (1, 0.5, 50)
    # One failure in the two seeds' 60 tasks is within 3 points, but two failures are not.
    assert (recovers["tasks_to_recover"], recovers["tasks_to_recover_ci"]) == (17, (12, 18))
    assert (never["dip"].mean_pp, never["tasks_to_recover"]) == (100, None)


def test_a_task_that_is_left_out_is_no_failure_and_does_not_drop_its_seed():
    found = results(arm=[stream((1, 55), (0, 1), (1, 44))] * 2)
    found.arms["arm"] = found["arm"].only(np.tile(np.arange(100) != 55, (2, 1)))
    (row,) = recoveries(found, 50)
    assert (row["after"], row["dip"].mean_pp, row["since"], row["tasks_to_recover"]) == (1, 0, 1, 0)


def test_a_run_that_has_not_reached_the_change_has_no_dip():
    assert recoveries(results(arm=[[1] * 40]), 40) == []
