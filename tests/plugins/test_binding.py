"""A run is bound to the modules that its plug-ins import from beside them."""

import hashlib
import os
import re
import sys

import pytest

from fieldlift import plugins
from fieldlift.envs.simulators.managed import close_environments
from tests.helpers import cli

METHOD = """
import importlib, pathlib, sys
{top}
class Mine:
    def __init__(self, k=1):
        pass

    def recall(self, task, field):
        {inside}
        return [NOTE]

    def settle(self, experience, field):
        pass

class Other(Mine):
    pass
"""
ON_THE_PATH = "sys.path.append(str(pathlib.Path(__file__).with_name('lib')))\nfrom deep import NOTE"
WAYS = {
    "at the top": ("from wording import NOTE", "", "wording.py"),
    "in a function": ("", "from wording import NOTE", "wording.py"),
    "through another module": ("from shared import NOTE", "", "wording.py"),
    "through a package": ("from texts import NOTE", "", "texts/inner.py"),
    "by name": ("", "NOTE = importlib.import_module('wording').NOTE", "wording.py"),
    "by a computed name": ("", "NOTE = importlib.import_module('WORDING'.lower()).NOTE", "wording.py"),
    "from a folder on the path": (ON_THE_PATH, "", "lib/deep.py"),
}


@pytest.fixture(autouse=True)
def _modules(write, monkeypatch):
    monkeypatch.setattr("sys.path", [*sys.path])
    monkeypatch.setattr("sys.dont_write_bytecode", False)
    for name in ("wording.py", "texts/inner.py", "lib/deep.py", "unused.py"):
        write(name, "NOTE = 'old'")
    write("texts/__init__.py", "from .inner import NOTE")
    write("shared.py", "from wording import NOTE")


def edit(path):
    """Keep the size and the time, as a quick edit may, so that cached bytecode would pass for current."""
    before = path.stat()
    path.write_text(path.read_text().replace("old", "new"))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


@pytest.mark.parametrize("way", WAYS)
def test_an_edit_is_refused_and_the_remedy_runs_the_new_code(way, write, run, slots):
    top, inside, edited = WAYS[way]
    folder = write("mine.py", METHOD.format(top=top, inside=inside)).parent
    arms = "empty,mine.py:Mine+k=2,mine.py:Other"
    assert run(arms).code == 0
    edit(folder / edited)
    refused = run(arms)
    assert (refused.code, "has changed since the run began" in refused.err) == (2, True)
    redone = run(arms, *re.search(r"(--redo) (\S+)", refused.err).groups())
    assert redone.code == 0, redone.err
    assert slots("plugin.mine+k=2") == slots("plugin.other") == ["new"]


def test_a_module_that_is_not_imported_may_change(write, run):
    folder = write("mine.py", METHOD.format(top="from wording import NOTE", inside="")).parent
    assert run("mine.py:Mine").code == 0
    edit(folder / "unused.py")
    assert "already done" in run("mine.py:Mine").err


def test_a_file_that_imports_nothing_from_beside_it_has_the_hash_of_its_own_bytes(write):
    path = write("mine.py", METHOD.format(top="import json, numpy, fieldlift", inside=""))
    write("numpy/notes.py", "")  # An installed package of that name is the one that it gets.
    expected = hashlib.sha256(hashlib.sha256(path.read_bytes()).digest()).hexdigest()
    with plugins.scope():
        assert plugins.load("methods", "plugin.mine", f"{path}:Mine")[1] == f"sha256:{expected}"


ENVIRONMENT = """
from fieldlift import Observation, OneCall

class Mine:
    instructions = "Say it."

    def __init__(self, seed):
        self.seed = seed

    def task(self, index):
        return {"number": str(index)}, f"Task {self.seed} {index}."

    def start(self, index):
        from wording import NOTE
        return OneCall(Observation("Answer", "Which?", ["old", "new"]), NOTE)
"""
SCORER = """
def mine(answer, gold):
    from wording import NOTE
    return NOTE == "old"
"""


@pytest.mark.parametrize(
    ("code", "flags"),
    [
        (ENVIRONMENT, ("--env", "mine.py:Mine")),
        (SCORER, ("--env", "qa", "--dataset", "questions.csv", "--scorer", "mine.py:mine")),
    ],
    ids=["environment", "scorer"],
)
def test_an_environment_and_a_scorer_are_bound_too(code, flags, write):
    folder = write("mine.py", code).parent
    write("questions.csv", "question,answer\nWhat is up?,sky\nWhat is down?,sea\n")
    command = ("run", "--model", "scripted:expert", "--seeds", 1, "--tasks", 2, *flags, "--out")
    assert cli(*command, "run").code == 0
    edit(folder / "wording.py")
    refused = cli(*command, "run")
    assert (refused.code, "another --out" in refused.err, "--redo" in refused.err) == (2, True, False)
    assert cli(*command, "another").code == 0


def files_of(folder):
    kept = (path for path in folder.rglob("*") if path.is_file() and path.name != "engine.log")
    return {path: path.read_bytes() for path in kept}


@pytest.mark.parametrize("arm", ["mine.py:Mine", "mine.py:Mine+on=empty"])
def test_an_edited_prompt_file_is_refused_and_the_remedy_uses_it(arm, write, run, slots):
    prompt = write("prompt.txt", "old")
    write("mine.py", METHOD.format(top="NOTE = pathlib.Path('prompt.txt').read_text()", inside=""))
    assert run(f"empty,{arm}").code == 0
    assert "already done" in run(f"empty,{arm}").err
    before = files_of(prompt.parent / "run")
    edit(prompt)
    refused = run(f"empty,{arm}")
    assert (refused.code, files_of(prompt.parent / "run")) == (2, before)
    name = re.search(r"--redo (\S+)\.", refused.err)[1]
    assert run(f"empty,{arm}", "--redo", name).code == 0
    assert slots(name) == ["new"]


COIN = """
from fieldlift import Observation, OneCall

class Coin:
    instructions = "Call it."

    def __init__(self, seed, token):
        self.seed = seed
        self.side = token

    def task(self, index):
        return {"number": str(index)}, f"Toss {self.seed} {index}."

    def start(self, index):
        return OneCall(Observation("Call", "Which?", ["heads", "tails"]), self.side)
"""


def coin(token):
    close_environments()  # The workers share this process, and would reuse the last command's instances.
    return "--env", "coin.py:Coin", "--env-arg", f"token={token}"


@pytest.mark.parametrize("arms", ["empty", "empty,growing"], ids=["the same arms", "another arm"])
def test_a_setting_that_is_taken_for_a_secret_cannot_change_a_run(arms, write, run):
    folder = write("coin.py", COIN).parent / "run"
    assert run("empty", *coin("heads")).code == 0
    before = files_of(folder)
    refused = run(arms, *coin("tails"))
    assert (refused.code, "taken for a secret" in refused.err, files_of(folder)) == (2, True, before)
    assert run(arms, *coin("heads")).code == 0


def test_a_finished_study_does_not_answer_for_another_such_setting(write):
    write("coin.py", COIN)
    write("study.toml", 'seeds = 2\ntasks = 2\n[grid]\nmodel = ["scripted:expert"]')
    command = ("study", "study.toml", "--out", "study")
    assert cli(*command, *coin("heads")).code == 0
    refused = cli(*command, *coin("tails"))
    assert (refused.code, "taken for a secret" in refused.err) == (2, True), refused.err
    assert "already done" in cli(*command, *coin("heads")).err


HARNESS = """
class Mine:
    def task(self, index):
        return {}, ""

    def play(self, index, bridge):
        os.system("python agent.py --quiet")
"""


@pytest.mark.parametrize(("edited", "binds"), [("agent.py", True), ("wording.py", True), ("other.py", False)])
@pytest.mark.parametrize("parameter", ["bridge", "model"])
def test_a_harness_is_bound_to_the_script_that_it_starts(tmp_path, edited, binds, parameter):
    def digest():
        with plugins.scope():
            return plugins.load("environments", "plugin:mine", f"{tmp_path / 'harness.py'}:Mine")[1]

    harness = HARNESS.replace("bridge", parameter)
    files = {"harness.py": harness, "agent.py": "import wording", "wording.py": "", "other.py": ""}
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    before = digest()
    (tmp_path / edited).write_text(files[edited] + "\n# An edit.")
    assert (digest() != before) == binds
