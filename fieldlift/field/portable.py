"""Field files hold one field for each seed, with its origin, as TOML or JSON that a person can edit."""

import hashlib
import json
import re
import tomllib
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, StringConstraints, ValidationError

from fieldlift.errors import InputError
from fieldlift.field.drift.history import evidence_to_export
from fieldlift.records import IMPORTED_PREFIX, Data, Deposit
from fieldlift.textfile import read_text

FORMAT = 1
BARE_TOML_KEY = r"[A-Za-z0-9_-]+"  # a key that TOML accepts without quotes
MAX_BYTES = 100_000_000
PREFACE = """\
# Memory fields from fieldlift, one a seed. Read them with `fieldlift run --field THIS_FILE`.
# You may edit, add or delete deposits. The last line is the newest. The run's retriever or method
# chooses those that a task gets, and the model sees their text.
"""

Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]


class _Table(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)


class Origin(_Table):
    env: str
    simulator_version: int
    settings: dict[str, str | bool | int | float]  # the settings that defined the world
    model: str = "unknown"
    revision: str = ""
    arm: str = ""
    parity: str = "unchecked"
    caveats: list[str] = []  # warnings for whoever uses the field, which later exports inherit


class Note(_Table):
    key: dict[str, Text]
    text: Text
    data: Data = {}  # a memory method's data, or an outcome that the text does not state


class SeedField(_Table):
    seed: int = Field(ge=0)
    world_seed: int
    seen: list[str]  # the provenance of the tasks behind this field and any field that it grew from
    tasks: int = 0
    sha256: str = ""  # the digest of the deposits when they were exported
    deposits: list[Note]

    def digest(self) -> str:
        return _digest([note.model_dump() for note in self.deposits])

    def sealed(self) -> "SeedField":
        return self.model_copy(update={"sha256": self.digest()})

    def load(self) -> list[Deposit]:
        """Return the deposits, with ids taken from their positions, so that edits can't duplicate an id."""
        return [
            Deposit(f"{IMPORTED_PREFIX}{n}", note.key, note.text, (), note.data)
            for n, note in enumerate(self.deposits, 1)
        ]


class FieldFile(_Table):
    format: int = FORMAT
    origin: Origin
    fields: list[SeedField] = Field(min_length=1)

    def digest(self) -> str:
        """Hash the fields alone, so that comments, layout and the origin's parity make no difference."""
        return _digest([field.model_dump() for field in self.fields])

    def in_order(self, axes: Iterable[str]) -> "FieldFile":
        """Restore the order of the axes in each key. Headers follow it, and an edit may have changed it."""
        positions = {axis: position for position, axis in enumerate(axes)}
        file = self.model_copy(deep=True)
        for note in (note for field in file.fields for note in field.deposits):
            note.key = dict(sorted(note.key.items(), key=lambda pair: positions.get(pair[0], len(positions))))
        return file

    def for_seed(self, seed: int) -> SeedField:
        """Return the seed's field. Seeds that have none take the available fields in rotation."""
        matching = (field for field in self.fields if field.seed == seed)
        return next(matching, self.fields[(seed - 1) % len(self.fields)])


def notes_of(deposits: Iterable[Deposit]) -> list[Note]:
    return [Note(key=d.key, text=d.text, data=d.data | evidence_to_export(d)) for d in deposits]


def render(file: FieldFile, path: Path) -> str:
    if path.suffix.lower() == ".json":
        return file.model_dump_json(indent=2) + "\n"
    origin = _pairs(file.origin.model_dump(exclude={"settings"}))
    lines = [PREFACE, f"format = {file.format}", "", "[origin]", *origin]
    lines.append(f"settings = {_inline(file.origin.settings)}")
    for field in file.fields:
        lines += ["", "[[fields]]", *_pairs(field.model_dump(exclude={"deposits"})), "deposits = ["]
        for note in field.deposits:
            parts = [f"key = {_inline(note.key)}", *_pairs({"text": note.text})]
            if note.data:
                parts.append(f"data = {_inline(note.data)}")
            lines.append(f"  {{ {', '.join(parts)} }},")
        lines.append("]")
    return "\n".join(lines) + "\n"


def read_field_file(path: Path) -> FieldFile:
    text = read_text(path, MAX_BYTES)
    try:
        data = json.loads(text) if text.lstrip().startswith("{") else tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} can't be read as a field file: {error}.") from error
    if isinstance(version := data.get("format"), int) and version > FORMAT:
        raise InputError(f"{path} has format {version}, and this fieldlift reads up to {FORMAT}. Upgrade it.")
    if "fields" not in data:
        raise InputError(f"{path} is not a field file. Make one from a run with `fieldlift export`.")
    try:
        file = FieldFile.model_validate(data)
    except ValidationError as error:
        problem = error.errors()[0]
        where = " ".join(f"number {part + 1}," if isinstance(part, int) else part for part in problem["loc"])
        raise InputError(f"{path}: {where.rstrip(',')}: {problem['msg'].lower()}.") from error
    seed, count = Counter(field.seed for field in file.fields).most_common(1)[0]
    if count > 1:
        raise InputError(f"{path} has {count} fields for seed {seed}. Keep one.")
    return file


def _inline(table: dict[str, Any]) -> str:
    return f"{{ {', '.join(_pairs(table))} }}"


def _pairs(table: dict[str, Any]) -> list[str]:
    return [f"{k if re.fullmatch(BARE_TOML_KEY, k) else _toml(k)} = {_toml(v)}" for k, v in table.items()]


def _toml(value: object) -> str:
    """Write a value on one line. JSON strings, numbers and lists are valid TOML, except for U+007F."""
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")


def _digest(data: object) -> str:
    return hashlib.sha256(json.dumps(data, sort_keys=True).encode()).hexdigest()
