"""What an export says about its tasks, and which of its episodes count."""

import pandas as pd
import pytest

import fieldlift
from tests.helpers import FOLLOWER, cli, rewrite

pytestmark = pytest.mark.usefixtures("no_figures")


def lift_of(*command):
    (found,) = cli(*command, "--json").json()["lifts"]
    return found["mean_pp"], *found["t_ci_pp"]


def test_a_question_has_one_name_on_every_seed_whichever_column_names_the_task(tmp_path):
    lines = [f"=SUM({n}; 1),{n + 1}" for n in range(12)]
    (tmp_path / "qa.csv").write_text("\n".join(["question,answer", *lines]))
    flags = ("--env", "qa", "--dataset", tmp_path / "qa.csv", "--seeds", 3, "--out", tmp_path / "run")
    assert cli("run", *FOLLOWER[:2], *flags).code == 0
    frame = fieldlift.load(tmp_path / "run")
    assert frame.task_name.nunique() == frame.key_question.nunique() == 12
    assert (frame.groupby("task_name").key_question.nunique() == 1).all()

    file = tmp_path / "episodes.csv"
    assert "Wrote 72 episodes" in cli("export", tmp_path / "run", "--out", file).out
    assert pd.read_csv(file).key_question.str.startswith("'=SUM").all()
    for column in ("task", "task_id", "task_name"):
        assert lift_of("stats", file, "--column", f"task={column}") == lift_of("report", tmp_path / "run")


def test_a_task_with_a_fault_in_one_arm_is_in_no_arm_of_the_export(finished, tmp_path):
    rewrite(finished / "episodes/growing/seed-2.jsonl", lambda rows: rows[7].update(fault="it raised"))
    frame = fieldlift.load(finished, allow_unverified=True)
    assert (len(frame), len(frame.query("seed == 2 and task == 7"))) == (2 * 119, 0)
    file = tmp_path / "episodes.csv"
    assert "every arm lacks 1 task" in cli("export", finished, "--out", file, "--allow-unverified").out
    assert lift_of("stats", file) == pytest.approx(lift_of("report", finished, "--allow-unverified"))


def test_stats_counts_only_what_the_report_of_an_unfinished_run_counts(finished, tmp_path):
    log = finished / "episodes/growing/seed-3.jsonl"
    log.write_text("".join(log.read_text().splitlines(keepends=True)[:25]))
    file = tmp_path / "episodes.csv"
    assert cli("export", finished, "--out", file, "--allow-unverified").code == 0
    assert pd.read_csv(file).reported.value_counts().to_dict() == {True: 2 * 3 * 25, False: 5 * 15}
    assert lift_of("stats", file) == pytest.approx(lift_of("report", finished, "--allow-unverified"))
    assert "Left out 75 episodes" in cli("stats", file).out
