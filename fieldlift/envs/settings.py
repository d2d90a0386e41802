"""Settings that several environments share. An environment declares the rest in its own folder."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal

import tomli_w
from pydantic import BeforeValidator, JsonValue, field_serializer, field_validator
from pydantic_core import to_jsonable_python

from fieldlift.data.user_data import UserData
from fieldlift.envs.profile import PluginRecord
from fieldlift.errors import InputError, unknown
from fieldlift.plugins import Group, load
from fieldlift.privacy.recognising import MASK
from fieldlift.settings import ALL_COMMANDS, MAX_TASKS, RUN, RUN_AND_ABLATE, Settings, flag_name, setting

DEFAULT_ENV = "delivery"
SHARES = 10**6  # A task's hash puts it in one of this many shares.
ENCODING_HELP = "The text encoding of your file if it is not Unicode, such as cp1252."


class TaskSettings(Settings):
    """The settings that every environment receives."""

    heading: ClassVar[str] = "Tasks"
    other_args: ClassVar[str | None] = None  # the setting that collects any --env-arg with an unknown name

    env: str = setting(
        DEFAULT_ENV,
        "The tasks to play: a name from `fieldlift list environments`, or FILE.py:Name for your own.",
        names="a plug-in",
    )
    env_record: PluginRecord | None = setting(None, binding=False, exclude_if=lambda record: record is None)
    # Config moves a built-in environment's arguments to its own settings, so these are a plug-in's.
    env_args: dict[str, JsonValue] = setting(
        {}, "One of the environment's own settings.", (*ALL_COMMANDS, "parity"), flag="--env-arg"
    )
    env_workers: int | None = setting(
        None,
        "The number of processes that step the environment.",
        (*ALL_COMMANDS, "parity"),
        default_help="one for each core, up to 16, if its steps are slow; otherwise 0",
        binding=False,
        ge=0,
        le=256,
    )
    step_timeout: float = setting(
        120.0,
        "How long the environment or the scorer may take for one step, before its task is left out.",
        (*ALL_COMMANDS, "parity"),
        metavar="SECONDS",
        binding=False,
        gt=0,
        le=10**6,
    )
    split: Literal["main", "held-out"] = setting(
        "main",
        "Which tasks to play. The held-out ones are from the same world, and are never among the main ones.",
        RUN,
    )
    tasks: int = 300  # Config declares it in full, because its default depends on the environment.
    train: int | None = setting(
        None,
        "Train each memory on this many other tasks first, and then test it, frozen, on --tasks.",
        RUN,
        ge=1,
        le=MAX_TASKS,
    )
    train_dataset: str | None = setting(
        None,
        "A file or a Hugging Face data set to train each memory on.",
        RUN,
        binding=False,
        names="a file",
        min_length=1,
    )
    epochs: int = setting(1, "The number of passes through the training tasks.", RUN, ge=1, le=MAX_TASKS)
    eval_every: int | None = setting(
        None, "Also test the memory as it was after every so many training tasks.", RUN, ge=1
    )
    records: UserData | None = None  # the contents of the user's book or data set
    train_records: int = setting(0, ge=0)  # how many of them, at the end, came from --train-dataset
    plugins: dict[str, str] = setting(
        {},
        "Where the code is for a plug-in that the run already has.",
        (*RUN_AND_ABLATE, "parity"),
        metavar="FILE.py:Name",
        flag="--plugin",
        binding=False,
    )
    plugin_revisions: dict[str, str] = setting({}, binding=False)  # checked when a plug-in loads

    @field_validator("env_args")
    @classmethod
    def _fits_toml(cls, given: dict[str, JsonValue]) -> dict[str, JsonValue]:
        """A report gives the settings as TOML, which has no null. There, the text "null" stands for it."""
        try:
            tomli_w.dumps({name: value for name, value in given.items() if value is not None})
        except TypeError:
            raise ValueError("a list or a table can't hold null") from None
        return {name: None if value == "null" else value for name, value in given.items()}

    @field_serializer("records", when_used="json-unless-none")
    def _digest(self, records: UserData) -> str:
        return records.digest

    @classmethod
    def unused(cls, values: Mapping[str, Any]) -> set[str]:
        unused = super().unused(values)
        if not (values.get("train") or values.get("train_dataset")):
            unused |= {"train", "epochs", "eval_every", "train_records"}
        return unused

    @property
    def trains(self) -> bool:
        return bool(self.train or self.train_dataset)

    @property
    def tasks_drawn(self) -> int:
        """How many of the environment's own tasks a seed uses, from the first on."""
        return self.tasks + (self.train or 0)

    def plugin(self, group: Group, name: str) -> tuple[Any, str]:
        """Load a plug-in, and return its class and the hash of its code."""
        return load(group, name, self.plugins.get(name), self.plugin_revisions.get(name))


def own_names(group: type[TaskSettings], binding: bool | None = None) -> list[str]:
    """Return the names of an environment's own settings: all, or only those that do or don't bind a run."""
    own = (name for name in group.model_fields if name not in TaskSettings.model_fields)
    return [name for name in own if binding in (None, group.usage(name).binding)]


def own_settings_from(
    group: type[TaskSettings], arguments: Mapping[str, Any], env: str, given: Mapping[str, Any] = {}
) -> dict[str, Any]:
    """Return the `given` settings, overridden by those that the --env-args stand for."""
    settings = dict(given)
    table = group.other_args
    for name, value in arguments.items():
        if name in own_names(group):
            settings[name] = value
        elif table and isinstance(settings.get(table, {}), dict):
            settings[table] = {**settings.get(table, {}), name: value}
        else:
            raise unknown(f"--env-arg for {env}", name, own_names(group))
    return settings


def world_values(group: type[TaskSettings], settings: TaskSettings) -> dict[str, Any]:
    """Return those of an environment's own settings that decide its tasks."""
    unused = group.unused(vars(settings))
    names = [name for name in own_names(group, binding=True) if name not in unused]
    values = {name: to_jsonable_python(getattr(settings, name)) for name in names}
    # A field file holds these values, and has room only for plain ones.
    return {
        name: json.dumps(value, sort_keys=True) if isinstance(value, dict | list) else value
        for name, value in values.items()
        if value not in (None, {})
    }


def title_phrases(group: type[TaskSettings], world: Mapping[str, Any]) -> tuple[str, ...]:
    """Name the values that differ from their defaults."""
    phrases = []
    for name, value in world.items():
        declared = group.model_fields.get(name)
        if value is True:
            phrases.append(name)
        elif value != MASK and not (declared and value == declared.default):
            phrases.append(f"{name.replace('_', ' ')} {value}")
    return tuple(phrases)


class FileSettings(TaskSettings):
    """For an environment that reads its tasks from a user's file."""

    columns: dict[str, Annotated[str, BeforeValidator(str)]] = setting(
        {},
        "The column of your file that holds a field, as in answer=solution.",
        metavar="FIELD=NAME_OR_NUMBER",
        flag="--column",
        binding=False,
    )
    encoding: str | None = setting(None, ENCODING_HELP, binding=False, min_length=1)


class DatasetSettings(FileSettings):
    """For an environment that reads a data set, which may be on the Hugging Face hub."""

    heading: ClassVar[str] = "Data sets"

    dataset: str = setting(
        "legacy-datasets/banking77",
        "The file of tasks. For triage and qa, it may be a Hugging Face data set.",
        default_help="{} for triage. The others need one",
        binding=False,
        names="a file",
        min_length=1,
    )
    dataset_config: str | None = setting(
        None, "The Hugging Face data set's config, such as main.", binding=False, min_length=1
    )
    dataset_split: str | None = setting(
        None, "The Hugging Face data set's split.", default_help="train", binding=False, min_length=1
    )

    @property
    def dataset_title(self) -> tuple[str, ...]:
        return (Path(self.dataset).name,) if self.records else ()


def for_training_file(settings: TaskSettings) -> TaskSettings:
    """Return the settings with which a data set's reader reads --train-dataset."""
    assert isinstance(settings, DatasetSettings)
    changes = {"dataset": settings.train_dataset, "dataset_split": None}
    if settings.train_dataset != settings.dataset:
        changes["dataset_config"] = None
    return settings.model_copy(update=changes)


class SplitSettings(TaskSettings):
    """For a fixed set of tasks, all of which a run uses unless the user holds some out."""

    held_out: float = setting(0.0, "The share of a fixed set of tasks kept for --split held-out.", ge=0, lt=1)

    @property
    def split_name(self) -> str:
        return self.split if self.held_out else "all"

    def check_split(self, tasks: str) -> None:
        if self.split == "held-out" and not self.held_out:
            raise InputError(
                f"{self.env} holds no {tasks} out unless you ask. For a transfer or --split held-out, give a "
                "share such as --held-out 0.25, both when the field is written and when it is read."
            )


def in_split(task_hash: int, held_out: float, split: str) -> bool:
    """The split depends on the task alone, so a task is on the same side for every seed and file."""
    return (task_hash % SHARES < held_out * SHARES) == (split == "held-out")


class WorldSettings(TaskSettings):
    """For a simulated world that has hidden rules."""

    changing: ClassVar[tuple[str, ...]] = ("drift",)  # the settings that make the world change part-way

    world: Literal["rules", "noise", "traits"] = setting(
        "rules",
        "The kind of simulated world. In noise, no memory can help. In traits (delivery only), rules "
        "must be inferred from many notes.",
    )
    drift: bool = setting(False, "Change some of the rules part-way through the run.", RUN)
    drift_share: float = setting(0.5, "The share of the rules that --drift changes.", RUN, gt=0, le=1)
    change_at: float = setting(0.5, "When the world changes, as a share of the tasks.", RUN, gt=0, lt=1)

    @classmethod
    def unused(cls, values: Mapping[str, Any]) -> set[str]:
        unused = super().unused(values)
        if not values.get("drift"):
            unused.add("drift_share")
        if not any(map(values.get, cls.changing)):
            unused.add("change_at")
        return unused

    @property
    def change(self) -> int | None:
        """The first task after the world has changed, or None if it never does."""
        if not any(getattr(self, name) for name in self.changing):
            return None
        return max(1, round(self.change_at * self.tasks))

    @property
    def drifting_share(self) -> float:
        return self.drift_share if self.drift else 0.0

    def check_change(self) -> None:
        if self.change is None and self.changed("change_at"):
            flags = " or ".join(map(flag_name, self.changing))
            raise InputError(f"change_at needs {flags}: nothing else changes part-way.")
        if not self.drift and self.changed("drift_share"):
            raise InputError("drift_share needs --drift.")
        if self.change is not None and self.world == "noise":
            raise InputError("The noise world has no rules to drift, and no building to come back to.")
        if self.change is not None and self.change >= self.tasks:
            raise InputError("No task would come after the change. Raise --tasks, or lower --change-at.")
