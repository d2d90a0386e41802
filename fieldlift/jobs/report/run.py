"""Report one run, if its parity check allows it."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from fieldlift.analysis import files
from fieldlift.analysis.document import Report
from fieldlift.analysis.loading import Run, load_results
from fieldlift.analysis.render.browser import browser_of
from fieldlift.analysis.report import run_report
from fieldlift.analysis.stats.results import Results
from fieldlift.analysis.study.folder import study_page_from
from fieldlift.config.model_settings import Strictness
from fieldlift.config.view import USUAL_VIEW, View, models_of
from fieldlift.errors import FieldliftError, ParityNotMet
from fieldlift.field.arms.arm import Arm
from fieldlift.parity.gate import ParityStatus, parity_status, pass_gate
from fieldlift.runs.folder import RunFolder


def write_report(
    folder: RunFolder,
    allow_unverified: bool = False,
    strictness: Strictness | None = None,
    view: View = USUAL_VIEW,
) -> Report:
    run = load_run(folder, allow_unverified, strictness, view)
    view.check(run.results.arms, models_of(run.manifest.config))
    return write_loaded(run)


def write_loaded(run: Run) -> Report:
    folder = run.folder
    report = run_report(run, study_page_from(folder))
    browser = browser_of(folder, run.results, report.document, run.view.baseline)
    files.clear_report(folder)
    return files.write_files(folder.report, report, browser)


def load_run(
    folder: RunFolder, allow_unverified: bool, strictness: Strictness | None, view: View = USUAL_VIEW
) -> Run:
    manifest = folder.manifest()
    results = load_results(folder)
    results = replace(results, arms={view.labelled(arm): each for arm, each in results.arms.items()})
    status = gate_report(folder, allow_unverified, strictness, list(results.arms), results.seeds)
    lookup = _nested(folder.lookup, results, results.seeds, allow_unverified)
    floor = _nested(folder.floor, results, None, allow_unverified)
    return Run(folder, manifest, results, status, folder.fields(manifest), lookup, floor, view)


def gate_report(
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
    """Return a scripted agent's results, if they cover the reported tasks, and any seeds that are given.

    No lift depends on them, so they are left out if they are damaged or fail their replay.
    """
    nested = RunFolder(path)
    try:
        if not nested.existing_manifest():
            return None
        found = load_results(nested)
        pass_gate(nested, allow_unverified, None, found.arms, found.seeds)
    except FieldliftError:
        return None
    return found if found.tasks == results.tasks and seeds in (None, found.seeds) else None
