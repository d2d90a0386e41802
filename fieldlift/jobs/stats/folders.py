"""Read fieldlift's own run and study folders as a log. It has an export's columns, and so its intervals."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from fieldlift.analysis.caveats import stamps_for, unfinished_stamps
from fieldlift.analysis.export.rows import episode_rows
from fieldlift.analysis.loading import NothingDone, load_results
from fieldlift.analysis.study.folder import StudyFolder
from fieldlift.analysis.wording import metric_label
from fieldlift.data.logs.columns import OF_EXPORTS, REPORTED
from fieldlift.data.logs.files.keeping import Wanted
from fieldlift.data.logs.files.sources import Source, distinct_names
from fieldlift.data.tables.cells import Row, as_cell
from fieldlift.data.tables.table import Table
from fieldlift.envs.profile import SUCCESS
from fieldlift.errors import InputError, ParityNotMet
from fieldlift.parity.gate import pass_gate
from fieldlift.runs.folder import RunFolder

RUN = "folder"  # the column that tells several runs apart
COLUMNS = ("arm", *sorted(OF_EXPORTS), "success", "stamps")


def table_of_folders(sources: Sequence[Source], wanted: Wanted) -> tuple[Table, Wanted]:
    """Each run is analysed apart from the others. Return the table, and the columns to read it by."""
    for source in sources:
        _check_folder(source)
    paths = [source.path for source in sources]
    header = [RUN, *COLUMNS]
    header += dict.fromkeys(name for name in wanted.names if name not in header)
    rows: list[Row] = []
    notes: list[str] = []
    texts: dict[str, str] = {}  # Equal cells share their memory.
    known = set(header[: len(COLUMNS) + 1])
    for name, path in zip(distinct_names(paths), paths, strict=True):
        for row in _rows_of_folder(path, name, len(paths) > 1, notes):
            known.update(row)
            cells = (str(as_cell(row.get(heading))) for heading in header)
            rows.append(Row(len(rows) + 1, [texts.setdefault(cell, cell) for cell in cells]))
    if not rows:
        raise NothingDone(" ".join(["The study has no finished cell.", *notes]))
    if unknown := [name for name in header if name not in known]:
        raise InputError(f"A run has no column {unknown[0]!r}. It has: {', '.join(sorted(known))}.")
    is_several = len(paths) > 1 or StudyFolder(paths[0]).record.exists()
    by = dict.fromkeys([RUN, *wanted.by] if is_several else wanted.by)
    return Table(header, rows, [], notes), replace(wanted, by=list(by))


def _check_folder(source: Source) -> None:
    path = source.path
    if not path.is_dir():
        raise InputError(f"{path} is not a folder. Give only files, or only run and study folders.")
    if not any((path / name).exists() for name in ("run.json", "study.json", "transfer.json")):
        arm = source.arm or "ARM"
        raise InputError(
            f"{path} is not a run's or a study's folder. Name the files in it, as in '{arm}={path}/*.eval' "
            f"or '{arm}={path}/**/samples_*.jsonl'."
        )
    if source.arm:
        raise InputError(
            f"The arms of {path} have their own names, so drop {source.arm}=. To compare two runs, use "
            "`fieldlift report` with both folders."
        )


def _rows_of_folder(
    path: Path, name: str, is_among_others: bool, notes: list[str]
) -> Iterator[dict[str, Any]]:
    study = StudyFolder(path)
    if not study.record.exists():
        yield from _rows_of_run(RunFolder(path), name, notes, must_be_finished=False)
        return
    for cell in study.read().cells:
        label = f"{name}/{cell.name}" if is_among_others else cell.name
        try:
            yield from _rows_of_run(study.cell(cell.name), label, notes, must_be_finished=True)
        except NothingDone:
            notes.append(f"Left out the cell {label}, which is unfinished.")
        except ParityNotMet:
            notes.append(f"Left out the cell {label}, whose parity is not met.")


def _rows_of_run(
    folder: RunFolder, name: str, notes: list[str], must_be_finished: bool
) -> Iterator[dict[str, Any]]:
    """As in a report, no lift is given without parity."""
    if must_be_finished and not folder.existing_manifest():
        raise NothingDone
    manifest = folder.manifest()
    config = manifest.config
    results = load_results(folder)
    if must_be_finished and unfinished_stamps(config, results):
        raise NothingDone
    status = pass_gate(folder, False, None, list(results.arms), results.seeds)
    stamps = " ".join(stamps_for(manifest, results, status))
    if results.metric != SUCCESS:
        notes.append(f"As in its report, {name} is scored by {metric_label(results.metric)}.")
    for row in episode_rows(folder, results, config.streams):
        if row[REPORTED]:
            is_scored = results.metric != SUCCESS and row["score"] is not None
            yield row | {RUN: name, "stamps": stamps, "success": row["score" if is_scored else "success"]}
