"""Report the progress of a study's cells, several of which may run at once."""

import threading

from fieldlift.jobs.progress import ProgressReporter
from fieldlift.jobs.study.checking import CheckedCell


class StudyProgress:
    def __init__(self, reporter: ProgressReporter, cells: int, to_run: int) -> None:
        self.reporter, self._cells, self._to_run, self._ended = reporter, cells, to_run, 0
        self.parallel = self.interrupted = False
        self._lock = threading.Lock()

    def begin(self, cell: CheckedCell, doing: str) -> ProgressReporter:
        self.say(f"Cell {cell.number} of {self._cells} ({cell.label}): {doing}.")
        return _CellProgress(self, cell.number) if self.parallel else self.reporter

    def end(self, cell: CheckedCell, outcome: str) -> None:
        with self._lock:
            self._ended += 1
        self.tell(cell, outcome)

    def tell(self, cell: CheckedCell, news: str) -> None:
        self.say(f"Cell {cell.number} of {self._cells} {news}")

    def say(self, text: str) -> None:
        with self._lock:
            self._stop_if_interrupted()
            self.reporter.say(text)

    def show(self, detail: str) -> None:
        with self._lock:
            self._stop_if_interrupted()
            self.reporter.progress("Cells", self._ended, self._to_run, detail)

    def _stop_if_interrupted(self) -> None:
        """Only the main thread receives Ctrl-C."""
        if self.interrupted:
            raise KeyboardInterrupt


class _CellProgress:
    """Cells that run at once share one progress line, and each of their messages names its cell."""

    def __init__(self, study: StudyProgress, number: int) -> None:
        self.command, self._study, self._number = study.reporter.command, study, number

    def say(self, text: str) -> None:
        self._study.say(f"Cell {self._number}: {text}")

    def progress(self, label: str, done: int, total: int, detail: str = "") -> None:
        self._study.show(f"cell {self._number}: {label.lower()} {done:,} of {total:,}")
