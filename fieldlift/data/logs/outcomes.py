"""Read the cells of a log's success column."""

from collections.abc import Sequence
from fractions import Fraction
from functools import lru_cache

from fieldlift.data.rates import IN_PERCENT, Unit, Value, infer_unit, parse_number
from fieldlift.data.tables.cells import Row, TableError, one_line, quoted
from fieldlift.data.tables.table import Table

Score = Fraction | int  # This is from 0 to 1. Whole scores are ints, which are far quicker to add up.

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


def is_all_or_nothing(cell: str) -> bool:
    return _value(cell) in ((Fraction(0), False), (Fraction(1), False))


def read_scores(
    table: Table, rows: Sequence[Row], column: int, unit: Unit | None, per_task: bool
) -> list[Score | None]:
    """Return each row's score, which is None if its cell is blank."""
    first_rows = {row.at(column): row for row in reversed(rows)}
    values: dict[str, Value] = {}
    for cell, row in sorted(first_rows.items(), key=lambda pair: pair[1].number):
        if value := _value(cell):
            values[cell] = value
        elif not is_blank(cell):
            raise TableError(f"{table.where(row, column)}: {quoted(cell)} is not an outcome. {SCALE}")
    if not values:
        raise TableError(f"{table.name(column)} holds no outcome. {SCALE}")
    if not per_task:
        heading = "".join(table.header[column : column + 1])
        above_one = any(number > 1 for number, _ in values.values())
        unit = unit or ("percent" if above_one and IN_PERCENT.fullmatch(heading) else None)
        unit = unit or infer_unit(values.values(), table.notes)
    scores: dict[str, Score] = {}
    for cell, (number, percent) in values.items():
        is_percent = percent or (unit == "percent" and one_line(cell).casefold() not in WORDS)
        score = number / 100 if is_percent else number
        if score > 1:
            advice = "" if is_percent else " If the scores are percentages, pass --unit percent."
            where = table.where(first_rows[cell], column)
            raise TableError(f"{where}: {quoted(cell)} is above full marks. {SCALE}{advice}")
        scores[cell] = int(score) if score.denominator == 1 else score
    if per_task and set(scores.values()) == {1} and len(scores) < len(first_rows):
        raise TableError(
            f"{table.name(column)} has successes and blanks, but no failures. If a blank is a failure, write "
            "0 there. If its task was not run, delete the row."
        )
    return [scores.get(row.at(column)) for row in rows]


@lru_cache(maxsize=1024)
def _value(cell: str) -> Value | None:
    text = one_line(cell).casefold()
    return (Fraction(WORDS[text]), False) if text in WORDS else parse_number(text)
