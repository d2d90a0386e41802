"""The tables that the environment made from the run's episodes."""

from collections.abc import Iterator
from functools import cached_property

from fieldlift.analysis.document import Block, CsvTables, Heading, ReportTable
from fieldlift.analysis.sections.base import Section
from fieldlift.runs.env_tables import Cell, Tables, current_tables


class EnvironmentTables(Section[Tables]):
    name = "env_tables"

    @cached_property
    def _recorded(self) -> Tables | None:
        return current_tables(self.run.folder, self.config)

    def compute(self) -> Tables:
        return {title: rows for title, rows in (self._recorded or {}).items() if rows}

    def blocks(self) -> list[Block]:
        blocks: list[Block] = []
        for title, rows in self.data.items():
            header = list(dict.fromkeys(heading for row in rows for heading in row))
            cells = [[_text(row.get(heading)) for heading in header] for row in rows]
            caption = f"{self.config.env} made this table from the episodes."
            blocks += [Heading(title), ReportTable(self.name, caption, header, cells)]
        return blocks

    def csv(self) -> CsvTables:
        return {self.name: [{"table": title, **row} for title, rows in self.data.items() for row in rows]}

    def warnings(self) -> Iterator[str]:
        if self.config.has_own_tables and self._recorded is None:
            yield (
                f"The tables of {self.config.env} are left out, since none were made from these episodes. "
                "Give the run's command again."
            )


def _text(cell: Cell) -> str:
    if isinstance(cell, float):
        return f"{cell:,.3f}" if abs(cell) >= 0.01 or not cell else f"{cell:.3g}"
    return "" if cell is None else str(cell)
