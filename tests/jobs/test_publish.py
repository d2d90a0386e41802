"""These tests use the real W&B client offline, and read what it would upload from its log."""

import json
import shutil
from pathlib import Path

import pytest

from tests.helpers import FOLLOWER, cli, rewrite

pytestmark = [pytest.mark.integration, pytest.mark.figures]


@pytest.fixture(autouse=True)
def offline(tmp_path, monkeypatch):
    monkeypatch.setenv("WANDB_MODE", "offline")
    for name in ("DIR", "DATA_DIR", "CACHE_DIR", "CONFIG_DIR"):
        monkeypatch.setenv(f"WANDB_{name}", str(tmp_path))


def records(path):
    """The log is in LevelDB's format: blocks of 32 KiB, with a 7-byte header before each piece."""
    from wandb.proto.wandb_internal_pb2 import Record

    data, place, pieces = path.read_bytes(), 7, b""
    while place < len(data):
        if (left := -place % 2**15) < 7:
            place += left
        size, kind = int.from_bytes(data[place + 4 : place + 6], "little"), data[place + 6]
        pieces += data[place + 7 : place + 7 + size]
        place += 7 + size
        if kind in (1, 4):
            yield Record.FromString(pieces)
            pieces = b""


def sent(tmp_path):
    (path,) = tmp_path.glob("wandb/offline-run-*/*.wandb")

    def items(listed):
        return {item.key or ".".join(item.nested_key): json.loads(item.value_json) for item in listed}

    found = {"config": {}, "summary": {}, "history": [], "artifacts": [], "files": path.parent / "files"}
    for record in records(path):
        found["config"] |= items(record.run.config.update)
        found["summary"] |= items(record.summary.update)
        if record.HasField("history"):
            found["history"].append(items(record.history.item))
        if record.HasField("artifact"):
            found["artifacts"].append(record.artifact)
    return found


def break_parity(folder):
    rewrite(folder / "calls/growing/seed-1.jsonl", lambda lines: lines[3]["calls"][0].update(prompt="other"))
    assert cli("parity", folder).code == 3


def test_a_run_sends_its_config_curves_table_figures_verdict_and_field(tmp_path):
    run = ("run", *FOLLOWER, "--seeds", 3, "--tasks", 40, "--out", tmp_path / "run")
    report, found = cli(*run, "--wandb", "--json").json(), sent(tmp_path)
    assert (found["config"]["model"], found["summary"]["parity"]) == ("scripted:follower", "not needed")
    assert found["summary"]["lift over empty/growing"] == report["lifts"][0]["mean_pp"]
    assert "not a language model" in found["summary"]["stamps"][0]

    curve = {row["task"]: row["rolling success/growing"] for row in found["history"] if "task" in row}
    streams = (path.read_text().splitlines()[-13:] for path in tmp_path.glob("run/episodes/growing/*"))
    middle = sorted(sum(json.loads(line)["success"] for line in stream) for stream in streams)[1]
    assert (list(curve), curve[40]) == (list(range(13, 41)), pytest.approx(middle / 13))

    (table,) = found["files"].glob("media/table/*")
    assert json.loads(table.read_text())["data"] == [
        [row["seed"], *row["success"].values()] for row in report["per_seed"]
    ]
    assert len(list(found["files"].glob("media/images/figures/*.png"))) == 5
    ((entry,),) = [a.manifest.contents for a in found["artifacts"] if a.type == "field"]
    assert Path(entry.local_path).read_text() == cli("export", tmp_path / "run").out


def test_if_parity_failed_only_the_config_and_the_parity_result_are_sent(finished, tmp_path):
    break_parity(finished)
    assert cli("report", finished, "--wandb").code == 3
    found = sent(tmp_path)
    summary = {name: value for name, value in found["summary"].items() if not name.startswith("_")}
    assert (summary, found["history"], found["artifacts"]) == ({"parity": "failed"}, [], [])
    assert found["config"]["tasks"] == 40

    shutil.rmtree(tmp_path / "wandb")
    assert cli("report", finished, "--wandb", "--allow-unverified").code == 0
    found = sent(tmp_path)
    names = [name for row in [found["summary"], *found["history"]] for name in row if "growing" in name]
    assert names and all(name.startswith("UNVERIFIED") for name in names)


def test_a_failure_or_a_missing_client_is_only_a_warning(finished, monkeypatch):
    monkeypatch.setenv("WANDB_PROJECT", "no/such?name")
    result = cli("report", finished, "--wandb")
    assert (result.code, "didn't reach Weights & Biases" in result.err, "lift" in result.out) == (
        0,
        True,
        True,
    )
    monkeypatch.setattr("fieldlift.jobs.publish.find_spec", lambda _: None)
    result = cli("report", finished, "--wandb")
    assert (result.code, "pip install 'fieldlift[wandb]'" in result.err) == (0, True)


def test_the_command_that_is_suggested_keeps_an_unverified_run_reportable(tmp_path, monkeypatch):
    monkeypatch.setattr("fieldlift.jobs.publish.find_spec", lambda _: None)
    flags = ("--wandb", "--allow-unverified")
    result = cli("run", *FOLLOWER, "--seeds", 2, "--tasks", 4, "--out", tmp_path, *flags)
    assert f"report {tmp_path} --wandb --allow-unverified`" in result.err
