import shutil
from statistics import mean

import pytest
from matplotlib.figure import Figure

from fieldlift.analysis.stats.results import rolling_window
from fieldlift.jobs.report.run import write_report
from fieldlift.runs.folder import RunFolder
from tests.helpers import FOLLOWER, cli, lines, rewrite

SEEDS = (1, 2, 3)


def stream(folder, arm, seed):
    return lines(folder / f"episodes/{arm}/seed-{seed}.jsonl")


def rate(episodes):
    return mean(episode["success"] for episode in episodes)


def test_the_reports_numbers_are_those_in_the_logs(finished, no_figures):
    report = cli("report", finished, "--json").json()
    empty, growing = ([stream(finished, arm, seed) for seed in SEEDS] for arm in ("empty", "growing"))
    (lift,) = report["lifts"]
    assert lift.keys() >= {"arm", "baseline", "mean_pp", "bootstrap_ci_pp", "t_ci_pp", "seeds_up", "sign_p"}
    assert lift["mean_pp"] == pytest.approx(100 * (mean(map(rate, growing)) - mean(map(rate, empty))))
    deposits = [sum(len(e["memory_events"]) for e in episodes) for episodes in growing]
    assert [row["deposits"]["growing"] for row in report["per_seed"]] == deposits
    tokens = mean(e["memory_tokens"] for episodes in growing for e in episodes)
    assert report["arms"]["growing"]["memory_tokens"] == pytest.approx(tokens)
    calls = sum(len(line["calls"]) for path in finished.glob("calls/*/*") for line in lines(path))
    assert report["speed"]["decisions"] == calls
    assert report["stamps"] == ["Scripted agent: not a language model."]

    used, unused = report["use"]
    same_tasks = [
        [a for a, b in zip(*pair, strict=True) if b["retrieved"]] for pair in zip(empty, growing, strict=True)
    ]
    assert used["baseline_success"] == pytest.approx(mean(map(rate, same_tasks)))
    assert (unused["lift"]["mean_pp"], used["tasks"] + unused["tasks"]) == (0, 120)


def test_the_rolling_curve_is_the_median_over_seeds_of_the_latest_tasks(finished, no_figures):
    figure = Figure()
    write_report(RunFolder(finished)).document.figures["rolling"].draw(figure)
    x, y = figure.axes[0].lines[1].get_data()
    assert (x[0], x[-1]) == (13, 40)
    assert y[-1] == pytest.approx(100 * sorted(rate(stream(finished, "growing", s)[-13:]) for s in SEEDS)[1])


@pytest.mark.parametrize(("tasks", "window"), [(1, 1), (16, 5), (90, 30), (300, 30)])
def test_a_short_run_has_a_shorter_rolling_window(tasks, window):
    assert rolling_window(tasks) == window


def test_an_unfinished_run_uses_only_the_tasks_that_all_arms_have_done(finished, no_figures):
    rewrite(finished / "episodes/empty/seed-2.jsonl", lambda episodes: episodes.__delitem__(slice(25, None)))
    (finished / "episodes/growing/seed-3.jsonl").unlink()
    (finished / "replay.json").unlink()
    report = cli("report", finished, "--json").json()
    assert (report["seeds"], report["tasks"]) == ([1, 2], 25)
    assert report["per_seed"][0]["success"]["growing"] == rate(stream(finished, "growing", 1)[:25])
    assert "Unfinished run" in report["stamps"][1]


def test_arms_that_had_different_tasks_are_not_paired(finished):
    (finished / "episodes/empty/seed-3.jsonl").write_bytes(
        (finished / "episodes/empty/seed-2.jsonl").read_bytes()
    )
    assert cli("report", finished).code == 2


@pytest.mark.parametrize(
    ("flags", "caveat", "figures"),
    [
        (("--seeds", 1, "--tasks", 1), "the variation between seeds is unmeasured", 10),
        (("--seeds", 2, "--tasks", 5, "--arms", "growing"), "There is no lift", 4),
        (("--seeds", 2, "--tasks", 5, "--vary", "decoding"), "say nothing of other worlds", 10),
    ],
)
def test_an_unusual_run_is_reported_with_its_caveat(tmp_path, flags, caveat, figures):
    assert caveat in cli("run", *FOLLOWER, *flags, "--out", tmp_path).prose
    assert len(list(tmp_path.glob("report/*.*g"))) == figures


def test_a_seeds_file_under_another_seeds_name_is_refused(finished):
    for arm in ("empty", "growing"):
        shutil.copy(finished / f"episodes/{arm}/seed-1.jsonl", finished / f"episodes/{arm}/seed-2.jsonl")
    assert "seed-2.jsonl, line 1" in cli("report", finished).err


def test_an_interrupted_extension_leaves_the_finished_seeds_reportable(finished, no_figures):
    before = cli("report", finished, "--json").json()["lifts"]
    cli("run", *FOLLOWER, "--seeds", 4, "--tasks", 40, "--out", finished)
    rewrite(finished / "episodes/growing/seed-4.jsonl", lambda episodes: episodes.__delitem__(slice(1, None)))
    (finished / "replay.json").unlink()
    report = cli("report", finished, "--json").json()
    assert report["lifts"] == before
    assert "3 of 4 seeds" in report["stamps"][-1]


def test_seeds_that_tie_by_chance_do_not_give_a_zero_width_interval(tmp_path, no_figures):
    report = cli(
        "run", "--model", "scripted:follower", "--seeds", "3,4", "--tasks", 100, "--out", tmp_path, "--json"
    ).json()
    (lift,) = report["lifts"]
    assert (lift["mean_pp"], lift["sd_pp"], lift["bootstrap_ci_pp"]) == (19, 0, None)
    assert lift["t_ci_pp"] == pytest.approx(report["ablations"][0]["utility"]["ci_pp"])
    assert lift["t_ci_pp"][0] < 14
    assert lift["from_tasks"]
    assert ", by task &" in (tmp_path / "report/tables/lifts.tex").read_text()
