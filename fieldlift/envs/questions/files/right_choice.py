"""Work out which choice is right. One reading must fit the whole column: letters, indexes or texts."""

import re
from collections.abc import Callable
from typing import NamedTuple

from fieldlift.data.datasets import plain
from fieldlift.data.tables.cells import Assumption, Row, TableError, quoted
from fieldlift.envs.questions.files.choices import LETTERS, Choices
from fieldlift.envs.questions.files.columns import Column
from fieldlift.envs.questions.files.values import as_typed, final_answer, only_item, unpacked

LABELLED = re.compile(
    r"((option|choice|answer)[ _]?)?\(?(?P<label>[a-z]|\d\d?)([.):]+\s*(?P<text>.*))?", re.IGNORECASE
)
INDEX = re.compile(r"(\d{1,3})(\.0+)?([eE]\+?0+)?")
INDEXES = ("index-from-0", "index-from-1")


class Keyed(NamedTuple):
    row: Row
    choices: Choices
    answer: str


def _by_letter(keyed: Keyed) -> int | None:
    match = LABELLED.fullmatch(plain(keyed.answer))
    if not match:
        return None
    label = match["label"].upper()
    texts = keyed.choices.texts
    for labels in (keyed.choices.labels, tuple(LETTERS[: len(texts)])):
        if label in labels:
            at = labels.index(label)
            return at if _folded(match["text"] or texts[at]) == _folded(texts[at]) else None
        if labels and labels[0].isalpha():
            break
    return None


def _by_index(first: int) -> Callable[[Keyed], int | None]:
    def position(keyed: Keyed) -> int | None:
        match = INDEX.fullmatch(keyed.answer)
        if match and 0 <= int(match[1]) - first < len(keyed.choices.texts):
            return int(match[1]) - first
        return None

    return position


def _by_text(keyed: Keyed) -> int | None:
    """Letter case is ignored only where it tells no choices apart, as it does CO and Co."""
    for form in (plain, _folded):
        found = [text for text in keyed.choices.texts if form(text) == form(keyed.answer)]
        if len(set(found)) == 1:
            return keyed.choices.texts.index(found[0])
    return None


def _by_letter_or_text(keyed: Keyed) -> int | None:
    found = {_by_letter(keyed), _by_text(keyed)} - {None}
    return found.pop() if len(found) == 1 else None


def _folded(text: str) -> str:
    return plain(text).casefold()


READINGS = {
    "letter": (_by_letter, "a choice's letter"),
    "index-from-0": (_by_index(0), "an index from 0"),
    "index-from-1": (_by_index(1), "an index from 1"),
    "text": (_by_text, "a choice's text"),
}


def right_choices(
    column: Column, rows: list[Row], choices: list[Choices], answer_format: str, notes: list[str]
) -> list[int]:
    """Return the position of each row's right choice."""
    keys = [Keyed(row, each, _key(column, row, each)) for row, each in zip(rows, choices, strict=True)]
    names = list(READINGS) if answer_format == "auto" else [answer_format]
    positions = {name: list(map(READINGS[name][0], keys)) for name in names}
    fitting = [name for name in names if None not in positions[name]]
    if fitting:
        found = positions[_choose(column, keys, {name: positions[name] for name in fitting}, notes)]
    else:
        closest = min(names, key=lambda name: positions[name].count(None))
        found = list(map(_by_letter_or_text, keys)) if answer_format == "auto" else positions[closest]
        if None in found:
            raise _misfit(column, keys, closest, positions[closest], is_given=answer_format != "auto")
    right = [at for at in found if at is not None]
    for keyed, at in zip(keys, right, strict=True):
        if not keyed.choices.texts[at]:
            raise column.error(keyed.row, f"the right choice, {LETTERS[at]}, is empty. Fill it in.")
    return right


def _key(column: Column, row: Row, choices: Choices) -> str:
    cell = column.read(row)
    if as_typed(cell) in choices.texts:
        return as_typed(cell)
    value = only_item(unpacked(cell))
    if isinstance(value, list) and len(value) > 1:
        raise column.error(
            row, f"{quoted(as_typed(cell))} gives several right choices, and only one can be right."
        )
    return final_answer(as_typed(value))


def _choose(column: Column, keys: list[Keyed], fitting: dict[str, list[int | None]], notes: list[str]) -> str:
    first = next(iter(fitting))
    if all(positions == fitting[first] for positions in fitting.values()):
        if first in INDEXES:
            notes.append(f"Each answer in {column.name} is read as {READINGS[first][1]}.")
        return first
    has_numbers_as_labels = all(keyed.choices.labels for keyed in keys) and len(fitting.keys() & INDEXES) > 0
    if first == "letter" and has_numbers_as_labels:
        return first
    usual = {keyed.choices.first_index for keyed in keys}
    if tuple(fitting) == INDEXES and usual in ({0}, {1}):
        start = 0 if usual == {0} else 1
        notes.append(
            Assumption(
                f"The answers in {column.name} are read as indexes from {start}, so 1 is choice "
                f"{LETTERS[1 - start]}. They would also fit --answer-format {INDEXES[1 - start]}."
            )
        )
        return INDEXES[start]
    at = next(at for at in range(len(keys)) if len({positions[at] for positions in fitting.values()}) > 1)
    meanings = " or ".join(READINGS[name][1] for name in fitting)
    options = " or ".join(f"--answer-format {name}" for name in fitting)
    raise column.error(keys[at].row, f"{quoted(keys[at].answer)} may be {meanings}. Pass {options}.")


def _misfit(
    column: Column, keys: list[Keyed], reading: str, positions: list[int | None], is_given: bool
) -> TableError:
    keyed = keys[positions.index(None)]
    problem = f"{quoted(keyed.answer)} names none of its {len(keyed.choices.texts)} choices"
    if positions.count(None) < len(positions):
        return column.error(
            keyed.row, f"{problem} as {READINGS[reading][1]}, as other answers do. Correct it."
        )
    if is_given:
        return column.error(
            keyed.row, f"{problem} as {READINGS[reading][1]}. Change or drop --answer-format."
        )
    return column.error(
        keyed.row,
        f"{problem}. Give a choice's letter, index or text. If the choices are all wrong answers, add the "
        "answer's column to --column choices=NAME,NAME. If they are no part of the question, pass --column "
        "ignore=NAME,NAME.",
    )
