import json
from textwrap import dedent

import pytest

from tests.helpers import cli


@pytest.fixture(autouse=True)
def _in_a_working_folder(tmp_path, monkeypatch, no_figures):
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")


@pytest.fixture
def write(tmp_path):
    """Write a file in the working folder."""

    def write_file(name, text):
        path = tmp_path / "work" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(dedent(text))
        return path

    return write_file


@pytest.fixture
def run():
    def run_arms(arms, *flags, out="run"):
        size = ("--seeds", 1, "--tasks", 6)
        return cli("run", "--model", "scripted:expert", *size, "--arms", arms, "--out", out, *flags)

    return run_arms


@pytest.fixture
def slots(tmp_path):
    """Return the notes that an arm composed for its last task."""

    def last_notes(arm, out="run"):
        log = tmp_path / "work" / out / "episodes" / arm / "seed-1.jsonl"
        episode = json.loads(log.read_text().splitlines()[-1])
        return list(dict(episode["composed"]).values())

    return last_notes
