"""Read a table of success rates, with a row for each seed and a column for each arm."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import takewhile, zip_longest
from pathlib import Path
from typing import Literal

from fieldlift.data.rate_columns import check_not_counts, find_arms, given_arms, seed_columns, whole_number
from fieldlift.data.tables.cells import Row, TableError, errors_from, quoted
from fieldlift.data.tables.delimited import Records, detect_separator, parse_records
from fieldlift.data.tables.json_lists import JSON_START
from fieldlift.data.tables.table import HTML, Table, normalize, read_table_text
from fieldlift.settings import MAX_SEEDS
from fieldlift.textfile import MAX_BYTES

Unit = Literal["fraction", "percent"]
Value = tuple[Fraction, bool]  # This is a number and whether it has a percent sign.

SEPARATORS = ",;\t| "
SHAPE = "The table needs a header such as seed,empty,growing, followed by a row for each seed."
LONG_FORM = (
    "--column arm=NAME --column success=NAME --baseline ARM, with --column task=NAME if each row is one task"
)
AS_LOG = f"If a column names the arms, pass {LONG_FORM}."
NOT_AN_ARM = "If that column is not an arm, name the arms with --arms BASELINE,OTHER."
NUMBER = re.compile(r"\+?(\d{1,99}(?:[.,]\d{0,99})?|[.,]\d{1,99})(e[-+]?\d{1,2})?\s*(%?)", re.IGNORECASE)
SUMMARY_ROW = re.compile(
    r"(grand |sub)?(means?|averages?|avg|median|sd|std\w*|stdev|standard|se|sem|var|variance"
    r"|min|max|minimum|maximum|total|sum|all|overall|count)\b.*",
    re.IGNORECASE,
)
BEST_HEADER = 3
AVERAGE = re.compile(r"(mean|average|avg|median|total|std|sd)s?:?", re.IGNORECASE)
IN_PERCENT = re.compile(r".*([ _]%|[(\[](in )?%[)\]])")


@dataclass(frozen=True)
class RateTable:
    seed_column: str
    seeds: list[str]
    rates: dict[str, list[Fraction]]  # The first arm is the baseline.
    notes: list[str]


def read_table(
    path: Path,
    unit: Unit | None = None,
    encoding: str | None = None,
    seed_column: str | None = None,
    arm_columns: Sequence[str] = (),
    tasks_column: str | None = None,
) -> RateTable:
    text, notes = read_table_text(path, MAX_BYTES, encoding)
    with errors_from(path):
        header, *body = _table_rows(text, seed_column)
        at = _seed_column(header, seed_column)
        rows: dict[str, Row] = {}
        for seed, row in _seed_rows(header.cells, body, at, notes):
            if seed in rows:
                advice = _repeat_advice(header, rows[seed], row, at)
                raise TableError(
                    f"line {row.number}: seed {seed} is also on line {rows[seed].number}. {advice}"
                )
            if any(cell and not name for name, cell in zip_longest(header.cells[at:], row.cells[at:])):
                advice = "If commas are decimal marks, separate the cells with semicolons."
                raise TableError(f"line {row.number}: a cell has no heading. {advice}")
            rows[seed] = row
        if not 1 <= len(rows) <= MAX_SEEDS:
            raise TableError(f"found {len(rows):,} seeds, but expected 1 to {MAX_SEEDS:,}. {SHAPE}")
        table = Table(header.cells, list(rows.values()), [], notes)
        tasks = table.find(f"--column tasks={tasks_column}", tasks_column) if tasks_column else None
        arms = given_arms(table, at, arm_columns) if arm_columns else find_arms(table, at, tasks)
        if tasks is not None and (unit or tasks in (at, *arms)):
            raise TableError("--column tasks must name a column of its own, and can't be used with --unit.")
        if len(arms) < 2 or len({header.at(arm) for arm in arms}) < len(arms):
            raise TableError(
                f"line {header.number}: expected two or more arms with different names. {table.describe()} "
                "Name the arms with --arms BASELINE,OTHER."
            )
        if "stamps" in header.cells:  # Tables in fieldlift's reports have this column.
            stamps = dict.fromkeys(filter(None, (row.at(header.cells.index("stamps")) for row in body)))
            notes += [f"The intervals below are over seeds, and the table is stamped: {s}" for s in stamps]
        values = {header.at(arm): [_parse_value(row, header, arm) for row in table.rows] for arm in arms}
        if tasks is not None:
            notes.append(f"Read the arms as counts out of {table.name(tasks)}.")
            rates = {header.at(arm): [_share(table, row, arm, tasks) for row in table.rows] for arm in arms}
        else:
            if unit is None:
                check_not_counts(table, at, arms)
            rates = _as_rates(values, [row.number for row in table.rows], unit, notes)
        return RateTable(header.at(at), list(rows), rates, notes)


def _repeat_advice(header: Row, first: Row, second: Row, seed: int) -> str:
    counters = [at for at in seed_columns(header.cells) if at != seed]
    option = f", or pass --column seed={counters[0] + 1} if the runs are independent" if counters else ""
    for at, name in enumerate(header.cells):
        if at not in counters and first.at(at) != second.at(at) and second.at(at)[:1].isalpha():
            return (
                f"If the column {name!r} names the arms, use a column for each arm instead, or pass "
                f"{LONG_FORM}. Otherwise, keep one row for each seed{option}."
            )
    return f"Keep one{option}."


def _seed_column(header: Row, given: str | None) -> int:
    if given and not all(map(NUMBER.fullmatch, filter(None, header.cells))):
        return Table(header.cells, [], [], []).find(f"--column seed={given}", given)
    if found := seed_columns(header.cells):
        return found[0]
    raise TableError(
        f"line {header.number}: the first column is {quoted(header.at(0))}, not seed. {SHAPE} If the seeds "
        f"have another heading, pass --column seed=NAME. {AS_LOG}"
    )


def _table_rows(text: str, seed_column: str | None) -> list[Row]:
    """Return the header and the rows below it."""
    if JSON_START.match(text) or HTML.match(text):
        raise TableError(f"this is JSON or HTML, and not delimited text. Save it as CSV. {SHAPE} {AS_LOG}")
    separator = detect_separator(text, SEPARATORS, lambda records: _rank(records, seed_column))
    score, rows = _from_header(parse_records(text, separator), seed_column)
    if not rows:
        raise TableError(f"the file contains no table. {SHAPE}")
    if separator == "|" and score and not rows[0].at(0):
        # Every row of a Markdown table starts with a bar, and other text may follow the table.
        return list(takewhile(lambda row: not row.at(0), rows))
    return rows


def _rank(records: Records, seed_column: str | None) -> tuple[int, int]:
    """Rank a separator by the header that it gives, and then by whether it splits any row."""
    try:
        score, rows = _from_header(records, seed_column)
    except TableError:
        return BEST_HEADER, True  # Choose this separator, so that the error is reported.
    return score, bool(rows)


def _from_header(records: Records, seed_column: str | None) -> tuple[int, list[Row]]:
    """Return the best header's score, and the rows from it on, or from the first row of two cells."""
    rows = [Row(line, [cell.strip("*\ufeff") for cell in cells]) for _, line, cells in records]
    rows = [row for row in rows if "".join(row.cells).strip("-:`")]  # Drop Markdown rules and code fences.
    scores = {
        at: _header_score(row, below, seed_column)
        for at, (row, below) in enumerate(zip_longest(rows, rows[1:], fillvalue=Row(0, [])))
        if row.filled > 1
    }
    best = max(scores, key=scores.__getitem__, default=None)
    return (0, []) if best is None else (scores[best], rows[best:])


def _header_score(row: Row, below: Row, seed_column: str | None) -> int:
    """A header names the seeds. That word may also be in a title, so it counts for less after the start."""
    if row.filled < 3:
        return 0
    wanted = normalize(seed_column) if seed_column and not seed_column.isdecimal() else None
    named = [at for at, cell in enumerate(row.cells) if normalize(cell) == wanted]
    found = named or seed_columns(row.cells)
    if found and not any(row.cells[: min(found)]):
        return BEST_HEADER
    fits = len(below.cells) == len(row.cells) and not any(map(NUMBER.fullmatch, row.cells[:1]))
    return (1 + bool(found)) * (fits and sum(map(bool, map(NUMBER.fullmatch, below.cells))) > 1)


def _seed_rows(header: list[str], body: list[Row], at: int, notes: list[str]) -> Iterator[tuple[str, Row]]:
    """Yield each seed, which is in column `at`, with its row. Skip summaries and repeated headers."""
    numbered = any(re.fullmatch(r"\d+([.,]0+)?", row.at(at)) for row in body)
    labels = {at, *seed_columns(header), *(column for column in range(at) if not header[column])}
    for line, cells in body:
        cells = cells + [""] * (len(header) - len(cells))
        seed = re.sub(r"^0*(\d+)([.,]0+)?$", r"\1", cells[at])
        # A row of means may be labelled under Run, and have the mean of the seeds under Seed.
        is_summary = any(SUMMARY_ROW.fullmatch(cells[column]) for column in labels)
        is_remark = not seed.isdecimal() and Row(line, cells).filled < 2
        if cells == header or is_summary or is_remark or AVERAGE.fullmatch(cells[0]):
            notes.append(f"Left out line {line} ({next(filter(None, cells))!r}), which is not a seed.")
        elif not seed:
            raise TableError(f"line {line}: there is no seed. Add one, or delete the row if it's a summary.")
        elif numbered and not seed.isdecimal():
            advice = "Number the seed, or delete the row if it is a summary."
            raise TableError(f"line {line}: {seed!r} is not a number, unlike the other seeds. {advice}")
        else:
            yield seed, Row(line, cells)


def parse_number(cell: str) -> Value | None:
    match = NUMBER.fullmatch(cell)
    return (Fraction(match[1].replace(",", ".") + (match[2] or "")), bool(match[3])) if match else None


def _parse_value(row: Row, header: Row, column: int) -> Value:
    cell = row.at(column)
    if value := parse_number(cell):
        return value
    problem = f"{cell!r} is not a success rate" if cell else "the cell is empty"
    raise TableError(
        f"line {row.number}, column {header.at(column)!r}: {problem}. Lifts are paired, so every seed needs "
        f"a rate for every arm. {NOT_AN_ARM}"
    )


def _share(table: Table, row: Row, arm: int, tasks: int) -> Fraction:
    count, total = whole_number(row.at(arm)), whole_number(row.at(tasks))
    if count is None or not total or count > total:
        problem = f"{quoted(row.at(arm))} is not a count out of {quoted(row.at(tasks))}"
        raise TableError(f"line {row.number}, column {table.header[arm]!r}: {problem}.")
    return Fraction(count, total)


def _as_rates(
    values: dict[str, list[Value]], lines: list[int], unit: Unit | None, notes: list[str]
) -> dict[str, list[Fraction]]:
    """Convert the values to fractions. If no unit is given, infer it from the headings and the values."""
    for name in filter(IN_PERCENT.fullmatch, values) if unit is None else ():
        if not any(number > 1 or percent for column in values.values() for number, percent in column):
            raise TableError(f"the heading {name!r} indicates percent, but no rate is above 1. Pass --unit.")
        values[name] = [(number, True) for number, _ in values[name]]
    unit = unit or infer_unit((value for column in values.values() for value in column), notes)
    rates: dict[str, list[Fraction]] = {}
    for name, column in values.items():
        rates[name] = [number / 100 if percent or unit == "percent" else number for number, percent in column]
        for line, rate in zip(lines, rates[name], strict=True):
            if rate > 1:
                raise TableError(
                    f"line {line}, column {name!r}: {float(rate):.0%} is not a success rate. {NOT_AN_ARM}"
                )
    return rates


def infer_unit(values: Iterable[Value], notes: list[str]) -> Unit:
    """Return the unit of the rates that have no percent sign."""
    unmarked = [number for number, percent in values if number and not percent]
    if not any(number > 1 for number in unmarked):
        return "fraction"
    if min(unmarked) <= 1:
        raise TableError(
            f"the rates are on both sides of 1, from {float(min(unmarked)):g} to {float(max(unmarked)):g}"
            ". If they are all percentages, pass --unit percent. Otherwise, convert them to one unit."
        )
    notes.append("Read the rates as percentages, since they are above 1.")
    return "percent"
