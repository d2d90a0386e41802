"""Questions from a user's file or a hub data set, such as GSM8K."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, lru_cache, partial
from typing import Any, ClassVar

from fieldlift.data.datasets import AnswerFormat
from fieldlift.data.user_data import UserData
from fieldlift.envs.base import Attempt
from fieldlift.envs.bridge import BridgedAttempt, BridgedThread
from fieldlift.envs.profile import Profile
from fieldlift.envs.protocols import StoredAnswers
from fieldlift.envs.questions.auto import AnyChoice, Auto, is_near_miss
from fieldlift.envs.questions.base import Mark, Marker, OneAnswer, Questions, QuestionSettings
from fieldlift.envs.questions.judging.attempt import JudgedAnswer, JudgedQuestions
from fieldlift.envs.questions.judging.verdict import Case
from fieldlift.envs.questions.question import Question
from fieldlift.envs.questions.scorers import F1, Exact, Judge, Math, Number, Scorer, Text
from fieldlift.envs.questions.user_scorer import UserScorer
from fieldlift.envs.settings import (
    DatasetSettings,
    SplitSettings,
    TaskSettings,
    in_split,
    title_phrases,
    world_values,
)
from fieldlift.envs.training import in_seeds_order, tests_and_training
from fieldlift.errors import InputError, unknown
from fieldlift.plugins import NAME, PREFIX, installed
from fieldlift.records import INVALID, JUDGE, WORKED
from fieldlift.seeding import stable_seed
from fieldlift.settings import setting

SCORERS = {
    scorer.name: scorer for scorer in (Auto(), AnyChoice(), Number(), Math(), Text(), F1(), Exact(), Judge())
}


class QuestionFileSettings(DatasetSettings):
    heading: ClassVar[str] = "Data sets"

    answer_format: AnswerFormat = setting(
        "auto", "For qa, how the file gives its answers, if that is ambiguous.", binding=False
    )


class ScorerSettings(TaskSettings):
    heading: ClassVar[str] = QuestionSettings.heading

    scorer: str = setting(
        "auto",
        "How an answer is marked: a name from `fieldlift list scorers`, or FILE.py:name for your own "
        "function.",
        default_help="{}; judge for longmemeval, if a language model can be the judge",
        names="a plug-in",
    )


class QASettings(QuestionSettings, ScorerSettings, QuestionFileSettings, SplitSettings):
    pass


class QA(Questions, JudgedQuestions, StoredAnswers):
    """Questions and answers from your own file or a Hugging Face data set, such as GSM8K."""

    Settings = QASettings

    def __init__(self, seed: int, settings: QASettings) -> None:
        super().__init__(seed, settings)
        self._pool = _pool(settings.records, settings.train_records, settings.held_out, settings.split)
        self.size = len(self._pool)
        self.training_size = settings.train_records

    @cached_property
    def _questions(self) -> list[Question]:
        _, training = tests_and_training(self.settings.records, self.training_size, Question)
        return in_seeds_order(self.seed, self.settings, self._pool, training)

    def question(self, index: int) -> str:
        return self._questions[index].text

    def stored_answer(self, index: int) -> str:
        question = self._questions[index]
        others = f" (also accepted: {'; '.join(question.also_accepted)})" if question.also_accepted else ""
        return question.answer + others

    def start(self, index: int) -> Attempt:
        scorer = _scorer(self.settings)
        if isinstance(scorer, Judge):
            question = self._questions[index]
            return JudgedAnswer(_as_judged(question), marker_of(question, scorer), self.settings.reveal)
        if not (isinstance(scorer, UserScorer) and scorer.asks_for("bridge")):
            return self._attempt(index, scorer)
        thread = BridgedThread(self.roles(self.settings))
        judged = replace(scorer, bridge=thread.bridge)
        return BridgedAttempt(thread, partial(self._attempt, index, judged), owns_thread=True)

    def _attempt(self, index: int, scorer: Scorer) -> OneAnswer:
        return OneAnswer(marker_of(self._questions[index], scorer), self.settings.reveal)

    @cached_property
    def provenance(self) -> str:
        """List the questions themselves, so that one is recognised in any file that holds it."""
        return f"questions {' '.join(sorted(self._asked))}/{self.settings.split_name}"

    def overlaps_with(self, provenance: str) -> bool:
        return not self._asked.isdisjoint(provenance.partition("/")[0].split())

    @cached_property
    def _asked(self) -> set[str]:
        return {f"{_hash(question):016x}"[4:] for question in self._questions[: self.settings.tasks_drawn]}

    @classmethod
    def profile(cls, settings: QASettings) -> Profile:
        return replace(
            super().profile(settings),
            seeds_share="tasks",
            solves_itself=True,
            reads_train_dataset=True,
            judged=settings.scorer == Judge.name,
            title=settings.dataset_title + title_phrases(cls.Settings, world_values(cls.Settings, settings)),
            easier="a stronger --model, more --max-new-tokens, or a --scorer that suits the answers",
            harder="a smaller --model or harder questions",
            unseen_tasks="Use other questions, or write the field with a share of them kept back, as in "
            "--held-out 0.25.",
        )

    @classmethod
    def check_settings(cls, settings: QASettings) -> None:
        if not (settings.scorer in (*SCORERS, *installed("scorers")) or NAME.fullmatch(settings.scorer)):
            raise unknown("scorer", settings.scorer, [*SCORERS, *installed("scorers"), "FILE.py:name"])
        settings.check_split("questions")

    @classmethod
    def read_data(cls, settings: QASettings) -> tuple[Sequence[Question], list[str]]:
        from fieldlift.data.datasets import Source
        from fieldlift.envs.questions.files import read_questions

        if not settings.changed("dataset"):
            raise InputError("--env qa needs --dataset: a file or a hub name, with questions and answers.")
        options = (settings.columns, settings.encoding, settings.dataset_config, settings.dataset_split)
        source = Source(settings.dataset, *options, answer_format=settings.answer_format)
        questions, notes = read_questions(source, _scorer(settings).faults)
        if settings.scorer == "choice":
            _check_choices(questions, settings.dataset)
        return questions, notes

    @classmethod
    def revision(cls, settings: QASettings) -> str | None:
        return _scorer(settings).revision()

    @classmethod
    def roles(cls, settings: QASettings) -> tuple[str, ...]:
        scorer = _scorer(settings)
        takes_bridge = isinstance(scorer, UserScorer) and scorer.asks_for("bridge")
        return (JUDGE,) if takes_bridge or isinstance(scorer, Judge) else ()

    @classmethod
    def judged_questions(cls, settings: QASettings) -> list[Case]:
        pool = _pool(settings.records, settings.train_records, settings.held_out, settings.split)
        return list(map(_as_judged, pool))

    @classmethod
    def report_notes(cls, settings: Any, run: Any) -> list[str]:
        pool = _pool(settings.records, settings.train_records, settings.held_out, settings.split)
        part = " ".join(filter(None, [settings.dataset_config, settings.dataset_split]))
        return [
            f"A seed is an order of the same {len(pool):,} questions{part and f' ({part})'}.",
            *([_describe_picks(pool)] if settings.scorer == "auto" and pool else []),
            *super().report_notes(settings, run),
        ]


def marker_of(question: Question, scorer: Scorer) -> Marker:
    return Marker(
        partial(_best_mark, question=question, scorer=scorer),
        partial(is_near_miss, question=question),
        scorer.suited_to(question, question.answer).solution(question.answer),
        scorer.gives_partial_credit,
    )


def _as_judged(question: Question) -> Case:
    """The judge is shown the right answer without any working."""
    return Case(question.text, Judge().solution(question.answer), question.also_accepted, question.choices)


def _best_mark(answer: str, question: Question, scorer: Scorer) -> Mark:
    """Any accepted answer counts."""
    marks = []
    for gold in (question.answer, *question.also_accepted):
        marks.append(scorer.suited_to(question, gold).mark(answer, gold))
        if marks[-1].result == WORKED:
            return marks[-1]
    return max(marks, key=lambda mark: (mark.score or 0, mark.result != INVALID))


def _describe_picks(questions: list[Question]) -> str:
    counts = Counter(Auto().suited_to(question, question.answer).name for question in questions)
    if len(counts) == 1:
        return f"Answers are marked by the scorer {next(iter(counts))}, which auto picked."
    picks = ", ".join(f"{name} for {count:,}" for name, count in counts.most_common())
    return f"Answers are marked by the scorer that auto picked for each question: {picks}."


def _check_choices(questions: tuple[Question, ...], dataset: str) -> None:
    for question in questions:
        if not AnyChoice().suited_to(question, question.answer).solution(question.answer):
            raise InputError(
                f"{dataset}: the answer {question.answer!r:.80} is not a letter, nor one of the choices of "
                f"{question.text!r:.80}. Give --column choices=NAME, or choose another --scorer."
            )


def _scorer(settings: QASettings) -> Scorer:
    if settings.scorer in SCORERS:
        return SCORERS[settings.scorer]
    name = PREFIX + settings.scorer.removeprefix(PREFIX)
    return UserScorer(name, settings.plugins.get(name), settings.plugin_revisions.get(settings.env))


@lru_cache(maxsize=2)
def _pool(records: UserData | None, train_records: int, held_out: float, split: str) -> list[Question]:
    questions, _ = tests_and_training(records, train_records, Question)
    return [q for q in questions if in_split(_hash(q), held_out, split)]


def _hash(question: Question) -> int:
    return stable_seed(" ".join(question.text.split()))
