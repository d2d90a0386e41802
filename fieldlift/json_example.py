"""Make up a value that has the types which a JSON schema asks for."""

from typing import Any


def example_of(schema: Any, line: str) -> Any:
    """Every string in the value is `line`."""
    return _instance(schema, schema, line, 0)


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
