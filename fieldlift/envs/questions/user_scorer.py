"""A scorer that the user wrote, and the partial scores that outside code gives."""

from dataclasses import dataclass, replace
from decimal import Decimal
from fractions import Fraction
from typing import Any

from fieldlift import plugins
from fieldlift.envs.bridge import RoleBridge
from fieldlift.envs.questions.base import Mark
from fieldlift.envs.questions.question import Question
from fieldlift.envs.questions.scorers import Scorer
from fieldlift.errors import InputError
from fieldlift.plugins.members import asks_for

MAX_DENOMINATOR = 10**9
TRIALS = 5


@dataclass(frozen=True)
class UserScorer(Scorer):
    """The user's code is loaded only when an answer is marked, so reports and exports work without it."""

    gives_partial_credit = True
    plugin: str
    source: str | None
    pinned: str | None
    question: str = ""
    bridge: RoleBridge | None = None

    @property
    def _function(self) -> Any:
        return plugins.load("scorers", self.plugin, self.source, self.pinned)[0]

    def asks_for(self, name: str) -> bool:
        """Its first two parameters are the answer and the right answer, whatever their names."""
        return asks_for(name, self._function, after=2)

    def suited_to(self, question: Question, gold: str) -> Scorer:
        return replace(self, question=question.text)

    def mark(self, answer: str, gold: str) -> Mark:
        offered = {"question": self.question, "bridge": self.bridge}
        extras = {name: value for name, value in offered.items() if self.asks_for(name)}
        call = (
            f"The scorer {self.plugin}, given the answer {answer!r:.200} and the right answer {gold!r:.200},"
        )
        try:
            given = self._function(answer, gold, **extras)
        except (Exception, SystemExit) as error:  # the user's code may raise anything
            raise InputError(
                f"{call} raised {type(error).__name__}: {error}. It must take these two texts, and return "
                "False for an answer that it can't read."
            ) from error
        if (score := as_score(given)) is None:
            raise InputError(
                f"{call} returned {given!r:.200}. It must return a bool, or a number from 0 to 1."
            )
        return Mark.of(score)

    def faults(self, golds: list[str]) -> list[str]:
        """Refuse a scorer that fails on every answer that is tried. One failure costs only its own task."""
        if self.asks_for("bridge") or self.asks_for("question"):  # It can mark only within an attempt.
            return super().faults(golds)
        errors = []
        for gold in golds[:TRIALS]:
            try:
                self.mark(self.solution(gold), gold)
                break
            except InputError as error:
                errors.append(error)
        if errors and len(errors) == len(golds[:TRIALS]):
            raise errors[0]
        return super().faults(golds)

    def revision(self) -> str:
        return plugins.load("scorers", self.plugin, self.source, self.pinned)[1]


def as_score(given: object) -> Fraction | None:
    """Return the simplest ratio that a number stands for: 1/3 for 0.333..., and 1/20 for 0.05."""
    if getattr(given, "shape", None) == ():  # a NumPy scalar
        given = given.item()  # type: ignore[attr-defined]
    if not isinstance(given, int | Fraction | float | Decimal) or given != given or not 0 <= given <= 1:
        return None
    exact = Fraction(given)
    near = exact.limit_denominator(MAX_DENOMINATOR)
    return near if near < 1 or exact == 1 else 1 - Fraction(1, MAX_DENOMINATOR)
