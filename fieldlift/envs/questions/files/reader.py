"""Build the questions from a table's rows, and drop those that are incomplete or repeated."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection
from dataclasses import replace

from fieldlift.data.datasets import Source, given_columns, is_total, load_table, note_skipped, plain
from fieldlift.data.tables.cells import (
    SURROGATE,
    Assumption,
    Row,
    TableError,
    check_width,
    errors_from,
    pluralize,
    quoted,
)
from fieldlift.data.tables.table import Table, normalize
from fieldlift.envs.questions.files.answers import accepted_answers, listed_answers
from fieldlift.envs.questions.files.choices import LETTERS, Choices, read_choices, shuffled_choices
from fieldlift.envs.questions.files.columns import option
from fieldlift.envs.questions.files.layout import FIELDS, Layout, find_layout, question_header_score
from fieldlift.envs.questions.files.passages import read_passage
from fieldlift.envs.questions.files.right_choice import READINGS, right_choices
from fieldlift.envs.questions.files.unused import (
    LETTER,
    LISTS_CHOICES,
    Rows,
    refuse_second_answer,
    refuse_unused,
)
from fieldlift.envs.questions.files.values import final_answer, is_blank, is_nested, only_item
from fieldlift.envs.questions.question import Question

RULE = re.compile(r"[-=:]{3,}")
SHOWN_ROWS = 5

# It takes the answers, and returns why each one can't be scored, or "" if it can.
FindFaults = Callable[[list[str]], list[str]]


def read_questions(
    source: Source, faults: FindFaults | None = None
) -> tuple[tuple[Question, ...], list[str]]:
    """Return the sorted questions without duplicates, and notes on what was read and what was dropped."""
    given = given_columns(source, FIELDS)
    with errors_from(source.name):
        table = load_table(source, question_header_score(given))
        layout = find_layout(table, given)
        rows = _question_rows(table, layout)
        asked = _questions(layout, rows, source.answer_format, table.notes)
        _note_incomplete(rows, asked, table.notes)
        if not asked:
            remedy = f"If the answers are not in {layout.answer.name}, pass --column answer=NAME."
            raise TableError(
                " ".join(["the data contains no question with an answer.", *table.notes, remedy])
            )
        refuse_second_answer(layout, asked)
        refuse_unused(layout.unused, asked)
        if faults:
            _refuse_faults(layout, asked, faults)
        if not (questions := _deduplicate(asked, table.notes)):
            raise TableError(" ".join(["the data contains no question with one answer.", *table.notes]))
    summary = f"{source.name}: {pluralize(len(questions), 'question')} {layout.describe()}."
    return questions, [summary, *table.notes]


def _question_rows(table: Table, layout: Layout) -> list[Row]:
    """Leave out repeated headers, rules and totals."""
    width = table.width
    header = Row(0, table.header)
    headings = [normalize(column.text(header)) for column in (layout.question, layout.answer)]
    rows = []
    for row in table.rows:
        check_width(row, width)
        if is_nested(only_item(layout.question.read(row))):
            raise layout.question.error(row, "the cell must hold one value, not several.")
        question = layout.question.text(row)
        answer = layout.answer.text(row)
        is_header = bool(table.header) and [normalize(question), normalize(answer)] == headings
        if not (is_header or RULE.fullmatch(question) or is_total(question, answer)):
            rows.append(row)
    note_skipped(table, len(table.rows) - len(rows), "question")
    return rows


def _questions(layout: Layout, rows: list[Row], answer_format: str, notes: list[str]) -> Rows:
    """Return a question for each row that has both a question and an answer."""
    rows = [row for row in rows if layout.question.text(row) and not is_blank(layout.answer.read(row))]
    if layout.wrong_answers:
        _check_format(answer_format, ("text",), "a right answer beside wrong answers")
        questions = [(row, _among_wrong_answers(layout, row)) for row in rows]
    elif layout.choices:
        _check_format(answer_format, READINGS, "questions with choices")
        questions = _with_listed_choices(layout, rows, answer_format, notes)
    else:
        _check_format(
            answer_format, ("text", "list"), "questions without choices (see --column choices=NAME)"
        )
        questions = _without_choices(layout, rows, answer_format, notes)
    for row, question in questions:
        if SURROGATE.search("".join([question.text, question.answer, *question.also_accepted])):
            raise TableError(f"row {row.number} holds half of a \\u escape pair, which is not a character.")
    return questions


def _check_format(answer_format: str, possible: Collection[str], case: str) -> None:
    if answer_format != "auto" and answer_format not in possible:
        raise TableError(f"--answer-format {answer_format} does not apply to {case}.")


def _text(layout: Layout, row: Row) -> str:
    question = layout.question.text(row)
    passages = [read_passage(column, row) for column in layout.context]
    unseen = [passage for passage in passages if not plain(question).startswith(plain(passage))]
    return "\n\n".join([*unseen, question])


def _without_choices(layout: Layout, rows: list[Row], answer_format: str, notes: list[str]) -> Rows:
    questions = []
    for row, answers in zip(rows, accepted_answers(layout.answer, rows, answer_format, notes), strict=True):
        aliases = [alias for column in layout.aliases for alias in listed_answers(column, row)]
        accepted = list(dict.fromkeys(filter(None, answers + aliases)))
        if accepted:
            questions.append((row, Question(_text(layout, row), accepted[0], tuple(accepted[1:]))))
    return questions


def _among_wrong_answers(layout: Layout, row: Row) -> Question:
    if is_nested(only_item(layout.answer.read(row))):
        raise layout.answer.error(
            row,
            "the cell gives several right choices, and only one can be right. "
            f"To ask without choices, pass {option('ignore', layout.wrong_answers)}.",
        )
    text = _text(layout, row)
    right = layout.answer.text(row)
    choices = shuffled_choices(text, right, layout.wrong_answers, row)
    return _with_choices(text, choices, choices.texts.index(right))


def _with_listed_choices(layout: Layout, rows: list[Row], answer_format: str, notes: list[str]) -> Rows:
    """A file may mix questions that have choices with questions that have none."""
    listed = list(zip(rows, read_choices(layout.choices, rows), strict=True))
    closed_rows = [row for row, choices in listed if choices.texts]
    choices = [choices for _, choices in listed if choices.texts]
    right = right_choices(layout.answer, closed_rows, choices, answer_format, notes)
    closed = zip(closed_rows, choices, right, strict=True)
    questions = [(row, _with_choices(_text(layout, row), each, at)) for row, each, at in closed]

    open_rows = [row for row, choices in listed if not choices.texts]
    open_questions = _without_choices(layout, open_rows, "auto", notes)
    keys = {layout.answer.text(row) for row, question in questions if _is_keyed(layout, row, question)}
    for row, question in open_questions:
        names_a_choice = question.answer in keys or LETTER.fullmatch(question.answer)
        if names_a_choice and not LISTS_CHOICES.search(question.text):
            raise layout.choices[0].error(
                row, f"there are no choices for the answer {quoted(question.answer)} to name."
            )
    return questions + open_questions


def _is_keyed(layout: Layout, row: Row, question: Question) -> bool:
    return layout.answer.text(row) not in question.choices


def _with_choices(text: str, choices: Choices, right: int) -> Question:
    if not choices.are_in(text):
        text = f"{text}\n{choices.lines()}"
    twins = [
        LETTERS[at] for at, each in enumerate(choices.texts) if each == choices.texts[right] and at != right
    ]
    return Question(text, LETTERS[right], tuple(twins), choices.texts)


def _note_incomplete(rows: list[Row], asked: Rows, notes: list[str]) -> None:
    complete = {id(row) for row, _ in asked}  # In a folder of files, rows share their numbers.
    if incomplete := [row for row in rows if id(row) not in complete]:
        count = pluralize(len(incomplete), "row")
        notes.append(Assumption(f"Dropped {count} with no question or no answer: {_some(incomplete)}."))


def _refuse_faults(layout: Layout, rows: Rows, faults: FindFaults) -> None:
    found = zip(rows, faults([question.answer for _, question in rows]), strict=True)
    if bad := [(row, question, fault) for (row, question), fault in found if fault]:
        row, question, fault = bad[0]
        others = [row for row, _, _ in bad[1:]]
        more = (
            f" The same goes for {pluralize(len(others), 'more answer')}: {_some(others)}." if others else ""
        )
        raise layout.answer.error(row, f"{quoted(final_answer(question.answer))} {fault}{more}")


def _deduplicate(rows: Rows, notes: list[str]) -> tuple[Question, ...]:
    """A repeated question would let a memory copy its answer. The order of the rows doesn't matter."""
    groups = defaultdict[str, Rows](list)
    for row, question in rows:
        groups[plain(question.text)].append((row, question))
    kept = []
    repeats = 0
    conflicts = []
    for group in groups.values():
        copies = sorted(question for _, question in group)
        if set.intersection(*map(_meanings, copies)):
            kept.append(_merged(copies))
            repeats += len(group) - 1
        else:
            conflicts.append([row for row, _ in group])
    if repeats:
        notes.append(Assumption(f"Dropped {pluralize(repeats, 'repeat')} of a question."))
    if conflicts:
        count = pluralize(len(conflicts), "question")
        notes.append(
            Assumption(f"Dropped {count} given with different answers, first {_some(conflicts[0])}.")
        )
    return tuple(sorted(kept))


def _meanings(question: Question) -> set[str]:
    return {_meaning(answer) for answer in (question.answer, *question.also_accepted)}


def _meaning(answer: str) -> str:
    return plain(final_answer(answer)).casefold()


def _merged(copies: list[Question]) -> Question:
    """Accept what any copy of the question accepts."""
    first = copies[0]
    known = _meanings(first)
    answers = [answer for copy in copies for answer in (copy.answer, *copy.also_accepted)]
    more = dict.fromkeys(answer for answer in answers if _meaning(answer) not in known)
    return replace(first, also_accepted=(*first.also_accepted, *more))


def _some(rows: list[Row]) -> str:
    listed = ", ".join(str(row.number) for row in rows[:SHOWN_ROWS])
    return f"row{'s' if rows[1:] else ''} {listed}{' and others' if rows[SHOWN_ROWS:] else ''}"
