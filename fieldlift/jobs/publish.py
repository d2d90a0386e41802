"""Send a report to Weights & Biases. Any failure to do so is only a warning."""

from collections.abc import Callable
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

from fieldlift.analysis.document import Report
from fieldlift.analysis.tracking import track
from fieldlift.errors import FieldliftError, InputError, ParityNotMet, missing_extra
from fieldlift.executors.child import in_child
from fieldlift.field.portable import render
from fieldlift.jobs.export import fields_of
from fieldlift.jobs.progress import ProgressReporter
from fieldlift.parity.gate import parity_status
from fieldlift.runs.folder import RunFolder


def published(
    job: Callable[[], Report], folder: RunFolder, wandb: bool, reporter: ProgressReporter, retry: str
) -> Report:
    """Run a job that returns a report, and send it. If parity withholds it, send only the parity result.

    `retry` names the command that would send the same report.
    """
    if wandb and not find_spec("wandb"):
        reporter.say(f"Warning: {missing_extra('--wandb', 'wandb')}. Then use {retry}.")
        wandb = False
    if wandb and folder.transfer.exists():
        raise InputError("--wandb sends a run, not a transfer. Give one of the runs in its readers/.")
    try:
        report = job()
    except ParityNotMet:
        if wandb:
            _send(folder, None, reporter, retry)
        raise
    if wandb:
        _send(folder, report, reporter, retry)
    return report


def _send(folder: RunFolder, report: Report | None, reporter: ProgressReporter, retry: str) -> None:
    reporter.say("Sending the run to Weights & Biases.")
    try:
        manifest, fields = folder.manifest(), {}
        for arm in report.data["arms"] if report else ():
            with suppress(InputError):  # the arm has no field or is not finished
                fields[arm] = render(fields_of(folder, arm), Path())
        verdict = parity_status(folder, manifest).verdict_name(manifest.config)
        data = report.data if report else None
        (where,) = in_child(track, folder, verdict, data, fields, log=folder.engine_log)
        reporter.say(f"Weights & Biases: {where}")
    except (FieldliftError, OSError) as error:
        reporter.say(
            f"Warning: the run didn't reach Weights & Biases. {error} The run folder is intact. Try again "
            f"with {retry}."
        )
