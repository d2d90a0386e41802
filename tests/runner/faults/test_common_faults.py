import pytest

from fieldlift.runs.faults import are_common
from tests.helpers import FOLLOWER, cli, logs
from tests.runner.faults.running import PLUGINS, run

pytestmark = pytest.mark.usefixtures("no_figures")


@pytest.mark.parametrize(
    ("task_ids", "tasks", "common"),
    [
        (["1/3/3"], 4, False),
        (["1/0/0"], 1, True),
        ([f"{seed}/{index}/question {index}" for seed in range(10) for index in (0, 1)], 100, False),
        ([f"{seed}/{seed}/{seed}" for seed in range(10)], 100, False),
        ([f"1/{index}/{index}" for index in range(5)], 100, False),
        ([f"1/{index}/{index}" for index in range(6)], 100, True),
    ],
)
def test_faults_are_common_above_one_task_in_twenty_unless_they_are_the_same_few(task_ids, tasks, common):
    assert are_common(task_ids, tasks) is common


def test_common_faults_stop_the_run_with_their_cause_and_a_mended_run_plays_every_task(tmp_path, monkeypatch):
    flags = ("--arms", "empty,growing,filler", "--window", 1)
    stopped = run(tmp_path / "run", *flags, bad=r"\d/1[357]")
    assert stopped.code == 1
    message = stopped.err.splitlines()[-1]
    assert "doors.py, line" in message
    assert "KeyError: 'no door" in message
    assert "fault in the set-up" in message
    assert logs(tmp_path / "run")["episodes/empty/seed-1.jsonl"].count(b"\n") >= 10

    monkeypatch.setenv("DOORS_MENDED", "1")
    assert run(tmp_path / "run", *flags, bad=r"\d/1[357]").json()["left_out"] == []
    assert run(tmp_path / "fresh", *flags, bad=r"\d/1[357]").code == 0
    assert logs(tmp_path / "run") == logs(tmp_path / "fresh")


def test_a_memory_that_outgrows_the_context_stops_the_run_which_resumes_with_a_larger_one(tmp_path):
    flags = ("run", *FOLLOWER, "--seeds", 2, "--tasks", 30, "--arms", "empty,recent", "--out", tmp_path)
    stopped = cli(*flags, "--context", 250)
    assert stopped.code == 2
    assert "but the context holds 250. Raise --context" in stopped.err.splitlines()[-1]
    assert cli(*flags, "--context", 4000, "--json").json()["left_out"] == []


def test_a_new_arms_common_faults_leave_the_finished_arms_as_they_were(tmp_path):
    assert run(tmp_path, "--context", 100).code == 0
    before = logs(tmp_path)
    assert run(tmp_path, "--context", 100, "--arms", "recent").code == 2
    assert before.items() <= logs(tmp_path).items()


def test_an_environment_in_which_every_task_hangs_stops_after_a_few(tmp_path):
    result = run(tmp_path, "--tasks", 500, "--step-timeout", 0.1, bad=r".*/\d\d+", how="sleep")
    assert result.code == 1
    assert "raise --step-timeout. The run stopped, because 8 tasks in a row hung" in result.err


def test_an_environment_in_which_no_task_can_begin_is_refused_with_its_error(tmp_path):
    result = run(tmp_path / "run", bad=".*", where="start")
    assert (result.code, (tmp_path / "run").exists()) == (1, False)
    assert "failed on task 0 of seed 1 at" in result.err.splitlines()[-1]


def test_redo_plays_a_task_that_was_left_out(tmp_path, monkeypatch):
    assert run(tmp_path).json()["left_out"]
    monkeypatch.setenv("DOORS_MENDED", "1")
    assert run(tmp_path, "--redo", "empty,growing").json()["left_out"] == []


@pytest.mark.integration
def test_check_reports_a_task_that_raises():
    result = cli("check", "--env", f"{PLUGINS}:Doors", "--env-arg", "bad=1000/7")
    assert result.code == 1
    assert "KeyError: 'no door" in result.err
