"""Turn a report into what a command prints."""

import shlex
from pathlib import Path

from fieldlift.analysis import files
from fieldlift.analysis.document import Report
from fieldlift.analysis.render.markdown import document_markdown
from fieldlift.analysis.render.terminal import summary_text
from fieldlift.runs.report_folder import PAGE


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
        more = ["", "Figures, each also as SVG and PDF:", *(f"- {path}" for path in figures), ""]
    return "\n".join([text, *more, f"The page to share: {folder / PAGE}"])
