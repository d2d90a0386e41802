"""A seed is an order of an Inspect task's samples. The run keeps their names and inputs."""

import hashlib
import sys
from collections.abc import Sequence
from functools import cached_property
from importlib.metadata import PackageNotFoundError, packages_distributions, version
from pathlib import Path
from typing import Any, ClassVar

from pydantic import JsonValue

from fieldlift.envs.harness.bridge import HarnessBridge
from fieldlift.envs.inspect_tasks.samples import NotPlayable, SampleRecord
from fieldlift.envs.profile import Profile
from fieldlift.envs.protocols import DescribedTasks
from fieldlift.envs.settings import SplitSettings, in_split, title_phrases, world_values
from fieldlift.errors import InputError, missing_extra
from fieldlift.records import Key, Outcome
from fieldlift.seeding import Draws, stable_seed
from fieldlift.settings import ALL_COMMANDS, setting

AXIS = "input"
NEEDS_TASK = "--env inspect needs --inspect-task: a task's file, FILE.py@NAME, or a name in a package."
SANDBOX_SECONDS = 1800.0  # A sample may wait for a free sandbox, or for its image to be built.


class InspectSettings(SplitSettings):
    heading: ClassVar[str] = "Inspect AI"
    other_args: ClassVar[str | None] = "inspect_args"

    inspect_task: str | None = setting(
        None,
        "For --env inspect: a task's file, FILE.py@NAME, or a name such as inspect_evals/gsm8k.",
        ALL_COMMANDS,
        binding=False,  # Its revision binds the run.
        names="a folder of code",
        min_length=1,
    )
    inspect_score: str | None = setting(
        None, "SCORER, or SCORER.KEY: the score that counts; by default the first scorer's.", min_length=1
    )
    inspect_args: dict[str, JsonValue] = setting({})


class Inspect(DescribedTasks):
    """An Inspect AI task, with its own solver and scorer. It needs the extra inspect."""

    instructions = ""
    Settings = InspectSettings
    independent_attempts = True

    def __init__(self, seed: int, settings: InspectSettings) -> None:
        super().__init__(seed, settings)
        self.axes = {AXIS: None}
        self._samples = Draws(seed, "order").shuffled(_in_split(settings))
        self.size = len(self._samples)

    def task(self, index: int) -> tuple[Key, str]:
        sample = self._samples[index]
        return {AXIS: " ".join(sample.text.split()) or sample.name}, sample.text

    def task_name(self, index: int) -> str:
        return self._samples[index].name

    async def play(self, index: int, bridge: HarnessBridge) -> Outcome:
        from fieldlift.envs.inspect_tasks import evaluation, scores

        if self.settings.inspect_task is None:
            raise NotPlayable(f"{NEEDS_TASK} A run folder is never trusted to say where code is.")
        running = evaluation.of(self.settings.inspect_task, self.settings.inspect_args)
        sample = await running.play(self._samples[index], bridge)
        return scores.outcome_of(sample, self.settings.inspect_score, running.scorers)

    def close(self) -> None:
        if evaluation := sys.modules.get(f"{__package__}.evaluation"):
            evaluation.stop()

    @cached_property
    def provenance(self) -> str:
        return f"samples {' '.join(sorted(self._played))}/{self.settings.split_name}"

    def overlaps_with(self, provenance: str) -> bool:
        return not self._played.isdisjoint(provenance.partition("/")[0].split())

    @property
    def _played(self) -> set[str]:
        return {sample.digest for sample in self._samples[: self.settings.tasks_drawn]}

    @classmethod
    def profile(cls, settings: InspectSettings) -> Profile:
        task = settings.plugin_revisions.get(settings.env, "").partition(" (")[0]
        phrases = title_phrases(cls.Settings, world_values(cls.Settings, settings))
        return Profile(
            defaults={"gate": "success", "retriever": "nearest", "step_timeout": SANDBOX_SECONDS},
            title=(task, *phrases) if task else phrases,
            seeds_share="tasks",
            has_splits=True,
        )

    @classmethod
    def check_settings(cls, settings: InspectSettings) -> None:
        settings.check_split("samples")

    @classmethod
    def read_data(cls, settings: InspectSettings) -> tuple[Sequence[SampleRecord], list[str]]:
        if settings.inspect_task is None:
            raise InputError(NEEDS_TASK)
        _inspect_version()
        from fieldlift.envs.inspect_tasks.loading import load_task, samples_of

        task = load_task(settings.inspect_task, settings.inspect_args)
        notes = []
        if (task.epochs or 1) > 1:
            notes.append(f"The task's {task.epochs} epochs are not used. Each seed plays a sample once.")
        # A task may shuffle its samples anew each time that it is loaded.
        return sorted(samples_of(task), key=lambda record: record.name), notes

    @classmethod
    def revision(cls, settings: InspectSettings) -> str | None:
        """Parity and reports need no task, so they may not have been given one."""
        if settings.inspect_task is None:
            return None
        place, at, name = settings.inspect_task.partition("@")
        file = Path(place).expanduser()
        if file.is_file():
            source = f"sha256:{hashlib.sha256(file.read_bytes()).hexdigest()[:16]}, "
        else:
            packages = packages_distributions().get(place.partition("/")[0], ())
            source = "".join(f"{package} {version(package)}, " for package in packages[:1])
        return f"{file.name}{at}{name} ({source}inspect-ai {_inspect_version()})"

    @classmethod
    def report_notes(cls, settings: InspectSettings, run: Any) -> list[str]:
        score = f"the score {settings.inspect_score}" if settings.inspect_score else "its first scorer"
        return [
            f"A seed is an order of the same {len(_in_split(settings)):,} samples of the Inspect task. A "
            f"sample succeeds if {score} gives it full marks."
        ]


def _in_split(settings: InspectSettings) -> list[SampleRecord]:
    records = settings.records.of_type(SampleRecord) if settings.records else ()
    return [each for each in records if in_split(stable_seed(each.digest), settings.held_out, settings.split)]


def _inspect_version() -> str:
    try:
        return version("inspect-ai")
    except PackageNotFoundError:
        raise missing_extra("--env inspect", "inspect") from None
