import itertools
import os
import shutil
from pathlib import Path

import pytest

import fieldlift
from fieldlift import plugins
from fieldlift.jobs.driver import RunDriver
from tests.helpers import FOLLOWER, cli, logs, parity_json
from tests.jobs.test_plugins import LAST_WIN

pytestmark = pytest.mark.usefixtures("no_figures")

SMALL = (*FOLLOWER, "--seeds", 2, "--tasks", 12)
NAME = "plugin.last-win"
TIP = """
import os

class Tip:
    def recall(self, task, field):
        return [os.environ["TEST_TIP"]]

    def settle(self, experience, field):
        pass
"""


class Project:
    """A finished run of a plug-in, a variant of it, one of its controls, and two other arms."""

    def __init__(self, path):
        self.file, self.folder = path / "memory.py", path / "run"
        self.source = f"{self.file}:LastWin"
        self.arms = f"empty,growing,{self.source},{self.source}+most=2,filler@{self.source}"
        self.edit(LAST_WIN)
        assert self.run().code == 0
        self.first = logs(self.folder)

    def edit(self, code):
        self.file.write_text(code)
        plugins.load.cache_clear()

    def run(self, *flags, out=None):
        return cli("run", *SMALL, "--arms", self.arms, "--out", out or self.folder, "--json", *flags)

    def redo(self):
        return self.run("--redo", self.source)

    def fresh_logs(self):
        assert self.run(out=self.folder.with_name("fresh")).code == 0
        return logs(self.folder.with_name("fresh"))

    def old_logs(self, number=1):
        return logs(self.folder / f"set-aside/{number}")


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


def only(found, ours):
    return {path: data for path, data in found.items() if (NAME in path) == ours}


def versions(result):
    return {row["arm"]: row["versions"] for row in result.json()["versions"]}


def recalling_anything(code=LAST_WIN):
    return code.replace(" if d.key == task.key", "")


def test_an_edited_method_runs_again_with_its_variants_and_controls_and_the_rest_is_kept(project):
    project.edit(recalling_anything())
    assert f"add --redo {NAME}" in " ".join(project.run().err.split())
    result = project.redo()
    assert versions(result) == {NAME: 2, f"{NAME}+most=2": 2}
    assert any(text.startswith(f"2 versions of {NAME} were tried") for text in result.json()["warnings"])
    assert "48 of 120 tasks are already done" in result.err
    assert only(logs(project.folder), False) == only(project.first, False)
    assert project.old_logs() == only(project.first, True) != only(logs(project.folder), True)
    assert logs(project.folder) == project.fresh_logs()
    assert project.run().code == 0


def test_versions_are_counted_only_when_something_has_changed(project):
    assert versions(project.redo())[NAME] == 1
    project.edit(LAST_WIN + "# The same episodes, from other code.")
    assert versions(cli("ablate", project.folder, "--redo", project.source, "--json"))[NAME] == 2
    assert logs(project.folder) == project.first  # Nor did `ablate` add its usual controls.
    project.edit(recalling_anything())
    settings = {"model": "scripted:follower", "difficulty": "easy", "tasks": 12}
    report = fieldlift.run(out=project.folder, redo=project.source, **settings)
    assert report["versions"][0] == {"arm": NAME, "versions": 3}


@pytest.mark.integration
@pytest.mark.slow
def test_a_redo_that_is_interrupted_at_any_change_to_the_folder_loses_nothing(project, monkeypatch):
    saved = shutil.copytree(project.folder, project.folder.with_name("saved"))
    project.edit(recalling_anything())
    expected, left = project.fresh_logs(), [0]

    def counted(function):
        def call(*arguments):
            left[0] -= 1
            if left[0] == 0:
                raise KeyboardInterrupt
            return function(*arguments)

        return call

    monkeypatch.setattr("os.rename", counted(os.rename))
    monkeypatch.setattr("os.replace", counted(os.replace))
    monkeypatch.setattr(RunDriver, "_log", counted(RunDriver._log))
    for moment in itertools.chain(range(1, 20), itertools.count(20, 8)):
        shutil.rmtree(project.folder)
        shutil.copytree(saved, project.folder)
        left[0] = moment
        if project.redo().code == 0:
            break
        assert versions(project.redo())[NAME] == 2
        assert (logs(project.folder), project.old_logs()) == (expected, only(project.first, True))
    assert moment > 20


def test_an_interrupted_redo_continues_unless_the_code_has_changed_again(project, monkeypatch):
    def interrupted():
        with monkeypatch.context() as patch:
            patch.setattr("fieldlift.jobs.parity.ParityCheck.complete", stop)
            return project.redo()

    def stop(_):
        raise KeyboardInterrupt

    project.edit(recalling_anything())
    assert interrupted().code == 130
    assert "Continuing the interrupted redo" in interrupted().err
    second = only(logs(project.folder), True)
    project.edit(recalling_anything().replace("reversed", "list"))
    assert versions(project.redo())[NAME] == 3
    assert project.old_logs(2) == second


@pytest.mark.parametrize(("flags", "code"), [((), 1), (("--early-parity",), 3)])
def test_a_redo_whose_logs_no_longer_replay_starts_again(flags, code, tmp_path, monkeypatch):
    def redo(tip, *more):
        monkeypatch.setenv("TEST_TIP", tip)  # Like a module that the plug-in imports, this is not hashed.
        return cli(*run, "--redo", source, *more)

    def stop(driver, _):
        run_until(driver, 20)
        raise KeyboardInterrupt

    (tmp_path / "tip.py").write_text(TIP)
    source, run_until = f"{tmp_path}/tip.py:Tip", RunDriver.run_until
    run = ("run", *FOLLOWER, "--seeds", 1, "--tasks", 24, "--arms", source, "--out", tmp_path / "run")
    monkeypatch.setenv("TEST_TIP", "First.")
    assert cli(*run).code == 0
    with monkeypatch.context() as patch:
        patch.setattr(RunDriver, "run_until", stop)
        assert redo("Second.").code == 130
    second = logs(tmp_path / "run")
    assert redo("Third.", *flags).code == code
    assert (result := redo("Third.", *flags, "--json")).code == 0, result.err
    assert (versions(result), logs(tmp_path / "run/set-aside/2")) == ({"plugin.tip": 3}, second)


def test_a_setting_may_change_only_if_every_arm_that_it_affects_is_redone(tmp_path):
    run = ("run", *SMALL, "--model", "scripted:blind", "--arms", "empty,recent,filler@recent", "--out")
    assert cli(*run, tmp_path / "run").code == 0
    before = logs(tmp_path / "run")
    assert "add --redo recent" in " ".join(cli(*run, tmp_path / "run", "--slot-budget", 60).err.split())
    for flags in (
        ("--redo", "empty", "--slot-budget", 60),
        ("--redo", "empty,recent", "--difficulty", "hard"),
    ):
        assert (cli(*run, tmp_path / "run", *flags).code, logs(tmp_path / "run")) == (2, before)
    assert cli(*run, tmp_path / "run", "--redo", "recent", "--slot-budget", 60).code == 0
    assert cli(*run, tmp_path / "fresh", "--slot-budget", 60).code == 0
    for part in (".", "look-up"):
        assert logs(tmp_path / "run" / part) == logs(tmp_path / "fresh" / part) != before


def test_every_arm_may_be_redone_and_is_checked_again(finished):
    before = logs(finished)
    assert cli("ablate", finished, "--redo", "empty", "--redo", "growing").code == 0
    assert logs(finished) == logs(finished / "set-aside/1") == before


def test_the_other_arms_keep_their_verdicts(finished):
    assert cli("parity", finished).code == 0
    kept = parity_json(finished)["arms"]["empty"]
    assert cli("ablate", finished, "--redo", "growing").code == 0
    assert parity_json(finished)["arms"]["empty"] == kept
    assert parity_json(finished / "set-aside/1")["arms"].keys() == {"empty", "growing"}


def test_a_wrong_name_or_a_dry_run_changes_nothing(finished):
    before = logs(finished)
    assert "names no arm of this run, which has empty, growing" in " ".join(
        cli("ablate", finished, "--redo", "recent").err.split()
    )
    assert "is not a run folder" in cli("run", *SMALL, "--redo", "growing", "--out", finished / "no").err
    result = cli("run", *FOLLOWER, "--tasks", 40, "--redo", "growing", "--dry-run", "--out", finished)
    assert "--redo covers growing" in result.err
    assert (logs(finished), Path(finished, "set-aside").exists()) == (before, False)


def test_ablate_needs_a_plug_in_only_if_it_has_work_left(project):
    project.file.unlink()
    plugins.load.cache_clear()
    assert cli("ablate", project.folder, "--arms", f"uniform,irrelevant@{NAME}").code == 0
    for flags in (("--arms", f"{NAME}+most=3"), ("--redo", NAME)):
        assert "Give --plugin" in " ".join(cli("ablate", project.folder, *flags).err.split())
    assert not (project.folder / "set-aside").exists()
