"""Tools for a model whose chat template has none. The prompt describes them, and calls are plain text."""

import ast
import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from fieldlift.models.tools.reading import (
    CODE_FENCE,
    NO_VALUE,
    UNPARSABLE,
    calls_in,
    checked_call,
    literal,
    reply_of,
    syntax_tree,
)
from fieldlift.records import Message, Prompt, Tool, ToolCall

CALL, END_OF_CALL = "<tool_call>", "</tool_call>"
RESULT, END_OF_RESULT = "<tool_response>\n", "\n</tool_response>"
TOOLS_HEADING = "You can call these tools, each given with the JSON schema of its arguments:"
HOW_TO_CALL = (
    "To call a tool, write:\n"
    f'{CALL}\n{{"name": "TOOL", "arguments": {{"ARGUMENT": "VALUE"}}}}\n{END_OF_CALL}\n'
    "You may make several calls in a row. Then stop, and wait for their results. "
    "A reply with no call is a message to the user."
)
NOT_JSON = "The call is not valid JSON."

QUOTED = r'"(?:[^"\\]|\\.)*+"' + r"|'(?:[^'\\\n]|\\.)*+'"
BRACKET = re.compile(rf"{QUOTED}|(?P<opens>[(\[{{])|(?P<closes>[)\]}}])", re.DOTALL)
START = re.compile(
    rf"(?P<tag>{CALL}\s*(?:{CODE_FENCE.pattern}\s*)?)"
    r"""|(?P<object>(?:\[\s*)?\{\s*["'](?:name|type|function|arguments|parameters)["']\s*:)"""
    r"|^[ \t]*`?(?P<code>\[?(?P<name>[\w.-]+)\()",
    re.MULTILINE,
)
TAG_ENDS = re.compile(rf"\s*(?:```\s*)?(?:{END_OF_CALL}|(?={CALL})|$)", re.MULTILINE)
NEXT_TAG = re.compile(rf"{END_OF_CALL}|(?={CALL})|\Z")
LINE_ENDS = re.compile(r"[`;,.]*[ \t]*$", re.MULTILINE)


class Described:
    name = "prompt"

    def shown(self, prompt: Prompt) -> Prompt:
        system = "\n\n".join(filter(None, [prompt.system, _description(prompt.tools)]))
        messages = [Message("system", system)] if system else []
        for message in map(_as_text, prompt.turns):
            if messages and messages[-1].role == message.role:  # Many templates need the roles to alternate.
                message = replace(message, content=f"{messages.pop().content}\n{message.content}")
            messages.append(message)
        return Prompt(tuple(messages), reply_start=prompt.reply_start)

    def read(self, text: str, tools: Sequence[Tool]) -> Message:
        return reply_of(_parts(text, {tool.name for tool in tools}))


def written(call: ToolCall) -> str:
    body = json.dumps({"name": call.name, "arguments": call.arguments}, ensure_ascii=False)
    return f"{CALL}\n{body}\n{END_OF_CALL}"


def _description(tools: Sequence[Tool]) -> str:
    listed = [json.dumps(tool.as_openai()["function"], ensure_ascii=False) for tool in tools]
    return "\n".join([TOOLS_HEADING, *listed, HOW_TO_CALL]) if tools else ""


def _as_text(message: Message) -> Message:
    if message.role == "tool":
        return Message("user", f"{RESULT}{message.content}{END_OF_RESULT}")
    lines = [message.content, *map(written, message.tool_calls)]
    return Message(message.role, "\n".join(filter(None, lines)))


def _parts(text: str, offered: set[str]) -> Iterator[str | ToolCall]:
    """Yield the reply's text and calls in order.

    Small models often leave out the tags. So a JSON object with a name and arguments is a call too, and so is
    a line that only calls an offered tool, as in `cd(folder="docs")` or a note's `cd({"folder": "docs"})`.
    """
    read_to = search_from = 0
    while start := START.search(text, search_from):
        if start["tag"]:
            calls, end = _tagged(text, start)
        elif start["object"]:
            calls, end = _bare_object(text, start, offered)
        else:
            calls, end = _bare_code(text, start, offered)
        if calls:
            yield text[read_to : start.start()]
            yield from calls
            read_to = end
        search_from = end
    yield text[read_to:]


def _tagged(text: str, start: re.Match[str]) -> tuple[list[ToolCall], int]:
    body_end = _closed_at(text, start.end())
    closing = TAG_ENDS.match(text, body_end)
    end = closing.end() if closing else body_end
    calls = _parsed(text[start.end() : body_end], text[start.start() : end].strip())
    if closing and calls:
        return calls, end
    end = next(NEXT_TAG.finditer(text, start.end())).end()
    return [ToolCall(text[start.start() : end].strip(), error=NOT_JSON)], end


def _bare_object(text: str, start: re.Match[str], offered: set[str]) -> tuple[list[ToolCall], int]:
    """JSON that is not shaped like a call is part of a message, such as a record with a `name`."""
    end = _closed_at(text, start.start())
    raw = text[start.start() : end].strip()
    keys = set(re.findall(r"""["'](\w+)["']\s*:""", raw))
    calls = _parsed(raw, raw) or [ToolCall(raw, error=NOT_JSON)]
    is_call = calls[0].name in offered or ("name" in keys and keys & {"arguments", "parameters"})
    closing = re.compile(rf"(?:\s*{END_OF_CALL})?").match(text, end)
    if closing:
        end = closing.end()
    return (calls if is_call else []), end


def _bare_code(text: str, start: re.Match[str], offered: set[str]) -> tuple[list[ToolCall], int]:
    if start["name"] not in offered:
        return [], start.end()
    end = _closed_at(text, start.start("code"))
    if not (line := LINE_ENDS.match(text, end)):
        return [], end
    raw = text[start.start("code") : end].strip()
    return _parsed(raw, raw) or [ToolCall(raw, error=NOT_JSON)], line.end()


def _closed_at(text: str, start: int) -> int:
    """Return the place after the bracket that closes the first one, or the end of the text."""
    depth = 0
    for found in BRACKET.finditer(text, start):
        depth += bool(found["opens"]) - bool(found["closes"])
        if found["closes"] and depth <= 0:
            return found.end()
    return len(text)


def _parsed(body: str, raw: str) -> list[ToolCall]:
    """Return no calls if the text is neither JSON nor calls in Python's syntax with literal arguments."""
    if (value := literal(body)) is not NO_VALUE:
        return calls_in(value, raw)
    with suppress(*UNPARSABLE):
        tree = syntax_tree(body)
        return [_python_call(node, raw) for node in (tree.elts if isinstance(tree, ast.List) else [tree])]
    return []


def _python_call(node: ast.expr, raw: str) -> ToolCall:
    if not isinstance(node, ast.Call) or len(node.args) + bool(node.keywords) > 1:
        raise ValueError(raw)
    if node.args:
        arguments = ast.literal_eval(node.args[0])
        return checked_call(_name(node), arguments if isinstance(arguments, dict) else NO_VALUE, raw)
    if any(keyword.arg is None for keyword in node.keywords):
        raise ValueError(raw)
    arguments = {keyword.arg: ast.literal_eval(keyword.value) for keyword in node.keywords}
    return checked_call(_name(node), arguments, raw)


def _name(call: ast.Call) -> str:
    """Python reads a name with a hyphen as a subtraction, so only a JSON call can have one."""
    return ast.unparse(call.func)
