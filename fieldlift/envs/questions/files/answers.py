"""Read the answers that are accepted for a question with no choices."""

import re
from typing import Any

from fieldlift.data.tables.cells import Assumption, Row, quoted
from fieldlift.envs.questions.files.columns import Column
from fieldlift.envs.questions.files.headings import words
from fieldlift.envs.questions.files.values import (
    as_typed,
    is_nested,
    joined_items,
    only_item,
    split,
    unpacked,
)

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
CLASS_NUMBERS = [set(map(str, range(count))) for count in range(2, 11)]
# A bar inside brackets, as in P(A|B) or <|end|>, does not divide answers.
IN_BRACKETS = re.compile(r"\([^()]*\)|\[[^\[\]]*\]|\{[^{}]*\}|<[^<>]*>")
STARTS_A_LIST = re.compile(r"""\[\s*['"\u2018\u201c]""")


def accepted_answers(
    column: Column, rows: list[Row], answer_format: str, notes: list[str]
) -> list[list[str]]:
    """Return each row's answers, the main one first."""
    if answer_format == "auto":
        _refuse_class_numbers(column, rows)
    if answer_format == "text" or (answer_format == "auto" and not _holds_lists(column, rows)):
        return [[as_typed(column.read(row))] for row in rows]
    # Where a file stores real lists, a text such as "[0, 1]" is not one of them.
    keeps_texts = answer_format == "auto" and any(is_nested(column.read(row)) for row in rows)
    found = []
    for row in rows:
        cell = column.read(row)
        if keeps_texts and not is_nested(cell) and not _spells_a_list(as_typed(cell)):
            found.append([as_typed(cell)])
        else:
            found.append(listed_answers(column, row, answer_format == "list"))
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
    if isinstance(value, str) and (STARTS_A_LIST.match(value) or value.startswith(("{'", '{"'))):
        raise column.error(row, f'{quoted(value)} is not a whole list. Write it as in ["one", "two"].')
    if isinstance(value, str) and may_be_joined:
        value = joined_items(value) or value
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
    return [fields[name] for name in ANSWER_FIELDS if name in fields]


def _is_record(value: Any, is_plural: bool) -> bool:
    """Does a value describe answers? A mapping such as {"value": 3, "unit": "m"} may be one itself."""
    if isinstance(value, list):
        return any(_is_record(item, is_plural) for item in value)
    if not isinstance(value, dict):
        return False
    fields = _answer_fields(value)
    return bool(fields) and (is_plural or any(isinstance(field, list) for field in fields))


def _holds_lists(column: Column, rows: list[Row]) -> bool:
    """Tell lists of accepted answers from answers that are lists, or ask if the file does not show which."""
    is_plural = column.words.endswith("answers")
    cells = [column.read(row) for row in rows]
    if any(_is_record(unpacked(cell), is_plural) for cell in cells):
        return True
    stored = [cell for cell in cells if is_nested(cell)]
    texts = [as_typed(cell) for cell in cells if not is_nested(cell)]
    spelled = list(filter(_spells_a_list, texts))
    if not (stored or spelled):
        _refuse_doubtful(column, rows, _joined_answers(texts, is_plural))
        return False
    if is_plural:
        return True
    # An export writes every answer as a list. Among other answers, a list may be what a program prints.
    if spelled and not all(isinstance(unpacked(text), list) for text in texts):
        _refuse_doubtful(column, rows, spelled)
    has_texts = bool(spelled) or any(map(is_list_of_texts, stored))
    if "output" in column.words or not has_texts:
        several = [as_typed(cell) for cell in stored if is_nested(only_item(cell))]
        _refuse_doubtful(column, rows, spelled + several)
    return True


def _refuse_class_numbers(column: Column, rows: list[Row]) -> None:
    """A model that says "yes" for the class 1 would be wrong until a memory taught it the numbers."""
    if column.words == "label" and {column.text(row) for row in rows} in CLASS_NUMBERS:
        raise column.error(
            rows[0],
            "the answers seem to number classes, such as 0 for no and 1 for yes. Replace them with the "
            "classes' names, or pass --answer-format text if the questions ask for these numbers.",
        )


def _refuse_doubtful(column: Column, rows: list[Row], doubtful: list[str]) -> None:
    if doubtful:
        row = next(row for row in rows if as_typed(column.read(row)) == doubtful[0])
        raise column.error(
            row,
            f"{quoted(doubtful[0])} may be one answer, or a list of accepted answers. Pass --answer-format "
            "list if any one item is right, or --answer-format text if the whole cell is the answer.",
        )


def _spells_a_list(text: str) -> bool:
    return text.startswith(("[", "array(")) and (
        is_list_of_texts(unpacked(text)) or bool(STARTS_A_LIST.match(text))
    )


def _joined_answers(texts: list[str], is_plural: bool) -> list[str]:
    """Return the texts that look like "flax|linseed", unless they are rare."""
    lines = [text for text in texts if "\n" not in text]
    if is_plural:
        return [line for line in lines if joined_items(line) or isinstance(unpacked(line), list)]
    joined = [line for line in lines if split(IN_BRACKETS.sub("x", line), "|")]
    return joined if len(joined) > 1 and 2 * len(joined) >= len(texts) else []
