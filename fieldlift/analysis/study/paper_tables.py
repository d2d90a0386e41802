"""The tables of methods by benchmarks, as papers print them."""

from collections.abc import Callable, Iterator

from fieldlift.analysis.document import Block, Figures, ReportTable
from fieldlift.analysis.sections.base import Row
from fieldlift.analysis.sections.ranking import AGAINST_BEST
from fieldlift.analysis.stats.ranking import Points, Standing
from fieldlift.analysis.study.cells import STATUSES
from fieldlift.analysis.study.scoreboard import Entry, Group, Heading, Scoreboard
from fieldlift.analysis.wording import interval_text, listed, metric_label, percent, points
from fieldlift.envs.profile import SUCCESS
from fieldlift.field.arms.arm import Arm

TABLES = ("scores", "against_best", "against_baseline")


class PaperTables:
    def __init__(self, board: Scoreboard, baseline: str, prefix: str) -> None:
        self._board = board
        self._baseline = baseline  # its label
        self._prefix = prefix  # of each caption
        self._groups = [group for group in board.groups if group.arms]
        self._averages = [heading for heading in board.headings if heading.is_average]
        self._cells = [(name, cell) for group in board.groups for name, cell in group.cells.items()]

    def rows(self) -> Iterator[Row]:
        """Yield the unrounded figures of all the tables."""
        for group in self._groups:
            for heading in self._board.headings:
                for arm, entry in self._board.entries(group, heading).items():
                    yield {
                        "group": group.name,
                        "benchmark": heading.name,
                        "is_average": heading.is_average,
                        "metric": None if heading.is_average else group.cells[heading.name].metric,
                        "arm": arm,
                        "label": arm.label,
                        **vars(entry),
                    }

    def blocks(self) -> Iterator[Block]:
        if not self._groups:
            return
        caption = (
            "Scores out of 100, with 95% intervals. The highest is in bold, and has a star if it is shown to "
            "be better than every other method. That is one test for each column, so a starred method's "
            "lift may not be significant after the correction for the whole study."
        )
        yield self._table("scores", " ".join([caption, *self._notes()]), _score)
        caption = f"{AGAINST_BEST} They are not corrected for the number of columns."
        yield self._table("against_best", caption, lambda entry: _difference(entry.against_best))
        if self._averages:
            caption = f"Each score minus that of {self._baseline}, with an uncorrected 95% interval."
            yield self._table("against_baseline", caption, lambda entry: _difference(entry.against_baseline))

    def summary(self) -> Iterator[Block]:
        """The average alone, since the whole table is too wide for a terminal."""
        if not (self._groups and self._averages):
            return
        heading = self._averages[-1]
        rows = []
        for group in self._groups:
            entries = self._board.entries(group, heading)
            if entries and group.name:
                rows.append([group.name, ""])
            rows += [[f"  {arm.label}", _score(entry)] for arm, entry in entries.items()]
        if rows:
            caption = f"{self._prefix}The mean score on {listed(heading.benchmarks)}, with its 95% interval."
            yield ReportTable("", caption, ["method", heading.name], rows)
        yield from self.findings()

    def findings(self) -> Iterator[str]:
        """Say what each average shows about the method that leads it."""
        for group in self._groups:
            for heading in self._averages:
                entries = self._board.entries(group, heading)
                standings = {arm: each.against_best for arm, each in entries.items() if each.against_best}
                if standings:
                    yield self._finding(group, heading, standings)

    def _finding(self, group: Group, heading: Heading, standings: dict[Arm, Standing]) -> str:
        leader = max(standings, key=lambda arm: standings[arm].mean_pp)
        lead = standings[leader]
        labels: dict[str, str] = {arm: arm.label for arm in standings}
        is_shown = self._board.entries(group, heading)[leader].beats_all
        absent = [arm.label for arm in group.arms if arm not in standings and not arm.is_oracle]
        caveat = f" There is none for {listed(absent)}." if absent else ""
        start = f"For {group.name}, on" if group.name else "On"
        return (
            f"{self._prefix}{start} the average of {listed(heading.benchmarks)}, {leader.label} minus the "
            f"best other method, {labels[lead.rival]}, is {points(lead.mean_pp)} points (95% interval "
            f"{interval_text(lead.ci_pp)}). It is {'shown' if is_shown else 'not shown'} to be better than "
            f"all the rest{' that have this average' if absent else ''}.{caveat}"
        )

    def _notes(self) -> Iterator[str]:
        if self._averages:
            yield "An average counts its benchmarks equally, and only a method that ran on them all has one."
        for heading in self._averages[1:]:
            yield f"The {heading.name} is over {listed(heading.benchmarks)}, which every method ran on."
        if any(arm.is_oracle for group in self._groups for arm in group.arms):
            yield "An oracle is not ranked."
        if any(cell.looks for _, cell in self._cells):
            yield "A method that stopped early is scored on fewer seeds than the others."
        if one_seed := [name for name, cell in self._cells if cell.intervals_over == "tasks"]:
            yield f"With one seed on {listed(one_seed)}, the variation between seeds is unmeasured."

    def _table(self, name: str, caption: str, show: Callable[[Entry], str]) -> ReportTable:
        headings = self._board.headings
        rows = []
        for group in self._groups:
            if group.name:
                rows.append([group.name, *[""] * len(headings)])
            for arm in group.arms:
                cells = [self._cell(group, heading, arm, show) for heading in headings]
                if any(isinstance(cell, Figures) for cell in cells):
                    rows.append([arm.label, *cells])
        return ReportTable(name, self._prefix + caption, ["method", *map(self._title, headings)], rows)

    def _cell(self, group: Group, heading: Heading, arm: Arm, show: Callable[[Entry], str]) -> str:
        if entry := self._board.entries(group, heading).get(arm):
            text = show(entry)
            if isinstance(text, Figures) and not heading.is_average:
                text.link = group.cells[heading.name].page
            return text
        if heading.is_average:
            return "n/a"
        cell = group.cells.get(heading.name)
        return STATUSES.get(cell.status, "not run") if cell else "not run"

    def _title(self, heading: Heading) -> str:
        metrics = [cell.metric for name, cell in self._cells if (name,) == heading.benchmarks and cell.scores]
        is_usual = set(metrics) <= {SUCCESS}
        return heading.name if is_usual else f"{heading.name} ({listed(map(metric_label, metrics))})"


def _score(entry: Entry) -> str:
    ends = [percent(end) for end in entry.score.ci_pp or ()]
    return Figures(percent(entry.score.mean_pp), ends, entry.is_highest, entry.beats_all)


def _difference(gap: Points | Standing | None) -> str:
    return Figures(points(gap.mean_pp), [points(end) for end in gap.ci_pp or ()]) if gap else "n/a"
