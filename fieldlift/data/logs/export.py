"""Read what fieldlift's own exports say about their run, so that they give the run's own intervals."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from fieldlift.data.logs.columns import LOOKS, PLACE, REPORTED, TASK_NAME, TIME_BLOCK
from fieldlift.data.logs.outcomes import is_blank, is_success
from fieldlift.data.logs.rate_columns import whole_number
from fieldlift.data.logs.repeats import Entry
from fieldlift.data.tables.cells import Row, TableError, pluralize, quoted
from fieldlift.data.tables.table import Table


@dataclass(frozen=True)
class Design:
    """How a run was laid out. For another tool's log, none of this is known."""

    names: Mapping[str, str] = field(default_factory=dict)  # each task's name, by its key
    blocks: Mapping[str, int] = field(default_factory=dict)  # each task's block of time, by its key
    looks: Mapping[str, tuple[int, ...]] = field(default_factory=dict)  # of each arm that could stop early

    @property
    def is_known(self) -> bool:
        return bool(self.names)


def reported_rows(table: Table, rows: Sequence[Row]) -> list[Row]:
    column = table.header.index(REPORTED)
    kept = [row for row in rows if is_success(row.at(column))]
    if not kept:
        raise TableError("no task of this run is finished in every arm. Finish it, and export it again.")
    if len(kept) < len(rows):
        count = pluralize(len(rows) - len(kept), "episode")
        table.notes.append(f"Left out {count} that the run's report does not count, since it is unfinished.")
    return kept


def task_keys(table: Table, rows: Sequence[Row]) -> list[str]:
    """Arms are paired by a task's name. If a seed meets some task twice, the key also gives its place."""
    name, seed, place = map(table.header.index, (TASK_NAME, "seed", PLACE))
    met = {(row.at(seed), row.at(name), row.at(place)) for row in rows}
    if len({each[:2] for each in met}) == len(met):
        return [row.at(name) for row in rows]
    return [f"{row.at(name)} at {row.at(place)}" for row in rows]


def design_of(table: Table, entries: Sequence[Entry]) -> Design:
    if not entries:
        return Design()
    name, block, looks = map(table.header.index, (TASK_NAME, TIME_BLOCK, LOOKS))
    has_blocks = any(not is_blank(entry.row.at(block)) for entry in entries)
    first_rows = {entry.arm: entry.row for entry in reversed(entries)}
    return Design(
        names={entry.task: entry.row.at(name) for entry in entries},
        blocks={entry.task: _whole(table, entry.row, block) for entry in entries if has_blocks},
        looks={arm: _looks(table, row, looks) for arm, row in first_rows.items()},
    )


def _looks(table: Table, row: Row, column: int) -> tuple[int, ...]:
    if is_blank(row.at(column)):
        return ()
    sizes = [whole_number(size) or 0 for size in row.at(column).split()]
    if not all(sizes) or sizes != sorted(sizes):
        raise TableError(f"{table.where(row, column)}: {quoted(row.at(column))} is not a list such as 3 5 7.")
    return tuple(sizes)


def _whole(table: Table, row: Row, column: int) -> int:
    number = whole_number(row.at(column))
    if number is None:
        raise TableError(f"{table.where(row, column)}: {quoted(row.at(column))} is not a block's number.")
    return number
