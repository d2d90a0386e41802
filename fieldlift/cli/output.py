"""Results go to stdout, and progress to stderr."""

import io
import sys
import threading
import time
from contextlib import ExitStack
from datetime import timedelta

from rich.console import Console as RichConsole
from rich.progress import Progress, TextColumn
from rich.table import Column

from fieldlift import status
from fieldlift.escaping import printable
from fieldlift.privacy.secrets import command_line, scrubbed

LINE_SECONDS = 15  # between progress lines when stderr is not a terminal


def emit(text: str) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Redirected output is a TOML or JSON file, which must be UTF-8 in any locale.
        sys.stdout.reconfigure(encoding=None if sys.stdout.isatty() else "utf-8", errors="backslashreplace")
    print(printable(text))


class Console:
    """Reports progress on stderr: as one live line in a terminal, or as an occasional line in a log."""

    def __init__(self, command: str | None = None) -> None:
        self._call = command
        text = TextColumn("{task.description}", markup=False, table_column=Column(no_wrap=True))
        self._line = Progress(
            text, console=RichConsole(stderr=True), disable=not sys.stderr.isatty(), speed_estimate_period=600
        )
        self._label, self._logged_at = "", 0.0
        self._lock = threading.RLock()  # A status may come from any thread.
        self._closers = ExitStack()

    @property
    def command(self) -> str:
        """It is made when it is needed, by which time the settings have shown what is secret."""
        text = scrubbed(self._call) if self._call else command_line(["fieldlift", *sys.argv[1:]])
        return text.encode(errors="backslashreplace").decode()  # A file's name need not be UTF-8.

    def __enter__(self) -> "Console":
        self._closers.enter_context(status.shown_by(self.say))
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        self._closers.close()
        self._end_line()
        if kind is KeyboardInterrupt:
            self.say("Interrupted. What was logged is safe. Run the same command to resume.")

    def say(self, text: str) -> None:
        with self._lock:
            self._end_line()
            print(printable(text), file=sys.stderr, flush=True)

    def progress(self, label: str, done: int, total: int, detail: str = "") -> None:
        with self._lock:
            self._update_line(label, done, total, detail)

    def _update_line(self, label: str, done: int, total: int, detail: str) -> None:
        if label != self._label:
            self._end_line()
            self._label, self._logged_at = label, 0.0
            self._line.add_task(label, total=total, completed=done)
            self._line.start()
        (task,) = self._line.tasks
        left = (
            f"about {timedelta(seconds=task.time_remaining)} left"
            if task.time_remaining and done < total
            else ""
        )
        text = "; ".join(filter(None, [f"{label} {done:,} of {total:,}", left, detail]))
        self._line.update(task.id, total=total, completed=done, description=text)
        if self._line.disable and (done == total or time.monotonic() - self._logged_at > LINE_SECONDS):
            self._logged_at = time.monotonic()
            print(printable(text), file=sys.stderr, flush=True)

    def _end_line(self) -> None:
        for task in self._line.task_ids:
            self._line.stop()
            self._line.remove_task(task)
        self._label = ""
