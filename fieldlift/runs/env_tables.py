"""An environment's own tables. The run keeps them, so that a report needs none of the environment's code."""

import hashlib
from collections.abc import Mapping, Sequence
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from fieldlift.config.config import Config
from fieldlift.errors import InputError
from fieldlift.runs.folder import MAX_BYTES, RunFolder
from fieldlift.textfile import read_bytes, write_whole

FILE = "env-tables.json"

Cell = str | bool | int | float | None
Row = Annotated[Mapping[str, Cell], Field(min_length=1)]
Tables = Mapping[str, Sequence[Row]]  # by title


class EnvTables(BaseModel):
    model_config = ConfigDict(ser_json_inf_nan="null")

    episodes: str  # a digest of the logs that the tables were made from
    tables: Tables


def digest_of_episodes(folder: RunFolder, config: Config) -> str:
    digests = sorted(f"{id.arm} {id.seed} {folder.episode_log(id).digest()}" for id in config.streams)
    return hashlib.sha256("\n".join(digests).encode()).hexdigest()


def save_tables(folder: RunFolder, made: EnvTables) -> None:
    write_whole(folder.path / FILE, made.model_dump_json(indent=2) + "\n")


def current_tables(folder: RunFolder, config: Config) -> Tables | None:
    """Return None if the run has none that can be read, or if its episodes have changed since."""
    if not (folder.path / FILE).is_file():
        return None
    try:
        saved = EnvTables.model_validate_json(read_bytes(folder.path / FILE, MAX_BYTES))
    except (InputError, ValidationError):
        return None
    return saved.tables if saved.episodes == digest_of_episodes(folder, config) else None
