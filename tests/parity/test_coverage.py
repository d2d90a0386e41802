"""Every seed is replayed and bound to the verdict, whether or not the run has a reference."""

import json
import math
import shutil
from pathlib import Path

import pytest

from fieldlift.config.config import Config
from fieldlift.models.hf.reference import HFReference
from fieldlift.parity.sample import sampled_tasks
from fieldlift.parity.text import describe
from fieldlift.parity.verdict import read_parity
from fieldlift.runs.folder import RunFolder
from tests.helpers import FOLLOWER, cli, parity_json, rewrite
from tests.mock_server import chat, serving

pytestmark = pytest.mark.usefixtures("no_figures")

SCRIPTED = ("run", *FOLLOWER, "--seeds", 3, "--tasks", 40)


def flip_success(episodes):
    episodes[2]["success"] ^= True


def lower_scores(tasks):
    scores = tasks[2]["calls"][0]["scores"]
    scores.update({action: score - 1 for action, score in scores.items()})


def edit_prompt(tasks):
    tasks[2]["calls"][0]["prompt"] += " "


def edit_notes(tasks):
    tasks[2]["notes"] = ["A note that the agent never saw."]


EDITS = [
    ("calls/growing/seed-2.jsonl", edit_notes, "seed 2, task 2: the slot's notes"),
    ("episodes/growing/seed-2.jsonl", flip_success, "seed 2, task 2: the episode's success"),
    ("calls/empty/seed-3.jsonl", lower_scores, "seed 3, task 2, step 0: the sum of the actions'"),
    ("calls/growing/seed-3.jsonl", edit_prompt, "seed 3, task 2, step 0: the prompt"),
]


@pytest.fixture(scope="module")
def command(tiny):
    return ("run", "--model", tiny("qwen3"), "--engine", "hf", "--difficulty", "easy", "--tasks", 5)


@pytest.fixture(scope="module")
def _checked(command, tmp_path_factory):
    folder = tmp_path_factory.mktemp("checked")
    assert cli(*command, "--seeds", 3, "--out", folder).code == 0
    return folder


@pytest.fixture
def checked(_checked, tmp_path):
    return shutil.copytree(_checked, tmp_path / "run")


@pytest.mark.parametrize(("name", "edit", "found"), EDITS)
def test_an_edit_in_a_later_seed_stops_the_report_and_then_fails_parity(checked, name, edit, found):
    rewrite(checked / name, edit)
    stale = cli("report", checked)
    assert (stale.code, f"{name} has changed" in stale.err) == (3, True)
    again = cli("parity", checked)
    assert (again.code, found in again.out, parity_json(checked)["verdict"]) == (3, True, "failed")
    assert cli("report", checked).code == 3


@pytest.mark.parametrize(("name", "edit", "found"), EDITS)
def test_so_does_an_edit_to_a_scripted_run_until_the_file_is_restored(finished, name, edit, found):
    original = (finished / name).read_bytes()
    rewrite(finished / name, edit)
    stale = cli("report", finished)
    assert (stale.code, f"{name} has changed" in stale.err) == (3, True)
    again = cli(*SCRIPTED, "--out", finished)
    assert (again.code, found in again.err, name in again.err) == (3, True, True)
    assert "UNVERIFIED" in cli("report", finished, "--allow-unverified").out
    (finished / name).write_bytes(original)
    assert cli(*SCRIPTED, "--out", finished).code == 0


def test_a_chat_run_is_replayed_from_its_logged_replies(tmp_path):
    with serving() as server:
        server.answer = lambda _, body: (200, chat("gate"))
        run = (
            "run",
            "--base-url",
            server.url,
            "--model",
            "mock",
            "--seeds",
            2,
            "--tasks",
            4,
            "--out",
            tmp_path,
        )
        assert cli(*run).code == 0
        rewrite(tmp_path / "episodes/growing/seed-2.jsonl", flip_success)
        assert cli("report", tmp_path).code == 3
        assert "seed 2, task 2: the episode's success" in cli(*run).err


def test_an_unfinished_scripted_run_is_reported_with_a_note(finished):
    assert "replayed" not in cli("report", finished).out
    (finished / "replay.json").unlink()
    rewrite(finished / "episodes/growing/seed-3.jsonl", list.pop)
    assert "The logs of empty, growing have not all been replayed" in cli("report", finished).out


def drop_last_line_end(path):
    path.write_text(path.read_text().rstrip())


def add_episode(path):
    rewrite(
        path, lambda episodes: episodes.append(episodes[-1] | {"task": len(episodes), "memory_events": []})
    )


@pytest.mark.parametrize("kind", ["finished", "checked"])
@pytest.mark.parametrize("resize", [drop_last_line_end, add_episode, Path.unlink])
def test_an_edit_that_changes_a_logs_length_does_not_pass_for_an_unfinished_run(request, kind, resize):
    folder, name = request.getfixturevalue(kind), "episodes/growing/seed-3.jsonl"
    rewrite(folder / name, flip_success)
    resize(folder / name)
    result = cli("report", folder)
    assert (result.code, f"{name} has changed" in result.err) == (3, True)


def test_an_added_arm_that_has_lost_an_episode_is_not_just_left_out(finished):
    assert cli("ablate", finished, "--arms", "blank").code == 0
    name = "episodes/blank/seed-2.jsonl"
    rewrite(finished / name, list.pop)
    result = cli("report", finished)
    assert (result.code, f"{name} has changed" in result.err) == (3, True)
    assert not list(finished.glob("report/*"))
    assert "UNVERIFIED" in cli("report", finished, "--allow-unverified").out
    assert cli("ablate", finished, "--arms", "blank").code == 0


def test_parity_names_a_log_that_is_behind_its_control(finished):
    assert cli("ablate", finished, "--arms", "blank").code == 0
    name = "episodes/growing/seed-2.jsonl"
    rewrite(finished / name, list.pop)
    result = cli("parity", finished)
    assert (result.code, f"{name} has fewer episodes than blank" in result.err) == (2, True)
    assert cli(*SCRIPTED, "--out", finished).code == 0


def test_the_reference_scores_late_tasks_of_every_seed_and_no_prompt_twice(checked, monkeypatch):
    asked, score = [], HFReference.score_one
    monkeypatch.setattr(
        HFReference, "score_one", lambda self, query: asked.append(query) or score(self, query)
    )
    assert cli("parity", checked).code == 0
    parity = parity_json(checked)
    growing = parity["arms"]["growing"]
    assert (growing["tasks_replayed"], growing["tasks_checked"], growing["tasks_scored"]) == (15, 5, 9)
    assert len(set(asked)) == len(asked) < parity["decisions"]

    def nudge(tasks):
        scores = tasks[-1]["calls"][0]["scores"]
        first, second, *_ = scores
        scores[first], scores[second] = scores[second], scores[first]

    rewrite(checked / "calls/empty/seed-3.jsonl", nudge)
    assert "seed 3, task 4, step 0: the scores" in cli("parity", checked).out


def test_a_failure_survives_although_more_seeds_make_each_sample_smaller(checked, command, monkeypatch):
    (task, *_) = {1, 2, 3} - sampled_tasks(Config(dtype="float32"), 3, 5)

    def nudge(tasks):
        scores = tasks[task]["calls"][0]["scores"]
        last, second, *_ = sorted(scores, key=scores.get)
        moved = 0.01 * math.exp(scores[last])
        scores[second] = math.log(math.exp(scores[second]) + moved)
        scores[last] += math.log(0.99)

    rewrite(checked / "calls/empty/seed-3.jsonl", nudge)
    with monkeypatch.context() as patch:
        patch.setattr("fieldlift.parity.sample.MIN_PER_SEED", 5)
        assert cli("parity", checked).code == 3
    result = cli(*command, "--seeds", 4, "--out", checked)
    assert (result.code, f"seed 3, task {task}, step 0: the scores" in result.err) == (3, True)


def test_sixteen_bits_get_a_larger_sample():
    sizes = {dtype: len(sampled_tasks(Config(dtype=dtype), 3, 300)) for dtype in ("float32", "bfloat16")}
    assert sizes == {"float32": 2, "bfloat16": 10}
    assert sampled_tasks(Config(dtype="bfloat16"), 3, 1) == {0}


def test_identical_in_sixteen_bits_says_that_it_rests_on_a_sample(checked):
    parity = read_parity(RunFolder(checked))
    assert "The reference scored" not in describe(parity)
    parity.dtype = "bfloat16"
    assert "The reference scored 18 of the 30 tasks. In 16 bits it might act" in describe(parity)


def test_an_added_seed_is_checked_alone_and_counts_in_the_verdict(checked, command):
    before = parity_json(checked)["decisions"]
    result = cli(*command, "--seeds", 4, "--out", checked)
    assert (result.code, "Parity 4 of 4" in result.err) == (0, True)
    assert (parity_json(checked)["arms"]["empty"]["seeds"], parity_json(checked)["decisions"] > before) == (
        4,
        True,
    )


def test_a_seed_that_the_verdict_does_not_cover_is_not_reported(checked):
    parity = parity_json(checked)
    parity["arms"]["empty"]["logs"] = {
        k: v for k, v in parity["arms"]["empty"]["logs"].items() if "-3" not in k
    }
    (checked / "parity.json").write_text(json.dumps(parity))
    assert "is missing on seed 3 for empty" in cli("report", checked).err
