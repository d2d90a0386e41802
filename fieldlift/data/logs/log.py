"""Read a log into its groups, arms, runs and tasks. The order of the rows makes no difference."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache

from fieldlift.data.logs.baseline import MAX_ARMS, find_baseline
from fieldlift.data.logs.columns import Columns, find_columns
from fieldlift.data.logs.export import Design, design_of, reported_rows, task_keys
from fieldlift.data.logs.names import natural, plain_name, some_of, unify
from fieldlift.data.logs.outcomes import Score, Unit, read_scores
from fieldlift.data.logs.repeats import Entry, note_pooled, without_repeats
from fieldlift.data.logs.rows import read_order, result_rows
from fieldlift.data.tables.cells import Row, TableError, quoted
from fieldlift.data.tables.table import Table
from fieldlift.settings import MAX_SEEDS

# One arm's scores by seed and then by task. A log with no seed or no task column has the single key "" there.
Runs = dict[str, dict[str, Score | None]]
Key = tuple[str, str]  # a seed and a task


@dataclass(frozen=True)
class Group:
    values: dict[str, str]  # of the --by columns
    arms: dict[str, Runs]
    repeated: dict[str, list[Key]]  # by arm
    design: Design
    clusters: dict[str, str] = field(default_factory=dict)  # of each task, if the log has them


@dataclass(frozen=True)
class Log:
    columns: dict[str, str]  # the heading of each field that the log has
    groups: list[Group]  # If there is an `order` column, each run's tasks are in that order.
    notes: list[str]
    stamps: list[str]  # of the runs that it was exported from

    @property
    def per_task(self) -> bool:
        return "task" in self.columns

    @property
    def arms(self) -> list[str]:
        return sorted({arm for group in self.groups for arm in group.arms}, key=natural)

    def arm(self, name: str) -> str:
        """Return the log's spelling of an arm that the user named."""
        if found := [arm for arm in self.arms if plain_name(arm) == plain_name(name)]:
            return found[0]
        raise TableError(
            f"there is no arm {name!r}. The arms are {some_of(map(quoted, self.arms), MAX_ARMS)}."
        )

    def baseline(self, name: str | None) -> str:
        """Return the named arm, or else the only one that has a name such as `baseline` or `empty`."""
        return find_baseline(self.arms) if name is None else self.arm(name)


def read_log(table: Table, given: Mapping[str, str], by: Sequence[str] = (), unit: Unit | None = None) -> Log:
    table, columns = find_columns(table, given, by)
    rows = result_rows(table, columns)
    entries = _entries(table, columns, reported_rows(table, rows) if columns.is_export else rows, unit)
    entries, repeated = without_repeats(table, columns, entries)
    note_pooled(table, columns, entries)
    stamps = []
    if "stamps" in table.header:  # fieldlift's own exports have this column.
        stamps = sorted({entry.row.at(table.header.index("stamps")) for entry in entries} - {""})
        table.notes.extend(f"The log is stamped: {stamp}" for stamp in stamps)
    fields = columns.fields
    places = [0.0] * len(entries)
    if columns.order is not None:
        try:
            places = read_order(table, [e.row for e in entries], columns.order, [e[:3] for e in entries])
        except TableError as error:
            if "order" in given:
                raise
            del fields["order"]
            table.notes.append(f"There are no curves, because of {error}")

    def heading(at: int) -> str:
        return "".join(table.header[at : at + 1]) or f"column {at + 1}"

    key = cache(natural)

    def position(entry: Entry, place: float = 0) -> tuple[object, ...]:
        return [*map(key, entry.group)], key(entry.arm), key(entry.seed), place, key(entry.task)

    groups: dict[tuple[str, ...], Group] = {}
    for entry, _ in sorted(zip(entries, places, strict=True), key=lambda pair: position(*pair)):
        if entry.group not in groups:
            values = dict(zip(map(heading, columns.by), entry.group, strict=True))
            own = [each for each in entries if each.group == entry.group] if columns.is_export else []
            groups[entry.group] = Group(values, {}, defaultdict(list), design_of(table, own))
        group = groups[entry.group]
        run = group.arms.setdefault(entry.arm, {}).setdefault(entry.seed, {})
        run[entry.task] = entry.score
        if entry.cluster and group.clusters.setdefault(entry.task, entry.cluster) != entry.cluster:
            raise TableError(
                f"row {entry.row.number}: the task {quoted(entry.task)} is in the cluster "
                f"{quoted(entry.cluster)}, and elsewhere in {quoted(group.clusters[entry.task])}. Give a "
                "task the same cluster in every run."
            )
    for entry in sorted(repeated, key=position):
        groups[entry.group].repeated[entry.arm].append((entry.seed, entry.task))
    headings = {name: heading(at) for name, at in fields.items()}
    return Log(headings, list(groups.values()), table.notes, stamps)


def _entries(table: Table, columns: Columns, rows: list[Row], unit: Unit | None) -> list[Entry]:
    def names(at: int | None, kind: str, runs: Sequence[tuple[object, ...]] = ()) -> list[str]:
        return (
            [""] * len(rows) if at is None else unify([row.at(at) for row in rows], kind, table.notes, runs)
        )

    groups = list(zip(*(names(at, "group") for at in columns.by), strict=True)) or [()] * len(rows)
    arms, seeds = names(columns.arm, "arm"), names(columns.seed, "seed")
    if (count := len(set(seeds))) > MAX_SEEDS:
        raise TableError(f"found {count:,} seeds, but the limit is {MAX_SEEDS:,}. A seed names a whole run.")
    runs = list(zip(groups, arms, seeds, strict=True))
    tasks = task_keys(table, rows) if columns.is_export else names(columns.task, "task", runs)
    (scores,) = read_scores(table, rows, [columns.success], unit, per_task=columns.task is not None)
    clusters = names(columns.cluster, "cluster")
    if columns.cluster is not None and _are_numbered_anew(runs, tasks, clusters):
        tasks = [f"{cluster}/{task}" for cluster, task in zip(clusters, tasks, strict=True)]
    return list(map(Entry, groups, arms, seeds, tasks, scores, rows, clusters))


def _are_numbered_anew(runs: Sequence[object], tasks: Sequence[str], clusters: Sequence[str]) -> bool:
    """Whether one run has the same task's name in two clusters."""
    return len(set(zip(runs, tasks, strict=True))) < len(set(zip(runs, tasks, clusters, strict=True)))
