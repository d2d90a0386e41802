import pytest

from fieldlift.config.writer_prompts import read_prompts
from fieldlift.envs.world import World
from tests.helpers import FOLLOWER, cli, logs, played, real_cli
from tests.runner.faults.running import (
    PLUGINS,
    REJECTED,
    TASKS,
    command,
    cut,
    episodes,
    left_out,
    reject,
    run,
)

pytestmark = pytest.mark.usefixtures("no_figures")

BOTH = {(2, 7, "empty"), (2, 7, "growing")}
HUNG = "the environment passed the time limit"
QUICK = ("--step-timeout", 0.4)


@pytest.mark.parametrize(
    ("where", "place"),
    [
        ("task", "at the start"),
        ("start", "at the start"),
        ("first look", "at the start"),
        ("observe", "at step 1"),
        ("act", "at step 2"),
        ("outcome", "at step 2"),
    ],
)
def test_a_task_that_raises_anywhere_is_left_out_and_teaches_nothing(tmp_path, where, place):
    result = run(tmp_path, where=where)
    report = result.json()
    assert left_out(report) == BOTH
    assert {(row["cause"], row["confirmed"]) for row in report["left_out"]} == {
        (f"{place}: the environment raised KeyError", True)
    }
    assert "doors.py, line" in result.err
    stream = episodes(tmp_path, "growing")
    assert (len(stream), stream[7]["memory_events"]) == (TASKS, [])
    assert b"no door" not in b"".join(logs(tmp_path).values())


@pytest.mark.parametrize("where", ["task", "start", "act"])
def test_a_bad_first_task_stops_neither_the_checks_before_a_run_nor_a_plan(tmp_path, where):
    assert left_out(run(tmp_path, bad="1/0", where=where).json()) == {(1, 0, "empty"), (1, 0, "growing")}
    assert cli("plan", *command(bad="1/0", where=where)[1:]).code == 0


def test_a_call_of_exit_costs_only_its_task(tmp_path):
    assert left_out(run(tmp_path, how="exit").json()) == BOTH


@pytest.mark.parametrize("how", ["sleep", "backtrack", "swallow"])
def test_a_task_that_hangs_is_announced_and_left_out_and_parity_does_not_wait_for_it(tmp_path, how):
    result = run(tmp_path, *QUICK, how=how)
    assert {(row["cause"], row["confirmed"]) for row in result.json()["left_out"]} == {
        (f"at step 2: {HUNG}", False)
    }
    assert "Waiting for the environment" in result.err
    again = cli("parity", tmp_path, "--plugin", f"{PLUGINS}:Doors", *QUICK)
    assert again.code == 0
    assert "Waiting" not in again.err


def test_arms_that_take_the_same_actions_wait_for_a_hang_only_once(tmp_path):
    result = run(tmp_path, *QUICK, "--arms", "empty,growing,recent", bad="3/19", where="start", how="sleep")
    assert len(result.json()["left_out"]) == 3
    assert result.err.partition("Run folder")[2].count("Waiting for the environment") == 1


def test_a_slow_step_within_the_limit_counts_and_the_limit_may_change_on_resuming(tmp_path):
    assert run(tmp_path, "--step-timeout", 30, how="slow").json()["left_out"] == []
    assert "already done" in run(tmp_path, "--step-timeout", 60, how="slow").err


def test_a_scorer_that_raises_on_one_question_costs_only_that_question(tmp_path):
    rows = [f"What is {n} + 0?,{n}" for n in range(10)]
    (tmp_path / "q.csv").write_text("\n".join(["question,answer", *rows]))
    flags = ("--dataset", tmp_path / "q.csv", "--scorer", f"{PLUGINS}:picky_scorer", "--seeds", 4)
    result = cli(
        "run", "--env", "qa", "--model", "scripted:expert", *flags, "--out", tmp_path / "r", "--json"
    )
    report = result.json()
    assert [row["cause"] for row in report["left_out"]] == 8 * [
        "at step 1: the environment raised ValueError"
    ]
    assert report["arms"]["empty"]["success"] == 1


@pytest.mark.parametrize(("how", "code"), [("disk", 1), ("interrupt", 130)])
def test_a_full_disk_or_an_interrupt_is_no_bad_task(tmp_path, how, code):
    assert run(tmp_path, bad="3/17", how=how).code == code
    assert b"fault" not in b"".join(logs(tmp_path).values())


def test_a_method_that_raises_is_broken_and_stops_the_run(tmp_path):
    with pytest.raises(KeyError, match="a bug in the method"):
        run(tmp_path, "--arms", f"empty,{PLUGINS}:Broken", bad="none")


@pytest.mark.parametrize("where", ["task", "act"])
def test_every_kind_of_arm_resumes_to_the_same_bytes_after_a_fault(tmp_path, where):
    method = f"{PLUGINS}:Counting"
    arms = f"empty,growing,demos,corrupt,indexed,recent,{method},other-seed@plugin.counting"
    flags = ("--seeds", 2, "--tasks", 12, "--arms", f"{arms},no-experience@plugin.counting")
    assert len(run(tmp_path, *flags, where=where).json()["left_out"]) == 9
    assert episodes(tmp_path, "plugin.counting")[9]["composed"][0][1].endswith("after 0 1 2 3 4 5 6 8.")
    whole = logs(tmp_path)
    cut(tmp_path, 10)
    assert run(tmp_path, *flags, where=where).code == 0
    assert logs(tmp_path) == whole


@pytest.mark.parametrize(("when", "place"), [("recall", "at step 1"), ("settle", "after the last step")])
def test_a_writers_prompt_that_is_too_long_costs_only_its_task(tmp_path, when, place):
    flags = ("--arms", f"empty,{PLUGINS}:Wordy+when={when}")
    (row,) = run(tmp_path, *flags, bad="none").json()["left_out"]
    assert (row["seed"], row["task"], row["confirmed"]) == (2, 7, True)
    assert row["cause"].startswith(f"{place}: the memory writer's prompt and its reply need")
    assert episodes(tmp_path, row["arm"])[7]["memory_events"] == []
    whole = logs(tmp_path)
    cut(tmp_path, 10)
    assert run(tmp_path, *flags, bad="none").code == 0
    assert logs(tmp_path) == whole


def test_a_built_in_method_keeps_nothing_from_a_task_whose_writer_failed(monkeypatch):
    settings = {"seeds": 1, "tasks": 12, "difficulty": "easy", "arms": "summary+by=model", "slot_budget": 200}
    settings["writer_prompts"] = read_prompts(None)
    usual = played(**settings)["summary+by=model", 1]
    task = next(each.task for each in usual if each.writer.calls and each.memory_events)
    reject(monkeypatch, lambda request: (request.task, request.role) == (task, "writer"))
    episode = played(**settings)["summary+by=model", 1][task]
    assert episode.fault == f"after the last step: for the memory's writer, {REJECTED}"
    assert episode.memory_events == ()


def test_a_student_learns_nothing_from_its_teachers_faulty_task(monkeypatch):
    first = iter([True])  # The student waits for its teacher, so the first request is the teacher's.
    reject(monkeypatch, lambda request: request.task == 5 and next(first, False))
    streams = played(
        seeds=1, tasks=8, arms="empty,reasoning-bank+on=empty", writer_prompts=read_prompts(None)
    )
    student = streams["reasoning-bank+on=empty", 1]
    assert streams["empty", 1][5].fault
    assert not any(episode.fault for episode in student)
    assert [episode.task for episode in student if not episode.writer.calls] == [5]


def test_delayed_feedback_skips_the_faulty_task_and_still_delivers_the_others(tmp_path, monkeypatch):
    monkeypatch.setattr(World, "settled_after", lambda _, index: (index - 2,) if index >= 2 else ())
    reject(monkeypatch, lambda request: request.task == 5)
    flags = ("run", *FOLLOWER, "--seeds", 1, "--tasks", 12, "--arms", "empty,recent,demos@recent")
    assert cli(*flags, "--out", tmp_path).code == 0
    stream = episodes(tmp_path, "recent", 1)
    added = {each["task"]: e["id"] for each in stream for e in each["memory_events"] if e["op"] == "add"}
    assert added == {task + 2: f"d{task}" for task in range(10) if task != 5}
    whole = logs(tmp_path)
    cut(tmp_path, 6)
    assert cli(*flags, "--out", tmp_path).code == 0
    assert logs(tmp_path) == whole


@pytest.mark.integration
def test_an_exact_run_leaves_out_the_same_task(tmp_path, tiny, monkeypatch):
    monkeypatch.setattr("fieldlift.runner.exact.in_child", lambda work, *arguments, log: work(*arguments))
    report = run(tmp_path, "--model", tiny("qwen3"), "--exact", "--seeds", "2-2", "--tasks", 10).json()
    assert (left_out(report), report["parity"]["verdict"]) == (BOTH, "identical")


@pytest.mark.integration
@pytest.mark.parametrize(("where", "how"), [("start", "raise"), ("outcome", "raise"), ("act", "sleep")])
def test_a_simulators_process_gives_the_same_log(tmp_path, where, how):
    for workers in (0, 1):
        result = run(
            tmp_path / str(workers), "--step-timeout", 1, "--env-workers", workers, where=where, how=how
        )
        assert left_out(result.json()) == BOTH
        assert ("on one step of task 7 of seed 2" in result.err) == (how == "sleep")
    assert logs(tmp_path / "0") == logs(tmp_path / "1")


@pytest.mark.integration
@pytest.mark.slow
@pytest.mark.parametrize("workers", [0, 1])
def test_a_step_that_cannot_be_interrupted_costs_its_process_and_not_the_run(tmp_path, workers):
    flags = ("--step-timeout", 1, "--env-workers", workers, "--arms", "empty")
    report = real_cli(*command(*flags, bad="3/19", how="stubborn"), "--out", tmp_path, "--json").json()
    assert [row["cause"] for row in report["left_out"]] == [f"at step 2: {HUNG}"]
