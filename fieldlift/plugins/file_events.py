"""Turn Python's audit events into the files that the running code reads and writes."""

import dbm
import inspect
import os
import sys
import tempfile
from collections.abc import Callable, Collection
from functools import cache
from pathlib import Path
from traceback import walk_stack
from typing import Any, Literal
from urllib.parse import parse_qs, unquote, urlsplit

from fieldlift.plugins import places

Use = Literal["read", "write", "database"]  # A database may be read and written for as long as it is open.
Listener = Callable[[Path, Use], None]

DOWNLOADERS = ("huggingface_hub", "tiktoken", "nltk.downloader", "torch.hub", "pooch", "urllib.request")
MAKE_TEMPORARY = ("tempfile.mkstemp", "tempfile.mkdtemp")
MAKE_A_NAME = ("os.rename", "os.link", "os.symlink")
OPEN_DBM = "fieldlift.dbm.open"
EVENTS = {"open", "sqlite3.connect", "os.truncate", OPEN_DBM, *MAKE_A_NAME, *MAKE_TEMPORARY}


@cache
def listen(listener_now: Callable[[], Listener | None]) -> None:
    """From now on, tell the current listener of each file, before it is touched. A hook can't be removed."""

    def hook(event: str, arguments: tuple[Any, ...]) -> None:
        if event not in EVENTS:
            return
        if event in MAKE_TEMPORARY:
            places.private.add(_resolved(arguments[0]))
        elif listener := listener_now():
            name, use = _file_of(event, arguments)
            if isinstance(name, str | bytes | os.PathLike):
                listener(_resolved(name), use)

    def open_dbm(file: Any, flag: str = "r", mode: int = 0o666) -> Any:
        sys.audit(OPEN_DBM, file, flag)
        return plain_open(file, flag, mode)  # type: ignore[arg-type]

    tempfile.gettempdir()  # Its first call writes a file to test the folder.
    sys.addaudithook(hook)
    plain_open = dbm.open
    dbm.open = open_dbm  # `shelve` opens its file with this, which has no audit event.


def is_a_librarys_own(own_files: Collection[Path]) -> bool:
    """Whether the running code is downloading a file, or importing a module that is not the plug-in's."""
    for frame, _ in walk_stack(inspect.currentframe()):
        if Path(frame.f_code.co_filename) in own_files:
            return False
        if frame.f_code.co_filename.startswith("<frozen importlib"):
            return True
        if str(frame.f_globals.get("__name__")).startswith(DOWNLOADERS):
            return True
    return False


def is_logging() -> bool:
    """Whether Python's `logging` is opening or rotating its file."""
    modules = (frame.f_globals.get("__name__") for frame, _ in walk_stack(inspect.currentframe()))
    return not {"logging", "logging.handlers"}.isdisjoint(modules)


def _file_of(event: str, arguments: tuple[Any, ...]) -> tuple[object, Use]:
    if event == "open" and arguments[2] & os.O_RDWR:
        return arguments[0], "database"
    if event == "open":
        return arguments[0], "write" if arguments[2] & os.O_WRONLY else "read"
    if event == OPEN_DBM:
        return arguments[0], "read" if arguments[1].startswith("r") else "database"
    if event == "sqlite3.connect":
        return _sqlite_file(os.fsdecode(arguments[0]))
    return arguments[1 if event in MAKE_A_NAME else 0], "write"


def _sqlite_file(name: str) -> tuple[str | None, Use]:
    options: dict[str, list[str]] = {}
    if name.startswith("file:"):
        uri = urlsplit(name)
        name = unquote(uri.path)
        options = parse_qs(uri.query)
    if name in ("", ":memory:") or options.get("mode") == ["memory"]:
        return None, "read"
    return name, "read" if options.get("mode") == ["ro"] or "immutable" in options else "database"


def _resolved(name: Any) -> Path:
    path = Path(os.fsdecode(name))
    return path if path.is_relative_to("/dev") else Path(os.path.realpath(path))  # /dev/stderr may be a file.
