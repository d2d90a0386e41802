"""run.json records a run's settings and launches. This module decides what a resumed run may change."""

import hashlib
from collections.abc import Collection
from contextlib import suppress
from datetime import datetime
from typing import Annotated, Any

from pydantic import BaseModel, Field

from fieldlift.config.config import Config
from fieldlift.config.model_settings import ModelSettings
from fieldlift.errors import InputError
from fieldlift.field import BASELINE
from fieldlift.field.arms.arm import GIVEN, Arm
from fieldlift.field.arms.kinds import FULL_HISTORY
from fieldlift.field.arms.parameters import NAME
from fieldlift.models.checkpoints.weights import LOCAL_PREFIX
from fieldlift.models.speed import Speed

FORMAT = 1

# These add streams or change how the work is done, and none changes what an episode is. A field or a user's
# data is bound by its digest, and not by where it is or how it was read.
CHANGEABLE_ON_RESUME = {name for name in Config.model_fields if not Config.usage(name).binding}
# vLLM arguments that change how much fits at once, and not what is computed.
CAPACITY = {"gpu_memory_utilization", "kv_cache_memory_bytes", "max_num_seqs", "max_num_batched_tokens"}
PINNED = ("embedder", "adapter", "tokenizer")  # each has its own *_revision setting
# These can name code to run or an address to contact, so a command never takes them from a folder.
FROM_THE_COMMAND = {"vllm", "base_url", "plugins", "trust_remote_code"}
CONTINUED = (
    "This run began with --stop-early, and was then told to play every seed. If the result so far played a "
    "part in that, the intervals are too narrow."
)


class Launch(BaseModel):
    """One start of a worker."""

    started: str
    command: str = ""  # shown in reports, and never run
    machine: dict[str, str]
    engine: dict[str, str] = {}  # the engine's set-up
    workers: int = 1  # the number of workers that started together
    speed: Speed = Speed()
    records_withheld: bool = False  # The first release did not record the replies that a server withheld.


class SetAside(BaseModel):
    """The logs that one --redo replaced."""

    versions: dict[str, str]  # by arm
    moved: bool = False


class Manifest(BaseModel):
    format: int = FORMAT
    simulator_version: int
    config: Config
    picked: list[str]  # the settings that were chosen automatically; a resumed run keeps their values
    planned_seeds: list[int]
    planned_arms: list[str] = []
    fields: dict[Annotated[str, Field(pattern=f"^{NAME}$")], str] = {}  # the digest of each file in fields/
    launches: list[Launch] = []
    passed_early: list[str] = []  # arms that passed the short parity check
    notes: list[str] = []  # These two are what the checks before the run found, and the report repeats them.
    warnings: list[str] = []
    set_aside: list[SetAside] = []
    redoing: list[str] = []  # arms whose redo has not finished
    on_all_seeds: list[str] = []  # arms that the run had before it was given --stop-early

    @property
    def moving(self) -> list[Arm]:
        """The arms whose logs were being set aside when a command was interrupted."""
        names = {name for each in self.set_aside[-1:] if not each.moved for name in each.versions}
        return [arm for arm in self.config.arms if arm in names]

    @property
    def first_day(self) -> str | None:
        """The local date on which the run began."""
        with suppress(IndexError, ValueError, OverflowError):
            return datetime.fromisoformat(self.launches[0].started).astimezone().date().isoformat()
        return None

    @classmethod
    def new(cls, config: Config, picked: list[str], fields: dict[str, str]) -> "Manifest":
        version = config.env_class.version
        return cls(
            simulator_version=version,
            config=config,
            picked=picked,
            planned_seeds=list(config.seeds),
            planned_arms=list(config.arms),
            fields=fields,
        )

    def earlier_choices(self, asked: Config, redo: Collection[Arm] = ()) -> dict[str, Any]:
        """Return the automatic choices that a resumed run keeps, since choosing again might differ.

        They include the seeds and arms, so that omitting those doesn't extend the run to the defaults.
        """
        given = {name for name in asked.model_fields_set if getattr(asked, name) != "auto"}
        before = self.config.model_dump()
        if asked.model not in ("auto", self.config.model):
            given |= {"revision", "engine"}
        if not asked.exact:
            given.add("exact_margin")
        for name in PINNED:
            if (name in given or name not in self.picked) and getattr(asked, name) != before[name]:
                given.add(f"{name}_revision")
        kept = [*self.picked, "embedder_revision", "seeds", "arms", "writer_prompts", "plugin_revisions"]
        kept += ["input_version", "template_date", "context", "exact_margin", "full_history_budget"]
        kept.append("stop_early")
        if not any(arm.source for arm in asked.arms):
            kept.append("control_share")
        if self.config.writes:
            kept.append("writer_constraints")
        if self.config.served:
            kept += ["dtype", "dropped_fields"]
        from_user = {*given, *FROM_THE_COMMAND, "device", "writer"}
        choices = {name: before[name] for name in kept if name in before.keys() - from_user}
        if redo:
            released = {arm.kind_name for arm in redo}
            pinned = self.config.plugin_revisions.items()
            choices["plugin_revisions"] = {name: pin for name, pin in pinned if name not in released}
            choices["arms"] = tuple(dict.fromkeys([*choices.get("arms", asked.arms), *redo]))
        if asked.writer and self.config.writer and asked.writer.model == self.config.writer.model:
            choices["writer"] = self.config.writer.model_dump(
                exclude={*asked.writer.model_fields_set, *FROM_THE_COMMAND, "device"}
            )
        return choices

    def extend(self, config: Config, fields: dict[str, str], redo: Collection[Arm] = ()) -> None:
        """Add a new command's seeds, arms and fields, or refuse it if a kept arm's settings would change."""
        self.check_simulator()
        # The baseline stands for the settings that every arm shares, such as the model.
        baseline = Arm(BASELINE, {})
        changed = changes(self.config, config, [baseline, *(a for a in self.config.arms if a not in redo)])
        if (GIVEN in self.fields) != (GIVEN in fields):
            changed.append(f"it began {'with' if GIVEN in self.fields else 'without'} --field")
        changed += [
            f"the field {name!r} has changed"
            for name in fields
            if self.fields.get(name, fields[name]) != fields[name]
        ]
        if len(changed) == 1 and changed[0].startswith("the digest of the book"):
            raise InputError(
                f"This folder holds a run on other data: {changed[0]}. The file or its options have changed, "
                "or the run began with a fieldlift that misread it. Give another --out, or finish the run on "
                f"its own copy of the data with: fieldlift ablate DIR --arms {self.config.arms[0]}"
            )
        if changed:
            advice = "Give the same settings to resume it, or another --out."
            affected = [arm for arm in self.config.arms if changes(self.config, config, [arm])]
            if affected and not changes(self.config, config, [baseline]):
                advice += f" To run only the arms that this affects again, add --redo {','.join(affected)}."
            raise InputError(f"This folder holds a run with other settings: {'; '.join(changed)}. {advice}")
        seeds = tuple(dict.fromkeys(self.config.seeds + config.seeds))
        arms = tuple(dict.fromkeys(self.config.arms + config.arms))
        self._change_stopping(config.stop_early, seeds)
        self.config = Config.model_validate({**config.model_dump(), "seeds": seeds, "arms": arms})
        self.fields |= fields

    def _change_stopping(self, stop_early: bool, seeds: tuple[int, ...]) -> None:
        old = self.config
        in_waves = old.stop_early and {*old.arms} - {*self.on_all_seeds}
        if in_waves and stop_early and seeds != old.seeds:
            raise InputError(
                f"With --stop-early, this run's error rate is shared out over {len(old.seeds)} seeds, so no "
                "seed can be added. Give another --out, or add --no-stop-early to play every seed."
            )
        if in_waves and not stop_early and CONTINUED not in self.notes:
            self.notes.append(CONTINUED)
        if stop_early != old.stop_early:
            self.on_all_seeds = list(old.arms) if stop_early else []

    def check_simulator(self) -> None:
        version = self.config.env_class.version
        if version != self.simulator_version:
            raise InputError(
                f"This run has version {self.simulator_version} of the {self.config.env} simulator, and this "
                f"fieldlift has version {version}. It can be reported and shown, but not run or checked "
                "again."
            )


def changes(old: Config, new: Config, arms: Collection[Arm] = ()) -> list[str]:
    """Describe the changed settings that affect these arms, or by default any of the old ones."""
    before, now = binding_settings(old), binding_settings(new)
    unbound = [name for name in before | now if not any(affects_arm(name, arm) for arm in arms or old.arms)]
    if old.embedder_revision is None:  # no arm has used an embedding model yet
        unbound += ["embedder", "embedder_revision"]
    if old.input_version == 1 and old.template_date is None:  # it began before dates were recorded
        unbound += ["template_date"]
    if old.writer and old.writer.input_version == 1 and old.writer.template_date is None:
        unbound += ["writer.template_date"]
    if old.served:  # a server's dtype is only the user's statement
        unbound.append("dtype")
    for settings in (before, now):  # A request field that is set to null differs from one that is not set.
        settings |= {name: "null" for name, value in settings.items() if "request." in name and value is None}
    return [
        f"{name} was {before.get(name)!r} and is now {now.get(name)!r}"
        for name in before | now
        if before.get(name) != now.get(name) and name not in unbound
    ]


def affects_arm(setting: str, arm: Arm) -> bool:
    """Whether a setting affects an arm. One that affects no arm yet can still be changed."""
    if setting in ("control_share", "stop_early"):  # Stopping decides which streams are played, and not how.
        return setting == "control_share" and arm.source is not None
    arm = arm.memory_arm
    if setting.startswith("writer_prompts."):  # a prompt's name begins with its method's name
        return arm.writes and setting.partition(".")[2].startswith(arm.kind_name)
    if setting == "full_history_budget":
        return arm.kind_name == FULL_HISTORY and "tokens" not in arm.parameters
    return arm.writes if setting.startswith("writer") else arm.kind.method or setting != "slot_budget"


def binding_settings(config: Config) -> dict[str, Any]:
    """Return the settings that decide what an episode is, with tables flattened."""
    settings = _binding_values(config)
    settings["the digest of the book or data set"] = settings.pop("records")
    settings["writer"] = _binding_values(config.writer) if config.writer else {}
    settings["writer_prompts"] = {
        name: hashlib.sha256(text.encode()).hexdigest()[:12] for name, text in config.writer_prompts.items()
    }
    return _flattened(settings, "prompt", "writer", "writer_prompts", "env_args")


def _binding_values(model: ModelSettings) -> dict[str, Any]:
    settings = model.model_dump(mode="json", exclude=CHANGEABLE_ON_RESUME)
    for name in ("model", "adapter", "tokenizer"):
        if (settings[f"{name}_revision".removeprefix("model_")] or "").startswith(LOCAL_PREFIX):
            settings[name] = "a local folder"  # its hash identifies it, even if it moves
    return _flattened(settings, "vllm", "request")


def _flattened(settings: dict[str, Any], *tables: str) -> dict[str, Any]:
    for table in tables:
        settings |= {f"{table}.{k}": value for k, value in settings.pop(table).items() if k not in CAPACITY}
    return settings
