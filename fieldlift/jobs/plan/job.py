"""Plan a run or a study. This loads no language model, contacts no model server and writes nothing."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from fieldlift import plugins
from fieldlift.config.config import Config
from fieldlift.config.study import Study
from fieldlift.errors import InputError
from fieldlift.executors.local import LOCAL
from fieldlift.jobs.plan.estimate import Shared, comparisons_in, estimate
from fieldlift.jobs.plan.known import Known, earlier_runs, run_folders
from fieldlift.jobs.progress import ProgressReporter
from fieldlift.jobs.run import with_field
from fieldlift.resolve.pipeline import resolve_offline
from fieldlift.runs.starting_fields import Fields, check_fields

COUNTS = ("calls", "writer_calls", "tokens", "generated_tokens", "role_calls", "role_tokens")
ADDED_UP = (*COUNTS, "disk_bytes", "seconds", "cost")
FULL_EFFORT_CELLS = 4

Plan = dict[str, Any]  # what --json prints


def plan(
    job: Config | Study, given: Known, like: Sequence[Path], out: Path | None, reporter: ProgressReporter
) -> Plan:
    """If `out` already holds part of the job, that counts as an earlier run too."""
    given.check()
    named = {path: earlier_runs(path) for path in like}
    begun = bool(out and run_folders(out))
    earlier = [run for runs in named.values() for run in runs] + (earlier_runs(out) if out and begun else [])
    shared = Shared(given, earlier)
    if isinstance(job, Study):
        found = _plan_study(job, shared, reporter)
    else:
        (found,) = LOCAL.call(_estimates, [with_field(job, reporter)], [""], shared, log=None)
    used = {each["like"] for each in found.get("cells", [found])}
    for path, runs in named.items():
        if not used & {str(run.path) for run in runs}:
            found["warnings"].append(
                f"--like {path} was not used. It needs finished tasks with the same model, environment, "
                "agent and decoding, and only the largest such run counts."
            )
    if begun:
        found["assumptions"].append(f"The figures are for the whole job, including what {out} already holds.")
    return {"estimated": True, **found}


def _plan_study(study: Study, shared: Shared, reporter: ProgressReporter) -> Plan:
    runs, cells = [with_field(cell.config, reporter) for cell in study.cells], list[Plan]()
    comparisons = sum(comparisons_in(config) for config, _ in runs)
    shared = replace(shared, comparisons=max(1, comparisons), effort=min(1, FULL_EFFORT_CELLS / len(runs)))
    places = [f"In the cell with {cell.label}: " for cell in study.cells]
    for cell, found in zip(study.cells, LOCAL.call(_estimates, runs, places, shared, log=None), strict=True):
        cells.append({"settings": dict(cell.settings), "name": cell.name, **found})
        reporter.progress("Cells rehearsed", len(cells), len(runs))

    total: Plan = {}
    for name in ADDED_UP:
        known = all(cell[name] is not None for cell in cells)
        total[name] = sum(cell[name] for cell in cells) if known else None
        ends = zip(*(cell[f"{name}_range"] for cell in cells), strict=True) if known else ()
        total[f"{name}_range"] = list(map(sum, ends)) or None
    # This is the lift that every cell can detect.
    weakest = max(cells, key=lambda cell: cell["detectable_lift_pp"] or float("inf"))
    total |= {name: weakest[name] for name in ("detectable_lift_pp", "detectable_lift_pp_range")}
    return total | {"cells": cells} | {key: _gathered(cells, key) for key in ("assumptions", "warnings")}


def _gathered(cells: Sequence[Plan], key: str) -> list[str]:
    """Give each sentence once, with the numbers of its cells unless it holds for them all."""
    holders: dict[str, list[str]] = {}
    for number, cell in enumerate(cells, 1):
        for text in cell[key]:
            holders.setdefault(text, []).append(str(number))
    return [
        text if len(some) == len(cells) else f"Cell{'s' * (len(some) > 1)} {', '.join(some)}: {text}"
        for text, some in holders.items()
    ]


def _estimates(
    runs: Sequence[tuple[Config, Fields]], places: Sequence[str], shared: Shared
) -> Iterator[Plan]:
    """This runs in a child process, so that whatever a simulator or a plug-in starts is sure to end."""
    checked = []
    for (config, fields), place in zip(runs, places, strict=True):
        with _in_cell(place):
            resolved = resolve_offline(config)
            check_fields(resolved.config, fields)
        checked.append((resolved, fields, place))
    for resolved, fields, place in checked:
        with _in_cell(place):
            yield estimate(resolved, fields, shared)


@contextmanager
def _in_cell(place: str) -> Iterator[None]:
    plugins.forget()
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}{error}") from error
