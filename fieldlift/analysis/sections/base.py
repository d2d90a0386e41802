"""The base class of a report section."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any, ClassVar, Generic, Literal, Self, TypeVar, cast

from fieldlift.analysis.document import Block, CsvTables, Heading, ReportTable
from fieldlift.analysis.loading import Run
from fieldlift.analysis.wording import in_terms_of, metric_label
from fieldlift.field import BASELINE

Row = dict[str, Any]  # its keys become JSON keys and CSV columns
Data = TypeVar("Data")


class Section(Generic[Data]):
    """One part of a run's report. The simplest sets `name`, `title`, `caption`, `compute` and `cells`."""

    name: ClassVar[str]  # its key in the JSON, and the file name of its table
    title: ClassVar[str]
    caption: ClassVar[str]
    tables: ClassVar[tuple[str, ...] | None] = None  # the file names of its tables, if not just `name`
    place: ClassVar[Literal["results", "verdict", "changes", "details"]] = "details"
    in_json: ClassVar[bool] = True
    follows_baseline: ClassVar[bool] = False  # If not, any lift in it is over no memory, whatever --baseline.

    def __init__(self, run: Run) -> None:
        self.run, self.config, self.results = run, run.manifest.config, run.results

    @property
    def metric(self) -> str:
        """The heading of a column of rates: "success", or the name of the run's own metric."""
        return metric_label(self.results.metric)

    @property
    def no_memory(self) -> str:
        """The label of the arm that has no memory."""
        return self.results.labels.get(BASELINE, BASELINE)

    def worded(self, text: str) -> str:
        return in_terms_of(self.results.metric, text)

    @classmethod
    def of(cls, run: Run) -> Self:
        """Return the run's one instance, so that a section can use another's data without recomputing it."""
        return cast(Self, run.sections.setdefault(cls, cls(run)))

    @cached_property
    def data(self) -> Data:
        return self.compute()

    def compute(self) -> Data:
        """Return the section's numbers, usually as a list of rows (dictionaries or dataclasses)."""
        raise NotImplementedError

    def cells(self, row: Any) -> dict[str, str]:
        """Return one row of the data as it is displayed, by column heading."""
        raise NotImplementedError

    def applies(self) -> bool:
        """A section that does not apply to a run appears only in the JSON."""
        return bool(self.data)

    def blocks(self) -> Sequence[Block]:
        return self.table(self.caption)

    def table(self, caption: str) -> list[Block]:
        rows = map(self.cells, self.csv()[self.name])
        return [Heading(self.worded(self.title)), ReportTable.of(self.name, caption, rows)]

    def summary(self) -> Sequence[Block]:
        """Return what the section adds to the short summary."""
        return []

    def warnings(self) -> Iterable[str]:
        return []

    def csv(self) -> CsvTables:
        return {self.name: cast(list[Any], self.data)} if self.tables is None else {}
