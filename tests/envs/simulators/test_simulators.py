import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

from fieldlift.config.loading import build_config, merge_settings
from fieldlift.envs.simulators import remote
from fieldlift.envs.simulators.managed import close_environments, simulated_ahead
from fieldlift.errors import FieldliftError
from fieldlift.executors.child import in_child
from fieldlift.resolve.pipeline import resolve
from fieldlift.resolve.resolved import Resolved
from fieldlift.runner import worker
from tests.helpers import cli, logs, played, success

SIGNS = Path(__file__).with_name("signs.py")
ARMS = "empty,growing,recent,controls"


@pytest.fixture(autouse=True)
def _closed():
    close_environments()
    yield
    close_environments()


def settings(name, diary=None, **more):
    given = {"env": f"{SIGNS}:{name}", "seeds": 2, "tasks": 20, "env_args": {"diary": diary and str(diary)}}
    return merge_settings(given | {"model": "scripted:expert"} | more)


def diaries(folder):
    return {path.name: path.read_text().splitlines() for path in folder.glob("*-*")}


def count(folder, event):
    return sum(events.count(event) for events in diaries(folder).values())


def test_one_simulator_wins_every_task_in_every_arm_and_still_batches():
    config = build_config(settings("OneSimulator", arms=ARMS, model="scripted:follower"))
    rounds = list(worker.work(config, [worker.Start(id) for id in config.streams], {}))
    streams = played(**settings("OneSimulator", arms=ARMS))
    assert {arm: success(streams, arm) for arm, _ in streams} == dict.fromkeys(config.arms, 100)
    assert max(sum(id == config.streams[0] for id, _ in each.played) for each in rounds) > 1


def test_overlapping_episodes_equal_those_played_one_at_a_time():
    given = settings("OneSimulator", model="scripted:random")
    alone = played(**given, window=1)
    assert played(**given) == alone
    assert played(**settings("FalseClaim", model="scripted:random")) != alone


def test_the_pool_is_bounded_and_every_instance_is_closed_once(tmp_path, monkeypatch):
    monkeypatch.setattr(worker, "SIMULATORS", 8)
    played(**settings("OneSimulator", tmp_path, tasks=100))
    assert len(diaries(tmp_path)) == 8 + 2  # Each seed has one more, which only describes the tasks.
    for events in diaries(tmp_path).values():
        assert (events.count("close"), events[-1]) == (1, "close")


@pytest.mark.parametrize(
    ("name", "given", "window"), [("Large", {}, 1), ("Large", {"window": 5}, 5), ("OneSimulator", {}, 16)]
)
def test_large_instances_lower_the_default_window(name, given, window):
    # As in a run, a new process measures. In this one, an instance may fit in memory that other tests freed.
    (resolved,) = in_child(resolve, Resolved(build_config(settings(name, seeds=10, **given))), log=None)
    assert resolved.config.window == window
    assert any("so --window is 1." in note for note in resolved.notes) == (window == 1)


def test_an_abandoned_attempt_returns_its_instance(tmp_path):
    env = build_config(settings("OneSimulator", tmp_path)).environment(1)
    live = env.start(0)
    before = live.observe()
    for index in range(1, 10):
        env.start(index).observe(), env.first_observation(index), env.task(index)
    assert (live.observe(), len(diaries(tmp_path))) == (before, 3)


@pytest.mark.integration
def test_parallel_simulators_give_the_same_logs_and_are_closed(tmp_path, no_figures):
    def run(out, *flags):
        flags += (
            "--model",
            "scripted:random",
            "--arms",
            "empty,growing,own-demos",
            "--seeds",
            2,
            "--tasks",
            8,
        )
        result = cli("run", "--env", f"{SIGNS}:Slow", "--env-arg", f"diary={tmp_path}", *flags, "--out", out)
        assert result.code == 0, result.err
        return logs(out)

    serial = run(tmp_path / "serial", "--env-workers", 0)
    assert {name.partition("-")[0] for name in diaries(tmp_path)} == {str(os.getpid())}
    assert run(tmp_path / "parallel", "--env-workers", 2) == serial != {}
    close_environments()
    assert len({name.partition("-")[0] for name in diaries(tmp_path)}) >= 3
    assert {events[-1] for events in diaries(tmp_path).values()} == {"close"}


@pytest.mark.integration
def test_arms_controls_and_replays_share_a_slow_simulators_steps(tmp_path):
    given = settings("Slow", tmp_path, arms=ARMS, model="scripted:random", env_workers=1)
    streams = played(**given)
    assert count(tmp_path, "start") == 2 * 20
    env = build_config(given).environment(1)
    for episode in simulated_ahead(env, streams["empty", 1]):
        attempt = env.start(episode.task)
        assert [attempt.act(step.action) for step in episode.steps] == [step.result for step in episode.steps]
        assert attempt.outcome() == episode.outcome
    assert count(tmp_path, "start") == 3 * 20


@pytest.mark.integration
def test_the_expert_wins_on_a_slow_simulator_whose_cache_is_too_small(monkeypatch):
    monkeypatch.setattr(remote, "CACHED_STEPS", 5)
    streams = played(**settings("Slow", arms=ARMS, env_workers=1))
    assert {success(streams, arm) for arm, _ in streams} == {100}


@pytest.mark.integration
@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("Raises", r"failed on task 0 of seed 1 at .*signs.py, line \d+ \(KeyError: 'no such door'\)"),
        ("Dies", "died with exit status 7"),
        ("Unseeded", "not deterministic: after 0 steps of task 0"),
    ],
)
def test_a_fault_in_a_simulators_process_is_named(name, message):
    env = build_config(settings(name)).environment(1)
    env.first_observation(0)
    attempt = env.start(0)
    attempt.observe()
    with pytest.raises(FieldliftError, match=message):
        attempt.act("left")


PARENT = """
import json, signal, sys
signal.signal(signal.SIGINT, signal.default_int_handler)  # A shell's background job starts by ignoring it.
from fieldlift.config.loading import build_config
from fieldlift.executors.child import in_child
from fieldlift.runner.worker import Start, work
config = build_config(json.loads(sys.argv[1]))
list(in_child(work, config, [Start(id) for id in config.streams], {}, log=None))
"""


def alive(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@pytest.mark.integration
@pytest.mark.parametrize(
    ("victim", "sent", "workers"),
    [
        ("parent", signal.SIGKILL, 0),
        ("worker", signal.SIGKILL, 0),
        pytest.param("parent", signal.SIGINT, 0, marks=pytest.mark.slow),
        pytest.param("parent", signal.SIGKILL, 1, marks=pytest.mark.slow),
        pytest.param("worker", signal.SIGKILL, 1, marks=pytest.mark.slow),
    ],
)
def test_no_process_outlives_a_killed_run(tmp_path, victim, sent, workers):
    given = settings("StartsProcesses", tmp_path, seeds=1, tasks=1, arms="empty", env_workers=workers)
    with subprocess.Popen([sys.executable, "-c", PARENT, json.dumps(given)]) as parent:
        wait_until(lambda: count(tmp_path, "hanging"))
        events = [event for each in diaries(tmp_path).values() for event in each]
        pids = [int(event[4:]) for event in events if event.startswith("pid")]
        assert list(map(alive, pids)) == [True] * 4
        (child,) = psutil.Process(parent.pid).children()
        os.kill(parent.pid if victim == "parent" else child.pid, sent)
        wait_until(lambda: not any(map(alive, [*pids, child.pid])))
    if (victim, workers) == ("parent", 0):
        assert count(tmp_path, "close") == count(tmp_path, "new")


@pytest.mark.integration
@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("FalseClaim", "declares independent_attempts, but they affect each other"),
        ("SharedByInstances", "Its instances share a simulator"),
        ("Unseeded", "Not deterministic"),
        ("OneSimulator", ""),
    ],
)
def test_the_check_finds_what_a_pool_cannot_fix(name, message, tmp_path, monkeypatch):
    monkeypatch.setattr("fieldlift.jobs.conformance.in_child", lambda work, *given, log: work(*given))
    result = cli("check", "--env", f"{SIGNS}:{name}", "--env-arg", f"diary={tmp_path}", "--tasks", 6)
    assert (result.code, message in result.err) == (bool(message), True), result.err
    assert count(tmp_path, "start")
