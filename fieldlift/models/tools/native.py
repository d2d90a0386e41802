"""The formats in which chat templates write calls. transformers parses each from a `response_template`."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from fieldlift.models.tools.history import acceptable, without_system
from fieldlift.models.tools.reading import UNPARSABLE, calls_in, literal, reply_of
from fieldlift.models.tools.values import with_types
from fieldlift.records import Json, Message, Prompt, Tool, ToolCall

HEAD = "call_head"  # In a format that names the tool before its arguments, this is the text that does so.
WRONG_FORM = "The call does not follow the format that was given."


@dataclass(frozen=True)
class Native:
    """Calls as one family of chat templates writes them."""

    name: str
    response_template: Json
    frame: str = "{}"  # the marks around a call, which the parser leaves out of a malformed one's text
    single_calls: bool = False  # The template takes one call a turn.
    keeps_system: bool = True  # Some templates lose the system message when a result comes last.

    def shown(self, prompt: Prompt) -> Prompt:
        return acceptable(prompt if self.keeps_system else without_system(prompt), self.single_calls)

    def read(self, text: str, tools: Sequence[Tool]) -> Message:
        try:
            return reply_of(self._parts(text, tools))
        except (*UNPARSABLE, LookupError):
            return Message("assistant", "", (ToolCall(text, error=WRONG_FORM),))

    def _parts(self, text: str, tools: Sequence[Tool]) -> Iterator[str | ToolCall]:
        from transformers.utils.chat_parsing import ResponseParser

        parser = ResponseParser(self.response_template, prefix="")
        body = ""
        for event in [*parser.feed(text), *parser.finalize()[1]]:
            if event["type"] != "region_close":
                body += event.get("text", "")
                continue
            if event["field"] == "tool_calls":
                yield from self._calls(event["value"], body, tools)
            elif event["field"] == "malformed":
                yield ToolCall(self.frame.format(body), error=WRONG_FORM)
            elif event["field"] == "content":
                yield body
            body = ""

    def _calls(self, value: Any, body: str, tools: Sequence[Tool]) -> list[ToolCall]:
        head = value.get(HEAD, "") if isinstance(value, dict) else ""
        raw = self.frame.format(f"{head}{body}")
        if self.response_template["fields"]["tool_calls"].get("content") == "json":
            return calls_in(literal(value) if isinstance(value, str) else value, raw)
        call = value["function"]
        tool = next((tool for tool in tools if tool.name == call["name"]), None)
        return calls_in({"name": call["name"], "arguments": with_types(call["arguments"], tool)}, raw)


def _format(name: str, frame: str, calls: Json, malformed: Json | None = None) -> Native:
    """Text that opens as `malformed` does, and not as `calls` does, is a call that can't be parsed."""
    fields = {"content": {}, "tool_calls": {"repeats": True, **calls}}
    if malformed:
        fields["malformed"] = malformed
    # The parser needs an anchor, but uses it only to find a reply inside a prompt.
    return Native(name, {"start_anchor_pattern": r"\A", "fields": fields}, frame)


def _tagged(key_and_value: str) -> Json:
    return {"content": "xml-inline", "content_args": {"tag_pattern": key_and_value}, **_NAMED}


_JSON = {"content": "json", "content_args": {"allow_non_json": True}}
_NAMED = {"transform": {"function": {"name": "{name}", "arguments": "{content}"}, HEAD: "{head}"}}
_IN_TAGS = "<tool_call>{}</tool_call>"
_TO_NEXT_TAG = r"</tool_call>|(?=<tool_call>|<tool_response>)"
_TO_NEXT_MARK = r"(?=\[TOOL_CALLS\]|\[TOOL_RESULTS\]|\[INST\])"
_FUNCTION = r"(?P<head><function=(?P<name>[^>\n]+)>)"
# A call is read only if all of its tags are closed. Otherwise an argument could be lost, or swallow the next.
_PARAMETERS = r"(?:\s*<parameter=[^>\n]+>(?:(?!<parameter=|</parameter>|</function>).)*+</parameter>)*+"
_ARGUMENTS = r"(?:\s*<arg_key>[^<]+</arg_key>\s*<arg_value>(?:(?!</?arg_|</tool_call>).)*+</arg_value>)*+"
_LLAMA_CALL = r'\{\s*(?:"type":\s*"function",\s*)?"name":\s*"[^"]*",\s*"(?:parameters|arguments)"'

FORMATS = (
    # Qwen3.5 and Qwen3-Coder:
    # <tool_call><function=cd><parameter=folder>docs</parameter></function></tool_call>
    _format(
        "qwen-xml",
        _IN_TAGS,
        {
            "open_pattern": rf"(?:<tool_call>\s*)?{_FUNCTION}(?={_PARAMETERS}\s*</function>)",
            "close_pattern": r"</function>(?:\s*</tool_call>)?",
            **_tagged(r"<parameter=(?P<key>[^>\n]+)>\n?(?P<value>.*?)\n?</parameter>"),
        },
        {"open_pattern": r"<tool_call>|(?=<function=)", "close_pattern": _TO_NEXT_TAG},
    ),
    # Qwen2.5, Qwen3 and Hermes: <tool_call>{"name": "cd", "arguments": {"folder": "docs"}}</tool_call>
    _format("hermes", _IN_TAGS, {"open": "<tool_call>", "close_pattern": _TO_NEXT_TAG, **_JSON}),
    # GLM: <tool_call>cd<arg_key>folder</arg_key><arg_value>docs</arg_value></tool_call>
    _format(
        "glm",
        _IN_TAGS,
        {
            "open_pattern": rf"<tool_call>(?P<head>(?P<name>[\w.-]+))(?={_ARGUMENTS}\s*</tool_call>)",
            "close": "</tool_call>",
            **_tagged(r"<arg_key>(?P<key>[^<]+)</arg_key>\s*<arg_value>(?P<value>.*?)</arg_value>"),
        },
        {"open": "<tool_call>", "close_pattern": _TO_NEXT_TAG},
    ),
    # Recent Mistral models: [TOOL_CALLS]cd[ARGS]{"folder": "docs"}
    _format(
        "mistral",
        "[TOOL_CALLS]{}",
        {
            "open_pattern": r"\[TOOL_CALLS\](?P<head>(?P<name>[^\[\n]+)(?:\[CALL_ID\]\w*)?\[ARGS\])(?=\s*\{)",
            "close_pattern": _TO_NEXT_MARK,
            **_JSON,
            **_NAMED,
        },
        {"open": "[TOOL_CALLS]", "close_pattern": _TO_NEXT_MARK},
    ),
    # Mistral 7B and NeMo: [TOOL_CALLS][{"name": "cd", "arguments": {"folder": "docs"}}]
    _format(
        "mistral-json", "[TOOL_CALLS]{}", {"open": "[TOOL_CALLS]", "close_pattern": _TO_NEXT_MARK, **_JSON}
    ),
    # Llama 3: {"name": "cd", "parameters": {"folder": "docs"}}
    _format(
        "llama",
        "{}",
        {
            "open_pattern": rf"(?:<\|python_tag\|>\s*)?(?={_LLAMA_CALL})",
            # The call has no closing mark, so it ends before another call, or a line that JSON can't have.
            "close_pattern": rf'(?<=\}})(?:[;\s]+(?={_LLAMA_CALL})|\s*\n(?=[^\s\]}}",{{]))',
            **_JSON,
        },
    ),
)


def read_any(text: str, tools: Sequence[Tool]) -> Message:
    """Parse a reply whose format is unknown, in whichever format gives the most well-formed calls."""

    def calls_found(reply: Message) -> tuple[int, int]:
        return sum(not call.error for call in reply.tool_calls), len(reply.tool_calls)

    return max((each.read(text, tools) for each in FORMATS), key=calls_found)
