"""How a setting is declared. One declaration gives its config key, default, limits, flag and help."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

from pydantic import BaseModel, ConfigDict, Field

MAX_SEEDS = 1_000
MAX_TASKS = 1_000_000

# The commands that offer a setting as a flag.
RUN = ("run",)
RUN_AND_ABLATE = ("run", "ablate")
RUN_AND_TRANSFER = ("run", "transfer")
ALL_COMMANDS = ("run", "ablate", "transfer")

# What a setting's text may name. Code, and a folder that holds some, are never taken from a run folder.
Names = Literal["", "a file", "a plug-in", "a folder of code"]


@dataclass(frozen=True)
class Usage:
    """Where a setting can be given, and whether a resumed run may change it."""

    commands: tuple[str, ...] = ()
    flag: str | None = None  # if it differs from the setting's name
    binding: bool = True  # it decides what an episode is, so a run keeps one value throughout
    names: Names = ""
    # How the help states a default that a run may choose otherwise. {} stands for the declared default,
    # followed by those of the environments that have another.
    default_help: str = ""
    metavar: str = ""  # what the help calls its value, if neither its type nor its name says that


def setting(
    default: Any,
    help: str = "",
    commands: tuple[str, ...] = RUN_AND_TRANSFER,
    *,
    flag: str | None = None,
    binding: bool = True,
    names: Names = "",
    default_help: str = "",
    metavar: str = "",
    **limits: Any,
) -> Any:
    """Declare a setting. Without `help` it has no flag. A callable default receives the earlier settings."""
    usage = Usage(commands if help else (), flag, binding, names, default_help, metavar)
    if callable(default):  # Its value may come from a plug-in, so it is checked too.
        limits |= {"default_factory": default, "validate_default": True}
    else:
        limits["default"] = default
    return Field(description=help, json_schema_extra=vars(usage), **limits)


class Settings(BaseModel):
    """A group of settings. Keys stay flat when groups are combined, as they are in a config file."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, strict=True, allow_inf_nan=False, arbitrary_types_allowed=True
    )
    heading: ClassVar[str] = ""  # of this group's flags in --help

    @classmethod
    def usage(cls, name: str) -> Usage:
        declared: Any = cls.model_fields[name].json_schema_extra
        return Usage(**declared or {})

    @classmethod
    def unused(cls, values: Mapping[str, Any]) -> set[str]:
        """Return the settings that these values leave with no effect. A run does not depend on them."""
        return set()

    def changed(self, *names: str) -> list[str]:
        """Return those of the named settings that differ from their defaults."""
        return [name for name in names if getattr(self, name) != type(self).model_fields[name].default]


def flag_name(name: str) -> str:
    return f"--{name.replace('_', '-')}"
