"""A role is a name for a model. The run's own model plays every role that has no table of its own."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

from pydantic import (
    ValidationInfo,
    ValidatorFunctionWrapHandler,
    create_model,
    field_validator,
    model_validator,
)

from fieldlift.config.memory_settings import MemorySettings, MethodSettings
from fieldlift.config.model_settings import KEY_VARIABLE, SAMPLER_SETTINGS, ModelSettings
from fieldlift.errors import InputError
from fieldlift.field.limits import USUAL_REPLY
from fieldlift.records import ACTOR, JUDGE, USER, WRITER, Sampler
from fieldlift.settings import ALL_COMMANDS, RUN_AND_ABLATE, Settings, setting


class Role(NamedTuple):
    title: str  # as a report names it
    job: str  # It completes "Another model to ...".
    commands: tuple[str, ...] = ALL_COMMANDS  # those that offer its model as a flag


# An environment or a scorer asks these through its bridge. A line here gives a role its settings and flags.
ENVIRONMENT_ROLES = {
    USER: Role("simulated user", "play the user"),
    JUDGE: Role("judge", "judge the agent's work"),
}
# A transfer chooses its own writers.
ROLES = {WRITER: Role("memory-writing model", "write the memories", RUN_AND_ABLATE), **ENVIRONMENT_ROLES}

ROLE_TEMPERATURE = 0.0  # It adds no noise of its own to a comparison of arms.
ROLE_TOKENS = 1024  # Hidden reasoning counts towards this limit.
# The keys of a role's table that are other spellings of ROLE_temperature and ROLE_tokens.
SAMPLING = {"temperature": "temperature", "max_new_tokens": "tokens"}


def key_variable(role: str) -> str:
    return f"FIELDLIFT_{role.upper()}_API_KEY"


@contextmanager
def errors_of(role: str) -> Iterator[None]:
    """A model's errors are worded for the agent, so say which role they are about, and name its key."""
    try:
        yield
    except InputError as error:
        message = str(error).replace(KEY_VARIABLE, key_variable(role))
        raise type(error)(f"For the {role} (set by --{role}-* and the table [{role}]): {message}") from None


def needs_real_model(scripted: str, roles: Sequence[str]) -> InputError:
    titles = " or a ".join(ROLES[role].title for role in roles)
    flags = " or ".join(f"--{role}-model" for role in roles)
    return InputError(
        f"{scripted} is not a language model, so it can't be a {titles} for this environment. Give a real "
        f"model as {flags}, and its --{roles[0]}-base-url if it is on a server."
    )


@dataclass(frozen=True)
class RoleSpec:
    """What a request to a role needs to know about its model."""

    temperature: float
    max_tokens: int
    thinking: bool
    sampler: Sampler
    constraints: tuple[str, ...] = ()  # the kinds that it is known to enforce


def _declarations(name: str, role: Role) -> dict[str, Any]:
    """These stay None in a run that never asks the role. Otherwise `resolve` fills them in."""
    temperature = setting(
        None, f"The {role.title}'s temperature.", default_help=f"{ROLE_TEMPERATURE:g}", ge=0
    )
    tokens = setting(
        None,
        f"The most tokens in the {role.title}'s reply.",
        default_help=f"{ROLE_TOKENS}, if the context allows; more if its model thinks, or is the agent's and "
        "has a higher --max-new-tokens",
        ge=1,
    )
    share = setting(
        None,
        f"The {role.title}'s share of the device's memory.",
        ALL_COMMANDS,
        default_help="the same for each model",
        binding=False,
        gt=0,
        lt=1,
    )
    return {
        name: (ModelSettings | None, None),
        f"{name}_temperature": (float | None, temperature),
        f"{name}_tokens": (int | None, tokens),
        f"{name}_share": (float | None, share),
    }


def settings_of(role: str) -> list[str]:
    return list(_declarations(role, ROLES[role]))


class _Heading(Settings):
    heading: ClassVar[str] = "Simulated user and judge"


if TYPE_CHECKING:
    _Declared = _Heading
else:
    _each_role = (_declarations(name, role) for name, role in ENVIRONMENT_ROLES.items())
    _fields = {name: field for fields in _each_role for name, field in fields.items()}
    _Declared = create_model("_Declared", __base__=_Heading, **_fields)


class RoleSettings(_Declared, MethodSettings, MemorySettings, ModelSettings):
    @model_validator(mode="before")
    @classmethod
    def _read_role_tables(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        settings = dict(given)
        for role in ROLES:
            table = settings.get(role)
            if not isinstance(table, dict):
                continue
            if "model" not in table:
                raise InputError(f"The {role} needs a model. Give --{role}-model.")
            settings[role] = {**table, "decode": "generate"}
            if role in ENVIRONMENT_ROLES:
                spelled_out = {f"{role}_{SAMPLING[key]}": table[key] for key in SAMPLING if key in table}
                settings = spelled_out | settings
        return settings

    @field_validator(*ROLES, mode="wrap")
    @classmethod
    def _check_table(cls, table: Any, validate: ValidatorFunctionWrapHandler, info: ValidationInfo) -> Any:
        with errors_of(str(info.field_name)):
            return validate(table)

    @property
    def roles(self) -> list[str]:
        """The roles that a resolved run may ask, apart from the agent."""
        of_environment = [role for role in ENVIRONMENT_ROLES if getattr(self, f"{role}_tokens")]
        return [WRITER, *of_environment] if self.writes else of_environment

    @property
    def separate_models(self) -> Mapping[str, ModelSettings]:
        """The roles that have a table, each with its model."""
        return {role: getattr(self, role) for role in ROLES if getattr(self, role)}

    def model_for(self, role: str) -> ModelSettings:
        return self if role == ACTOR else getattr(self, role) or self

    def role_spec(self, role: str) -> RoleSpec:
        model = self.model_for(role)
        tokens = getattr(self, f"{role}_tokens") or (USUAL_REPLY if role == WRITER else ROLE_TOKENS)
        if role == WRITER:
            constraints = tuple(self.writer_constraints)
            return RoleSpec(model.temperature, tokens, model.thinking, model.sampler, constraints)
        given = getattr(self, f"{role}_temperature")
        return RoleSpec(ROLE_TEMPERATURE if given is None else given, tokens, model.thinking, model.sampler)

    def table_of(self, role: str) -> dict[str, Any]:
        """Return the settings of the model that plays a role, even if that is the run's own."""
        model = self.model_for(role)
        spec = self.role_spec(role)
        of_the_agent = {"parity", "early_parity", "exact", "exact_margin", "weights", "tool_format"}
        if not spec.temperature:
            of_the_agent.update(SAMPLER_SETTINGS)
        names = ModelSettings.model_fields.keys() - (of_the_agent if model is self else set())
        table = model.model_dump(include=names, exclude_unset=True)
        if model is self:
            table["context"] = self.context  # even if that is the default
        if role != WRITER:  # A writer's temperature is its model's own.
            table["temperature"] = spec.temperature
        return table | {"decode": "generate", "max_new_tokens": spec.max_tokens}
