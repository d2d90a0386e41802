import os
import shlex
import shutil
from pathlib import Path
from statistics import mean

import pytest

from fieldlift.field.controls.source_history import SourceHistory
from fieldlift.records import Deposit
from tests.helpers import FOLLOWER, cli, lines, logs, parity_json, rewrite

pytestmark = [pytest.mark.integration, pytest.mark.usefixtures("no_figures"), pytest.mark.figures]

ADDED = "controls,growing+k=1,demos@growing+k=1"
LIVE = ("run", *FOLLOWER, "--seeds", 3, "--tasks", 40, "--arms", f"{ADDED},empty,growing")


@pytest.fixture(scope="module")
def _live(tmp_path_factory):
    folder = tmp_path_factory.mktemp("live")
    assert cli(*LIVE, "--out", folder).code == 0
    return folder


@pytest.fixture
def live(_live, tmp_path):
    return shutil.copytree(_live, tmp_path / "live")


def test_ablate_leaves_the_files_untouched_and_gives_the_bytes_of_a_live_run(finished, live):
    before = {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in finished.glob("*/*/seed-*")}
    assert cli("ablate", finished, "--arms", ADDED).code == 0
    assert {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in before} == before
    assert logs(finished) == logs(live)


def test_a_source_and_its_controls_resume_from_different_places(live):
    whole = logs(live)
    for arm, share in [("growing", 0.7), ("demos", 0.4), ("uniform", 0), ("shuffled", 0.6)]:
        path = live / f"episodes/{arm}/seed-1.jsonl"
        os.truncate(path, int(path.stat().st_size * share))
    assert cli(*LIVE, "--out", live).code == 0
    assert logs(live) == whole


def test_controls_never_deposit(live):
    assert not any(e["memory_events"] for path in live.glob("episodes/[!g]*/*") for e in lines(path))


def test_the_report_audits_each_control(live):
    report = cli("report", live, "--json").json()
    ablation = next(a for a in report["ablations"] if a["source"] == "growing")
    rows = {row["arm"]: row for row in ablation["controls"]}
    assert (len(rows), ablation["not_run"], len(report["ablations"])) == (9, [], 2)
    slots = {arm: row["slots"] for arm, row in rows.items()}
    assert (
        slots["corrupt"]["true_claims"]
        < 0.1
        < slots["uniform"]["true_claims"]
        < 0.9
        < slots["curated"]["true_claims"]
    )
    assert slots["filler"]["true_notes"] is None
    assert slots["filler"]["padding_share"] > 0.7 > slots["uniform"]["padding_share"]
    assert slots["demos"]["within_tolerance"] + slots["demos"]["one_long_item"] == pytest.approx(1)
    assert all(row["drop"]["holm_p"] >= row["drop"]["p"] for row in rows.values())
    assert rows["corrupt"]["drop"]["holm_p"] > rows["corrupt"]["drop"]["p"]

    empty, growing = report["arms"]["empty"], report["arms"]["growing"]
    gap = growing["success"] - empty["success"]
    assert growing["normalised_gain"] == pytest.approx(gap / (1 - empty["success"]))
    corrupt = mean(e["success"] for path in live.glob("episodes/corrupt/*") for e in lines(path))
    assert rows["corrupt"]["drop"]["mean_pp"] == pytest.approx(100 * (growing["success"] - corrupt))
    assert "--slot-tokens" in report["warnings"][-1]


def test_the_command_for_controls_of_equal_length_can_be_pasted(tmp_path, monkeypatch):
    run = ("run", *FOLLOWER, "--seeds", 2, "--tasks", 20, "--arms", "empty,growing,demos")
    warning = cli(*run, "--out", tmp_path, "--json").json()["warnings"][-1]
    monkeypatch.chdir(tmp_path)
    report = cli(*shlex.split(warning.split("`")[1])[1:], "--json").json()
    _, wider = report["ablations"]
    assert wider["source"].startswith("growing+slot=")
    assert [row["slots"]["one_long_item"] for row in wider["controls"] if "demos" in row["arm"]] == [0, 0]
    (warning,) = (text for text in report["warnings"] if "equal length" in text)
    assert warning.endswith(f"see {wider['source']} and its controls.")


def test_a_command_in_a_warning_is_printed_on_one_line(tmp_path):
    arms = ("--arms", "empty,growing,demos")
    out = cli("run", *FOLLOWER, "--seeds", 2, "--tasks", 20, *arms, "--out", tmp_path).out
    (line,) = (line for line in out.splitlines() if "`fieldlift" in line)
    assert line.split("`")[1].startswith("fieldlift ablate . --arms growing+slot=")
    assert line.count("`") == 2


def test_the_command_for_controls_of_equal_length_names_the_plugin_that_it_needs(tmp_path):
    method = f"{Path(__file__).parents[1]}/field/controls/methods.py:Tip"
    arms = ("--arms", f"empty,{method},demos@{method}")
    report = cli("run", *FOLLOWER, "--seeds", 2, "--tasks", 20, *arms, "--out", tmp_path, "--json")
    (warning,) = (text for text in report.json()["warnings"] if "equal length" in text)
    assert "--plugin with the file and name of plugin.tip" in warning


def test_extra_tokens_a_point_are_given_only_for_a_lift_that_is_shown(tmp_path):
    report = cli(
        "run",
        *FOLLOWER,
        "--seeds",
        4,
        "--tasks",
        100,
        "--arms",
        "empty,growing,filler",
        "--out",
        tmp_path,
        "--json",
    ).json()
    arms = report["arms"]
    extra = arms["growing"]["prompt_tokens"] - arms["empty"]["prompt_tokens"]
    assert arms["growing"]["tokens_per_point"] * report["lifts"][0]["mean_pp"] == pytest.approx(
        arms["growing"]["memory_tokens"]
    )
    assert arms["growing"]["net_tokens_per_point"] == pytest.approx(extra / report["lifts"][0]["mean_pp"])
    assert arms["filler"]["tokens_per_point"] is None


def test_the_oracle_is_labelled_in_the_text_and_the_forest_plot(_live):
    for name in ("report.md", "forest.svg", "summary.svg"):
        assert "curated (oracle)" in (_live / "report" / name).read_text()


def test_the_followers_lift_stands_beside_another_agents(finished, tmp_path):
    flags = ("--difficulty", "easy", "--seeds", 3, "--tasks", 40, "--out", tmp_path / "blind")
    assert cli("run", "--model", "scripted:blind", "--arms", "empty,growing,corrupt", *flags).code == 0
    result = cli("report", tmp_path / "blind")
    follower = cli("report", finished, "--json").json()["lifts"][0]["mean_pp"]
    assert "growing over empty (its utility) is +0.00" in result.out
    assert f"not a language model) has a lift of {follower:+.2f}" in result.out
    assert "no sign that the agent acts on what its notes say" in result.out


def test_a_report_during_an_ablation_leaves_out_the_arms_that_are_behind(finished):
    replayed = (finished / "replay.json").read_bytes()
    cli("ablate", finished, "--arms", "filler")
    (finished / "replay.json").write_bytes(replayed)  # An arm is replayed only once it has finished.
    os.truncate(finished / "episodes/filler/seed-2.jsonl", 2000)
    report = cli("report", finished, "--json").json()
    assert (report["tasks"], "filler" in report["arms"]) == (40, False)
    assert "caught up: filler" in report["stamps"][-1]


def test_an_arm_that_outgrows_the_context_goes_on_with_a_larger_one(finished):
    assert "Raise --context" in cli("ablate", finished, "--arms", "growing+slot=300", "--context", 320).err
    assert cli("report", finished, "--json").json()["tasks"] == 40
    assert cli("ablate", finished, "--arms", "growing+slot=300", "--context", 500).code == 0


class TestParity:
    def test_added_arms_are_checked_until_ten_slots_were_filled(self, live):
        assert cli("parity", live).code == 0
        checked = {arm: check["tasks_checked"] for arm, check in parity_json(live)["arms"].items()}
        assert checked["empty"] == checked["growing"] == 40
        assert sum(
            bool(e["memory_tokens"]) for e in lines(live / "episodes/demos/seed-1.jsonl")[: checked["demos"]]
        ) in range(1, 11)
        assert cli("parity", live, "--whole").code == 0
        assert {check["tasks_checked"] for check in parity_json(live)["arms"].values()} == {40}

    def test_a_control_that_peeked_fails(self, finished):
        move_to = SourceHistory.move_to

        def peek(self, task):
            move_to(self, task)
            self.deposits = [
                Deposit(e.id, e.key, e.text, ()) for e in self._source.episodes[task].memory_events
            ]

        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(SourceHistory, "move_to", peek)
            cli("ablate", finished, "--arms", "uniform")
        assert cli("parity", finished).code == 3
        assert parity_json(finished)["arms"]["uniform"]["verdict"] == "failed"

    def test_a_model_run_checks_only_the_new_arms_and_they_go_stale_with_their_source(self, tiny, tmp_path):
        flags = ("--engine", "hf", "--difficulty", "easy", "--seeds", 1, "--tasks", 14, "--out", tmp_path)
        assert cli("run", "--model", tiny("qwen3"), *flags).code == 0
        before = parity_json(tmp_path)["arms"]
        assert cli("ablate", tmp_path, "--arms", "demos").code == 0
        after = parity_json(tmp_path)["arms"]
        assert (after.pop("demos")["verdict"], after) == ("identical", before)
        rewrite(tmp_path / "episodes/growing/seed-1.jsonl", lambda episodes: episodes[0].update(cost=1))
        refusal = cli("report", tmp_path).err
        assert "stale (episodes/growing/seed-1.jsonl has changed since it was checked) for growing" in refusal
        assert "stale (the run has changed since it was checked) for demos" in refusal
