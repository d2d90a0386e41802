import itertools
from dataclasses import replace
from statistics import fmean

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fieldlift.analysis.caveats.left_out import lift_ranges
from fieldlift.config.loading import build_config
from fieldlift.field.arms.arm import parse_arm
from fieldlift.runs.faults import Fault
from tests.analysis.browser.samples import episodes_in
from tests.helpers import FOLLOWER, cli, results, rewrite
from tests.runner.faults.running import PLUGINS, REJECTED, command, episodes, left_out, reject, run

EMPTY, GROWING = map(parse_arm, ("empty", "growing"))
OUTCOMES = st.lists(st.lists(st.integers(0, 1), min_size=4, max_size=4), min_size=3, max_size=3)


@settings(max_examples=25)
@given(OUTCOMES, OUTCOMES, st.sets(st.tuples(st.integers(0, 2), st.integers(0, 3)), min_size=1, max_size=3))
def test_the_range_is_that_of_the_lift_over_every_outcome_of_the_tasks_left_out(empty, growing, tasks):
    whole = results(empty=empty, growing=growing)
    kept = np.array([[(seed, task) not in tasks for task in range(4)] for seed in range(3)])
    arms = {arm: whole[arm].only(kept) for arm in (EMPTY, GROWING)}
    masked = replace(whole, arms=arms, faults=[Fault(*task, GROWING, "") for task in tasks])
    (found,) = lift_ranges(build_config({"tasks": 4}), masked)

    lifts = []
    for outcomes in itertools.product((-1, 0, 1), repeat=len(tasks)):
        gaps = np.subtract(growing, empty)
        gaps[~kept] = outcomes
        lifts.append(100 * gaps.mean())
    assert found.range_pp == pytest.approx((min(lifts), max(lifts)))
    assert found.range_pp[0] <= found.mean_pp <= found.range_pp[1]


def test_a_fault_in_one_arm_leaves_its_task_out_of_all_and_every_output_names_it(tmp_path, monkeypatch):
    reject(monkeypatch, lambda request: request.task == 7 and "Notes from" not in request.prompt.last)
    summary = cli(*command(bad="none"), "--out", tmp_path)
    report = cli("report", tmp_path, "--json").json()
    assert (1, 7, "empty") in left_out(report)
    assert (1, 7, "growing") not in left_out(report)

    def rate(arm, seed):
        return fmean(each["success"] for each in episodes(tmp_path, arm, seed) if each["task"] != 7)

    lift = 100 * fmean(rate("growing", seed) - rate("empty", seed) for seed in (1, 2, 3))
    assert report["lifts"][0]["mean_pp"] == pytest.approx(lift)
    assert report["left_out_bounds"][0]["range_pp"] == pytest.approx([0.95 * lift - 5, 0.95 * lift + 5])
    added = sum(len(each["memory_events"]) for each in episodes(tmp_path, "growing", 1))
    assert episodes(tmp_path, "growing", 1)[7]["memory_events"]
    assert report["per_seed"][0]["deposits"]["growing"] == added

    page = " ".join((tmp_path / "report/report.html").read_text().split())
    for text in (summary.prose, page):
        assert "3 of the 60 tasks could not be played" in text
        assert "task 7 of seed 2" in text
        assert f"which failed in empty at step 1: {REJECTED}." in text

    assert f"left out (it failed at step 1: {REJECTED})" in cli("show", tmp_path, "--arm", "empty").out
    shown = cli("show", tmp_path, "--arm", "empty", "--seed", 2, "--task", 7).out
    assert f"No answer: {REJECTED}." in shown
    assert "left out (it failed in another arm)" in cli("show", tmp_path, "--task", 7).out

    held = episodes_in(tmp_path)
    for arm in held[2, 7]:
        assert [task for task in range(20) if "left_out" in held[2, task][arm]] == [7]


@pytest.mark.usefixtures("no_figures")
@pytest.mark.parametrize(
    "flags",
    [
        ("--difficulty", "easy", "--drift", "--arms", "empty,growing,full-history,filler"),
        ("--bursts", "--arms", "empty,growing+budget=5"),
        ("--env", "trading", "--arms", "empty,growing"),
        ("--seeds", 6, "--stop-early", "--control-share", 0.5, "--arms", "empty,growing,filler"),
    ],
    ids=["drift", "bursts", "trading", "savings"],
)
def test_every_section_copes_when_each_seed_loses_its_first_and_last_tasks(tmp_path, monkeypatch, flags):
    reject(monkeypatch, lambda request: request.task in (0, 39))
    shape = ("--model", "scripted:follower", "--seeds", 2, "--tasks", 40)
    report = cli("run", *shape, *flags, "--out", tmp_path, "--json").json()
    assert {row["task"] for row in report["left_out"]} == {0, 39}
    assert bool(report["drift"]) == ("--drift" in flags)
    text = cli("report", tmp_path).out
    assert not {"--", "nan", "nan%", "masked"} & set(text.split())
    for bound in report["left_out_bounds"]:
        assert bound["range_pp"][0] <= bound["mean_pp"] <= bound["range_pp"][1]


@pytest.mark.usefixtures("no_figures")
def test_a_fault_that_the_replay_does_not_meet_is_flagged_and_a_careless_forgery_fails_parity(
    tmp_path, monkeypatch
):
    assert not any("Only the log" in warning for warning in run(tmp_path).json()["warnings"])
    monkeypatch.setenv("DOORS_MENDED", "1")
    parity = ("parity", tmp_path, "--plugin", f"{PLUGINS}:Doors")
    assert cli(*parity).code == 0
    report = cli("report", tmp_path, "--json").json()
    assert [row["confirmed"] for row in report["left_out"]] == [False, False]
    assert any("Only the log shows that task 7 of seed 2 failed" in each for each in report["warnings"])

    forged = "at step 1: the environment passed the time limit"
    rewrite(tmp_path / "episodes/growing/seed-1.jsonl", lambda records: records[-1].update(fault=forged))
    assert cli("report", tmp_path).code == 3
    assert cli(*parity).code == 3


@pytest.mark.usefixtures("no_figures")
@pytest.mark.parametrize("damage", ["fails its replay", "can't be run"])
def test_a_look_up_run_never_blocks_the_result(tmp_path, damage):
    flags = (
        "run",
        "--model",
        "scripted:blind",
        *FOLLOWER[2:],
        "--seeds",
        2,
        "--tasks",
        10,
        "--out",
        tmp_path,
    )
    flags += ("--arms", "empty,growing,filler", "--json")
    before = cli(*flags).json()
    assert before["ablations"][0]["lookup"]
    log = tmp_path / "look-up/episodes/growing/seed-1.jsonl"
    if damage == "fails its replay":
        rewrite(log, lambda records: records[3].update(cost=99))
    else:
        log.write_text("not JSON\n")
    after = cli(*flags).json()
    assert (after["lifts"], after["ablations"][0]["lookup"]) == (before["lifts"], None)
    assert any("look-up agent's result is not shown" in note for note in after["notes"])


@pytest.mark.usefixtures("no_figures")
@pytest.mark.integration
def test_a_floor_never_blocks_the_result(tmp_path, tiny):
    flags = ("run", "--model", tiny("qwen3"), "--env", f"{PLUGINS}:Open", "--seeds", 1, "--tasks", 4)
    flags += ("--out", tmp_path, "--json")
    before = cli(*flags).json()
    assert before["floor"]
    rewrite(tmp_path / "floor/episodes/empty/seed-1.jsonl", lambda records: records[0].update(cost=99))
    after = cli(*flags).json()
    assert (after["lifts"], after["floor"]) == (before["lifts"], None)
    assert any("random agent's result is not shown" in note for note in after["notes"])


def test_a_seed_that_loses_every_task_is_reported_as_unplayed(tmp_path):
    report = run(tmp_path, "--seeds", 21, "--tasks", 4, bad=r"21/\d").json()
    assert report["per_seed"][-1]["success"] == {"empty": None, "growing": None}
    assert report["lifts"][0]["seeds"] == 20
    low, high = report["left_out_bounds"][0]["range_pp"]
    assert high - low == pytest.approx(200 / 21)


@pytest.mark.usefixtures("no_figures")
def test_a_lift_is_the_difference_of_the_success_rates_when_seeds_lose_unequal_numbers_of_tasks(tmp_path):
    report = run(tmp_path).json()
    assert {seed for seed, _, _ in left_out(report)} == {2}
    rates = {arm: summary["success"] for arm, summary in report["arms"].items()}
    for arm, rate in rates.items():
        assert rate == pytest.approx(fmean(row["success"][arm] for row in report["per_seed"]))
    assert report["lifts"][0]["mean_pp"] == pytest.approx(100 * (rates["growing"] - rates["empty"]))
