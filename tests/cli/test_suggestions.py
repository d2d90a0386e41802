"""A command that fieldlift suggests works when it is pasted."""

import html
import re
import shlex
import shutil
import sys

import pytest

from fieldlift.errors import suggested
from tests.helpers import FOLLOWER, cli, rewrite
from tests.manual.pages import ROOT
from tests.mock_server import serving

OUT = "my runs/it's here"
SMALL = ("--seeds", 3, "--tasks", 24, "--out", OUT)
CONFIG = r"""
env = "sorting.py:Sorting"
prompt.user = "{task}\n{memory}{observation}\nWays: {actions}."  # as the mock server expects
"""
MEMORY = """
class Latest:
    def __init__(self, keep=1):
        self.keep = keep

    def recall(self, task, field):
        return [each for each in field.deposits() if each.key == task.key][-self.keep :]

    def settle(self, experience, field):
        if experience.success:
            field.add(f"[won] Bin: {experience.steps[-1].action}.")
"""


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(ROOT / "examples/sorting.py", tmp_path)
    (tmp_path / "run.toml").write_text(CONFIG)


def after(title, result):
    (command,) = re.findall(rf"^{title}: (.*)$", result.out, re.MULTILINE)
    return command


def paste(command):
    program, *words = shlex.split(command)
    assert program == "fieldlift"
    result = cli(*words)
    assert result.code == 0, result.err
    return result


def arms_in(tmp_path):
    return {path.name for path in (tmp_path / OUT / "episodes").iterdir()}


def page_of(tmp_path):
    return html.unescape((tmp_path / OUT / "report/report.html").read_text())


def test_the_command_for_controls_names_the_files_of_the_environment_and_the_memory(tmp_path):
    (tmp_path / "my code").mkdir()
    (tmp_path / "my code/memory.py").write_text(MEMORY)
    arms = "empty,my code/memory.py:Latest+keep=2"
    result = cli("run", "run.toml", "--model", "scripted:follower", "--arms", arms, *SMALL)
    page = page_of(tmp_path)
    assert "--plugin with the file and name of plugin.sorting" in page
    assert not any(text in page for text in (str(tmp_path), "FILE.py", " DIR"))
    assert cli("verify", OUT).code == 0
    reported = cli("report", OUT)
    assert "memory.py" not in after("To test it", reported)
    assert "--plugin with the file and name of plugin.latest" in reported.prose

    assert "also needs" not in result.prose
    paste(after("To test it", result))
    assert "no-experience@plugin.latest+keep=2" in arms_in(tmp_path)


@pytest.mark.integration
def test_a_server_is_suggested_only_to_the_user_who_named_it(tmp_path, monkeypatch):
    monkeypatch.setenv("FIELDLIFT_API_KEY", "sk-a1b2c3d4e5f6g7h8")
    with serving() as server:
        result = cli("run", "run.toml", "--model", "big", "--base-url", server.url, *SMALL)
        reported = paste(after("The full report", result))
        assert server.url not in after("To test it", reported)
        assert "unless it is installed; --base-url." in reported.prose
        assert "a1b2c3" not in result.out
        paste(after("To test it", result))
    assert "filler" in arms_in(tmp_path)


def test_a_secret_is_asked_for_and_not_printed(tmp_path):
    code = tmp_path / "sorting.py"
    code.write_text(code.read_text().replace("(self, seed)", "(self, seed, login)"))
    secret = ("--env-secret", "login=a1b2c3d4e5f6g7h8")
    result = cli("run", "run.toml", "--model", "scripted:follower", *secret, *SMALL)
    assert "never supplies: --env-secret login." in result.prose
    assert "a1b2c3" not in result.out + page_of(tmp_path)


@pytest.mark.integration
def test_the_command_on_the_page_works_in_the_folder_wherever_that_is(tmp_path, monkeypatch):
    cli("run", *FOLLOWER, *SMALL)
    (command,) = set(re.findall(r">(fieldlift ablate[^<]*)<", page_of(tmp_path)))
    monkeypatch.chdir(shutil.move(tmp_path / OUT, tmp_path / "moved"))
    paste(command)
    assert (tmp_path / "moved/episodes/filler").exists()
    assert cli("verify", ".").code == 0


def test_the_commands_in_errors(tmp_path):
    cli("run", *FOLLOWER, "--arms", "empty", *SMALL)
    paste(re.search("`(.*)`", cli("export", OUT).err)[1])
    assert "growing" in arms_in(tmp_path)
    rewrite(tmp_path / OUT / "calls/growing/seed-1.jsonl", lambda records: None)  # It has other bytes now.
    refused = cli("report", OUT)
    assert refused.code == 3
    paste(re.search("`(.*)`", refused.err)[1])
    assert cli("report", OUT).code == 0


@pytest.mark.parametrize(
    ("started", "on_path", "program"),
    [
        ("/env/bin/fieldlift", "/env/bin/fieldlift", "fieldlift"),
        (".venv/bin/fieldlift", None, ".venv/bin/fieldlift"),
        ("/my env/bin/fieldlift", "/other/bin/fieldlift", "'/my env/bin/fieldlift'"),
        ("/env/lib/fieldlift/__main__.py", None, "python3 -m fieldlift"),
        ("script.py", None, "fieldlift"),
    ],
)
def test_a_command_starts_fieldlift_as_the_user_did(started, on_path, program, monkeypatch):
    monkeypatch.setattr(sys, "argv", [started])
    monkeypatch.setattr(sys, "orig_argv", ["python3"])
    monkeypatch.setattr(shutil, "which", lambda _: on_path)
    assert suggested("report", "a b") == f"{program} report 'a b'"
