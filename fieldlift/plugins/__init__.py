"""Name, load and hash a user's own memory methods, environments and scorers.

A run folder holds a plug-in's name and hash. Code is loaded only from a file that this command names, or
through an entry point that the user has installed.
"""

import hashlib
import importlib.util
import inspect
import os
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache, partial
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any, Literal, get_args

from fieldlift.errors import InputError
from fieldlift.plugins import neighbours, stores
from fieldlift.plugins.members import owns_loop
from fieldlift.plugins.places import is_installed
from fieldlift.privacy import secrets

PREFIX = "plugin."
NAME = re.compile(r"plugin\.[a-z0-9_][a-z0-9_-]{0,79}")
IN_A_FILE = re.compile(r"\s*([^,@]+?\.py):(\w+)", re.IGNORECASE)

Group = Literal["methods", "environments", "scorers"]
REQUIRED_METHODS = {"methods": ("recall", "settle"), "environments": ("task", "start"), "scorers": ()}
GROUPS: tuple[Group, ...] = get_args(Group)

_code_files: dict[object, list[Path]] = {}  # of each loaded plug-in
# The environments that are known to have no profile, each by its name and source.
plain_environments: set[tuple[str, str | None]] = set()


@dataclass(frozen=True)
class SourceCode:
    """The files that a plug-in's revision is the hash of."""

    name: str
    defines: str  # its class or function; empty for an installed package
    revision: str
    # In the order that is hashed, each relative path with its bytes, or with None if it is not Python.
    files: list[tuple[str, bytes | None]]


_sources: dict[tuple[str, str], tuple[str, list[Path]]] = {}  # by name and revision


class CodeChanged(InputError):
    pass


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


def with_prefix(name: str) -> str:
    return PREFIX + name.removeprefix(PREFIX)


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
            f"No code was given for the plug-in {name}. Give --plugin path/to/file.py:Name, or install its "
            "package. A run folder is never trusted to say where code is."
        )
    try:
        found, files = _from_file(source, group) if source else _from_package(point)
    except InputError:
        raise
    except Exception as error:  # the user's code may raise anything
        raise InputError(f"The plug-in {name} fails to load: {type(error).__name__}: {error}") from error
    if group == "scorers" and not callable(found):
        raise InputError(f"The scorer {name} is not a function. See docs/questions.md.")
    missing = [part for part in REQUIRED_METHODS[group] if not callable(getattr(found, part, None))]
    if missing and not (missing == ["start"] and owns_loop(found)):
        guide = "docs/own-method.md" if group == "methods" else "docs/own-environment.md"
        raise InputError(f"The plug-in {name} has no {missing[0]}(), which all {group} need. See {guide}.")
    digest = digest_of(files)
    if revision not in (None, digest):
        raise code_changed([name], group)
    if group == "methods":
        _code_files[found] = files
    _sources[name, digest] = (source.rpartition(":")[2] if source else ""), files
    return found, digest


def source_code(revisions: Iterable[str]) -> Iterator[SourceCode]:
    """Yield the source of each loaded plug-in whose hash is part of one of these revisions."""
    in_use = " ".join(revisions)
    for (name, digest), (defines, files) in _sources.items():
        if digest in in_use:
            root = os.path.commonpath([file.parent for file in files])
            contents = [
                (file.relative_to(root).as_posix(), file.read_bytes() if file.suffix == ".py" else None)
                for file in files
            ]
            yield SourceCode(name, defines, digest, contents)


def code_changed(names: Sequence[str], group: Group) -> CodeChanged:
    redo = f" To run it again and keep the other arms, add --redo {','.join(names)} to `run` or `ablate`."
    return CodeChanged(
        f"The code of {' and '.join(names)} has changed since the run began, in its own file or in a module "
        f"that it imports or starts. Restore it, or give another --out.{redo if group == 'methods' else ''}"
    )


def code_files(method: Any) -> list[Path]:
    """Return the source files of a memory method's class, with its own file first."""
    files = list(_code_files.get(method, []))
    for base in getattr(method, "__mro__", ()):
        with suppress(TypeError, OSError):  # It is built into Python, or its file is in the list already.
            files.append(Path(inspect.getfile(base)))
    return [file for file in dict.fromkeys(files) if file.suffix == ".py"]


def forget() -> None:
    """Unload the plug-in files and the modules beside them, so that nothing reaches the next run."""
    load.cache_clear()
    _code_files.clear()
    _sources.clear()
    plain_environments.clear()
    neighbours.unload()
    stores.forget()


@contextmanager
def scope() -> Iterator[None]:
    """Forget the plug-ins and their secrets afterwards, since a notebook may go on to change them."""
    try:
        yield
    finally:
        forget()
        secrets.forget()


def _from_file(source: str, group: Group) -> tuple[Any, list[Path]]:
    file, _, attribute = source.rpartition(":")
    path = Path(file)
    if not path.is_file():
        raise InputError(f"There is no plug-in file {path}.")
    spec = importlib.util.spec_from_file_location(f"fieldlift_plugin_{digest_of([path])[-12:]}", path)
    assert spec
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    neighbours.make_importable(path)
    files = neighbours.files_of(path)
    neighbours.drop_bytecode(files)
    execute = partial(exec, compile(path.read_bytes(), path, "exec"), module.__dict__)
    if group == "methods":  # A store may be opened on import.
        stores.StoreGuard(attribute, files).run(execute)
    else:
        execute()
    if not hasattr(module, attribute):
        raise InputError(f"{path} defines no {attribute}.")
    found = getattr(module, attribute)
    is_harness = group == "environments" and owns_loop(found)
    files = neighbours.files_of(path, is_harness)  # Running the file may have added to the import path.
    neighbours.drop_bytecode(files)
    return found, files


def _from_package(point: Any) -> tuple[Any, list[Path]]:
    found, top = point.load(), sys.modules[point.module.partition(".")[0]]
    files = [path for folder in getattr(top, "__path__", []) for path in sorted(Path(folder).rglob("*"))]
    kept = [path for path in files if path.is_file() and "__pycache__" not in path.parts]
    if kept:
        return found, kept
    file = Path(str(top.__file__))
    return found, [file] if is_installed(file) else neighbours.files_of(file)


def digest_of(files: Iterable[Path]) -> str:
    digests = b"".join(hashlib.sha256(path.read_bytes()).digest() for path in files)
    return f"sha256:{hashlib.sha256(digests).hexdigest()}"
