"""The help is short, complete and readable, and `list` misses nothing."""

import re
from importlib.metadata import EntryPoint

import pytest
import typer

from fieldlift import plugins
from fieldlift.cli import app
from fieldlift.cli.help import COMMON, COMMON_IN
from fieldlift.config.loading import PRESETS, STUDIES
from fieldlift.envs.questions.qa import SCORERS
from fieldlift.envs.registry import ENVIRONMENTS
from fieldlift.field.arms.arm import GROUPS
from fieldlift.field.arms.kinds import KINDS
from fieldlift.models.scripted import AGENTS
from tests.helpers import cli

COMMANDS = typer.main.get_command(app).commands


@pytest.fixture(autouse=True)
def _eighty_columns(monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")


def rows(result):
    """Return each name of the first column, with its text."""
    assert result.code == 0, result.err
    found = re.findall(r"^  ([^\s,]+)(.*(?:\n {3,}.*)*)", result.out, re.MULTILINE)
    return {name: " ".join(text.split()) for name, text in found}


def flags(result):
    return {name for name in rows(result) if name.startswith("--")}


def test_run_shows_about_twenty_flags_and_says_where_the_rest_are():
    shown = cli("run", "--help")
    assert {flag for group in COMMON.values() for flag in group} | {"--out"} <= flags(shown)
    assert len(flags(shown)) <= 24
    assert shown.out.endswith("run: fieldlift run --help-all\n")
    assert {flag for group in COMMON_IN["ablate"].values() for flag in group} <= flags(
        cli("ablate", "--help")
    )


@pytest.mark.parametrize("command", COMMANDS)
def test_every_flag_is_explained_without_python_types_and_within_the_screen(command):
    options = [each for each in COMMANDS[command].params if each.opts[0].startswith("--") and not each.hidden]
    short = cli(command, "--help")
    full = cli(command, "--help-all")
    assert flags(full) == {each.opts[0] for each in options}
    assert (flags(short) == flags(full)) != ("--help-all" in short.out)
    assert all(each.help.endswith(".") for each in options)
    assert not re.search(r"<\w+|[{}]|\bNone\b|-\n", full.out)
    assert max(map(len, full.out.splitlines())) <= 80


def test_the_first_help_lists_every_command():
    assert rows(cli("--help")).keys() == {*COMMANDS, "--version"}


def test_a_switch_shows_no_value_and_a_choice_shows_its_values():
    shown = rows(cli("parity", "--help"))
    assert shown["--whole"].startswith("Score")
    assert shown["--device"].endswith("Choices: auto, cpu, cuda, mps. Default: auto.")


def test_a_command_on_a_run_folder_states_no_default_that_the_run_overrides():
    assert "Default" in rows(cli("run", "--help-all"))["--context"]
    assert "Default" not in rows(cli("ablate", "--help-all"))["--context"]


@pytest.mark.parametrize(
    ("topic", "names"),
    [
        ("environments", [*ENVIRONMENTS]),
        ("arms", [*KINDS, *GROUPS]),
        ("scorers", [*SCORERS]),
        ("agents", [f"scripted:{name}" for name in AGENTS]),
        ("presets", [*PRESETS, *STUDIES]),
    ],
)
def test_list_has_a_line_of_its_own_for_everything_in_a_registry(topic, names):
    listed = cli("list", topic)
    lines = {re.split(r"Its flags|With --env-arg", rows(listed)[name])[0] for name in names}
    assert len(lines) == len(names)
    assert all(len(line.split()) >= 4 and "{" not in line for line in lines)
    assert listed.out in cli("list").out


def test_list_names_the_settings_that_have_no_flag():
    assert rows(cli("list", "environments"))["twc"].endswith("max_steps rooms=1 objects=2 doors=false.")


def test_list_shows_an_installed_plug_in_without_importing_it(monkeypatch):
    point = EntryPoint("mine", "no_such_module:Mine", "fieldlift.methods")
    monkeypatch.setitem(plugins.installed("methods"), "mine", point)
    assert "no_such_module:Mine" in rows(cli("list", "arms"))["plugin.mine"]


def test_list_suggests_the_topic_that_was_meant():
    result = cli("list", "environment")
    assert result.code == 2
    assert "Did you mean 'environments'?" in result.err
