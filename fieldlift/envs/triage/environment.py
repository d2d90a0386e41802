"""Each seed draws some intents, and an order of their queries."""

from collections.abc import Mapping, Sequence
from typing import ClassVar

from fieldlift.envs.one_call import OneCall
from fieldlift.envs.profile import Profile
from fieldlift.envs.protocols import DescribedTasks, GroundTruth
from fieldlift.envs.settings import DatasetSettings
from fieldlift.envs.training import in_seeds_order, tests_and_training
from fieldlift.envs.triage.ticket import Ticket
from fieldlift.records import Key, Observation
from fieldlift.seeding import Draws, stable_seed
from fieldlift.settings import setting

STAGE = "Intent"
HELD_OUT_ONE_IN = 4


class TriageSettings(DatasetSettings):
    heading: ClassVar[str] = "Triage"

    # vLLM scores at most 128 candidates at once.
    labels: int = setting(10, "The number of intents that each seed draws.", ge=2, le=128)


class Triage(DescribedTasks, GroundTruth):
    """Name the intent of a customer's query, from Banking77 or your own labelled texts."""

    instructions = "You route customer queries. Name the intent of the query."
    Settings = TriageSettings
    independent_attempts = True

    def __init__(self, seed: int, settings: TriageSettings) -> None:
        super().__init__(seed, settings)
        tickets, training = tests_and_training(settings.records, settings.train_records, Ticket)
        # Every task lists the labels in this order, so that the list stays in the prefix cache.
        labels = Draws(seed, "labels").shuffled(sorted({ticket.label for ticket in tickets}))
        self._labels = tuple(labels[: settings.labels])
        pool = [t for t in tickets if t.label in self._labels and _split_of(t) == settings.split]
        training = [t for t in training if t.label in self._labels and _split_of(t) == settings.split]
        self._tickets = in_seeds_order(seed, settings, pool, training)
        self.size = len(pool)
        self.training_size = len(training)
        self.axes = {"query": None}
        self.actions = {STAGE: self._labels}
        self.provenance = f"queries/{settings.split}"

    def task(self, index: int) -> tuple[Key, str]:
        text = self._tickets[index].text
        return {"query": text}, f"Query: {text}"

    def task_name(self, index: int) -> str:
        return f"{stable_seed(self._tickets[index].text):016x}"

    def start(self, index: int) -> OneCall:
        return OneCall(Observation(STAGE, "", self._labels), self._tickets[index].label)

    def answer(self, index: int) -> str:
        return self._tickets[index].label

    def truth(self, index: int) -> Mapping[str, str]:
        return {STAGE: self._tickets[index].label}

    @classmethod
    def profile(cls, settings: TriageSettings) -> Profile:
        tickets, _ = tests_and_training(settings.records, settings.train_records, Ticket)
        return Profile(
            defaults={"gate": "success", "retriever": "semantic"},
            prompt={
                "user": "Intents: {actions}.\n{memory}{task}",
                "memory_heading": "Notes from past queries:",
            },
            limits={"labels": len({ticket.label for ticket in tickets})} if tickets else {},
            seeds_share="tasks",
            size_varies_by_seed=True,
            reads_train_dataset=True,
            has_splits=True,
            title=(*settings.dataset_title, f"labels {settings.labels}"),
            easier="fewer --labels or a stronger --model",
            harder="more --labels or a smaller --model",
        )

    @classmethod
    def read_data(cls, settings: TriageSettings) -> tuple[Sequence[Ticket], list[str]]:
        from fieldlift.envs.triage.reader import read_tickets

        return read_tickets(
            settings.dataset,
            settings.columns,
            settings.encoding,
            settings.dataset_config,
            settings.dataset_split,
        )


def _split_of(ticket: Ticket) -> str:
    """The split depends on the text alone, so a query is on the same side for every seed and file."""
    return "main" if stable_seed(ticket.text.casefold()) % HELD_OUT_ONE_IN else "held-out"
