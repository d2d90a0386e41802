"""Read two columns of a data set: a text and what is right for it. Triage and qa both start here."""

import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from fieldlift.data.tables.cells import NESTED, TableError, check_width, one_line, pluralize
from fieldlift.data.tables.hf_datasets import PARQUET_SUFFIXES, read_dataset
from fieldlift.data.tables.json_lists import JSON_SUFFIXES
from fieldlift.data.tables.table import Table, normalize, read_table
from fieldlift.errors import InputError, unknown

HUB_NAME = re.compile(r"\w[\w.-]*(/\w[\w.-]*)?")
TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", ".xls", ".ods")
NUMBER = re.compile(r"[-+]?\d+([.,]\d+)?")
TOTAL = re.compile(r"((grand |sub)?totals?|sum|count):?", re.IGNORECASE)
QUOTES = str.maketrans("\u2018\u2019\u201c\u201d", "''\"\"")  # Curly quotes could hide a duplicate.

Headings = Mapping[str, re.Pattern[str]]  # each of the two fields, and the headings that name it


@dataclass(frozen=True)
class Source:
    """A hub name, a folder or a file, and the options that say how to read it."""

    name: str
    columns: Mapping[str, str] = field(default_factory=dict)
    encoding: str | None = None
    config: str | None = None
    split: str | None = None


def given_columns(source: Source, headings: Headings) -> dict[str, str]:
    given = {name.strip().lower(): str(column) for name, column in source.columns.items()}
    for name in sorted(given.keys() - headings.keys()):
        raise unknown("--column field", name, headings)
    return given


def load_table(source: Source, headings: Headings) -> Table:
    given = given_columns(source, headings)

    def score(cells: list[str]) -> int:
        names = [normalize(cell) for cell in cells if 0 < len(cell) < 100]
        found = [
            normalize(given.get(name, "")) in names or any(map(pattern.fullmatch, names))
            for name, pattern in headings.items()
        ]
        # If both columns are given by number, a single known word is more likely a value than a heading.
        enough = 2 if len(given) == 2 and all(map(str.isdecimal, given.values())) else 1
        return sum(found) if len(names) > 1 and sum(found) >= enough else 0

    def read_file(path: Path, split: str | None = None) -> Table:
        return read_table(path, score, source.encoding, split)

    name = source.name
    path = Path(os.path.expanduser(name))  # noqa: PTH111  Path.expanduser fails on an unknown ~user.
    suffix, exists = path.suffix.lower(), name and os.path.exists(path)  # noqa: PTH110  for very long names
    if not exists and (
        suffix in TABLE_SUFFIXES + JSON_SUFFIXES + PARQUET_SUFFIXES or not HUB_NAME.fullmatch(name)
    ):
        raise InputError(f"Can't read {name!r}: there is no such file or folder.")
    if exists and source.config and not path.is_dir():
        raise TableError("--dataset-config applies only to a hub name or a folder. Drop it.")
    if not exists or path.is_dir() or suffix in PARQUET_SUFFIXES:
        local = path if exists else None
        return read_dataset(name, local, source.encoding, read_file, source.config, source.split)
    return read_file(path, source.split)


def headed(table: Table, heading: re.Pattern[str]) -> list[int]:
    return [at for at, name in enumerate(table.header) if heading.fullmatch(normalize(name))]


def two_columns(table: Table, candidates: Mapping[str, list[int]], given: Mapping[str, str]) -> list[int]:
    """Return each field's column: the one that the user gave, or else its only candidate."""
    columns = []
    for name, found in candidates.items():
        if name in given:
            found = [table.find(f"--column {name}={given[name]}", given[name])]
        if len(found) > 1:
            raise table.ambiguous(name, found)
        if not found:
            raise TableError(
                f"no heading identifies the {name} column. {table.describe()} Pass these options, replacing "
                f"each N with a column's name or number: {' '.join(f'--column {n}=N' for n in candidates)}"
            )
        columns += found
    if columns[0] == columns[1]:
        both = " and the ".join(candidates)
        raise TableError(f"{table.name(columns[0])} can't be both the {both}. {table.describe()}")
    return columns


def cells_of(table: Table, first: int, second: int) -> Iterator[tuple[int, str, str]]:
    """Yield each row's number and its two cells."""
    width = table.width
    for row in table.rows:
        check_width(row, width)
        for at in (first, second):
            if row.at(at) == NESTED:
                raise TableError(f"{table.where(row, at)}: the cell must hold one value, not several.")
        yield row.number, row.at(first), row.at(second)


def plain(cell: str) -> str:
    return one_line(cell).translate(QUOTES)


def is_total(name: str, value: str) -> bool:
    return bool(TOTAL.fullmatch(name) and NUMBER.fullmatch(value))


def note_skipped(table: Table, skipped: int, item: str, found_header: bool = False) -> None:
    if not (table.header or table.is_json or found_header):
        table.notes.append(f"Found no header, so row {table.rows[0].number} is read as a {item} too.")
    if skipped := skipped + len(table.above_header):
        table.notes.append(f"Skipped {pluralize(skipped, 'title, header or total row')}.")
