import json
import shutil
from dataclasses import replace
from pathlib import Path

import pytest
from huggingface_hub import hf_hub_download

from fieldlift.field.growing import Growing
from fieldlift.models.hf.engine import HFEngine
from fieldlift.models.scripted import ScriptedEngine
from fieldlift.parity.tolerance import TOLERANCES, Tolerance
from fieldlift.runner.agent.prompts import Prompter
from tests.helpers import FOLLOWER, SMOL, cli, lines, parity_json, rewrite

pytestmark = [pytest.mark.usefixtures("no_figures"), pytest.mark.figures]

# On this seed, several of the first tasks have the key of the task before. Every success deposits.
SEED = 1048
SHORT = (
    "--engine",
    "hf",
    "--difficulty",
    "easy",
    "--seeds",
    f"{SEED}-{SEED}",
    "--tasks",
    6,
    "--gate-ratio",
    2,
)


@pytest.fixture(scope="module")
def _checked(tiny, tmp_path_factory):
    folder = tmp_path_factory.mktemp("checked")
    assert cli("run", "--model", tiny("qwen3"), *SHORT, "--out", folder).code == 0
    return folder


@pytest.fixture
def checked(_checked, tmp_path):
    return shutil.copytree(_checked, tmp_path / "run")


@pytest.fixture
def faulty(tiny, tmp_path):
    """Run with a fault planted, then check parity with the fault gone."""
    folder = tmp_path / "faulty"

    def run(target, name, replacement, *flags):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(target, name, replacement)
            cli("run", "--model", tiny("qwen3"), *SHORT, *flags, "--out", folder)
        return folder, cli("parity", folder)

    return run


def assert_failed(folder, result, what):
    assert (result.code, parity_json(folder)["verdict"]) == (3, "failed")
    assert what in result.out
    report = cli("report", folder, "--json")
    assert (report.code, report.out) == (3, "")
    assert not list(folder.glob("report/*"))


def test_a_sound_run_is_identical_with_equal_fields(checked):
    parity = parity_json(checked)
    growing = parity["arms"]["growing"]
    calls = sum(len(line["calls"]) for path in checked.glob("calls/*/*") for line in lines(path))
    assert (parity["verdict"], parity["decisions"], parity["actions_matched"]) == ("identical", calls, calls)
    assert 0 < parity["max_logprob_gap"] < 1e-3
    assert (
        growing["field_sha256"]
        == growing["reference_field_sha256"]
        != parity["arms"]["empty"]["field_sha256"]
    )
    assert cli("report", checked, "--parity", "identical").code == 0


def test_other_weights_fail(checked, tiny):
    result = cli("parity", checked, "--model", tiny("qwen3", 1))
    assert_failed(checked, result, "task 0, step 0: the scores")
    assert "the model's revision" in result.out


def test_weights_that_have_only_moved_pass(checked, tiny, tmp_path):
    assert cli("parity", checked, "--model", shutil.copytree(tiny("qwen3"), tmp_path / "moved")).code == 0


def test_a_changed_prompt_fails_and_is_shown_side_by_side(faulty):
    prompt = Prompter.prompt
    folder, result = faulty(Prompter, "prompt", lambda *a: prompt(*a).with_text(0, "You are a driver."))
    assert_failed(folder, result, "task 0, step 0: the prompt")
    assert any("a driver." in row and "| You are a courier." in row for row in result.out.splitlines())


def test_a_deposit_written_one_task_late_fails(faulty, checked):
    episodes = lines(checked / f"episodes/growing/seed-{SEED}.jsonl")
    reader = next(e["task"] for e in episodes if f"d{e['task'] - 1}" in e["retrieved"])
    recall = Growing.recall

    async def late(self, task, ask):
        found = await recall(self, task, ask)
        due = [n for n, id in enumerate(found.ids) if id != f"d{task.index - 1}"]
        return replace(found, ids=tuple(found.ids[n] for n in due), notes=tuple(found.notes[n] for n in due))

    folder, result = faulty(Growing, "recall", late)
    assert_failed(folder, result, f"task {reader}: the deposits retrieved")
    assert parity_json(folder)["arms"]["empty"]["verdict"] == "identical"


def test_a_scheduler_that_runs_ahead_of_a_deposit_fails(faulty):
    assert_failed(*faulty(Growing, "lane", lambda self, task: task.index), "the deposits retrieved")


def test_answers_given_to_the_wrong_request_fail(faulty):
    score = HFEngine.score

    def swapped(self, queries):
        return [answer[::-1] for answer in score(self, queries)]

    assert_failed(*faulty(HFEngine, "score", swapped), "the scores")


def test_generated_text_with_other_scores_fails(faulty):
    generate = HFEngine.generate

    def from_a_cut_prompt(self, writings):
        return generate(self, [replace(writing, ids=writing.ids[1:]) for writing in writings])

    flags = ("--decode", "generate", "--max-new-tokens", 2, "--tasks", 1)
    assert_failed(*faulty(HFEngine, "generate", from_a_cut_prompt, *flags), "the score of token 0")


@pytest.mark.parametrize(
    ("change", "what"),
    [
        (lambda e: e.update(success=not e["success"]), "the episode's success"),
        (lambda e: e.update(memory_tokens=99), "the episode's memory_tokens"),
        (lambda e: e["steps"][0].update(action="window"), "the step"),
    ],
)
def test_an_edited_episode_is_stale_and_then_fails(checked, change, what):
    rewrite(checked / f"episodes/growing/seed-{SEED}.jsonl", lambda episodes: change(episodes[2]))
    stale = cli("report", checked)
    assert (stale.code, "is stale" in stale.err) == (3, True)
    assert_failed(checked, cli("parity", checked), what)


def test_an_edited_setting_is_stale(checked):
    manifest = json.loads((checked / "run.json").read_text())
    manifest["config"]["temperature"] = 0.9
    (checked / "run.json").write_text(json.dumps(manifest))
    assert "is stale" in cli("report", checked).err


def test_without_parity_the_lift_is_withheld_or_stamped_everywhere(checked, monkeypatch):
    monkeypatch.undo()  # figures are wanted here
    (checked / "parity.json").unlink()
    refused = cli("report", checked)
    assert (refused.code, refused.out, "parity is missing" in refused.err) == (3, "", True)
    assert "UNVERIFIED Lift" in cli("report", checked, "--allow-unverified").out
    assert cli("report", checked, "--allow-unverified", "--json").json()["unverified"] is True
    texts = [path for path in checked.glob("report/**/*.*") if path.suffix not in (".png", ".pdf")]
    assert {path.suffix for path in texts} == {".md", ".json", ".html", ".svg", ".csv", ".tex"}
    assert all("UNVERIFIED" in path.read_text() for path in texts)
    assert all(">UNVERIFIED" in path.read_text() for path in checked.glob("report/*.svg"))


class TestNearTies:
    """At temperature 0 the blind agent ties exactly, so the least nudge flips its draw."""

    def run(self, folder, nudged_prompts, nudge=1e-4):
        score, seen = ScriptedEngine.score, []

        def nudged(self, queries):
            answers = score(self, queries)
            for answer in answers:
                if len(set(answer)) == 1 and len(seen) < nudged_prompts:
                    seen.append(answer)
                    answer[0] += nudge
            return answers

        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(ScriptedEngine, "score", nudged)
            cli("run", *FOLLOWER, "--arms", "empty", "--seeds", 1, "--tasks", 40, "--temperature", 0,
                "--prompt-cache", 0, "--out", folder)  # fmt: skip
        return cli("parity", folder)

    def test_a_few_are_equivalent_and_each_is_shown(self, tmp_path):
        result = self.run(tmp_path, 2)
        parity = parity_json(tmp_path)
        assert (result.code, parity["verdict"]) == (0, "equivalent")
        assert parity["decisions"] - parity["actions_matched"] == result.out.count("a near-tie") == 1
        assert cli("report", tmp_path).code == 0
        assert cli("report", tmp_path, "--parity", "identical").code == 3
        assert cli("parity", tmp_path, "--parity", "identical").code == 3

    def test_many_fail(self, tmp_path):
        assert_failed(tmp_path, self.run(tmp_path, 1000), "the count of near-ties")

    def test_small_gaps_everywhere_fail_on_their_mean(self, tmp_path, monkeypatch):
        monkeypatch.setitem(TOLERANCES, "float32", Tolerance(1.0, 0.01, 1.0))
        assert_failed(tmp_path, self.run(tmp_path, 1000, nudge=0.3), "the mean gap")


def test_one_stale_arm_leaves_the_whole_unverified(checked):
    rewrite(checked / f"episodes/growing/seed-{SEED}.jsonl", lambda episodes: episodes.pop())
    assert cli("report", checked, "--allow-unverified", "--json").json()["parity"]["verdict"] == "unverified"


@pytest.mark.integration
@pytest.mark.slow
def test_a_local_copy_of_a_hub_models_weights_passes(tmp_path):
    flags = ("--engine", "hf", "--seeds", 1, "--tasks", 1, "--arms", "empty", "--out", tmp_path)
    assert cli("run", "--model", SMOL, *flags).code == 0
    assert cli("parity", tmp_path, "--model", Path(hf_hub_download(SMOL, "config.json")).parent).code == 0
