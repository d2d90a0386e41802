"""Compare a stored report with one that was made again from the logs."""

import base64
import gzip
import json
import math
import re
import zlib
from collections.abc import Iterator
from itertools import zip_longest
from os.path import commonprefix
from pathlib import Path
from typing import Any

from matplotlib.image import imread

from fieldlift.analysis.files import report_folder
from fieldlift.analysis.report import ON_THE_STUDY
from fieldlift.data.logs.names import some_of
from fieldlift.data.tables.cells import pluralize
from fieldlift.jobs.verify.findings import Finding
from fieldlift.runs.report_folder import PAGE

DATA = "report.json"
# The last digits of an unrounded number depend on the processor and on SciPy's version.
UNROUNDED = re.compile(r"(-?\d+\.\d{10,}(?:e[-+]?\d+)?)")
TOLERANCE = 1e-11
PACKED = re.compile(r'(id="packed-\d+">)([\w+/=]+)')  # The bytes of gzip depend on its version.
BUNDLE = re.compile(r'^<script [^>]* id="packed-(\d+)">.*\n', re.MULTILINE)
GZIP_SPREAD = 0.05  # A long run's page holds more or fewer episodes by this share, with another gzip.
STUDY_LINK = re.compile(
    r'<p class="limits" id="study">This run is part of <a href="[./a-z]+">a study</a>\. '
    f"{re.escape(ON_THE_STUDY)}</p>"
)
SVG_TEXT = re.compile(r"<text\b.*?</text>", re.DOTALL)
SVG_LIBRARY = re.compile(r"Matplotlib v\S+")
TAG = re.compile(r"<[^>]*>")
# The JSON gives a figure's and a cell's path as the author typed the folder, so only the name is compared.
FIGURE_PATH = re.compile(r'^( *").*[/\\](?=\w+\.(?:png|svg|pdf)",?$)', re.MULTILINE)
CELL_PATH = re.compile(r'^( *"folder": ").*[/\\]', re.MULTILINE)
SHOWN = 45  # characters on each side of a difference


def names_in(report: Path) -> list[str]:
    return sorted(path.relative_to(report).as_posix() for path in report_folder(report).files(True))


def compare_reports(stored: Path, fresh: Path) -> Iterator[Finding]:
    names = names_in(stored)
    agreeing = []
    for name in names:
        if not (fresh / name).is_file():
            yield Finding("failed", f"report/{name} is not among the files that the logs give.")
        elif finding := _compare(name, stored, fresh):
            yield finding
        else:
            agreeing.append(name)
    if agreeing:
        kinds = ", ".join(sorted({Path(name).suffix for name in agreeing}))
        count = pluralize(len(agreeing), "file")
        yield Finding(
            "checked", f"The report was computed again from the logs, and matches in {count} ({kinds})."
        )
    if absent := [name for name in names_in(fresh) if name not in names]:
        yield Finding("not_checked", f"The stored report lacks {some_of(absent)}.")


def compare_numbers(stored: Path, fresh: Path, version: str) -> Iterator[Finding]:
    """Another version has other wording and other tables, so only the JSON's numbers can be compared."""
    about = f"fieldlift {version} wrote the stored report. Use that version to check all its files."
    if not (stored / DATA).is_file():
        yield Finding("not_checked", f"The report. {about}")
        return
    before, now = (dict(_numbers(json.loads(_text(each / DATA)), "")) for each in (stored, fresh))
    shared = [key for key in before if key in now and not key.startswith("/config/")]
    if changed := [key for key in shared if not _are_close(before[key], now[key])]:
        detail = "\n".join(f"{key}: stored {before[key]}, computed {now[key]}" for key in changed[:10])
        yield Finding("failed", f"report/{DATA} has other numbers than the logs give today. {about}", detail)
    else:
        yield Finding("checked", f"The logs give the same {len(shared):,} numbers as report/{DATA} has.")
    yield Finding("not_checked", f"The rest of the report. {about}")


def _compare(name: str, stored: Path, fresh: Path) -> Finding | None:
    if (stored / name).read_bytes() == (fresh / name).read_bytes():
        return None
    if name.endswith((".svg", ".png", ".pdf")):
        return _compare_figure(name, stored, fresh)
    if name == PAGE:
        return _compare_page(stored, fresh)
    return _first_difference(name, _comparable(stored, name), _comparable(fresh, name))


def _comparable(report: Path, name: str) -> str:
    text = _text(report / name)
    return CELL_PATH.sub(r"\1", FIGURE_PATH.sub(r"\1", text)) if name == DATA else text


def _compare_figure(name: str, stored: Path, fresh: Path) -> Finding | None:
    """A figure's shapes depend on Matplotlib's version and style. The SVG shows if those are the same."""
    drawing = Path(name).with_suffix(".svg")
    before, now = (_text(each / drawing) if (each / drawing).is_file() else "" for each in (stored, fresh))
    if before == now:
        read = _pdf_page if name.endswith(".pdf") else _pixels
        is_same = read(stored / name) == read(fresh / name)
        return None if is_same else Finding("failed", f"report/{name} is not the picture that the logs give.")
    if name.endswith(".svg") and SVG_LIBRARY.findall(before) == SVG_LIBRARY.findall(now):
        old, new = ("\n".join(TAG.sub("", text) for text in SVG_TEXT.findall(each)) for each in (before, now))
        if finding := _first_difference(name, old, new, unit="label"):
            return finding
    text = "is drawn in another way here, as it is by another version or style of Matplotlib"
    return Finding("not_checked", f"The figure {drawing.stem} {text}. Compare it with the tables.")


def _pixels(path: Path) -> bytes | None:
    try:
        return imread(path).tobytes()
    except (OSError, SyntaxError, ValueError):
        return None


def _pdf_page(path: Path) -> bytes | None:
    """Return the drawing, which is the first stream. Its compression and the fonts depend on libraries."""
    try:
        return zlib.decompressobj().decompress(path.read_bytes().partition(b"\nstream\n")[2])
    except zlib.error:
        return None


def _compare_page(stored: Path, fresh: Path) -> Finding | None:
    pages = [_page(stored), _page(fresh)]
    counts = [len(BUNDLE.findall(page)) for page in pages]
    shared = min(counts)
    if not 0 < max(counts) - shared <= GZIP_SPREAD * shared:
        return _first_difference(PAGE, *pages)
    before, now = (BUNDLE.sub(lambda line: line[0] if int(line[1]) <= shared else "", page) for page in pages)
    text = f"The last episodes in report/{PAGE}. Another number of them fits here, as with another gzip."
    return _first_difference(PAGE, before, now) or Finding("not_checked", f"{text} The rest of it matches.")


def _page(report: Path) -> str:
    """Return the page with its episodes unpacked, and a name in place of each figure that has a file."""
    page = STUDY_LINK.sub("", _text(report / PAGE))  # A cell may be checked apart from its study.
    for figure in [*report.glob("*.svg"), *report.glob("*.pdf")]:
        page = page.replace(f'base64,{base64.b64encode(figure.read_bytes()).decode()}"', f'{figure.name}"')
    return PACKED.sub(_unpacked, page)


def _unpacked(match: re.Match[str]) -> str:
    try:
        return match[1] + gzip.decompress(base64.b64decode(match[2], validate=True)).decode()
    except Exception:  # Damaged data raises errors of several unrelated kinds, and then differs as it is.
        return match[0]


def _first_difference(name: str, stored: str, fresh: str, unit: str = "line") -> Finding | None:
    lines = zip_longest(stored.split("\n"), fresh.split("\n"), fillvalue="")
    for number, (before, now) in enumerate(lines, 1):
        if before != now and not _agree(before, now):
            at = len(commonprefix([before, now]))
            around = slice(max(0, at - SHOWN), at + SHOWN)
            detail = f"stored:   {before[around].strip()}\ncomputed: {now[around].strip()}"
            return Finding("failed", f"report/{name}, {unit} {number}, is not what the logs give.", detail)
    return None


def _agree(before: str, now: str) -> bool:
    ours, theirs = UNROUNDED.split(before), UNROUNDED.split(now)
    numbers = zip(map(float, ours[1::2]), map(float, theirs[1::2]), strict=False)
    return ours[::2] == theirs[::2] and all(_are_close(*pair) for pair in numbers)


def _are_close(first: float, second: float) -> bool:
    return math.isclose(first, second, rel_tol=TOLERANCE)


def _numbers(value: Any, path: str) -> Iterator[tuple[str, float]]:
    if isinstance(value, dict | list):
        for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _numbers(inner, f"{path}/{key}")
    elif isinstance(value, int | float):
        yield path, value


def _text(path: Path) -> str:
    """Git on Windows may have changed the line ends, so those are read as plain ones."""
    return path.read_text(encoding="utf-8", errors="replace")
