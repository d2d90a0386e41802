from dataclasses import fields

import numpy as np
import pytest

from fieldlift.analysis.caveats.replies import reply_stamps
from fieldlift.analysis.stats.lost_replies import bounds
from fieldlift.analysis.stats.results import ArmResults, Results
from fieldlift.config.config import Config

TASKS = 1000


def results(**arms):
    """Each arm is (tasks won, failed tasks with a filtered reply, won tasks with one)."""
    measured = {}
    for arm in Config().expand_arms(arms):
        won, lost, survived = arms[arm]
        values = {field.name: np.zeros((1, TASKS), dtype=int) for field in fields(ArmResults)}
        values["success"][0, :won] = 1
        values["filtered"][0, won - survived : won + lost] = 1
        measured[arm] = ArmResults(**values | {"unanswered": values["filtered"]})
    return Results([1], TASKS, measured)


@pytest.mark.parametrize(
    ("empty", "growing", "expected", "material"),
    [
        ((300, 410, 0), (875, 0, 0), (16.5, 57.5), True),
        ((500, 0, 0), (500, 200, 0), (0, 20), True),  # It can hide a lift too.
        ((400, 300, 0), (500, 300, 0), (-20, 40), True),  # Equal counts need not cancel.
        ((500, 20, 0), (700, 0, 0), (18, 20), True),
        ((500, 19, 0), (700, 0, 0), (18.1, 20), False),
        ((500, 10, 0), (500, 0, 0), (-1, 0), True),
        ((500, 9, 400), (500, 0, 0), (-0.9, 0), False),
    ],
)
def test_a_lift_is_stamped_if_lost_tasks_could_move_it_by_a_point_and_a_tenth(
    empty, growing, expected, material
):
    found = results(empty=empty, growing=growing)
    (lift,) = bounds(found)
    assert (lift.range_pp, lift.material) == (pytest.approx(expected), material)
    assert len(list(reply_stamps(found))) == material


def test_a_comparison_with_a_control_is_stamped_although_no_lift_is_affected_materially():
    (stamp,) = reply_stamps(results(empty=(200, 0, 0), growing=(800, 0, 0), demos=(750, 50, 0)))
    assert stamp == (
        "Lost replies could have changed this result materially: 50 withheld by the provider's "
        "content filter (50 in demos). If the tasks that were lost with them had succeeded, growing "
        "minus demos (+5.00) could be anywhere from +0.00 to +5.00 points."
    )


@pytest.mark.parametrize(("lost", "kind"), [(99, "limit"), (100, "alarm")])
def test_the_stamp_is_an_alarm_if_lost_tasks_could_account_for_half_of_a_lift(lost, kind):
    (stamp,) = reply_stamps(results(empty=(500, lost, 0), growing=(700, 0, 0)))
    assert stamp.kind == kind


def test_a_run_with_one_arm_is_stamped_for_its_success_rate():
    (stamp,) = reply_stamps(results(empty=(400, 100, 0)))
    assert stamp.endswith("the success of empty could be 50.0%, not 40.0%.")


def test_seeds_count_equally_in_the_bound_when_one_has_left_tasks_out():
    def arm(success, unanswered):
        values = {field.name: np.zeros((2, 4), dtype=int) for field in fields(ArmResults)}
        values |= {"success": success, "unanswered": unanswered}
        left_out = [[0, 0, 0, 0], [0, 0, 1, 1]]
        return ArmResults(**{name: np.ma.array(cells, mask=left_out) for name, cells in values.items()})

    none = [[0, 0, 0, 0], [0, 0, 0, 0]]
    empty, growing = Config().expand_arms(["empty", "growing"])
    arms = {empty: arm(none, [[0, 0, 0, 0], [1, 0, 0, 0]]), growing: arm([[1, 0, 0, 0], [1, 1, 0, 0]], none)}
    (lift,) = bounds(Results([1, 2], 4, arms))
    assert (lift.mean_pp, lift.range_pp) == (62.5, (37.5, 62.5))
