"""What every format of tool calls shares: which values make a call, and which calls of a reply count."""

import ast
import json
import re
import warnings
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any, Protocol

from fieldlift.records import Message, Prompt, Tool, ToolCall

DEEPEST = 32  # levels of lists and objects in a call's arguments
LONGEST_NAME = 200
NO_VALUE = object()
UNPARSABLE = (ValueError, SyntaxError, TypeError, RecursionError, MemoryError)

NOT_A_CALL = "A call needs the name of a tool, and its arguments."
NOT_AN_OBJECT = "The arguments must be a JSON object."
NOT_PLAIN = f"The arguments must be plain JSON, with finite numbers and at most {DEEPEST} levels."

# With these a model leaves its own turn, and writes a tool's result or the user's next message.
OTHER_TURN = re.compile(
    r"<tool_(?:response|result)s?>|\[TOOL_RESULTS\]|\[INST\]|<\|(?:im_start|start_header_id|user|observation)\|>"
    r"|\n(?:User|Human|Observation|Tool (?:response|result|output)):"
)
CODE_FENCE = re.compile(r"```\w*")


class ToolFormat(Protocol):
    """One way to write tools and calls as text."""

    @property
    def name(self) -> str:
        """The value of --tool-format that selects it."""

    def shown(self, prompt: Prompt) -> Prompt:
        """Return the chat in the form that the model's template is given."""

    def read(self, text: str, tools: Sequence[Tool]) -> Message:
        """Parse a reply that holds no thought. Any text at all gives a message."""


def uses_tools(prompt: Prompt) -> bool:
    return bool(prompt.tools) or any(message.tool_calls for message in prompt.messages)


def reply_of(parts: Iterable[str | ToolCall]) -> Message:
    """Keep the text before the first call, and the calls that follow one another from there.

    Words between two calls may be a result that the model made up, and the later calls would then rest on
    it. So they are dropped. The model can make them again when it has the real result.
    """
    text = ""
    calls: list[ToolCall] = []
    for part in parts:
        if isinstance(part, ToolCall):
            if part.error and part in calls:  # A model that is stuck in a loop would use up the task's steps.
                break
            calls.append(part)
        elif calls:
            if re.search(r"\w", CODE_FENCE.sub("", part)):
                break
        elif other_turn := OTHER_TURN.search(part):
            text += part[: other_turn.start()]
            break
        else:
            text += part
    if calls:
        text = re.sub(rf"{CODE_FENCE.pattern}\Z", "", text.rstrip())
    return Message("assistant", text.strip(), tuple(calls))


def calls_in(value: Any, raw: str) -> list[ToolCall]:
    """Read one call, or a list of them, from a parsed value. `raw` is the text that the model wrote."""
    listed = value if isinstance(value, list) and value else [value]
    calls = [_call_in(each, raw) for each in listed]
    malformed = [call for call in calls if call.error]
    return malformed[:1] or calls


def _call_in(value: Any, raw: str) -> ToolCall:
    if isinstance(value, dict) and isinstance(value.get("function"), dict):
        value = value["function"]
    if not isinstance(value, dict):
        return ToolCall(raw, error=NOT_A_CALL)
    others = value.keys() - {"name", "type", "id"}
    arguments = value.get("arguments", value.get("parameters", NO_VALUE if others else {}))
    return checked_call(value.get("name"), arguments, raw)


def checked_call(name: Any, arguments: Any, raw: str) -> ToolCall:
    """Return a call that a log can hold and a prompt can show, or else a malformed one."""
    if not (isinstance(name, str) and name.isprintable() and 0 < len(name.strip()) <= LONGEST_NAME):
        return ToolCall(raw, error=NOT_A_CALL)
    if isinstance(arguments, str):  # OpenAI's form, which some models copy
        arguments = literal(arguments) if arguments.strip() else None
    if arguments is None:
        arguments = {}
    if not isinstance(arguments, dict):
        return ToolCall(raw, error=NOT_AN_OBJECT)
    with suppress(*UNPARSABLE):
        plain = json.loads(json.dumps(arguments, ensure_ascii=False, allow_nan=False).encode())
        if _depth(plain) <= DEEPEST:
            return ToolCall(name.strip(), plain)
    return ToolCall(raw, error=NOT_PLAIN)


def _depth(value: Any) -> int:
    if isinstance(value, dict):
        value = list(value.values())
    return 1 + max(map(_depth, value), default=0) if isinstance(value, list) else 0


def literal(text: str) -> Any:
    """Read a value that is written as JSON or as a Python literal. Return NO_VALUE if it is neither."""
    with suppress(*UNPARSABLE):
        return json.loads(text, strict=False)
    with suppress(*UNPARSABLE):
        return ast.literal_eval(syntax_tree(text))
    return NO_VALUE


def syntax_tree(text: str) -> ast.expr:
    """Parse an expression, which is never run. JSON's true, false and null become constants."""
    with warnings.catch_warnings(action="ignore"):  # about escapes that Python doesn't know
        tree: ast.Expression = _JsonConstants().visit(ast.parse(text.strip(), mode="eval"))
    return tree.body


class _JsonConstants(ast.NodeTransformer):
    def visit_Name(self, node: ast.Name) -> ast.expr:
        return ast.Constant(json.loads(node.id)) if node.id in ("true", "false", "null") else node
