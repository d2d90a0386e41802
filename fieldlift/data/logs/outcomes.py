"""Read the cells that hold outcomes or success rates, in a log or in a table of rates."""

import re
from collections.abc import Sequence
from fractions import Fraction
from functools import lru_cache
from typing import Literal

from fieldlift.data.tables.cells import Row, TableError, one_line, quoted
from fieldlift.data.tables.table import Table

Score = Fraction | int  # This is from 0 to 1. Whole scores are ints, which are far quicker to add up.
Unit = Literal["fraction", "percent"]
Value = tuple[Fraction, bool]  # This is a number and whether it has a percent sign.

NUMBER = re.compile(r"\+?(\d{1,99}(?:[.,]\d{0,99})?|[.,]\d{1,99})(e[-+]?\d{1,2})?\s*(%?)", re.IGNORECASE)
IN_PERCENT = re.compile(r".*([ _]%|[(\[](in )?%[)\]])")

# C and I are Inspect AI's marks. The last four pairs are how Excel saves a Boolean in other languages.
PAIRS = (
    "true/false t/f yes/no y/n pass/fail passed/failed success/failure succeeded/failed correct/incorrect "
    "right/wrong solved/unsolved c/i \u2713/\u2717 \u2714/\u2718 \u2705/\u274c "
    "wahr/falsch vrai/faux verdadero/falso vero/falso"
)
WORDS = {word: 1 - at for pair in PAIRS.split() for at, word in enumerate(pair.split("/"))}
BLANKS = ("", "-", "nan", "na", "n/a", "#n/a", "<na>", "null", "none")
SCALE = "Use 1 or 0, true or false, yes or no, or a score from 0 to 1."


def is_blank(cell: str) -> bool:
    return one_line(cell).casefold() in BLANKS


def is_outcome(cell: str) -> bool:
    return is_blank(cell) or _value(cell) is not None


def is_success(cell: str) -> bool:
    return _value(cell) == (Fraction(1), False)


def is_all_or_nothing(cell: str) -> bool:
    return _value(cell) in ((Fraction(0), False), (Fraction(1), False))


def parse_number(cell: str) -> Value | None:
    match = NUMBER.fullmatch(cell)
    return (Fraction(match[1].replace(",", ".") + (match[2] or "")), bool(match[3])) if match else None


def read_scores(
    table: Table, rows: Sequence[Row], columns: Sequence[int], unit: Unit | None, per_task: bool
) -> list[list[Score | None]]:
    """Return each column's scores, with None for a blank. The columns have one unit between them."""
    first_rows = {(at, row.at(at)): row for row in reversed(rows) for at in columns}
    values: dict[tuple[int, str], Value] = {}
    for (at, cell), row in sorted(first_rows.items(), key=lambda pair: (pair[1].number, pair[0])):
        if value := _value(cell):
            values[at, cell] = value
        elif not is_blank(cell):
            raise TableError(f"{table.where(row, at)}: {quoted(cell)} is not an outcome. {SCALE}")
    if not values:
        raise TableError(f"{table.name(columns[0])} holds no outcome. {SCALE}")
    if not per_task and unit is None:
        values = _marked_by_heading(table, values)
        unit = _unit_of(list(values.values()), table.notes)
    scores: dict[tuple[int, str], Score] = {}
    for (at, cell), (number, percent) in values.items():
        is_percent = percent or (unit == "percent" and one_line(cell).casefold() not in WORDS)
        score = number / 100 if is_percent else number
        if score > 1:
            advice = "" if is_percent else " If the scores are percentages, pass --unit percent."
            where = table.where(first_rows[at, cell], at)
            raise TableError(f"{where}: {quoted(cell)} is above full marks. {SCALE}{advice}")
        scores[at, cell] = int(score) if score.denominator == 1 else score
    if per_task and set(scores.values()) == {1} and len(scores) < len(first_rows):
        raise TableError(
            f"{table.name(columns[0])} has successes and blanks, but no failures. If a blank is a failure, "
            "write 0 there. If its task was not run, delete the row."
        )
    return [[scores.get((at, row.at(at))) for row in rows] for at in columns]


def _marked_by_heading(table: Table, values: dict[tuple[int, str], Value]) -> dict[tuple[int, str], Value]:
    """A percent sign in a heading counts for every cell below it."""
    marked = sorted({at for at, _ in values if IN_PERCENT.fullmatch("".join(table.header[at : at + 1]))})
    if marked and not any(number > 1 or percent for number, percent in values.values()):
        heading = table.header[marked[0]]
        raise TableError(f"the heading {heading!r} indicates percent, but no rate is above 1. Pass --unit.")
    return {(at, cell): (number, percent or at in marked) for (at, cell), (number, percent) in values.items()}


def _unit_of(values: Sequence[Value], notes: list[str]) -> Unit:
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


@lru_cache(maxsize=1024)
def _value(cell: str) -> Value | None:
    text = one_line(cell).casefold()
    return (Fraction(WORDS[text]), False) if text in WORDS else parse_number(text)
