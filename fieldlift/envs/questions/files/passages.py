"""Turn a question's context into text: a passage, or several with their titles."""

import re
from typing import Any

from fieldlift.data.tables.cells import Row
from fieldlift.envs.questions.files.columns import Column
from fieldlift.envs.questions.files.headings import PART_OF_A_QUESTION, words
from fieldlift.envs.questions.files.values import as_records, as_typed, is_blank, is_nested, unpacked

# A record's other fields are left out. They are addresses and ranks, or tell which passage has the answer.
TEXT_FIELD = re.compile(r"(\w+ )?(text|context|content|sentence|passage|paragraph)s?|html")
EXCEL_CELL_LIMIT = 32_767


def read_passage(column: Column, row: Row) -> str:
    cell = column.read(row)
    if isinstance(cell, str) and len(cell) == EXCEL_CELL_LIMIT:
        raise column.error(
            row, "the text was cut at Excel's limit for a cell. Use the data in another format."
        )
    value = unpacked(cell)
    if is_blank(value):
        return ""
    return "\n\n".join(passages_in(value)) or as_typed(cell)


def passages_in(value: Any) -> list[str]:
    """Return the passages in a list or a mapping, or nothing if it has another shape, such as a table's."""
    records = as_records(value)
    if not is_nested(records):
        return []
    passages = [_passage(item) for item in (records if isinstance(records, list) else [records])]
    return [] if None in passages else [passage for passage in passages if passage]


def _passage(item: Any) -> str | None:
    match item:
        case str():
            return as_typed(item)
        case [str(title), list(sentences)]:
            return _titled(title, sentences)
        case dict():
            fields = {words(str(key)): value for key, value in item.items()}
            texts = [name for name in sorted(fields) if TEXT_FIELD.fullmatch(name)]
            needs_more = any(PART_OF_A_QUESTION.fullmatch(name) for name in fields.keys() - set(texts))
            if texts and not needs_more:
                return _titled(fields.get("title"), [fields[name] for name in texts])
    return None


def _titled(title: Any, parts: list[Any]) -> str:
    text = _joined(parts)
    return f"{as_typed(title)}: {text}" if title and text else text


def _joined(part: Any) -> str:
    return " ".join(filter(None, map(_joined, part))) if isinstance(part, list) else as_typed(part)
