"""Shorten the absolute paths in a page that will be shared, since they name its author and their machine."""

import copy
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import is_dataclass
from pathlib import Path
from typing import Any, TypeVar

T = TypeVar("T")

PART = r"[^\s/\\'\"`,;:<>|()\[\]{}]+"
# A path begins a word, or follows a scheme as in file:///. A server's route, such as /v1/models, is no path.
START = r"(?:(?<![^\s'\"`=,(\[{@])|(?<=://)|(?<=:///))"
ABSOLUTE = re.compile(rf"{START}(?:/(?!v\d+/|api/){PART}|[A-Za-z]:)(?:(?:/|\\+){PART})+")
AFTER_A_SPACE = re.compile(rf"((?: {PART}){{1,5}})(?:(?:/|\\+){PART})+")


def without_paths(value: T, base: Path | None = None, keep: object = None) -> T:
    """Return a copy in whose texts each path is cut to the shortest ending that no other path has.

    A path inside `base` is given from there. The paths that occur anywhere in `keep` are left whole.
    """
    paths = _paths_in(value) - _paths_in(keep)
    if not paths:
        return value
    endings = {path: _ending(path, paths, base) for path in paths}

    def shorten(text: str) -> str:
        for start, end in reversed(list(_spans(text))):
            text = text[:start] + endings.get(text[start:end], text[start:end]) + text[end:]
        return text

    shortened: T = _map_texts(shorten, value)
    return shortened


def _ending(path: str, paths: set[str], base: Path | None) -> str:
    if base and base in Path(path).parents:
        return Path(path).relative_to(base).as_posix()
    parts = _parts(path)
    others = [_parts(other) for other in paths if _parts(other) != parts]
    count = 1
    while count < len(parts) - 1 and any(other[-count:] == parts[-count:] for other in others):
        count += 1
    return "/".join(parts[-count:])


def _parts(path: str) -> list[str]:
    return re.split(r"/|\\+", path)


def _paths_in(value: object) -> set[str]:
    paths = set[str]()

    def collect(text: str) -> str:
        paths.update(text[start:end] for start, end in _spans(text))
        return text

    _map_texts(collect, value)
    return paths


def _spans(text: str) -> Iterator[tuple[int, int]]:
    end = 0
    while match := ABSOLUTE.search(text, end):
        start, end = match.span()
        # Only the disk can tell whether a space ends the path, or is in the name of a folder.
        while (more := AFTER_A_SPACE.match(text, end)) and _is_folder(text[start:end] + more[1]):
            end = more.end()
        yield start, start + len(text[start:end].rstrip("."))


def _is_folder(path: str) -> bool:
    try:
        return Path(path).is_dir()
    except OSError:  # It is too long for a name, or may not be read.
        return False


def _map_texts(change: Callable[[str], str], value: Any) -> Any:
    if isinstance(value, str):
        return change(value)
    if isinstance(value, Mapping):
        return {_map_texts(change, key): _map_texts(change, inner) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        items = [_map_texts(change, inner) for inner in value]
        return getattr(value, "_make", type(value))(items)
    if is_dataclass(value) and hasattr(value, "__dict__"):
        changed = copy.copy(value)
        vars(changed).update(_map_texts(change, vars(value)))
        return changed
    return value
