"""Stop if a column that the agent would not see may be part of the question."""

import re
from collections import Counter, defaultdict
from statistics import mean
from typing import Any

from fieldlift.data.datasets import plain
from fieldlift.data.tables.cells import Row, TableError
from fieldlift.envs.questions.files import headings
from fieldlift.envs.questions.files.columns import Column, names, option
from fieldlift.envs.questions.files.layout import Layout
from fieldlift.envs.questions.files.passages import passages_in
from fieldlift.envs.questions.files.values import as_typed, is_blank, is_nested, unpacked
from fieldlift.envs.questions.question import Question

PROSE_WORDS = 5
SAMPLE_ROWS = 200
NUMBERED = re.compile(r"(.*?) ?(\d\d?|[a-e])")
LETTER = re.compile(r"\(?[A-J]\)?")
LISTS_CHOICES = re.compile(r"\bA[.):].*\bB[.):]", re.DOTALL | re.IGNORECASE)
# In a script that has no spaces, two characters count as a word.
WORD = re.compile(r"[\u0e00-\u0e7f\u3040-\u9fff]{1,2}|[^\W_]+")

Rows = list[tuple[Row, Question]]


def refuse_unused(unused: list[Column], rows: Rows) -> None:
    unknown = [column for column in unused if not _is_about_the_question(column)]
    if not unknown:
        return
    has_choices = any(question.choices for _, question in rows)
    possible_choices = [] if has_choices else _possible_choices(unknown, rows)
    conflicts = _conflicts(rows)
    doubtful = []
    for column in unknown:
        cells = _unseen_cells(column, rows)
        if cells and (
            column in possible_choices
            or headings.PART_OF_A_QUESTION.fullmatch(column.words)
            or _holds_prose(cells)
            or (not has_choices and any(map(_is_plain_list, cells)))
            or _is_referred_to(column, rows)
            or _tells_apart(column, conflicts)
        ):
            doubtful.append(column)
    if doubtful:
        raise TableError(
            f"{names(doubtful)} may be part of the question, and the agent would not see "
            f"{'them' if doubtful[1:] else 'it'}. Pass {option('context', doubtful)} for text to show "
            f"before the question, {option('choices', doubtful)} for choices, {option('aliases', doubtful)} "
            f"for more accepted answers, or {option('ignore', doubtful)} for none of these."
        )


def refuse_second_answer(layout: Layout, rows: Rows) -> None:
    """Beside another column that gives an answer, a list of answers may be the choices."""
    if any(question.choices for _, question in rows):
        return
    for other in layout.unused:
        if not headings.names_an_answer(other.heading) or headings.SOLUTION.fullmatch(other.words):
            continue
        for several, one in ((layout.answer, other), (other, layout.answer)):
            if _holds_lists(several, rows) and not _holds_lists(one, rows):
                raise TableError(
                    f"{several.name} may list the choices, with the right one in {one.name}. If it does, "
                    f"pass {option('choices', [several])} {option('answer', [one])}. Otherwise pass "
                    f"{option('aliases', [other])} for more accepted answers, or {option('ignore', [other])}."
                )


def _holds_lists(column: Column, rows: Rows) -> bool:
    return any(_is_plain_list(unpacked(column.read(row))) for row, _ in rows[:SAMPLE_ROWS])


def _is_referred_to(column: Column, rows: Rows) -> bool:
    """Whether every question has the heading as a word, as "What is x + y?" has those of x and y."""
    heading = set(column.words.split())
    return bool(heading) and all(heading <= set(headings.words(asked.text).split()) for _, asked in rows)


def _is_about_the_question(column: Column) -> bool:
    if headings.names_an_answer(column.heading):
        return True
    is_about = headings.ABOUT_A_QUESTION.search(column.words) or column.heading == "#"
    return bool(is_about) and not headings.PART_OF_A_QUESTION.fullmatch(column.words)


def _unseen_cells(column: Column, rows: Rows) -> list[Any]:
    """Return some of the cells that say more than their question does."""
    cells = []
    for row, question in rows:
        cell = unpacked(column.read(row))
        is_shown = set(WORD.findall(as_typed(cell))) <= set(WORD.findall(question.text))
        if not (is_blank(cell) or is_shown):
            cells.append(cell)
        if len(cells) == SAMPLE_ROWS:
            break
    return cells


def _holds_prose(cells: list[Any]) -> bool:
    texts = [" ".join(passages_in(cell)) if is_nested(cell) else as_typed(cell) for cell in cells]
    return mean(map(_word_count, texts)) >= PROSE_WORDS


def _word_count(text: str) -> int:
    """An address or a code counts as one word."""
    return len(text.split()) if text.isascii() else len(WORD.findall(text))


def _is_plain_list(cell: Any) -> bool:
    return isinstance(cell, list) and len(cell) > 1 and not any(isinstance(item, dict) for item in cell)


def _possible_choices(columns: list[Column], rows: Rows) -> list[Column]:
    """Return a run of numbered columns, or else all of them if the answers seem to point to one each."""
    stems = {column: match[1] for column in columns if (match := NUMBERED.fullmatch(column.words))}
    sizes = Counter(stems.values())
    if run := [column for column, stem in stems.items() if sizes[stem] > 1]:
        return run
    questions = [question for _, question in rows]
    if all(LETTER.fullmatch(each.answer) and not LISTS_CHOICES.search(each.text) for each in questions):
        return columns
    holders = [[each for each in columns if each.text(row) == asked.answer] for row, asked in rows]
    return columns if all(holders) and len({found[0] for found in holders}) > 1 else []


def _conflicts(rows: Rows) -> list[Rows]:
    """Return the groups of rows that ask the same question, and differ in their answers."""
    groups = defaultdict[str, Rows](list)
    for row, question in rows:
        groups[plain(question.text)].append((row, question))
    return [group for group in groups.values() if len({question.answer for _, question in group}) > 1]


def _tells_apart(column: Column, conflicts: list[Rows]) -> bool:
    if not (conflicts and column.heading):
        return False
    return all(len({column.text(row) for row, _ in group}) > 1 for group in conflicts)
