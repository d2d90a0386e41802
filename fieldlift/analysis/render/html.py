"""Render a Document as one self-contained page that makes no network requests."""

import base64
import hashlib
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from fieldlift.analysis.document import Answer, Document, ReportTable, is_heading_row, is_prose
from fieldlift.analysis.lift_chart import ShownArm
from fieldlift.analysis.render.browser import Browser
from fieldlift.analysis.render.latex import as_latex
from fieldlift.analysis.render.scale import Scale
from fieldlift.analysis.render.tables import shown_as_csv
from fieldlift.analysis.wording import interval_text, points
from fieldlift.escaping import printable
from fieldlift.version import __version__

TEMPLATES = Path(__file__).with_name("templates")


def as_html(document: Document, figures: Sequence[Path], browser: Browser | None) -> str:
    script = _joined("copy.js", *(["transcript.js", "episodes.js"] if browser else []))
    style = _joined("report.css", "first_screen.css", "episodes.css")
    page = (
        _templates(document)
        .get_template("report.html")
        .render(
            document=document,
            browser=browser,
            version=__version__,
            figures=_embedded(figures),
            style=Markup(style),
            script=Markup(script),
            script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        )
    )
    return printable(page)


def _templates(document: Document) -> Environment:
    jinja = Environment(
        loader=FileSystemLoader(TEMPLATES),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    jinja.filters.update(
        kind=lambda block: type(block).__name__,
        latex=partial(as_latex, context=document.context()),
        csv=partial(shown_as_csv, document=document),
        arms=partial(_arms_in, document=document),
        scale=Scale.of,
        points=points,
        interval_text=interval_text,
    )
    jinja.tests.update(
        answer=lambda block: isinstance(block, Answer),
        heading_row=is_heading_row,
        prose=is_prose,
    )
    return jinja


def _arms_in(table: ReportTable, document: Document) -> list[ShownArm]:
    cells = dict.fromkeys(cell for row in [table.header, *table.rows] for cell in row)
    return [document.arms[cell] for cell in cells if cell in document.arms]


def _embedded(figures: Sequence[Path]) -> dict[str, dict[str, str]]:
    """Return each figure's files in base 64, by their format."""
    found: dict[str, dict[str, str]] = {}
    for path in figures:
        kind = path.suffix.removeprefix(".")
        if kind in ("svg", "pdf"):
            found.setdefault(path.stem, {})[kind] = base64.b64encode(path.read_bytes()).decode()
    return found


def _joined(*names: str) -> str:
    return "\n".join((TEMPLATES / name).read_text(encoding="utf-8") for name in names)
