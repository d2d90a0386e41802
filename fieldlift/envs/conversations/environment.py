"""A seed is one history. Its sessions are learned in order, and then its questions are asked."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, ClassVar

from fieldlift.envs.base import Attempt
from fieldlift.envs.conversations import locomo, longmemeval
from fieldlift.envs.conversations.disputed import read_disputed
from fieldlift.envs.conversations.files import JsonFile
from fieldlift.envs.conversations.history import History, Query
from fieldlift.envs.conversations.scoring import f1_of, scored_answer
from fieldlift.envs.histories import Asked, HistoryBenchmark
from fieldlift.envs.layout import Layout
from fieldlift.envs.profile import Profile
from fieldlift.envs.protocols import DescribedTasks, GroundTruth, StoredAnswers
from fieldlift.envs.questions.base import Mark, Marker, OneAnswer
from fieldlift.envs.questions.judging.attempt import JudgedAnswer, JudgedQuestions
from fieldlift.envs.questions.judging.verdict import Case
from fieldlift.envs.questions.qa import ScorerSettings
from fieldlift.envs.questions.scorers import F1, Judge
from fieldlift.envs.settings import DatasetSettings
from fieldlift.errors import InputError, unknown
from fieldlift.records import HISTORY, JUDGE, Key, Utterance
from fieldlift.seeding import Draws
from fieldlift.settings import MAX_SEEDS, RUN_AND_ABLATE, flag_name, setting

SCORERS = ("auto", F1.name, Judge.name)
AXIS = "subject"
MOST_QUESTIONS = 2_000  # By default a run asks every question, and this is more than a history has.
# These sentences are part of a run, so rewording them would change its results.
INSTRUCTIONS = (
    "Answer the question about an earlier conversation with a short phrase. Use its exact words where you "
    "can. If asked when, give a date."
)
PROMPT = {
    "user": "{memory}Question: {task}",
    "memory_heading": "From the conversation:",
    "reply_format": "",
    "reply_start": "Short answer:",
}


class ConversationSettings(DatasetSettings, ScorerSettings):
    heading: ClassVar[str] = "Long conversations (locomo and longmemeval)"

    disputed: str | None = setting(
        None,
        "A JSON list of disputed questions. The report also gives the lift without them.",
        RUN_AND_ABLATE,
        binding=False,
        names="a file",
        min_length=1,
    )
    disputed_ids: list[str] = setting([], binding=False)  # The run keeps these, so a report needs no file.

    @classmethod
    def unused(cls, values: Mapping[str, Any]) -> set[str]:
        """No memory learns from a question, and `auto` is either replaced or leaves the benchmark's F1."""
        unused = super().unused(values) | {"feedback"}
        return unused | {"scorer"} if values.get("scorer") == "auto" else unused


class Conversations(DescribedTasks, GroundTruth, HistoryBenchmark, JudgedQuestions, StoredAnswers):
    """A subclass gives `read`."""

    Settings = ConversationSettings
    independent_attempts = True
    file_layout: ClassVar[str]

    def __init__(self, seed: int, settings: ConversationSettings) -> None:
        super().__init__(seed, settings)
        self._history = _history(settings, seed)
        today = self._history.today
        self.instructions = f"{INSTRUCTIONS} Today is {today}." if today else INSTRUCTIONS
        self.axes = {AXIS: None}
        self.size = max(len(history.queries) for history in _histories(settings))

    @classmethod
    def read(cls, file: JsonFile) -> list[History]:
        raise NotImplementedError

    @cached_property
    def _numbers(self) -> list[int]:
        return _order(self._history, self.seed)

    def _number(self, index: int) -> int:
        """Return the place, in the history's own list, of the question at this position."""
        return self._numbers[index - len(self._history.sessions)]

    def query(self, index: int) -> Query:
        return self._history.queries[self._number(index)]

    def task(self, index: int) -> tuple[Key, str]:
        if index < len(self._history.sessions):
            return {AXIS: f"session {index + 1}"}, f"Session {index + 1}, {self.history(index)[0].date}."
        text = " ".join(self.query(index).text.split())
        return {AXIS: text}, text

    def task_name(self, index: int) -> str:
        """A memory sees this name, and the file's own can tell it to abstain."""
        if index < len(self._history.sessions):
            return f"h{self.seed}-session{index + 1}"
        return f"h{self.seed}-question{self._number(index) + 1}"

    def history(self, index: int) -> Sequence[Utterance]:
        return self._history.sessions[index]

    def evidence(self, index: int) -> Sequence[str]:
        return self.query(index).evidence

    def stored_answer(self, index: int) -> str:
        return scored_answer(self.query(index))

    def start(self, index: int) -> Attempt:
        query = self.query(index)
        if self.settings.scorer == Judge.name:
            return JudgedAnswer(_case(query), _marker(query))
        return OneAnswer(_marker(query), reveal=False)

    @classmethod
    def roles(cls, settings: Any) -> tuple[str, ...]:
        return (JUDGE,) if settings.scorer == Judge.name else ()

    @classmethod
    def revision(cls, settings: Any) -> str | None:
        return Judge().revision() if settings.scorer == Judge.name else None

    @classmethod
    def judged_questions(cls, settings: Any) -> list[Case]:
        """Where the right answer is a description, a vague answer may be right too, so none is planted."""
        queries = [query for history in _histories(settings) for query in history.queries]
        described = (longmemeval.ABSTENTION, longmemeval.PREFERENCE)
        return list(map(_case, [query for query in queries if query.category not in described] or queries))

    @classmethod
    def layout(cls, settings: Any, seed: int) -> Layout:
        if not settings.records:
            return Layout(0, settings.tasks)
        history = _history(settings, seed)
        return Layout(len(history.sessions), len(history.queries), learning_phase=HISTORY)

    @classmethod
    def asked(cls, settings: Any, seed: int) -> list[Asked]:
        history = _history(settings, seed)
        queries = [history.queries[number] for number in _order(history, seed)[: settings.tasks]]
        disputed = set(settings.disputed_ids)
        return [Asked(query.category, query.evidence, query.id in disputed) for query in queries]

    @classmethod
    def count_histories(cls, settings: Any) -> int:
        return len(_histories(settings))

    @classmethod
    def read_disputed(cls, settings: Any) -> tuple[dict[str, Any], list[str]]:
        if not settings.disputed:
            return {}, []
        ids, note = read_disputed(settings.disputed, _histories(settings))
        return {"disputed": None, "disputed_ids": ids}, [note]

    @classmethod
    def profile(cls, settings: Any) -> Profile:
        judged = settings.scorer == Judge.name
        return Profile(
            defaults={
                "tasks": MOST_QUESTIONS,
                "k": 10,
                "retriever": "nearest",
                "temperature": 0.0,
                "arms": "empty,bm25,evidence",
            },
            prompt=PROMPT,
            seeds_share="nothing",
            solves_itself=True,
            metric="success" if judged else "f1",
            judged=judged,
            has_histories=True,
            world={},
            title=settings.dataset_title,
        )

    @classmethod
    def check_settings(cls, settings: Any) -> None:
        if settings.scorer not in SCORERS:
            raise unknown(f"scorer for {settings.env}", settings.scorer, SCORERS)
        unused = settings.changed("split", "dataset_config", "dataset_split", "columns")
        if unused:
            flag = "--column" if unused[0] == "columns" else flag_name(unused[0])
            raise InputError(f"--env {settings.env} reads one file, as it was published. Drop {flag}.")

    @classmethod
    def read_data(cls, settings: Any) -> tuple[Sequence[History], list[str]]:
        if not settings.changed("dataset"):
            raise InputError(f"--env {settings.env} needs --dataset FILE: your copy of {cls.file_layout}.")
        histories = cls.read(JsonFile(settings.dataset, cls.file_layout, settings.encoding))
        if len(histories) > MAX_SEEDS:
            name = Path(settings.dataset).name
            raise InputError(f"{name} has {len(histories):,} histories. The limit is {MAX_SEEDS:,}.")
        return histories, []


class Locomo(Conversations):
    """LoCoMo: questions about long conversations between two people. It needs the data file."""

    file_layout = locomo.LAYOUT

    @classmethod
    def read(cls, file: JsonFile) -> list[History]:
        return locomo.read_locomo(file)

    @classmethod
    def report_notes(cls, settings: Any, run: Any) -> list[str]:
        return ["Category 5 (adversarial) is left out, as in most papers. Its questions are not asked."]


class LongMemEval(Conversations):
    """LongMemEval: questions about a user's long history of chats. It needs the data file."""

    file_layout = longmemeval.LAYOUT

    @classmethod
    def read(cls, file: JsonFile) -> list[History]:
        return longmemeval.read_longmemeval(file)

    @classmethod
    def profile(cls, settings: Any) -> Profile:
        return replace(super().profile(settings), judge_defaults={"scorer": Judge.name})


def _histories(settings: ConversationSettings) -> Sequence[History]:
    assert settings.records
    return settings.records.of_type(History)


def _history(settings: ConversationSettings, seed: int) -> History:
    histories = _histories(settings)
    if not 1 <= seed <= len(histories):
        raise InputError(
            f"There is no history {seed}. A seed is the number of a history, and the file has "
            f"{len(histories):,}, from 1. Drop --seeds to play them all."
        )
    return histories[seed - 1]


def _order(history: History, seed: int) -> list[int]:
    """The questions come in a random order, so that --tasks takes a fair sample of them."""
    return Draws(seed, "questions").shuffled(range(len(history.queries)))


def _case(query: Query) -> Case:
    return Case(query.text, scored_answer(query), rule=longmemeval.JUDGE_RULES.get(query.category, ""))


def _marker(query: Query) -> Marker:
    return Marker(partial(_mark, query=query), lambda _: False, scored_answer(query), True)


def _mark(answer: str, query: Query) -> Mark:
    return Mark.of(f1_of(answer, query))
