"""Like a script, a plug-in's file may import the modules beside it. These are its neighbours."""

import ast
import sys
from collections.abc import Iterator
from contextlib import suppress
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import find_spec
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
    """A process has one module of each name, so one plug-in could silently get another's neighbour."""
    others, files, seen = _folders.keys() - {plugin.parent}, [plugin], set[str]()
    for file in files if others else ():
        for name in sorted(set(_imports_of(file)) - seen):
            seen.add(name)
            own = PathFinder.find_spec(name, [str(plugin.parent)])
            used = own and (_spec_of(name) if name in sys.modules else find_spec(name))
            rival = next((place for place in _places(used) if place.parent in others), None)
            if rival and list(map(Path.read_bytes, _files(own))) != list(map(Path.read_bytes, _files(used))):
                raise InputError(
                    f"{plugin} needs its own module `{name}`, but would get {rival}, which is beside another "
                    "plug-in. Rename one of the two modules, or run the plug-ins separately."
                )
            if any(place.parent in _folders for place in _places(used)):
                files += _files(own)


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
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import):
                yield from (alias.name.partition(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
                yield node.module.partition(".")[0]


def _spec_of(name: str) -> ModuleSpec | None:
    return None if "." in name else getattr(sys.modules[name], "__spec__", None)


def _places(spec: ModuleSpec | None) -> list[Path]:
    """Return a module's file, or a package's folders."""
    places = (spec.submodule_search_locations or [spec.origin or ""]) if spec else []
    return [Path(place) for place in places if place]


def _files(spec: ModuleSpec | None) -> list[Path]:
    groups = (sorted(place.rglob("*.py")) if place.is_dir() else [place] for place in _places(spec))
    return [file for group in groups for file in group]
