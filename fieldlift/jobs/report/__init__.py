"""Report the run, transfer or study that a folder holds."""

from functools import partial
from pathlib import Path

from fieldlift.analysis.document import Report
from fieldlift.analysis.study.folder import StudyFolder
from fieldlift.config.model_settings import Strictness
from fieldlift.config.view import USUAL_VIEW, View
from fieldlift.errors import InputError
from fieldlift.jobs.progress import ProgressReporter
from fieldlift.jobs.publish import published
from fieldlift.jobs.report.run import write_report
from fieldlift.jobs.report.study import write_study_report
from fieldlift.jobs.report.transfer import write_transfer_report
from fieldlift.runs.folder import RunFolder


def report(
    path: Path,
    allow_unverified: bool,
    strictness: Strictness | None,
    wandb: bool,
    reporter: ProgressReporter,
    view: View = USUAL_VIEW,
) -> Report:
    folder, study = RunFolder(path), StudyFolder(path)
    if study.record.exists():
        if wandb:
            raise InputError("--wandb sends a run, not a study. Give one of the runs in its cells/.")
        return write_study_report(study, allow_unverified, strictness, view)
    write = partial(write_report, folder, allow_unverified, strictness, view)
    if folder.transfer.exists():
        if view.model_fields_set:
            raise InputError("A baseline, labels and prices are for a run or a study, and not a transfer.")
        write = partial(write_transfer_report, folder, allow_unverified, strictness)
    return published(write, folder, wandb, reporter, retry="the same command")
