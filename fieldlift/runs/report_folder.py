"""The folder that holds a report. Only files with a name that a report uses are ever removed from it."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from fieldlift.textfile import DRAFT, write_whole

PAGE = "report.html"
METHODS = "study_methods.tex"
CAPTIONS = "captions.tex"
FOOTER = re.compile(rb"<footer>Made by fieldlift ([\w.+]+)\.</footer>")


class ReportFolder:
    def __init__(self, path: Path, tables: Sequence[str], figures: Sequence[str]) -> None:
        table, figure = ("|".join(map(re.escape, names)) for names in (tables, figures))
        self.path = path
        self.tables = path / "tables"
        self._report_file = re.compile(
            rf"(report\.(md|json|html)|{re.escape(METHODS)}|{re.escape(CAPTIONS)}|({figure})\.(png|svg|pdf)"
            rf"|tables/({table})(-\d+)?\.(csv|md|tex))({DRAFT})?"
        )

    def files(self, from_report: bool) -> Iterator[Path]:
        """Yield either the report's files or the user's."""
        for path in [*self.path.glob("*"), *self.path.glob("tables/*")]:
            name = path.relative_to(self.path).as_posix()
            if name != "tables" and bool(self._report_file.fullmatch(name)) == from_report:
                yield path

    def version(self) -> str | None:
        """Return the version of fieldlift that the report's page names, if there is a page."""
        page = self.path / PAGE
        found = FOOTER.search(page.read_bytes()) if page.is_file() else None
        return found[1].decode() if found else None

    def keep(self, path: Path) -> None:
        """Give a user's file a name that no report uses, and that no other file has."""
        kept = path
        while kept.exists():
            kept = kept.with_stem(f"{kept.stem}-yours")
        path.rename(kept)

    def clear(self) -> None:
        for path in self.files(from_report=True):
            path.unlink(missing_ok=True)
        with suppress(OSError):  # the folder is missing, or it holds the user's files
            self.tables.rmdir()

    def begin(self) -> None:
        self.tables.mkdir(parents=True, exist_ok=True)

    def write(self, files: Mapping[str, str]) -> None:
        for name, text in files.items():
            assert self._report_file.fullmatch(name), (
                f"No section declares {name}, so it would never be removed."
            )
            write_whole(self.path / name, text)
