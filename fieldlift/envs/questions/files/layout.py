"""Decide which columns hold the question, its passage, its choices and its answer."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial
from statistics import mean
from string import ascii_uppercase

from fieldlift.data.datasets import header_score
from fieldlift.data.tables.cells import Assumption, HeaderScore, TableError
from fieldlift.data.tables.table import Table
from fieldlift.envs.questions.files import headings
from fieldlift.envs.questions.files.answers import is_list_of_texts
from fieldlift.envs.questions.files.columns import (
    Column,
    column_at,
    columns_of,
    find_columns,
    names,
    option,
    right_and_wrong,
)
from fieldlift.envs.questions.files.values import as_typed, is_blank, is_nested, unpacked

FIELDS = ("question", "answer", "choices", "context", "aliases", "ignore")
LETTER = re.compile(r"[A-Z]")
USUAL_CHOICES = 4


@dataclass(frozen=True)
class Layout:
    question: Column
    answer: Column
    context: list[Column] = field(default_factory=list)
    choices: list[Column] = field(default_factory=list)  # one that holds them all, or one for each
    wrong_answers: list[Column] = field(default_factory=list)  # With the answer, these make the choices.
    aliases: list[Column] = field(default_factory=list)
    unused: list[Column] = field(default_factory=list)

    def describe(self) -> str:
        parts = {
            "passages": self.context,
            "choices": self.choices,
            "wrong answers": self.wrong_answers,
            "answers": [self.answer, *self.aliases],
        }
        sources = [f"{part} from {names(columns)}" for part, columns in parts.items() if columns]
        return f"from {self.question.name}, with {', and '.join(sources)}"


def question_header_score(given: Mapping[str, str]) -> HeaderScore:
    patterns = {"question": headings.QUESTION, "answer": headings.ANSWER}
    either = {name: "|".join(pattern.pattern for pattern in patterns[name]) for name in patterns}
    score = header_score({name: re.compile(rf"({either[name]})(\.\w+)?") for name in either}, given)

    def unless_a_question(cells: list[str]) -> int:
        """In a file with no header, a choice may be a word such as "output"."""
        cells = list(filter(None, cells))
        ends_with_a_key = len(cells) > 3 and LETTER.fullmatch(cells[-1]) and not LETTER.fullmatch(cells[-2])
        return 0 if ends_with_a_key and len(cells[0].split()) > 2 else score(cells)

    return unless_a_question


def find_layout(table: Table, given: Mapping[str, str]) -> Layout:
    if not table.header and not given and (layout := _without_header(table)):
        table.notes.append(Assumption(f"With no header to go by, the questions are {layout.describe()}."))
        return layout
    columns = columns_of(table)
    chosen = {name: find_columns(table, columns, name, address) for name, address in given.items()}
    taken = [column for found in chosen.values() for column in found]
    free = [column for column in columns if not any(map(column.holds, taken))]
    headed = partial(_headed, free)

    choices = chosen.get("choices") or _choices(table, free, headed(headings.CHOICES))
    choices = choices or headed(headings.WRONG_ANSWERS)
    question = _only(table, "question", chosen.get("question"), list(map(headed, headings.QUESTION)))
    answer = _only(table, "answer", chosen.get("answer"), _answer_candidates(table, free, choices))
    if question == answer:
        raise TableError(f"{question.name} can't be both the question and the answer. {table.describe()}")
    context = chosen.get("context") or headed(headings.CONTEXT)
    aliases = chosen.get("aliases") or [column for column in headed(headings.ALIASES) if column != answer]
    unused = [column for column in free if column not in (question, answer, *context, *choices, *aliases)]

    if not choices and (flagged := right_and_wrong(answer, table.rows)):
        right, wrong = flagged
        return Layout(question, right, context, [], [wrong], aliases, unused)
    others = [column for column in choices if column != answer]
    if answer in choices or all(headings.WRONG_ANSWERS.fullmatch(column.words) for column in others):
        return Layout(question, answer, context, [], others, aliases, unused)
    return Layout(question, answer, context, choices, [], aliases, unused)


def _headed(columns: list[Column], pattern: re.Pattern[str]) -> list[Column]:
    found = [column for column in columns if pattern.fullmatch(column.words)]
    return sorted(found, key=lambda column: column.words)


def _answer_candidates(table: Table, free: list[Column], choices: list[Column]) -> list[list[Column]]:
    """Return groups of columns that may hold the answer, the likeliest group first."""
    plain, others = (_headed(free, pattern) for pattern in headings.ANSWER)
    short = [column for column in others if not headings.SOLUTION.fullmatch(column.words)]
    if any("answer" in column.words for column in short):
        others = short
    if choices:
        among_choices = [column for column in choices if headings.names_an_answer(column.heading)]
        return [plain, among_choices, short, _headed(free, headings.RIGHT_CHOICE), others]
    annotations = _headed(free, headings.ANNOTATIONS)
    records = [each for each in annotations if any(is_nested(unpacked(each.read(row))) for row in table.rows)]
    return [plain, others, records, _headed(free, headings.ABBREVIATED_ANSWER)]


def _only(table: Table, name: str, chosen: list[Column] | None, candidates: list[list[Column]]) -> Column:
    """Return the column that the user chose, or else the only one in the first group of candidates."""
    found = chosen or next(filter(None, candidates), [])
    if not found:
        raise TableError(
            f"no heading identifies the {name} column. {table.describe()} Pass these options, replacing each "
            "N with a column's name or number: --column question=N --column answer=N, and --column "
            "choices=N,N or --column context=N if there are choices or a passage."
        )
    if len(found) > 1:
        options = " or ".join(option(name, [column]) for column in found)
        raise TableError(f"{names(found)} could each be the {name}. Choose one with {options}.")
    return found[0]


def _choices(table: Table, free: list[Column], lists: list[Column]) -> list[Column]:
    """Return the one column that lists the choices, or else a run of columns such as A, B, C and D."""
    lists = [column for column in lists if not all(is_blank(column.read(row)) for row in table.rows)]
    if lists:
        return [_only(table, "choices", None, [lists])]
    labelled = [(label, column) for column in free if (label := choice_label(column))]
    labelled.sort(key=lambda pair: pair[0].zfill(2))
    labels = [label for label, _ in labelled]
    count = len(labels)
    runs = [list(ascii_uppercase[:count]), *([str(first + at) for at in range(count)] for first in (0, 1))]
    return [column for _, column in labelled] if count > 1 and labels in runs else []


def choice_label(column: Column) -> str:
    match = headings.ONE_CHOICE.fullmatch(column.words)
    return (match["label"] or match["letter"]).upper() if match else ""


def _without_header(table: Table) -> Layout | None:
    """Recognise a question that is followed by a list of answers, or by its choices and the right letter."""
    width = max(at for row in table.rows for at, cell in enumerate(row.cells, 1) if cell)
    if width < 2 or mean(len(row.at(0).split()) for row in table.rows) < 2:
        return None
    question, *choices, answer = (column_at(table, at) for at in range(width))
    answers = [answer.read(row) for row in table.rows if answer.read(row)]
    if not choices:
        return Layout(question, answer) if all(is_list_of_texts(unpacked(cell)) for cell in answers) else None
    letters = list(ascii_uppercase[: len(choices)])
    answers = [as_typed(cell).upper() for cell in answers]
    if len(choices) < 2 or any(cell not in letters for cell in answers):
        return None
    # If the last letter is never right, a column may be something else, such as a subject or a passage.
    follows_a_passage = all(row.at(1).endswith("?") for row in table.rows)
    if letters[-1] in answers or (len(choices) == USUAL_CHOICES and not follows_a_passage):
        return Layout(question, answer, choices=choices)
    return None
