import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import fieldlift
from fieldlift import plugins
from tests.helpers import FOLLOWER, cli, lines, logs, real_cli

pytestmark = [pytest.mark.integration, pytest.mark.usefixtures("no_figures")]

ROOT = Path(__file__).parents[2]
FAULTY = ROOT / "tests/field/methods/faulty.py"
SMALL = (*FOLLOWER, "--seeds", 2, "--tasks", 30)
LAST_WIN = """
from fieldlift import transcript

class LastWin:
    def __init__(self, most=1):
        self.most = most

    def recall(self, task, field):
        return [d for d in reversed(field.deposits()) if d.key == task.key][: self.most]

    def settle(self, experience, field):
        if experience.success:
            field.add(transcript(experience))
"""


@pytest.fixture(autouse=True)
def _as_in_a_new_process():
    plugins.load.cache_clear()


@pytest.fixture
def source(tmp_path):
    (tmp_path / "My Memory.py").write_text(LAST_WIN)
    return f"{tmp_path}/My Memory.py:LastWin"


def tear(stream):
    stream.write_bytes(stream.read_bytes()[: stream.stat().st_size // 2])


@pytest.mark.slow
def test_the_examples_are_short_and_run_together(tmp_path):
    for name in ("last_lesson.py", "sorting.py"):
        assert len((ROOT / "examples" / name).read_text().splitlines()) < 60
    arms = ["empty", "growing", "controls", f"{ROOT}/examples/last_lesson.py:LastLesson+words=5"]
    env = f"{ROOT}/examples/sorting.py:Sorting"
    report = fieldlift.run(out=tmp_path, env=env, model="scripted:follower", arms=arms, seeds=4, tasks=60)
    assert report["ablations"][0]["verdict"]["code"] == "relevant-experience"
    assert "In at most 5 words" in (tmp_path / "calls/plugin.last-lesson+words=5/seed-1.jsonl").read_text()
    assert fieldlift.report(tmp_path) == report
    frame = fieldlift.load(tmp_path)
    means = frame.groupby("arm").success.mean()
    assert 100 * (means["growing"] - means["empty"]) == pytest.approx(report["lifts"][0]["mean_pp"])
    assert set(frame.key_colour) <= {"red", "green", "blue", "yellow", "black", "white"}


def test_a_data_frame_is_behind_the_parity_gate_too(finished):
    (finished / "calls/growing/seed-1.jsonl").write_text("")
    cli("parity", finished)
    with pytest.raises(fieldlift.ParityNotMet):
        fieldlift.load(finished)
    assert len(fieldlift.load(finished, allow_unverified=True)) == 2 * 3 * 40


@pytest.mark.slow
def test_a_plug_in_from_an_installed_package_runs_resumes_gets_controls_and_may_not_change(
    tmp_path, monkeypatch
):
    (tmp_path / "project/mine").mkdir(parents=True)
    (tmp_path / "project/mine/__init__.py").write_text("from mine.memory import LastWin")
    (tmp_path / "project/mine/memory.py").write_text(LAST_WIN)
    (tmp_path / "project/pyproject.toml").write_text(
        '[project]\nname = "mine"\nversion = "1"\n'
        '[project.entry-points."fieldlift.methods"]\nlast-win = "mine:LastWin"\n'
        '[build-system]\nrequires = ["hatchling"]\nbuild-backend = "hatchling.build"\n'
    )
    install = (
        "install",
        "--quiet",
        "--no-build-isolation",
        "--no-index",
        "--target",
        tmp_path / "site",
        tmp_path / "project",
    )
    subprocess.run([sys.executable, "-m", "pip", *install], check=True, capture_output=True)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"), prepend=":")

    run = ("run", *SMALL, "--arms", "empty,last-win,controls@last-win", "--out", tmp_path / "run")
    first = real_cli(*run)
    assert "shuffled is left out for plugin.last-win" in first.err
    assert "corrupt@plugin.last-win" in first.out
    whole = logs(tmp_path / "run")
    tear(tmp_path / "run/episodes/plugin.last-win/seed-1.jsonl")
    assert real_cli(*run).code == 0
    assert logs(tmp_path / "run") == whole
    (tmp_path / "site/mine/memory.py").write_text(LAST_WIN.replace("most=1", "most=2"))
    refused = real_cli(*run)
    assert (refused.code, "code of plugin.last-win has changed" in refused.err) == (2, True)


def test_a_file_may_move_but_not_change(source, tmp_path):
    run = ("run", *SMALL, "--out", tmp_path / "run", "--arms")
    assert cli(*run, f"empty,{source},{source}+most=2").code == 0
    assert (
        max(len(e["retrieved"]) for e in lines(tmp_path / "run/episodes/plugin.last-win+most=2/seed-1.jsonl"))
        == 2
    )
    shutil.move(tmp_path / "My Memory.py", tmp_path / "moved.py")
    assert cli(*run, f"empty,{tmp_path}/moved.py:LastWin").code == 0
    (tmp_path / "moved.py").write_text(LAST_WIN + "# edited")
    plugins.load.cache_clear()
    assert "has changed since the run began" in cli(*run, f"empty,{tmp_path}/moved.py:LastWin").err


def test_a_folder_runs_no_code_that_it_names(source, tmp_path):
    env = f"{ROOT}/examples/sorting.py:Sorting"
    folder = tmp_path / "run"
    cli(
        "run",
        "--model",
        "scripted:follower",
        "--env",
        env,
        "--tasks",
        9,
        "--arms",
        f"empty,{source}",
        "--out",
        folder,
    )
    (tmp_path / "My Memory.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    plugins.load.cache_clear()
    assert [cli(verb, folder).code for verb in ("report", "show", "export")] == [0, 0, 0]
    assert "never trusted" in cli("parity", folder).err
    assert "never trusted" in cli("ablate", folder, "--arms", "filler@plugin.last-win").err
    assert not (tmp_path / "ran").exists()
    (tmp_path / "My Memory.py").write_text(LAST_WIN)
    assert cli("ablate", folder, "--arms", f"filler@{source}", "--plugin", env).code == 0
    assert cli("parity", folder, "--plugin", env, "--plugin", source).code == 0


@pytest.mark.parametrize(
    ("flag", "value", "message"),
    [
        ("--arms", "nowhere.py:Memory", "no plug-in file"),
        ("--arms", f"{FAULTY}", "needs the class too"),
        ("--arms", f"{FAULTY}:Absent", "defines no Absent"),
        ("--arms", f"{FAULTY}:NoKey", "has no recall()"),
        ("--arms", f"{FAULTY}:Idle+size2=3", "don't fit its class"),
        ("--arms", f"{FAULTY}:Idle,shuffled@{FAULTY}:Idle", "can't be matched"),
        ("--arms", f"{FAULTY}:ReturnsText", "must return a list"),
        ("--arms", f"{FAULTY}:AddsInRecall", "Only settle may"),
        ("--arms", f"{FAULTY}:ReturnsALesson", "Use field.add"),
        ("--arms", f"{FAULTY}:KeepsAFloat", "weight is 0.5"),
        ("--arms", f"{FAULTY}:Sleeps", "other than field.write"),
        ("--env", f"{FAULTY}:Idle", "has no task()"),
        ("--env", f"{FAULTY}:NoKey", "a key and a text"),
        ("--env", f"{FAULTY}:OffersOthers", "doesn't list there"),
        ("--env", f"{FAULTY}:FreeOfCost", "whole-number costs above 0"),
    ],
)
def test_a_faulty_plug_in_gets_a_message_that_names_the_fault(tmp_path, flag, value, message):
    result = cli(
        "run", "--model", "scripted:follower", "--seeds", 1, "--tasks", 2, flag, value, "--out", tmp_path
    )
    assert (result.code, message in result.err) == (2, True), result.err


def saying(tmp_path, body):
    (tmp_path / "says.py").write_text(
        LAST_WIN + f"\nclass Says(LastWin):\n    def recall(self, task, field):\n        {body}\n"
    )
    plugins.load.cache_clear()
    return f"{tmp_path}/says.py:Says"


def first_prompt(folder, arm):
    return lines(folder / "calls" / arm / "seed-1.jsonl")[0]["calls"][0]["prompt"]


def test_corrupt_swaps_actions_however_they_are_written_and_keeps_repeats(tmp_path):
    arm = saying(tmp_path, 'return ["[Use DOCK.]"] * 40')
    cli(
        "run",
        *SMALL,
        "--tasks",
        1,
        "--arms",
        f"{arm},corrupt@{arm},irrelevant@{arm}",
        "--out",
        tmp_path / "run",
    )
    prompt = first_prompt(tmp_path / "run", "corrupt@plugin.says")
    assert ("DOCK" in prompt, prompt.count("[Use ")) == (False, 40)
    (long,) = lines(tmp_path / "run/episodes/irrelevant@plugin.says/seed-1.jsonl")
    assert long["slot"]["padding_tokens"] < 12 < 240 < long["memory_tokens"]


def test_faithfulness_is_withheld_where_there_was_nothing_to_swap(tmp_path):
    arm = saying(tmp_path, 'return ["Take care."]')
    result = cli(
        "run", *SMALL, "--tasks", 3, "--arms", f"empty,{arm},corrupt@{arm}", "--out", tmp_path / "run"
    )
    assert "no action to swap in 100%" in result.prose
    assert "no sign that the agent acts" not in cli("report", tmp_path / "run").out
    assert fieldlift.report(tmp_path / "run")["leaderboard"][0]["faithfulness"] is None


def test_a_small_number_stays_a_number(tmp_path):
    arm = saying(tmp_path, "return [repr(self.most)]")
    cli("run", *SMALL, "--tasks", 1, "--arms", f"{arm}+most=0.00001", "--out", tmp_path / "run")
    assert "\n1e-05\n" in first_prompt(tmp_path / "run", "plugin.says+most=1e-05")


def test_a_crash_is_placed_and_the_fixed_method_can_start_again(finished, tmp_path):
    arm = saying(tmp_path, 'for d in field.deposits()[9:]: d.data["n"] = 1\n        return []')
    crashed = real_cli("ablate", finished, "--arms", arm)
    assert (crashed.code, "says.py, line 17" in crashed.err, "item assignment" in crashed.err) == (
        1,
        True,
        True,
    )
    assert str(tmp_path) not in str(json.loads((finished / "run.json").read_text())["config"])
    saying(tmp_path, "return []")
    assert "add --redo plugin.says" in cli("ablate", finished, "--arms", arm).err
    shutil.rmtree(finished / "episodes/plugin.says")
    assert cli("ablate", finished, "--arms", arm).code == 0
