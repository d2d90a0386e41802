"""Read the answers that are accepted for a question with no choices."""

import re
from typing import Any

from fieldlift.data.questions.columns import Column
from fieldlift.data.questions.headings import words
from fieldlift.data.questions.values import SEPARATORS, as_typed, is_nested, split, unpacked
from fieldlift.data.tables.cells import Assumption, Row, quoted

# The fields of a mapping that hold answers, the main one first. The rest are offsets, types and the like.
ANSWER_FIELDS = (
    "value",
    "text",
    "answer",
    "answers",
    "shortanswers",
    "aliases",
    "normalizedaliases",
    "humananswers",
)
WITHHELD = "<unk>"  # what a test split has in place of an answer
STARTS_A_LIST = re.compile(r"""\[\s*['"\u2018\u201c]""")
WHICH_FORMAT = (
    "Pass --answer-format list if any one item of a list is right, or --answer-format text if the whole cell "
    "is the answer."
)


def accepted_answers(
    column: Column, rows: list[Row], answer_format: str, notes: list[str]
) -> list[list[str]]:
    """Return each row's answers, the main one first."""
    if answer_format == "text" or (answer_format == "auto" and not _holds_lists(column, rows)):
        return [[as_typed(column.read(row))] for row in rows]
    found = [listed_answers(column, row, answer_format == "list") for row in rows]
    if not any(found) and rows:
        raise column.error(
            rows[0],
            "the cell holds no answer as text. Use a version of the data set that spells its answers out, or "
            "name the field that does with --column answer=NAME.FIELD.",
        )
    if answer_format == "auto" and any(len(answers) > 1 for answers in found):
        notes.append(
            Assumption(
                f"Any one of the answers listed in {column.name} counts as right. If a whole list is the "
                "answer, pass --answer-format text."
            )
        )
    return found


def listed_answers(column: Column, row: Row, may_be_joined: bool = True) -> list[str]:
    cell = column.read(row)
    value = unpacked(cell)
    if isinstance(value, str) and STARTS_A_LIST.match(value):
        raise column.error(row, f'{quoted(value)} is not a whole list. Write it as in ["one", "two"].')
    if isinstance(value, str) and may_be_joined:
        value = next(filter(None, (split(value, separator) for separator in SEPARATORS)), value)
    return [text for text in _texts(value) if text]


def is_list_of_texts(value: Any) -> bool:
    """A list of numbers does not count, because [0, 1] may be an interval."""
    return isinstance(value, list) and any(isinstance(item, str) for item in value)


def _texts(value: Any) -> list[str]:
    if isinstance(value, list):
        return [text for item in value for text in _texts(item)]
    if isinstance(value, dict):
        return [text for text in _texts(_answer_fields(value)) if text != WITHHELD]
    return [as_typed(value)]


def _answer_fields(mapping: dict[Any, Any]) -> list[Any]:
    fields = {words(str(key)).replace(" ", ""): value for key, value in mapping.items()}
    if all(map(str.isdecimal, fields)):  # a list that was flattened into answer.0, answer.1 and so on
        return list(fields.values())
    return [fields[name] for name in ANSWER_FIELDS if name in fields]


def _is_record(value: Any) -> bool:
    if isinstance(value, list):
        return any(map(_is_record, value))
    return isinstance(value, dict) and bool(_answer_fields(value))


def _holds_lists(column: Column, rows: list[Row]) -> bool:
    """Tell lists of accepted answers from answers that are lists, or ask if the file does not show which."""
    cells = [(row, column.read(row)) for row in rows]
    stored = [(row, cell) for row, cell in cells if is_nested(cell)]
    if any(_is_record(cell) for _, cell in stored):
        return True
    texts = [(row, unpacked(cell)) for row, cell in cells if not is_nested(cell)]
    if texts and all(_is_record(value) for _, value in texts):
        return True
    spelled = [(row, cell) for row, cell in cells if isinstance(cell, str) and _spells_a_list(cell)]
    if not (stored or spelled):
        return False
    # An export writes every answer as a list. Among other answers, a list may be what a program prints.
    all_are_lists = all(isinstance(value, list) for _, value in texts)
    has_words = bool(spelled) or any(is_list_of_texts(cell) for _, cell in stored)
    is_plural = column.words.endswith("answers")
    if is_plural or (has_words and (all_are_lists or not spelled) and "output" not in column.words):
        return True
    row, cell = (spelled or stored)[0]
    problem = f"{quoted(as_typed(cell))} may be one answer, or a list of accepted answers."
    raise column.error(row, f"{problem} {WHICH_FORMAT}")


def _spells_a_list(cell: str) -> bool:
    return is_list_of_texts(unpacked(cell)) or bool(STARTS_A_LIST.match(cell))
