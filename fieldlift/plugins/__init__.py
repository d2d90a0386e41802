"""Name, load and hash a user's own memory methods, environments and scorers.

A run folder holds a plug-in's name and hash. Code is loaded only from a file that this command names, or
through an entry point that the user has installed.
"""

import hashlib
import importlib.util
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any, Literal

from fieldlift.errors import InputError
from fieldlift.plugins import neighbours
from fieldlift.privacy import secrets

PREFIX = "plugin."
NAME = re.compile(r"plugin\.[a-z0-9_][a-z0-9_-]{0,79}")
IN_A_FILE = re.compile(r"\s*([^,@]+?\.py):(\w+)", re.IGNORECASE)

Group = Literal["methods", "environments", "scorers"]
REQUIRED_METHODS = {"methods": ("recall", "settle"), "environments": ("task", "start"), "scorers": ()}


def named(text: str) -> tuple[str, dict[str, str]]:
    """Replace each `file.py:Name` with its plug-in name. Return the new text, and each name's source."""
    sources: dict[str, str] = {}

    def name(match: re.Match[str]) -> str:
        source = f"{Path(match[1]).expanduser().resolve()}:{match[2]}"
        short = PREFIX + re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "-", match[2]).lower()
        if sources.setdefault(short, source) != source:
            raise InputError(f"Two plug-ins are both called {match[2]}. Rename one.")
        return short

    if re.search(r"\.py\s*($|[,+])", text):
        raise InputError(
            f"A plug-in's file needs the class too, as in memory.py:MyMemory, or for a scorer the function. "
            f"Got {text!r}."
        )
    return IN_A_FILE.sub(name, text), sources


@cache
def installed(group: Group) -> dict[str, Any]:
    """Return the installed entry points by name. This reads only metadata, and runs no code."""
    return {point.name.lower(): point for point in entry_points(group=f"fieldlift.{group}")}


@cache
def load(group: Group, name: str, source: str | None, revision: str | None = None) -> tuple[Any, str]:
    """Return a plug-in's class and the hash of its code. The hash must equal `revision` if that is given."""
    point = installed(group).get(name.removeprefix(PREFIX))
    if not (source or point):
        raise InputError(
            f"This run has the plug-in {name}, and a run folder is never trusted to say where code is. Give "
            "--plugin path/to/file.py:Name, or install its package."
        )
    try:
        found, files = _from_file(source) if source else _from_package(point)
    except InputError:
        raise
    except Exception as error:  # the user's code may raise anything
        raise InputError(f"The plug-in {name} fails to load: {type(error).__name__}: {error}") from error
    if group == "scorers" and not callable(found):
        raise InputError(f"The scorer {name} is not a function. See docs/questions.md.")
    if missing := [part for part in REQUIRED_METHODS[group] if not callable(getattr(found, part, None))]:
        raise InputError(
            f"The plug-in {name} has no {missing[0]}(), which all {group} need. See docs/plugins.md."
        )
    digest = _digest(files)
    if revision not in (None, digest):
        raise InputError(
            f"The code of {name} has changed since the run began. Restore it, or use another run folder."
            + (f" To run it again and keep the other arms, add --redo {name}." if group == "methods" else "")
        )
    return found, digest


def forget() -> None:
    """Unload the plug-in files and the modules beside them, so that nothing reaches the next run."""
    load.cache_clear()
    neighbours.unload()


@contextmanager
def scope() -> Iterator[None]:
    """Forget the plug-ins and their secrets afterwards, since a notebook may go on to change them."""
    try:
        yield
    finally:
        forget()
        secrets.forget()


def _from_file(source: str) -> tuple[Any, list[Path]]:
    file, _, attribute = source.rpartition(":")
    path = Path(file)
    if not path.is_file():
        raise InputError(f"There is no plug-in file {path}.")
    spec = importlib.util.spec_from_file_location(f"fieldlift_plugin_{_digest([path])[-12:]}", path)
    assert spec
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    neighbours.make_importable(path)
    neighbours.check_names(path)
    # Compile the source, because cached bytecode may miss an edit made within the same second.
    exec(compile(path.read_bytes(), path, "exec"), module.__dict__)
    if not hasattr(module, attribute):
        raise InputError(f"{path} defines no {attribute}.")
    return getattr(module, attribute), [path]


def _from_package(point: Any) -> tuple[Any, list[Path]]:
    found, top = point.load(), sys.modules[point.module.partition(".")[0]]
    files = [path for folder in getattr(top, "__path__", []) for path in sorted(Path(folder).rglob("*"))]
    kept = [path for path in files if path.is_file() and "__pycache__" not in path.parts]
    return found, kept or [Path(str(top.__file__))]


def _digest(files: Iterable[Path]) -> str:
    digests = b"".join(hashlib.sha256(path.read_bytes()).digest() for path in files)
    return f"sha256:{hashlib.sha256(digests).hexdigest()}"
