"""Synthetic tools, calls and chats."""

from hypothesis import strategies as st

from fieldlift.records import Message, Prompt, Tool, ToolCall

TEXT = {"type": "string"}
TOOLS = (
    Tool("cd", "Change the folder.", {"type": "object", "properties": {"folder": TEXT}}),
    Tool("ls", "List the files.", {"type": "object", "properties": {"hidden": {"type": "boolean"}}}),
)
CD = ToolCall("cd", {"folder": "docs"})
LS = ToolCall("ls", {"hidden": True})
EPISODE = Prompt(
    (
        Message("system", "Be brief."),
        Message("user", "What is in docs?"),
        Message("assistant", "I will look.", (CD, LS)),
        Message("tool", "Now in docs.", name="cd"),
        Message("tool", '["a.txt"]', name="ls"),
    ),
    TOOLS,
)

MARKS = [
    *("<tool_call>", "</tool_call>", "<tool_response>", "<function=cd>", "</function>", "<parameter=folder>"),
    *("</parameter>", "[TOOL_CALLS]", "[ARGS]", "<arg_key>", "<arg_value>", "<think>", "</think>", "<|end|>"),
    *('{"name": "cd", "arguments": ', "cd(", "folder=", "NaN", "1e999", "\\ud800", "```", "User:"),
    *"{}[]()\"',:\\ \n7é",
]
awkward_text = st.lists(st.sampled_from(MARKS), max_size=12).map("".join)
json_values = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats(allow_nan=False, allow_infinity=False)
    | awkward_text,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(awkward_text, inner, max_size=3),
    max_leaves=5,
)


def outline(reply):
    """Return a reply's text, and its calls with "malformed" in place of each that has an error."""
    return reply.content, ["malformed" if call.error else call for call in reply.tool_calls]
