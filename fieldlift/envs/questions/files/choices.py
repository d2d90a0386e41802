"""Read a question's choices from a list, a mapping, a text or several columns."""

import re
from dataclasses import dataclass
from string import ascii_uppercase
from typing import Any
from unicodedata import normalize

from fieldlift.data.datasets import plain
from fieldlift.data.tables.cells import Row, TableError, quoted
from fieldlift.envs.questions.files.answers import is_list_of_texts
from fieldlift.envs.questions.files.columns import Column, option
from fieldlift.envs.questions.files.headings import ONE_CHOICE, words
from fieldlift.envs.questions.files.layout import choice_label
from fieldlift.envs.questions.files.values import (
    SEPARATORS,
    as_records,
    as_typed,
    is_blank,
    is_nested,
    joined_items,
    split,
    unpacked,
)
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
        asked = plain(question)
        if not all(plain(text) in asked for text in self.texts):
            return False
        each = [
            rf"{_marker(letter)}{re.escape(plain(text))}"
            for letter, text in zip(LETTERS, self.texts, strict=False)
        ]
        return bool(re.search(r"[\s,;]*".join(each) + r"(\W*answer)?\W*$", asked, re.IGNORECASE))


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
    wrong = {as_typed(item) for column in columns for item in _wrong_answers(column, row, len(columns) == 1)}
    ordered = sorted(wrong - {right, ""}, key=lambda text: (normalize("NFKC", plain(text)).casefold(), text))
    choices = Choices(tuple(Draws("choices", plain(question)).shuffled([right, *ordered])))
    _check_count(columns[0], row, choices)
    return choices


def _wrong_answers(column: Column, row: Row, is_alone: bool) -> list[Any]:
    cell = column.read(row)
    if isinstance(cell, list):
        return cell
    is_plural = column.words.endswith("s")
    if not (is_alone and (is_plural or is_list_of_texts(unpacked(cell)))):
        return [cell]
    if isinstance(items := unpacked(cell), list):
        return items
    text = as_typed(cell)
    if text.startswith(("[", "{")) or ("," in text and not joined_items(text)):
        raise _not_a_list(column, row)
    return joined_items(text) or [text]


def _not_a_list(column: Column, row: Row) -> TableError:
    return column.error(
        row,
        f'{quoted(as_typed(column.read(row)))} is not a list of choices. Write them as in ["one", "two"], or '
        "give each its own column. If this column is no part of the question, pass "
        f"{option('ignore', [column])}.",
    )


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
    value = as_records(unpacked(column.read(row)))
    if is_blank(value):
        return Choices()
    if isinstance(value, list) and not any(isinstance(item, list | dict | tuple) for item in value):
        return Choices(_trimmed(value), first_index=0)
    if is_nested(value):
        pairs = list(value.items()) if isinstance(value, dict) else list(map(_label_and_text, value))
        if choices := _from_pairs(pairs):
            return choices
    elif items := _lettered(as_typed(value)) or (separator and split(as_typed(value), separator)):
        return Choices(_trimmed(items))
    raise _not_a_list(column, row)


def _label_and_text(item: Any) -> tuple[Any, Any]:
    if isinstance(item, dict):
        fields = {words(str(key)): value for key, value in item.items()}
        label = next((fields[name] for name in LABEL_FIELDS if name in fields), None)
        return label, next((fields[name] for name in TEXT_FIELDS if name in fields), item)
    if isinstance(item, list | tuple) and len(item) == 2 and isinstance(item[0], str):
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
    return rf"\(?{letter} ?[.):](?![A-Z]\.)\s*"  # but not the A of A.D.


def _lettered(text: str) -> list[str]:
    """Split a text such as "A) felt B) copper" at each letter that is written like the first."""
    first = re.match(r"(\(?)([Aa])( ?[.):])", text)
    if not first:
        return []
    opening, first_letter, closing = first.groups()
    items = []
    for letter in (LETTERS if first_letter.isupper() else LETTERS.lower())[1:]:
        marker = re.escape(opening + letter + closing)
        boundary = re.search(rf"\n(?={marker})", text) or re.search(rf"(\s*[,;|]\s*|\s+)(?={marker})", text)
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
