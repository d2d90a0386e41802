"""Some formats write every argument as text, so that 7 and "7" look alike. The schema tells them apart."""

from collections.abc import Iterator
from typing import Any

from fieldlift.models.tools.reading import NO_VALUE, literal
from fieldlift.records import Tool

JSON_TYPES = {
    str: "string",
    bool: "boolean",
    int: "number",
    float: "number",
    list: "array",
    dict: "object",
    type(None): "null",
}
DEEPEST_SCHEMA = 8  # A schema may refer to itself.


def with_types(arguments: dict[str, str], tool: Tool | None) -> dict[str, Any]:
    root = tool.parameters if tool else {}
    properties = root.get("properties") or {}
    return {name: _value(text, set(_types(properties.get(name), root))) for name, text in arguments.items()}


def _value(text: str, allowed: set[str]) -> Any:
    """A value of the wrong type is kept as it was written, for the environment to refuse."""
    if allowed == {"string"}:
        return text
    value = literal(text)
    kind = None if value is NO_VALUE else JSON_TYPES.get(type(value))
    if kind in (None, "string") or ("string" in allowed and kind not in allowed):
        return text
    return value


def _types(schema: Any, root: dict[str, Any], depth: int = 0) -> Iterator[str]:
    """Yield the JSON types that a schema names. An integer counts as a number."""
    if not isinstance(schema, dict) or depth > DEEPEST_SCHEMA:
        return
    declared = schema.get("type", [])
    for name in [declared] if isinstance(declared, str) else declared:
        yield "number" if name == "integer" else name
    for value in [schema["const"]] if "const" in schema else schema.get("enum", []):
        yield JSON_TYPES[type(value)]
    parts = [part for key in ("anyOf", "oneOf", "allOf") for part in schema.get(key, [])]
    if "$ref" in schema:
        parts.append(_referred(schema["$ref"], root))
    for part in parts:
        yield from _types(part, root, depth + 1)


def _referred(reference: str, root: dict[str, Any]) -> Any:
    found: Any = root
    for key in reference.removeprefix("#/").split("/"):
        found = found.get(key) if isinstance(found, dict) else None
    return found
