"""Check a tool's JSON schema, and check a call's arguments against it."""

import json
import re
from functools import lru_cache

from jsonschema import Draft202012Validator, SchemaError
from jsonschema.exceptions import best_match
from jsonschema.protocols import Validator
from jsonschema.validators import validator_for
from referencing import Registry
from referencing.exceptions import Unresolvable

from fieldlift.errors import InputError
from fieldlift.records import Json, Tool

NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")  # what chat servers accept
MOST_CHARACTERS = 300  # of a complaint, which quotes the agent's own value


def plain_tool(tool: Tool) -> Tool:
    """Return a copy that holds only JSON, or raise InputError if no model could be offered the tool."""
    if not (isinstance(tool.name, str) and NAME.fullmatch(tool.name)):
        raise InputError(
            f"A tool's name must be 1 to 64 ASCII letters, digits, _ or -, not {tool.name!r:.200}."
        )
    if not isinstance(tool.description, str):
        raise InputError(f"The description of the tool {tool.name} must be a string.")
    try:
        text = json.dumps(tool.parameters, allow_nan=False)
        _validator(text)
    except (TypeError, ValueError, SchemaError) as error:
        reason = str(error).partition("\n")[0]
        raise InputError(f"The parameters of the tool {tool.name} are no JSON schema: {reason}.") from None
    return Tool(str(tool.name), str(tool.description), json.loads(text))


def complaint(tool: Tool, arguments: Json) -> str:
    """Say what is wrong with the arguments, or return "" if they fit the tool's schema."""
    try:
        json.dumps(arguments, allow_nan=False)
        error = best_match(_validator(json.dumps(tool.parameters)).iter_errors(arguments))
    except (ValueError, OverflowError, RecursionError):
        return "a number is not finite, or a value is too large"
    except Unresolvable as missing:
        raise InputError(
            f"The schema of the tool {tool.name} refers to {missing.ref!r}, which is not part of it. "
            "No reference is fetched, so put the definition under $defs."
        ) from None
    if error is None:
        return ""
    place = ".".join(map(str, error.absolute_path))
    message: str = error.message
    if len(message) > MOST_CHARACTERS:
        message = f"{message[: MOST_CHARACTERS // 2]} ... {message[-MOST_CHARACTERS // 2 :]}"
    return f"{place}: {message}" if place else message


@lru_cache(maxsize=4096)
def _validator(text: str) -> Validator:
    schema = json.loads(text)
    if not (isinstance(schema, dict) and schema.get("type") == "object"):
        raise ValueError('it needs "type": "object", with the arguments as its "properties"')
    kind = validator_for(schema, default=Draft202012Validator)
    kind.check_schema(schema)
    return kind(schema, registry=Registry())  # The default registry would download remote references.
