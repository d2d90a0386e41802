"""Check every cell of a study before any runs, and give each its folder."""

import hashlib
import shlex
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

from fieldlift.analysis.study.folder import CellRecord, StudyFolder, StudyRecord
from fieldlift.config.config import Config
from fieldlift.config.study import Cell, Study
from fieldlift.errors import FieldliftError, InputError
from fieldlift.executors.local import Executor
from fieldlift.jobs.complete import plan, refuse_changed_inputs
from fieldlift.jobs.progress import ProgressReporter
from fieldlift.jobs.run import with_field
from fieldlift.models.registry import backend_for
from fieldlift.parity.gate import parity_status
from fieldlift.runs.folder import RunFolder
from fieldlift.runs.starting_fields import Fields


@dataclass(frozen=True)
class CheckedCell:
    number: int  # its place in the grid, from 1
    label: str
    record: CellRecord
    folder: RunFolder
    asked: Config
    fields: Fields
    digest: str  # of its settings, with those that were chosen automatically
    weights: Hashable  # These two are equal for cells that can share a loaded reference, or a loaded engine.
    engine: Hashable

    @property
    def loads_engine(self) -> bool:
        return not (self.asked.scripted or self.asked.served)

    def is_done(self) -> bool:
        """Whether an earlier command finished it with these settings, and its logs still pass the check."""
        if self.record.finished_with != self.digest or not (manifest := self.folder.existing_manifest()):
            return False
        status = parity_status(self.folder, manifest)
        return not (status.unmet or status.unreplayed or manifest.redoing)


class _Quiet:
    """A cell's notes are given when it runs. Before that, only a warning is worth giving, and only once."""

    def __init__(self, reporter: ProgressReporter) -> None:
        self.command, self._reporter, self._said = reporter.command, reporter, set[str]()

    def say(self, text: str) -> None:
        if text.startswith("Warning") and text not in self._said:
            self._said.add(text)
            self._reporter.say(text)

    def progress(self, label: str, done: int, total: int, detail: str = "") -> None: ...


def record_of(study: Study, folder: StudyFolder) -> StudyRecord:
    """Match the grid's cells with those that the folder already has."""
    before = folder.read()
    earlier = {old.name: old for old in (*before.cells, *before.left_out)}
    cells = []
    for cell in study.cells:
        candidates = sorted(earlier.values(), key=lambda old: old.settings != cell.settings)
        old = next((old for old in candidates if _continues(cell, old, folder)), None)
        name, digest = (earlier.pop(old.name).name, old.finished_with) if old else (cell.name, None)
        cells.append(CellRecord(name=name, settings=dict(cell.settings), finished_with=digest))
    if len({cell.name for cell in cells}) < len(cells):
        raise InputError(f"The grid's keys have changed too much to extend {folder.path}. Give a new --out.")
    names = {cell.name for cell in cells}
    begun = [old for old in earlier.values() if old.name not in names and folder.cell(old.name).path.exists()]
    return StudyRecord(cells=cells, left_out=begun)


def _continues(cell: Cell, old: CellRecord, folder: StudyFolder) -> bool:
    """If a setting has moved into the grid or out of it, the run that has its value is still this cell's."""
    if any(cell.settings.get(key, value) != value for key, value in old.settings.items()):
        return False
    if not (moved := cell.settings.keys() ^ old.settings.keys()):
        return True
    manifest = folder.cell(old.name).existing_manifest()
    return bool(
        manifest and manifest.config.model_dump(include=moved) == cell.config.model_dump(include=moved)
    )


def check_cells(
    study: Study, record: StudyRecord, folder: StudyFolder, reporter: ProgressReporter, executor: Executor
) -> list[CheckedCell]:
    """Raise one error that names every cell that can't run. This changes no run."""
    checked, problems, quiet = [], dict[str, list[str]](), _Quiet(reporter)
    for number, (cell, own) in enumerate(zip(study.cells, record.cells, strict=True), 1):
        reporter.progress("Cells checked", number - 1, len(study.cells))
        run = folder.cell(own.name)
        try:
            asked, fields = with_field(cell.config, quiet)
            resolved, manifest = plan(asked, fields, run, quiet, executor)
            if own.finished_with:
                refuse_changed_inputs(run, resolved.config, quiet, executor)
        except InputError as error:
            where = f" That flag is for: fieldlift ablate {shlex.quote(str(run.path))} --plugin FILE.py:Name"
            problems.setdefault(f"{error}{where if '--redo' in str(error) else ''}", []).append(cell.label)
            continue
        except FieldliftError as error:
            raise FieldliftError(f"No cell was run. In the cell with {cell.label}: {error}") from error
        config = manifest.config
        if len(config.streams) > len(resolved.config.streams):
            quiet.say(
                "Warning: Some cells have seeds or arms that the study no longer names. They keep them."
            )
        backend, digest = backend_for(config), hashlib.sha256(config.model_dump_json().encode()).hexdigest()
        keys = backend.weights_key(), backend.engine_key()
        checked.append(CheckedCell(number, cell.label, own, run, asked, fields, digest, *keys))
    reporter.progress("Cells checked", len(study.cells), len(study.cells))
    if problems:
        raise InputError(_listed(problems, len(study.cells)))
    return checked


def _listed(problems: dict[str, list[str]], cells: int) -> str:
    count = sum(map(len, problems.values()))
    lines = [f"- With {'; '.join(labels)}: {problem}" for problem, labels in problems.items()]
    advice = "Fix them, or leave them out with skip = true under [[cells]]."
    return "\n".join([f"No cell was run, because {count} of the {cells} can't be. {advice}", *lines])


def in_loading_order(cells: Sequence[CheckedCell]) -> list[CheckedCell]:
    """Bring together the cells that share weights, and among them those that share an engine."""
    weights, engines = [cell.weights for cell in cells], [cell.engine for cell in cells]
    return sorted(cells, key=lambda cell: (weights.index(cell.weights), engines.index(cell.engine)))
