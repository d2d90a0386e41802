"""Report a study. Each cell's parity check decides whether its lifts are shown."""

from contextlib import suppress
from dataclasses import replace

from pydantic import BaseModel, ValidationError

from fieldlift.analysis import files
from fieldlift.analysis.caveats import unfinished_stamps
from fieldlift.analysis.document import Report
from fieldlift.analysis.loading import NothingDone, Run
from fieldlift.analysis.study.cells import CellResults
from fieldlift.analysis.study.folder import CellRecord, StudyFolder, StudyRecord
from fieldlift.analysis.study.report import study_report
from fieldlift.config.model_settings import Strictness
from fieldlift.config.view import USUAL_VIEW, View, models_of
from fieldlift.errors import InputError, ParityNotMet
from fieldlift.field import BASELINE
from fieldlift.jobs.report.run import gate_report, load_run, write_loaded
from fieldlift.runs.folder import RunFolder
from fieldlift.runs.report_folder import PAGE


def write_study_report(
    folder: StudyFolder,
    allow_unverified: bool = False,
    strictness: Strictness | None = None,
    view: View = USUAL_VIEW,
) -> Report:
    """A cell that can't be reported has a row that says why, and the other cells are still reported."""
    record = folder.read()
    view = _with_saved_view(view, record, folder)
    files.clear_report(folder)
    cells = [
        _load_cell(cell, folder.cell(cell.name), allow_unverified, strictness, view) for cell in record.cells
    ]
    return files.write_files(folder.report, study_report(cells, record.left_out, view))


def _with_saved_view(given: View, record: StudyRecord, folder: StudyFolder) -> View:
    """The study file's view was checked when the study began, and one from flags is checked here."""
    if not given.model_fields_set:
        return record.view
    configs = []
    for cell in record.cells:
        with suppress(InputError):  # The cell has not begun, or its row will say what is wrong.
            configs.append(folder.cell(cell.name).manifest().config)
    arms = dict.fromkeys(arm for config in configs for arm in config.arms)
    models = dict.fromkeys(model for config in configs for model in models_of(config))
    view = given.over(record.view)
    view.check(arms, models, accepted=record.view)
    return view


def _load_cell(
    record: CellRecord, folder: RunFolder, allow_unverified: bool, strictness: Strictness | None, view: View
) -> CellResults:
    cell = CellResults(record.settings, folder.path, record.status, record.error)
    if record.status == "finished":
        cell.status = "unfinished"  # until its folder shows otherwise
    try:
        if not folder.existing_manifest():
            return cell
        run = load_run(folder, True, strictness, view)
        cell.parity = run.status.verdict_name(run.manifest.config)
        finished = not unfinished_stamps(run.manifest.config, run.results)
        if run.status.unmet and not allow_unverified and (finished or cell.parity == "failed"):
            gate_report(folder, False, strictness, list(run.results.arms), run.results.seeds)
        if not finished:
            return cell
        if not _page_agrees(run):
            write_cell_report(run)
        cell.take_results(run)
        cell.error = None  # It was finished or checked by another command since, or this report allows it.
    except NothingDone:
        pass
    except ParityNotMet as error:
        cell.status, cell.error = "parity-not-met", str(error)
    except InputError as error:
        cell.status, cell.error = "failed", str(error)
    return cell


def write_cell_report(run: Run) -> None:
    """A cell's page has the study's labels and prices, and its baseline if the cell has that arm."""
    view = _own_view(run)
    write_loaded(run if view == run.view else replace(run, view=view, sections={}))


def _own_view(run: Run) -> View:
    if run.view.baseline in run.results.arms:
        return run.view
    return run.view.model_copy(update={"baseline": BASELINE})


def _page_agrees(run: Run) -> bool:
    """Whether a cell's page exists, and presents its results as the study's page will."""
    try:
        written = _Written.model_validate_json((run.folder.report / "report.json").read_bytes())
    except (OSError, ValidationError):
        return False
    return (run.folder.report / PAGE).exists() and written.view.model_dump() == _own_view(run).model_dump()


class _Written(BaseModel):
    view: View


def require_parity(report: Report) -> None:
    """Raise ParityNotMet if this is a study's report, and it withholds a cell's lifts for that reason."""
    cells = report.data.get("cells", ())
    if withheld := sum(cell.get("status") == "parity-not-met" for cell in cells):
        raise ParityNotMet(
            f"Parity is not met in {withheld} of {len(cells)} cells, so their lifts are left out."
        )
