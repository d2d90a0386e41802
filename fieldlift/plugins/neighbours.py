"""Like a script, a plug-in's file may import the modules beside it. These are its neighbours."""

import ast
import sys
from collections.abc import Iterator
from contextlib import suppress
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import find_spec
from itertools import chain, takewhile
from pathlib import Path

from fieldlift.errors import InputError

_folders: dict[Path, set[str]] = {}  # of the loaded files, each with the modules that were there before it
_added_to_path: list[str] = []


def make_importable(plugin: Path) -> None:
    _folders.setdefault(plugin.parent, set(sys.modules))
    if str(plugin.parent) not in sys.path:
        _added_to_path.append(str(plugin.parent))
        sys.path.append(str(plugin.parent))


def check_names(plugin: Path) -> None:
    """A process has one module of each name, so a plug-in could silently get one from another folder.

    An installed package of that name is no mistake, since a file is often named after the library it wraps.
    """
    folders = {*_folders, Path.cwd(), Path(sys.path[0]).resolve()}
    files, seen = [plugin], set[str]()
    for file in files:
        for name in sorted(set(_imports_of(file)) - seen):
            seen.add(name)
            files += _checked_files(plugin, name, folders)


def _checked_files(plugin: Path, name: str, folders: set[Path]) -> Iterator[Path]:
    """Yield the files of the neighbour with this name, if there is one that the plug-in will import."""
    for own in _places(PathFinder.find_spec(name, [str(plugin.parent)])):
        used = _places(_spec_of(name) if name in sys.modules else find_spec(name))
        for rival in takewhile(own.__ne__, used):
            if rival.parent in folders and _differ(own, rival, merged=own in used):
                raise InputError(
                    f"{plugin} needs its own module `{name}`, but would get {rival}. Rename one."
                )
        if any(place.parent in folders for place in used):
            yield from _files(own).values()


def _differ(own: Path, rival: Path, merged: bool) -> bool:
    """Python merges folders that have no `__init__.py`, so those clash only in the files that both have."""
    ours, theirs = ({name: file.read_bytes() for name, file in _files(each).items()} for each in (own, rival))
    # A copy that reads files beside itself may behave differently.
    return any(
        theirs.get(name) != code or b"__file__" in code
        for name, code in ours.items()
        if name in theirs or not merged
    )


def unload() -> None:
    for folder, before in _folders.items():
        new = sys.modules.keys() - before
        tops = {name for name in new if any(place.parent == folder for place in _places(_spec_of(name)))}
        for name in new:
            if name.partition(".")[0] in tops:
                del sys.modules[name]
    sys.path[:] = [entry for entry in sys.path if entry not in _added_to_path]
    _folders.clear()
    _added_to_path.clear()


def _imports_of(file: Path) -> Iterator[str]:
    """Yield the top-level modules that a file imports anywhere, even inside a function."""
    with suppress(SyntaxError, ValueError):  # Importing the file reports these.
        statements = [each for each in ast.parse(file.read_bytes()).body if not _is_for_scripts(each)]
        for node in chain.from_iterable(map(ast.walk, statements)):
            if isinstance(node, ast.Import):
                yield from (alias.name.partition(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
                yield node.module.partition(".")[0]


def _is_for_scripts(statement: ast.stmt) -> bool:
    is_plain_if = isinstance(statement, ast.If) and not statement.orelse
    return is_plain_if and ast.unparse(statement).startswith("if __name__ == '__main__':")


def _spec_of(name: str) -> ModuleSpec | None:
    return None if "." in name else getattr(sys.modules[name], "__spec__", None)


def _places(spec: ModuleSpec | None) -> list[Path]:
    """Return a module's file, or a package's folders."""
    places = (spec.submodule_search_locations or [spec.origin or ""]) if spec else []
    return [Path(place).absolute() for place in places if place]


def _files(place: Path) -> dict[Path, Path]:
    """Return a module's or a package's source files, by their paths inside it."""
    files = sorted(place.rglob("*.py")) if place.is_dir() else [place]
    return {file.relative_to(place): file for file in files if file.is_file()}
