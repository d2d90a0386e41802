"""Turn a report into what a command prints."""

from pathlib import Path

from fieldlift.analysis import files
from fieldlift.analysis.document import Report, Verbatim
from fieldlift.analysis.render.markdown import document_markdown
from fieldlift.analysis.render.terminal import summary_text
from fieldlift.errors import suggested
from fieldlift.runs.report_folder import PAGE


def for_terminal(report: Report, as_json: bool, summary: bool = False) -> str:
    """Return the JSON, the short summary or the full text. Both texts end with where to find more."""
    if as_json:
        return files.as_json(report)
    text = summary_text(report.document) if summary else document_markdown(report.document)
    figures = [Path(path) for path in report.data.get("figures", []) if path.endswith(".png")]
    if not figures:
        return text
    folder = figures[0].parent
    if summary:
        flags = ["--allow-unverified"] if report.data["unverified"] else []
        more = [f"The full report: {suggested('report', folder.parent, *flags)}"]
    else:
        more = ["", "Figures, each also as SVG and PDF:", *(f"- {path}" for path in figures), ""]
        # The text is that of report.md, which can't know where the folder is. The summary's commands do.
        more += [
            f"{each.title} {each.text}" for each in report.document.summary if isinstance(each, Verbatim)
        ]
    return "\n".join([text, *more, f"The page to share: {folder / PAGE}"])
