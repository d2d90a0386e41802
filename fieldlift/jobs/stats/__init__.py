"""Compute lifts from any tool's logs, from our own folders, or from a table of each arm's rates."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from functools import partial
from pathlib import Path

from fieldlift.analysis.document import Bullets
from fieldlift.analysis.logs.causes import split_control
from fieldlift.analysis.logs.findings import analyse, on_one_arm
from fieldlift.analysis.logs.plot import MAX_GROUPS, save_curves
from fieldlift.analysis.logs.rate_table import rates_text
from fieldlift.analysis.logs.text import general_notes, group_blocks, group_title
from fieldlift.analysis.render.figures import SUFFIXES
from fieldlift.analysis.render.markdown import as_markdown
from fieldlift.analysis.stats.gaps import Gaps
from fieldlift.analysis.stats.lift import lift
from fieldlift.config.loading import parse_pair
from fieldlift.data.logs.columns import (
    FIELDS,
    FROM_FILE_NAME,
    is_log_header,
    log_header_score,
    names_seeds_or_tasks,
)
from fieldlift.data.logs.files.keeping import Wanted
from fieldlift.data.logs.files.merging import merged
from fieldlift.data.logs.files.reader import LogFile, read_file
from fieldlift.data.logs.files.sources import Source, parse_sources
from fieldlift.data.logs.log import Log, read_log
from fieldlift.data.logs.names import natural
from fieldlift.data.logs.outcomes import Unit
from fieldlift.data.logs.rates import BEST_HEADER, NAMES_SEEDS, RateTable, rate_header_score, read_rates
from fieldlift.data.tables.cells import errors_from
from fieldlift.errors import InputError, unknown
from fieldlift.field.arms.kinds import ALL_CONTROLS
from fieldlift.jobs.stats.folders import table_of_folders


@dataclass(frozen=True)
class LogOptions:
    baseline: str | None = None
    by: list[str] = field(default_factory=list)
    controls: list[str] = field(default_factory=list)
    plot: Path | None = None


def stats(
    arguments: Sequence[str],
    unit: Unit | None,
    encoding: str | None,
    columns: dict[str, str],
    arms: list[str],
    options: LogOptions,
    as_json: bool,
) -> str:
    given = {name.casefold(): column for name, column in columns.items()}
    for name in sorted(given.keys() - {*FIELDS, "tasks"}):
        raise unknown("--column field", name, [*FIELDS, "tasks"])
    sources = parse_sources(arguments)
    path = sources[0].path
    wanted = Wanted(given, options.by)
    has_folders = any(source.path.is_dir() for source in sources)
    is_one_file = sources == [Source(path)] and not has_folders
    may_be_rates = (
        is_one_file and given.keys() <= {"seed", "tasks"} and options == LogOptions(options.baseline)
    )
    must_be_rates = bool(arms) or "tasks" in given
    if must_be_rates and not may_be_rates:
        raise InputError(
            f"{'--arms' if arms else '--column tasks'} is for a table with a column for each arm, in one "
            "file. The rest is for a log, which takes --column arm=NAME --column task=NAME --baseline ARM."
        )
    with errors_from(path if len(sources) == 1 else f"In the {len(sources)} logs"):
        if has_folders:
            table, wanted = table_of_folders(sources, wanted)
        elif may_be_rates:
            file = _read_log_or_rates(path, encoding, wanted)
            if must_be_rates or not _is_log(file):
                return _on_rates(read_rates(file.table, given, arms, options.baseline, unit), as_json)
            table, wanted = merged(sources, [file], wanted)
        else:
            files = [_read_log(source.path, encoding, wanted) for source in sources]
            table, wanted = merged(sources, files, wanted)
        return _on_log(read_log(table, wanted.given, wanted.by, unit), options, as_json)


def _is_log(file: LogFile) -> bool:
    names_tasks = file.table.is_json and "task_id" in file.table.header
    return bool(file.tool or names_tasks or is_log_header(file.table.header))


def _read_log(path: Path, encoding: str | None, wanted: Wanted) -> LogFile:
    with errors_from(path):
        return read_file(path, partial(log_header_score, given=wanted.given, by=wanted.by), wanted, encoding)


def _read_log_or_rates(path: Path, encoding: str | None, wanted: Wanted) -> LogFile:
    def score(cells: list[str]) -> int:
        if is_log_header(cells) and names_seeds_or_tasks(cells):
            return BEST_HEADER + 1
        return rate_header_score(cells, wanted.given.get("seed"))

    file = read_file(path, score, wanted, encoding)
    if score(file.table.header) >= NAMES_SEEDS or file.table.is_json:
        return file
    if not path.is_file():  # A pipe can be read only once.
        return file
    # Spaces are the last resort, because they would also split a title or a remark that mentions a seed.
    spaced = read_file(path, score, wanted, encoding, separators=" ")
    return spaced if score(spaced.table.header) > score(file.table.header) else file


def _on_rates(table: RateTable, as_json: bool) -> str:
    baseline, *others = table.rates
    lifts = [lift(arm, baseline, Gaps.of_runs(table.rates[arm], table.rates[baseline])) for arm in others]
    if as_json:
        used = {"seed": table.seed_column, "baseline": baseline, "arms": others}
        data = {
            "lifts": list(map(asdict, lifts)),
            "seeds": table.seeds,
            "columns": used,
            "notes": table.notes,
        }
        return json.dumps(data, indent=2)
    return rates_text(table, lifts)


def _on_log(log: Log, options: LogOptions, as_json: bool) -> str:
    is_alone = len(log.arms) == 1 and options == LogOptions(by=options.by)
    baseline = None if is_alone else log.baseline(options.baseline)
    groups = on_one_arm(log) if baseline is None else analyse(log, baseline, _controls(log, options.controls))
    if options.plot and baseline:
        _check_plot(options.plot, log)
        save_curves(groups, baseline, log.stamps, options.plot)
    notes = general_notes(log, groups)
    if not as_json:
        of_files = {name: heading for name, heading in log.columns.items() if heading != FROM_FILE_NAME}
        used = ", ".join(f"{heading!r} for the {name}" for name, heading in of_files.items())
        tables = [block for group in groups for block in group_blocks(group)]
        return as_markdown([*tables, Bullets("Notes:", [f"Columns used: {used}.", *notes])])
    seeds = {seed for group in log.groups for runs in group.arms.values() for seed in runs if seed}
    in_groups = [f"{group_title(g.group)}: {note}" if g.group else note for g in groups for note in g.notes]
    data = {
        "lifts": [asdict(lift) for group in groups for lift in group.lifts],
        "seeds": sorted(seeds, key=natural),
        "columns": {**log.columns, "by": list(groups[0].group), "baseline": baseline},
        "groups": [{k: v for k, v in asdict(g).items() if k not in ("lifts", "notes")} for g in groups],
        "notes": [*in_groups, *notes],
    }
    return json.dumps(data, indent=2)


def _controls(log: Log, options: Sequence[str]) -> dict[str, str]:
    controls: dict[str, str] = {}
    for option in options:
        name, arm = parse_pair("--control", "KIND=ARM", option)
        kind, source = split_control(name)
        if kind not in ALL_CONTROLS:
            raise unknown("control", kind, ALL_CONTROLS)
        name = f"{kind}@{log.arm(source)}" if source else kind
        if name in controls:
            raise InputError(f"--control sets {name} twice. For one arm's control, write {kind}@ARM=CONTROL.")
        controls[name] = log.arm(arm)
    return controls


def _check_plot(path: Path, log: Log) -> None:
    if path.suffix.lower() not in SUFFIXES:
        raise InputError(f"--plot {path}: the name must end in one of {', '.join(SUFFIXES)}.")
    if not path.parent.is_dir():
        raise InputError(f"--plot {path}: there is no folder {path.parent}.")
    if "order" not in log.columns:
        raise InputError("--plot needs the order of the tasks. Name its column with --column order=NAME.")
    if len(log.groups) > MAX_GROUPS:
        raise InputError(f"--plot draws at most {MAX_GROUPS} groups, but --by gives {len(log.groups):,}.")
