"""A run records every value that it used, so a later release may change any default."""

import json

import pytest

from fieldlift.config.config import Config, config_class, group_of
from tests.helpers import FOLLOWER, cli, logs

pytestmark = pytest.mark.usefixtures("no_figures")

COMMAND = ("run", *FOLLOWER, "--gate", "success", "--tasks", 12)


@pytest.fixture
def change_default():
    before = {}

    def change(name, value):
        # A run of delivery has no scorer, so that default is in another environment's class.
        kind = config_class({}) if name in config_class({}).model_fields else group_of(name)
        before[name] = kind.model_fields[name].default
        kind.model_fields[name].default = value
        kind.model_rebuild(force=True)

    yield change
    for name, value in dict(before).items():
        change(name, value)


@pytest.mark.parametrize(
    ("name", "value"),
    # The run uses the first. It would refuse each of the others, if the user had changed it.
    [("temperature", 0.9), ("gate_ratio", 2.0), ("scorer", "number"), ("concurrency", 3), ("change_at", 0.3)],
)
def test_a_run_keeps_its_verdict_and_goes_on_as_it_began(tmp_path, change_default, name, value):
    assert cli(*COMMAND, "--seeds", 2, "--out", tmp_path / "whole").code == 0
    assert cli(*COMMAND, "--seeds", 1, "--out", tmp_path / "run").code == 0
    assert cli("parity", tmp_path / "run").code == 0
    change_default(name, value)
    assert getattr(Config(), name, value) == value
    assert cli("report", tmp_path / "run", "--json").json()["parity"]["verdict"] == "identical"
    resumed = cli(*COMMAND, "--seeds", 2, "--out", tmp_path / "run")
    assert (resumed.code, logs(tmp_path / "run")) == (0, logs(tmp_path / "whole")), resumed.err


def test_a_value_that_the_user_gave_must_be_given_again(tmp_path):
    assert cli(*COMMAND, "--seeds", 1, "--temperature", 0.9, "--out", tmp_path).code == 0
    assert "temperature was 0.9 and is now 0.3" in cli(*COMMAND, "--seeds", 2, "--out", tmp_path).err


def test_a_printed_config_holds_only_what_the_run_uses(tmp_path, change_default):
    (tmp_path / "config.toml").write_text(cli(*COMMAND, "--seeds", 1, "--dry-run").out)
    change_default("scorer", "number")
    change_default("temperature", 0.9)
    assert cli("run", tmp_path / "config.toml", "--out", tmp_path / "run").code == 0
    assert json.loads((tmp_path / "run/run.json").read_text())["config"]["temperature"] == 0.3
