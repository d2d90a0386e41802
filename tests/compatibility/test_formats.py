"""Files that a released version wrote. They are never made again: a new release adds a folder beside them."""

import json
import shutil
from pathlib import Path

import pytest

import fieldlift
from fieldlift.config.loading import build_config
from fieldlift.jobs.run import default_out
from fieldlift.runs.folder import RunFolder
from tests.compatibility.record import EXAMPLES
from tests.helpers import FOLLOWER, cli, lines, logs, parity_json, rewrite

pytestmark = pytest.mark.usefixtures("no_figures")

FIXTURES = Path(__file__).parents[1] / "formats" / "1"
RESULTS = json.loads((FIXTURES / "8340f4d/results.json").read_text())
RUNS = sorted(path.parent.relative_to(FIXTURES).as_posix() for path in FIXTURES.rglob("run.json"))
PLUGIN = ("--plugin", f"{EXAMPLES}/last_lesson.py:LastLesson")


@pytest.fixture
def old(tmp_path):
    return shutil.copytree(FIXTURES, tmp_path / "1")


def stored(folder):
    """Every file but a report's, which the commands write."""
    files = (path for path in folder.rglob("*") if path.is_file() and "report" not in path.parts)
    return {path: path.read_bytes() for path in files if "lock" not in path.name}


def warnings_of(run):
    return " ".join(cli("report", run, "--json").json()["warnings"])


def edit_manifest(run, change):
    manifest = json.loads((run / "run.json").read_text())
    change(manifest)
    (run / "run.json").write_text(json.dumps(manifest))


def cut_back(run, seed, tasks):
    for path in run.glob(f"episodes/*/seed-{seed}.jsonl"):
        path.write_bytes(b"".join(path.read_bytes().splitlines(keepends=True)[:tasks]))
    for name in ("parity.json", "replay.json"):
        (run / name).unlink(missing_ok=True)


@pytest.mark.parametrize("name", RUNS)
def test_a_run_opens_whole_and_nothing_in_it_changes(old, name):
    run, before = old / name, stored(old)
    assert cli("report", run, "--json").json()["unverified"] is False
    assert "seed 1" in cli("show", run, "--task", 1).out
    frame = fieldlift.load(run)
    for path in run.glob("episodes/*/*.jsonl"):
        rows = frame[(frame.arm == path.parent.name) & (frame.seed == int(path.stem.removeprefix("seed-")))]
        for row, line in zip(json.loads(rows.to_json(orient="records")), lines(path), strict=True):
            line |= {f"key_{axis}": value for axis, value in line.pop("key").items()}
            line.pop("score", None)  # A frame has it as a number, and not as a ratio.
            assert {name: row[name] for name in line} == line
    assert cli("export", run, "--out", old.parent / "episodes.parquet").code == 0
    assert stored(old) == before


@pytest.mark.parametrize("name", ["qa", "study", "transfer"])
@pytest.mark.parametrize("has_report", [True, False])
def test_a_users_file_survives_if_a_report_now_uses_its_name(old, name, has_report):
    run = old / "8340f4d" / name
    report = run / "report"
    report.mkdir(exist_ok=True)
    mine = {"forest.pdf": "forest-yours-yours.pdf", "forest-yours.pdf": "forest-yours.pdf"}
    mine["captions.tex"] = "captions-yours.tex"
    if has_report:
        (report / "tables").mkdir(exist_ok=True)
        (report / "report.html").write_text("<footer>Made by fieldlift 0.1.0.</footer>")
        (report / "forest.svg").write_text("outdated")
        mine["tables/costs.tex"] = "tables/costs-yours.tex"
    for file in mine:
        (report / file).write_text(file)
    for _ in range(2):
        assert cli("report", run).code == 0
        kept = {path.read_text(): path.relative_to(report).as_posix() for path in report.rglob("*-yours.*")}
        assert kept == mine
        assert not (report / "forest.svg").exists()


@pytest.mark.parametrize("name", ["scripted", "model"])
def test_the_oldest_runs_keep_their_parity_and_their_success(old, name):
    report = cli("report", old / "a9ffef0" / name, "--json").json()
    expected = json.loads((old / "a9ffef0/success.json").read_text())[name]
    assert report["parity"]["verdict"] == "identical"
    assert {arm: summary["success"] for arm, summary in report["arms"].items()} == pytest.approx(expected)


@pytest.mark.parametrize("name", ["qa", "game", "model", "drift", "writer"])
def test_a_run_keeps_its_parity_and_its_lifts(old, name):
    report, expected = cli("report", old / "8340f4d" / name, "--json").json(), RESULTS[name]
    assert (report["parity"] and report["parity"]["verdict"]) == expected["parity"]
    assert {lift["arm"]: lift["mean_pp"] for lift in report["lifts"]} == pytest.approx(expected["lifts"])
    assert {arm: row["success"] for arm, row in report["arms"].items()} == pytest.approx(expected["success"])
    assert cli("export", old / "8340f4d" / name).code == 0


def test_a_transfer_keeps_its_lifts(old):
    cells = cli("report", old / "8340f4d/transfer", "--json").json()["cells"]
    assert {cell["field"]: cell["lift"]["mean_pp"] for cell in cells} == pytest.approx(RESULTS["transfer"])


def test_a_study_keeps_its_lifts_and_its_command_plays_nothing_again(old):
    study, before = old / "8340f4d/study", logs(next(old.glob("8340f4d/study/cells/k-1-*")))
    for command in (("report", study), ("study", old / "8340f4d/study.toml", "--out", study)):
        cells = cli(*command, "--json").json()["cells"]
        lifts = {str(cell["settings"]["k"]): cell["lifts"][0]["mean_pp"] for cell in cells}
        assert lifts == pytest.approx(RESULTS["study"])
    (cell,) = study.glob("cells/k-1-*")
    assert (logs(cell), len(json.loads((cell / "run.json").read_text())["launches"])) == (before, 1)


@pytest.mark.parametrize("name", ["a9ffef0/model", "8340f4d/model"])
@pytest.mark.parametrize("change", [{"temperature": 0.4}, {"k": 3}])
def test_a_verdict_that_was_stale_stays_stale(old, name, change):
    edit_manifest(old / name, lambda manifest: manifest["config"].update(change))
    result = cli("report", old / name)
    assert (result.code, "is stale" in result.err) == (3, True)


def test_a_verdict_is_not_bound_anew_to_a_log_that_was_edited(old):
    run = old / "a9ffef0/model"
    rewrite(
        run / "episodes/growing/seed-1.jsonl", lambda rows: rows[0].update(success=not rows[0]["success"])
    )
    assert cli("report", run).code == 3


def test_a_run_keeps_its_verdict_when_it_is_saved_in_todays_format(old):
    run = old / "8340f4d/drift"
    before, checked = logs(run), parity_json(run)["arms"]["growing"]
    assert cli("ablate", run, "--arms", "growing").code == 0
    assert (json.loads((run / "run.json").read_text())["format"], logs(run)) == (2, before)
    assert parity_json(run)["arms"]["growing"] | {"binding": ""} == checked | {"binding": ""}
    assert cli("report", run, "--json").json()["parity"]["verdict"] == RESULTS["drift"]["parity"]


def test_a_command_that_stops_between_the_two_files_of_a_migration_loses_no_verdict(old):
    run = old / "8340f4d/drift"
    manifest = (run / "run.json").read_bytes()
    assert cli("ablate", run, "--arms", "growing").code == 0
    (run / "run.json").write_bytes(manifest)
    assert cli("report", run, "--json").json()["parity"]["verdict"] == RESULTS["drift"]["parity"]


@pytest.mark.parametrize(
    ("name", "flags"),
    [
        ("a9ffef0/scripted", ()),
        ("8340f4d/drift", PLUGIN),
        pytest.param("8340f4d/game", (), marks=pytest.mark.integration),
    ],
)
def test_a_run_passes_parity_again_and_resumes_to_the_same_episodes(old, name, flags):
    run = old / name
    whole = {name: lines(run / name) for name in logs(run)}
    assert cli("parity", run, "--whole", *flags).code == 0
    cut_back(run, seed=2, tasks=1)
    assert cli("ablate", run, "--arms", "growing", *flags).code == 0
    for name, before in whole.items():
        after = zip(lines(run / name), before, strict=True)
        assert [{part: row[part] for part in old_row} for row, old_row in after] == before


def test_a_verdict_on_one_seed_says_so_until_the_run_is_checked_again(old):
    run = old / "a9ffef0/scripted"
    assert "Parity covered only seed 1 of empty, growing, corrupt" in warnings_of(run)
    assert cli("ablate", run, "--arms", "growing").code == 0
    assert "Parity covered only" not in warnings_of(run)
    tasks = len(lines(run / "episodes/empty/seed-1.jsonl"))
    assert parity_json(run)["arms"]["growing"]["tasks_replayed"] == 2 * tasks


@pytest.mark.parametrize(
    ("name", "command", "cause"),
    [
        ("a9ffef0/model", ("ablate", "--arms", "irrelevant"), "built the model's prompts"),
        ("a9ffef0/model", ("parity",), "built the model's prompts"),
        ("8340f4d/qa", ("ablate", "--arms", "blank", "--base-url", "http://127.0.0.1:1"), "marked answers"),
    ],
)
def test_a_run_that_would_go_on_differently_is_left_for_the_release_that_can(old, name, command, cause):
    before = stored(old)
    result = cli(command[0], old / name, *command[1:])
    assert (result.code, cause in result.err, "0.1.0 (commit 8340f4d)" in result.err) == (2, True, True)
    assert stored(old) == before


def test_old_marks_are_warned_of(old):
    assert "A lift here may be about format" in warnings_of(old / "8340f4d/qa")
    assert "may be about format" not in warnings_of(old / "8340f4d/model")


def test_an_action_that_old_scoring_hid_is_warned_of(old):
    run = old / "a9ffef0/model"
    assert "may almost never be chosen" not in warnings_of(run)
    scores = {"order": -9.0, "order_status": -0.1}
    rewrite(run / "calls/empty/seed-1.jsonl", lambda rows: rows[0]["calls"][0].update(scores=scores))
    report = cli("report", run, "--allow-unverified")
    assert "'order' may almost never be chosen beside 'order_status'" in report.prose


def test_withheld_replies_that_were_not_recorded_are_warned_of(old):
    run = old / "8340f4d/writer"
    assert "withheld" not in warnings_of(run)
    edit_manifest(run, lambda manifest: manifest["launches"][0].pop("records_withheld"))
    assert "did not record the replies that its server withheld" in warnings_of(run)


@pytest.mark.parametrize(
    ("field", "run"),
    [
        ("a9ffef0/field.toml", "a9ffef0/scripted"),
        ("a9ffef0/field.json", "a9ffef0/scripted"),
        ("8340f4d/drift-field.toml", "8340f4d/drift"),
    ],
)
def test_a_field_file_opens_whole(old, field, run):
    result = cli(
        "run", "--model", "scripted:follower", "--field", old / field, "--tasks", 5, "--out", old / "new"
    )
    assert (result.code, "Warning: The field" in result.err) == (0, False), result.err

    def texts(*where):
        shown = cli("show", *where, "--field").out.splitlines()
        return sorted(line.rpartition(" (")[0] for line in shown if line.startswith("- "))

    assert texts(old / "new", "--arm", "frozen") == texts(old / run, "--arm", "growing") != []


def test_a_config_that_was_printed_with_every_setting_still_runs(old):
    report = cli("run", old / "8340f4d/printed.toml", "--out", old / "new", "--json").json()
    assert (report["tasks"], report["config"]["difficulty"]) == (5, "easy")


def test_a_setting_without_effect_that_was_typed_into_such_a_config_is_still_refused(old):
    config = old / "8340f4d/printed.toml"
    config.write_text(config.read_text().replace("rooms = 1", "rooms = 3"))
    assert "rooms is not a setting of --env delivery" in cli("run", config, "--out", old / "new").err


@pytest.mark.parametrize(
    ("settings", "name"),
    [
        ({"difficulty": "easy", "seeds": 2, "prompt": {"system": "Hi."}}, "325ff5"),
        (
            {"arms": "empty,expel", "writer": {"model": "scribe", "base_url": "http://127.0.0.1:1/v1"}},
            "341ad4",
        ),
    ],
)
def test_the_same_command_finds_its_default_folder(tmp_path, monkeypatch, settings, name):
    monkeypatch.chdir(tmp_path)
    folder = Path("runs", f"delivery-scripted-follower-{name}")
    folder.mkdir(parents=True)
    assert default_out(build_config({"model": "scripted:follower"}, settings), {}) == folder


@pytest.mark.parametrize(
    ("name", "now", "later", "newest"),
    [("field.toml", "format = 1", "format = 9", 1), ("scripted/run.json", '"format": 1', '"format": 9', 2)],
)
def test_a_newer_format_is_refused(old, name, now, later, newest):
    file = old / "a9ffef0" / name
    file.write_text(file.read_text().replace(now, later))
    result = cli("show", str(file).removesuffix("/run.json"), "--history", "all")
    assert (result.code, f"has format 9, and this fieldlift reads up to {newest}" in result.err) == (2, True)


def test_a_served_run_keeps_its_model_and_waits_out_an_outage(old):
    config = RunFolder(old / "8340f4d/qa").manifest().config
    assert (config.served_model, config.retries) == ("big-0125", None)
    config = RunFolder(old / "8340f4d/writer").manifest().config
    assert (config.served_model, config.writer.retries) == (None, None)


@pytest.mark.parametrize(("name", "code"), [("Declares", 3), ("ReadsField", 0)])
def test_a_plug_in_that_never_got_its_parameter_is_caught_by_the_same_command(old, name, code):
    run, source = old / "8340f4d" / f"parameter-{name}", old / "8340f4d/newest.py"
    assert "it ran with its own default" in warnings_of(run)
    command = (
        "run",
        *FOLLOWER,
        "--seeds",
        1,
        "--tasks",
        4,
        "--arms",
        f"empty,{source}:{name}+k=1",
        "--out",
        run,
    )
    result = cli(*command)
    assert (result.code, "--redo" in result.err) == (code, bool(code)), result.err
