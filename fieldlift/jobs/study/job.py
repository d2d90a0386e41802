"""Run a study's cells. A model plays all of its cells before any is checked, so that it is loaded once."""

import threading
from collections import deque
from collections.abc import Callable, Hashable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

from fieldlift.analysis.document import Report
from fieldlift.analysis.files import clear_report
from fieldlift.analysis.study.folder import StudyFolder, StudyRecord
from fieldlift.config.study import Study
from fieldlift.errors import FieldliftError, ParityNotMet, described
from fieldlift.executors.local import Executor
from fieldlift.executors.ray_setup import executor_at
from fieldlift.jobs.complete import complete
from fieldlift.jobs.progress import ProgressReporter
from fieldlift.jobs.report.run import load_run
from fieldlift.jobs.report.study import require_parity, write_cell_report, write_study_report
from fieldlift.jobs.study.checking import CheckedCell, check_cells, in_loading_order
from fieldlift.jobs.study.matching import record_of
from fieldlift.jobs.study.progress import StudyProgress
from fieldlift.models.server import backoff
from fieldlift.models.server.failures import Outage, Unreachable
from fieldlift.runs.locking import locked

RECONNECT_SECONDS = 120


def run_study(
    study: Study,
    out: Path,
    reporter: ProgressReporter,
    allow_unverified: bool = False,
    ray: str | None = None,
    redo: Sequence[str] = (),
) -> Report:
    """A cell that fails is reported as such. `require_success` then raises the error."""
    folder = StudyFolder(out)
    record = record_of(study, folder)
    with executor_at(ray, reporter.say) as executor:
        cells = check_cells(study, record, folder, reporter, executor, redo)
        with locked(folder.path):
            waiting = []
            for cell in cells:
                if cell.is_done():
                    cell.record.status = "finished"
                else:
                    cell.record.finished_with = None
                    waiting.append(cell)
            clear_report(folder)
            folder.write(record)
            reporter.say(f"Study folder: {folder.path}")
            if done := len(cells) - len(waiting):
                reporter.say(f"{done} of {len(cells)} cells are already done.")
            if waiting:
                _Runner(folder, record, waiting, reporter, allow_unverified).run(executor)
            if all(cell.status == "finished" for cell in record.cells):
                for finished in record.cells:
                    finished.redone = None
                folder.write(record)
            return _with_failures(write_study_report(folder, allow_unverified), record)


def _with_failures(report: Report, record: StudyRecord) -> Report:
    """A cell that failed before its folder changed still has its earlier results, which look finished."""
    for shown, cell in zip(report.data["cells"], record.cells, strict=True):
        if cell.status == "failed":
            shown["error"] = shown["error"] or cell.error
    return report


def require_success(report: Report) -> None:
    cells = report.data["cells"]
    if failed := sum(cell["status"] != "parity-not-met" and bool(cell["error"]) for cell in cells):
        raise FieldliftError(
            f"{failed} of {len(cells)} cells failed. The warnings above say why. Give the same command to "
            "resume them."
        )
    require_parity(report)


class _Runner:
    def __init__(
        self,
        folder: StudyFolder,
        record: StudyRecord,
        cells: Sequence[CheckedCell],
        reporter: ProgressReporter,
        allow_unverified: bool,
    ) -> None:
        self._folder, self._record, self._allow_unverified = folder, record, allow_unverified
        self._waiting = deque(in_loading_order(cells))
        self._progress = StudyProgress(reporter, len(record.cells), len(cells))
        self._passed_early = set[Hashable]()  # engines
        self._to_retry: list[CheckedCell] = []  # cells that failed because their server was down
        self._retry_deadline: float | None = None  # set when the study begins to retry them
        self._lock = threading.Lock()  # for the queue, study.json and Matplotlib

    def run(self, executor: Executor) -> None:
        self._run_each_once(executor)
        self._retry_deadline = backoff.now() + backoff.PATIENCE
        with closing(executor):
            for cell in self._to_retry:
                if self._attempt(self._retry, cell, executor):
                    self._retry_deadline = backoff.now() + backoff.PATIENCE

    def _run_each_once(self, executor: Executor) -> None:
        shares = executor.split(len(self._waiting))
        if len(shares) == 1:
            self._work(shares[0])
            return
        self._progress.parallel = True
        with ThreadPoolExecutor(len(shares)) as threads:
            try:
                list(threads.map(self._work, shares))
            finally:
                self._progress.interrupted = True
                for share in shares:
                    share.interrupt()

    def _work(self, executor: Executor) -> None:
        with closing(executor):
            while cell := self._next():
                played = []
                while cell:
                    if not cell.loads_engine or self._attempt(self._play, cell, executor):
                        played.append(cell)
                    cell = self._next(cell.weights) if cell.loads_engine else None
                for each in played:
                    self._attempt(self._finish, each, executor)

    def _next(self, weights: Hashable = None) -> CheckedCell | None:
        """Take the next cell, but if `weights` is given, only if it has those."""
        with self._lock:
            wanted = self._waiting and weights in (None, self._waiting[0].weights)
            return self._waiting.popleft() if wanted else None

    def _play(self, cell: CheckedCell, executor: Executor) -> None:
        """The early parity check reloads the engine, so one pass stands for the engine's other cells.

        A cell logs the same bytes as that run alone, unless it skips the check. Its first tasks are then
        batched differently, so a real model's scores can differ in their last digits.
        """
        vouched = cell.engine in self._passed_early and cell.asked.early_parity is None
        reporter = self._progress.begin(cell, "playing its tasks")
        self._complete(cell, reporter, executor, vouched or self._allow_unverified, play_only=True)
        if cell.folder.manifest().passed_early:
            self._passed_early.add(cell.engine)

    def _finish(self, cell: CheckedCell, executor: Executor) -> None:
        """A cell that has no engine to keep loaded is played here too."""
        reporter = self._progress.begin(cell, "checking it" if cell.loads_engine else "running it")
        self._complete(cell, reporter, executor, self._allow_unverified, play_only=False)
        with self._lock:
            write_cell_report(load_run(cell.folder, self._allow_unverified, None, self._record.view))
            cell.record.status = "finished"
            cell.record.finished_with = cell.digest
            cell.record.error = None
            self._folder.write(self._record)
        self._progress.end(cell, "is done.")

    def _complete(
        self,
        cell: CheckedCell,
        reporter: ProgressReporter,
        executor: Executor,
        skip_early: bool,
        play_only: bool,
    ) -> None:
        redo = cell.left_to_redo
        complete(
            cell.asked, cell.fields, cell.folder, reporter, executor, skip_early, redo, play_only=play_only
        )
        if redo:
            with self._lock:
                cell.record.redone = cell.redo_mark
                self._folder.write(self._record)

    def _retry(self, cell: CheckedCell, executor: Executor) -> None:
        """A run soon gives up on an address where nothing answers, but this one passed the study's check."""
        assert self._retry_deadline is not None
        while True:
            try:
                return self._finish(cell, executor)
            except Unreachable:
                if cell.asked.retries is not None or backoff.now() >= self._retry_deadline:
                    raise
            self._progress.say(f"Waiting for the server (next try in {backoff.duration(RECONNECT_SECONDS)}).")
            backoff.sleep_until(backoff.now() + RECONNECT_SECONDS)

    def _attempt(
        self, step: Callable[[CheckedCell, Executor], None], cell: CheckedCell, executor: Executor
    ) -> bool:
        try:
            step(cell, executor)
        except OSError:  # such as a full disk, which would fail every cell
            raise
        except Exception as error:
            text = str(error) if isinstance(error, FieldliftError) else f"It failed {described(error)}."
            with self._lock:
                cell.record.status = "parity-not-met" if isinstance(error, ParityNotMet) else "failed"
                cell.record.error = text
                self._folder.write(self._record)
            if isinstance(error, Outage | Unreachable) and self._retry_deadline is None:
                self._to_retry.append(cell)
                self._progress.tell(cell, f"is tried again at the end of the study. {text}")
            else:
                self._progress.end(cell, f"has no result, and the study goes on. {text}")
            return False
        return True
