"""Check a run, a study or a transfer with no model, server or network.

All the work is done on a temporary copy, so that nothing is written in the folder itself.
"""

import json
import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from fieldlift.analysis.files import report_folder
from fieldlift.analysis.loading import NothingDone, load_results
from fieldlift.analysis.study.folder import StudyFolder
from fieldlift.config.view import USUAL_VIEW, View
from fieldlift.data.tables.cells import pluralize
from fieldlift.errors import FieldliftError, InputError, ParityNotMet, unknown
from fieldlift.executors.local import LOCAL
from fieldlift.jobs.progress import ProgressReporter
from fieldlift.jobs.report import report
from fieldlift.jobs.verify.code import NamedCode, check_copies, plugins_of_run
from fieldlift.jobs.verify.findings import Finding, Findings
from fieldlift.jobs.verify.replays import replay_run
from fieldlift.jobs.verify.report_files import DATA, compare_numbers, compare_reports, names_in
from fieldlift.parity.gate import parity_status
from fieldlift.runs.folder import DAMAGE, RunFolder
from fieldlift.runs.locking import refuse_links
from fieldlift.version import __version__

ABOUT_MODELS = (
    "Whether the logged replies came from the model, and what the run measured beside its episodes, such as "
    "its speed and the accuracy of a judge."
)


def verify(path: Path, code: NamedCode, reporter: ProgressReporter) -> Findings:
    if not (StudyFolder(path).record.exists() or RunFolder(path).transfer.exists()):
        RunFolder(path).manifest()  # This names a wrong path before anything is copied.
    refuse_links(path)
    with TemporaryDirectory(prefix="fieldlift-") as scratch:
        copy = Path(scratch).resolve() / path.resolve().name
        _copy(path, copy)
        return _Verification(path, copy, code.moved(path.resolve(), copy), reporter).run()


def _copy(source: Path, copy: Path) -> None:
    """Copy only the contents, since the folder may be read-only and its copy must not be."""
    copy.mkdir()
    for path in source.iterdir():
        if path.is_file():
            shutil.copyfile(path, copy / path.name)
        elif path.is_dir() and not path.is_symlink() and path.name != "set-aside":
            _copy(path, copy / path.name)


class _Verification:
    def __init__(self, original: Path, copy: Path, code: NamedCode, reporter: ProgressReporter) -> None:
        self._original = original
        self._copy = copy
        self._code = code
        self._reporter = reporter
        self._findings = Findings()
        self._versions: set[str | None] = set()  # of fieldlift, that played any of the runs

    def run(self) -> Findings:
        runs = _runs_in(self._copy)
        self._refuse_unused_code(runs)
        for done, run in enumerate(runs):
            self._reporter.progress("Verifying", done, len(runs))
            if self._add(run.path, self._check_run(run)):
                for nested in _reported_comparisons(run):
                    self._add(nested.path, self._check_logs(nested))
                self._add(run.path, self._check_report(run.path))
        if self._copy not in [run.path for run in runs]:
            self._add(self._copy, self._check_report(self._copy))
        return self._findings

    def _add(self, path: Path, found: Iterator[Finding]) -> bool:
        """Return whether none of the findings is a failure."""
        findings = self._findings.by_folder[path.relative_to(self._copy).as_posix()]
        try:
            findings.extend(found)
        except InputError as error:
            raise InputError(self._as_original(str(error))) from error
        findings[:] = [each._replace(text=self._as_original(each.text)) for each in findings]
        return all(each.result != "failed" for each in findings)

    def _as_original(self, text: str) -> str:
        return text.replace(str(self._copy), str(self._original))

    def _refuse_unused_code(self, runs: list[RunFolder]) -> None:
        used = set[str]()
        for run in runs:
            with suppress(InputError):
                used.update(plugins_of_run(run.manifest().config))
        for name in sorted(self._code.names - used):
            if not used:
                raise InputError(f"{self._original} has no plug-in. Drop --plugin.")
            raise unknown("plug-in in this folder", name, sorted(used))

    def _check_run(self, run: RunFolder) -> Iterator[Finding]:
        try:
            manifest = run.manifest()
            config = manifest.config
            results = load_results(run)
            status = parity_status(run, manifest, None, list(results.arms), results.seeds)
            shown_as = self._original / run.path.relative_to(self._copy)
            yield from check_copies(run, config, shown_as, self._code)
        except NothingDone:
            yield Finding("not_checked", "The run has no result yet.")
            return
        except InputError as error:
            yield Finding("failed", str(error))
            return
        self._versions.update(launch.machine.get("fieldlift") for launch in manifest.launches)
        if status.unmet:
            yield Finding("failed", f"The run's own checks do not hold: {status.reason()}.")
        elif status.unreplayed:
            arms = ", ".join(status.unreplayed)
            yield Finding(
                "not_checked", f"The digests of the logs of {arms}: the folder does not record them."
            )
        else:
            yield Finding("checked", "The logs have the digests that the run recorded when it ended.")
        yield from self._check_logs(run)
        if not config.scripted or config.separate_models:
            stored = f" The run's own parity check says: {status.parity.overall}." if status.parity else ""
            yield Finding("not_checked", f"{ABOUT_MODELS}{stored}")
        if faults := len(results.faults):
            count = pluralize(faults, "episode")
            yield Finding("not_checked", f"The faults in {count}, whose tasks the report leaves out.")
        yield from (Finding("not_checked", warning) for warning in run.migration_warnings())

    def _check_logs(self, run: RunFolder) -> Iterator[Finding]:
        yield from LOCAL.call(replay_run, run.path, self._code, log=None)

    def _check_report(self, path: Path) -> Iterator[Finding]:
        stored = self._original / path.relative_to(self._copy) / "report"
        fresh = path / "report"
        if not names_in(stored):
            if path == self._copy:
                yield Finding("not_checked", "The report: the folder has none. `fieldlift report` writes it.")
            return
        try:
            report_folder(fresh).clear()
            report(path, False, None, False, self._reporter, _view_of(stored, path))
        except (ParityNotMet, InputError) as error:
            yield Finding("failed", f"The folder has a report, but its logs give none. {error}")
            return
        version = report_folder(stored).version()
        if version and version != __version__ and version in self._versions:
            yield from compare_numbers(stored, fresh, version)
        else:
            yield from compare_reports(stored, fresh)


def _runs_in(path: Path) -> list[RunFolder]:
    study = StudyFolder(path)
    if study.record.exists():
        cells = [study.cell(cell.name) for cell in study.read().cells]
        return [cell for cell in cells if (cell.path / "run.json").exists()]
    if RunFolder(path).transfer.exists():
        return [RunFolder(file.parent) for file in sorted(path.glob("*/*/run.json"))]
    return [RunFolder(path)]


def _reported_comparisons(run: RunFolder) -> Iterator[RunFolder]:
    """Yield the scripted agents' runs whose results the report may show."""
    for nested in map(RunFolder, (run.lookup, run.floor)):
        with suppress(FieldliftError):
            manifest = nested.existing_manifest()
            if manifest and not parity_status(nested, manifest).unmet:
                yield nested


def _view_of(stored: Path, path: Path) -> View:
    """Return the baseline, the labels and the prices that the stored report was asked for with."""
    try:
        recorded = json.loads((stored / DATA).read_bytes()).get("view") if (stored / DATA).is_file() else None
    except DAMAGE as error:
        raise InputError(f"{stored / DATA} is damaged.") from error
    if recorded is None:
        return USUAL_VIEW
    view = View.read(recorded, DATA)
    study = StudyFolder(path)
    unasked = study.read().view if study.record.exists() else USUAL_VIEW
    return USUAL_VIEW if view.model_dump() == unasked.model_dump() else view
