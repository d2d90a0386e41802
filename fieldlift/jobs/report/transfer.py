"""Report a transfer, if the parity checks of all its runs allow it."""

from fieldlift.analysis import files
from fieldlift.analysis.document import Report
from fieldlift.analysis.transfer.plan import read_plan, reader_run, writer_run
from fieldlift.analysis.transfer.report import transfer_report
from fieldlift.analysis.transfer.results import transfer_results
from fieldlift.config.model_settings import Strictness
from fieldlift.errors import InputError, ParityNotMet
from fieldlift.jobs.report.run import gate_report
from fieldlift.runs.folder import RunFolder


def write_transfer_report(
    folder: RunFolder, allow_unverified: bool = False, strictness: Strictness | None = None
) -> Report:
    plan = read_plan(folder)
    if not (plan.columns and all(reader_run(folder, name).existing_manifest() for name in plan.readers)):
        raise InputError(f"The transfer in {folder.path} is unfinished. Give its own command again.")
    runs = {f"writer {name}": writer_run(folder, name) for name in plan.writers}
    runs |= {f"reader {name}": reader_run(folder, name) for name in plan.readers}
    try:
        statuses = {role: gate_report(run, allow_unverified, strictness) for role, run in runs.items()}
    except ParityNotMet:
        files.clear_report(folder)
        raise
    manifests = {role: run.manifest() for role, run in runs.items()}
    report = transfer_report(transfer_results(folder, plan, statuses), manifests)
    files.clear_report(folder)
    return files.write_files(folder.report, report)
