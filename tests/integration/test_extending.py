"""Follow CONTRIBUTING.md's steps for a new setting and a new environment, in a copy of the package."""

import os
import shutil
from pathlib import Path

import pytest

import fieldlift
from tests.helpers import real_cli

pytestmark = pytest.mark.integration

COINS = """
from fieldlift.envs.protocols import Configured
from fieldlift.envs.one_call import OneCall
from fieldlift.envs.settings import TaskSettings
from fieldlift.records import Observation
from fieldlift.settings import setting


class CoinSettings(TaskSettings):
    coins: int = setting(2, "The number of different coins.", ge=1)


class Coins(Configured):
    instructions = "Call the coin."
    actions = {"Side": ("heads", "tails")}
    Settings = CoinSettings

    def task(self, index):
        coin = str(index % self.settings.coins)
        return {"coin": coin}, f"Coin: {coin}."

    def start(self, index):
        answer = self.actions["Side"][(self.seed + index % self.settings.coins) % 2]
        return OneCall(Observation("Side", "", self.actions["Side"]), answer)
"""


@pytest.fixture
def package(tmp_path):
    return shutil.copytree(Path(fieldlift.__file__).parent, tmp_path / "fieldlift")


def add_line(path, before, line):
    text = path.read_text()
    assert before in text
    path.write_text(text.replace(before, f"{line}\n{before}", 1))


def run(package, *flags):
    command = ("run", "--model", "scripted:follower", "--seeds", 2, "--tasks", 20, "--out", "run", *flags)
    return real_cli(*command, cwd=package.parent, env=os.environ | {"PYTHONPATH": str(package.parent)})


@pytest.mark.slow
def test_one_line_gives_a_setting_its_flag_help_limits_record_and_binding(package):
    line = '    patience: int = setting(3, "Tries before giving up.", ge=1)'
    add_line(package / "config/memory_settings.py", "    gate_ratio: float", line)
    assert "Tries before giving up." in run(package, "--help-all").out
    assert "Bad value 0 for patience" in run(package, "--patience", 0).err
    assert run(package, "--patience", 5, "--json").json()["config"]["patience"] == 5
    assert "patience was 5 and is now 3" in run(package).err


def test_one_file_and_one_line_add_an_environment_with_its_own_setting(package):
    (package / "envs/coins.py").write_text(COINS)
    add_line(package / "envs/registry.py", '    "triage":', '    "coins": "fieldlift.envs.coins:Coins",')
    assert "coins is not a setting of --env delivery" in run(package, "--coins", 3).err
    report = run(package, "--env", "coins", "--coins", 3, "--json").json()
    assert ("coins, coins 3" in report["title"], report["lifts"][0]["mean_pp"] > 0) == (True, True)


def test_an_environment_cannot_take_the_name_of_another_ones_setting(package):
    (package / "envs/coins.py").write_text(COINS.replace("coins: int", "labels: int"))
    add_line(package / "envs/registry.py", '    "triage":', '    "coins": "fieldlift.envs.coins:Coins",')
    assert "Two environments declare the setting 'labels'" in run(package).err
