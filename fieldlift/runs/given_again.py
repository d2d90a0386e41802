"""What a later command on a run must be given again, since it is never taken from the run's folder."""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from fieldlift import plugins
from fieldlift.config.catalogue import settings_that_name
from fieldlift.config.config import Config
from fieldlift.config.secret_settings import OPEN_TABLES, has_mask
from fieldlift.field.arms.arm import Arm
from fieldlift.field.arms.kinds import PLUGIN
from fieldlift.field.arms.secrets import REDACTED
from fieldlift.runs.binding import CAPACITY


class Need(NamedTuple):
    name: str  # how a reader is told of it, if its value is not known
    words: Sequence[str] | None = None  # how it is given, if its value is known


@dataclass(frozen=True)
class Given:
    """The command that has just played a run. Only its values may be suggested, and never a folder's."""

    config: Config
    ray: str | None = None


def plugins_of_environment(config: Config) -> list[str]:
    values = (getattr(config, name, None) for name in ("env", *settings_that_name("a plug-in")))
    names = [value for value in values if isinstance(value, str)]
    found = (
        name for name in names if name.startswith(plugins.PREFIX) or name in plugins.installed("scorers")
    )
    return list(dict.fromkeys(map(plugins.with_prefix, found)))


def plugins_of_arm(arm: Arm) -> list[str]:
    """A control may build its source's memory."""
    return [each.kind_name for each in (arm, arm.source) if each and each.kind is PLUGIN]


def to_replay(stored: Config, arms: Sequence[Arm], given: Given | None = None) -> Iterator[Need]:
    """Yield the code and the secrets that the tasks and these arms need."""
    of_arms = (name for arm in arms for name in plugins_of_arm(arm))
    for name in dict.fromkeys([*plugins_of_environment(stored), *of_arms]):
        yield _plugin(name, given)
    for setting in settings_that_name("a folder of code"):
        if hasattr(stored, setting):
            value = getattr(given.config, setting) if given else None
            yield Need(f"--env-arg {setting}", ["--env-arg", f"{setting}={value}"] if value else None)
    for table, flag in OPEN_TABLES.items():
        yield from (
            Need(f"{flag} {name}") for name, value in getattr(stored, table).items() if has_mask(value)
        )
    for arm in arms:
        secrets = (name for name, value in arm.arguments.items() if value == REDACTED)
        yield from (Need(f"+{name}=VALUE after the --plugin of {arm.kind_name}") for name in secrets)


def to_play(stored: Config, arms: Sequence[Arm], given: Given | None = None) -> Iterator[Need]:
    """Also yield the servers and the engine's arguments, and say where the given command ran."""
    yield from to_replay(stored, arms, given)
    asked = given.config if given else None
    if stored.served:
        yield _flag("--base-url", asked.base_url if asked else None)
    for role, model in stored.separate_models.items():
        if model.served:
            yield _flag(f"--{role}-base-url", asked.model_for(role).base_url if asked else None)
    for name, value in stored.vllm.items():
        if name not in CAPACITY and not has_mask(value):
            yield Need(
                f"--vllm {name}", ["--vllm", f"{name}={json.dumps(asked.vllm[name])}"] if asked else None
            )
    if asked and asked.trust_remote_code:
        yield Need("--trust-remote-code", ["--trust-remote-code"])
    if asked and asked.device != "auto":
        yield _flag("--device", asked.device)
    if given and given.ray:
        yield _flag("--ray", given.ray)


def words_of(needs: Iterable[Need]) -> list[str]:
    return [word for need in needs for word in need.words or ()]


def still_needed(needs: Iterable[Need]) -> str:
    """Return a sentence with what a suggested command lacks, or "" if it lacks nothing."""
    names = dict.fromkeys(need.name for need in needs if need.words is None)
    return f"That command also needs what a run folder never supplies: {'; '.join(names)}." if names else ""


def _flag(flag: str, value: str | None) -> Need:
    return Need(flag, [flag, value] if value else None)


def _plugin(name: str, given: Given | None) -> Need:
    """A shared page reads the same on every machine, whatever is installed there."""
    about = f"--plugin with the file and name of {name}, unless it is installed"
    if not given:
        return Need(about)
    if name in given.config.plugins:
        source = Path(given.config.plugins[name])
        shorter = source.relative_to(Path.cwd()) if source.is_relative_to(Path.cwd()) else source
        return Need(about, ["--plugin", str(shorter)])
    is_installed = any(
        name.removeprefix(plugins.PREFIX) in plugins.installed(each) for each in plugins.GROUPS
    )
    return Need(about, [] if is_installed else None)
