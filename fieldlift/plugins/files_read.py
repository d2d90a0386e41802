"""Keep track of the outside files that memories read. One may be a store that an earlier run left."""

import json
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from functools import cache
from itertools import islice
from pathlib import Path

FACT = "list of files read by "  # With a method's name, this names a fact that a run records.
MOST_FILES = 10  # that are named or searched, for each method
SEARCHED_BYTES = 2_000_000
SHORTEST_TEXT = 20  # A shorter text could be in a file by chance.

_by_method: dict[str, dict[Path, None]] = {}


def add(method: str, path: Path) -> None:
    _by_method.setdefault(method, {})[path] = None


def by(method: str) -> Collection[Path]:
    return _by_method.get(method, {}).keys()


def first_by(method: str) -> list[Path]:
    return list(islice(by(method), MOST_FILES))


def holds(path: Path, texts: Iterable[str]) -> bool:
    """Whether a file has any of these texts, as it is or as JSON writes it."""
    for text in (text for text in texts if len(text) >= SHORTEST_TEXT):
        spellings = {text, json.dumps(text)[1:-1], json.dumps(text, ensure_ascii=False)[1:-1]}
        if any(each in _start_of(path) for each in spellings):
            return True
    return False


def facts() -> Mapping[str, str]:
    return {FACT + method: ", ".join(sorted(map(str, first_by(method)))) for method in _by_method}


def forget() -> None:
    _by_method.clear()
    _start_of.cache_clear()


@cache
def _start_of(path: Path) -> str:
    with suppress(OSError), path.open("rb") as file:
        return file.read(SEARCHED_BYTES).decode(errors="replace")
    return ""
