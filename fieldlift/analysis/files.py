"""Write a report's files, and remove them when the report is no longer valid."""

from dataclasses import replace
from pathlib import Path

from pydantic_core import to_json, to_jsonable_python

from fieldlift.analysis import comparison
from fieldlift.analysis.document import Report
from fieldlift.analysis.figures.registry import FIGURES
from fieldlift.analysis.render.browser import Browser
from fieldlift.analysis.render.figures import save_figures
from fieldlift.analysis.render.html import as_html
from fieldlift.analysis.render.latex import figures_latex
from fieldlift.analysis.render.markdown import document_markdown
from fieldlift.analysis.render.tables import table_files
from fieldlift.analysis.sections.registry import section_classes
from fieldlift.analysis.study import report as study
from fieldlift.analysis.study.folder import StudyFolder
from fieldlift.analysis.transfer import report as transfer
from fieldlift.escaping import for_latex, for_markdown
from fieldlift.privacy.paths import without_paths
from fieldlift.runs.folder import RunFolder
from fieldlift.runs.locking import refuse_links
from fieldlift.runs.migrate import users_files_in_the_way
from fieldlift.runs.report_folder import CAPTIONS, METHODS, PAGE, ReportFolder


def report_folder(path: Path) -> ReportFolder:
    """Return a folder that knows the name of every table and figure that any kind of report can write."""
    sections = section_classes()
    tables = [name for each in sections for name in ([each.name] if each.tables is None else each.tables)]
    tables += [*transfer.TABLES, *study.TABLES, comparison.TABLE]
    return ReportFolder(path, tables, [*FIGURES, *transfer.FIGURES, study.FIGURE])


def clear_report(folder: RunFolder | StudyFolder) -> None:
    """Remove an outdated report, so that nobody copies its numbers. The user's own files are kept."""
    refuse_links(folder.path)
    report = report_folder(folder.report)
    for path in users_files_in_the_way(report):
        report.keep(path)
    report.clear()


def write_files(path: Path, report: Report, browser: Browser | None = None) -> Report:
    """Write a report in every format. Return it with the paths of its figures, if it has any to draw."""
    document = for_sharing(report, path).document
    folder = report_folder(path)
    folder.begin()
    figures = save_figures(document, path)
    if document.figures:
        report = replace(report, data=report.data | {"figures": list(map(str, figures))})
    files = {
        "report.md": for_markdown(document_markdown(document)) + "\n",
        "report.json": as_json(for_sharing(report, path)) + "\n",
        **{f"tables/{name}": text for name, text in table_files(document).items()},
        PAGE: as_html(document, figures, browser),
    }
    if document.figures:
        files[CAPTIONS] = figures_latex(document.figures)
    if document.methods:
        files[METHODS] = for_latex(document.methods) + "\n"
    folder.write(files)
    return report


def for_sharing(report: Report, path: Path) -> Report:
    """Return a report without absolute paths. A prompt is the user's text, and is kept as it is."""
    data = to_jsonable_python(report.data, inf_nan_mode="null")
    prompts = [data.get("config", {}).get(name) for name in ("prompt", "writer_prompts")]
    return without_paths(replace(report, data=data), base=path.absolute().parent, keep=prompts)


def as_json(report: Report) -> str:
    return to_json(report.data, indent=2, inf_nan_mode="null").decode()
