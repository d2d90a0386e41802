"""Choose the rows of a log that hold results, and read the order of their tasks."""

import re
from collections.abc import Hashable, Sequence
from datetime import UTC, datetime

from fieldlift.data.logs.columns import Columns
from fieldlift.data.logs.names import some_of
from fieldlift.data.logs.outcomes import is_all_or_nothing, is_blank, parse_number
from fieldlift.data.tables.cells import NESTED, Row, TableError, check_width, pluralize, quoted
from fieldlift.data.tables.table import Table, normalize

SUMMARY = re.compile(
    r"((grand |sub)?totals?|sum|means?|averages?|avg|median|std|sd|overall|all|accuracy):?", re.IGNORECASE
)
# The states of a W&B run, other than `finished`. Such a run's summary is from partway through.
UNFINISHED = ("crashed", "failed", "killed", "running", "pending", "preempted", "preempting")


def result_rows(table: Table, columns: Columns) -> list[Row]:
    """Leave out repeated headers, remarks, summaries and unfinished runs, with a note."""
    keys = [*(at for name, at in columns.fields.items() if name not in ("success", "order")), *columns.by]
    summaries = _summary_labels(table, columns)
    rows, skipped, width = [], [], table.width
    for row in _finished(table, columns):
        unnamed = [at for at in keys if not row.at(at)]
        is_remark = unnamed and (
            row.filled == 1 or is_blank(row.at(columns.success)) or any(map(SUMMARY.fullmatch, row.cells))
        )
        if is_remark or row.cells == table.header or any(row.at(at) in found for at, found in summaries):
            skipped.append(f"{row.number} ({quoted(next(filter(None, row.cells)))})")
            continue
        check_width(row, width)
        if unnamed:
            raise TableError(
                f"{table.where(row, unnamed[0])}: the cell is empty. Fill it, or delete the row."
            )
        if nested := [at for at in keys if row.at(at) == NESTED]:
            raise TableError(f"{table.where(row, nested[0])}: the cell must hold one value, not several.")
        rows.append(row)
    if not rows:
        raise TableError("no row holds a result.")
    if skipped:
        table.notes.append(f"Left out {pluralize(len(skipped), 'row')} with no result: {some_of(skipped)}.")
    return rows


def read_order(table: Table, rows: Sequence[Row], column: int, runs: Sequence[Hashable]) -> list[float]:
    """Return a number for each row that puts the tasks of its run in order."""
    places = {cell: _place(cell) for cell in {row.at(column) for row in rows}}
    order, seen = [], dict[tuple[Hashable, float], int]()
    for row, run in zip(rows, runs, strict=True):
        if (place := places[row.at(column)]) is None:
            problem = "is not a number or a time such as 2026-01-31T09:30:00"
            raise TableError(f"{table.where(row, column)}: {quoted(row.at(column))} {problem}.")
        if (other := seen.setdefault((run, place), row.number)) != row.number:
            raise TableError(f"{table.where(row, column)}: row {other} has the same place in the same run.")
        order.append(place)
    return order


def _place(cell: str) -> float | None:
    if number := parse_number(cell):
        return float(number[0])
    try:
        moment = datetime.fromisoformat(cell)
    except ValueError:
        return None
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


def _summary_labels(table: Table, columns: Columns) -> list[tuple[int, set[str]]]:
    """A task may really be called `sum`, so its name marks a summary only beside a count or an average."""
    labels = []
    for at in {columns.seed, columns.task} - {None}:
        assert at is not None
        rows = [row for row in table.rows if SUMMARY.fullmatch(row.at(at))]
        found = {r.at(at) for r in rows if at == columns.seed or not is_all_or_nothing(r.at(columns.success))}
        others = (row.at(columns.success) for row in table.rows if row.at(at) not in found and row.at(at))
        if at == columns.task and any(_is_partial(cell) for cell in others):
            for row in (row for row in rows if row.at(at) in found and not is_blank(row.at(columns.success))):
                raise TableError(
                    f"{table.where(row, at)}: {quoted(row.at(at))} may be a task, or a summary of the other "
                    "rows. Rename the task, or delete the row."
                )
        labels.append((at, found))
    return labels


def _is_partial(cell: str) -> bool:
    return parse_number(cell) is not None and not is_all_or_nothing(cell)


def _finished(table: Table, columns: Columns) -> list[Row]:
    states = [at for at in columns.unused(table) if table.header and normalize(table.header[at]) == "state"]
    if columns.task is not None or not states:
        return table.rows
    unfinished = {
        row.number: state for row in table.rows if (state := row.at(states[0])).lower() in UNFINISHED
    }
    if unfinished:
        named = some_of(f"row {number} ({state})" for number, state in unfinished.items())
        table.notes.append(f"Left out {pluralize(len(unfinished), 'run')} that did not finish: {named}.")
    return [row for row in table.rows if row.number not in unfinished]
