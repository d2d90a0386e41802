"""Render a Document as one self-contained page that makes no network requests."""

import base64
import hashlib
from collections.abc import Sequence
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from fieldlift.analysis.document import Document
from fieldlift.analysis.render.browser import Browser
from fieldlift.escaping import printable
from fieldlift.version import __version__

TEMPLATES = Path(__file__).with_name("templates")


def as_html(document: Document, figures: Sequence[Path], browser: Browser | None) -> str:
    jinja = Environment(
        loader=FileSystemLoader(TEMPLATES),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    jinja.filters["kind"] = lambda block: type(block).__name__
    script = _joined("episodes.js") if browser else ""
    style = _joined("report.css", "episodes.css")
    images = [path for path in figures if path.suffix == ".svg"]
    page = jinja.get_template("report.html").render(
        document=document,
        browser=browser,
        version=__version__,
        figures={path.stem: base64.b64encode(path.read_bytes()).decode() for path in images},
        style=Markup(style),
        script=Markup(script),
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
    return printable(page)


def _joined(*names: str) -> str:
    return "\n".join((TEMPLATES / name).read_text(encoding="utf-8") for name in names)
