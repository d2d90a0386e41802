import enum
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Annotated
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import BaseModel, Field

from fieldlift import FieldliftError, InputError, Observation, Outcome, Tool, ToolAttempt
from fieldlift.envs.checked import CheckedAttempt
from fieldlift.records import ToolCall, as_action
from tests.envs.tools.shop import Shop, TalkingShop
from tests.helpers import cli

SHOP = Path(__file__).with_name("shop.py")


def started(kind=Shop):
    shop = kind(1)
    shop.task(0)
    return shop, shop.start(0)


def call(attempt, name, /, **arguments):
    return attempt.act(as_action(ToolCall(name, arguments))), attempt.observe().text


def offering(*tools):
    return ToolAttempt(tools, lambda: True)


class Size(enum.Enum):
    SMALL = "small"


class Address(BaseModel):
    lines: set[str]


def send(to: "Address", day: date, size: Size, json: Annotated[int, Field(ge=1)] = 2):
    """Send a parcel.

    It takes a day.

    Args:
        day: When it leaves.
    """
    return {"to": to, "weekday": day.weekday(), "size": size.name, "json": json}


def test_a_function_gives_its_schema_and_gets_the_types_that_it_declares():
    attempt = offering(send)
    (tool,) = attempt.observe().tools
    assert (tool.name, tool.description) == ("send", "Send a parcel.\n\nIt takes a day.")
    assert tool.parameters["required"] == ["to", "day", "size"]
    properties = tool.parameters["properties"]
    assert properties["day"] == {"type": "string", "format": "date", "description": "When it leaves."}
    assert properties["json"] == {"type": "integer", "minimum": 1, "default": 2}
    parcel = {"to": {"lines": ["c", "a", "b"]}, "size": "small"}
    sent = '{"to": {"lines": ["a", "b", "c"]}, "weekday": 3, "size": "SMALL", "json": 2}'
    assert call(attempt, "send", **parcel, day="2026-01-01") == ("worked", sent)
    assert call(attempt, "send", **parcel, day="soon")[0] == "wrong argument"


@pytest.mark.parametrize(
    ("action", "word", "shown"),
    [
        ("refund(order=1)", "malformed call", "could not be parsed"),
        ("succeeded({})", "unknown tool", "no tool named 'succeeded'"),
        ('refund({"order": 1})', "wrong argument", "'way' is a required property"),
        ('refund({"order": "1", "way": "card"})', "wrong argument", "order: '1' is not of type 'integer'"),
        ('refund({"order": NaN, "way": "card"})', "wrong argument", "not finite"),
        ('find({"item": "a", "self": 1})', "wrong argument", "'self' was unexpected"),
        ('refund({"order": 1, "way": "card"})', "tool error", "refund raised KeyError: 1"),
    ],
)
def test_a_bad_call_gets_its_own_word_and_a_message(action, word, shown):
    shop, attempt = started()
    assert attempt.act(action) == word
    assert shown in attempt.observe().text
    assert not shop.refunded


def test_the_solution_wins_and_the_tools_change_between_turns():
    shop, attempt = started(TalkingShop)
    seen = []
    while observation := attempt.observe():
        seen.append((observation.text, len(observation.tools)))
        assert attempt.act(attempt.solution()) == "worked"
    found = f'{{"orders": [{shop.order}]}}'
    turn = [("It is broken.", 2), (found, 2), ("Refunded.", 2)]
    assert seen == [*turn, ("May I have a receipt?", 3), ("null", 3)]
    assert attempt.outcome() == Outcome(True, 5)


def test_the_user_and_the_verdict_are_each_asked_once():
    heard = []

    def user(message):
        heard.append(message)
        return "More." if message else None

    attempt = ToolAttempt([send], lambda: heard.append("verdict") or np.True_, user, solution=[])
    for action in ('say "One."', "send({})", None):
        assert attempt.observe() == attempt.observe()
        attempt.solution()
        attempt.act(action)
    assert attempt.observe() is None
    assert attempt.outcome() == attempt.outcome() == Outcome(True, 3)
    assert heard == ["One.", "", "verdict"]


@pytest.mark.parametrize(("last", "success"), [('say "Done."', True), ("send({})", False)])
def test_an_attempt_must_end_within_its_step_limit(last, success):
    attempt = ToolAttempt([send], lambda: True, max_steps=2)
    attempt.act("send({})")
    attempt.act(last)
    assert attempt.observe() is None
    assert attempt.outcome() == Outcome(success, 2)


@dataclass
class Row:
    tags: frozenset
    counts: np.ndarray


def test_a_result_is_json_or_the_fault_of_the_plug_in():
    row = Row(frozenset("ébca"), np.arange(2))
    attempt = offering((Tool("row"), lambda: row), (Tool("thing"), lambda: object()))
    assert call(attempt, "row") == ("worked", '{"tags": ["a", "b", "c", "é"], "counts": [0, 1]}')
    assert call(attempt, "row", extra=1)[0] == "wrong argument"
    with pytest.raises(InputError, match="thing must return text"):
        call(attempt, "thing")


@pytest.mark.parametrize("error", [FieldliftError("The server has gone."), MemoryError()])
def test_a_fault_of_the_run_is_not_blamed_on_the_agent(error):
    def ask():
        raise error

    with pytest.raises(type(error)):
        call(offering(ask), "ask")


def test_a_remote_reference_is_not_fetched():
    schema = {"type": "object", "properties": {"to": {"$ref": "https://schemas.invalid/to.json"}}}
    attempt = offering((Tool("send", "", schema), send))
    with patch("urllib.request.urlopen") as fetch, pytest.raises(InputError, match="No reference is fetched"):
        call(attempt, "send", to=1)
    fetch.assert_not_called()


def anything(*names): ...


def unknown_type(shop: Shop): ...


async def later(): ...


@pytest.mark.parametrize(
    ("tools", "message"),
    [
        ([], "at least one"),
        ([send, send], "two tools named send"),
        ([lambda: 1], "has no name"),
        ([Tool("send")], "or a pair"),
        ([(Tool("send it"), send)], "name must be"),
        ([(Tool("send", "", {"type": "object", "required": "to"}), send)], "no JSON schema"),
        ([(Tool("send", "", {"to": {"type": "string"}}), send)], '"type": "object"'),
        ([anything], "variadic positional parameter names"),
        ([unknown_type], "unknown_type gives no JSON schema"),
        ([later], "is async"),
    ],
)
def test_a_tool_that_no_model_could_call_is_refused(tools, message):
    with pytest.raises(InputError, match=message):
        offering(*tools)


def test_a_score_is_not_taken_for_success():
    attempt = ToolAttempt([send], lambda: 0.2)
    attempt.act('say "Done."')
    with pytest.raises(InputError, match="True, False or an Outcome"):
        attempt.outcome()


@pytest.mark.parametrize(
    ("seen", "message"),
    [
        (Observation("Action", "", tools=[send]), "list of Tool"),
        (Observation("Action", "", tools=[Tool("a"), Tool("a")]), "one name"),
        (Observation("Action", "", ["go"], [Tool("a")]), "not both"),
    ],
)
def test_a_plug_ins_own_observation_is_checked(seen, message):
    attempt = offering(send)
    attempt.observe = lambda: seen
    with pytest.raises(InputError, match=message):
        CheckedAttempt(attempt, None, {}, 0).observe()


TEXT = st.text(st.characters(), max_size=8)
JSON = st.recursive(st.none() | st.floats() | st.integers() | TEXT, st.lists, max_leaves=3)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.sampled_from(["echo", "other"]), st.dictionaries(st.sampled_from(["value", ""]), JSON))
def test_any_call_gets_a_result_that_can_be_logged(name, arguments):
    def echo(value):
        return value

    word, text = call(offering(echo), name, **arguments)
    assert (word == "worked") != text.startswith("Error: ")
    assert text.encode().decode() == text


@pytest.mark.integration
@pytest.mark.slow
def test_the_check_finds_a_tool_that_does_not_repeat_itself(tmp_path):
    assert cli("check", "--env", f"{SHOP}:TalkingShop", "--tasks", 6).code == 0
    faulty = tmp_path / "faulty.py"
    faulty.write_text(SHOP.read_text().replace('return "Refunded."', "return Random().random()"))
    checked = cli("check", "--env", f"{faulty}:Shop", "--tasks", 6)
    assert (checked.code, "Not deterministic" in checked.err) == (1, True)
