"""A table's columns, with nested fields as columns too, so that JSON and its flattened exports look alike."""

import re
import shlex
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from fieldlift.data.tables.cells import Nested, Row, TableError
from fieldlift.data.tables.table import Table, normalize
from fieldlift.envs.questions.files.headings import IS_RIGHT, QUESTION, words
from fieldlift.envs.questions.files.values import as_records, as_typed, only_item, unpacked

DOTTED = re.compile(r"(\w+)\.(\w+)")


@dataclass(frozen=True)
class Column:
    heading: str
    name: str  # what a message calls it
    address: str  # what --column calls it
    read: Callable[[Row], Any] = field(compare=False)

    @property
    def words(self) -> str:
        """The words by which it is recognised. `question.choices` is recognised as `choices` would be."""
        dotted = DOTTED.fullmatch(self.heading)
        if dotted and _names_a_question(dotted[1]):
            return "question" if dotted[2].casefold() in ("stem", "text") else words(dotted[2])
        return words(self.heading)

    def text(self, row: Row) -> str:
        return as_typed(only_item(self.read(row)))

    def holds(self, other: "Column") -> bool:
        return other == self or other.heading.startswith(f"{self.heading}.")

    def error(self, row: Row, problem: str) -> TableError:
        return TableError(f"row {row.number}, {self.name}: {problem}")


def names(columns: Iterable[Column]) -> str:
    *others, last = (column.name for column in columns)
    return f"{', '.join(others)} and {last}" if others else last


def option(name: str, columns: Iterable[Column]) -> str:
    """Return the option that gives these columns to a field, ready to be pasted."""
    return "--column " + shlex.quote(f"{name}={','.join(column.address for column in columns)}")


def columns_of(table: Table) -> list[Column]:
    columns = []
    groups = defaultdict[str, dict[str, Column]](dict)
    for at in range(table.width):
        column = column_at(table, at)
        dotted = DOTTED.fullmatch(column.heading)
        if dotted and dotted[1] not in table.header and not _names_a_question(dotted[1]):
            groups[dotted[1]][dotted[2]] = column
        elif _names_a_question(column.heading):
            columns += _parts(column, table.rows) or [column]
        else:
            columns.append(column)
    return columns + [_joined(heading, parts) for heading, parts in groups.items()]


def column_at(table: Table, at: int) -> Column:
    def read(row: Row) -> Any:
        cell = row.at(at)
        return cell.value if isinstance(cell, Nested) else cell

    heading = table.header[at] if table.header else ""
    is_usable = (
        heading and "," not in heading and not heading.isdecimal() and table.header.count(heading) == 1
    )
    return Column(heading, table.name(at), heading if is_usable else str(at + 1), read)


def find_columns(table: Table, columns: list[Column], name: str, given: str) -> list[Column]:
    """Return the columns in `--column name=given`: headings, numbers or nested fields, between commas."""
    is_one_heading = normalize(given) in map(normalize, table.header)
    addresses = [given] if is_one_heading else given.split(",")
    return [_find(table, columns, f"--column {name}={given}", address) for address in addresses]


def _find(table: Table, columns: list[Column], typed: str, address: str) -> Column:
    if normalize(address) not in map(normalize, table.header):
        outer = normalize(address.partition(".")[0])
        inner = [
            part for each in columns if normalize(each.heading) == outer for part in _parts(each, table.rows)
        ]
        for column in columns + inner:
            if column.heading and normalize(column.heading) == normalize(address):
                return column
    whole = column_at(table, table.find(typed, address))
    return next((part for part in columns if whole.holds(part) and part.words == "question"), whole)


def right_and_wrong(column: Column, rows: list[Row]) -> tuple[Column, Column] | None:
    """Divide a column whose answers each say if they are right, as {"text": "tin", "correct": true} does."""

    def read(row: Row, wanted: bool) -> list[Any]:
        records = as_records(unpacked(column.read(row)))
        flagged = map(_flagged, records if isinstance(records, list) else [])
        return [text for text, is_right in flagged if is_right is wanted]

    if not any(read(row, wanted=False) for row in rows):
        return None
    return replace(column, read=partial(read, wanted=True)), replace(column, read=partial(read, wanted=False))


def _flagged(record: Any) -> tuple[Any, bool | None]:
    fields = {words(str(key)): value for key, value in record.items()} if isinstance(record, dict) else {}
    flags = [as_typed(value).casefold() for name, value in fields.items() if IS_RIGHT.fullmatch(name)]
    return fields.get("text", fields.get("answer")), flags[0] in ("true", "1") if flags else None


def _names_a_question(heading: str) -> bool:
    return any(pattern.fullmatch(words(heading)) for pattern in QUESTION)


def _parts(column: Column, rows: list[Row]) -> list[Column]:
    """Return a column for each key, if most of the cells are mappings."""
    cells = [unpacked(column.read(row)) for row in rows]
    mappings = [cell for cell in cells if isinstance(cell, dict)]
    if 2 * len(mappings) <= sum(map(bool, cells)):
        return []
    return [_part(column, key) for key in dict.fromkeys(key for mapping in mappings for key in mapping)]


def _part(column: Column, key: str) -> Column:
    def read(row: Row) -> Any:
        mapping = unpacked(column.read(row))
        return mapping.get(key) if isinstance(mapping, dict) else None

    heading = f"{column.heading}.{key}"
    return Column(heading, f"the field {heading!r}", heading, read)


def _joined(heading: str, parts: dict[str, Column]) -> Column:
    def read(row: Row) -> Any:
        cells = {key: part.read(row) for key, part in parts.items()}
        if list(cells) == list(map(str, range(len(cells)))):
            return list(cells.values())
        # Under a label, as in options.A, a text such as [0, 1] is one choice.
        return {key: cell if len(key) == 1 else unpacked(cell) for key, cell in cells.items()}

    return Column(heading, f"the fields of {heading!r}", heading, read)
