"""Read rows from delimited text, such as CSV or TSV, and detect its separator."""

import csv
import io
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from fieldlift.data.tables.cells import HEADER_ROWS, MAX_BYTES, HeaderScore, Row, TableError, check_size

SEPARATORS = "\t;|,"  # The comma is last so that it loses ties, because numbers and sentences contain commas.
SAMPLE_CHARACTERS = 200_000

Records = Iterator[tuple[int, int, list[str]]]  # Each record has its first line, last line and cells.


def _parse(text: str, separator: str, strict: bool = False) -> Records:
    csv.field_size_limit(MAX_BYTES)  # A log's cell may hold a whole transcript.
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=strict)
    line = 1
    try:
        for cells in reader:
            yield line, reader.line_num, [cell.strip() for cell in cells]
            line = reader.line_num + 1
    except csv.Error as error:
        raise TableError(f"row {line} can't be read ({error}). Check it for an unclosed quote.") from error


def delimited_rows(text: str, score: HeaderScore, separators: str = SEPARATORS) -> list[Row]:
    check_size(rows=text.rstrip().count("\n") + 1)
    sample = text[:SAMPLE_CHARACTERS]
    separator = max(separators, key=lambda each: _rank(_parse(sample, each), score))
    check_size(cells=text.count(separator))
    rows = list(_rows(_parse(text, separator)))
    if any("\n" in "".join(row.cells) for row in rows):
        # A line break in a cell may come from an unclosed quote, which would hide the following rows.
        return list(_rows(_parse(text, separator, strict=True)))
    return rows


def _rank(records: Records, score: HeaderScore) -> tuple[int, int]:
    """Rank a separator by its best header score, and then by the number of rows that have the same width."""
    rows: list[Row] = []
    with suppress(TableError):
        for row in islice(_rows(records), HEADER_ROWS):
            rows.append(row)
    widths = Counter(len(row.cells) for row in rows if len(row.cells) > 1)
    return max((score(row.cells) for row in rows), default=0), max(widths.values(), default=0)


def _rows(records: Records) -> Iterator[Row]:
    # Concatenated files have byte-order marks in the middle.
    rows = (Row(line, [cell.lstrip("\ufeff") for cell in cells]) for line, _, cells in records)
    return (row for row in rows if any(row.cells))
