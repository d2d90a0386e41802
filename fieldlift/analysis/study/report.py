"""One report on all of a study's cells."""

from collections.abc import Iterator, Sequence

from fieldlift.analysis.costs import CostColumns, total_of
from fieldlift.analysis.document import Block, Document, Linked, Report, ReportTable, meanings_of
from fieldlift.analysis.figures.lifts import lifts_drawing
from fieldlift.analysis.lift_chart import by_label
from fieldlift.analysis.provenance import parity_in_brief, parity_of_each, setup_of_each
from fieldlift.analysis.sections.base import Row
from fieldlift.analysis.sections.verdicts import MemoryVerdict
from fieldlift.analysis.stats.contrast import holm
from fieldlift.analysis.stats.gaps import ALPHA
from fieldlift.analysis.study import paper_tables
from fieldlift.analysis.study.answers import CellVerdict, answers, two_baselines
from fieldlift.analysis.study.caveats import Caveats
from fieldlift.analysis.study.cells import STATUSES, CellResults, Comparison, short_values
from fieldlift.analysis.study.chart import INTERVALS, study_chart
from fieldlift.analysis.study.figure import lift_by_tokens
from fieldlift.analysis.study.folder import CELLS, CellRecord
from fieldlift.analysis.study.methods import methods_paragraph
from fieldlift.analysis.study.scoreboard import Scoreboard
from fieldlift.analysis.wording import FINDINGS, interval_of, listed, points, unverified_prefix
from fieldlift.config.study import short_label
from fieldlift.config.study_tables import shown
from fieldlift.config.view import View, models_of
from fieldlift.data.tables.cells import pluralize
from fieldlift.envs.profile import SUCCESS
from fieldlift.field import BASELINE

TABLES = (*paper_tables.TABLES, "main_results", "matrix", "costs")
FIGURE = "lift_by_tokens"
ON_VERDICTS = "A cause in brackets is tested within its cell, with no correction across cells."
CAUSES = {
    "base-rate": "base rate",
    "extra-tokens": "extra tokens",
    "fixed-text": "fixed text",
    "any-demonstrations": "any demonstrations",
    "relevant-experience": "relevant experience",
}


def study_report(cells: Sequence[CellResults], left_out: Sequence[CellRecord], view: View) -> Report:
    study = _Study(cells, view)
    caveats = Caveats(cells, study.values)
    board = Scoreboard(cells, study.values, view.baseline)
    paper = paper_tables.PaperTables(board, study.baseline, study.prefix)
    scores = list(paper.rows())
    done = [cell for cell in cells if cell.manifest]
    data = {
        "title": study.title(),
        "stamps": caveats.stamps(),
        "notes": caveats.notes(left_out),
        "warnings": caveats.warnings(),
        "unverified": any(cell.unverified for cell in cells),
        "view": view,
        "scores": scores,
        "comparisons": study.count,
        "cells": [study.cell_data(number) for number in range(len(cells))],
        "methods": methods_paragraph(cells, study.values, board, study.baseline),
    }
    labelled = dict(zip(study.labels, cells, strict=True))
    matrix = [study.matrix()] if study.count else []
    arms = by_label(arm for cell in done for arm in cell.methods)
    verdicts = list(answers(list(study.verdicts())))
    chart = study_chart(labelled, view)
    figures = {}
    if chart:
        figures["lifts"] = lifts_drawing(chart, INTERVALS)
        figures[FIGURE] = lift_by_tokens(cells, study.values, study.baseline)
    meanings = meanings_of(arms)
    headings = [f"{answer.heading}." for answer in verdicts]
    document = Document.of(
        data,
        arms=arms,
        verdict=[*two_baselines(view), *verdicts, *paper.findings()],
        chart=chart,
        results=[*paper.blocks(), study.main_table(), *matrix, *study.cost_table()],
        parity=parity_of_each({label: _parity(cell) for label, cell in labelled.items()}),
        methods=data["methods"],
        setup=setup_of_each({label: cell.manifest for label, cell in labelled.items() if cell.manifest}),
        summary=[*two_baselines(view), *headings, *study.summary(), meanings, *paper.summary()],
        csv={"scores": scores, "main_results": list(study.csv_rows()), "costs": list(study.cost_rows())},
        figures=figures,
        figure_notes=parity_in_brief(cell.parity for cell in done),
    )
    return Report(data, document)


class _Study:
    def __init__(self, cells: Sequence[CellResults], view: View) -> None:
        self.cells = cells
        self._view = view
        self.baseline = view.baseline_label
        self.values = short_values([cell.settings for cell in cells])
        self.labels = list(map(short_label, self.values))
        self._measure = SUCCESS if all(cell.metric == SUCCESS for cell in cells) else "score"
        self.keys = list(dict.fromkeys(key for values in self.values for key in values))
        # Every lift in the table belongs to one family. Controls are not in it: they judge a lift's cause.
        ps = {(n, each.arm): each.lift.p for n, cell in enumerate(cells) for each in cell.comparisons}
        self.holm_p, self.count = dict(zip(ps, holm(list(ps.values())), strict=True)), len(ps)
        self._verdicts = _corrected_verdicts(cells)
        self.prefix = unverified_prefix(any(cell.unverified for cell in cells))

    def title(self) -> str:
        grid = f"A study of {pluralize(len(self.cells), 'cell')}"
        if len(self.cells) > 1:
            grid += f": one run for each {listed(self.keys)}"
        shared = [part for part in self.cells[0].setup if all(part in cell.setup for cell in self.cells)]
        return "; ".join([grid, *shared])

    def cell_data(self, number: int) -> Row:
        cell = self.cells[number]
        return {
            "settings": cell.settings,
            "folder": str(cell.folder),
            "status": cell.status,
            "error": cell.error,
            "parity": cell.parity,
            "unverified": cell.unverified,
            "metric": cell.metric if cell.manifest else None,
            "lifts": cell.lifts,
            "comparisons": [self._numbers(number, each) for each in cell.comparisons],
            "costs": cell.costs,
        }

    def _numbers(self, number: int, each: Comparison) -> Row:
        low, high = each.lift.ci_pp or (None, None)
        return {
            "arm": each.arm,
            "seeds": each.seeds,
            "baseline_success": each.baseline_success,
            "success": each.success,
            "lift_pp": each.lift.mean_pp,
            "ci_low_pp": low,
            "ci_high_pp": high,
            "p": each.lift.p,
            "holm_p": self.holm_p[number, each.arm],
            "significant": self.holm_p[number, each.arm] < ALPHA,
            "baseline_tokens_per_task": each.baseline_tokens,
            "tokens_per_task": each.tokens,
            "verdict": each.verdict and each.verdict.code,
        }

    def csv_rows(self) -> Iterator[Row]:
        for number, cell in enumerate(self.cells):
            start = {key: shown(value) for key, value in cell.settings.items()}
            start |= {"status": cell.status, "parity_verdict": cell.parity}
            end = {"folder": f"{CELLS}/{cell.folder.name}", "metric": cell.metric if cell.manifest else None}
            for numbers in [self._numbers(number, each) for each in cell.comparisons] or [{}]:
                yield start | numbers | end

    def cost_rows(self) -> Iterator[Row]:
        for cell in self.cells:
            start = {key: shown(value) for key, value in cell.settings.items()}
            yield from (start | vars(cost) for cost in cell.costs)

    def cost_table(self) -> Iterator[Block]:
        costs = [cost for cell in self.cells for cost in cell.costs]
        if not costs:
            return
        columns = CostColumns(costs)
        header = list(columns.cells(costs[0]))
        rows = []
        for label, cell in zip(self.labels, self.cells, strict=True):
            if cell.costs:
                rows.append([label, *[""] * (len(header) - 1)])
            rows += [list(columns.cells(cost).values()) for cost in cell.costs]
        models = [model for cell in self.cells if cell.manifest for model in models_of(cell.manifest.config)]
        total = columns.amount(total_of(cost.total for cost in costs))
        yield ReportTable("costs", f"{columns.caption(self._view, models)} In all: {total}.", header, rows)

    def _lift(self, number: int, each: Comparison) -> str:
        return points(each.lift.mean_pp) + ("*" if self.holm_p[number, each.arm] < ALPHA else "")

    def _caption(self) -> str:
        family = f"after Holm's correction for all {self.count} lifts" if self.count > 1 else ""
        baseline = self._view.baseline_in_words
        return (
            f"{self.prefix}Lift is {self._measure} minus that of {baseline}, in percentage points, with "
            f"its uncorrected 95% interval. A star marks a p-value under {ALPHA:.2f} {family}".rstrip()
            + "."
        )

    def main_table(self) -> ReportTable:
        rows = []
        for number, cell in enumerate(self.cells):
            start = self._values_of(number)
            rows += [
                [
                    *start,
                    each.arm.label,
                    str(each.seeds),
                    f"{each.baseline_success:.1%}",
                    f"{each.success:.1%}",
                    self._lift(number, each),
                    interval_of(each.lift),
                    f"{self.holm_p[number, each.arm]:.2g}",
                    f"{each.tokens:,.0f}",
                    self._verdict_on(number, each.arm),
                    _parity(cell),
                ]
                for each in cell.comparisons
            ] or [[*start, *[""] * 8, STATUSES.get(cell.status, "no lift measured"), _parity(cell)]]
        header = [*self.keys, "arm", "seeds", self.baseline, self._measure, "lift", "95% interval", "Holm p"]
        header += ["tokens per task", self._verdict_heading(), "parity"]
        caption = f"{self._caption()} {ON_VERDICTS}"
        return ReportTable("main_results", caption, header, rows)

    def _values_of(self, number: int) -> list[str]:
        """Return a cell's values in the grid, each as a link to the cell's own page."""
        page = self.cells[number].page
        return [Linked((self.values[number].get(key, ""), page)) for key in self.keys]

    def _verdict_heading(self) -> str:
        """Controls explain the lift over no memory, whichever arm is the baseline."""
        return "verdict" if self._view.baseline == BASELINE else "verdict over no memory"

    def matrix(self) -> ReportTable:
        """The same lifts with a row for each cell and a column for each arm, as papers often lay them out."""
        arms = dict.fromkeys(each.arm for cell in self.cells for each in cell.comparisons)
        rows = []
        for number, cell in enumerate(self.cells):
            lifts = {
                each.arm: f"{self._lift(number, each)} ({interval_of(each.lift)})"
                for each in cell.comparisons
            }
            absent = STATUSES.get(cell.status, "not run")
            start = self._values_of(number)
            rows.append([*start, *(lifts.get(arm, absent) for arm in arms)])
        return ReportTable("matrix", self._caption(), [*self.keys, *(arm.label for arm in arms)], rows)

    def verdicts(self) -> Iterator[CellVerdict]:
        for (number, _), verdict in self._verdicts.items():
            yield CellVerdict(self.labels[number], verdict, self.cells[number].unverified)

    def _verdict_on(self, number: int, arm: str) -> str:
        return _verdict(self._verdicts.get((number, arm)))

    def summary(self) -> Iterator[Block]:
        """A table that fits a terminal, with a line above each cell's arms."""
        rows = []
        for number, cell in enumerate(self.cells):
            state = STATUSES.get(cell.status) or f"parity {_parity(cell)}"
            rows.append([f"{self.labels[number]} ({state})", "", "", ""])
            rows += [
                [
                    f"  {each.arm.label}",
                    self._lift(number, each),
                    interval_of(each.lift),
                    self._verdict_on(number, each.arm),
                ]
                for each in cell.comparisons
            ]
            unpaired = (each for each in cell.verdicts if (number, each.arm) not in self.holm_p)
            rows += [[f"  {each.arm.label}", "", "", self._verdict_on(number, each.arm)] for each in unpaired]
        header = ["cell and arm", "lift", "95% interval", self._verdict_heading()]
        yield ReportTable("", f"{self._caption()} {ON_VERDICTS}", header, rows)


def _corrected_verdicts(cells: Sequence[CellResults]) -> dict[tuple[int, str], MemoryVerdict]:
    """Verdicts are over no memory whatever the baseline, so they have their own correction."""
    verdicts: dict[tuple[int, str], MemoryVerdict] = {}
    for number, cell in enumerate(cells):
        verdicts |= {(number, each.arm): each for each in cell.verdicts}
    ps = {place: each.p for place, each in verdicts.items() if each.p is not None}
    for place, corrected in zip(ps, holm(list(ps.values())), strict=True):
        if corrected >= ALPHA:
            verdicts[place] = verdicts[place].lost_among(f"the study's {len(ps)} lifts")
    return verdicts


def _verdict(verdict: MemoryVerdict | None) -> str:
    """Return a verdict in the few words that fit a table."""
    if verdict is None:
        return "n/a"
    if not verdict.finding:
        return "not tested"
    if verdict.finding in ("level", "open"):
        return FINDINGS[verdict.finding]
    if verdict.finding == "behind":
        return verdict.answer
    cause = CAUSES.get(verdict.code, "cause undecided") if verdict.code else "no controls"
    return f"{verdict.answer} ({cause})"


def _parity(cell: CellResults) -> str:
    return f"{cell.parity}, UNVERIFIED" if cell.unverified else cell.parity
