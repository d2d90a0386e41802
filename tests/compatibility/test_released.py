"""Today's code against its recorded outputs, and the public surface of the last release."""

import json

import pytest

from fieldlift.config.catalogue import ENV_SETTINGS
from fieldlift.field.arms.kinds import KINDS
from tests.compatibility.record import HERE, record, surface

GOLDEN, RELEASED = (json.loads((HERE / f"{name}.json").read_text()) for name in ("golden", "surface"))


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    return record(tmp_path_factory.mktemp("golden"))


@pytest.mark.parametrize("case", GOLDEN)
def test_episodes_calls_fields_and_numbers_are_unchanged(recorded, case):
    digests, _ = recorded
    assert digests[case] == GOLDEN[case]


def test_every_built_in_arm_has_golden_episodes():
    names = (name for digests in GOLDEN.values() for name in digests if name.startswith("episodes of "))
    ours = {name for name, kind in KINDS.items() if not kind.library}
    assert {name.removeprefix("episodes of ") for name in names} >= ours


def test_every_released_json_key_and_config_key_is_still_there(recorded):
    _, keys = recorded
    assert "run.json.config.gate_ratio" in RELEASED["json keys"]
    # A run records only its own environment's settings, and no run here needs Java or ALFWorld.
    unplayed = {f"{file}.config.{name}" for file in ("run.json", "report") for name in ENV_SETTINGS}
    assert set(RELEASED["json keys"]) - set(keys) <= unplayed


@pytest.mark.parametrize("command", RELEASED["commands"])
def test_a_command_keeps_its_released_flags(command):
    assert set(RELEASED["commands"][command]) - set(surface()["commands"][command]) == set()


@pytest.mark.parametrize("name", RELEASED["python"])
def test_a_python_name_keeps_its_released_members_in_order(name):
    released = RELEASED["python"][name]
    assert [member for member in surface()["python"][name] if member in released] == released
