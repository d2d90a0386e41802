"""run.json records a run's settings and launches. This module decides what a resumed run may change."""

from collections.abc import Collection
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, Field, SerializeAsAny

from fieldlift.config.config import Config
from fieldlift.config.roles import ENVIRONMENT_ROLES, ROLES, SAMPLING
from fieldlift.errors import InputError, suggested
from fieldlift.field import BASELINE
from fieldlift.field.arms.arm import GIVEN, Arm
from fieldlift.field.arms.parameters import NAME
from fieldlift.models.speed import Speed
from fieldlift.runs.binding import CHANGEABLE_ON_RESUME, affects_arm, binding_settings
from fieldlift.runs.given_again import Given, still_needed, to_play, words_of

FORMAT = 2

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


class SetAside(BaseModel):
    """The logs that one --redo replaced."""

    versions: dict[str, str]  # by arm
    moved: bool = False


class Manifest(BaseModel):
    format: int = FORMAT
    simulator_version: int
    config: SerializeAsAny[Config]
    picked: list[str]  # the settings that were chosen automatically; a resumed run keeps their values
    defaulted: list[str] = []  # It also keeps these, which were at their defaults, if those change.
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
    obstacle: str = Field(default="", exclude=True)  # why this fieldlift can't continue an older one's run

    @property
    def moving(self) -> list[Arm]:
        """The arms whose logs were being set aside when a command was interrupted."""
        names = {name for each in self.set_aside[-1:] if not each.moved for name in each.versions}
        return [arm for arm in self.config.arms if arm in names]

    @classmethod
    def new(cls, config: Config, picked: list[str], fields: dict[str, str]) -> "Manifest":
        version = config.profile.version
        return cls(
            simulator_version=version,
            config=config,
            picked=picked,
            defaulted=sorted(vars(config).keys() - config.model_fields_set - CHANGEABLE_ON_RESUME),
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
        if "retriever" in given:
            given.add("published_retriever")
        if not asked.exact:
            given.add("exact_margin")
        for name in PINNED:
            if (name in given or name not in self.picked) and getattr(asked, name) != before[name]:
                given.add(f"{name}_revision")
        kept = [*self.picked, "embedder_revision", "seeds", "arms", "writer_prompts", "plugin_revisions"]
        kept += ["template_date", "context", "exact_margin", "full_history_budget"]
        kept += ["stop_early", "published_retriever"]
        kept += self._former_defaults(asked)
        if not any(arm.source for arm in asked.arms):
            kept.append("control_share")
        if self.config.writes:
            kept.append("writer_constraints")
        if self.config.served:
            kept += ["dtype", "dropped_fields", "served_model", "served_provider"]
        from_user = {*given, *FROM_THE_COMMAND, "device", *ROLES}
        choices = {name: before[name] for name in kept if name in before.keys() - from_user}
        limits = before["memory_limits"]
        choices["memory_limits"] = {arm: limits[arm] for arm in limits if arm not in redo}
        if redo:
            released = {arm.kind_name for arm in redo}
            pinned = self.config.plugin_revisions.items()
            choices["plugin_revisions"] = {name: pin for name, pin in pinned if name not in released}
            choices["arms"] = tuple(dict.fromkeys([*choices.get("arms", asked.arms), *redo]))
        for role, model in asked.separate_models.items():
            earlier = self.config.separate_models.get(role)
            if earlier and earlier.model == model.model:
                not_kept = {*model.model_fields_set, *FROM_THE_COMMAND, "device"}
                if role in ENVIRONMENT_ROLES:
                    not_kept.update(SAMPLING)  # They are kept as ROLE_temperature and ROLE_tokens.
                    if "context" in given and asked.context > earlier.context:
                        not_kept.add("context")  # Its context grows with the agent's.
                choices[role] = earlier.model_dump(exclude=not_kept)
        return choices

    def _former_defaults(self, asked: Config) -> list[str]:
        """Return the settings that the run left at a default which is no longer the default."""
        now = asked.model_dump(include={*self.defaulted} - {"records", *ROLES})
        return [name for name, value in self.config.model_dump(include={*now}).items() if value != now[name]]

    def extend(
        self, folder: Path, config: Config, fields: dict[str, str], redo: Collection[Arm] = ()
    ) -> None:
        """Add a new command's seeds, arms and fields, or refuse it if a kept arm's settings would change."""
        self.check_playable()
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
            needs = list(to_play(self.config, self.config.arms, Given(config)))
            command = suggested("ablate", folder, "--arms", self.config.arms[0], *words_of(needs))
            raise InputError(
                f"This folder holds a run on other data: {changed[0]}. The file or its options have changed, "
                "or the run began with a fieldlift that misread it. Give another --out, or finish the run on "
                f"its own copy of the data with: {command}\n{still_needed(needs)}".rstrip()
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
        self.defaulted = [
            name for name in self.defaulted if getattr(config, name) == getattr(self.config, name)
        ]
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

    def check_playable(self) -> None:
        """Refuse to continue or replay a run that this fieldlift would play differently."""
        if self.obstacle:
            raise InputError(self.obstacle)
        version = self.config.profile.version
        if version != self.simulator_version:
            raise InputError(
                f"This run has version {self.simulator_version} of the {self.config.env} simulator, and this "
                f"fieldlift has version {version}. It can be reported and shown, but not run or checked "
                "again."
            )


def changes(old: Config, new: Config, arms: Collection[Arm] = ()) -> list[str]:
    """Describe the changed settings that affect these arms, or by default any of the old ones."""
    if old.env != new.env:
        return [f"env was {old.env!r} and is now {new.env!r}"]
    before, now = binding_settings(old), binding_settings(new)
    arms = arms or old.arms
    unbound = [name for name in before | now if not any(affects_arm(name, arm, old) for arm in arms)]
    if old.embedder_revision is None:  # no arm has used an embedding model yet
        unbound += ["embedder", "embedder_revision"]
    if old.served:  # a server's dtype is only the user's statement
        unbound.append("dtype")
    for settings in (before, now):  # A request field that is set to null differs from one that is not set.
        settings |= {name: "null" for name, value in settings.items() if "request." in name and value is None}
    return [
        f"{name} was {before.get(name)!r} and is now {now.get(name)!r}"
        for name in before | now
        if before.get(name) != now.get(name) and name not in unbound
    ]
