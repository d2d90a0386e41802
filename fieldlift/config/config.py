"""A run's config: every group of settings together, and the rules that span the groups."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from typing import Any, ClassVar, Self, cast

from pydantic import ModelWrapValidatorHandler, ValidationInfo, create_model, field_validator, model_validator
from pydantic.fields import FieldInfo

from fieldlift.config.agent_settings import AgentSettings
from fieldlift.config.catalogue import ENV_SETTINGS, is_known, own_settings_only
from fieldlift.config.donors import donor_seed, why_no_donor
from fieldlift.config.memory_settings import MemorySettings, MethodSettings, default_from_env
from fieldlift.config.model_settings import ModelSettings
from fieldlift.config.prompt_template import PromptTemplate
from fieldlift.config.roles import ENVIRONMENT_ROLES, ROLES, RoleSettings
from fieldlift.config.saving_settings import SavingSettings, control_sample
from fieldlift.config.secret_settings import SecretSettings
from fieldlift.config.seed_settings import SeedSettings
from fieldlift.envs.layout import Layout
from fieldlift.envs.profile import Profile
from fieldlift.envs.protocols import Configured, OwnTables
from fieldlift.envs.registry import ENVIRONMENTS, environment_class, profile_for
from fieldlift.envs.settings import DEFAULT_ENV, TaskSettings
from fieldlift.envs.simulators.managed import open_environment
from fieldlift.envs.training import training_layout
from fieldlift.envs.world import World, layout_of, profile_of
from fieldlift.errors import InputError, unknown
from fieldlift.field.arms.arm import Arm, StreamId
from fieldlift.field.arms.groups import expand_arms
from fieldlift.field.arms.kinds import OTHER_SEED, PLUGIN
from fieldlift.field.arms.plugin_arguments import arguments_for, declared_by
from fieldlift.field.arms.secrets import REDACTED, secret_key
from fieldlift.field.feedback import TRUTH
from fieldlift.plugins import NAME, PREFIX, installed
from fieldlift.settings import ALL_COMMANDS, MAX_SEEDS, MAX_TASKS, Settings, flag_name, setting

MAX_EPISODES = 20_000_000
LOOKUP_AGENT = "scripted:follower"  # the scripted agent that does what its notes say


class Config(
    SavingSettings,
    RoleSettings,
    MethodSettings,
    MemorySettings,
    AgentSettings,
    SeedSettings,
    ModelSettings,
    SecretSettings,
):
    """A run's settings. The package `resolve` fills in those that depend on the machine or the model.

    An instance belongs to a subclass that also has the settings of its environment: see `config_class`.
    """

    heading: ClassVar[str] = "Speed"

    tasks: int = setting(
        default_from_env("tasks"),
        "The number of tasks for each seed and arm.",
        default_help="{}; all of the data's tasks if it has fewer; otherwise 120 if the model is auto and "
        "there is no CUDA GPU",
        ge=1,
        le=MAX_TASKS,
    )
    window: int = setting(
        16,
        "The most tasks that one arm may play at once on one seed.",
        ALL_COMMANDS,
        default_help="{}; 64 on CUDA; 4 on a chat endpoint; less if the environment needs much memory",
        binding=False,
        ge=1,
        le=1024,
    )
    prompt_cache: int = setting(
        100_000,
        "How many of the model's answers are kept for repeated prompts. 0 turns this off.",
        binding=False,
        ge=0,
    )
    prompt: PromptTemplate = setting(lambda given: PromptTemplate(**profile_for(given).prompt))

    def __new__(cls, **given: Any) -> "Config":
        return super().__new__(config_class(given) if cls is Config else cls)

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process can't import the subclass by name, and makes its own."""
        return _unfilled, (self.env,), self.__getstate__()

    @model_validator(mode="before")
    @classmethod
    def _keep_own_settings(cls, given: Any) -> Any:
        return own_settings_only(given) if isinstance(given, dict) else given

    @field_validator("env")
    @classmethod
    def _known_env(cls, env: str) -> str:
        if not is_known(env):
            raise unknown("environment", env, [*ENVIRONMENTS, *installed("environments")])
        return env if env in ENVIRONMENTS or NAME.fullmatch(env) else PREFIX + env

    @field_validator("arms")
    @classmethod
    def _parse_arms(cls, arms: tuple[str, ...], info: ValidationInfo) -> tuple[Arm, ...]:
        return _expand(arms, info.data)

    @field_validator("prompt", mode="before")
    @classmethod
    def _fill_in_prompt(cls, given: Any, info: ValidationInfo) -> Any:
        default = profile_for(info.data).prompt
        return {**default, **given} if isinstance(given, dict) else given

    @field_validator("seeds", "arms")
    @classmethod
    def _some_and_distinct(cls, values: tuple[Any, ...]) -> tuple[Any, ...]:
        if not 1 <= len(values) <= MAX_SEEDS:
            raise ValueError(f"give at least one and at most {MAX_SEEDS:,}")
        value, count = Counter(values).most_common(1)[0]
        if count > 1:
            raise ValueError(f"{value!r} is given more than once")
        return values

    @model_validator(mode="after")
    def _check_together(self) -> Self:
        length = training_layout(self).length
        if length > MAX_TASKS:
            raise InputError(
                f"With its training and its curve, a seed has {length:,} tasks, and the limit is "
                f"{MAX_TASKS:,}. Lower --train or --epochs, or raise --eval-every."
            )
        if (episodes := len(self.seeds) * len(self.arms) * length) > MAX_EPISODES:
            raise InputError(
                f"Seeds x arms x tasks is {episodes:,}, and the limit is {MAX_EPISODES:,}. Split the run."
            )
        self._refuse_ignored_settings()
        self.check_feedback()
        self.env_class.check_settings(self)
        if self.parity == "identical" and self.writes:
            raise InputError("Memory that a model writes is at best 'equivalent'. Drop --parity identical.")
        if self.exact and (writing := [arm for arm in self.arms if self.calls_writer(arm)]):
            raise InputError(
                f"A model may write the memory of {writing[0]}, and generated text can't be made exact. Put "
                "that arm in a run without --exact."
            )
        if self.vary == "decoding" and self.temperature == 0:
            raise InputError("--vary decoding at temperature 0 would make the seeds copies of each other.")
        for arm in self.arms:
            self._check_arm(arm)
        return self

    @model_validator(mode="wrap")
    @classmethod
    def _as_its_subclass(cls, given: Any, validate: ModelWrapValidatorHandler[Self]) -> Any:
        """This must be the last validator, so that no other runs before the subclass is chosen."""
        if cls is Config and isinstance(given, dict):
            return config_class(given).model_validate(given)
        return validate(given)

    def _refuse_ignored_settings(self) -> None:
        """A setting that would have no effect is refused, so that a paper never cites it."""
        if self.gate != "clean" and self.changed("gate_ratio"):
            or_clean = ", or use --gate clean" if self.feedback == TRUTH else ""
            raise InputError(f"gate_ratio does nothing with the gate {self.gate!r}. Drop it{or_clean}.")
        if not self.trains and (given := self.changed("epochs", "eval_every")):
            raise InputError(f"{flag_name(given[0])} needs --train or --train-dataset.")
        if self.prompt.reply_pattern and self.decode == "choose":
            raise InputError("prompt.reply_pattern needs --decode generate: choose has no reply to parse.")
        if self.vary == "all" and self.changed("world_seed"):
            raise InputError("world_seed needs --vary decoding: otherwise each seed draws its own world.")

    @classmethod
    def unused(cls, values: Mapping[str, Any]) -> set[str]:
        if cls is Config:
            return config_class(values).unused(values)
        unused = super().unused(values) | (ENV_SETTINGS.keys() - cls.model_fields.keys())
        if values.get("gate") != "clean":
            unused.add("gate_ratio")
        if values.get("vary") == "all":
            unused.add("world_seed")
        return unused

    @classmethod
    def without_unused(cls, values: Mapping[str, Any]) -> dict[str, Any]:
        """Drop what a saved run did not use. It would be refused as ignored if its default had changed."""
        unused = cls.unused(values)
        used = {name: value for name, value in values.items() if name not in unused}
        for role in ROLES:
            if table := used.get(role):
                used[role] = {name: table[name] for name in table if name not in ModelSettings.unused(table)}
        return used

    def _check_arm(self, arm: Arm) -> None:
        if arm.source and arm.source not in self.arms:
            raise InputError(
                f"The control {arm} is matched to {arm.source}, which is not among the arms. Add it, or name "
                f"another source, as in {arm.partition('@')[0]}@ARM."
            )
        if arm.teacher and arm.teacher not in self.arms:
            raise InputError(f"{arm} learns from {arm.teacher}, which is not among the arms. Add it.")
        if "store" in arm.parameters and "store" in arm.kind.parameters and not self.profile.recurring_axis:
            raise InputError(
                f"{arm} needs a world in which only some tasks come back. The preset `budgets` sets one up."
            )
        for name, (value, reason) in arm.kind.needs.items():
            if getattr(self, name) != value:
                need = f"needs {flag_name(name)} {value}" if value else f"takes no {flag_name(name)}"
                raise InputError(f"{arm} {need}, since {reason}.")

    @property
    def streams(self) -> list[StreamId]:
        """Every (arm, seed) pair. A stream comes after any stream whose episodes it reads."""
        streams = [StreamId(arm, seed) for seed in self.seeds for arm in sorted(self.arms, key=_depth)]
        return sorted(streams, key=lambda id: id.arm.kind_name == OTHER_SEED)

    def layout(self, seed: int) -> Layout:
        return layout_of(self.env_class, self.world_of(seed), self)

    @property
    def has_phases(self) -> bool:
        return self.layout(self.seeds[0]).is_phased

    @property
    def longest_stream(self) -> int:
        return max(self.layout(seed).length for seed in self.seeds)

    def tasks_of(self, id: StreamId, until: int | None = None) -> Sequence[int]:
        """Return the positions that a stream plays, or those of them that come before the position `until`.

        An arm with no field of its own plays only the scored tasks, since no other could change its result.
        """
        layout = self.layout(id.seed)
        tasks: Sequence[int] = range(layout.length) if id.arm.has_field else layout.scored
        if self.is_sampled(id.arm):
            tasks = control_sample(id.seed, layout.tests, self.control_share, layout.learning)
        return tasks if until is None else tasks[: bisect_left(tasks, until)]

    def is_sampled(self, arm: Arm) -> bool:
        return arm.source is not None and self.control_share < 1

    def donor_of(self, id: StreamId) -> StreamId | None:
        """Return the stream whose memory this one reads, if this one is `other-seed`."""
        source = id.arm.source if id.arm.kind_name == OTHER_SEED else None
        return StreamId(source, donor_seed(self.seeds, id.seed)) if source else None

    def leaders_of(self, id: StreamId) -> list[StreamId]:
        """Return the stream that this one waits for, then the one that that stream waits for, and so on."""
        leader = None if self.trains_unaided(id.arm) else self.donor_of(id) or id.leader
        return [leader, *self.leaders_of(leader)] if leader else []

    def needed_from_leader(self, id: StreamId, position: int) -> int:
        """Return how many episodes a stream's leader must have before the stream can play this position."""
        donor = self.donor_of(id)
        return self.layout(donor.seed).learning if donor and self.has_phases else position + 1

    def trains_unaided(self, arm: Arm) -> bool:
        """The baseline plays no training task. An arm that learns from it plays them with an empty slot."""
        return arm.teacher is not None and not arm.teacher.has_field and self.has_phases

    @property
    def env_class(self) -> type[Configured]:
        return environment_class(self.env)

    @property
    def profile(self) -> Profile:
        return profile_of(self.env_class, self)

    @property
    def has_own_tables(self) -> bool:
        if self.env in ENVIRONMENTS:
            return issubclass(self.env_class, OwnTables)
        return bool(self.env_record and self.env_record.has_tables)

    def environment(self, seed: int) -> World:
        return open_environment(self.env_class, self.world_of(seed), self)

    def world_settings(self) -> dict[str, Any]:
        return dict(self.profile.world or {})

    def most_tasks(self) -> int | None:
        """Return the number of tasks that every seed can supply, or None if there is no limit."""
        seeds = self.seeds if self.profile.size_varies_by_seed else self.seeds[:1]
        sizes = (self.environment(seed).size for seed in seeds)
        return min((size for size in sizes if size is not None), default=None)

    def axes(self) -> Mapping[str, Sequence[str] | None]:
        return self.environment(self.seeds[0]).axes

    def expand_arms(self, arms: Iterable[str]) -> tuple[Arm, ...]:
        return _expand(arms, dict(self))

    def for_lookup(self, **changes: Any) -> "Config":
        """Return a config with the same tasks, memory, user and judge, and a scripted agent as its model."""
        groups = (ModelSettings, AgentSettings, SavingSettings)
        kept = self.model_dump(exclude={"prompt", "writer"}.union(*(group.model_fields for group in groups)))
        own = {"model": LOOKUP_AGENT, "context": 10**6, "secrets": self.secrets}
        if tables := {role: self.table_of(role) for role in self.roles if role in ENVIRONMENT_ROLES}:
            own |= tables | {"trust_remote_code": self.trust_remote_code}
        return Config.model_validate(kept | own | changes)

    def library(self, arm: Arm) -> Any:
        """Return the arm's class if it is a plug-in or wraps a package, and otherwise None."""
        arm = arm.memory_arm
        return self.plugin("methods", arm.kind_name)[0] if arm.kind is PLUGIN else arm.kind.library

    def arguments_of(self, arm: Arm) -> dict[str, Any]:
        """Return the arguments for an arm's method, with any secrets. This loads a plug-in's code."""
        if arm.kind is not PLUGIN:
            return arm.arguments
        arguments = arguments_for(arm, self.library(arm), has_field_file=self.field is not None)
        for name in [name for name, value in arguments.items() if value == REDACTED]:
            how_to_give = f"FILE.py:Name+{name}=VALUE, in --arms or --plugin"
            arguments[name] = self.secret(secret_key(arm.kind_name, name), how_to_give)
        return arguments

    def budget_of(self, arm: Arm) -> int | None:
        """A budget that a plug-in's class declares is its own, and may count anything."""
        if arm.kind is PLUGIN and "budget" in arm.parameters and "budget" in declared_by(self.library(arm)):
            return self.budget if arm.learns else None
        return super().budget_of(arm)

    def embeds(self, arm: Arm) -> bool:
        """Whether the arm's method uses the embedder through its bridge. This loads a plug-in's code."""
        return getattr(self.library(arm), "uses_embedder", False) is True

    def for_role(self, role: str) -> "Config":
        """Return a config whose own model is that of the role."""
        shared = self.model_dump(include={"prompt_cache", "trust_remote_code"})
        return Config.model_validate(self.table_of(role) | shared)


def config_class(settings: Mapping[str, Any]) -> type[Config]:
    """Return the subclass of Config that has the settings of their environment, and of no other."""
    return _config_with(environment_class(str(settings.get("env", DEFAULT_ENV))).Settings)


@cache
def _config_with(group: type[TaskSettings]) -> type[Config]:
    return cast(type[Config], create_model("Config", __base__=(Config, group)))


def _unfilled(env: str) -> Config:
    return Config.__new__(Config, env=env)


def group_of(name: str) -> type[Settings]:
    """Return a class that has this setting, whichever environment it belongs to."""
    return ENV_SETTINGS.get(name, Config)


def all_settings() -> dict[str, FieldInfo]:
    """Return every config key, in the order of the help."""
    names = list(Config.model_fields)
    after_tasks = names.index("seeds")
    names[after_tasks:after_tasks] = ENV_SETTINGS
    return {name: group_of(name).model_fields[name] for name in names}


def _depth(arm: Arm) -> int:
    return 1 + _depth(arm.leader) if arm.leader else 0


def _expand(arms: Iterable[str], settings: Mapping[str, Any]) -> tuple[Arm, ...]:
    profile = profile_for(settings)
    return expand_arms(
        arms,
        profile.fixed_axes,
        profile.has_true_rules,
        lambda source: not why_no_donor(source, settings),
        profile.has_histories,
    )
