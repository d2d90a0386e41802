"""A run has one model, whatever is behind its server's address."""

import pytest

from tests.helpers import cli, logs
from tests.mock_server import chat

pytestmark = pytest.mark.usefixtures("no_figures")

SMALL = ("--difficulty", "easy", "--seeds", 1, "--tasks", 4, "--window", 1)
LATER = 22  # requests, which is part of the way through the run
FIRST = {"model": "big-0125", "provider": "North", "system_fingerprint": "fp_1"}


def run(mock, out, *flags):
    return cli("run", "--base-url", mock.url, "--model", "big", *SMALL, "--out", out, *flags)


def serve(mock, later, after=0):
    """Answer with the names in FIRST, and after so many requests with those in `later`."""

    def answer(*_):
        if len(mock.requests) <= after:
            return 200, chat("first") | FIRST
        return 200, chat("later") | FIRST | later

    mock.answer = answer


@pytest.mark.parametrize("later", [{"model": "big-0613"}, {"provider": "South"}])
def test_a_change_within_a_launch_or_before_a_resume_stops_the_run(mock, tmp_path, later):
    ((field, name),) = later.items()
    serve(mock, later, after=LATER)
    for _ in ("within the launch", "on resuming"):
        stopped = run(mock, tmp_path)
        assert stopped.code == 1
        assert f"The {field} behind the server changed from {FIRST[field]} to {name}" in stopped.err
        logged = b"".join(logs(tmp_path).values())
        assert (b'"first"' in logged, b'"later"' in logged) == (True, False)
    serve(mock, {})
    assert run(mock, tmp_path).code == 0
    serve(mock, later)
    assert run(mock, tmp_path).code == 0  # A finished run needs no more answers.
    assert cli("ablate", tmp_path, "--arms", "filler", "--base-url", mock.url).code == 1


def test_a_new_fingerprint_or_a_missing_name_is_the_same_model(mock, tmp_path):
    serve(mock, {"system_fingerprint": "fp_2", "model": "", "provider": None}, after=LATER)
    assert run(mock, tmp_path).code == 0
    assert "fp_1, fp_2" in (tmp_path / "run.json").read_text()


@pytest.mark.integration
@pytest.mark.slow
def test_a_separate_writer_is_tied_to_its_model_too(mock, tmp_path):
    writer = ("--writer-model", "scribe", "--writer-base-url", mock.url, "--arms", "empty,cheatsheet")
    command = ("run", "--model", "scripted:follower", *SMALL, *writer, "--out", tmp_path)
    serve(mock, {}, after=1000)
    assert cli(*command).code == 0
    serve(mock, {"model": "big-0613"})
    resumed = cli(*command, "--seeds", 2)
    assert (resumed.code, "changed from big-0125 to big-0613" in resumed.err) == (1, True)
