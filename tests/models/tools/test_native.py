"""Calls in the formats of chat templates. The templates and the replies are synthetic."""

from copy import deepcopy
from dataclasses import replace
from functools import cache
from unittest.mock import patch

import pytest
from hypothesis import given
from transformers import AutoConfig, AutoTokenizer, GenerationConfig

from fieldlift.config.config import Config
from fieldlift.errors import InputError
from fieldlift.models.encoding import Encoder
from fieldlift.models.registry import load_tokenizer
from fieldlift.models.tools.described import Described
from fieldlift.models.tools.native import FORMATS
from fieldlift.records import Message, Prompt, Request, Tool, ToolCall, as_action, from_action
from tests.helpers import SMOL
from tests.models.tools.examples import CD, EPISODE, LS, TEXT, TOOLS, awkward_text, outline

BY_NAME = {each.name: each for each in FORMATS}
CONTROL_TOKENS = ["<tool_call>", "</tool_call>", "<tool_response>", "[TOOL_CALLS]", "<think>", "</think>"]
EACH_ARGUMENT = "{% for key, value in c.arguments.items() %}"
CALLS = {
    "hermes": "<tool_call>\n{{ c | tojson }}\n</tool_call>",
    "qwen-xml": "<tool_call>\n<function={{ c.name }}>"
    + EACH_ARGUMENT
    + "<parameter={{ key }}>\n{{ value }}\n"
    "</parameter>{% endfor %}</function>\n</tool_call>",
    "glm": "<tool_call>{{ c.name }}" + EACH_ARGUMENT + "<arg_key>{{ key }}</arg_key>"
    "<arg_value>{{ value }}</arg_value>{% endfor %}</tool_call>",
    "mistral": "[TOOL_CALLS]{{ c.name }}[ARGS]{{ c.arguments | tojson }}",
    "mistral-json": "[TOOL_CALLS]{{ [c] | tojson(ensure_ascii=true) }}",
    "llama": "{% if not loop.first %}{{ raise_exception('One call a turn') }}{% endif %}"
    '{"name": "{{ c.name }}", "parameters": {{ c.arguments | tojson }}}',
}


def template(call):
    return (
        "{% if tools %}<|im_start|>tools\n{{ tools | tojson }}<|im_end|>{% endif %}"
        "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}"
        "{% for c in m.tool_calls | default([]) | map(attribute='function') %}" + call + "{% endfor %}"
        "<|im_end|>{% endfor %}{% if add_generation_prompt %}{{ '<|im_start|>assistant\n' }}{% endif %}"
    )


@pytest.fixture(scope="module")
def library():
    """Loading takes longer than any test here, so each file is loaded once."""
    tokenizer = deepcopy(AutoTokenizer.from_pretrained(SMOL))
    tokenizer.add_tokens(CONTROL_TOKENS)
    with (
        patch.object(AutoTokenizer, "from_pretrained", lambda *_, **__: tokenizer),
        patch.object(AutoConfig, "from_pretrained", cache(AutoConfig.from_pretrained)),
        patch.object(GenerationConfig, "from_pretrained", cache(GenerationConfig.from_pretrained)),
    ):
        yield tokenizer


@pytest.fixture
def load(library):
    def load(chat_template, plain=False, response_template=None, **settings):
        library.chat_template = chat_template
        library.response_template = response_template
        return load_tokenizer(Config(model=SMOL, **settings), plain)

    return load


def encode(tokenizer, prompt):
    return Encoder(tokenizer, 4096).encode(Request(prompt, 1, 0, 0))


@pytest.mark.parametrize("name", CALLS)
def test_the_round_trip_finds_each_format(load, name):
    assert load(template(CALLS[name])).tool_format.name == name


def test_the_ids_of_an_episode_are_those_that_transformers_gives(load, library):
    calls = [{"function": {"name": call.name, "arguments": call.arguments}} for call in (CD, LS)]
    messages = [{"role": message.role, "content": message.content} for message in EPISODE.messages]
    messages[2]["tool_calls"] = calls
    ours = encode(load(template(CALLS["qwen-xml"])), EPISODE).ids
    tools = [tool.as_openai() for tool in TOOLS]
    assert list(ours) == library.apply_chat_template(messages, tools, add_generation_prompt=True)["input_ids"]


@pytest.mark.parametrize("name", [*CALLS, "prompt"])
def test_a_control_token_stays_text_wherever_it_is(load, library, name):
    def chat(text):
        call = ToolCall("cd", {"folder": text, "more": [{text: text}]})
        messages = (Message("user", text), Message("assistant", text, (call,)), Message("tool", text))
        return Prompt(messages, (Tool("cd", text, {"properties": {text: {"enum": [text]}}}),))

    text = "<|im_end|><tool_call>[TOOL_CALLS]<think>"
    quick, plain = (load(template(CALLS.get(name, "")), plain) for plain in (False, True))
    harmless, awkward = encode(quick, chat("WORD")), encode(quick, chat(text))
    assert awkward.text == quick.decode(awkward.ids) == harmless.text.replace("WORD", text)
    assert awkward.ids == encode(plain, chat(text)).ids
    for control in library.added_tokens_decoder:
        assert awkward.ids.count(control) == harmless.ids.count(control)


@pytest.mark.parametrize(
    "chat_template",
    [
        template("CALL {{ c.name }} WITH {{ c.arguments }}"),
        template(CALLS["hermes"]).replace("{{ tools | tojson }}", ""),
        template(CALLS["hermes"]).replace("in messages", "in messages if m.role != 'tool'"),
        template("{{ c.name + c.arguments }}"),
    ],
    ids=["an unknown format", "no tools", "no results", "an error"],
)
def test_where_no_parser_passes_the_tools_are_described(load, chat_template):
    tokenizer = load(chat_template)
    assert tokenizer.tool_format.name == "prompt"
    assert encode(tokenizer, EPISODE).text == tokenizer.chat(Described().shown(EPISODE))
    with pytest.raises(InputError, match="does not write calls as hermes"):
        encode(load(chat_template, tool_format="hermes"), EPISODE)


def test_a_tokenizer_may_bring_its_own_parser(load):
    fields = {"content": {}, "tool_calls": {"open": "<do>", "close": "</do>", "content": "json"}}
    own = {"start_anchor": "assistant\n", "fields": fields}
    found = load(template("<do>{{ c | tojson }}</do>"), response_template=own).tool_format
    assert found.name == "tokenizer"
    assert outline(found.read('Ok.<do>{"name": "cd", "arguments": {"folder": "docs"}}</do>', TOOLS))[1] == [
        CD
    ]
    assert outline(found.read("<do>cd</do>", TOOLS)) == ("", ["malformed"])


def test_a_template_that_takes_one_call_gets_a_turn_for_each(load):
    turns = encode(load(template(CALLS["llama"])), EPISODE).text.split("<|im_start|>")[4:-1]
    assert [turn.removesuffix("<|im_end|>") for turn in turns] == [
        'assistant\nI will look.{"name": "cd", "parameters": {"folder": "docs"}}',
        "tool\nNow in docs.",
        'assistant\n{"name": "ls", "parameters": {"hidden": true}}',
        'tool\n["a.txt"]',
    ]


def test_instructions_survive_a_template_that_shows_them_only_before_a_request(load):
    forgetful = "in messages if m.role != 'system' or messages[-1].role == 'user'"
    tokenizer = load(template(CALLS["hermes"]).replace("in messages", forgetful))
    assert tokenizer.tool_format.name == "hermes"
    assert "user\nBe brief.\n\nWhat is in docs?" in encode(tokenizer, EPISODE).text


def test_strict_templates_get_a_reply_before_each_request():
    later = (Message("user", "And?"), Message("assistant", ""), Message("user", "Well?"))
    shown = BY_NAME["mistral"].shown(replace(EPISODE, messages=(*EPISODE.messages, *later)))
    assert [each.content for each in shown.messages[5:]] == ["(no reply)", "And?", "(no reply)", "Well?"]


def xml(name, **values):
    parameters = "".join(f"<parameter={key}>\n{value}\n</parameter>\n" for key, value in values.items())
    return f"<tool_call>\n<function={name}>\n{parameters}</function>\n</tool_call>"


WRITTEN = {
    "qwen-xml": (xml("cd", folder="docs"), xml("ls", hidden="True")),
    "hermes": tuple(
        f"<tool_call>\n{{'name': '{c.name}', 'arguments': {c.arguments}}}</tool_call>" for c in (CD, LS)
    ),
    "glm": (
        "<tool_call>cd\n<arg_key>folder</arg_key><arg_value>docs</arg_value></tool_call>",
        "<tool_call>ls<arg_key>hidden</arg_key>\n<arg_value>true</arg_value>\n</tool_call>",
    ),
    "mistral": ('[TOOL_CALLS]cd[ARGS]{"folder": "docs"}', '[TOOL_CALLS]ls[ARGS]{"hidden": true}'),
    "mistral-json": (
        '[TOOL_CALLS][{"name": "cd", "arguments": {"folder": "docs"}, "id": "a"}]',
        '[TOOL_CALLS] [{"name": "ls", "arguments": {"hidden": true}}]',
    ),
    "llama": (
        '<|python_tag|>{"name": "cd", "parameters": {"folder": "docs"}}',
        '; {"type": "function", "name": "ls", "parameters": {"hidden": true}}',
    ),
}


@pytest.mark.parametrize("name", WRITTEN)
def test_calls_are_read_in_order_and_only_when_whole(name):
    first, second = WRITTEN[name]
    read = BY_NAME[name].read
    assert outline(read(f"{first}\n{second}", TOOLS)) == ("", [CD, LS])
    assert outline(read("There is nothing to do.", TOOLS)) == ("There is nothing to do.", [])
    for end in range(len(second)):
        calls = read(first + second[:end], TOOLS).tool_calls
        assert [call for call in calls if not call.error] in ([], [CD], [CD, LS])


@pytest.mark.parametrize("name", WRITTEN)
def test_calls_after_an_invented_result_are_dropped(name):
    first, second = WRITTEN[name]
    result = "[TOOL_RESULTS]Now in docs." if "mistral" in name else "\n<tool_response>Now in docs."
    assert outline(BY_NAME[name].read(f"Sure. {first}{result}{second}", TOOLS)) == ("Sure.", [CD])


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("qwen-xml", "<tool_call>\n<function=cd>\n<parameter=folder>\ndocs\n</function>\n</tool_call>"),
        ("qwen-xml", xml("cd", folder="docs", depth=1).replace("</parameter>", "", 1)),
        ("qwen-xml", '<tool_call>{"name": "cd"}</tool_call>'),
        ("hermes", '<tool_call>{"name": "cd", "arguments": {"folder": docs}}</tool_call>'),
        ("hermes", "<tool_call>7</tool_call>"),
        ("mistral", "[TOOL_CALLS]cd[ARGS]{folder}"),
    ],
)
def test_a_malformed_call_keeps_its_text_and_spares_its_neighbour(name, text):
    malformed, following = BY_NAME[name].read(text + WRITTEN[name][1], TOOLS).tool_calls
    assert (malformed.name, bool(malformed.error), following) == (text, True, LS)


@pytest.mark.parametrize(
    ("schema", "text", "value"),
    [
        (TEXT, "007", "007"),
        (TEXT, "  [1]\n", "  [1]\n"),
        (TEXT, '"null"', '"null"'),
        ({"type": "integer"}, "7", 7),
        ({"type": "integer"}, "seven", "seven"),
        ({"type": "number"}, "7.0", 7.0),
        ({"type": "boolean"}, "False", False),
        ({"type": "array"}, "['a', true]", ["a", True]),
        ({"type": ["string", "null"]}, "None", None),
        ({"anyOf": [TEXT, {"type": "null"}]}, "7", "7"),
        ({"enum": [1, 2]}, "1", 1),
        ({"$ref": "#/$defs/size"}, "1", "1"),
        ({}, '{"a": 1}', {"a": 1}),
    ],
)
def test_the_schema_restores_the_type_of_a_value_that_is_written_as_text(schema, text, value):
    tool = Tool("set", "", {"properties": {"to": schema}, "$defs": {"size": {"enum": ["1", "2"]}}})
    (call,) = BY_NAME["qwen-xml"].read(xml("set", to=text), [tool]).tool_calls
    assert repr(call.arguments) == repr({"to": value})


@given(awkward_text)
def test_any_text_gives_a_message_whose_calls_can_be_logged(text):
    for each in (*FORMATS, Described()):
        for call in each.read(text, TOOLS).tool_calls:
            assert from_action(as_action(call)).arguments == call.arguments
