import json
import os
import resource
import shutil
import signal
import subprocess
import tempfile
import time
from itertools import count
from pathlib import Path

import psutil
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from fieldlift.models.scripted import ScriptedEngine
from scripts.kill_runs import main as kill_runs
from tests.helpers import COMMAND, FOLLOWER, cli, logs

pytestmark = pytest.mark.usefixtures("no_figures")

LONG = ("run", *FOLLOWER, "--seeds", 2, "--tasks", 250)
MIXED = ("run", *FOLLOWER, "--drift", "--seeds", 1, "--tasks", 16, "--slot-budget", 150)
MIXED += ("--arms", "trajectory-notes+every=4+budget=6,indexed,corrupt@indexed")


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("undisturbed")
    assert cli(*LONG, "--out", folder).code == 0
    return logs(folder)


def heed_ctrl_c():
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # a shell's background job inherits "ignore"


def started(folder, before=heed_ctrl_c):
    command = [*COMMAND, *map(str, LONG), "--out", folder]
    return subprocess.Popen(command, stderr=subprocess.PIPE, text=True, preexec_fn=before)


def resumes(folder, undisturbed):
    assert logs(folder) != undisturbed
    assert cli(*LONG, "--out", folder).code == 0
    return logs(folder) == undisturbed


@pytest.mark.integration
@pytest.mark.parametrize(
    ("who", "stop", "code", "message"),
    [
        ("run", signal.SIGKILL, -9, ""),
        ("run", signal.SIGINT, 130, "Interrupted"),
        ("run", signal.SIGTERM, 130, "Interrupted"),
        ("worker", signal.SIGKILL, 1, "most likely for memory"),
    ],
)
def test_a_stopped_run_leaves_no_worker_and_resumes_to_the_same_bytes(
    undisturbed, tmp_path, who, stop, code, message
):
    with started(tmp_path) as process:
        stream = tmp_path / "episodes/growing/seed-1.jsonl"
        while not (stream.exists() and stream.stat().st_size > 20_000):
            assert process.poll() is None
            time.sleep(0.005)
        (worker,) = psutil.Process(process.pid).children()
        (process if who == "run" else worker).send_signal(stop)
        error = process.stderr.read()
    assert (process.returncode, message in error, "Traceback" in error) == (code, True, False)
    psutil.wait_procs([worker], timeout=2)
    assert not worker.is_running() or worker.status() == psutil.STATUS_ZOMBIE
    assert resumes(tmp_path, undisturbed)


@pytest.mark.integration
@pytest.mark.slow
def test_a_run_with_no_room_to_write_says_so_and_resumes(undisturbed, tmp_path):
    with started(tmp_path, lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))) as process:
        error = process.stderr.read()
    assert (process.returncode, "Free some disk space" in error, "Traceback" in error) == (1, True, False)
    assert resumes(tmp_path, undisturbed)


def test_an_engine_that_fails_part_way_loses_only_the_tasks_in_flight(undisturbed, tmp_path, monkeypatch):
    score, rounds = ScriptedEngine.score, count()

    def runs_out(engine, queries):
        if next(rounds) == 30:
            raise MemoryError
        return score(engine, queries)

    with monkeypatch.context() as failing, pytest.raises(MemoryError):
        failing.setattr(ScriptedEngine, "score", runs_out)
        cli(*LONG, "--out", tmp_path)
    assert all(data and undisturbed[name].startswith(data) for name, data in logs(tmp_path).items())
    assert resumes(tmp_path, undisturbed)


@pytest.mark.slow
@pytest.mark.integration
def test_a_run_that_is_killed_at_random_moments_resumes_to_the_same_bytes(tmp_path):
    assert kill_runs(3, tmp_path, (" ".join(map(str, MIXED[1:])),)).total() == 3


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("mixed")
    assert cli(*MIXED, "--out", folder).code == 0
    return folder


@settings(max_examples=12, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.floats(0, 1), min_size=3, max_size=3), st.lists(st.floats(0, 1), min_size=3, max_size=3))
def test_streams_cut_at_any_byte_resume_to_the_same_bytes(mixed, shares, further):
    with tempfile.TemporaryDirectory() as scratch:
        folder = shutil.copytree(mixed, Path(scratch, "run"))
        for path, share, more in zip(sorted(folder.glob("episodes/*/*")), shares, further, strict=True):
            os.truncate(path, int(path.stat().st_size * share))
            calls = folder / "calls" / path.parent.name / path.name
            written = sum(map(len, calls.read_bytes().splitlines(True)[: path.read_bytes().count(b"\n")]))
            os.truncate(calls, written + int((calls.stat().st_size - written) * more))  # they go first
        assert cli(*MIXED, "--out", folder).code == 0
        assert logs(folder) == logs(mixed)


def test_a_run_resumed_on_other_versions_says_so(finished):
    manifest = json.loads((finished / "run.json").read_text())
    manifest["launches"][0]["machine"]["python"] = "3.11.0"
    (finished / "run.json").write_text(json.dumps(manifest))
    result = cli("run", *FOLLOWER, "--seeds", 4, "--tasks", 40, "--out", finished)
    assert "Parts of the run had another python: 3.11.0, then 3." in result.prose
