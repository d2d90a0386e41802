"""Stop a memory that writes its store outside its own directory, where other seeds and runs would read it.

A method's code and the runner take turns, so whatever is written during the method's turn is the method's.
"""

import hashlib
import threading
import types
from collections import Counter
from collections.abc import Callable, Collection, Coroutine, Generator, Iterator
from contextlib import closing, contextmanager
from functools import cache
from pathlib import Path
from typing import Any, ParamSpec, TypeVar
from weakref import WeakSet

from fieldlift.errors import InputError
from fieldlift.plugins import file_events, files_read, source
from fieldlift.plugins.file_events import Listener, Use
from fieldlift.plugins.native_writes import NativeWrites
from fieldlift.plugins.places import Place, is_named_as_a_log, place_of

P = ParamSpec("P")
T = TypeVar("T")

COMPARED_BYTES = 1_000_000
# A prompt's examples may match a few tasks. A store holds at least this many, and this share of them.
FEWEST_STORED = 3
STORED_SHARE = 0.25
ADVICE = (
    "Seeds and runs would share that store, so a task could see its own answer. Give __init__ a parameter "
    "called bridge, and keep the files in bridge.directory. Open a fixed database read-only, as in "
    'sqlite3.connect("file:facts.db?mode=ro", uri=True). If the file is only a log, end its name in .log and '
    "never read it. See docs/libraries.md."
)

_methods_threads = WeakSet[threading.Thread]()
_logs = set[Path]()  # All instances may share a log that one of them opened.
_file_patterns = cache(source.file_patterns)
_saves_files = cache(source.saves_files)


def forget() -> None:
    files_read.forget()
    _logs.clear()
    _file_patterns.cache_clear()
    _saves_files.cache_clear()


class StoreGuard:
    """Watches one instance of a method, whose code is in `files`."""

    current: "StoreGuard | None" = None

    def __init__(self, name: str, files: Collection[Path]) -> None:
        self.name = name
        self._files = files
        self._homes = {Path.cwd(), *(file.parent for file in list(files)[:1])}
        self._native = NativeWrites(_file_patterns(tuple(files)), self._homes)
        self._other_threads = set[threading.Thread]()
        self._stray: Path | None = None
        self._tasks_met = set[tuple[str, ...]]()
        self._tasks_held = Counter[Path]()
        self._temporary = set[Path]()  # These two hold what the present call has written.
        self._cached = set[Path]()
        self._cached_databases = set[Path]()
        self._contents: dict[Path, object] = {}  # of each file in a cache, after the first call that wrote it
        file_events.listen(_listener)

    def run(self, function: Callable[[], T]) -> T:
        with self._turn():
            result = function()
        self._end_call()
        return result

    @types.coroutine
    def run_async(self, coroutine: Coroutine[Any, Any, T]) -> Generator[Any, Any, T]:
        """Await a coroutine, and watch only its own steps: other streams go on while it waits."""
        step: Callable[[Any], Any] = coroutine.send
        answer: Any = None
        with closing(coroutine):
            while True:
                try:
                    with self._turn():
                        request = step(answer)
                except StopIteration as stop:
                    result: T = stop.value
                    break
                try:
                    answer = yield request
                    step = coroutine.send
                except Exception as error:
                    answer = error
                    step = coroutine.throw
        self._end_call()
        return result

    def check_unseen(self, task_texts: tuple[str, ...]) -> None:
        """A store that already knows every task may never be written again, so find it when it is read."""
        if task_texts in self._tasks_met or not _saves_files(tuple(self._files)):
            return
        self._tasks_met.add(task_texts)
        for path in files_read.first_by(self.name):
            self._tasks_held[path] += files_read.holds(path, task_texts)
            if self._tasks_held[path] >= max(FEWEST_STORED, STORED_SHARE * len(self._tasks_met)):
                raise InputError(
                    f"{self.name} reads {path}, outside its own directory. That file holds the text of many "
                    f"tasks in this run, so it seems to be a store that an earlier run left. {ADVICE}"
                )

    @contextmanager
    def _turn(self) -> Iterator[None]:
        self._resume()
        try:
            yield
        finally:
            self._pause()
            self._stop_if_stray()  # A library may have caught the first error.

    def _resume(self) -> None:
        self._other_threads = {*threading.enumerate()} - {threading.current_thread(), *_methods_threads}
        self._native.begin()
        StoreGuard.current = self

    def _pause(self) -> None:
        StoreGuard.current = None
        _methods_threads.update({*threading.enumerate()} - {threading.current_thread(), *self._other_threads})
        for path in self._native.found():
            if path not in _logs and path.suffix != ".log":
                self._record(path, "database")

    def _notice(self, path: Path, use: Use) -> None:
        is_ours = threading.current_thread() not in self._other_threads
        if is_ours and not file_events.is_a_librarys_own(self._files):
            self._record(path, use)
            if self._stray == path:
                raise self._error(path)

    def _record(self, path: Path, use: Use) -> None:
        place = place_of(path, self._homes)
        if place is Place.HARMLESS or (path.exists() and not path.is_file()):
            return
        if use == "read":
            if place is not Place.CACHE and path.is_file() and path not in {*self._files, *self._temporary}:
                files_read.add(self.name, path)
        elif use == "write" and (is_named_as_a_log(path) or file_events.is_logging()):
            _logs.add(path)
        elif place is Place.TEMPORARY:
            self._temporary.add(path)
        elif place is Place.CACHE:
            (self._cached if use == "write" else self._cached_databases).add(path)
        else:
            self._stray = path

    def _end_call(self) -> None:
        """Judge the files that one write could not show to be a store."""
        left_behind = filter(Path.exists, self._temporary)
        read_back = [log for log in _logs if log in files_read.by(self.name)]
        changed = filter(self._has_changed, self._cached | self._cached_databases)
        self._stray = min([*left_behind, *read_back, *changed], default=None)
        self._temporary.clear()
        self._cached.clear()
        self._stop_if_stray()

    def _has_changed(self, path: Path) -> bool:
        content = _content(path) if path.is_file() else None
        return content is not None and self._contents.setdefault(path, content) != content

    def _stop_if_stray(self) -> None:
        stray = self._stray
        self._stray = None
        if stray:
            raise self._error(stray)

    def _error(self, store: Path) -> InputError:
        return InputError(f"{self.name} writes to {store}, outside its own directory. {ADVICE}")


def unwatched(function: Callable[P, T]) -> Callable[P, T]:
    """Wrap a function of the runner's that a method may call, and that may run an environment's code."""

    def call(*arguments: P.args, **options: P.kwargs) -> T:
        guard = StoreGuard.current
        if guard:
            guard._pause()
        try:
            return function(*arguments, **options)
        finally:
            if guard:
                guard._resume()

    return call


def _listener() -> Listener | None:
    guard = StoreGuard.current
    return guard._notice if guard else None


def _content(path: Path) -> tuple[int, bytes]:
    with path.open("rb") as file:
        return path.stat().st_size, hashlib.sha256(file.read(COMPARED_BYTES)).digest()
