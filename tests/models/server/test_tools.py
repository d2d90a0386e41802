"""Tools on a mock chat endpoint. Its replies and errors are synthetic."""

import json
import re
from dataclasses import replace

import pytest

from fieldlift.models.server.failures import PromptCut
from fieldlift.records import Message, Prompt, Request, Tool, ToolCall
from tests.helpers import cli, lines
from tests.mock_server import chat
from tests.models.server.served import model_at
from tests.models.tools.examples import CD, EPISODE, LS, outline

pytestmark = pytest.mark.usefixtures("no_figures")


def calling(*calls, text=None):
    answer = chat(text, "tool_calls")
    listed = [{"id": "x", "function": {"name": name, "arguments": arguments}} for name, arguments in calls]
    answer["choices"][0]["message"]["tool_calls"] = listed
    return answer


def ask(mock, answer, prompt=EPISODE, tool_format="server"):
    mock.answer = lambda *_: (200, answer)
    (call,) = model_at(mock, tool_format=tool_format).answer([Request(prompt, 1, 0, 0, max_new_tokens=50)])
    return call


def test_tools_calls_and_results_are_sent_in_their_own_fields_even_when_empty(mock):
    prompt = EPISODE.with_text(2, "").with_text(3, "")
    call = ask(mock, calling(("ls", '{"hidden": true}'), text="<think>Hm.</think>Again."), prompt)
    (body,) = mock.requests
    assert body["tools"] == [tool.as_openai() for tool in EPISODE.tools]
    _, _, reply, first, second = body["messages"]
    assert [each["id"] for each in reply["tool_calls"]] == [first["tool_call_id"], second["tool_call_id"]]
    assert reply["tool_calls"][0]["function"] == {"name": "cd", "arguments": '{"folder": "docs"}'}
    assert call.reply == Message("assistant", "Again.", (LS,))
    assert call.prompt.startswith('tools: {"name": "cd", "description": "Change the folder."')
    assert '\ncall: cd({"folder": "docs"})\ncall: ls({"hidden": true})\ntool: \n' in call.prompt


def test_arguments_that_are_not_json_make_one_call_malformed(mock):
    answer = calling(("cd", '{"folder": '), ("ls", ""), ("cd", {"folder": "docs"}), ("ls", '{"hidden": NaN}'))
    reply = ask(mock, answer).reply
    assert outline(reply) == ("", ["malformed", ToolCall("ls"), CD, "malformed"])
    assert reply.tool_calls[0].name == 'cd({"folder": )'


@pytest.mark.parametrize(
    "text",
    [
        '<tool_call>{"name": "ls", "arguments": {"hidden": true}}</tool_call>',
        "<tool_call><function=ls><parameter=hidden>True</parameter></function></tool_call>",
        '<reasoning>Hm.</reasoning>{"name": "ls", "parameters": {"hidden": true}}',
    ],
)
def test_a_call_that_the_server_leaves_in_its_text_is_read(mock, text):
    assert outline(ask(mock, chat(text)).reply) == ("", [LS])


def test_names_that_openai_would_reject_are_changed_on_the_way_and_restored(mock):
    names = ["files.read", "files_read", "files read", "x" * 70]
    messages = (
        Message("user", "Go."),
        Message("assistant", "", (ToolCall("files.read"),)),
        Message("tool", ""),
    )
    prompt = Prompt(messages, tuple(map(Tool, names)))
    sent = ["files_read_2", "files_read", "files_read_3", "x" * 64]
    reply = ask(mock, calling(*((name, "{}") for name in sent)), prompt).reply
    assert [tool["function"]["name"] for tool in mock.requests[0]["tools"]] == sent
    assert mock.requests[0]["messages"][1]["tool_calls"][0]["function"]["name"] == sent[0]
    assert [call.name for call in reply.tool_calls] == names


def test_without_usage_the_tools_and_calls_are_in_our_own_counts(mock):
    answer = calling(("cd", '{"folder": "docs"}')) | {"usage": None}
    few = ask(mock, answer)
    many = ask(mock, answer, replace(EPISODE, tools=(*EPISODE.tools, Tool("long", "word " * 100))))
    assert many.prompt_tokens - few.prompt_tokens > 100
    assert few.generated_tokens == len(re.findall(r"\w+|.", 'cd({"folder": "docs"})'))


def test_a_cut_is_noticed_in_a_chat_with_calls(mock):
    answer = calling(("ls", "{}"))

    def counting(_, body):
        count = min(200, len(json.dumps(body).split()))
        return 200, answer | {"usage": {"prompt_tokens": count}}

    mock.trouble = counting
    with pytest.raises(PromptCut):
        ask(mock, answer, EPISODE.with_text(4, "word " * 300))


def shop_assistant(mock, refuses=lambda body: False, reads_tools=True):
    """It looks the order up twice in one reply, and then says so."""

    def answer(_, body):
        if refuses(body):
            return 400, {"error": {"message": "That is not supported."}}
        last = body["messages"][-1]
        if last["role"] == "tool" or "<tool_response>" in last["content"]:
            reply = chat("Found.")
        elif "tools" in body and reads_tools:
            reply = calling(*[("find", '{"item": "lamp"}')] * 2)
        else:
            reply = chat('find(item="lamp")\n' * 2)
        read = [body["messages"], body.get("tools") if reads_tools else None]
        return 200, reply | {
            "usage": {"prompt_tokens": len(json.dumps(read).split()), "completion_tokens": 1}
        }

    mock.answer = answer


def has_two_calls_in_a_turn(body):
    return any(len(message.get("tool_calls", ())) > 1 for message in body["messages"])


@pytest.mark.integration
@pytest.mark.parametrize(
    ("habits", "tool_format"),
    [
        ({}, "server"),
        ({"refuses": has_two_calls_in_a_turn}, "server-single"),
        ({"refuses": lambda body: "tools" in body}, "prompt"),
        ({"reads_tools": False}, "prompt"),
    ],
)
def test_a_run_finds_a_format_that_the_server_takes_and_records_it(mock, tmp_path, habits, tool_format):
    shop_assistant(mock, **habits)
    flags = ("--env", "tests/envs/tools/shop.py:Shop", "--seeds", 1, "--tasks", 1, "--out", tmp_path)
    report = cli("run", "--base-url", mock.url, "--model", "big", *flags, "--json").json()
    assert report["config"]["tool_format"] == tool_format
    assert any(note.startswith(f"Tool format: {tool_format}.") for note in report["notes"])
    (episode,) = lines(tmp_path / "episodes/empty/seed-1.jsonl")
    assert [step["action"] for step in episode["steps"]] == [*['find({"item": "lamp"})'] * 2, 'say "Found."']
