"""`fieldlift list`. Each list is read from its registry, and no plug-in's code is run."""

from collections.abc import Callable, Iterator, Mapping
from itertools import takewhile
from pathlib import Path
from typing import Annotated

import typer

from fieldlift import plugins
from fieldlift.cli.columns import section
from fieldlift.cli.output import emit
from fieldlift.cli.setting_help import as_typed
from fieldlift.config.loading import PRESETS, STUDIES
from fieldlift.config.model_settings import SCRIPTED
from fieldlift.envs.protocols import Configured
from fieldlift.envs.questions.qa import SCORERS
from fieldlift.envs.registry import ENVIRONMENTS
from fieldlift.envs.settings import own_names
from fieldlift.errors import unknown
from fieldlift.field.arms.arm import GROUPS
from fieldlift.field.arms.kinds import ALL_CONTROLS, KINDS
from fieldlift.field.arms.parameters import EFFECTS
from fieldlift.models.scripted import AGENTS, MEANINGS
from fieldlift.settings import flag_name

Sections = Iterator[tuple[str, Mapping[str, str]]]
NAMED_VALUES = ("from", "drop", "on")  # Any other parameter without choices takes a number.


def _environments() -> Sections:
    built_in = {name: _about_environment(env) for name, env in ENVIRONMENTS.items()}
    yield "Environments, for --env", built_in | _plugins("environments")


def _about_environment(env: type[Configured]) -> str:
    """A setting with no flag of its own is given with --env-arg."""
    settings = env.Settings
    flags = []
    arguments = []
    for name in own_names(settings):
        usage = settings.usage(name)
        default = settings.model_fields[name].default
        if usage.commands:
            flags.append(usage.flag or flag_name(name))
        elif not isinstance(default, dict | list):
            arguments.append(name if default is None else f"{name}={as_typed(default)}")
    parts = [(env.__doc__ or "").partition("\n")[0]]
    if flags:
        parts.append(f"Its flags: {' '.join(flags)}.")
    if arguments:
        parts.append(f"With --env-arg: {' '.join(arguments)}.")
    return " ".join(parts)


def _arms() -> Sections:
    memories = {name: kind.meaning for name, kind in KINDS.items() if name not in ALL_CONTROLS}
    yield "Memories, for --arms", memories | _plugins("methods")
    controls = {name: KINDS[name].meaning.format(source="the memory") for name in ALL_CONTROLS}
    yield "Controls, which test why growing helped, or another memory if written as CONTROL@ARM", controls
    yield "Groups, which stand for several arms", GROUPS
    yield "Parameters, which follow a memory's name, as in growing+k=4", dict(map(_parameter, EFFECTS))


def _parameter(name: str) -> tuple[str, str]:
    value = "NAME" if name in NAMED_VALUES else "N"
    effect = EFFECTS[name].format(value)
    typed = name if "=" in name else f"{name}={value}"
    return f"+{typed}", f"It {effect}."


def _scorers() -> Sections:
    built_in = {name: scorer.meaning for name, scorer in SCORERS.items()}
    yield "Scorers, for --scorer", built_in | _plugins("scorers")


def _agents() -> Sections:
    agents = {SCRIPTED + name: MEANINGS[name] for name in AGENTS}
    yield "Scripted agents, for --model. They are fixed rules, and not language models", agents


def _presets() -> Sections:
    yield "Presets, for `fieldlift run NAME`", {name: _comment(path) for name, path in PRESETS.items()}
    yield "Studies, for `fieldlift study NAME`", {name: _comment(path) for name, path in STUDIES.items()}


def _comment(path: Path) -> str:
    lines = path.read_text(encoding="utf-8").splitlines()
    return " ".join(line.removeprefix("#") for line in takewhile(lambda line: line.startswith("#"), lines))


def _plugins(group: plugins.Group) -> dict[str, str]:
    installed = plugins.installed(group)
    found = {
        plugins.PREFIX + name: f"An installed plug-in, {point.value}." for name, point in installed.items()
    }
    return found | {"FILE.py:Name": "Your own, from a Python file."}


TOPICS: dict[str, Callable[[], Sections]] = {
    "environments": _environments,
    "arms": _arms,
    "scorers": _scorers,
    "agents": _agents,
    "presets": _presets,
}


def list_names(
    topic: Annotated[str | None, typer.Argument(help=f"One of {', '.join(TOPICS)}. Default: all.")] = None,
) -> None:
    """List the environments, arms, scorers, scripted agents and presets, with a line for each."""
    if topic and topic not in TOPICS:
        raise unknown("list", topic, TOPICS)
    chosen = [topic] if topic else TOPICS
    emit("\n\n".join(section(heading, rows) for name in chosen for heading, rows in TOPICS[name]()))
