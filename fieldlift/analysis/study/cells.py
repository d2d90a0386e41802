"""What a study's report takes from each cell's run."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path, PurePath
from typing import Any

from fieldlift.analysis.caveats import notes_on, stamps_for
from fieldlift.analysis.caveats.savings import has_waves
from fieldlift.analysis.loading import Run
from fieldlift.analysis.report import warnings_on
from fieldlift.analysis.sections.ablations import Ablations
from fieldlift.analysis.sections.main_results import MainResults
from fieldlift.analysis.sections.roles import Roles
from fieldlift.analysis.stats.contrast import Contrast, contrasts
from fieldlift.analysis.stats.lift import Lift
from fieldlift.analysis.stats.verdict import LiftVerdict
from fieldlift.analysis.study.folder import Status
from fieldlift.config.catalogue import settings_that_name
from fieldlift.config.study import short_label, shown
from fieldlift.field import BASELINE
from fieldlift.field.arms.arm import Arm
from fieldlift.privacy.paths import without_paths
from fieldlift.runs.faults import left_out
from fieldlift.runs.manifest import Manifest


@dataclass(frozen=True)
class Comparison:
    """One memory against the baseline, in one cell."""

    arm: Arm
    lift: Contrast
    seeds: int
    success: float
    baseline_success: float
    tokens: float  # per task
    baseline_tokens: float
    verdict: LiftVerdict | None  # None if the arm has no controls


@dataclass
class CellResults:
    settings: Mapping[str, Any]
    folder: Path
    status: Status
    error: str | None
    parity: str = "unchecked"
    # The rest is known only for a cell whose lifts may be shown.
    manifest: Manifest | None = None
    unverified: bool = False
    intervals_over: str = ""
    tasks_left_out: int = 0  # over all seeds
    looks: Sequence[int] = ()  # the numbers of seeds at which --stop-early could stop, if it could
    lifts: list[Lift] = field(default_factory=list)
    comparisons: list[Comparison] = field(default_factory=list)
    stamps: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    roles: list[str] = field(default_factory=list)  # those that its environment asked
    notes: list[str] = field(default_factory=list)
    has_written_memories: bool = False

    def take_results(self, run: Run) -> None:
        """Keep only the numbers, so that a study never has more than one run's episodes in memory."""
        results = run.results
        self.status, self.manifest, self.unverified = "finished", run.manifest, bool(run.status.unmet)
        self.intervals_over = results.intervals_over
        self.tasks_left_out = len(left_out(results.faults))
        self.looks = results.looks if has_waves(run.manifest, results) else ()
        self.stamps = stamps_for(run.manifest, results, run.status)
        self.warnings = warnings_on(run)
        self.roles = list(Roles.of(run).usage)
        self.notes = notes_on(run)
        self.has_written_memories = any(arm.writer_calls.any() for arm in results.arms.values())
        self.lifts = list(results.lifts.values())
        rows: dict[str, Any] = {row["arm"]: row for row in MainResults.of(run).data}
        verdicts = {each.source: each.verdict for each in Ablations.of(run).data if each.controls}
        self.comparisons = [
            Comparison(
                arm=arm,
                lift=contrasts(results, arm, [BASELINE])[0],
                seeds=results.lifts[arm].seeds,
                success=rows[arm]["success"],
                # If the arm stopped early, the baseline has played more seeds than it is compared on.
                baseline_success=rows[arm].get("baseline_success", rows[BASELINE]["success"]),
                tokens=rows[arm]["tokens_per_task"],
                baseline_tokens=rows[BASELINE]["tokens_per_task"],
                verdict=verdicts.get(arm),
            )
            for arm in results.main_arms
            if arm in results.lifts
        ]


def short_values(cells: Sequence[Mapping[str, Any]]) -> list[dict[str, str]]:
    """Return each cell's values as text. A path or a hub name is cut to its last part if that is unique."""
    texts = [{key: shown(value) for key, value in cell.items()} for cell in cells]
    located = {"model", "adapter", "env", *settings_that_name("a file")}
    for key in {key for cell in texts for key in cell} & located:
        names = {cell[key]: PurePath(cell[key]).name or cell[key] for cell in texts if key in cell}
        if len(set(names.values())) == len(names):
            texts = [cell | {key: names[cell[key]]} if key in cell else cell for cell in texts]
    return without_paths(texts)


def listed(items: Iterable[str]) -> str:
    *others, last = dict.fromkeys(items)
    return f"{', '.join(others)} and {last}" if others else last


def scopes(texts: Sequence[Iterable[str]], values: Sequence[Mapping[str, str]]) -> dict[str, str]:
    """Given each cell's texts, name the cells that each text is about. The name is empty for all cells."""
    cells: dict[str, set[int]] = {}
    for number, own in enumerate(texts):
        for text in own:
            cells.setdefault(text, set()).add(number)
    return {text: _scope(sorted(some), values) for text, some in cells.items()}


def _scope(some: Sequence[int], values: Sequence[Mapping[str, str]]) -> str:
    if len(some) == len(values):
        return ""
    for key in values[some[0]]:
        own = dict.fromkeys(values[number].get(key) for number in some)
        if None not in own and sum(cell.get(key) in own for cell in values) == len(some):
            return listed(short_label({key: str(text)}) for text in own)
    return "; ".join(short_label(values[number]) for number in some)
