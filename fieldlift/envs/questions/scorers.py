"""The scorers of qa. Each marks the agent's final answer against one of the data set's."""

import re
import unicodedata
from dataclasses import dataclass
from fractions import Fraction
from importlib.metadata import PackageNotFoundError, version
from string import ascii_uppercase
from typing import ClassVar

from fieldlift.data.datasets import plain
from fieldlift.envs.questions import helper
from fieldlift.envs.questions.base import Mark
from fieldlift.envs.questions.choices import picked, without_rejected
from fieldlift.envs.questions.code import OPENS_CODE, is_code, same_code
from fieldlift.envs.questions.files import final_answer
from fieldlift.envs.questions.formulas import read_formula
from fieldlift.envs.questions.judging import verdict
from fieldlift.envs.questions.markup import FENCE, bare, boxes, forms_of, unwrapped
from fieldlift.envs.questions.numbers import PLAIN_NUMBER, in_scale_asked_for, read_number, read_stated_number
from fieldlift.envs.questions.question import Question
from fieldlift.envs.questions.text import f1, named_in, same_text
from fieldlift.envs.questions.units import signs_differ
from fieldlift.errors import missing_extra
from fieldlift.records import INVALID, TIMED_OUT

# A run keeps to these rules. Raise the number whenever some answer would get another mark.
RULES = "marking rules 1"
FLOAT_DIGITS = 15  # Beyond this many significant digits, a floating-point number's are noise.
# An account's ways of writing a negative number, and a spreadsheet's errors, would be read as another number.
DOUBTFUL = re.compile(r"\W*\(\W*[\d.,]+\)|.*\d ?[-\u2212]|#[A-Z].*|Err:\d+")
CONCLUSION = re.compile(
    r"(?:[.\n]\s*(?:Final )?Answer:|[.,\n]\s+(?i:(?:\w+ )?the (?:final )?answer is):?) *(.+?)\.?\Z"
)
# A sentence that ends in a calculation, whose result is the answer.
LAST_RESULT = re.compile(
    r"\A[A-Z][a-z]*,? [a-z]+ .*\d ?[-+*/x\u00d7\u00f7] ?\$?[\d.,]+ = (-?\$?[\d.,]*\d)\.?\Z"
)


class Scorer:
    name: ClassVar[str]
    meaning: ClassVar[str]  # for `fieldlift list`
    gives_partial_credit: ClassVar[bool] = False

    def mark(self, answer: str, gold: str) -> Mark:
        raise NotImplementedError

    def suited_to(self, question: Question, gold: str) -> "Scorer":
        """Return the scorer that marks answers against one of a question's accepted answers."""
        return self

    def solution(self, gold: str) -> str:
        """Return the answer alone, without the working that a data set may give."""
        if OPENS_CODE.match(gold):
            return gold
        if block := FENCE.fullmatch(gold):
            return block["code"]
        final = final_answer(gold)
        if boxed := boxes(final):
            return boxed[-1]
        conclusion = CONCLUSION.search(final) or LAST_RESULT.match(" ".join(final.split()))
        return conclusion[1] if conclusion else final

    def faults(self, golds: list[str]) -> list[str]:
        """Return why each of the data set's answers can't be used, or "" if it can."""
        return [""] * len(golds)

    def revision(self) -> str:
        return RULES


class Exact(Scorer):
    name = "exact"
    meaning = "The same text, apart from case, spacing, a final full stop and markup."

    def mark(self, answer: str, gold: str) -> Mark:
        right = _folded(self.solution(gold))
        # Only the agent's markup is dropped: quotes or a star in the right answer may be the point of it.
        forms = {_folded(form) for form in unwrapped(answer)}
        return Mark.right_if(right in forms or (right[:-1] in forms and right.endswith(".")))


@dataclass(frozen=True)
class Text(Scorer):
    name = "text"
    meaning = "The same words, apart from case, articles and punctuation."
    question: str = ""

    def suited_to(self, question: Question, gold: str) -> Scorer:
        return Text(question.text)

    def mark(self, answer: str, gold: str) -> Mark:
        right = self.solution(gold)
        forms = forms_of(answer)
        if is_code(right):
            return Mark.right_if(any(same_code(form, right) for form in forms))
        if re.search(r"\w", right):
            right = bare(right)
        forms += named_in(forms[-1], self.question)
        return Mark.right_if(any(same_text(form, right) for form in forms))


class F1(Scorer):
    name = "f1"
    meaning = "Partial credit for the words in common. Only a score of 1 is a success."
    gives_partial_credit = True

    def mark(self, answer: str, gold: str) -> Mark:
        return Mark.of(max(f1(form, self.solution(gold)) for form in unwrapped(answer)))


class Judge(F1):
    """A model gives the mark, within an attempt: see judging/. This gives the F1 to report beside it."""

    name = "judge"
    meaning = "A language model says whether the answer is right."

    def revision(self) -> str:
        return f"{RULES}, {verdict.RULES}"


@dataclass(frozen=True)
class Number(Scorer):
    name = "number"
    meaning = "One number, which equals the right one."
    question: str = ""

    def suited_to(self, question: Question, gold: str) -> Scorer:
        return Number(question.text)

    def mark(self, answer: str, gold: str) -> Mark:
        value = read_stated_number(answer, self.question)
        if value is None:
            return Mark(INVALID)
        right = self.solution(gold)
        values = [value, *in_scale_asked_for(value, answer, self.question)]
        is_equal = any(_same_number(each, answer, read_number(right), right) for each in values)
        is_equal = is_equal or _is_printed_as(value, right)
        return Mark.right_if(is_equal and not signs_differ(answer, right))

    def faults(self, golds: list[str]) -> list[str]:
        fault = "is not one number. Write numbers as in -1,234.5 or 3/4, or choose another --scorer."
        finals = map(self.solution, golds)
        return [fault if read_number(f) is None or DOUBTFUL.fullmatch(f) else "" for f in finals]


class Math(Scorer):
    name = "math"
    meaning = "A formula or a quantity with the same value."
    CHECKS = "fieldlift.envs.questions.symbolic"

    def mark(self, answer: str, gold: str) -> Mark:
        if plainly := self.plain_mark(answer, gold):
            return plainly
        given = read_formula(answer)
        wanted = read_formula(self.solution(gold))
        assert given and wanted
        try:
            same = helper.call(f"{self.CHECKS}:equivalent", given.latex, wanted.latex)
        except helper.TimedOut:
            return Mark(TIMED_OUT)
        return Mark(INVALID) if same is None else Mark.right_if(same)

    def plain_mark(self, answer: str, gold: str) -> Mark | None:
        """Mark an answer if that takes no algebra, which is slow, and which would read words as products."""
        right = self.solution(gold)
        given = read_formula(answer)
        wanted = read_formula(right)
        if wanted is None or _is_words(right, answer):
            return Text().mark(answer, gold)
        if given is None:
            return Mark(INVALID)
        if given.conflicts_with(wanted) or signs_differ(answer, right):
            return Mark.right_if(False)
        if "".join(given.latex.split()) == "".join(wanted.latex.split()):
            return Mark.right_if(True)
        if re.fullmatch(r"\d+:\d\d", wanted.latex):  # A time is not a ratio.
            return Mark.right_if(given.latex.lstrip("0") == wanted.latex.lstrip("0").removesuffix(":00"))
        if not (PLAIN_NUMBER.fullmatch(given.latex) and PLAIN_NUMBER.fullmatch(wanted.latex)):
            return None
        if _same_number(read_number(given.latex), given.latex, read_number(wanted.latex), wanted.latex):
            return Mark.right_if(True)
        may_be_rounded = re.search(r"\.\d{4}|\d{3}\.\d", f"{given.latex} {wanted.latex}")
        return None if may_be_rounded else Mark.right_if(False)

    def faults(self, golds: list[str]) -> list[str]:
        fault = "is not one formula. Fix or remove it, or choose another --scorer."
        return ["" if read_formula(self.solution(gold)) else fault for gold in golds]

    def revision(self) -> str:
        return f"{RULES}, math-verify {version('math-verify')}"


@dataclass(frozen=True)
class Choice(Scorer):
    name = "choice"
    meaning = "The right letter of a multiple-choice question, or that choice's text."
    choices: tuple[str, ...] = ("",) * len(
        ascii_uppercase
    )  # If their texts aren't known, any letter will do.
    question: str = ""

    def mark(self, answer: str, gold: str) -> Mark:
        letters = picked(without_rejected(answer, self.question), self.choices, _is_choice)
        return Mark.right_if(letters == self.right_letters(gold)) if letters else Mark(INVALID)

    def right_letters(self, gold: str) -> frozenset[str]:
        return picked(super().solution(gold), self.choices, _is_choice)

    def is_one_of_them(self, gold: str) -> bool:
        """Whether a right answer is a choice. Otherwise the letters may mark the parts of a question."""
        right = super().solution(gold)
        return bool(self.right_letters(gold)) and (len(right) < 12 or len(self.right_letters(gold)) == 1)

    def solution(self, gold: str) -> str:
        """A letter alone would teach a memory nothing."""
        texts = dict(zip(ascii_uppercase, self.choices, strict=False))
        named = (f"{letter}) {texts[letter]}" for letter in sorted(self.right_letters(gold)))
        return " ".join(", ".join(named).split())


def installed_version(package: str, what: str, extra: str) -> str:
    try:
        return f"{package} {version(package)}"
    except PackageNotFoundError:
        raise missing_extra(what, extra) from None


def _same_number(given: Fraction | None, answer: str, wanted: Fraction | None, gold: str) -> bool:
    """A percentage is the number before its sign, as data sets often drop that, and also the share."""
    if given is None or wanted is None:
        return False
    return given == wanted or _as_share(given, answer) == _as_share(wanted, gold)


def _is_printed_as(value: Fraction, gold: str) -> bool:
    """A program prints 12.3 as 12.300000000000001, and a third as 0.3333333333333333."""
    if not re.fullmatch(r"-?\d+\.\d{3,40}", gold) or len(gold.replace(".", "").strip("-0")) < FLOAT_DIGITS:
        return False
    return abs(value / Fraction(gold) - 1) < Fraction(10, 10**FLOAT_DIGITS)


def _as_share(value: Fraction, text: str) -> Fraction:
    return value / 100 if re.search(r"%|\bper ?cent\b", text) else value


def _is_words(gold: str, answer: str) -> bool:
    """Letters alone are a word, unless the answer treats them as variables, as `y \\cdot x` does."""
    return bool(re.fullmatch(r"[^\W\d_]{2,}(?:[ .,'-]+[^\W\d_]+)*\.?", bare(gold))) and not (
        len(bare(gold)) <= 3 and re.search(r"[\\*^/]", bare(answer))
    )


def _is_choice(answer: str, choice: str) -> bool:
    if not choice:
        return False
    plainly = Math().plain_mark(answer, choice) if re.search(r"\d", choice) else None
    return same_text(bare(answer), bare(choice)) or plainly == Mark.right_if(True)


def _folded(text: str) -> str:
    return unicodedata.normalize("NFC", plain(text).replace("\u2212", "-").casefold())
