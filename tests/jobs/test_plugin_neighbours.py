"""Plug-ins in different folders may import modules that have the same name."""

import pytest

import fieldlift
from tests.helpers import FOLLOWER, real_cli

pytestmark = [pytest.mark.integration, pytest.mark.usefixtures("no_figures")]

METHOD = """
{top}
class {name}:
    def recall(self, task, field):
        return field.deposits()[-1:]

    def settle(self, experience, field):
        {inside}
        field.add({note})
"""
WAYS = {
    "at the top": {"top": "import wording", "inside": "", "note": "wording.NOTE"},
    "in a function": {"top": "", "inside": "from wording import NOTE", "note": "NOTE"},
    "through another module": {"top": "import shared", "inside": "", "note": "shared.NOTE"},
    "from a package": {"top": "from texts.wording import NOTE", "inside": "", "note": "NOTE"},
    "only as a script": {
        "top": 'if __name__ == "__main__":\n    import wording',
        "inside": "",
        "note": "'no import'",
    },
}


def plugin(tmp_path, name, note, way="at the top"):
    folder = tmp_path / name
    (folder / "texts").mkdir(parents=True)
    for place in (folder, folder / "texts"):
        (place / "wording.py").write_text(f"NOTE = {note!r}")
    (folder / "shared.py").write_text("from wording import NOTE")
    (folder / "memory.py").write_text(METHOD.format(name=name, **WAYS[way]))
    return f"{folder}/memory.py:{name}"


def run(out, *arms):
    fieldlift.run(out=out, model="scripted:follower", arms=["empty", *arms], seeds=1, tasks=2)


def notes(folder):
    frame = fieldlift.load(folder)
    return {row.arm: row.memory_events[0]["text"] for row in frame.itertuples() if len(row.memory_events)}


@pytest.mark.parametrize("way", list(WAYS)[:-1])
def test_two_plugins_that_need_different_modules_of_one_name_are_refused(tmp_path, way):
    with pytest.raises(fieldlift.InputError, match=r"needs its own module `(wording|texts)`, but would get"):
        run(tmp_path / "run", plugin(tmp_path, "One", "first", way), plugin(tmp_path, "Two", "second", way))


def test_equal_modules_and_unused_ones_are_no_obstacle(tmp_path):
    arms = [
        plugin(tmp_path, *each) for each in [("One", "a"), ("Two", "a"), ("Three", "b", "only as a script")]
    ]
    run(tmp_path / "run", *arms)
    assert notes(tmp_path / "run") == {"plugin.one": "a", "plugin.two": "a", "plugin.three": "no import"}


def test_equal_modules_that_read_files_beside_themselves_are_refused(tmp_path):
    arms = [plugin(tmp_path, name, "") for name in ("One", "Two")]
    for name in ("One", "Two"):
        (tmp_path / name / "wording.py").write_text("NOTE = __file__")
    with pytest.raises(fieldlift.InputError, match="needs its own module `wording`"):
        run(tmp_path / "run", *arms)


def test_folders_of_one_name_are_no_obstacle_if_their_files_have_different_names(tmp_path):
    arms = [plugin(tmp_path, name, name, "from a package") for name in ("One", "Two")]
    (tmp_path / "Two/texts/wording.py").rename(tmp_path / "Two/texts/other.py")
    (code := tmp_path / "Two/memory.py").write_text(code.read_text().replace("wording", "other"))
    run(tmp_path / "run", *arms)
    assert notes(tmp_path / "run") == {"plugin.one": "One", "plugin.two": "Two"}


def test_a_module_beside_the_notebook_does_not_stand_in_for_a_plugins_own(tmp_path, monkeypatch):
    near, far = (plugin(tmp_path, name, name) for name in ("One", "Two"))
    monkeypatch.syspath_prepend(tmp_path / "One")
    run(tmp_path / "near", near)
    with pytest.raises(fieldlift.InputError, match="needs its own module `wording`"):
        run(tmp_path / "far", far)


def test_each_run_from_one_python_process_gets_its_own_modules(tmp_path):
    for name in ("one", "two"):
        run(tmp_path / f"run-{name}", plugin(tmp_path, name, f"note {name}"))
        assert notes(tmp_path / f"run-{name}") == {f"plugin.{name}": f"note {name}"}


@pytest.mark.slow
def test_each_cell_of_a_study_gets_its_own_modules(tmp_path):
    arms = [["empty", plugin(tmp_path, name, f"note {name}")] for name in ("one", "two")]
    study = tmp_path / "study.toml"
    study.write_text(f"model = {FOLLOWER[1]!r}\nseeds = 1\ntasks = 2\n[grid]\narms = {arms}")
    assert real_cli("study", study, "--out", tmp_path / "out").code == 0
    found = [notes(manifest.parent) for manifest in (tmp_path / "out").rglob("run.json")]
    assert sorted(found, key=str) == [{"plugin.one": "note one"}, {"plugin.two": "note two"}]
