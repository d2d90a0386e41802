"""Build a checked config from a TOML file and flags, and write a config back as TOML."""

import json
import tomllib
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import tomli_w
from pydantic import ValidationError

from fieldlift import plugins
from fieldlift.config.asking import with_env_record
from fieldlift.config.catalogue import settings_that_name
from fieldlift.config.config import Config, all_settings
from fieldlift.config.prompt_template import PromptTemplate
from fieldlift.config.roles import ROLES
from fieldlift.config.writer_prompts import generalised, read_prompts
from fieldlift.errors import InputError, suggested, unknown
from fieldlift.field.arms.secrets import split_secrets
from fieldlift.textfile import read_text

PRESETS, STUDIES = (
    {path.stem: path for path in sorted(Path(__file__).with_name(folder).glob("*.toml"))}
    for folder in ("presets", "studies")
)
NAME_PLUGINS = settings_that_name("a plug-in")


def read_settings(source: str) -> dict[str, Any]:
    """Return the settings of a preset or a TOML file."""
    path = (STUDIES | PRESETS).get(source, Path(source))
    if not path.exists():
        raise InputError(
            f"There is no config file {source}. Give a TOML file, or one of: {', '.join(PRESETS)}. The "
            f"built-in studies are {', '.join(STUDIES)}."
        )
    settings = read_toml(path)
    if not settings:
        raise InputError(f"{path} holds no settings. To run with the defaults, leave it out.")
    if has_cells(settings):
        command = suggested("study", source, "--out", Path("runs", path.stem))
        raise InputError(f"{source} is a study. Run it with: {command}")
    refuse_remote_code(settings, path)
    return settings


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(read_text(path))
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid TOML: {error}.") from error


def has_cells(settings: Mapping[str, Any]) -> bool:
    """Whether these are the settings of a study."""
    return any(key.lower() in ("grid", "benchmarks") for key in settings)


def refuse_remote_code(settings: Mapping[str, Any], path: Path) -> None:
    if "trust_remote_code" in map(setting_name, settings):
        raise InputError(f"{path} may not set trust_remote_code. If you trust the model, give the flag.")


def setting_name(typed: str) -> str:
    return typed.lower().replace("-", "_")


def parse_pair(flag: str, form: str, text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not equals:
        raise InputError(f"{flag} takes {form}, not {text!r}.")
    return name.strip(), value.strip()


def parse_arguments(pairs: Iterable[str], flag: str = "--vllm") -> dict[str, Any]:
    """Parse NAME=VALUE pairs. A value is read as JSON if possible, and as text otherwise."""
    arguments = {}
    for pair in pairs:
        name, value = parse_pair(flag, "NAME=VALUE", pair)
        try:
            # "False" as text would count as true.
            parsed = json.loads({"True": "true", "False": "false", "None": "null"}.get(value, value))
        except ValueError:
            parsed = value
        arguments[name.replace("-", "_")] = parsed
    return arguments


def split_typed(text: str) -> tuple[str, dict[str, Any]]:
    """Return typed plug-ins as a run names them, and the settings that hold their files and secrets."""
    named, sources = plugins.named(text)
    named, secrets = split_secrets(named)
    settings = {"plugins": sources, "secrets": secrets}
    return named, {name: table for name, table in settings.items() if table}


def merge_settings(*layers: Mapping[str, Any]) -> dict[str, Any]:
    """Merge settings as users type them. Later layers override earlier ones."""
    return merged(*(_normalized(_plugins_named(layer)) for layer in layers))


def _plugins_named(settings: Mapping[str, Any]) -> dict[str, Any]:
    named = dict(settings)
    for key, value in settings.items():
        listed = isinstance(value, list | tuple) and all(isinstance(item, str) for item in value)
        if key.lower() in ("arms", *NAME_PLUGINS) and (isinstance(value, str) or listed):
            text, found = split_typed(",".join(value) if listed else value)
            if found:
                named = merged(named, {key: text}, found)
    return named


def _normalized(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Accept keys and keywords in any letter case, keys spelled like their flags, and numbers in quotes."""
    declared = all_settings()
    normalized = {}
    for typed, value in settings.items():
        name = setting_name(typed)
        if name in normalized:
            raise InputError(f"The config gives {name} twice. Keep one.")
        kind = declared[name].annotation if name in declared else None
        if isinstance(value, str) and (name in ("engine", *NAME_PLUGINS) or "Literal" in str(kind)):
            value = value.strip().lower()
        elif isinstance(value, str) and kind in (int, float, int | None):
            with suppress(ValueError):
                value = json.loads(value)
        normalized[name] = value
    return normalized


def merged(*layers: Mapping[str, Any]) -> dict[str, Any]:
    """Later layers override earlier ones, and tables are merged key by key."""
    settings: dict[str, Any] = {}
    for layer in layers:
        for name, value in layer.items():
            both_tables = isinstance(value, dict) and isinstance(settings.get(name), dict)
            settings[name] = {**settings[name], **value} if both_tables else value
    return settings


def build_config(*layers: Mapping[str, Any]) -> Config:
    try:
        return Config.model_validate(with_env_record(merged(*layers)))
    except ValidationError as error:
        problem = error.errors()[0]
        name = ".".join(part for part in problem["loc"][:2] if isinstance(part, str))
        if problem["type"] == "extra_forbidden":
            known = [*all_settings(), *(f"prompt.{key}" for key in PromptTemplate.model_fields)]
            raise unknown("config key", name, known) from error
        cause = problem["msg"].removeprefix("Value error, ").replace("Input should", "it should")
        raise InputError(f"Bad value {problem['input']!r} for {name}: {cause}.") from error


def as_toml(config: Config) -> str:
    values = config.model_dump(mode="json", exclude_none=True, exclude={"records", "env_record"})
    settings = Config.without_unused(values)
    usual = read_prompts(None)
    general = generalised(usual)
    settings["writer_prompts"] = {
        name: text
        for name, text in config.writer_prompts.items()
        if text not in (usual.get(name), general.get(name))
    }
    # TOML has no null.
    settings["env_args"] = {name: "null" if v is None else v for name, v in config.env_args.items()}
    for model in filter(None, [settings, *map(settings.get, ROLES)]):
        model.pop("trust_remote_code", None)
        model["request"] = {
            name: "null" if value is None else value for name, value in model.get("request", {}).items()
        }
        model["vllm"] = {name: value for name, value in model["vllm"].items() if value is not None}
    return tomli_w.dumps({name: value for name, value in settings.items() if value != {} or name == "vllm"})
