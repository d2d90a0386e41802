"""Turn a cell into text, or into the list or mapping that it holds, which an export may have made text."""

import ast
import json
import re
import unicodedata
from contextlib import suppress
from typing import Any

from fieldlift.data.tables.cells import INVISIBLE, as_cell

FINAL_LINE = re.compile(r"(?:\A|\s)####[ \t]*([^\s#][^\n]*)\Z")
STRING = r"""'(?:[^'\\\n]|\\.)*+'|"(?:[^"\\\n]|\\.)*+\""""
# NumPy prints no commas between items, and Python would silently join ['a' 'b'] into one string.
ITEM_END = re.compile(rf"""(?P<end>{STRING}|[\])}}\w.])(?P<gap>\s+(?=['"\[{{\w.-]))?""")
ESCAPE = re.compile(r"""(\\[\\'"nrtxuU])|\\""")
WRAPPERS = ("array", "list", "np.str_", "np.int64", "np.float64")
SEPARATORS = ("\n", "|", ";")


def final_answer(answer: str) -> str:
    """GSM8K gives a worked solution, and then the answer after `####`."""
    match = FINAL_LINE.search(answer)
    return match[1] if match else answer


def is_nested(value: Any) -> bool:
    return isinstance(value, list | dict)


def only_item(value: Any) -> Any:
    return value[0] if isinstance(value, list) and len(value) == 1 else value


def as_typed(value: Any) -> str:
    """Keep line breaks and indents, which tables and code need."""
    if is_nested(value):
        return json.dumps(value, ensure_ascii=False, default=as_cell)
    visible = unicodedata.normalize("NFC", INVISIBLE.sub("", as_cell(value)))
    lines = visible.replace("\xa0", " ").splitlines()
    return "\n".join(line.rstrip() for line in lines).strip()


def is_blank(value: Any) -> bool:
    if is_nested(value):
        return all(map(is_blank, value.values() if isinstance(value, dict) else value))
    return not as_cell(value)


def unpacked(value: Any) -> Any:
    """Return the list or mapping that a text spells in JSON, Python or NumPy, or else the value itself."""
    if not (isinstance(value, str) and value.startswith(("[", "{", "('", "array("))):
        return value
    with suppress(ValueError, RecursionError):
        return json.loads(value)
    # A backslash that starts none of an export's escapes was typed, as in LaTeX.
    source = ESCAPE.sub(lambda match: match[1] or r"\\", value)
    source = ITEM_END.sub(lambda match: match["end"] + ("," if match["gap"] else ""), source)
    with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        literal = _literal(ast.parse(source, mode="eval").body)
        return literal if is_nested(literal) else value
    return value


def _literal(node: ast.expr | None) -> Any:
    """Like `ast.literal_eval`, this runs no code."""
    match node:
        case ast.List(items) | ast.Tuple(items):
            return [_literal(item) for item in items]
        case ast.Dict(keys, values):
            return dict(zip(map(_literal, keys), map(_literal, values), strict=True))
        case ast.Call(function, [argument]) if ast.unparse(function) in WRAPPERS:
            return _literal(argument)
        case ast.Name("nan"):
            return None
        case ast.Constant(str() | int() | float() | None) | ast.UnaryOp():
            return ast.literal_eval(node)
    raise ValueError("not a literal")


def as_records(value: Any) -> Any:
    """The hub stores a list of records as one mapping of equally long lists. Turn that back."""
    if not (isinstance(value, dict) and all(isinstance(cells, list) for cells in value.values())):
        return value
    if len(set(map(len, value.values()))) != 1:
        return value
    return [dict(zip(value, cells, strict=True)) for cells in zip(*value.values(), strict=True)]


def joined_items(text: str) -> list[str]:
    """Return the items of a list that was typed with any of the separators, or nothing."""
    return next(filter(None, (split(text, separator) for separator in SEPARATORS)), [])


def split(text: str, separator: str) -> list[str]:
    """Return the items of a list that was typed with this separator, or nothing if it is no such list."""
    items = [item.strip() for item in text.split(separator)]
    return items if len(items) > 1 and all(items) else []
