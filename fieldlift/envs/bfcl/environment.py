"""A seed is an order of BFCL's scenarios, with one category for each.

A scenario's four variants share their requests and their gold calls. If a stream held two of them, a memory
could copy the second one's answer from the first. So the categories take turns from seed to seed instead.
"""

from functools import cached_property
from typing import Annotated, Any

from pydantic import BeforeValidator

from fieldlift.envs.bfcl import package
from fieldlift.envs.bfcl.attempt import SPARE_CALLS, BfclAttempt
from fieldlift.envs.bfcl.package import CATEGORIES, SCENARIOS, Entry
from fieldlift.envs.profile import IDLE, Profile
from fieldlift.envs.protocols import DescribedTasks
from fieldlift.envs.settings import SplitSettings, in_split
from fieldlift.errors import unknown
from fieldlift.records import Key
from fieldlift.seeding import Draws, stable_seed
from fieldlift.settings import setting

AXIS = "involved_classes"


def _in_order(given: Any) -> Any:
    names = given.split(",") if isinstance(given, str) else given
    if not (isinstance(names, list) and all(isinstance(name, str) for name in names)):
        return given
    chosen = [name.strip().lower().replace("-", "_").removeprefix("multi_turn_") for name in names]
    for name in filter(None, chosen):
        if name not in CATEGORIES:
            raise unknown("BFCL category", name, CATEGORIES)
    return ",".join(name for name in CATEGORIES if name in chosen)


class BfclSettings(SplitSettings):
    categories: Annotated[str, BeforeValidator(_in_order)] = setting(",".join(CATEGORIES), min_length=1)


class Bfcl(DescribedTasks):
    """BFCL's multi-turn tasks of calling tools. It needs the package bfcl-eval."""

    instructions = ""  # The harness gives no system message to a model that calls tools.
    Settings = BfclSettings
    independent_attempts = True

    def __init__(self, seed: int, settings: BfclSettings) -> None:
        super().__init__(seed, settings)
        self.axes = {AXIS: None}
        self._scenarios = Draws(seed, "order").shuffled(_in_split(settings))
        self.size = len(self._scenarios)

    def task(self, index: int) -> tuple[Key, str]:
        """The category is no part of the key, since a note's header would then give it away."""
        entry = self._entry(index)
        return {AXIS: ", ".join(sorted(entry.classes))}, entry.turns[0].request

    def task_name(self, index: int) -> str:
        return f"{self._scenarios[index]}/{self._category(index)}"

    def start(self, index: int) -> BfclAttempt:
        return BfclAttempt(self._entry(index))

    def _entry(self, index: int) -> Entry:
        return package.entry(self._category(index), self._scenarios[index])

    def _category(self, index: int) -> str:
        categories: list[str] = self.settings.categories.split(",")
        return categories[(self._scenarios[index] + self.seed) % len(categories)]

    @cached_property
    def provenance(self) -> str:
        return f"scenarios {' '.join(self._played)}/{self.settings.split_name}"

    def overlaps_with(self, provenance: str) -> bool:
        """A scenario counts in whichever category it was met."""
        return not set(self._played).isdisjoint(provenance.partition("/")[0].split())

    @property
    def _played(self) -> list[str]:
        return [str(number) for number in sorted(self._scenarios[: self.settings.tasks_drawn])]

    @classmethod
    def profile(cls, settings: BfclSettings) -> Profile:
        return Profile(
            defaults={
                "tasks": SCENARIOS,
                "gate": "success",
                "temperature": 0.0,
                "max_new_tokens": 4096,
                "context": 131_072,  # With the gold calls, the longest conversation has about 74,000 tokens.
            },
            floor_agent=IDLE,
            fixed_axes=(AXIS,),
            seeds_share="tasks",
            has_variants=True,
            has_splits=True,
            solves_itself=True,
            easier="--env-arg categories=base, or a stronger --model",
        )

    @classmethod
    def check_settings(cls, settings: BfclSettings) -> None:
        settings.check_split("scenarios")

    @classmethod
    def revision(cls, settings: BfclSettings) -> str:
        return package.revision()

    @classmethod
    def report_notes(cls, settings: BfclSettings, run: Any) -> list[str]:
        return [
            f"A seed is an order of the same {len(_in_split(settings))} scenarios, with one category for "
            "each. Intervals treat a scenario's variants as one task.",
            "Success is BFCL's own verdict. Unlike its harness, a malformed call gets an error message, and "
            f"a turn's limit is {SPARE_CALLS} calls more than its gold ones.",
        ]


def _in_split(settings: BfclSettings) -> list[int]:
    return [
        number
        for number in range(SCENARIOS)
        if in_split(stable_seed("bfcl", number), settings.held_out, settings.split)
    ]
