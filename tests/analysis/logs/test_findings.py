import random

import pytest

from tests.helpers import cli
from tests.log_files import SEEDED, notes, refusal, run_of, stats, two_arms

pytestmark = pytest.mark.figures


def with_lifts(**wins):
    return [
        row for arm, n in {"plain": 0, **wins}.items() for row in run_of(arm, [at < n for at in range(200)])
    ]


ALL = {"filler": 0, "no_experience": 0, "demos": 0}


@pytest.mark.parametrize(
    ("controls", "flags", "code", "missing"),
    [
        ({}, (), "undecided", ["filler", "no-experience", "demos"]),
        ({"filler": 0, "demos": 0}, (), "undecided", ["no-experience"]),
        ({"filler": 0, "demos": 0}, ("--control", "no-experience=plain"), "relevant-experience", []),
        (ALL, (), "relevant-experience", []),
        (ALL | {"filler": 100}, (), "extra-tokens", []),
        (ALL | {"demos": 100}, (), "any-demonstrations", []),
        (ALL | {"demos": 50, "no_experience": 50}, (), "undecided", []),
        ({"bare": 100}, ("--control", "no-experience=bare"), "fixed-text", ["filler", "demos"]),
        ({"filler@other": 0, "demos@memory": 0}, (), "undecided", ["filler", "no-experience"]),
    ],
)
def test_a_cause_is_named_only_with_the_controls_for_it(tmp_path, controls, flags, code, missing):
    result = stats(tmp_path, with_lifts(memory=100, **controls), *flags, "--json")
    (verdict,) = result.json()["groups"][0]["verdicts"]
    assert (verdict["arm"], verdict["code"], verdict["missing_controls"]) == ("memory", code, missing)
    assert [
        kind for kind in ("filler", "no-experience", "demos") if f"{kind}, which is" in notes(result)
    ] == missing


def test_a_group_without_the_baseline_is_named(tmp_path):
    result = stats(
        tmp_path, two_arms(model="a") + run_of("memory", [1, 0], model="b"), "--by", "model", "--json"
    )
    assert [lift["group"] for lift in result.json()["lifts"]] == [{"model": "a"}]
    assert "model = b: No lift is given for 'memory'" in notes(result)


@pytest.mark.parametrize("place", ["{}", "2026-01-{:02d}T09:00:00Z"])
def test_a_curve_follows_its_own_arms_order_and_pairs_by_task(tmp_path, place):
    plain = [row | {"when": place.format(row["id"] + 7)} for row in run_of("plain", [1, 0, 0, 0])]
    memory = [row | {"when": place.format(12 - row["id"])} for row in run_of("memory", [1, 1, "", 0])]
    result = stats(tmp_path, plain + memory, "--column", "order=when", "--json")
    assert result.json()["groups"][0]["curves"] == [
        {"arm": "plain", "success": [1, 0, 0, 0], "lift_pp": None},
        {"arm": "memory", "success": [0, None, 1, 1], "lift_pp": [0, None, 100, 0]},
    ]


@pytest.mark.parametrize("more", [{}, {"position": "left"}])
def test_the_order_of_the_rows_is_never_taken_for_the_order_of_the_tasks(tmp_path, more):
    assert stats(tmp_path, two_arms(**more), "--json").json()["groups"][0]["curves"] is None


def test_the_text_and_the_plot_show_the_figures_and_the_names_as_written(tmp_path):
    rows = [row | {"method": row["method"].replace("memory", "_$m|$")} for row in two_arms()]
    rows = [row | {"stamps": "UNVERIFIED: no parity. Scripted agent: not a language model."} for row in rows]
    out = stats(tmp_path, rows, "--column", "order=id", "--plot", tmp_path / "curves.svg").prose
    assert r"| _$m\|$ | +13.33 | -6.22 to +32.68 | 30 | 5 | 1 | 0.21875 | 0.219 | inconclusive |" in out
    assert r"| _$m\|$ | 90.0% (+40.0) | 60.0% (+0.0) | 0.0% (+0.0) |" in out
    for text in ("_$m|$", "UNVERIFIED.", "Scripted agent: not a language model."):
        assert f">{text}<" in (tmp_path / "curves.svg").read_text()


@pytest.mark.parametrize("shuffled", [False, True])
def test_dynamic_cheatsheets_logs_give_their_known_figures(real_data, tmp_path, shuffled):
    header, *lines = (real_data / "cheatsheet_logs/aime_2024.csv").read_text().splitlines()
    if shuffled:
        random.Random(0).shuffle(lines)
    (tmp_path / "log.csv").write_text("\n".join([header, *lines]))
    flags = [f"--column={field}" for field in ("arm=method", "task=question", "success=correct")]
    found = cli(
        "stats", tmp_path / "log.csv", *flags, "--by=model", "--baseline=empty-sheet", "--json"
    ).json()
    arms = ("baseline", "empty-sheet", "retrieval", "cumulative", "retrieval-synthesis")
    assert [{arm["arm"]: arm["successes"] for arm in group["arms"]} for group in found["groups"]] == [
        dict(zip(arms, counts, strict=True)) for counts in ((7, 11, 13, 15, 14), (6, 11, 8, 11, 12))
    ]
    assert [
        (lift["group"]["model"], lift["gained"], lift["lost"], lift["mcnemar_p"], lift["finding"])
        for lift in found["lifts"]
        if lift["arm"] == "cumulative"
    ] == [("claude-3-5-sonnet", 5, 1, 0.21875, "open"), ("gpt-4o", 2, 2, 1, "open")]


def test_a_baseline_that_ran_once_is_paired_with_every_run_of_the_memory(tmp_path):
    rows = run_of("plain", [0] * 40, seed=0)
    for seed, wins in enumerate((20, 6, 4)):
        rows += run_of("memory", [at < wins for at in range(40)], seed=seed)
    result = stats(tmp_path, rows, *SEEDED, "--column", "order=id", "--json")
    (lift,) = result.json()["lifts"]
    assert (lift["mean_pp"], lift["seeds"], lift["finding"]) == (25, 3, "open")
    (note,) = [note for note in result.json()["notes"] if "'plain'" in note]
    assert "'plain' ran once" in note
    assert "means the same task on every seed" in note
    assert [arm["missing"] for arm in result.json()["groups"][0]["arms"]] == [[], []]


def test_a_task_that_a_single_run_lacks_is_named_although_its_seed_is_not_the_other_arms(tmp_path):
    rows = run_of("plain", [0] * 9, seed=0)
    for seed in (1, 2):
        rows += run_of("memory", [1] * 10, seed=seed)
    found = stats(tmp_path, rows, *SEEDED, "--json").json()
    assert [arm["missing"] for arm in found["groups"][0]["arms"]] == [[{"seed": "0", "task": "10"}], []]
    assert any("'plain' has no outcome for 1 task" in note for note in found["notes"])
    assert not any("has no result for" in note for note in found["notes"])


def test_nothing_is_missing_from_a_log_whose_controls_ran_once(tmp_path):
    rows = [row for arm in ("plain", "filler") for row in run_of(arm, [0] * 10, seed=0)]
    rows += run_of("memory", [1] * 10, seed=1) + run_of("memory", [0, 1] * 5, seed=2)
    found = stats(tmp_path, rows, *SEEDED, "--json").json()
    assert [arm["missing"] for arm in found["groups"][0]["arms"]] == [[], [], []]
    assert any("'filler'" in note and "ran once" in note for note in found["notes"])


def test_seeds_that_divide_a_single_runs_tasks_between_them_lack_nothing(tmp_path):
    rows = run_of("plain", [1, 0] * 10, seed=0)
    rows += run_of("memory", [1] * 10, seed=1) + run_of("memory", [1] * 10, first=11, seed=2)
    found = stats(tmp_path, rows, *SEEDED, "--json").json()
    assert found["lifts"][0]["mean_pp"] == 50
    assert [arm["missing"] for arm in found["groups"][0]["arms"]] == [[], []]
    assert "are failures" not in str(found)


@pytest.mark.parametrize("rest", [[], [""] * 10], ids=["absent", "blank"])
def test_a_task_that_separate_seeds_all_lack_is_missing_only_once(tmp_path, rest):
    rows = run_of("plain", [1, 0] * 15, seed=0) + run_of("memory", rest, first=21, seed=3)
    for seed, first in ((1, 1), (2, 11)):
        rows += run_of("memory", [1] * 8 + [0] * 2, first=first, seed=seed)
    found = stats(tmp_path, rows, *SEEDED, "--json").json()
    assert [int(each["task"]) for each in found["groups"][0]["arms"][1]["missing"]] == [*range(21, 31)]
    assert "If missing outcomes are failures, the lift of 'memory' is +3.33." in found["notes"]
    assert not any("has no result for" in note for note in found["notes"])


def test_the_lift_with_failures_says_when_it_leaves_out_a_seed_with_no_rows(tmp_path):
    rows = [row for seed in (1, 2, 3) for row in run_of("plain", [1, 0] * 5, seed=seed)]
    rows += run_of("memory", [1] * 8 + [0] * 2, seed=1) + run_of("memory", [1] * 7 + ["", 0, 0], seed=2)
    assert "is +25.00. That leaves out the seeds for which" in notes(stats(tmp_path, rows, *SEEDED, "--json"))


@pytest.mark.parametrize("seeds", [[0], [1, 2, 3]])
def test_a_run_with_only_blanks_counts_in_the_lift_with_missing_outcomes_as_failures(tmp_path, seeds):
    rows = [row for seed in seeds for row in run_of("plain", [1, 0] * 5, seed=seed)]
    for seed, outcomes in enumerate([[1] * 8 + [0] * 2, [1] * 7 + [0] * 3, [""] * 10], 1):
        rows += run_of("memory", outcomes, seed=seed)
    found = stats(tmp_path, rows, *SEEDED, "--json").json()
    assert found["lifts"][0]["mean_pp"] == 25
    assert "If missing outcomes are failures, the lift of 'memory' is +0.00." in found["notes"]


def test_a_run_that_crashed_after_two_tasks_does_not_sway_the_lift(tmp_path):
    rows = [row for seed in (1, 2, 3) for row in run_of("plain", [0] * 50, seed=seed)]
    rows += run_of("memory", [1] + [0] * 49, seed=1) + run_of("memory", [0] * 50, seed=2)
    found = stats(tmp_path, rows + run_of("memory", [1, 1], seed=3), *SEEDED, "--json").json()
    assert (found["lifts"][0]["mean_pp"], found["lifts"][0]["seeds"]) == (1, 2)
    assert found["groups"][0]["arms"][1]["success"] == 3 / 102
    assert "leaves out 1 seed with under half of the usual number of pairs: 3" in str(found)


def test_crashed_runs_are_left_out_even_if_they_are_most_of_the_runs(tmp_path):
    rows = [row for seed in (1, 2, 3) for row in run_of("plain", [0] * 50, seed=seed)]
    for seed, outcomes in enumerate([[1] + [0] * 49, [1, 1], [1, 1]], 1):
        rows += run_of("memory", outcomes, seed=seed)
    found = stats(tmp_path, rows, *SEEDED, "--json").json()
    assert (found["lifts"][0]["mean_pp"], found["lifts"][0]["seeds"]) == (2, 1)
    assert "leaves out 2 seeds" in str(found)


def test_a_task_called_sum_among_partial_scores_is_not_dropped_as_a_summary(tmp_path):
    rows = [{"method": arm, "id": id, "ok": 0.4} for arm in ("plain", "memory") for id in ("gcd", "sum")]
    assert "'sum' may be a task, or a summary" in refusal(stats(tmp_path, rows))
