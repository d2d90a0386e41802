"""Problems from reasoning-gym's generators (Stojanovski et al. 2025), which no model has seen."""

import json
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache, partial
from typing import Annotated, Any, ClassVar

from pydantic import BeforeValidator, JsonValue

from fieldlift.envs.profile import Profile
from fieldlift.envs.questions import helper
from fieldlift.envs.questions.auto import is_near_miss
from fieldlift.envs.questions.base import Mark, Marker, OneAnswer, Questions, QuestionSettings
from fieldlift.envs.questions.markup import forms_of
from fieldlift.envs.questions.question import Question
from fieldlift.envs.questions.scorers import installed_version
from fieldlift.envs.questions.user_scorer import as_score
from fieldlift.errors import InputError
from fieldlift.records import INVALID, TIMED_OUT, Key
from fieldlift.seeding import Draws, stable_seed
from fieldlift.settings import setting

LIBRARY = "fieldlift.envs.questions.generators"
HELD_OUT_ONE_IN = 4
SEEDS = 2**32  # Some generators pass their seed to NumPy.
TRIES = 200  # After this many draws with no new problem, a generator is taken to have run out.


def _joined(given: Any) -> Any:
    names = given.split(",") if isinstance(given, str) else given
    if not (isinstance(names, list) and all(isinstance(name, str) for name in names)):
        return given
    return ",".join(sorted({name.strip().lower().replace("-", "_") for name in names} - {""}))


def _parsed(given: Any) -> Any:
    return json.loads(given) if isinstance(given, str) else given  # A field file holds the table as text.


class GeneratedSettings(QuestionSettings):
    other_args: ClassVar[str | None] = "generator_args"

    generators: Annotated[str, BeforeValidator(_joined)] = setting("chain_sum,gcd,leg_counting", min_length=1)
    generator_args: Annotated[dict[str, JsonValue], BeforeValidator(_parsed)] = setting({})


@dataclass(frozen=True)
class Problem:
    recipe: tuple[str, str, int]  # the generator, its settings as JSON, and a seed
    question: str
    answer: str | None  # Some generators can check an answer, but give none.


class _Problems:
    """One seed's problems, made as they are needed. None comes twice, or memory could copy its answer."""

    def __init__(self, seed: int, split: str, generators: str, arguments: str) -> None:
        self._seed, self._split = seed, split
        self._settings: list[tuple[str, str]] = helper.call(f"{LIBRARY}:settings_of", generators, arguments)
        self._seen: set[int] = set()
        self.made: list[Problem] = []

    def make(self, count: int) -> bool:
        """Make the first `count` problems, and return whether there are that many."""
        while len(self.made) < count:
            if not (problem := self._next(len(self.made))):
                return False
            self.made.append(problem)
        return True

    def _next(self, index: int) -> Problem | None:
        name, settings = Draws(self._seed, "generator", index).pick(self._settings)
        for attempt in range(TRIES):
            # The library's item n of seed s is item 0 of seed s + n, so each problem gets a hashed seed.
            recipe = name, settings, stable_seed(self._seed, self._split, index, attempt) % SEEDS
            problem = _generate(recipe)
            # The split depends on the text, so that a small generator can't put one problem in both.
            digest = stable_seed(" ".join(problem.question.split()))
            if digest not in self._seen and (digest % HELD_OUT_ONE_IN == 0) == (self._split == "held-out"):
                self._seen.add(digest)
                return problem
        return None


_shared_problems = lru_cache(maxsize=64)(_Problems)  # Every arm of a seed has the same problems.


class ReasoningGym(Questions):
    """Newly generated reasoning problems. It needs the extra reasoning-gym."""

    instructions = (
        f"{Questions.instructions} If the answer has several lines, start it on the line below its label."
    )
    Settings = GeneratedSettings

    def __init__(self, seed: int, settings: GeneratedSettings) -> None:
        super().__init__(seed, settings)
        self.axes = {"generator": None, "question": None}
        self.provenance = f"problems/{settings.split}"

    @cached_property
    def _problems(self) -> _Problems:
        settings = self.settings
        now = self.revision(settings)
        if (before := settings.plugin_revisions.get(settings.env, now)) != now:
            raise InputError(
                f"This run's problems came from {before}, and {now} is installed. Go back to it."
            )
        arguments = json.dumps(settings.generator_args, sort_keys=True)
        return _shared_problems(self.seed, settings.split, settings.generators, arguments)

    @cached_property
    def size(self) -> int | None:  # type: ignore[override]
        return None if self._problems.make(self.settings.tasks_drawn) else len(self._problems.made)

    def _problem(self, index: int) -> Problem:
        if not self._problems.make(index + 1):
            raise InputError(f"The generators have no new problem for task {index}. Lower --tasks.")
        return self._problems.made[index]

    def question(self, index: int) -> str:
        return self._problem(index).question

    def task(self, index: int) -> tuple[Key, str]:
        key, text = super().task(index)
        return {"generator": self._problem(index).recipe[0], **key}, text

    def start(self, index: int) -> OneAnswer:
        problem = self._problem(index)
        marker = Marker(partial(_mark, problem), partial(_is_near_miss, problem), problem.answer, True)
        return OneAnswer(marker, self.settings.reveal)

    @classmethod
    def profile(cls, settings: GeneratedSettings) -> Profile:
        return replace(
            super().profile(settings),
            seeds_share="world",
            size_varies_by_seed=True,
            easier="easier generators or settings (--env-arg), or a stronger --model",
            harder="harder generators or settings (--env-arg), or a smaller --model",
        )

    @classmethod
    def revision(cls, settings: Any) -> str:
        return installed_version("reasoning-gym", "--env reasoning-gym", "reasoning-gym")


def _generate(recipe: tuple[str, str, int]) -> Problem:
    try:
        return Problem(recipe, *helper.call(f"{LIBRARY}:question_and_answer", *recipe))
    except helper.TimedOut:
        # Skipping the problem would make the tasks depend on the machine's speed.
        raise InputError(
            f"The generator {recipe[0]} took over {helper.CPU_SECONDS:g} seconds of CPU time for one "
            "problem. Give it easier settings, or choose another."
        ) from None


def _is_near_miss(problem: Problem, answer: str) -> bool:
    return problem.answer is not None and is_near_miss(answer, Question(problem.question, problem.answer))


def _mark(problem: Problem, answer: str) -> Mark:
    _generate(problem.recipe)  # The helper caches it, so the scorer's time limit is for scoring alone.
    try:
        given = helper.call(f"{LIBRARY}:best_score", *problem.recipe, forms_of(answer))
    except helper.TimedOut:
        return Mark(TIMED_OUT)
    return Mark(INVALID) if (score := as_score(given)) is None else Mark.of(score)
