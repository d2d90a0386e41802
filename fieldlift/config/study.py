"""A study file: a run's config, a [grid] of values to cross, and [[cells]] with settings for some cells."""

import hashlib
import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from math import prod
from pathlib import Path, PurePath
from typing import Any

from fieldlift.config.config import Config, all_settings
from fieldlift.config.loading import (
    PRESETS,
    STUDIES,
    build_config,
    has_grid,
    merge_settings,
    read_toml,
    refuse_remote_code,
    setting_name,
)
from fieldlift.errors import InputError, unknown
from fieldlift.field import BASELINE
from fieldlift.field.arms.secrets import split_secrets
from fieldlift.privacy.secrets import masked

MAX_CELLS = 1000
NAME_LENGTH = 100  # of a folder's name, without its hash

Settings = Mapping[str, Any]


@dataclass(frozen=True)
class Cell:
    """One run of a study."""

    settings: Settings  # its value for each key of the grid, without secrets
    config: Config

    @property
    def name(self) -> str:
        """Its folder's name. This depends only on its own values, so it stays the same as the grid grows."""
        words = short_label({key: PurePath(shown(self.settings[key])).name for key in sorted(self.settings)})
        digest = hashlib.sha256(json.dumps(self.settings, sort_keys=True).encode()).hexdigest()[:6]
        return f"{re.sub(r'[^A-Za-z0-9.]+', '-', words)[:NAME_LENGTH]}-{digest}".lstrip("-.")

    @property
    def label(self) -> str:
        return label_of(self.settings)


@dataclass(frozen=True)
class Study:
    cells: Sequence[Cell]  # in the grid's order, with its last key changing fastest


@dataclass(frozen=True)
class _Rule:
    """An entry of [[cells]]."""

    where: Mapping[str, Sequence[Any]]
    skip: bool | None
    settings: Settings

    def covers(self, values: Settings) -> bool:
        return all(values[key] in allowed for key, allowed in self.where.items())


def shown(value: Any) -> str:
    """Return a grid's value as text."""
    if isinstance(value, list):
        return ",".join(map(shown, value))
    if isinstance(value, dict):
        return ",".join(f"{name}={shown(inner)}" for name, inner in value.items())
    return value if isinstance(value, str) else json.dumps(value)


def short_label(values: Mapping[str, str]) -> str:
    """A model or an environment is known by its name, and any other value needs its key too."""
    return ", ".join(text if key in ("model", "env") else f"{key} {text}" for key, text in values.items())


def label_of(settings: Settings) -> str:
    return ", ".join(f"{key} {shown(value)}" for key, value in settings.items())


def is_study(source: str) -> bool:
    path = Path(source)
    return source in STUDIES or (source not in PRESETS and path.is_file() and has_grid(read_toml(path)))


def read_study(source: str, given: Settings) -> Study:
    """The `given` settings, from flags, apply to every cell. One for a key of the grid replaces its list."""
    path = (STUDIES | PRESETS).get(source, Path(source))
    if not path.exists():
        raise InputError(
            f"There is no study file {source}. Give a TOML file, or one of: {', '.join(STUDIES)}."
        )
    shared = _named(read_toml(path), path)
    if "grid" not in shared:
        raise InputError(
            f'{source} has no [grid]. Add one with lists, such as env = ["delivery", "trading"], or use '
            "`fieldlift run` for a single run."
        )
    grid = _read_grid(shared.pop("grid"), path)
    entries = shared.pop("cells", [])
    if not (isinstance(entries, list) and all(isinstance(entry, dict) for entry in entries)):
        raise InputError(f"In {path}, begin each entry for some cells with [[cells]], in double brackets.")
    rules = [_read_rule(entry, grid, path) for entry in entries]
    for settings in (shared, *(rule.settings for rule in rules)):
        if repeated := [key for key in grid if key in _with_env_args(settings)]:
            raise InputError(f"{path} sets {repeated[0]} both in [grid] and outside it. Keep one.")
    grid |= {key: [_grid_value(key, value)] for key, value in _with_env_args(given).items() if key in grid}

    cells = []
    for combination in product(*grid.values()):
        values = dict(zip(grid, combination, strict=True))
        own = [rule for rule in rules if rule.covers(values)]
        if not next((rule.skip for rule in reversed(own) if rule.skip is not None), False):
            cells.append(_cell(values, [shared, values, *(rule.settings for rule in own), given]))
    if not cells:
        raise InputError(f"{path} skips every cell, so there is nothing to run.")
    first_with: dict[str, Cell] = {}
    for cell in cells:
        if (first := first_with.setdefault(cell.config.model_dump_json(), cell)) is not cell:
            raise InputError(
                f"In {path}, the cells with {first.label} and with {cell.label} are the same run."
            )
    return Study(cells)


def _with_env_args(settings: Settings) -> Settings:
    """An environment's setting can also be given as one of its arguments."""
    arguments = settings.get("env_args")
    return {**settings, **arguments} if isinstance(arguments, dict) else settings


def _without_secrets(key: str, value: Any) -> Any:
    if key != "arms":
        return masked(key, value, is_marked=key == "env_secrets")
    if isinstance(value, list):
        return [_without_secrets(key, arm) for arm in value]
    return split_secrets(value)[0] if isinstance(value, str) else value


def _cell(grid_values: Settings, layers: Sequence[Settings]) -> Cell:
    values = {key: _without_secrets(key, value) for key, value in grid_values.items()}
    try:
        config = build_config(*(merge_settings(layer) for layer in layers))
        if BASELINE not in config.arms or len(config.arms) < 2:
            raise InputError(
                f"A study gives each arm's lift over {BASELINE}, so a cell needs that arm and another. List "
                f'the arms above [grid], as in arms = "{BASELINE},growing,expel".'
            )
    except InputError as error:
        advice = " To give a setting to some cells only, put it under [[cells]]."
        hint = advice if "not a setting of" in str(error) or "--env-arg for" in str(error) else ""
        raise InputError(f"In the cell with {label_of(values)}: {error}{hint}") from error
    return Cell(values, config)


def _named(table: Settings, path: Path) -> dict[str, Any]:
    """Return the table with its keys spelled as a config spells them."""
    refuse_remote_code(table, path)
    named = {}
    for typed, value in table.items():
        if (name := setting_name(typed)) in named:
            raise InputError(f"{path} gives {name} twice. Keep one.")
        named[name] = value
    return named


def _read_grid(table: Any, path: Path) -> dict[str, list[Any]]:
    if not (isinstance(table, dict) and table):
        raise InputError(f'In {path}, [grid] needs at least one list, such as env = ["delivery", "trading"].')
    grid = {}
    for key, listed in _named(table, path).items():
        if key not in all_settings():
            raise unknown("key in [grid]", key, all_settings())
        if key == "seeds":
            raise InputError(f"In {path}, move seeds above [grid]. Every cell runs on all of its seeds.")
        if isinstance(listed, dict):
            raise InputError(
                f"In {path}, {key} in [grid] must list whole tables: {key} = [{{a = 1}}, {{a = 2}}]."
            )
        if not (isinstance(listed, list) and listed):
            raise InputError(
                f"In {path}, {key} in [grid] must be a list of one or more values, in square brackets. A "
                "setting for every cell goes above [grid]."
            )
        grid[key] = values = [_grid_value(key, value) for value in listed]
        if repeated := [value for number, value in enumerate(values) if value in values[:number]]:
            raise InputError(f"In {path}, {key} in [grid] has {shown(repeated[0])} twice. Keep one.")
    if (count := prod(map(len, grid.values()))) > MAX_CELLS:
        raise InputError(f"The grid of {path} has {count:,} cells, and the limit is {MAX_CELLS:,}.")
    return grid


def _grid_value(key: str, value: Any) -> Any:
    """Spell a value in one way, as JSON. A plug-in keeps its file and secrets, which its name lacks."""
    read = merge_settings({key: value})
    value = value if read.keys() & {"plugins", "secrets"} else read[key]
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return json.loads(json.dumps(value, default=str))


def _read_rule(entry: Settings, grid: Mapping[str, Sequence[Any]], path: Path) -> _Rule:
    settings = _named(entry, path)
    table, skip = settings.pop("where", None), settings.pop("skip", None)
    if not (isinstance(table, dict) and table):
        raise InputError(
            f'In {path}, each [[cells]] must choose its cells, as in where = {{ env = "trading" }}.'
        )
    if not isinstance(skip, bool | None):
        raise InputError(f"In {path}, skip must be true or false, without quotes.")
    where = {}
    for key, wanted in _named(table, path).items():
        if key not in grid:
            raise InputError(
                f"In {path}, `where` names {key}, which is not in [grid]. Choose from: {', '.join(grid)}."
            )
        # A list is several values, unless the grid has that very list as one of its values.
        several = wanted and isinstance(wanted, list) and wanted not in grid[key]
        where[key] = [_grid_value(key, value) for value in (wanted if several else [wanted])]
        if absent := [value for value in where[key] if value not in grid[key]]:
            raise unknown(f"{key} in `where`", shown(absent[0]), map(shown, grid[key]))
    return _Rule(where, skip, settings)
