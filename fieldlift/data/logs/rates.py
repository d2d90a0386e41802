"""Read a table of success rates, with a row for each seed and a column for each arm."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import takewhile, zip_longest

from fieldlift.data.logs.baseline import find_baseline
from fieldlift.data.logs.outcomes import NUMBER, Unit, is_blank, read_scores
from fieldlift.data.logs.rate_columns import (
    check_not_counts,
    find_arms,
    given_arms,
    seed_columns,
    whole_number,
)
from fieldlift.data.tables.cells import Row, TableError, quoted
from fieldlift.data.tables.table import Table, normalize
from fieldlift.settings import MAX_SEEDS

NAMES_SEEDS, BEST_HEADER = 2, 3  # scores of a header
SHAPE = "The table needs a header such as seed,empty,growing, followed by a row for each seed."
LONG_FORM = (
    "--column arm=NAME --column success=NAME --baseline ARM, with --column task=NAME if each row is one task"
)
NOT_AN_ARM = "If that column is not an arm, name the arms with --arms BASELINE,OTHER."
SUMMARY_ROW = re.compile(
    r"(grand |sub)?(means?|averages?|avg|median|sd|std\w*|stdev|standard|se|sem|var|variance"
    r"|min|max|minimum|maximum|total|sum|all|overall|count)\b.*",
    re.IGNORECASE,
)
AVERAGE = re.compile(r"(mean|average|avg|median|total|std|sd)s?:?", re.IGNORECASE)


@dataclass(frozen=True)
class RateTable:
    seed_column: str
    seeds: list[str]
    rates: dict[str, list[Fraction]]  # The first arm is the baseline.
    notes: list[str]


def rate_header_score(cells: list[str], seed_column: str | None) -> int:
    """A header names the seeds. That word may also be in a title, so it counts for less after the start."""
    names = [cell.strip("*") for cell in cells if cell]
    if len(names) < 3 or NUMBER.fullmatch(names[0]):
        return 0
    given = [at for at, name in enumerate(names) if seed_column and normalize(name) == normalize(seed_column)]
    found = given or seed_columns(names)
    if 0 in found:
        return BEST_HEADER
    return NAMES_SEEDS if found else 1


def read_rates(
    table: Table,
    given: Mapping[str, str],
    arm_columns: Sequence[str],
    baseline: str | None,
    unit: Unit | None,
) -> RateTable:
    """`given` may name the column of the seeds, and that of each seed's number of tasks."""
    table = _without_markup(table)
    seed = _seed_column(table, given.get("seed"))
    rows = _rows_by_seed(table, seed)
    if "stamps" in table.header:  # Tables in fieldlift's reports have this column.
        stamps = dict.fromkeys(filter(None, (row.at(table.header.index("stamps")) for row in table.rows)))
        table.notes.extend(f"The intervals are over seeds, and the table is stamped: {s}" for s in stamps)
    table = replace(table, rows=list(rows.values()))
    tasks = table.find(f"--column tasks={given['tasks']}", given["tasks"]) if "tasks" in given else None
    arms = given_arms(table, seed, arm_columns) if arm_columns else find_arms(table, seed, tasks, baseline)
    if tasks is not None and (unit or tasks in (seed, *arms)):
        raise TableError("--column tasks must name a column of its own, and can't be used with --unit.")
    names = [table.header[arm] for arm in arms]
    if len(names) < 2 or len(set(names)) < len(names):
        raise TableError(
            f"expected two or more arms with different names. {table.describe()} Name the arms with --arms "
            "BASELINE,OTHER."
        )
    rates = dict(zip(names, _rates(table, seed, arms, tasks, unit), strict=True))
    first = names[0] if arm_columns and baseline is None else _baseline(table, names, baseline)
    return RateTable(table.header[seed], list(rows), {first: rates[first]} | rates, table.notes)


def _without_markup(table: Table) -> Table:
    """Drop Markdown's bold marks, rules and code fences, and the text that follows its table."""
    rows = [Row(row.number, [cell.strip("*") for cell in row.cells]) for row in table.rows]
    rows = [row for row in rows if "".join(row.cells).strip("-:`")]
    if table.header[:1] == table.header[-1:] == [""] and rows and not rows[0].at(0):
        rows = list(takewhile(lambda row: not row.at(0), rows))
    return replace(table, header=[cell.strip("*") for cell in table.header], rows=rows)


def _seed_column(table: Table, given: str | None) -> int:
    if given and table.header:
        return table.find(f"--column seed={given}", given)
    if found := seed_columns(table.header):
        return found[0]
    raise TableError(
        f"there is no header with a seed column and two or more arms. {SHAPE} If the seeds have another "
        f"heading, pass --column seed=NAME. If a column names the arms, pass {LONG_FORM}."
    )


def _rows_by_seed(table: Table, at: int) -> dict[str, Row]:
    rows: dict[str, Row] = {}
    for seed, row in _seed_rows(table, at):
        if seed in rows:
            advice = _repeat_advice(table.header, rows[seed], row, at)
            raise TableError(f"row {row.number}: seed {seed} is also in row {rows[seed].number}. {advice}")
        if any(cell and not name for name, cell in zip_longest(table.header[at:], row.cells[at:])):
            advice = "If commas are decimal marks, separate the cells with semicolons."
            raise TableError(f"row {row.number}: a cell has no heading. {advice}")
        rows[seed] = row
    if not 1 <= len(rows) <= MAX_SEEDS:
        raise TableError(f"found {len(rows):,} seeds, but expected 1 to {MAX_SEEDS:,}. {SHAPE}")
    return rows


def _repeat_advice(header: list[str], first: Row, second: Row, seed: int) -> str:
    counters = [at for at in seed_columns(header) if at != seed]
    option = f", or pass --column seed={counters[0] + 1} if the runs are independent" if counters else ""
    for at, name in enumerate(header):
        if at not in counters and first.at(at) != second.at(at) and second.at(at)[:1].isalpha():
            return (
                f"If the column {name!r} names the arms, use a column for each arm instead, or pass "
                f"{LONG_FORM}. Otherwise, keep one row for each seed{option}."
            )
    return f"Keep one{option}."


def _seed_rows(table: Table, at: int) -> Iterator[tuple[str, Row]]:
    """Yield each seed, which is in column `at`, with its row. Skip summaries and repeated headers."""
    header = table.header
    numbered = any(whole_number(row.at(at)) is not None for row in table.rows)
    labels = {at, *seed_columns(header), *(column for column in range(at) if not header[column])}
    for row in table.rows:
        number = whole_number(row.at(at))
        seed = row.at(at) if number is None else str(number)
        # A row of means may be labelled under Run, and have the mean of the seeds under Seed.
        is_summary = any(SUMMARY_ROW.fullmatch(row.at(column)) for column in labels)
        is_remark = number is None and row.filled < 2
        if row.cells == header or is_summary or is_remark or AVERAGE.fullmatch(row.at(0)):
            table.notes.append(
                f"Left out row {row.number} ({next(filter(None, row.cells))!r}), which is not a seed."
            )
        elif not seed:
            raise TableError(
                f"row {row.number}: there is no seed. Add one, or delete the row if it's a summary."
            )
        elif numbered and number is None:
            advice = "Number the seed, or delete the row if it is a summary."
            raise TableError(
                f"row {row.number}: {quoted(seed)} is not a number, unlike the other seeds. {advice}"
            )
        else:
            yield seed, row


def _rates(
    table: Table, seed: int, arms: list[int], tasks: int | None, unit: Unit | None
) -> list[list[Fraction]]:
    for row in table.rows:
        if blank := [arm for arm in arms if is_blank(row.at(arm))]:
            raise TableError(
                f"{table.where(row, blank[0])}: the cell has no rate. Lifts are paired, so every seed needs "
                f"a rate for every arm. {NOT_AN_ARM}"
            )
    if tasks is not None:
        table.notes.append(f"Read the arms as counts out of {table.name(tasks)}.")
        return [[_share(table, row, arm, tasks) for row in table.rows] for arm in arms]
    if unit is None:
        check_not_counts(table, seed, arms)
    try:
        scores = read_scores(table, table.rows, arms, unit, per_task=False)
    except TableError as error:
        raise TableError(f"{error} {NOT_AN_ARM}") from error
    return [[Fraction(score) for score in column if score is not None] for column in scores]


def _share(table: Table, row: Row, arm: int, tasks: int) -> Fraction:
    count = whole_number(row.at(arm))
    total = whole_number(row.at(tasks))
    if count is None or not total or count > total:
        problem = f"{quoted(row.at(arm))} is not a count out of {quoted(row.at(tasks))}"
        raise TableError(f"{table.where(row, arm)}: {problem}.")
    return Fraction(count, total)


def _baseline(table: Table, arms: list[str], given: str | None) -> str:
    if given is None:
        return find_baseline(arms)
    name = table.header[table.find(f"--baseline {given}", given)]
    if name not in arms:
        raise TableError(f"--baseline {given}: that is not one of the arms, {', '.join(map(quoted, arms))}.")
    return name
