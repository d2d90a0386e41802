"""Pick a scorer from the form of the right answer, and tell whether an answer fails only for its form."""

import re
from dataclasses import dataclass

from fieldlift.envs.questions.base import Mark
from fieldlift.envs.questions.choices import typed_choices
from fieldlift.envs.questions.code import OPENS_CODE
from fieldlift.envs.questions.formulas import FUNCTIONS, read_formula
from fieldlift.envs.questions.markup import HEDGE, NEGATION, bare
from fieldlift.envs.questions.numbers import PLAIN_NUMBER, numbers_in, read_number
from fieldlift.envs.questions.question import Question
from fieldlift.envs.questions.scorers import Choice, Math, Number, Scorer, Text
from fieldlift.envs.questions.text import holds
from fieldlift.envs.questions.units import UNIT_WORD
from fieldlift.records import INVALID, WORKED

LATEX = re.compile(
    r"\A(?![A-Z]:\\).*\\[A-Za-z]{2}|\\[{%$]|\^[\w{(-]|\A[\dA-F]+_\{?\d+\}?\Z|[\u221a\u03c0\u221e]"
)
# Without LaTeX, a formula has only numbers, variables and functions, and something that joins them.
PLAIN_FORMULA = re.compile(
    rf"(?:{FUNCTIONS}|\d|\.\d|[A-Za-z]{{1,2}}(?![A-Za-z])|[-+*/=<>()\[\]{{}},! \u2212\u00b2\u00b3])+"
)
JOINS = re.compile(
    r"[\w)] ?[+=<>*] ?[-\w(]|\w - \w|\d ?/ ?\w|[a-z][-/]\d|\d[a-rt-z]\b|\A-[a-z]|\A[(\[{].*,.*[)\]}]\Z"
)
# A date, a range or a sum that is left undone. Another with the same value would be a different answer.
AS_WRITTEN = re.compile(r"\d+/\d+/\d+|(?=.*[\d)] *[-+*] *[\d(])[-+*/()\d. ]+")
QUANTITY = re.compile(
    rf"-?[\d.,/]*\d(?: ?(?:{UNIT_WORD}\b[ /]?(?:per )?)+(?:[hs]|\^?[23\u00b2\u00b3])?"
    r"| [mg](?:/s)?| ?\u00b0[CF]?)",
    re.IGNORECASE,
)
BARE_LIST = re.compile(r"[^()\[\]{}]*,[^()\[\]{}]*")
ASKS_FOR_A_SET = re.compile(
    r"\b(?:all|solve|solutions?|roots|zeros|values|factors|divisors)\b", re.IGNORECASE
)
ASKS_FOR_AN_ORDER = re.compile(r"\b(?:sort|(?<!any )order|respectively|sequence|list)", re.IGNORECASE)


class Auto(Scorer):
    name = "auto"
    meaning = "Picks choice, number, math or text for each question, by its right answer."

    def suited_to(self, question: Question, gold: str) -> Scorer:
        if question.choices:
            return Choice(question.choices, question.text)
        right = bare(self.solution(gold))
        if OPENS_CODE.match(right):
            return Text()
        choice = Choice(typed_choices(question.text), question.text)
        if choice.choices and choice.is_one_of_them(gold):
            return choice
        if PLAIN_NUMBER.fullmatch(right) and "/" not in right and "frac" not in right:
            return NumberOrFormula(question.text)
        return Math() if _is_formula(right, question.text) else Text(question.text)

    def revision(self) -> str:
        return Math().revision()


class AnyChoice(Choice):
    """`--scorer choice`, which takes each question's own choices."""

    def suited_to(self, question: Question, gold: str) -> Scorer:
        own = Choice(question.choices or typed_choices(question.text), question.text)
        return own if own.right_letters(gold) else Choice(question=question.text)


@dataclass(frozen=True)
class NumberOrFormula(Number):
    """A number may be given as a formula, such as 2^{10}, unless that only repeats the question."""

    def mark(self, answer: str, gold: str) -> Mark:
        mark = super().mark(answer, gold)
        if mark.result != INVALID or not (LATEX.search(answer) or "=" in answer):
            return mark
        formula = read_formula(answer)
        if formula is None or "".join(formula.latex.split()) in "".join(self.question.split()):
            return mark
        return Math().mark(answer, gold)


def _is_formula(right: str, question: str) -> bool:
    if QUANTITY.fullmatch(right) or LATEX.search(right):
        return read_formula(right) is not None
    if not PLAIN_FORMULA.fullmatch(right) or AS_WRITTEN.fullmatch(right):
        return False
    if BARE_LIST.fullmatch(right) and "=" not in right:  # As a formula it would be a set, in any order.
        is_set = ASKS_FOR_A_SET.search(question) and not ASKS_FOR_AN_ORDER.search(question)
        return bool(is_set and re.search(r"\d", right))
    return bool(JOINS.search(right))


def is_near_miss(answer: str, question: Question) -> bool:
    """Whether an answer holds one of the accepted ones, in any form. A hedge or a denial does not."""
    golds = (question.answer, *question.also_accepted)
    return any(_holds(answer, gold, Auto().suited_to(question, gold)) for gold in golds)


def _holds(answer: str, gold: str, scorer: Scorer) -> bool:
    if isinstance(scorer, Number):
        scorer = Number(scorer.question)  # Algebra is too slow to try on every wrong answer.
    mark = scorer.plain_mark(answer, gold) if isinstance(scorer, Math) else scorer.mark(answer, gold)
    if mark and mark.result == WORKED:
        return True
    right = scorer.solution(gold)
    if any(doubt.search(answer) and not doubt.search(right) for doubt in (HEDGE, NEGATION)):
        return False
    if isinstance(scorer, Text):
        return holds(answer, bare(right))
    if not mark or mark.result != INVALID:
        return False  # It was read, and it says something else.
    if isinstance(scorer, Choice):
        return holds(answer, right.partition(") ")[2])
    is_sentence = re.search(r"(?<![\\\w])[^\W\d_]{3}", answer)
    return bool(is_sentence) and (holds(answer, right) or read_number(right) in numbers_in(answer))
