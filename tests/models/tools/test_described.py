"""Tools that are described in the prompt. The replies are synthetic."""

from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fieldlift.config.config import Config
from fieldlift.models.encoding import Encoder
from fieldlift.models.registry import load_model
from fieldlift.models.scripted import WordTokenizer, with_advice
from fieldlift.models.tools.described import Described, written
from fieldlift.records import Message, Prompt, Request, ToolCall, as_action
from tests.models.tools.examples import CD, EPISODE, LS, TOOLS, awkward_text, json_values, outline

CD_JSON = '{"name": "cd", "arguments": {"folder": "docs"}}'
LS_JSON = '{"name": "ls", "arguments": {"hidden": true}}'


def read(text):
    return Encoder(WordTokenizer(), 0).parsed_reply(EPISODE, text)


def test_the_prompt_has_the_schemas_and_earlier_calls_and_results_as_plain_turns():
    system, user, reply, results = Described().shown(EPISODE).messages
    assert system.content.startswith("Be brief.\n\n")
    assert '{"name": "ls", "description": "List the files.", "parameters": {"type": ' in system.content
    assert (user, read(reply.content)) == EPISODE.messages[1:3]
    wrapped = '<tool_response>\nNow in docs.\n</tool_response>\n<tool_response>\n["a.txt"]\n</tool_response>'
    assert results == Message("user", wrapped)


@pytest.mark.parametrize(
    "text",
    [
        f"<tool_call>{CD_JSON}</tool_call><tool_call>{LS_JSON}</tool_call>",
        f"<tool_call>[{CD_JSON}, {LS_JSON}]</tool_call>",
        f"<tool_call>\n{CD_JSON}\n<tool_call>\n{LS_JSON}",
        f"<tool_call>\n{CD_JSON}\n{LS_JSON}\n</tool_call>",
        f"<tool_call>\n```json\n{CD_JSON}\n```\n</tool_call>\n{LS_JSON}</tool_call>",
        f"```json\n{CD_JSON}\n```\n```json\n{LS_JSON}\n```",
        f"[{CD_JSON},\n {LS_JSON}]",
        "{'name': 'cd', 'parameters': {'folder': 'docs',}} {'arguments': {'hidden': True}, 'name': 'ls'}",
        f'{{"type": "function", "function": {CD_JSON}}} {LS_JSON}',
        CD_JSON + r'{"name": "ls", "arguments": "{\"hidden\": true}"}',
        '```python\ncd(folder="docs")\nls(hidden=True)\n```',
        "[cd(folder='docs'), ls(hidden=true)]",
        'cd({"folder": "docs"}).\n<tool_call>ls({"hidden": true})</tool_call>',
    ],
)
def test_calls_are_read_as_small_models_write_them(text):
    assert outline(read(f"Let me look.\n{text}\nThat should do it.")) == ("Let me look.", [CD, LS])


@pytest.mark.parametrize(
    "text",
    [
        'The record is {"name": "Ann", "age": 7}.',
        'I used cd(folder="docs") for that.',
        'cd(folder="docs") has moved you there.',
        'print("hello")',
    ],
)
def test_a_message_that_mentions_a_call_makes_none(text):
    assert read(text) == Message("assistant", text)


@pytest.mark.parametrize(
    "text",
    [
        '<tool_call>{"name": "cd", "arguments": {"folder": "do',
        "<tool_call>cd docs</tool_call>",
        '<tool_call>{"name": "cd", "folder": "docs"}</tool_call>',
        '{"name": "cd", "arguments": ["docs"]}',
        '{"name": "cd", "arguments": {"folder": NaN}}',
        '{"name": "cd", "arguments": {"folder": "\\ud800"}}',
        f'{{"name": "cd", "arguments": {{"folder": {"[" * 40}{"]" * 40}}}}}',
        f"<tool_call>{'[' * 5000}</tool_call>",
        'cd("docs")',
        'cd(folder=open("x", "w"))',
    ],
    ids=lambda text: text[:60],
)
def test_a_call_that_cannot_be_parsed_keeps_its_text_and_is_never_run(text, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (call,) = read(text).tool_calls
    assert (call.name, bool(call.error), list(tmp_path.iterdir())) == (text, True, [])


@pytest.mark.parametrize(
    "invented", ["<tool_response>ok</tool_response>", '{"folder": "docs"}', "It worked."]
)
def test_calls_after_an_invented_result_are_dropped(invented):
    assert outline(read(f"{written(CD)}\n{invented}\n{written(LS)}")) == ("", [CD])


def test_a_loop_of_opening_tags_is_one_malformed_call():
    assert outline(read("<tool_call>\n" * 500)) == ("", ["malformed"])


def test_neither_a_thought_nor_an_invented_request_holds_calls():
    assert outline(read(f"<think>{written(LS)}</think>Now. {written(CD)}")) == ("Now.", [CD])
    assert outline(read(f"<think>{written(LS)}")) == ("", [])
    assert outline(read(f"Done.\nUser: List them.\n{written(LS)}")) == ("Done.", [])


def scripted_reply(model, prompt):
    loaded = load_model(Config(model=f"scripted:{model}", context=10**6), WordTokenizer())
    return loaded.answer([Request(prompt, 1, 0, 0, max_new_tokens=10**5)])[0].reply


@given(st.dictionaries(awkward_text, json_values, max_size=3))
def test_the_expert_writes_its_advice_as_a_call_that_parses_back(arguments):
    call = ToolCall("files.cd", arguments)
    advised = EPISODE.with_text(-1, with_advice(EPISODE.last, as_action(call)))
    assert repr(scripted_reply("expert", advised)) == repr(Message("assistant", "", (call,)))


def test_the_expert_says_a_message_and_an_agent_with_no_advice_makes_no_call():
    advised = replace(Prompt.of("", with_advice("Go.", as_action("All set."))), tools=TOOLS)
    assert outline(scripted_reply("expert", advised)) == ("All set.", [])
    assert outline(scripted_reply("random", EPISODE)) == ("Done.", [])


def test_the_follower_plays_the_calls_that_worked_in_its_first_note():
    note = f"[files] Turn: {as_action(CD)}. Turn: rm({{}}) (tool error). Turn: {as_action(LS)}."
    prompt = replace(Prompt.of("", f"Notes:\n{note}\n[files] Turn: pwd({{}}).\nGo."), tools=TOOLS)
    assert outline(scripted_reply("blind", prompt)) == ("Done.", [])
    for expected in (CD, LS):
        reply = scripted_reply("follower", prompt)
        assert reply.tool_calls == (expected,)
        prompt = replace(prompt, messages=(*prompt.messages, reply, Message("tool", "[] pwd({})")))
    assert outline(scripted_reply("follower", prompt)) == ("Done.", [])
