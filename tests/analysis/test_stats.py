import json
from fractions import Fraction

import pytest

from fieldlift.analysis.stats.exact import exact_interval
from fieldlift.analysis.stats.gaps import Gaps
from fieldlift.analysis.stats.lift import lift
from tests.helpers import cli

# Published in "A Growing Memory Field for LLM Agents" (Ashish Khandelwal, April 2026).
EMPTY = [0.85, 0.8567, 0.8567, 0.8567, 0.8567, 0.8567, 0.8533, 0.8533, 0.8533, 0.8533]
GROWING = [0.9767, 0.97, 0.97, 0.97, 0.97, 0.97, 0.9733, 0.98, 0.9767, 0.9767]


def of(base, arm):
    return lift("b", "a", Gaps.of_runs([Fraction(str(x)) for x in arm], [Fraction(str(x)) for x in base]))


def stats(tmp_path, text, *flags, encoding="utf-8"):
    (tmp_path / "table.csv").write_bytes(text.encode(encoding))
    return cli("stats", tmp_path / "table.csv", *flags)


def test_the_pilots_rates_give_its_published_numbers():
    found = of(EMPTY, GROWING)
    figures = [found.mean_pp, *found.bootstrap_ci_pp, *found.t_ci_pp, found.sd_population_pp, found.sd_pp]
    assert figures == pytest.approx([11.87, 11.53, 12.24, 11.44, 12.29, 0.56, 0.59], abs=0.006)
    assert (found.seeds_up, found.sign_p) == (10, 2 / 1024)


def test_the_published_spread_is_that_of_the_rates_before_they_were_rounded():
    found = of(*([Fraction(round(300 * rate), 300) for rate in arm] for arm in (EMPTY, GROWING)))
    assert (round(found.sd_population_pp, 2), round(found.sd_pp, 2)) == (0.56, 0.59)


def test_stats_prints_the_published_figures_from_the_pilots_table(real_data):
    out = cli("stats", real_data / "pilot_table.csv").out
    for figure in [
        "+11.87",
        "+11.53 to +12.24",
        "+11.44 to +12.29",
        "0.565",
        "0.596",
        "10 of 10",
        "p = 0.00195",
    ]:
        assert figure in out


def test_one_seed_has_no_interval():
    found = of([0.5], [0.7])
    assert (found.mean_pp, found.t_ci_pp, found.bootstrap_ci_pp, found.sign_p) == (20, None, None, 1)


def test_seeds_with_equal_lifts_get_the_interval_of_the_fewest_tasks_that_give_them(tmp_path):
    out = stats(tmp_path, "seed,empty,same,more\n1,0.1,0.1,0.3\n2,0.5,0.5,0.7\n", "--json").out
    same, more = json.loads(out, parse_constant=pytest.fail)["lifts"]
    assert (same["t_ci_pp"], same["bootstrap_ci_pp"], same["sign_p"]) == ([-15, 15], None, 1)
    assert (more["arm"], more["mean_pp"], more["t_ci_pp"]) == ("more", 20, [*exact_interval(4, 0, 20)])


def test_the_sign_test_leaves_out_ties():
    found = of([0.5] * 7, [0.6, 0.6, 0.6, 0.6, 0.4, 0.5, 0.5])
    assert (found.seeds_up, found.seeds_down, found.sign_p) == (4, 1, pytest.approx(12 / 32))


@pytest.mark.parametrize(
    "text",
    [
        "seed,empty,growing\r\n1,0.5,0.625\r\n2,0.6,0.675\r\n",
        "Seed;empty;growing\n1;0,5;0,625\n2;0,6;0,675",
        "seed\tempty\tgrowing\n1\t50%\t62.5 %\n2\t60%\t67.5%\n",
        'seed, empty, growing\n1, "0,5", "0,625"\n\n2, .6, 6.75e-1\n',
        "Table 2, by seed, final\n\nseed,empty,growing,\n1,50,62.5,\n2,60,67.5,\nMean,55,65,\n",
        "seed,empty,growing,lift,deposits\n1,0.5,0.625,0.125,200\n2,0.6,0.675,0.075,210\nSource: us\n",
        "| seed | empty | growing |\n|---|--:|--:|\n| 1 | 50.0% | 62.5% |\n| 2 | 60.0% | 67.5% |\n",
        "```\nseed,empty,growing,remarks\n1,0.5,0.625,rerun\n2,0.6,0.675,\n```\n",
        "| seed | empty | growing |\n|--|--|--|\n| 1 | 50% | 62.5% |\n| 2 | 60% | 67.5% |\n| **Mean** | 55% "
        "| 65% |\n",
        "seed,temperature,empty (%),growing (%),gain\n1,0.3,50,62.5,12.5\n2,0.3,60,67.5,7.5\nStandard "
        "deviation,0,7,3,3\n",
        ",seed,empty,growing\n0,1,0.5,0.625\n1,2,0.6,0.675\n",
        "Results on each seed so far\nseed empty growing\n1 0,5 0,625\n2 0,6 0,675\n",
        "Seed by seed results\nmodel,seed,empty,growing\nx,1,0.5,0.625\nx,2,0.6,0.675\n",
        '[{"seed": 1, "empty": 0.5, "growing": 0.625}, {"seed": 2, "empty": 0.6, "growing": 0.675}]',
        "seed,arm,success\n1,empty,0.5\n1,growing,0.625\n2,empty,0.6\n2,growing,0.675\n",
        "seed  empty  growing\n1     0.5    0.625\n2     0.6    0.675\n",
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_tables_are_read_as_people_save_them(tmp_path, text, encoding):
    (found,) = stats(tmp_path, text, "--json", encoding=encoding).json()["lifts"]
    assert (found["arm"][:7], found["baseline"][:5], found["mean_pp"], found["seeds"]) == (
        "growing",
        "empty",
        10,
        2,
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "contains no table"),
        ("seed,a,b\n", "found 0 seeds"),
        ("1,0.5,0.6\n2,0.5,0.7\n", "no header with a seed column"),
        ("a,b,c\n0.4,0.5,0.6\n", "no header with a seed column"),
        ("seed,a\n1,0.5\n", "two or more arms"),
        ("seed,a,a\n1,0.5,0.6\n", "with different names"),
        ("seed,a,b\n1,0.5,0.6\n01,0.5,0.6\n", "row 3: seed 1 is also in row 2"),
        ("seed,method,score\n1,empty,0.5\n1,mem,0.6\n", "use a column for each arm"),
        ("seed,a,b\n1,0.5,0.6\n2,0.5\n", "row 3, column 3 ('b'): the cell has no rate"),
        ("seed,a,b\n1,0.5,nan\n", "row 2, column 3 ('b'): the cell has no rate"),
        ("seed,a,b\n1,0.5,-0.6\n", "'-0.6' is not an outcome"),
        ("seed,a,b\n1,0,5,0,6\n", "decimal marks"),
        ("seed,a,b\n1,0.5,0.6\n25%,0.5,0.6\n", "row 3: '25%' is not a number"),
        ("seed,a (%),b (%)\n1,0.5,0.6\n", "Pass --unit"),
        ("seed,a,b\n1,0.5,60\n", "--unit percent"),
        ("seed,a,b\n1,255,290\n", "'255' is above full marks"),
    ],
)
def test_a_table_that_is_ambiguous_or_malformed_is_refused(tmp_path, text, message):
    result = stats(tmp_path, text)
    assert (result.code, result.out) == (2, "")
    assert message in result.err


BASE, MEMORY = ["61.0", "58.5", "60.0"], ["66.5", "64.0", "67.0"]
ARMS = {"Empty": BASE, "Memory": MEMORY}
COUNTER, SEEDS = [1, 2, 3], [42, 7, 99]


def table(columns):
    return "\n".join(",".join(map(str, row)) for row in [columns, *zip(*columns.values(), strict=True)])


def only_lift(result):
    (found,) = result.json()["lifts"]
    return found["baseline"], found["arm"], found["mean_pp"], found["seeds"]


@pytest.mark.parametrize(
    "columns",
    [
        {"Run": COUNTER, "Seed": SEEDS, **ARMS},
        {"Run": COUNTER, **ARMS, "Seed": ["42.0", "7.0", "99.0"]},
        {"Seed": SEEDS, "Trial #": COUNTER, **ARMS},
        {"Seed": SEEDS, "fold": [0, 1, 0], "env_seed": [5, 50, 70], **ARMS, "job_id": [71, 80, 96]},
        {"Unnamed: 0": [0, 1, 2], "model": ["all-7b"] * 3, "Seed": SEEDS, **ARMS},
        {"Seed": SEEDS, "lr": [0.001] * 3, "Empty": BASE, "Empty_std": [1.5] * 3, "Memory": MEMORY},
        {**ARMS, "Seed": SEEDS},
    ],
)
def test_a_counter_or_an_identifier_is_never_an_arm(tmp_path, columns):
    result = stats(tmp_path, table(columns), "--json")
    assert only_lift(result) == ("Empty", "Memory", 6, 3)
    assert result.json()["seeds"] == ["42", "7", "99"]
    assert result.json()["columns"] == {"seed": "Seed", "baseline": "Empty", "arms": ["Memory"]}
    for name in columns.keys() - {"Seed", *ARMS}:
        assert f"Left out the column {name!r}" in " ".join(result.json()["notes"])


def test_a_row_of_means_is_left_out_although_it_has_a_mean_seed(tmp_path):
    text = table({"Run": COUNTER, "Seed": SEEDS, **ARMS}) + "\nMean,49,59.8,65.8"
    assert only_lift(stats(tmp_path, text, "--json")) == ("Empty", "Memory", 6, 3)
    assert (
        "Columns used: 'Seed' for the seeds, and 'Empty' as the baseline for 'Memory'."
        in stats(tmp_path, text).prose
    )


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"Seed": SEEDS, "Lauf": [11, 12, 13], **ARMS}, "go up in ones"),
        ({"Seed": SEEDS, "Zufall": [17, 80, 33], **ARMS}, "holds whole numbers"),
        ({"Seed": SEEDS, **ARMS, "epochs": [10, 20, 20]}, "suggest a count"),
        ({"Run": COUNTER, "Seed (RNG)": SEEDS, **ARMS}, "suggest a count"),
        ({"Seed": SEEDS, **ARMS, "Aufgaben": [50] * 3}, "the same whole number"),
        ({"Run": COUNTER, "Semilla": SEEDS, "Empty": [61, 58, 60], "Memory": [66, 64, 67]}, "vary far more"),
        ({"Seed": SEEDS, "temp": [0.7] * 3, **ARMS}, "like a setting"),
        ({"dropout": [10.5, 20.5, 30.5], "Seed": SEEDS, **ARMS}, "the seed column comes between"),
        ({"model": ["big", "big", "small"], "Seed": SEEDS, **ARMS}, "divides the rows into groups"),
    ],
)
def test_a_doubtful_column_is_asked_about_and_the_advice_works(tmp_path, columns, message):
    refused = stats(tmp_path, table(columns))
    assert (refused.code, message in refused.err, "--arms Empty,Memory" in refused.err) == (2, True, True)
    chosen = stats(tmp_path, table(columns), "--arms", "empty, memory", "--json")
    assert only_lift(chosen) == ("Empty", "Memory", 6, 3)


def test_the_arms_can_be_given_by_number(tmp_path):
    text = table({"seed": SEEDS, "Memory": MEMORY, "Baseline": BASE})
    assert only_lift(stats(tmp_path, text, "--arms", "3,2", "--json")) == ("Baseline", "Memory", 6, 3)
    assert "both the seed and an arm" in stats(tmp_path, text, "--arms", "1,2").err


@pytest.mark.parametrize(
    "text",
    [
        "Run,Semilla,A,B\n1,42,61,66\n2,7,58,64\n3,99,60,67",
        "Run,rs,A,B\n1,42,61,66\n2,43,58,64",
        "seed,temp,A,B\n1,0.7,0.61,0.66\n2,0.7,0.58,0.64",
        "seed,temp,A,B\n1,0.2,0.61,0.66\n2,0.9,0.58,0.64",
    ],
)
def test_a_first_column_unlike_the_arms_is_asked_about_whatever_the_headings(tmp_path, text):
    assert "--arms A,B to leave it out" in stats(tmp_path, text).err


@pytest.mark.parametrize(
    ("memory", "baseline"),
    [
        ("mem_acc", "baseline_acc"),
        ("with memory", "w/o memory"),
        ("Mem", "NoMem"),
        ("ours", "no-memory"),
        ("Agent", "Agent (without memory)"),
        ("baseline + memory", "baseline"),
    ],
)
def test_a_name_that_can_only_mean_no_memory_is_the_baseline_wherever_it_is(tmp_path, memory, baseline):
    for arms in ({memory: MEMORY, baseline: BASE}, {baseline: BASE, memory: MEMORY}):
        result = stats(tmp_path, table({"seed": SEEDS, **arms}), "--json")
        assert only_lift(result) == (baseline, memory, 6, 3)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("ours", "chain of thought"),
        ("vanilla", "reflexion"),
        ("base", "large"),
        ("empty", "baseline"),
        ("no memory decay", "memory decay"),
        ("RAG baseline", "ours"),
    ],
)
def test_any_other_baseline_is_asked_for_and_the_answer_works(tmp_path, first, second):
    text = table({"seed": SEEDS, first: MEMORY, second: BASE})
    refused = stats(tmp_path, text)
    assert (refused.code, "Pass --baseline" in refused.err) == (2, True)
    assert only_lift(stats(tmp_path, text, "--baseline", second, "--json")) == (second, first, 6, 3)


@pytest.mark.parametrize(
    "text",
    [
        "seed,ReAct,Ours,Ours w/o reflection\n1,0.61,0.66,0.62\n2,0.58,0.65,0.6",
        "seed,agent,knowledge base,vanilla RAG\n1,0.61,0.66,0.62\n2,0.58,0.65,0.6",
        "run,A,B,C\n1,61,66,62\n2,58,65,60",
        "seed,baseline,B,C\n1,0.6,0.65,0.62\n2,0.6,0.67,0.6",
        "seed,N,A,B\n1,100,61,66\n2,100,58,65",
        "seed,N,A,B\n1,50,60,66\n2,50,58,64",
    ],
)
def test_an_ordinary_table_needs_only_its_baseline(tmp_path, text):
    baseline = text.replace(",N,", ",").split(",")[1]
    assert stats(tmp_path, text, "--baseline", baseline, "--json").json()["lifts"][0]["mean_pp"] == 6


@pytest.mark.parametrize(
    ("heading", "flags"), [("N", ()), ("n_tasks", ("--arms", "A,B")), ("Aufgaben", ("--arms", "A,B"))]
)
def test_counts_are_not_taken_for_percentages(tmp_path, heading, flags):
    text = table({"seed": SEEDS, heading: [50] * 3, "A": [30, 28, 31], "B": [35, 34, 36]})
    assert "--column tasks=2" in stats(tmp_path, text, *flags).err
    counts = stats(tmp_path, text, "--column", "tasks=2", "--baseline", "a", "--json")
    percentages = stats(tmp_path, text, *flags, "--baseline", "a", "--unit", "percent", "--json")
    assert (only_lift(counts)[2], only_lift(percentages)[2]) == pytest.approx((32 / 3, 16 / 3))
    too_many = stats(tmp_path, text.replace("36", "51"), "--column", "tasks=2")
    assert "'51' is not a count out of '50'" in too_many.err


@pytest.mark.parametrize("arm", ["other-seed@growing", "memory no 2", "index", "run"])
def test_an_arm_may_have_a_name_like_a_counters(tmp_path, arm):
    assert only_lift(stats(tmp_path, table({"seed": SEEDS, "empty": BASE, arm: MEMORY}), "--json"))[1:3] == (
        arm,
        6,
    )


def test_whole_percentages_are_arms_under_any_other_name(tmp_path):
    columns = {"seed": SEEDS, "model": [60, 62, 61], "sem memory": [70, 75, 68], "oracle": [100] * 3}
    lifts = stats(tmp_path, table(columns), "--baseline", "model", "--json").json()["lifts"]
    assert [(found["baseline"], found["mean_pp"]) for found in lifts] == [("model", 10), ("model", 39)]


@pytest.mark.parametrize(
    ("text", "column"),
    [
        (table({"Run": COUNTER, "Seed": [42] * 3, **ARMS}), "1"),
        (table({"Lauf": COUNTER, **ARMS}), "lauf"),
        (table({"Lauf": COUNTER, **ARMS}).replace(",", ";").replace(".", ","), "1"),
    ],
)
def test_the_seed_column_can_be_given(tmp_path, text, column):
    assert "--column seed=" in stats(tmp_path, text).err
    assert only_lift(stats(tmp_path, text, "--column", f"seed={column}", "--json")) == (
        "Empty",
        "Memory",
        6,
        3,
    )


def test_a_row_of_rates_is_never_taken_for_the_header(tmp_path):
    assert stats(tmp_path, "1,0.5,0.6\n2,0.5,0.7\n", "--column", "seed=1").code == 2


def test_the_unit_can_be_given(tmp_path):
    assert (
        stats(tmp_path, "seed,empty,b\n1,0.5,60\n", "--unit", "percent", "--json").json()["lifts"][0][
            "mean_pp"
        ]
        == 59.5
    )


def test_a_percent_sign_in_an_arms_name_is_not_a_unit(tmp_path):
    assert stats(tmp_path, "seed,empty,top10%\n1,0.5,0.6\n", "--json").json()["lifts"][0]["mean_pp"] == 10


def test_a_runs_report_can_be_read(finished):
    (read,), (reported,) = (
        cli(*verb, "--json").json()["lifts"]
        for verb in [("stats", finished / "report/report.md"), ("report", finished)]
    )
    assert read["mean_pp"] == pytest.approx(reported["mean_pp"], abs=0.1)
