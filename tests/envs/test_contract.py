"""A plug-in may supply whatever a built-in environment does, and its run is reported without its code."""

import json
import shutil
import tomllib
from datetime import datetime, timedelta
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

import pytest

from fieldlift import plugins
from fieldlift.config.loading import build_config, merge_settings
from fieldlift.envs.trading import environment as trading
from fieldlift.executors.child import in_child
from fieldlift.seeding import Draws
from tests.helpers import cli, lines, logs, rewrite

pytestmark = pytest.mark.usefixtures("no_figures")

FOLLOWER = ("--model", "scripted:follower", "--seeds", 2)


def write_book(path, first_day):
    draws, rows = Draws(first_day), ["symbol,side,open time,close time,profit"]
    for number in range(40):
        opened = datetime(2024, 1, first_day, 9) + timedelta(hours=7 * number)
        closed = opened + timedelta(hours=draws.between(1, 30))
        rows.append(f"{draws.pick(['AAA', 'BBB'])},buy,{opened},{closed},{draws.pick([5, -5])}")
    path.write_text("\n".join(rows))
    return path


def arguments(**settings):
    return [part for name, value in settings.items() for part in ("--env-arg", f"{name}={value}")]


@pytest.fixture
def forbid_code(monkeypatch):
    """After the call, the plug-in counts as installed, and loading it fails the test."""

    def forbid(name):
        point = SimpleNamespace(load=lambda: pytest.fail("The plug-in was loaded."))
        monkeypatch.setitem(plugins.installed("environments"), name, point)
        plugins.forget()

    return forbid


@pytest.mark.parametrize("real", [False, True], ids=["simulated", "real"])
def test_trading_as_a_plug_in_gives_the_same_episodes_and_report(tmp_path, forbid_code, real):
    file = Path(shutil.copy(trading.__file__, tmp_path / "my_trading.py"))
    if real:
        flags = arguments(book=write_book(tmp_path / "book.csv", 1))
    else:
        flags = [*arguments(trades=200, symbols=1, drift=True), "--tasks", 24, "--split", "held-out"]
        flags += ["--arms", "empty,growing,curated,majority,growing+drop=session"]
    ours, theirs = tmp_path / "built-in", tmp_path / "plug-in"
    expected = cli("run", "--env", "trading", *FOLLOWER, *flags, "--out", ours, "--json").json()
    result = cli("run", "--env", f"{file}:Trading", *FOLLOWER, *flags, "--out", theirs)
    assert (result.code, logs(theirs)) == (0, logs(ours)), result.err

    if real:
        assert cli("export", theirs, "--out", tmp_path / "field.toml").code == 0
        for first_day, code in [(5, 2), (20, 0)]:
            later = arguments(book=write_book(tmp_path / "later.csv", first_day))
            reading = ("--field", tmp_path / "field.toml", *later, "--out", tmp_path / "later", "--dry-run")
            result = cli("run", "--env", f"{file}:Trading", *FOLLOWER, *reading)
            assert (result.code, "Use a book that begins after" in result.err) == (code, code == 2)

    forbid_code("trading")
    report = cli("report", theirs, "--json").json()
    assert report["title"] == expected["title"].replace("trading", "plugin.trading")
    assert report["accuracy"] and bool(report["drift"]) != real
    for key in expected.keys() - {"title", "config", "speed", "figures"}:
        assert report[key] == expected[key], key
    fields = [tomllib.loads(cli("export", run).out) for run in (ours, theirs)]
    assert fields[0]["fields"] == fields[1]["fields"]


COINS = """
from dataclasses import dataclass

import numpy as np

import fieldlift


@dataclass(frozen=True)
class Coin:
    name: str
    side: str


class Coins(fieldlift.OwnTables):
    instructions = "Call the coin."
    actions = {"Side": ("heads", "tails")}

    class Settings(fieldlift.TaskSettings):
        coins: int = 9
        api_key: str = ""

    @classmethod
    def profile(cls, settings):
        coins = settings.records.of_type(Coin) if settings.records else []
        return fieldlift.Profile(
            defaults={"tasks": 8, "temperature": 0.0},
            limits={"coins": len(coins)} if coins else {},
            task_type_axis="coin",
            fixed_axes=("coin",),
        )

    @classmethod
    def read_data(cls, settings):
        return [Coin("dime", "heads"), Coin("penny", "tails")], []

    @classmethod
    def report_notes(cls, settings, run):
        return [f"Key {settings.api_key}, {run.agent} agent."]

    @classmethod
    def report_tables(cls, settings, episodes):
        arms = dict.fromkeys(each["arm"] for each in episodes)
        wins = {arm: np.sum([each["success"] for each in episodes if each["arm"] == arm]) for arm in arms}
        return {"Wins": [{"arm": arm, "wins": count} for arm, count in wins.items()]}

    def _coin(self, index):
        return self.settings.records.of_type(Coin)[(self.seed + index) % self.settings.coins]

    def task(self, index):
        return {"coin": self._coin(index).name}, f"Toss {index}: {self._coin(index).name}."

    def start(self, index):
        seen = fieldlift.Observation("Side", "", self.actions["Side"])
        return fieldlift.OneCall(seen, self._coin(index).side)
"""


@pytest.fixture
def coins(tmp_path):
    (tmp_path / "coins.py").write_text(COINS)
    return ("run", "--env", f"{tmp_path}/coins.py:Coins", *FOLLOWER, "--out", tmp_path / "run")


def test_a_plug_in_has_its_own_settings_data_defaults_and_tables(coins, tmp_path, forbid_code):
    run = tmp_path / "run"
    result = cli(*coins, "--env-secret", "api_key=hunter2-of-the-mint")
    assert result.code == 0, result.err
    assert not any(b"hunter2" in file.read_bytes() for file in run.rglob("*") if file.is_file())

    forbid_code("coins")
    report = cli("report", run, "--json").json()
    assert "plugin.coins, coins 2; 2 seeds x 8 tasks" in report["title"]
    assert report["config"]["temperature"] == 0
    assert any(note.endswith("step agent.") for note in report["notes"])
    assert {row["task_type"] for row in report["task_types"]} == {"dime", "penny"}
    wins = {
        arm: sum(episode["success"] for file in run.glob(f"episodes/{arm}/*") for episode in lines(file))
        for arm in ("empty", "growing")
    }
    assert report["env_tables"] == {"Wins": [{"arm": arm, "wins": count} for arm, count in wins.items()]}
    assert f"Wins,growing,{wins['growing']}," in (run / "report/tables/env_tables.csv").read_text()

    rewrite(run / "episodes/growing/seed-2.jsonl", list.pop)
    report = cli("report", run, "--json", "--allow-unverified").json()
    assert report["env_tables"] == {}
    assert any("tables of plugin.coins are left out" in warning for warning in report["warnings"])


def test_a_plug_in_that_ignores_the_split_still_gets_other_tasks_when_held_out(coins):
    assert "Toss 1000000:" in cli(*coins, "--split", "held-out", "--dry-run").out


@pytest.mark.parametrize(
    ("argument", "message"),
    [
        ("coins=many", "Bad --env-arg coins for Coins: it should be a valid integer."),
        ("coin=1", "Did you mean 'coins'?"),
        ("coins=3", "The data allows at most 2 coins."),
    ],
)
def test_a_plug_ins_settings_are_checked(coins, argument, message):
    result = cli(*coins, "--env-arg", argument)
    assert (result.code, message in result.err) == (2, True), result.err


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"tasks": 8', '"gate": "open"', "Bad value 'open' for gate"),
        ('"temperature": 0.0', '"temperature": -1', "Bad value -1 for temperature"),
        ('"temperature"', '"temprature"', "Did you mean 'temperature'?"),
        ("task_type_axis=", "task_type=", "Coins.profile: task_type"),
        ('task_type_axis="coin"', 'seeds_share="tasks"', "needs task_name()"),
        ("(fieldlift.TaskSettings)", "", "must inherit from TaskSettings"),
    ],
)
def test_a_mistake_in_a_plug_ins_profile_is_named(coins, tmp_path, old, new, message):
    (tmp_path / "coins.py").write_text(COINS.replace(old, new))
    result = cli(*coins)
    assert (result.code, message in result.err) == (2, True), result.err


def test_a_plain_plug_in_is_asked_for_a_profile_once_in_a_command():
    settings = merge_settings({"env": f"{Path(__file__).parents[2]}/examples/sorting.py:Sorting"})
    with plugins.scope(), patch("fieldlift.executors.local.in_child", wraps=in_child) as starts:
        for tasks in (3, 4, 5):
            build_config(settings, {"tasks": tasks})
    assert starts.call_count == 1


def test_a_run_records_only_its_own_environments_settings(tmp_path):
    assert cli("run", *FOLLOWER, "--tasks", 2, "--edge", 0.15, "--out", tmp_path).code == 0
    settings = json.loads((tmp_path / "run.json").read_text())["config"]
    assert settings.keys() & {"difficulty", "edge", "dataset", "scorer"} == {"difficulty"}
