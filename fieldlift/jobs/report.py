"""Report a run, a transfer or a study, if its parity check allows it."""

import shlex
from collections.abc import Iterable
from pathlib import Path

from fieldlift.analysis import files
from fieldlift.analysis.caveats import unfinished_stamps
from fieldlift.analysis.document import Report
from fieldlift.analysis.loading import NothingDone, Run, load_results
from fieldlift.analysis.render.browser import browser_of
from fieldlift.analysis.render.markdown import document_markdown
from fieldlift.analysis.render.terminal import summary_text
from fieldlift.analysis.report import run_report
from fieldlift.analysis.stats.results import Results
from fieldlift.analysis.study.cells import CellResults
from fieldlift.analysis.study.folder import CellRecord, StudyFolder
from fieldlift.analysis.study.report import study_report
from fieldlift.analysis.transfer.plan import read_plan, reader_run, writer_run
from fieldlift.analysis.transfer.report import transfer_report
from fieldlift.analysis.transfer.results import transfer_results
from fieldlift.config.model_settings import Strictness
from fieldlift.errors import InputError, ParityNotMet
from fieldlift.field.arms.arm import Arm
from fieldlift.jobs.progress import ProgressReporter
from fieldlift.jobs.publish import published
from fieldlift.parity.gate import ParityStatus, parity_status, pass_gate
from fieldlift.runs.folder import RunFolder


def report(
    path: Path, allow_unverified: bool, strictness: Strictness | None, wandb: bool, reporter: ProgressReporter
) -> Report:
    folder, study = RunFolder(path), StudyFolder(path)
    if study.record.exists():
        if wandb:
            raise InputError("--wandb sends a run, not a study. Give one of the runs in its cells/.")
        return write_study_report(study, allow_unverified, strictness)
    write = write_transfer_report if folder.transfer.exists() else write_report
    return published(lambda: write(folder, allow_unverified, strictness), folder, wandb, reporter)


def write_report(
    folder: RunFolder, allow_unverified: bool = False, strictness: Strictness | None = None
) -> Report:
    run = _load_run(folder, allow_unverified, strictness)
    report, browser = run_report(run), browser_of(folder, run.results)
    files.clear_report(folder)
    return files.write_files(folder.report, report, browser)


def _load_run(folder: RunFolder, allow_unverified: bool, strictness: Strictness | None) -> Run:
    manifest = folder.manifest()
    results = load_results(folder)
    status = _pass_gate(folder, allow_unverified, strictness, list(results.arms), results.seeds)
    lookup = _nested(folder.lookup, results, results.seeds, allow_unverified)
    floor = _nested(folder.floor, results, None, allow_unverified)
    return Run(folder, manifest, results, status, folder.fields(manifest), lookup, floor)


def write_transfer_report(
    folder: RunFolder, allow_unverified: bool = False, strictness: Strictness | None = None
) -> Report:
    plan = read_plan(folder)
    if not (plan.columns and all(reader_run(folder, name).existing_manifest() for name in plan.readers)):
        raise InputError(f"The transfer in {folder.path} is unfinished. Run the same command again.")
    runs = {f"writer {name}": writer_run(folder, name) for name in plan.writers}
    runs |= {f"reader {name}": reader_run(folder, name) for name in plan.readers}
    try:
        statuses = {role: _pass_gate(run, allow_unverified, strictness) for role, run in runs.items()}
    except ParityNotMet:
        files.clear_report(folder)
        raise
    manifests = {role: run.manifest() for role, run in runs.items()}
    report = transfer_report(transfer_results(folder, plan, statuses), manifests)
    files.clear_report(folder)
    return files.write_files(folder.report, report)


def write_study_report(
    folder: StudyFolder, allow_unverified: bool = False, strictness: Strictness | None = None
) -> Report:
    """A cell that can't be reported has a row that says why, and the other cells are still reported."""
    record = folder.read()
    files.clear_report(folder)
    cells = [_load_cell(cell, folder.cell(cell.name), allow_unverified, strictness) for cell in record.cells]
    return files.write_files(folder.report, study_report(cells, record.left_out))


def _load_cell(
    record: CellRecord, folder: RunFolder, allow_unverified: bool, strictness: Strictness | None
) -> CellResults:
    cell = CellResults(record.settings, folder.path, record.status, record.error)
    if record.status == "finished":
        cell.status = "unfinished"  # until its folder shows otherwise
    try:
        if not folder.existing_manifest():
            return cell
        run = _load_run(folder, True, strictness)
        cell.parity = run.status.verdict_name(run.manifest.config)
        finished = not unfinished_stamps(run.manifest.config, run.results)
        if run.status.unmet and not allow_unverified and (finished or cell.parity == "failed"):
            _pass_gate(folder, False, strictness, list(run.results.arms), run.results.seeds)
        if not finished:
            return cell
        if not (folder.report / files.PAGE).exists():
            write_report(folder, allow_unverified, strictness)
        cell.take_results(run)
        cell.error = None  # It was finished or checked by another command since, or this report allows it.
    except NothingDone:
        pass
    except ParityNotMet as error:
        cell.status, cell.error = "parity-not-met", str(error)
    except InputError as error:
        cell.status, cell.error = "failed", str(error)
    return cell


def require_parity(report: Report) -> None:
    """Raise ParityNotMet if this is a study's report, and it withholds a cell's lifts for that reason."""
    cells = report.data.get("cells", ())
    if withheld := sum(cell.get("status") == "parity-not-met" for cell in cells):
        raise ParityNotMet(
            f"Parity is not met in {withheld} of {len(cells)} cells, so their lifts are left out."
        )


def for_terminal(report: Report, as_json: bool, summary: bool = False) -> str:
    """Return the JSON, the one-screen summary or the full text. Both texts end with where to find more."""
    if as_json:
        return files.as_json(report)
    text = summary_text(report.document) if summary else document_markdown(report.document)
    figures = [Path(path) for path in report.data.get("figures", []) if path.endswith(".png")]
    if not figures:
        return text
    folder = figures[0].parent
    if summary:
        more = [f"The full report: fieldlift report {shlex.quote(str(folder.parent))}"]
    else:
        more = ["", "Figures, each also as SVG:", *(f"- {path}" for path in figures), ""]
    return "\n".join([text, *more, f"The page to share: {folder / files.PAGE}"])


def _pass_gate(
    folder: RunFolder,
    allow_unverified: bool,
    strictness: Strictness | None,
    arms: Iterable[Arm] = (),
    seeds: Iterable[int] = (),
) -> ParityStatus:
    """Also remove an earlier report, if the run's own parity setting no longer allows it."""
    try:
        return pass_gate(folder, allow_unverified, strictness, arms, seeds)
    except ParityNotMet:
        if parity_status(folder, folder.manifest(), None, arms, seeds).unmet:
            files.clear_report(folder)
        raise


def _nested(path: Path, results: Results, seeds: list[int] | None, allow_unverified: bool) -> Results | None:
    """Return a scripted agent's results, if they cover the reported tasks, and any seeds that are given."""
    nested = RunFolder(path)
    try:
        found = load_results(nested) if nested.existing_manifest() else None
    except NothingDone:
        return None
    if not found or found.tasks != results.tasks or seeds not in (None, found.seeds):
        return None
    pass_gate(nested, allow_unverified, None, found.arms, found.seeds)
    return found
