import json
import tomllib
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fieldlift.analysis.sections.main_results import MainResults
from fieldlift.field.portable import FieldFile, Note, Origin, SeedField, render
from fieldlift.jobs.report.run import load_run
from fieldlift.runs.folder import RunFolder
from tests.helpers import cli, lines, logs

pytestmark = [pytest.mark.integration, pytest.mark.usefixtures("no_figures")]


@pytest.fixture
def field(finished, tmp_path):
    assert cli("export", finished, "--out", tmp_path / "field.toml").code == 0
    return tmp_path / "field.toml"


@pytest.fixture
def read(field, tmp_path):
    def run(*flags, file=field, out="read"):
        return cli(
            "run",
            "--model",
            "scripted:follower",
            "--tasks",
            40,
            "--field",
            file,
            "--out",
            tmp_path / out,
            *flags,
        )

    return run


def edit(path, old, new, count=-1):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new, count))


def test_an_export_holds_each_seeds_deposits_and_their_origin(finished, field):
    file = tomllib.loads(field.read_text())
    assert file["origin"].items() >= {"model": "scripted:follower", "arm": "growing"}.items()
    assert file["origin"]["settings"] == {
        "difficulty": "easy",
        "world": "rules",
        "drift": False,
        "bursts": False,
    }
    for seed, exported in zip((1, 2, 3), file["fields"], strict=True):
        events = [
            v for e in lines(finished / f"episodes/growing/seed-{seed}.jsonl") for v in e["memory_events"]
        ]
        assert exported["deposits"] == [{"key": event["key"], "text": event["text"]} for event in events]
    assert cli("export", finished).out == field.read_text()


@given(st.text(min_size=1).map(str.strip).filter(bool))
def test_any_text_survives_the_file(text):
    origin = Origin(env="delivery", simulator_version=1, settings={"difficulty": "easy"})
    note = Note(key={"family": "x"}, text=text)
    file = FieldFile(origin=origin, fields=[SeedField(seed=1, world_seed=1, seen=[], deposits=[note])])
    assert FieldFile.model_validate(tomllib.loads(render(file, Path()))) == file


def test_an_export_never_overwrites_edits(finished, field):
    edit(field, "dock", "gate")
    assert cli("export", finished, "--out", field).code == 2


def test_a_run_starts_from_the_field_frozen_or_growing_in_other_buildings(read, tmp_path):
    report = read("--json").json()
    assert (report["config"]["split"], report["config"]["difficulty"], report["seeds"]) == (
        "held-out",
        "easy",
        [1, 2, 3],
    )
    assert not report["warnings"]
    assert all(row["deposits"]["growing"] > row["deposits"]["frozen"] > 15 for row in report["per_seed"])
    assert all(lift["mean_pp"] > 5 for lift in report["lifts"])
    assert not any(e["memory_events"] for e in lines(tmp_path / "read/episodes/frozen/seed-1.jsonl"))
    assert cli("ablate", tmp_path / "read", "--arms", "controls@frozen,uniform").code == 0
    assert cli("parity", tmp_path / "read").code == 0


def test_json_and_a_windows_editors_encoding_read_the_same(read, finished, field, tmp_path):
    cli("export", finished, "--out", tmp_path / "field.json")
    (tmp_path / "wide.toml").write_text(field.read_text(), "utf-16", newline="\r\n")
    for name in ("field.toml", "field.json", "wide.toml"):
        assert "Warning" not in read("--arms", "frozen", file=tmp_path / name, out=f"{name}-run").err
    assert (
        logs(tmp_path / "field.toml-run")
        == logs(tmp_path / "field.json-run")
        == logs(tmp_path / "wide.toml-run")
    )


def test_a_persons_edit_reaches_the_model_and_is_named(read, field, tmp_path):
    key = 'family = "office", direction = "delivery", session = "day", streak = "smooth"'
    edit(field, "\n]\n", f'\n  {{ key = {{ {key} }}, text = "Mind the café step." }},\n]\n')
    assert "edited after its export, on seed 1, 2, 3" in read().prose
    assert "Mind the café step." in cli("show", tmp_path / "read", "--field").out
    assert any(
        "Mind the café step." in c["prompt"]
        for line in lines(tmp_path / "read/calls/frozen/seed-1.jsonl")
        for c in line["calls"]
    )


@pytest.mark.parametrize(
    ("flags", "named"),
    [
        (("--difficulty", "hard"), "difficulty is easy there and hard here"),
        (("--world", "noise"), "world is rules there and noise here"),
        (("--seeds", "4-4"), "seed 4 has world 4 and reads a field from world 1"),
    ],
)
def test_another_world_gives_a_warning_that_names_the_difference(read, flags, named):
    result = read(*flags)
    assert result.code == 0
    assert named in result.err
    assert named in result.prose


def test_the_writers_own_tasks_are_refused(read, tmp_path):
    result = read("--split", "main")
    assert (result.code, "Use --split held-out" in result.err) == (2, True)
    assert not (tmp_path / "read").exists()


def test_a_field_remembers_the_tasks_behind_the_field_that_it_grew_from(read, tmp_path):
    read()
    cli("export", tmp_path / "read", "--out", tmp_path / "second.toml")
    for split in ("main", "held-out"):
        assert (
            "seen the other split too"
            in read("--split", split, file=tmp_path / "second.toml", out="next").err
        )


def test_a_run_is_bound_to_its_field(read, field, tmp_path):
    read()
    edit(field, "dock", "gate")
    assert "the field 'given' has changed" in read().err
    field.unlink()
    assert cli("report", tmp_path / "read").code == 0
    edit(tmp_path / "read/fields/given.toml", "dock", "gate")
    assert "has changed since the run began" in cli("report", tmp_path / "read").err


def test_a_subset_has_its_size_and_each_draw_is_another(read, tmp_path):
    arms = ["frozen+size=10", "frozen+size=10+draw=2"]
    assert read("--arms", ",".join(arms), "--json").json()["per_seed"][0]["deposits"] == dict.fromkeys(
        arms, 10
    )
    assert (
        len({cli("show", tmp_path / "read", "--field", "--arm", arm).out.splitlines()[1] for arm in arms})
        == 2
    )
    assert "more deposits than" in read("--arms", "frozen+size=500").err


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('text = "', 'txt = "', "fields number 1, deposits number 1, text: field required"),
        (', streak = "smooth"', "", "could never be retrieved"),
        ('" },\n', '" }\n', "line"),
        ("format = 1", "format = 2", "has format 2"),
        ("\nseed = 2", "\nseed = 1", "2 fields for seed 1"),
    ],
)
def test_a_broken_edit_is_refused_with_its_place(read, field, old, new, message):
    edit(field, old, new, 1)
    result = read()
    assert (result.code, message in result.err) == (2, True), result.err


def test_a_mistyped_value_is_warned_of(read, field):
    edit(field, 'family = "office"', 'family = "ofice"', 1)
    assert "keys equal no task's here: family 'ofice'" in read().err


def test_frozen_needs_a_field(finished):
    assert "with --field" in cli("ablate", finished, "--arms", "frozen").err


def test_a_control_with_no_trajectories_to_show_decides_nothing(read, tmp_path):
    report = read("--arms", "empty,frozen,controls@frozen", "--json").json()
    (ablation,) = report["ablations"]
    assert ablation["verdict"]["format"] in (None, "open")
    assert any(
        warning.startswith("retrieved-demos@frozen had nothing to show") for warning in report["warnings"]
    )
    assert any(note.startswith("The field that frozen started from") for note in report["notes"])
    chart = MainResults.of(load_run(RunFolder(tmp_path / "read"), False, None)).chart()
    not_counted = {row.arm.label for row in chart.rows if row.not_counted}
    assert "retrieved-demos@frozen" in not_counted
    assert "filler@frozen" not in not_counted


def test_warnings_are_handed_on_through_another_export(read, field, tmp_path):
    edit(field, "dock", "gate", 1)
    read("--seeds", "4-4")
    cli("export", tmp_path / "read", "--arm", "frozen", "--out", tmp_path / "second.toml")
    out = read(file=tmp_path / "second.toml", out="next").prose
    assert "reads a field from world 1" in out
    assert "was edited" in out


def test_the_order_of_a_keys_axes_in_a_file_changes_nothing(field, read, tmp_path):
    data = tomllib.loads(field.read_text())
    for note in data["fields"][0]["deposits"][1::2]:
        note["key"] = dict(reversed(note["key"].items()))
    mixed = tmp_path / "mixed.json"
    mixed.write_text(json.dumps(data))
    for file in (field, mixed):
        assert read("--seeds", 1, "--arms", "trajectory-notes", file=file, out=file.stem).code == 0
    assert logs(tmp_path / "mixed") == logs(tmp_path / "field")
    own, other = (cli("show", file, "--history", "all").out.splitlines()[1:] for file in (field, mixed))
    assert own == other
