"""What a night can bring to a run against a server: an outage, a bad task and a kill."""

import json
import subprocess
import threading

import pytest

from fieldlift.seeding import stable_seed
from tests.helpers import COMMAND, cli, logs
from tests.mock_server import HANG_UP

pytestmark = [pytest.mark.integration, pytest.mark.usefixtures("no_figures")]

MINUTE = 60
BAD_SEED, BAD_TASK = 2, 3
MIDWAY = 60  # requests


def arguments(mock, out):
    served = ("--base-url", mock.url, "--model", "big", "--concurrency", 3)
    return ["run", *served, "--difficulty", "easy", "--seeds", 2, "--tasks", 12, "--json", "--out", out]


def reject_bad_task(number, body):
    is_bad = body["seed"] == stable_seed(BAD_SEED, BAD_TASK, 0, "act") % 2**31
    return (400, {"error": f"Request {number} is malformed."}) if is_bad else None


def test_a_run_survives_an_outage_and_a_bad_task_and_resumes_to_the_same_bytes_after_a_kill(
    mock, clock, tmp_path
):
    mock.trouble = reject_bad_task
    calm = cli(*arguments(mock, tmp_path / "calm")).json()
    assert {(row["seed"], row["task"]) for row in calm["left_out"]} == {(BAD_SEED, BAD_TASK)}
    assert clock.now == 0

    def with_outage(number, body):
        if number < MIDWAY or clock.now >= 10 * MINUTE:
            return reject_bad_task(number, body)
        return HANG_UP if clock.now < 5 * MINUTE else (503, {"error": "Loading the model."})

    mock.requests.clear()
    mock.trouble = with_outage
    survived = cli(*arguments(mock, tmp_path / "outage"))
    assert 10 * MINUTE <= clock.now < 11 * MINUTE
    assert "Waiting for the server" in survived.err and "The server answers again" in survived.err
    assert survived.json()["lifts"] == calm["lifts"]
    assert logs(tmp_path / "outage") == logs(tmp_path / "calm")

    # A real process has the real clock. It is killed while it waits, and then resumed.
    mock.requests.clear()
    mock.headers = {"Retry-After": "600"}
    mock.trouble = lambda number, body: (429, {}) if number > 2 * MIDWAY else reject_bad_task(number, body)
    command = [*COMMAND, *map(str, arguments(mock, tmp_path / "killed"))]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        watchdog = threading.Timer(5 * MINUTE, process.kill)
        watchdog.start()
        was_shown = any(line.startswith("Waiting for the server") for line in process.stderr)
        process.kill()
        watchdog.cancel()
    assert was_shown
    kept = logs(tmp_path / "killed")
    assert b'"fault"' in b"".join(kept.values()) and kept != logs(tmp_path / "calm")

    mock.requests.clear()
    mock.trouble = lambda number, body: (503, {}) if number == 5 else reject_bad_task(number, body)
    assert cli(*arguments(mock, tmp_path / "killed")).json()["lifts"] == calm["lifts"]
    assert logs(tmp_path / "killed") == logs(tmp_path / "calm")


@pytest.mark.parametrize(("minutes", "statuses"), [(45, ["finished"] * 2), (600, ["failed"] * 2)])
def test_a_study_retries_cells_that_an_outage_stopped_at_its_end(mock, clock, tmp_path, minutes, statuses):
    """The first cell is stopped part-way, and the second before it starts."""
    (tmp_path / "study.toml").write_text(
        f'base_url = "{mock.url}"\nmodel = "big"\ndifficulty = "easy"\nseeds = 1\ntasks = 4\n'
        "concurrency = 1\n[grid]\ntemperature = [0.0, 0.5]\n"
    )
    mock.trouble = lambda number, _: HANG_UP if number > 12 and clock.now < minutes * MINUTE else None
    result = cli("study", tmp_path / "study.toml", "--out", tmp_path / "out", "--json")
    cells = json.loads((tmp_path / "out/study.json").read_text())["cells"]
    assert [cell["status"] for cell in cells] == statuses
    assert result.err.count("is tried again at the end of the study") == 2
    assert result.code == any(cell["error"] for cell in cells) == ("failed" in statuses)
    assert clock.now < 65 * MINUTE
