"""What a study's report takes from each cell's run."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path, PurePath
from typing import Any

from fieldlift.analysis.caveats import describe_model, describe_scored, notes_on, stamps_for
from fieldlift.analysis.caveats.judge import describe_rates
from fieldlift.analysis.caveats.savings import has_waves
from fieldlift.analysis.costs import Cost, costs_of
from fieldlift.analysis.loading import Run
from fieldlift.analysis.rates import success_rate
from fieldlift.analysis.report import warnings_on
from fieldlift.analysis.sections.feedback import FeedbackAccuracy
from fieldlift.analysis.sections.ranking import benchmark_of
from fieldlift.analysis.sections.roles import Roles
from fieldlift.analysis.sections.verdicts import MemoryVerdict, Verdicts
from fieldlift.analysis.stamps import Stamp
from fieldlift.analysis.stats.contrast import Contrast, contrasts
from fieldlift.analysis.stats.leniency import acceptance_of
from fieldlift.analysis.stats.lift import Lift
from fieldlift.analysis.stats.ranking import Benchmark
from fieldlift.analysis.stats.results import Results
from fieldlift.analysis.study.folder import CELLS, Status
from fieldlift.analysis.wording import listed
from fieldlift.config.catalogue import settings_that_name
from fieldlift.config.study import short_label
from fieldlift.config.study_tables import shown
from fieldlift.envs.profile import SUCCESS
from fieldlift.field import BASELINE
from fieldlift.field.arms.arm import Arm
from fieldlift.field.feedback import SELF
from fieldlift.privacy.paths import without_paths
from fieldlift.runs.faults import left_out
from fieldlift.runs.manifest import Manifest
from fieldlift.runs.report_folder import PAGE

STATUSES = {"unfinished": "unfinished", "failed": "failed", "parity-not-met": "parity not met"}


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
    verdict: MemoryVerdict | None  # None for the arm with no memory


@dataclass
class CellResults:
    settings: Mapping[str, Any]
    folder: Path
    status: Status
    error: str | None
    parity: str = "unchecked"
    # The rest is known only for a cell whose lifts may be shown.
    manifest: Manifest | None = None
    setup: Sequence[str] = ()  # its model, its environment and its size
    unverified: bool = False
    intervals_over: str = ""
    tasks_left_out: int = 0  # over all seeds
    looks: Sequence[int] = ()  # the numbers of seeds at which --stop-early could stop, if it could
    lifts: list[Lift] = field(default_factory=list)
    comparisons: list[Comparison] = field(default_factory=list)
    verdicts: list[MemoryVerdict] = field(default_factory=list)  # including any on the chosen baseline
    stamps: list[Stamp] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    roles: list[str] = field(default_factory=list)  # those that its environment asked
    notes: list[str] = field(default_factory=list)
    judge_check: str = ""  # a clause for the methods, if the built-in judge marked the answers
    metric: str = SUCCESS
    methods: list[Arm] = field(default_factory=list)  # every arm but the controls
    written_arms: list[Arm] = field(default_factory=list)  # those of them for which a model wrote
    scores: Benchmark | None = None
    costs: list[Cost] = field(default_factory=list)

    @property
    def page(self) -> str:
        """The path of its own page from the study's page. It has none until it has results."""
        return f"../{CELLS}/{self.folder.name}/report/{PAGE}" if self.manifest else ""

    def take_results(self, run: Run) -> None:
        """Keep only the numbers, so that a study never has more than one run's episodes in memory."""
        results = run.results
        self.status, self.manifest, self.unverified = "finished", run.manifest, bool(run.status.unmet)
        config = run.manifest.config
        self.setup = [describe_model(config), config.env, describe_scored(config, results)]
        self.intervals_over = results.intervals_over
        self.tasks_left_out = len(left_out(results.faults))
        self.looks = results.looks if has_waves(run.manifest, results) else ()
        self.stamps = stamps_for(run.manifest, results, run.status)
        self.warnings = warnings_on(run)
        self.roles = list(Roles.of(run).usage)
        self.notes = notes_on(run)
        self.judge_check = _judge_check(run)
        self.metric = results.metric
        self.methods = [arm for arm in results.arms if arm.source is None]
        self.methods.sort(key=lambda arm: arm != BASELINE)
        self.written_arms = [arm for arm in self.methods if _was_written(run, arm)]
        self.scores = benchmark_of(run)
        self.costs = costs_of(run)
        self.verdicts = Verdicts.of(run).data
        baseline = run.view.baseline
        if baseline not in results.arms:
            self.notes.append(f"There are no lifts, because the baseline {baseline} was not run.")
            return
        self.lifts = list(run.lifts.values())
        verdicts = {each.arm: each for each in self.verdicts}
        self.comparisons = [
            _comparison(results, arm, baseline, verdicts.get(arm)) for arm in self.methods if arm != baseline
        ]


def _was_written(run: Run, arm: Arm) -> bool:
    """The writing model also gives the verdicts of `--feedback self`, which are not a memory's text."""
    rows = FeedbackAccuracy.of(run).data if run.manifest.config.feedback == SELF else []
    verdicts = sum(row["told"] + row["unreadable"] for row in rows if row["arm"] == arm)
    return arm.writes and run.results.total(arm, "writer_calls") > verdicts


def _judge_check(run: Run) -> str:
    if not run.manifest.config.profile.judged:
        return ""
    acceptance = acceptance_of(run.results.planted)
    check = f". {describe_rates(acceptance)}".removesuffix(".") if acceptance else ""
    return f"the judge marked the answers{check}"


def _comparison(results: Results, arm: Arm, baseline: str, verdict: MemoryVerdict | None) -> Comparison:
    """If one of the two stopped early, they are compared on the seeds that both played."""
    both = results.played(arm, baseline)
    successes = results.successes()
    return Comparison(
        arm=arm,
        lift=contrasts(results, arm, [baseline])[0],
        seeds=int(both.any(axis=1).sum()),
        success=success_rate(successes[arm], both),
        baseline_success=success_rate(successes[baseline], both),
        tokens=float(results[arm].total_tokens.mean()),
        baseline_tokens=float(results[baseline].total_tokens.mean()),
        verdict=verdict,
    )


def short_values(cells: Sequence[Mapping[str, Any]]) -> list[dict[str, str]]:
    """Return each cell's values as text. A path or a hub name is cut to its last part if that is unique."""
    texts = [{key: shown(value) for key, value in cell.items()} for cell in cells]
    located = {"model", "adapter", "env", *settings_that_name("a file")}
    for key in {key for cell in texts for key in cell} & located:
        names = {cell[key]: PurePath(cell[key]).name or cell[key] for cell in texts if key in cell}
        if len(set(names.values())) == len(names):
            texts = [cell | {key: names[cell[key]]} if key in cell else cell for cell in texts]
    return without_paths(texts)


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
