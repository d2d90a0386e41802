"""Load a data set from a hub name, a folder or a file. Triage and qa both start here."""

import os
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from fieldlift.data.tables.cells import HeaderScore, TableError, one_line, pluralize
from fieldlift.data.tables.hf_datasets import PARQUET_SUFFIXES, read_dataset
from fieldlift.data.tables.json_lists import JSON_SUFFIXES
from fieldlift.data.tables.table import Table, normalize, read_table
from fieldlift.errors import InputError, unknown

HUB_NAME = re.compile(r"\w[\w.-]*(/\w[\w.-]*)?")
TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", ".xls", ".ods")
NUMBER = re.compile(r"[-+]?\d+([.,]\d+)?")
TOTAL = re.compile(r"((grand |sub)?totals?|sum|count):?", re.IGNORECASE)
QUOTES = str.maketrans("\u2018\u2019\u201c\u201d", "''\"\"")  # Curly quotes could hide a duplicate.

AnswerFormat = Literal["auto", "text", "list", "letter", "index-from-0", "index-from-1"]
Headings = Mapping[str, re.Pattern[str]]  # each of the two fields, and the headings that name it


@dataclass(frozen=True)
class Source:
    """A hub name, a folder or a file, and the options that say how to read it."""

    name: str
    columns: Mapping[str, str] = field(default_factory=dict)
    encoding: str | None = None
    config: str | None = None
    split: str | None = None
    answer_format: AnswerFormat = "auto"


def given_columns(source: Source, fields: Collection[str]) -> dict[str, str]:
    given = {name.strip().lower(): str(column) for name, column in source.columns.items()}
    for name in sorted(given.keys() - set(fields)):
        raise unknown("--column field", name, fields)
    return given


def header_score(headings: Headings, given: Mapping[str, str]) -> HeaderScore:
    # If both columns are given by number, a single known word is more likely a value than a heading.
    enough = 2 if all(given.get(name, "").isdecimal() for name in headings) else 1

    def score(cells: list[str]) -> int:
        names = [normalize(cell) for cell in cells if 0 < len(cell) < 100]
        found = [
            normalize(given.get(name, "")) in names or any(map(pattern.fullmatch, names))
            for name, pattern in headings.items()
        ]
        return sum(found) if len(names) > 1 and sum(found) >= enough else 0

    return score


def load_table(source: Source, score: HeaderScore) -> Table:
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


def plain(cell: str) -> str:
    return one_line(cell).translate(QUOTES)


def is_total(name: str, value: str) -> bool:
    return bool(TOTAL.fullmatch(name) and NUMBER.fullmatch(value))


def note_skipped(table: Table, skipped: int, item: str, found_header: bool = False) -> None:
    if not (table.header or table.is_json or found_header):
        table.notes.append(f"Found no header, so row {table.rows[0].number} is read as a {item} too.")
    if skipped := skipped + len(table.above_header):
        table.notes.append(f"Skipped {pluralize(skipped, 'title, header or total row')}.")
