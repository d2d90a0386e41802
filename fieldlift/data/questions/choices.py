"""Read a question's choices from a list, a mapping, a text or several columns."""

import re
from dataclasses import dataclass
from string import ascii_uppercase
from typing import Any

from fieldlift.data.datasets import plain
from fieldlift.data.questions.columns import Column, option
from fieldlift.data.questions.headings import ONE_CHOICE, words
from fieldlift.data.questions.layout import choice_label
from fieldlift.data.questions.values import (
    SEPARATORS,
    as_records,
    as_typed,
    is_blank,
    is_nested,
    split,
    unpacked,
)
from fieldlift.data.tables.cells import Row, quoted
from fieldlift.seeding import Draws

LETTERS = ascii_uppercase
LABEL = re.compile(r"\(?([A-Za-z]|\d\d?)[.):]?")
TEXT_FIELDS = ("text", "content", "value")
LABEL_FIELDS = ("label", "key", "letter")


@dataclass(frozen=True)
class Choices:
    texts: tuple[str, ...] = ()
    labels: tuple[str, ...] = ()  # what the file calls each choice, if it names them
    first_index: int | None = None  # the usual number of the first choice, in a file with this layout

    def lines(self) -> str:
        return "\n".join(
            f"{letter}) {text}".rstrip() for letter, text in zip(LETTERS, self.texts, strict=False)
        )

    def are_in(self, question: str) -> bool:
        """Say whether a question already ends with these choices, under the same letters."""
        each = [
            rf"{_marker(letter)}{re.escape(plain(text))}"
            for letter, text in zip(LETTERS, self.texts, strict=False)
        ]
        return bool(re.search(r"[\s,;]*".join(each) + r"(\W*answer)?\W*$", plain(question), re.IGNORECASE))


def read_choices(columns: list[Column], rows: list[Row]) -> list[Choices]:
    if len(columns) > 1:
        found = [_from_columns(columns, row) for row in rows]
    else:
        separator = _separator(columns[0], rows)
        found = [_from_cell(columns[0], row, separator) for row in rows]
    for row, choices in zip(rows, found, strict=True):
        if choices.texts:
            _check_count(columns[0], row, choices)
    return found


def shuffled_choices(question: str, right: str, columns: list[Column], row: Row) -> Choices:
    """The order depends on the question alone, so it is the same in every file, seed and arm."""
    texts = {right}
    for column in columns:
        cell = column.read(row)
        if len(columns) == 1:
            cell = _wrong_answers_in(cell)
        texts.update(map(as_typed, cell if isinstance(cell, list) else [cell]))
    texts.discard("")
    choices = Choices(tuple(Draws("choices", plain(question)).shuffled(sorted(texts, key=plain))))
    _check_count(columns[0], row, choices)
    return choices


def _wrong_answers_in(cell: Any) -> Any:
    value = unpacked(cell)
    if isinstance(value, str):
        return next(filter(None, (split(value, separator) for separator in SEPARATORS)), value)
    return value


def _check_count(column: Column, row: Row, choices: Choices) -> None:
    if not 2 <= len(choices.texts) <= len(LETTERS):
        raise column.error(
            row, f"a question needs 2 to {len(LETTERS)} choices, and this has {len(choices.texts)}."
        )


def _from_columns(columns: list[Column], row: Row) -> Choices:
    texts = _trimmed([column.read(row) for column in columns])
    labels = list(map(choice_label, columns))
    if labels[0] in ("0", "1"):
        return Choices(texts, first_index=int(labels[0]))
    return Choices(texts, tuple(labels[: len(texts)]) if all(map(str.isalpha, labels)) else ())


def _from_cell(column: Column, row: Row, separator: str | None) -> Choices:
    cell = column.read(row)
    value = as_records(unpacked(cell))
    if is_blank(value):
        return Choices()
    if isinstance(value, list) and not any(map(is_nested, value)):
        return Choices(_trimmed(value), first_index=0)
    if is_nested(value):
        pairs = list(value.items()) if isinstance(value, dict) else list(map(_label_and_text, value))
        if choices := _from_pairs(pairs):
            return choices
    elif items := _lettered(as_typed(value)) or (separator and split(as_typed(value), separator)):
        return Choices(_trimmed(items))
    raise column.error(
        row,
        f'{quoted(as_typed(cell))} is not a list of choices. Write them as in ["one", "two"], or give each '
        f"its own column. If this column is no part of the question, pass {option('ignore', [column])}.",
    )


def _label_and_text(item: Any) -> tuple[Any, Any]:
    if isinstance(item, dict):
        fields = {words(str(key)): value for key, value in item.items()}
        label = next((fields[name] for name in LABEL_FIELDS if name in fields), None)
        return label, next((fields[name] for name in TEXT_FIELDS if name in fields), item)
    if isinstance(item, list | tuple) and len(item) == 2:
        return item[0], item[1]
    return None, [item]


def _from_pairs(pairs: list[tuple[Any, Any]]) -> Choices | None:
    if any(is_nested(text) for _, text in pairs):
        return None
    if all(label is None for label, _ in pairs):
        return Choices(_trimmed([text for _, text in pairs]), first_index=0)
    by_label = {_label(as_typed(label)): text for label, text in pairs}
    if "" in by_label or len(by_label) < len(pairs):
        return None
    # Parquet gives every mapping the keys of all the others, with nothing under them.
    labels = sorted(
        (label for label in by_label if by_label[label] is not None), key=lambda label: label.zfill(2)
    )
    texts = _trimmed([by_label[label] for label in labels])
    return Choices(texts, tuple(labels[: len(texts)]))


def _label(key: str) -> str:
    if match := LABEL.fullmatch(key):
        return match[1].upper()
    match = ONE_CHOICE.fullmatch(words(key))
    return (match["label"] or match["letter"]).upper() if match else ""


def _trimmed(cells: list[Any]) -> tuple[str, ...]:
    """Drop empty choices from the end, and letters that the choices already have."""
    texts = list(map(as_typed, cells))
    while texts and not texts[-1]:
        texts.pop()
    markers = [
        re.match(_marker(letter), text, re.IGNORECASE) for letter, text in zip(LETTERS, texts, strict=False)
    ]
    bare = [marker.string[marker.end() :] for marker in markers if marker]
    return tuple(bare if len(bare) == len(texts) and all(bare) else texts)


def _marker(letter: str) -> str:
    return rf"\(?{letter} ?[.):]\s*"


def _lettered(text: str) -> list[str]:
    """Split a text such as "A) felt B) copper" at its letters."""
    if not re.match(_marker("A"), text, re.IGNORECASE):
        return []
    items = []
    for letter in LETTERS[1:]:
        boundary = re.search(rf"(\s*[,;|]\s*|\s+)(?={_marker(letter)})", text, re.IGNORECASE)
        if not boundary:
            break
        items.append(text[: boundary.start()])
        text = text[boundary.end() :]
    return [*items, text] if items else []


def _separator(column: Column, rows: list[Row]) -> str | None:
    """Return the one separator that splits every cell. A comma is never one, as choices often hold commas."""
    texts = [cell for cell in map(column.read, rows) if cell and isinstance(cell, str)]
    if any(text.startswith(("['", '["', "{")) for text in texts):  # a list that is cut short, or mistyped
        return None
    found = [separator for separator in SEPARATORS if all(split(text, separator) for text in texts)]
    return found[0] if len(found) == 1 else None
