import json
import re
import shutil
import subprocess
from pathlib import Path

import pandas as pd
import pytest
from scipy import stats

from fieldlift.errors import FieldliftError
from fieldlift.jobs import driver
from fieldlift.parity.check import replay_streams
from fieldlift.runner.worker import work
from scripts.kill_runs import kill_study
from tests.analysis.known_causes import KNOWN
from tests.helpers import cli, logs, parity_json, real_cli, rewrite
from tests.jobs.test_plugins import LAST_WIN

pytestmark = pytest.mark.usefixtures("no_figures")

SHARED = 'seeds = 3\ntasks = 60\narms = "empty,growing,newest,irrelevant"\n'
GRID = """
[grid]
model = ["scripted:follower", "scripted:random"]
env = ["delivery", "trading"]
[[cells]]
where = { env = "delivery" }
difficulty = "easy"
"""
SMALL = 'model = "scripted:follower"\nseeds = 2\ntasks = 10\n'


def study(root, text, *flags, command=cli, **options):
    (root / "study.toml").write_text(text)
    return command("study", root / "study.toml", "--out", root / "out", "--json", *flags, **options)


def folders(result):
    return [Path(cell["folder"]) for cell in json.loads(result.out)["cells"]]


def launches(folder):
    return json.loads((folder / "run.json").read_text())["launches"]


@pytest.fixture(scope="module")
def _square(tmp_path_factory):
    root = tmp_path_factory.mktemp("square")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("fieldlift.analysis.files.save_figures", lambda *_: [])
        assert study(root, SHARED + GRID).code == 0
    return root


@pytest.fixture
def square(_square, tmp_path):
    """A copy of a finished 2 x 2 study, in `out`."""
    return shutil.copytree(_square, tmp_path / "square")


@pytest.mark.integration
def test_each_cell_has_the_logs_and_the_lifts_of_a_separate_run(square, tmp_path):
    (tmp_path / "run.toml").write_text(SHARED)
    cells = cli("report", square / "out", "--json").json()["cells"]
    assert len(cells) == 4
    for number, cell in enumerate(cells):
        model, env = cell["settings"].values()
        own = ("--model", model, "--env", env, *(("--difficulty", "easy") if env == "delivery" else ()))
        alone = cli("run", tmp_path / "run.toml", *own, "--out", tmp_path / str(number), "--json").json()
        assert logs(Path(cell["folder"])) == logs(tmp_path / str(number)) != {}
        assert cell["lifts"] == alone["lifts"]


@pytest.mark.integration
def test_the_table_corrects_for_all_of_its_lifts(square):
    report = cli("report", square / "out", "--json").json()
    table = pd.read_csv(square / "out/report/tables/main_results.csv")
    assert list(table.arm) == ["growing", "newest"] * 4
    first = cli("report", report["cells"][0]["folder"], "--json").json()
    row = table.iloc[0]
    assert [row.lift_pp, row.ci_low_pp, row.ci_high_pp] == pytest.approx(
        [first["lifts"][0]["mean_pp"], *first["lifts"][0]["t_ci_pp"]]
    )
    assert row.verdict == first["ablations"][0]["verdict"]["code"]
    assert list(table.lift_pp) == pytest.approx(list(100 * (table.success - table.baseline_success)))
    t = row.lift_pp / first["lifts"][0]["sd_pp"] * 3**0.5
    assert row.p == pytest.approx(2 * stats.t.sf(abs(t), 2))

    ranked = table.sort_values("p")
    assert list(ranked.holm_p) == pytest.approx(list((ranked.p * [*range(8, 0, -1)]).cummax().clip(upper=1)))
    assert ranked.p.min() < 1 / 8
    for fact in ("the 8 lifts with Holm's", "60 tasks on each of 3 seeds", "not a language model", "easy"):
        assert fact in report["methods"]


@pytest.mark.integration
def test_a_cell_that_fails_parity_shows_no_lift_anywhere(square):
    before = cli("report", square / "out", "--json").json()["cells"]
    folder = Path(before[0]["folder"])
    rewrite(folder / "episodes/growing/seed-1.jsonl", lambda rows: rows[3].update(cost=1))
    assert cli("parity", folder).code == 3

    result = cli("report", square / "out", "--json")
    report = json.loads(result.out)
    assert (result.code, "1 of 4 cells" in result.err) == (3, True)
    first, *others = report["cells"]
    assert [first[key] for key in ("status", "parity", "lifts", "comparisons")] == [
        "parity-not-met",
        "failed",
        [],
        [],
    ]
    assert [cell["lifts"] for cell in others] == [cell["lifts"] for cell in before[1:]]
    assert "no result: scripted:follower, delivery" in report["methods"]
    interval = "{:+.2f} to {:+.2f}".format(*before[0]["lifts"][0]["t_ci_pp"])
    assert not [path for path in square.glob("out/report/**/*.*") if interval in path.read_text()]
    assert study(square, SHARED + GRID).code == 3

    unverified = cli("report", square / "out", "--allow-unverified", "--json").json()
    assert unverified["cells"][0]["lifts"] == before[0]["lifts"]
    assert "unverified" in unverified["methods"]
    assert (unverified["cells"][0]["status"], unverified["cells"][0]["error"]) == ("finished", None)
    assert all("UNVERIFIED" in path.read_text() for path in square.glob("out/report/tables/*"))


def test_every_cell_is_checked_before_any_runs(tmp_path):
    models = '[grid]\nmodel = ["scripted:follower", "scripted:folower", "./missing"]'
    result = study(tmp_path, models)
    assert result.code == 2
    assert all(text in result.err for text in ("2 of the 3", "Did you mean", "no model folder"))
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("fault", [FieldliftError("The engine died."), KeyError("The engine died.")])
def test_a_failed_cell_does_not_stop_the_others_and_the_same_command_resumes_it(tmp_path, monkeypatch, fault):
    def failing(config, *arguments):
        for round in work(config, *arguments):
            yield round
            if config.k == 1 and round.played:
                raise fault

    text = SMALL + "[grid]\nk = [1, 2]"
    with monkeypatch.context() as patch:
        patch.setattr(driver, "work", failing)
        result = study(tmp_path, text)
    failed, passed = json.loads(result.out)["cells"]
    assert (result.code, "1 of 2 cells failed" in result.err) == (1, True)
    assert (failed["status"], failed["lifts"], "The engine died" in failed["error"]) == ("failed", [], True)
    assert (passed["status"], len(passed["lifts"])) == ("finished", 1)
    assert "Incomplete study" in (tmp_path / "out/report/tables/main_results.tex").read_text()

    result = study(tmp_path, text)
    assert [(cell["status"], cell["error"]) for cell in result.json()["cells"]] == [("finished", None)] * 2
    assert [len(launches(folder)) for folder in folders(result)] == [2, 1]
    assert "1 of 2 cells are already done" in result.err


def test_a_larger_grid_runs_only_its_new_cells_and_a_smaller_one_is_noted(tmp_path):
    (first,) = folders(study(tmp_path, SMALL + 'k = 3\n[grid]\nenv = ["trading"]'))
    larger = study(tmp_path, SMALL + '[grid]\nk = [1, 3]\nenv = ["trading"]')
    assert folders(larger)[1] == first != folders(larger)[0]
    assert [len(launches(folder)) for folder in folders(larger)] == [1, 1]
    assert "We varied k (1; 3)." in larger.json()["methods"]

    smaller = study(tmp_path, SMALL + '[grid]\nk = [3]\nenv = ["trading"]', "--seeds", 3)
    assert [lift["seeds"] for lift in smaller.json()["cells"][0]["lifts"]] == [3]
    assert "later left out of the grid: k 1, trading" in smaller.json()["notes"][0]
    assert "1 was added after the run began" in smaller.json()["methods"]

    changed = study(tmp_path, SMALL + '[grid]\nk = [3]\nenv = ["trading"]', "--temperature", 0.9)
    assert (changed.code, "temperature was 0.3 and is now 0.9" in changed.err) == (2, True)
    assert (tmp_path / "out/report/report.md").exists()


@pytest.mark.integration
def test_cheaper_verdicts_keep_their_intervals_and_are_described(tmp_path):
    flags = ("--stop-early", "--control-share", 0.25, "--seeds", 10, "--tasks", 120, "--difficulty", "easy")
    shared = 'model = "scripted:follower"\narms = "empty,growing,irrelevant"\n'
    report = study(tmp_path, shared + "[grid]\nk = [2]", *flags).json()
    (cell,) = report["cells"]
    (row,), lift = cell["comparisons"], cli("report", cell["folder"], "--json").json()["lifts"][0]
    assert row["seeds"] == lift["seeds"] < 10
    assert [row["ci_low_pp"], row["ci_high_pp"]] == pytest.approx(lift["t_ci_pp"])
    assert row["lift_pp"] == pytest.approx(100 * (row["success"] - row["baseline_success"]))
    for fact in ("up to 10 seeds", "looks after 3, 5, 7 and 10 seeds", "a random 30 of each seed's tasks"):
        assert fact in report["methods"]


def test_a_folder_that_is_not_a_study_is_left_alone(finished, tmp_path):
    (tmp_path / "study.toml").write_text(SMALL + "[grid]\nk = [1]")
    result = cli("study", tmp_path / "study.toml", "--out", finished)
    assert (result.code, "is not a study" in result.err) == (2, True)
    assert not (finished / "study.json").exists()

    (tmp_path / "out").mkdir()
    (tmp_path / "out/study.json").write_text('{"cells": [{"name": "../../run", "settings": {}}]}')
    result = cli("report", tmp_path / "out")
    assert (result.code, "study.json is damaged" in result.err) == (2, True)


@pytest.mark.integration
@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
def test_the_latex_compiles_with_any_text_in_the_grid(tmp_path):
    rows = "".join(f"What is {n} + 1?,{n + 1}\n" for n in range(12))
    (data := tmp_path / "50%_a&b #1 {x}.csv").write_text("question,answer\n" + rows)
    text = f'env = "qa"\nmodel = "scripted:expert"\nseeds = 2\ntasks = 6\n[grid]\ndataset = ["{data}"]'
    assert study(tmp_path, text).code == 0
    parts = ("tables/main_results", "tables/matrix", "study_methods")
    body = "".join(rf"\input{{out/report/{part}}}" for part in parts)
    preamble = r"\documentclass{article}\usepackage{booktabs,graphicx}"
    (tmp_path / "paper.tex").write_text(rf"{preamble}\begin{{document}}{body}\end{{document}}")
    done = subprocess.run(
        ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "paper"], cwd=tmp_path, capture_output=True
    )
    assert (done.returncode, (tmp_path / "paper.pdf").exists()) == (0, True), done.stdout.decode()
    assert r"50\%\_a\&b \#1 \{x\}.csv" in (tmp_path / "out/report/tables/matrix.tex").read_text()


@pytest.mark.integration
@pytest.mark.slow
def test_a_study_that_is_killed_equals_four_separate_runs(tmp_path):
    assert kill_study(4, tmp_path, tasks=30).total() == 4


def loads(folder, pattern):
    return len(re.findall(pattern, (folder / "engine.log").read_text()))


@pytest.mark.parametrize(
    "engine",
    [
        pytest.param("hf", marks=pytest.mark.integration),
        pytest.param("vllm", marks=[pytest.mark.vllm, pytest.mark.slow]),
    ],
)
@pytest.mark.slow
def test_cells_share_one_engine_and_one_reference_and_equal_a_separate_run(tiny, tmp_path, engine):
    shared = f'model = "{tiny("qwen3")}"\nengine = "{engine}"\ndifficulty = "easy"\nseeds = 2\ntasks = 6\n'
    # The cells have many prompts in common, so anything that stayed in a cache would change the counts.
    options = {"command": real_cli} if engine == "vllm" else {"separate": [work, replay_streams]}
    result = study(tmp_path, shared + "[grid]\ntemperature = [0.3, 0.4]", **options)
    assert result.code == 0, result.err
    first, second = folders(result)
    assert [loads(folder, r"Loading weights: +0%") > 0 for folder in (first, second)] == [True, False]
    assert loads(first, "Initializing a V1 LLM engine") == (engine == "vllm")
    assert loads(second, "Initializing a V1 LLM engine") == 0
    assert parity_json(second)["verdict"] == "identical"

    (tmp_path / "run.toml").write_text(shared + "temperature = 0.4")
    alone = (real_cli if engine == "vllm" else cli)("run", tmp_path / "run.toml", "--out", tmp_path / "alone")
    assert alone.code == 0, alone.err
    assert logs(second) == logs(tmp_path / "alone")
    counts = [launches(folder)[0]["speed"] | {"seconds": 0} for folder in (second, tmp_path / "alone")]
    assert counts[0] == counts[1]


@pytest.mark.integration
def test_one_early_parity_check_stands_for_an_engines_other_cells(tiny, tmp_path, monkeypatch):
    monkeypatch.setattr("fieldlift.jobs.parity.LONG_RUN", 1)
    monkeypatch.setattr("fieldlift.jobs.parity.EARLY_TASKS", 1)
    models = json.dumps([str(tiny("qwen3", seed)) for seed in (0, 1)])
    shared = 'engine = "hf"\nenv = "trading"\nseeds = 1\ntasks = 3\n'
    result = study(tmp_path, f"{shared}[grid]\nk = [1, 2]\nmodel = {models}")
    assert [len(launches(folder)) for folder in folders(result)] == [2, 2, 1, 1]
    steps = re.findall(r"Cell (\d) of 4 .*: (playing|checking)", result.err)
    assert " ".join(number + doing[0] for number, doing in steps) == "1p 3p 1c 3c 2p 4p 2c 4c"


def test_an_environment_argument_cannot_override_the_grid_unseen(tmp_path):
    grid = '[grid]\ndifficulty = ["easy", "hard"]'
    cells = study(tmp_path, SMALL + grid, "--env-arg", "difficulty=hard").json()["cells"]
    assert [cell["settings"] for cell in cells] == [{"difficulty": "hard"}]
    refused = study(tmp_path, f'{SMALL}env_args = {{ difficulty = "easy" }}\n{grid}')
    assert (refused.code, "both in [grid] and outside it" in refused.err) == (2, True)
    twice = study(tmp_path, SMALL + '[grid]\narms = ["empty,growing", "empty,GROWING"]')
    assert (twice.code, "are the same run" in twice.err) == (2, True)


@pytest.mark.integration
def test_the_methods_name_what_was_skipped_or_given_and_no_writer_that_was_never_called(tmp_path):
    cli("run", "--model", "scripted:follower", "--seeds", 2, "--tasks", 10, "--out", tmp_path / "first")
    cli("export", tmp_path / "first", "--out", tmp_path / "field.toml")
    text = f"""{SMALL}arms = "empty,growing,{KNOWN}:Tip,filler"
field = "{tmp_path}/field.toml"
[grid]
k = [1, 2]
gate = ["clean", "off"]
[[cells]]
where = {{ k = 2 }}
skip = true
[[cells]]
where = {{ gate = "off" }}
skip = false
"""
    report = study(tmp_path, text).json()
    assert "We left out these combinations: k 2, gate clean." in report["methods"]
    assert "began with one from an earlier run" in report["methods"]
    assert "filler replaced the notes of growing" in report["methods"]
    assert "written by" not in report["methods"]
    assert any("started from was written by" in note for note in report["notes"])


@pytest.mark.integration
@pytest.mark.slow
def test_a_method_that_was_edited_and_run_again_in_only_some_cells_is_stamped(tmp_path):
    file = tmp_path / "memory.py"
    file.write_text(LAST_WIN)
    cells = folders(study(tmp_path, f'{SMALL}arms = "empty,{file}:LastWin"\n[grid]\nk = [1, 2]\n'))
    file.write_text(f"{LAST_WIN}\nEDITED = True\n")
    stamped = []
    for folder in cells:
        assert real_cli("ablate", folder, "--redo", f"{file}:LastWin").code == 0
        assert cli("report", tmp_path / "out").code == 0
        stamped.append("Mixed versions" in (tmp_path / "out/report/tables/main_results.tex").read_text())
    assert stamped == [True, False]
