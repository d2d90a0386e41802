"""Render a Document's tables as files. Markdown and LaTeX match the report, and CSV is unrounded."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import is_dataclass
from decimal import Decimal
from typing import Any

from fieldlift.analysis.document import Document, ReportTable, is_heading_row, unfolded
from fieldlift.analysis.render.latex import as_latex
from fieldlift.analysis.render.markdown import as_markdown
from fieldlift.escaping import for_markdown, for_spreadsheet

NUMBER = re.compile(r"[+-]?(0|[1-9]\d{0,2}(,\d{3})*)(\.\d+)?")  # as a report writes one


def table_files(document: Document) -> dict[str, str]:
    """Return texts by file name. Each has the report's title and stamps, since it may be shared alone."""
    files, seen = {}, Counter[str]()
    about = [*document.stamps, f"{document.title}."]
    for table in unfolded([*document.results, *document.verdict, *document.changes, *document.details]):
        if isinstance(table, ReportTable) and table.name:
            seen[table.name] += 1
            name = table.name if seen[table.name] == 1 else f"{table.name}-{seen[table.name]}"
            files[f"{name}.md"] = for_markdown(as_markdown([*about, table])) + "\n"
            files[f"{name}.tex"] = as_latex(table, document.context())
    last = _last_columns(document)
    return files | {f"{name}.csv": as_csv(rows, last) for name, rows in document.csv.items() if rows}


def shown_as_csv(table: ReportTable, document: Document) -> str:
    """Return a table as it is displayed. A heading among its rows becomes a first column."""
    last = _last_columns(document)
    has_groups = any(map(is_heading_row, table.rows))
    group = [""] if has_groups else []
    lines: list[Sequence[Any]] = [[*(["group"] if has_groups else []), *table.header, *last]]
    for row in table.rows:
        if is_heading_row(row):
            group = [row[0]]
        else:
            lines.append([*group, *map(_number_or_text, row), *last.values()])
    return _csv_text(lines)


def _number_or_text(cell: str) -> Decimal | str:
    return Decimal(cell.replace(",", "")) if NUMBER.fullmatch(cell) else cell


def _last_columns(document: Document) -> dict[str, str]:
    stamps = {"stamps": " ".join(document.stamps)} if document.stamps else {}
    return {"title": document.title} | stamps


def as_csv(rows: Sequence[Any], last: Mapping[str, str]) -> str:
    flat = [dict(_flatten("", row)) for row in rows]
    names = list(dict.fromkeys(name for row in flat for name in row))
    # A nested value that is None in one row gets no column if other rows expand it into several.
    names = [name for name in names if not any(other.startswith(f"{name}.") for other in names)]
    lines: list[Sequence[Any]] = [[*names, *last], *([*map(row.get, names), *last.values()] for row in flat)]
    return _csv_text(lines)


def _csv_text(lines: Sequence[Sequence[Any]]) -> str:
    out = io.StringIO()
    csv.writer(out, lineterminator="\n").writerows(
        [for_spreadsheet(cell) if isinstance(cell, str) else cell for cell in row] for row in lines
    )
    return out.getvalue()


def _flatten(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    """Unlike pandas.json_normalize, this keeps the order of the columns and keeps integers as integers."""
    if isinstance(value, tuple):
        value = dict(zip(("low", "high"), value, strict=True))
    elif is_dataclass(value):
        value = vars(value)
    if not isinstance(value, Mapping):
        yield name, value
        return
    for part, inner in value.items():
        yield from _flatten(f"{name}.{part}".lstrip("."), inner)
