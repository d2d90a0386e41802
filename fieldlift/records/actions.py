"""An action among tools is one line of text, so logs, memories and controls treat it as any other action.

cd({"folder": "docs"})    a call
say "Done."               a message to the user
malformed "cd(docs"       a call that could not be parsed
"""

import json
import re
from contextlib import suppress

from fieldlift.records.chat import ToolCall

SAY = "say"
MALFORMED = "malformed"
UNREADABLE = "The call could not be parsed."

NAME = re.compile(r"[\w.-]+")
_STRING = r'"(?:[^"\\]|\\.)*"'
_CALL = re.compile(rf"({NAME.pattern}|{_STRING})\((\{{.*\}})\)")
_QUOTED = re.compile(rf"({SAY}|{MALFORMED}) ({_STRING})")
# JSON may leave these as they are, but the first three end a line, and no encoding can hold the others.
_UNSAFE = re.compile("[\x85\u2028\u2029\ud800-\udfff]")


def as_action(move: ToolCall | str) -> str:
    """Return the text of a call, or that of a message to the user."""
    if isinstance(move, str):
        return f"{SAY} {_as_json(move)}"
    if move.error:
        return f"{MALFORMED} {_as_json(move.name)}"
    name = move.name if NAME.fullmatch(move.name) else _as_json(move.name)
    return f"{name}({_as_json(move.arguments)})"


def from_action(action: str | None) -> ToolCall | str:
    """The inverse of `as_action`. No action is an empty message, and any other text is a malformed call."""
    if action is None:
        return ""
    with suppress(ValueError, RecursionError):
        if quoted := _QUOTED.fullmatch(action):
            text: str = json.loads(quoted[2])
            return text if quoted[1] == SAY else ToolCall(text, error=UNREADABLE)
        if call := _CALL.fullmatch(action):
            name = json.loads(call[1]) if call[1].startswith('"') else call[1]
            return ToolCall(name, json.loads(call[2]))
    return ToolCall(action, error=UNREADABLE)


def _as_json(value: object) -> str:
    text = json.dumps(value, ensure_ascii=False)
    return _UNSAFE.sub(lambda found: f"\\u{ord(found[0]):04x}", text)
