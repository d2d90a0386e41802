"""Follow a page as a reader would: save its files, and run its commands and scripts in order."""

import os
import shlex
import shutil
import subprocess
import sys
import tomllib
from contextlib import chdir
from functools import partial
from pathlib import Path
from unittest.mock import patch

from tests.helpers import cli
from tests.manual.checks import STARTS_RUNS, check_other, outside_needs
from tests.manual.pages import AN_EXTRA, NEEDS, ROOT, blocks
from tests.manual.shell import Shell


class Reader:
    def __init__(self, scratch):
        self.ran = []  # the commands and scripts that really ran
        self._lacks_extra = False
        self._shell = Shell(_with_examples(scratch / "folder"), scratch)

    def follow(self, page):
        for block in blocks(page):
            try:
                self._follow(block)
            except Exception as error:
                raise AssertionError(f"{block.where}: {error}") from error

    def _follow(self, block):
        assert block.language not in ("", "bash", "shell", "console"), "mark it as sh, or as text"
        assert block.needs in (None, *NEEDS), f"a block can need one of {NEEDS}"
        if block.language == "python":
            compile(block.text, block.where, "exec")
        if block.language == "toml":
            tomllib.loads(block.text)
        if block.file:
            path = self._shell.folder / block.file
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(block.text, encoding="utf-8")
        elif block.language == "sh":
            self._lacks_extra = False
            self._shell.run(block.text, partial(self._answer, block), runs_programs=not block.needs)
        elif block.language == "python" and not block.needs:
            self._run_script(block)

    def _run_script(self, block):
        script = self._shell.folder / "script_of_the_page.py"
        script.write_text(block.text, encoding="utf-8")
        command = [sys.executable, script]
        done = subprocess.run(command, cwd=script.parent, env=self._shell.variables, capture_output=True)
        assert done.returncode == 0, done.stderr.decode()[-2000:]
        self.ran.append(block.where)

    def _answer(self, block, words, variables):
        with chdir(variables["PWD"]), patch.dict(os.environ, variables):
            if words[0] == "fieldlift":
                return self._fieldlift(block, words)
            check_other(words)
            if words[:2] == ["git", "clone"]:
                _with_examples(Path(Path(words[-1]).stem))
            return ""

    def _fieldlift(self, block, words):
        command = shlex.join(words)
        needs = outside_needs(words[1:])
        starts_run = words[1] in STARTS_RUNS
        if block.needs not in (None, AN_EXTRA):
            assert needs or not starts_run, f"`{command}` does not need {block.needs}, so let it be run"
            return ""
        assert not (needs and (starts_run or "a server" in needs)), f"`{command}` needs {needs[0]}: mark it"
        if self._lacks_extra:
            return ""
        result = cli(*words[1:])
        if block.needs and result.code and "pip install" in result.err:
            self._lacks_extra = True
            return ""
        assert result.code == 0, f"`{command}` exits with {result.code}.\n{result.err[-2000:]}"
        self.ran.append(command)
        return result.out


def _with_examples(folder):
    shutil.copytree(ROOT / "examples", folder / "examples", ignore=shutil.ignore_patterns("__pycache__"))
    return folder
