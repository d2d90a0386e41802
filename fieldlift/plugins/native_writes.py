"""Find the files that compiled code or a subprocess has written, of which Python's audit events say nothing.

A database keeps its file open. Any other file is found only if the plug-in's source names it. To watch whole
folders instead would blame the memory for what an editor or another run writes there.
"""

import os
import sys
from collections.abc import Collection, Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path

import psutil

DESCRIPTORS = "/dev/fd"
HAS_DESCRIPTORS = Path(DESCRIPTORS).is_dir()  # Windows has no such list.


class NativeWrites:
    def __init__(self, patterns: Collection[str], homes: Collection[Path]) -> None:
        named = {home / _expanded(pattern) for home in homes for pattern in patterns}
        self._patterns = {path for path in named if "*" in path.name}
        self._paths = named - self._patterns
        self._descriptors = set[tuple[int, int]]()
        self._named = dict[Path, tuple[int, int]]()

    def begin(self) -> None:
        self._descriptors = _descriptors()
        self._named = self._stamps()

    def found(self) -> Iterator[Path]:
        """Yield the files that have been opened for writing, or changed, since `begin`."""
        if opened := {number for number, _ in _descriptors() - self._descriptors}:
            for file in psutil.Process().open_files():
                if file.fd in opened and _is_writable(file.fd):
                    yield Path(file.path)
        yield from (
            path.resolve() for path, stamp in self._stamps().items() if self._named.get(path) != stamp
        )

    def _stamps(self) -> dict[Path, tuple[int, int]]:
        stamps = {}
        matches = (path for pattern in self._patterns for path in pattern.parent.glob(pattern.name))
        for path in chain(self._paths, matches):
            with suppress(OSError):
                status = path.stat()
                stamps[path] = status.st_mtime_ns, status.st_size
        return stamps


def _expanded(pattern: str) -> Path:
    return Path.home() / pattern[2:] if pattern.startswith("~/") else Path(pattern)


def _descriptors() -> set[tuple[int, int]]:
    """Return each open descriptor with its inode, since a number is soon used again."""
    found = set()
    for name in os.listdir(DESCRIPTORS) if HAS_DESCRIPTORS else ():  # noqa: PTH208 (Paths would be slow.)
        try:
            found.add((int(name), os.fstat(int(name)).st_ino))
        except OSError:  # The listing's own descriptor is closed already.
            continue
    return found


def _is_writable(descriptor: int) -> bool:
    assert sys.platform != "win32"
    import fcntl

    try:
        return bool(fcntl.fcntl(descriptor, fcntl.F_GETFL) & (os.O_WRONLY | os.O_RDWR))
    except OSError:  # Another thread has closed it.
        return False
