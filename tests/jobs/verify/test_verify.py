"""`fieldlift verify`, as a reviewer uses it: on a copy of the folder, with no server."""

import json
import os
import re
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fieldlift import plugins
from fieldlift.field.arms.arm import StreamId
from fieldlift.jobs.verify import ABOUT_MODELS
from fieldlift.jobs.verify.report_files import compare_reports
from fieldlift.parity.streams import Replayed
from fieldlift.runs.binding import log_digests
from fieldlift.runs.folder import RunFolder
from tests.compatibility.record import EXAMPLES
from tests.helpers import FOLLOWER, cli, lines, rewrite
from tests.mock_server import serving

pytestmark = pytest.mark.figures

SMALL = ("--seeds", 2, "--tasks", 8)
OLD = Path(__file__).parents[2] / "formats" / "1"
SLOT = """
import os

from beside import NOTE

os.environ["SLOT_RAN"] = "yes"


class Slot:
    def recall(self, task, field):
        return [NOTE]

    async def settle(self, experience, field): ...
"""


@pytest.fixture(scope="module")
def _served(tmp_path_factory):
    folder = tmp_path_factory.mktemp("author") / "run"
    with serving() as mock, pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder.parent)  # Authors usually give a relative path.
        server = ("--model", "big", "--base-url", mock.url, "--server-api", "chat")
        assert cli("run", *server, "--difficulty", "easy", *SMALL, "--out", folder.name).code == 0
    copy = shutil.copytree(folder, tmp_path_factory.mktemp("reviewer") / "supplement")
    shutil.rmtree(folder)
    return copy


@pytest.fixture
def served(_served, tmp_path):
    """A server's run. The server and the folder that it wrote are gone."""
    return shutil.copytree(_served, tmp_path / "copy")


def verified(folder, *flags):
    """Return the texts of the findings, by result."""
    result = cli("verify", folder, "--json", *flags)
    assert result.code in (0, 3), result.err
    found = json.loads(result.out)
    assert found.pop("passed") == (result.code == 0) == (not found["failed"])
    texts = {kind: " ".join(f"{f['text']} {f['detail']}" for f in each) for kind, each in found.items()}
    return SimpleNamespace(**texts)


def contents(folder):
    return {
        path: (path.stat().st_mtime_ns, path.is_file() and path.read_bytes()) for path in folder.rglob("*")
    }


def cover_tracks(run):
    """Record the edited logs' digests, as if the run had written those logs."""
    folder = RunFolder(run)
    config = folder.manifest().config
    replayed = Replayed.read(folder)
    for id in config.streams:
        replayed.of(StreamId(id.arm, id.seed)).logs = log_digests(folder, config, id)
    replayed.save(folder)
    shutil.rmtree(run / "report")


def flip(run, arm="growing", seed=1, task=3):
    def change(rows):
        rows[task]["success"] = not rows[task]["success"]

    rewrite(run / f"episodes/{arm}/seed-{seed}.jsonl", change)


def test_a_server_run_passes_with_no_connection_and_nothing_is_written(served, monkeypatch):
    monkeypatch.setattr("socket.socket.connect", lambda *_: pytest.fail("It made a connection."))
    before = contents(served)
    found = verified(served)
    assert found.failed == ""
    assert "Replayed 32 episodes of empty, growing" in found.checked
    assert "(.csv, .html, .json, .md, .pdf, .png, .svg, .tex)" in found.checked
    assert found.not_checked.strip() == ABOUT_MODELS
    assert contents(served) == before


@settings(max_examples=12)
@given(
    arm=st.sampled_from(["empty", "growing"]),
    seed=st.sampled_from([1, 2]),
    task=st.integers(0, 7),
    name=st.sampled_from(["success", "cost", "optimal_cost", "score"]),
    is_covered=st.booleans(),
)
def test_an_edit_to_any_outcome_fails(_served, arm, seed, task, name, is_covered):
    def change(rows):
        old = rows[task].get(name)
        rows[task][name] = {"success": not old, "score": [1, 2]}.get(name, (old or 0) + 1)

    with TemporaryDirectory() as scratch:
        run = shutil.copytree(_served, Path(scratch, "run"))
        rewrite(run / f"episodes/{arm}/seed-{seed}.jsonl", change)
        if is_covered:
            cover_tracks(run)
        failed = verified(run).failed
    assert f"{arm}, seed {seed}, task {task}: the episode's {name}" in failed
    assert ("has changed since it was checked" in failed) != is_covered


def digits_in(path):
    """Return where each number has its first digit. Packed data and the shapes of a figure are no numbers."""
    text = path.read_text()
    if path.suffix == ".svg":
        return [match.start(1) for match in re.finditer(r"<text[^>]*>[^<\d]*(\d)", text)]
    unpacked = re.sub(r"[\w+/=]{200,}", lambda match: " " * len(match[0]), text)
    return [match.start() for match in re.finditer(r"(?<![\d.])\d|(?<=\d\.)\d", unpacked)]


def with_edit(path, at):
    text = path.read_text()
    path.write_text(text[:at] + str((int(text[at]) + 1) % 10) + text[at + 1 :])


@settings(max_examples=60)
@given(st.data())
def test_an_edit_to_any_number_in_any_file_of_the_report_is_found(_served, data):
    report = _served / "report"
    names = sorted(
        path.relative_to(report) for path in report.rglob("*.*") if path.suffix not in (".png", ".pdf")
    )
    name = data.draw(st.sampled_from(names))
    with TemporaryDirectory() as scratch:
        edited = shutil.copytree(report, Path(scratch, "report"))
        with_edit(edited / name, data.draw(st.sampled_from(digits_in(report / name))))
        failed = [each.text for each in compare_reports(edited, report) if each.result == "failed"]
    assert any(f"report/{name}" in text for text in failed)


def test_the_command_names_every_edited_file_of_the_report(served):
    report = served / "report"
    names = [
        "report.md",
        "report.json",
        "report.html",
        *(f"tables/lifts.{end}" for end in ("csv", "md", "tex")),
    ]
    for name in names:
        with_edit(report / name, digits_in(report / name)[5])
    for suffix in ("png", "pdf"):
        first, second, *_ = sorted(report.glob(f"*.{suffix}"))
        shutil.copyfile(first, second)
        names.append(second.name)
    result = cli("verify", served)
    assert (result.code, result.out.splitlines()[0]) == (3, "A check failed.")
    assert [name for name in names if f"report/{name}" not in result.out] == []


def test_the_last_digits_of_a_float_and_the_line_ends_may_differ(_served, served):
    for path in (served / "report/report.json", served / "report/report.md"):
        path.write_bytes(re.sub(rb"(\d\.\d{14})\d+", rb"\g<1>12", path.read_bytes()).replace(b"\n", b"\r\n"))
    assert [each.result for each in compare_reports(served / "report", _served / "report")] == ["checked"]


def test_a_damaged_log_fails_and_is_named_where_the_reviewer_has_it(served):
    (served / "episodes/empty/seed-2.jsonl").write_text("{}\n")
    assert f"{served}/episodes/empty/seed-2.jsonl, line 1, is damaged" in verified(served).failed


@pytest.mark.usefixtures("no_figures")
@pytest.mark.parametrize(
    ("setting", "cause"),
    [({"tokenizer": "someone/model"}, "tokenizer"), ({"retriever": "semantic"}, "embedding model")],
)
def test_outcomes_are_replayed_without_a_tokenizer_or_an_embedder(served, monkeypatch, setting, cause):
    monkeypatch.setattr("socket.socket.connect", lambda *_: pytest.fail("It made a connection."))
    manifest = json.loads((served / "run.json").read_text())
    manifest["config"] |= setting
    (served / "run.json").write_text(json.dumps(manifest))
    shutil.rmtree(served / "report")
    found = verified(served)
    assert (found.failed, "Replayed the actions of" in found.checked) == ("", True)
    assert cause in found.not_checked
    (served / "report").mkdir()
    flip(served)
    cover_tracks(served)
    assert "growing, seed 1, task 3: the outcome" in verified(served).failed


@pytest.fixture
def with_plugin(tmp_path, monkeypatch, no_figures):
    """A run whose plug-in sets SLOT_RAN when it is loaded."""
    monkeypatch.setenv("SLOT_RAN", "no")
    (tmp_path / "code").mkdir()
    (tmp_path / "code/slot.py").write_text(SLOT)
    (tmp_path / "code/beside.py").write_text('NOTE = "Take the lobby."\n')
    arms = ("--arms", f"empty,{tmp_path}/code/slot.py:Slot")
    result = cli("run", *FOLLOWER, *SMALL, *arms, "--out", tmp_path / "run")
    assert result.code == 0, result.err
    shutil.rmtree(tmp_path / "code")
    os.environ["SLOT_RAN"] = "no"
    return tmp_path / "run"


def test_a_plugin_runs_only_if_it_is_named_and_its_copy_is_enough(with_plugin, monkeypatch):
    monkeypatch.setattr("sys.dont_write_bytecode", False)
    before = contents(with_plugin)
    found = verified(with_plugin)
    assert (found.failed, os.environ["SLOT_RAN"]) == ("", "no")
    assert "Replayed the actions of 16 episodes of plugin.slot" in found.checked
    assert "The copy of plugin.slot has the hash that the run recorded" in found.checked
    found = verified(with_plugin, *re.search(r"--plugin \S+:Slot", found.not_checked)[0].split())
    assert (found.failed, found.not_checked, os.environ["SLOT_RAN"]) == ("", "", "yes")
    assert contents(with_plugin) == before


def test_an_installed_plugin_is_not_run_because_a_folder_names_it(with_plugin, monkeypatch):
    loaded = []
    point = SimpleNamespace(load=lambda: loaded.append("slot"))
    monkeypatch.setattr(plugins, "installed", lambda group: {"slot": point} if group == "methods" else {})
    assert (verified(with_plugin).failed, loaded) == ("", [])
    cli("verify", with_plugin, "--plugin", "slot")
    assert loaded


def test_an_edited_copy_fails_and_other_code_is_refused(with_plugin):
    (file,) = with_plugin.glob("plugins/*/beside.py")
    file.write_text('NOTE = "Take the dock."\n')
    assert "is not the code that the run used" in verified(with_plugin).failed
    result = cli("verify", with_plugin, "--plugin", f"{file.parent}/slot.py:Slot")
    assert (result.code, "has changed since the run began" in result.err) == (2, True), result.err
    result = cli("verify", with_plugin, "--plugin", f"{EXAMPLES}/last_lesson.py:LastLesson")
    assert (result.code, "Unknown plug-in in this folder" in result.err) == (2, True)


@pytest.mark.usefixtures("no_figures")
def test_a_plugin_environment_is_replayed_only_if_it_is_named(tmp_path):
    env = f"{EXAMPLES}/sorting.py:Sorting"
    assert cli("run", "--model", "scripted:follower", "--env", env, *SMALL, "--out", tmp_path).code == 0
    flip(tmp_path)
    assert "has changed since it was checked" in verified(tmp_path).failed
    cover_tracks(tmp_path)
    found = verified(tmp_path)
    assert (found.failed, "Whether the logged actions give the logged" in found.not_checked) == ("", True)
    assert "task 3: the episode's success" in verified(tmp_path, "--plugin", env).failed


@pytest.mark.usefixtures("no_figures")
def test_a_study_is_checked_with_its_cells_and_its_own_baseline(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    grid = "model = 'scripted:follower'\ndifficulty = 'easy'\nseeds = 2\ntasks = 8\n[grid]\nk = [1, 2]\n"
    (tmp_path / "study.toml").write_text(grid)
    assert cli("study", "study.toml", "--out", "study").code == 0
    study = shutil.move(tmp_path / "study", tmp_path / "moved")
    assert verified(study).failed == ""
    assert cli("report", study, "--baseline", "growing", "--label", "growing=Ours").code == 0
    assert verified(study).failed == ""
    with_edit(study / "report/report.md", digits_in(study / "report/report.md")[-1])
    assert "report/report.md" in verified(study).failed
    cell = next(study.glob("cells/k-2-*"))
    flip(cell)
    assert cell.name in cli("verify", study).out.partition("Checked:")[0]


@pytest.mark.usefixtures("no_figures")
@pytest.mark.parametrize("name", ["a9ffef0/scripted", "a9ffef0/model", "8340f4d/qa", "8340f4d/study"])
def test_a_folder_of_format_1_passes_until_it_is_edited(tmp_path, name):
    old = shutil.copytree(OLD / name, tmp_path / "old")
    assert verified(old).failed == ""
    log = sorted(old.glob("**/episodes/growing/seed-1.jsonl"))[0]
    flip(log.parents[2], task=len(lines(log)) - 1)
    assert verified(old).failed


def test_a_path_that_is_no_run_is_bad_input(tmp_path):
    result = cli("verify", tmp_path)
    assert (result.code, "is not a run folder" in result.err) == (2, True)
