"""Make a JSON reply with no model, so that `fieldlift check` can run a method that asks for one."""

import json
import re
from contextlib import suppress
from typing import Any

from fieldlift.records import Prompt


def mock_json(schema_text: str, prompt: Prompt, line: str) -> str:
    """Fill in the schema's fields with `line`. If it names none, copy the prompt's longest JSON example."""
    schema = json.loads(schema_text)
    if schema.get("type") == "object" and "properties" not in schema:
        return _example(prompt.system) or _example(prompt.last) or "{}"
    return json.dumps(_instance(schema, schema, line, 0))


def _example(text: str) -> str:
    found = [""]
    for opening in re.finditer(r'\{\s*"', text):
        with suppress(ValueError):
            found.append(text[opening.start() : json.JSONDecoder().raw_decode(text, opening.start())[1]])
    return max(found, key=len)


def _instance(schema: Any, root: Any, line: str, depth: int) -> Any:
    def inner(part: Any) -> Any:
        return _instance(part, root, line, depth + 1) if depth < 12 else None  # A schema may be recursive.

    match schema:
        case {"$ref": str(name)}:
            return inner((root.get("$defs") or root.get("definitions", {})).get(name.rpartition("/")[2]))
        case {"const": value} | {"enum": [value, *_]}:
            return value
        case {"anyOf": [first, *_]} | {"oneOf": [first, *_]} | {"allOf": [first, *_]}:
            return inner(first)
        case {"type": [first, *_]}:
            return inner({**schema, "type": first})
        case {"type": "object"}:
            return {name: inner(part) for name, part in schema.get("properties", {}).items()}
        case {"type": "array"}:
            return [inner(schema.get("items"))] * max(1, schema.get("minItems", 1))
        case {"type": "integer" | "number"}:
            return schema.get("minimum", min(1, schema.get("maximum", 1)))
        case {"type": "boolean"}:
            return True
        case {"type": "null"}:
            return None
    return line
