"""The text of an action among tools."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fieldlift.records import Message, Prompt, ToolCall, as_action, from_action

TEXT = st.text(st.characters(exclude_categories=["Cs"])) | st.sampled_from(
    ["say", 'say "x"', "cd({})", "\ud800"]
)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | TEXT,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXT, inner, max_size=3),
    max_leaves=5,
)


@given(TEXT | st.builds(ToolCall, TEXT, st.dictionaries(TEXT, VALUES, max_size=3), st.just("")))
def test_a_call_or_a_message_is_one_line_that_reads_back_as_itself(move):
    action = as_action(move)
    assert action.encode().decode().splitlines() == [action]
    assert from_action(action) == move


@pytest.mark.parametrize("text", ['cd("docs")', "cd({'a': 1})", "__import__('os').getcwd()", "say hello"])
def test_other_text_is_a_malformed_call(text):
    call = from_action(text)
    assert call.error
    assert from_action(as_action(call)) == call


def test_each_result_has_the_id_of_its_call():
    calls = Message("assistant", "", (ToolCall("ls"), ToolCall("cd", {"folder": "é"})))
    results = Message("tool", "a", name="ls"), Message("tool", "b", name="cd")
    _, reply, *answers = Prompt((Message("user", "Go."), calls, *results)).as_openai()
    assert [call["id"] for call in reply["tool_calls"]] == [answer["tool_call_id"] for answer in answers]
    assert len({answer["tool_call_id"] for answer in answers}) == 2
    assert reply["tool_calls"][1]["function"] == {"name": "cd", "arguments": '{"folder": "é"}'}
