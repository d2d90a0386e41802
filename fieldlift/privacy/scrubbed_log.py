"""Copy a process's output to a log file, without the secrets that it prints."""

import os
import sys
import threading
from contextlib import suppress
from pathlib import Path
from typing import IO

from fieldlift.privacy.secrets import scrubbed

WAIT_SECONDS = 2  # A stray descendant of the process could keep the pipe open for ever.
END_OF_JOB = b"\0end of job\0\n"


def mark_end_of_job() -> None:
    """In a process that stays alive for another job, let `wait_for_job` return."""
    sys.stderr.flush()
    os.write(2, END_OF_JOB)


def append_scrubbed(log: Path, output: bytes) -> None:
    text = scrubbed(output.decode(errors="surrogateescape"))
    with log.open("ab") as file:
        file.write(text.encode(errors="surrogateescape"))


class ScrubbedLog:
    """Reads a pipe until it closes. Only whole lines are written, so that no secret is split."""

    def __init__(self, pipe: IO[bytes], path: Path | None) -> None:
        self._path = path
        self._jobs_ended = threading.Semaphore(0)
        self._thread = threading.Thread(target=self._copy, args=(pipe,), daemon=True)
        self._thread.start()

    def begin_job(self, path: Path | None) -> None:
        """Write to this file from now on. With None, the output is dropped."""
        if path:
            path.touch()
        self._path = path

    def wait_for_job(self) -> None:
        self._jobs_ended.acquire(timeout=WAIT_SECONDS)

    def wait_for_exit(self) -> None:
        self._thread.join(WAIT_SECONDS)

    def _copy(self, pipe: IO[bytes]) -> None:
        waiting = b""
        with pipe:
            while chunk := os.read(pipe.fileno(), 2**16):
                waiting += chunk
                end = 1 + max(waiting.rfind(b"\n"), waiting.rfind(b"\r"))
                self._write(waiting[:end])
                waiting = waiting[end:]
        self._write(waiting)

    def _write(self, output: bytes) -> None:
        path = self._path
        text = output.replace(END_OF_JOB, b"")
        if path and text:
            with suppress(OSError):  # If a full disk ended the reading, the process would block.
                append_scrubbed(path, text)
        if text != output:
            self._jobs_ended.release()
