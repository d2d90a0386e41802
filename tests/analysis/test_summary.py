"""The summary that `run` and `ablate` print, and the table that opens the full report."""

import re
import shlex
from datetime import datetime, timedelta
from pathlib import Path

import pandas as pd
import pytest

from tests.helpers import FOLLOWER, cli, rewrite

SAME = ("run", *FOLLOWER, "--seeds", 3, "--tasks", 40)


@pytest.fixture(autouse=True)
def _short_paths(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def summary(*arguments, height=40):
    """Run a command, check what every summary must have, and return it with the report's data."""
    result = cli(*arguments)
    assert result.code == 0, result.err
    lines, report = result.out.splitlines(), cli("report", "run", "--json", "--allow-unverified").json()
    assert len(lines) <= height
    assert max(map(len, lines)) <= 80
    assert result.prose.startswith(" ".join([report["title"], *report["stamps"]]))
    assert result.prose.count("Warning:") == len(report["warnings"])
    assert all(text.partition(". ")[0] in result.prose for text in [*report["notes"], "Parity"])
    assert lines[-2:] == [
        "The full report: fieldlift report run" + (" --allow-unverified" if report["unverified"] else ""),
        "The page to share: run/report/report.html",
    ]
    return result, report


def row_of(arm, result):
    return next(re.split(r" {2,}", line) for line in result.out.splitlines() if line.startswith(f"{arm}  "))


@pytest.mark.integration
@pytest.mark.slow
def test_a_first_run_gives_the_table_and_the_command_that_tests_the_cause():
    result, report = summary(
        "run", "--model", "scripted:follower", "--seeds", 4, "--tasks", 80, "--out", "run"
    )
    (lift,), arm = report["lifts"], report["arms"]["growing"]
    assert row_of("growing", result) == [
        "growing",
        f"{arm['success']:.1%}",
        f"{lift['mean_pp']:+.2f}",
        "{:+.2f} to {:+.2f}".format(*lift["t_ci_pp"]),
        f"{arm['prompt_tokens'] + arm['generated_tokens']:,.0f}",
    ]
    assert row_of("empty", result)[1] == f"{report['arms']['empty']['success']:.1%}"
    assert f"a change of {lift['mean_pp']:+.2f} points" in result.prose
    assert "The cause of the gain is not settled" in result.prose

    (command,) = re.findall(r"^To test it: fieldlift (.*)$", result.out, re.MULTILINE)
    result, report = summary(*shlex.split(command), height=56)
    assert len(report["arms"]) == 11
    assert all(row_of(name, result) for name in report["arms"] if name != "curated")
    assert "The gain depends on relevant experience" in result.prose
    assert "To test it" not in result.out


@pytest.mark.slow
def test_a_large_run_leaves_out_the_controls_and_groups_its_verdicts():
    sources = [
        "growing",
        "recent",
        "growing+k=1",
        "own-demos+k=1+slot=200+place=near+gate=success+budget=100",
    ]
    arms = ",".join(["empty", *(f"{kind}{arm}" for arm in sources for kind in ("", "filler@", "blank@"))])
    flags = ("--seeds", 2, "--tasks", 30, "--arms", arms, "--out", "run")
    result, _ = summary("run", *FOLLOWER, *flags, height=45)
    assert "Control arms are shown only in the full report." in result.prose
    assert "filler" not in result.out
    assert result.out.count("Verdict on") < len(sources)
    assert "filler@recent" in cli("report", "run").out


def test_a_run_without_controls_or_growing_has_a_verdict():
    result, _ = summary(
        "run", *FOLLOWER, "--seeds", 2, "--tasks", 10, "--arms", "empty,recent", "--out", "run"
    )
    assert "Verdict on recent: it is not shown to help or hurt." in result.prose


def test_unverified_results_are_stamped_above_the_verdict_and_the_table(finished):
    rewrite(finished / "episodes/growing/seed-1.jsonl", lambda rows: rows[3].update(cost=1))
    assert cli("parity", "run").code == 3
    result, _ = summary(*SAME, "--out", "run", "--allow-unverified")
    assert result.out.splitlines()[1].startswith("UNVERIFIED: parity failed")
    assert all(text in result.prose for text in ("UNVERIFIED Verdict", "UNVERIFIED Lift", "may be wrong"))
    for name in ("report.md", "report.html"):
        text = (finished / "report" / name).read_text()
        assert text.index("UNVERIFIED: parity failed") < text.index("tokens per task")


def test_parity_is_explained_and_late_seeds_are_noted(finished):
    assert cli("parity", "run").code == 0
    result, _ = summary(*SAME, "--seeds", 4, "--out", "run")
    assert "identical. Replaying the run" in result.prose
    assert "Seeds added after the run began: 4." in result.prose


def test_one_seed_has_an_interval_over_tasks():
    result, _ = summary("run", *FOLLOWER, "--seeds", 1, "--tasks", 40, "--out", "run")
    assert row_of("growing", result)[3].endswith(", by task")
    assert "not evidence of no effect. One seed does not show how much" in result.prose


def test_a_run_with_no_baseline_has_no_lift():
    result, _ = summary("run", *FOLLOWER, "--seeds", 2, "--tasks", 5, "--arms", "growing", "--out", "run")
    assert row_of("arm", result) == ["arm", "success", "tokens per task"]
    assert "There is no lift" in result.prose
    assert "it was not tested against no memory" in result.prose


def test_on_a_book_of_trades_the_interval_is_over_blocks_of_time():
    days = [datetime(2024, 1, 1, 9) + timedelta(days=day) for day in range(60)]
    trades = [
        f"{'AB'[n % 2]},buy,{day},{day + timedelta(hours=1)},{(5, -5)[n % 2]}" for n, day in enumerate(days)
    ]
    Path("book.csv").write_text("\n".join(["symbol,side,open time,close time,profit", *trades]))
    flags = ("--env", "trading", "--book", "book.csv", "--seeds", 2, "--tasks", 60, "--out", "run")
    result, report = summary("run", "--model", "scripted:follower", *flags)
    assert "blocks of time" in result.prose
    assert row_of("growing", result)[3] == "{:+.2f} to {:+.2f}".format(*report["lifts"][0]["t_ci_pp"])
    assert "over blocks of time" in Path("run/report/tables/main_results.tex").read_text()


def test_the_full_report_gives_the_verdict_and_then_the_main_table_and_saves_it(finished):
    text, report = cli("report", "run").out, cli("report", "run", "--json").json()
    assert re.findall(r"^## (.*)", text, re.MULTILINE)[:3] == ["Verdict", "Arms", "Results"]
    saved = (finished / "report/report.md").read_text()
    assert text.startswith(saved.replace("\\[", "["))  # The file escapes a note's brackets.
    table = pd.read_csv(finished / "report/tables/main_results.csv", index_col="arm")
    assert table.success.to_dict() == pytest.approx(
        {arm: row["success"] for arm, row in report["arms"].items()}
    )
    interval = table.loc["growing", ["ci_low_pp", "ci_high_pp"]]
    assert list(interval) == pytest.approx(report["lifts"][0]["t_ci_pp"])
