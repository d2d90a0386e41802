"""--control-share and --stop-early, against the same run without them."""

import json
import shutil
from pathlib import Path
from statistics import fmean
from unittest.mock import patch

import numpy as np
import pytest
from scipy import stats

import fieldlift
from fieldlift.jobs.driver import RunDriver
from tests.analysis.known_causes import KNOWN, write_queries
from tests.helpers import FOLLOWER, cli, lines, logs, rewrite

pytestmark = pytest.mark.integration

SAMPLED = ("--control-share", 0.25)
WAVES = (*FOLLOWER, "--seeds", 10, "--tasks", 60, "--arms", "corrupt,empty,growing,demos,recent", *SAMPLED)


def wins(folder, arm, seed):
    return {line["task"]: line["success"] for line in lines(folder / f"episodes/{arm}/seed-{seed}.jsonl")}


def paired_gaps(folder, arm, other, seeds):
    pairs = [(wins(folder, arm, seed), wins(folder, other, seed)) for seed in seeds]
    return [100 * fmean(a[task] - b[task] for task in a.keys() & b.keys()) for a, b in pairs]


def seeds_played(folder):
    return {arm.name: len(list(arm.glob("*.jsonl"))) for arm in (folder / "episodes").iterdir()}


@pytest.fixture(autouse=True)
def quick_reports(request):
    if "figure" not in request.node.name:
        request.getfixturevalue("no_figures")


@pytest.fixture(scope="module")
def stopped(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stopped")
    with patch("fieldlift.analysis.files.save_figures", lambda *_: []):
        return folder, cli("run", *WAVES, "--stop-early", "--out", folder, "--json").json()


@pytest.mark.parametrize(
    "flags",
    [
        "--difficulty easy --arms controls,empty,growing,other-seed",
        "--env trading --trades 300 --symbols 1 --arms empty,growing,corrupt,no-experience,other-seed",
        f"--arms empty,{KNOWN}:TipAndNotes,controls@{KNOWN}:TipAndNotes",
    ],
    ids=["delivery", "late outcomes", "a plug-in"],
)
def test_sampled_episodes_are_those_of_the_full_run_also_after_a_resume(tmp_path, flags):
    flags = ("run", "--model", "scripted:follower", "--seeds", 2, "--tasks", 30, *flags.split(), "--out")
    assert cli(*flags, tmp_path / "full").code == 0
    report = cli(*flags, tmp_path / "part", *SAMPLED, "--json").json()
    full, part = logs(tmp_path / "full"), logs(tmp_path / "part")
    controls = {row["arm"] for ablation in report["ablations"] for row in ablation["controls"]}
    samples = set()
    for name, log in part.items():
        _, arm, seed = name.split("/")
        tasks = tuple(json.loads(line)["task"] for line in log.splitlines())
        assert log.splitlines() == [full[name].splitlines()[task] for task in tasks]
        assert len(tasks) == (8 if arm in controls else 30)
        if arm in controls:
            samples.add((seed, tasks))
            (tmp_path / "part" / name).write_bytes(b"".join(log.splitlines(keepends=True)[:3]))
    assert len(samples) == len({tasks for _, tasks in samples}) == 2  # one sample for each seed
    assert cli(*flags, tmp_path / "part", *SAMPLED).code == 0
    assert logs(tmp_path / "part") == part


def test_a_control_is_compared_on_its_own_tasks(tmp_path):
    flags = ("--seeds", 4, "--tasks", 120, "--arms", "empty,growing,corrupt", *SAMPLED, "--out", tmp_path)
    report = cli("run", *FOLLOWER, *flags, "--json").json()
    drop, lift = report["ablations"][0]["controls"][0]["drop"], report["lifts"][1]
    for found, interval, pair in (
        (drop, "ci_pp", ("growing", "corrupt")),
        (lift, "t_ci_pp", ("corrupt", "empty")),
    ):
        gaps = paired_gaps(tmp_path, *pair, range(1, 5))
        assert found["mean_pp"] == pytest.approx(fmean(gaps))
        assert found[interval] == pytest.approx(stats.ttest_1samp(gaps, 0).confidence_interval())
    won = [success for seed in range(1, 5) for success in wins(tmp_path, "corrupt", seed).values()]
    assert report["arms"]["corrupt"]["success"] == pytest.approx(fmean(won))
    assert report["novelty"][1]["new"]["tasks"] + report["novelty"][1]["repeated"]["tasks"] == 120
    assert any("a random 30 of each seed's 120 tasks" in stamp for stamp in report["stamps"])


def test_balanced_accuracy_is_on_the_sample(tmp_path):
    flags = ("--env", "triage", "--dataset", write_queries(tmp_path), "--retriever", "strict", "--tasks", 40)
    flags += ("--arms", "empty,growing,filler", "--seeds", 3, *SAMPLED, "--out", tmp_path / "run", "--json")
    report = cli("run", "--model", "scripted:follower", *flags).json()
    table = fieldlift.load(tmp_path / "run").query("arm == 'filler'")
    recalls = table.groupby(["seed", table["label"].str["answer"]])["success"].mean()
    row = next(row for row in report["accuracy"] if row["name"] == "filler")
    assert row["balanced_accuracy"] == pytest.approx(recalls.groupby("seed").mean().mean())


def test_the_share_can_be_given_with_the_first_controls_and_is_then_bound(tmp_path):
    run = ("run", *FOLLOWER, "--seeds", 2, "--tasks", 20, "--out", tmp_path)
    cli(*run)
    assert cli("ablate", tmp_path, "--arms", "filler", *SAMPLED).code == 0
    assert cli(*run).code == cli("ablate", tmp_path, "--arms", "blank").code == 0
    assert len(wins(tmp_path, "blank", 1)) == 5
    refused = cli("ablate", tmp_path, "--control-share", 0.5)
    assert refused.code == 2
    assert "control_share was 0.25 and is now 0.5" in refused.err
    assert cli("ablate", tmp_path, "--arms", "", "--control-share", 0.5, "--redo", "filler,blank").code == 0
    assert len(wins(tmp_path, "blank", 1)) == 10


def test_a_sampled_log_that_lost_a_line_is_damaged_and_a_skipped_task_is_named(stopped, tmp_path):
    folder = shutil.copytree(stopped[0], tmp_path / "copy")
    played = sorted(wins(folder, "corrupt", 1))
    assert f"task {played[2]} " in cli("show", folder, "--arm", "corrupt", "--task", played[2]).out
    skipped = min(set(range(60)) - set(played))
    assert "only a sample of the tasks" in cli("show", folder, "--arm", "corrupt", "--task", skipped).err
    rewrite(folder / "episodes/corrupt/seed-1.jsonl", lambda records: records.pop(1))
    assert (
        f"line 2, is damaged: it holds task {played[2]} where task {played[1]}" in cli("report", folder).err
    )


def test_each_arm_stops_at_a_look_with_an_interval_that_allows_for_the_others(stopped):
    folder, report = stopped
    played, shares = seeds_played(folder), {3: 0.09, 5: 0.16, 7: 0.24, 10: 0.51}
    assert min(played.values()) < played["empty"] == max(played.values())
    for lift in report["lifts"]:
        seeds = played[lift["arm"]]
        gaps = paired_gaps(folder, lift["arm"], "empty", range(1, seeds + 1))
        interval = stats.ttest_1samp(gaps, 0).confidence_interval(1 - 0.05 * shares[seeds])
        assert (lift["seeds"], lift["bootstrap_ci_pp"]) == (seeds, None)
        assert lift["t_ci_pp"] == pytest.approx(interval)
    for row in report["ablations"][0]["controls"]:
        assert row["drop"]["finding"] != "open" or played[row["arm"]] == 10
    assert not any("Unfinished" in stamp for stamp in report["stamps"])
    assert any("allow for the repeated looks" in stamp for stamp in report["stamps"])
    assert not any("replayed" in note for note in report["notes"])


@pytest.mark.slow
def test_the_stopping_point_does_not_depend_on_interruptions_or_the_window(stopped, tmp_path, monkeypatch):
    log, budget = RunDriver._log, [0]

    def interrupted(driver, round, launch):
        log(driver, round, launch)
        budget[0] -= len(round.played)
        if budget[0] < 0:
            raise KeyboardInterrupt

    monkeypatch.setattr(RunDriver, "_log", interrupted)
    for attempt in range(100):
        budget[0] = 350
        flags = ("--window", 1 + attempt % 5, *(() if attempt else ("--stop-early",)))
        if (result := cli("run", *WAVES, *flags, "--out", tmp_path, "--json")).code == 0:
            break
        assert result.code == 130
        stamps = cli("report", tmp_path, "--json").json()["stamps"]
        assert any("Unfinished" in stamp for stamp in stamps) or logs(tmp_path) == logs(stopped[0])
    assert attempt > 2
    assert logs(tmp_path) == logs(stopped[0])
    assert result.json()["ablations"] == stopped[1]["ablations"]


def test_an_agent_that_ignores_memory_stops_after_seven_seeds(tmp_path):
    flags = ("--model", "scripted:blind", "--tasks", 30, "--stop-early", "--out", tmp_path / "run")
    assert cli("run", *flags, "--json").json()["ablations"][0]["verdict"]["code"] == "no-lift"
    assert seeds_played(tmp_path / "run") == {"empty": 7, "growing": 7}
    assert "on seed 7." in cli("export", tmp_path / "run", "--out", tmp_path / "field.toml").out

    assert "has not played seed 8" in cli("show", tmp_path / "run", "--seed", 8).err

    refused = cli("run", *flags, "--seeds", 12)
    assert (refused.code, "no seed can be added" in refused.err) == (2, True)
    report = cli("run", *flags, "--no-stop-early", "--json").json()
    assert seeds_played(tmp_path / "run") == {"empty": 10, "growing": 10}
    assert any("began with --stop-early" in note for note in report["notes"])


def test_controls_added_with_stop_early_leave_the_finished_lift_as_it_was(tmp_path):
    flags = ("--tasks", 60, "--arms", "empty,growing,uniform", "--control-share", 0.7)
    before = cli("run", *FOLLOWER, *flags, "--out", tmp_path, "--json").json()
    after = cli("ablate", tmp_path, "--arms", "corrupt", "--stop-early", "--json").json()
    assert after["lifts"][:2] == before["lifts"]
    assert seeds_played(tmp_path)["corrupt"] < 10
    assert after["per_seed"][-1]["success"]["corrupt"] is None


def test_redoing_the_controls_drops_no_seed_of_the_lift(stopped, tmp_path):
    folder = shutil.copytree(stopped[0], tmp_path / "copy")
    flags = ("--arms", "", "--redo", "corrupt,demos", "--control-share", 1, "--json")
    lifts = {lift["arm"]: lift for lift in cli("ablate", folder, *flags).json()["lifts"]}
    assert lifts["growing"] == next(lift for lift in stopped[1]["lifts"] if lift["arm"] == "growing")
    assert max(lifts[arm]["seeds"] for arm in ("corrupt", "demos")) < lifts["growing"]["seeds"]


@pytest.mark.slow
def test_two_runs_that_stopped_apart_are_compared_on_what_both_played(stopped, tmp_path):
    flags = (*WAVES, "--model", "scripted:blind", "--stop-early", "--out", tmp_path)
    cli("run", *flags)
    rows = cli("report", stopped[0], tmp_path, "--json").json()["arms"]
    for row in rows:
        seeds = range(1, 1 + min(seeds_played(folder)[row["arm"]] for folder in (stopped[0], tmp_path)))
        means = [[fmean(wins(f, row["arm"], s).values()) for s in seeds] for f in (stopped[0], tmp_path)]
        assert row["success_gap"]["mean_pp"] == pytest.approx(100 * np.diff(means, axis=0).mean())
        assert row["success"]["B"] - row["success"]["A"] == pytest.approx(row["success_gap"]["mean_pp"] / 100)


@pytest.mark.parametrize(
    "flags",
    [
        "--difficulty easy --drift --arms newest,empty,growing,corrupt,full-history --context 1000",
        "--bursts --drift --budget 5 --arms empty,growing,growing+store=oracle,filler",
        "--decode generate --arms contexts,filler@recent",
        "--arms growing,filler",
        "--vary decoding --temperature 1 --arms empty,growing,filler",
    ],
)
def test_every_section_and_figure_takes_arms_of_unequal_size(tmp_path, flags):
    flags = (*flags.split(), "--seeds", 5, "--tasks", 40, "--control-share", 0.01, "--stop-early")
    with patch("matplotlib.figure.Figure.savefig", lambda _, path, **__: Path(path).touch()):
        result = cli("run", "--model", "scripted:follower", *flags, "--out", tmp_path, "--json")
    assert "NaN" not in result.out
    assert result.json()["arms"]
    assert "nan" not in (tmp_path / "report/report.md").read_text().split()
