"""A study's folder: study.json lists its cells, and cells/ has an ordinary run folder for each."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, Field, JsonValue, ValidationError

from fieldlift.config.view import USUAL_VIEW, View
from fieldlift.errors import InputError
from fieldlift.runs.folder import MAX_BYTES, RunFolder
from fieldlift.runs.jsonl import first_problem
from fieldlift.runs.locking import LOCK
from fieldlift.runs.report_folder import PAGE
from fieldlift.textfile import DRAFT, read_bytes, write_whole

FORMAT = 1
CELLS = "cells"

Status = Literal["finished", "unfinished", "failed", "parity-not-met"]


class CellRecord(BaseModel):
    name: Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9.-]*$")]  # of its folder
    settings: dict[str, JsonValue]  # its values in the grid
    status: Status = "unfinished"  # as the last command left it; a report goes by the run folder instead
    error: str | None = None
    finished_with: str | None = None  # a digest of the settings
    redone: str | None = None  # what --redo has played again here, until the whole study has finished


class StudyRecord(BaseModel):
    format: int = Field(default=FORMAT, le=FORMAT)
    cells: list[CellRecord]
    left_out: list[CellRecord] = []  # cells that have a folder, but are no longer in the grid
    view: View = USUAL_VIEW  # from the study file's [report]


class StudyFolder:
    def __init__(self, path: Path) -> None:
        self.path, self.report, self.record = path, RunFolder(path).report, path / "study.json"

    def cell(self, name: str) -> RunFolder:
        return RunFolder(self.path / CELLS / name)

    def read(self) -> StudyRecord:
        """A new folder has no cells. A folder that holds anything else is refused."""
        if self.record.exists():
            try:
                return StudyRecord.model_validate_json(read_bytes(self.record, MAX_BYTES))
            except ValidationError as error:
                problem = first_problem(error)
                raise InputError(f"{self.record} is damaged or from a newer fieldlift: {problem}.") from error
        expected = {LOCK, CELLS, self.record.name + DRAFT}
        if self.path.is_file() or {path.name for path in self.path.glob("*")} - expected:
            raise InputError(f"{self.path} exists and is not a study. Give a new or empty folder as --out.")
        return StudyRecord(cells=[])

    def write(self, record: StudyRecord) -> None:
        write_whole(self.record, record.model_dump_json(indent=2) + "\n")


def study_page_from(run: RunFolder) -> str:
    """Return the path from a cell's page to its study's page, or nothing if the run is in no study."""
    cells = run.path.resolve().parent
    is_cell = cells.name == CELLS and StudyFolder(cells.parent).record.exists()
    return f"../../../report/{PAGE}" if is_cell else ""
