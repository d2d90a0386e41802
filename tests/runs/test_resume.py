import json
import os

import pytest

from fieldlift.runs.locking import locked
from tests.helpers import FOLLOWER, cli, lines, logs, real_cli, rewrite

pytestmark = pytest.mark.usefixtures("no_figures")

SAME = ("run", *FOLLOWER, "--seeds", 3, "--tasks", 40)


@pytest.mark.integration
@pytest.mark.slow
def test_a_stream_is_the_same_bytes_alone_and_under_another_hash_seed(finished, tmp_path):
    for hash_seed in ("1", "2"):
        alone = tmp_path / hash_seed
        arguments = ("run", *FOLLOWER, "--seeds", "2-2", "--arms", "growing", "--tasks", 40, "--out", alone)
        assert real_cli(*arguments, env={**os.environ, "PYTHONHASHSEED": hash_seed}).code == 0
        assert len(logs(alone)) == 2
        assert logs(alone).items() <= logs(finished).items()


@pytest.mark.parametrize(("episodes", "calls"), [(0.5, 1), (0.31, 0.77), (0, 0.2), (0.999, 1)])
def test_torn_lines_and_calls_without_their_episode_are_done_again(finished, episodes, calls):
    whole = logs(finished)
    for kind, share in [("episodes", episodes), ("calls", calls)]:
        path = finished / kind / "growing/seed-2.jsonl"
        os.truncate(path, int(path.stat().st_size * share))
    assert cli(*SAME, "--out", finished).code == 0
    assert logs(finished) == whole


def test_a_finished_run_starts_no_engine(finished):
    assert "240 of 240 tasks are already done" in cli(*SAME, "--out", finished).err
    assert len(json.loads((finished / "run.json").read_text())["launches"]) == 1


def test_more_seeds_and_arms_extend_a_run_and_the_report_says_so(finished, tmp_path):
    grown = tmp_path / "grown"
    assert cli(*SAME, "--seeds", 2, "--arms", "empty", "--out", grown).code == 0
    assert "Seeds added after the run began: 3." in cli(*SAME, "--arms", "growing", "--out", grown).prose
    assert logs(grown) == logs(finished)


@pytest.mark.parametrize(
    ("flag", "value", "named"),
    [
        ("--temperature", 0.7, "temperature was 0.3 and is now 0.7"),
        ("--tasks", 50, "tasks was 40"),
        ("--k", 3, "k was"),
    ],
)
def test_a_changed_setting_is_refused_by_name(finished, flag, value, named):
    before = logs(finished), (finished / "run.json").read_text()
    result = cli(*SAME, flag, value, "--out", finished)
    assert result.code == 2
    assert named in result.err
    assert (logs(finished), (finished / "run.json").read_text()) == before


def test_the_default_folder_resumes_for_the_same_command_only(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cli(*SAME)
    assert "already done" in cli(*SAME).err
    assert cli(*SAME, "--k", 1).code == 0
    assert cli(*SAME, "--seeds", "1000-1001", "--json").json()["seeds"] == [1000, 1001]
    assert len(list(tmp_path.glob("runs/*"))) == 3


def test_leaving_the_seeds_out_does_not_extend_a_run(finished):
    assert cli("run", *FOLLOWER, "--tasks", 40, "--out", finished, "--json").json()["seeds"] == [1, 2, 3]


@pytest.mark.parametrize("damage", [lambda rows: ["{oops", *rows], lambda rows: rows[1:]])
@pytest.mark.parametrize("verb", [(*SAME, "--out"), ("report",), ("show",)])
def test_damage_in_the_middle_is_named_by_file_and_line(finished, verb, damage):
    path = finished / "episodes/growing/seed-1.jsonl"
    rows = path.read_text().splitlines()
    path.write_text("\n".join([*rows[:4], *damage(rows[4:]), ""]))
    before = logs(finished)
    result = cli(*verb, finished)
    assert result.code == 2
    assert f"{path}, line 5" in result.err
    assert logs(finished) == before


@pytest.mark.parametrize("name", ["calls/growing/seed-2.jsonl", "look-up/episodes/growing/seed-2.jsonl"])
def test_a_line_missing_from_the_calls_or_the_look_up_is_named_too(tmp_path, name, monkeypatch):
    run = ("run", "--model", "scripted:blind", "--arms", "empty,growing,filler", "--seeds", 2, "--tasks", 8)
    assert cli(*run, "--out", tmp_path).code == 0
    rewrite(tmp_path / name, lambda rows: rows.pop(4))
    monkeypatch.undo()  # it is the page that reads the calls
    report = cli("report", "--allow-unverified", tmp_path)
    if name.startswith("look-up"):
        assert (report.code, "look-up agent's result is not shown" in report.prose) == (0, True)
    else:
        assert f"{tmp_path / name}, line 5" in report.err
    assert f"{tmp_path / name}, line 5" in cli(*run, "--out", tmp_path).err


def test_episodes_that_outlived_their_calls_are_set_aside_and_done_again(finished):
    whole = logs(finished)
    for kind, count in [("episodes", 20), ("calls", 10)]:
        path = finished / kind / "growing/seed-2.jsonl"
        path.write_text("".join(path.read_text().splitlines(True)[:count]))
    assert "not in calls/" in cli("show", finished, "--seed", 2, "--task", 19).out
    assert "resumes from task 10" in cli(*SAME, "--out", finished).err
    assert logs(finished) == whole
    assert [len(lines(path)) for path in finished.glob("episodes/*/*.set-aside")] == [20]


def test_a_name_that_is_not_utf_8_is_escaped_in_the_command_and_refused_for_the_folder(tmp_path):
    odd = tmp_path / os.fsdecode(b"caf\xe9.toml")
    assert "is not UTF-8" in cli(*SAME, "--out", odd).err
    odd.write_text("k = 3")
    assert cli("run", odd, *SAME[1:], "--out", tmp_path / "run").code == 0
    (launch,) = json.loads((tmp_path / "run/run.json").read_text())["launches"]
    assert r"caf\udce9.toml" in launch["command"]
    assert launch["machine"]["processor"]


def test_a_folder_that_is_not_ours_is_left_alone(tmp_path):
    (tmp_path / "thesis.tex").write_text("mine")
    assert "not a run folder" in cli(*SAME, "--out", tmp_path).err
    assert [path.name for path in tmp_path.iterdir()] == ["thesis.tex"]


@pytest.mark.integration
def test_a_second_process_is_refused(finished):
    with locked(finished):
        result = real_cli(*SAME, "--out", finished)
    assert (result.code, "Another fieldlift" in result.err) == (2, True)


def test_a_newer_format_is_refused(finished):
    (finished / "run.json").write_text('{"format": 99}')
    assert "has format 99" in cli("report", finished).err


def test_an_episode_line_keeps_the_contract_and_holds_no_float(finished):
    path = finished / "episodes/growing/seed-1.jsonl"
    episodes = lines(path)
    assert [episode["task"] for episode in episodes] == list(range(40))
    last = next(e for e in reversed(episodes) if e["memory_events"] and e["retrieved"])
    assert last.keys() >= {"task_id", "key", "success", "cost", "optimal_cost", "memory_tokens", "steps"}
    assert list(last["key"]) == ["family", "direction", "session", "streak"]
    assert last["memory_events"][0].keys() >= {"op", "id", "key", "text"}
    assert last["memory_tokens"] > 0
    for line in path.read_text().splitlines():
        json.loads(line, parse_float=pytest.fail)
