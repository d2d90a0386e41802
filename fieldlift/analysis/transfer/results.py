"""A transfer's results, as they appear in its JSON. Each cell is one reader with one field."""

from collections.abc import Iterator, Mapping
from statistics import fmean, mean

import numpy as np

from fieldlift.analysis import caveats
from fieldlift.analysis.caveats.judge import judge_stamps
from fieldlift.analysis.caveats.left_out import left_out_notes, left_out_stamps
from fieldlift.analysis.caveats.replies import reply_notes, reply_stamps
from fieldlift.analysis.loading import load_results
from fieldlift.analysis.rates import success_rate
from fieldlift.analysis.roles import mixed_role_models, role_usage
from fieldlift.analysis.sections.base import Row
from fieldlift.analysis.stamps import Stamp
from fieldlift.analysis.stats.lift import Lift, lift
from fieldlift.analysis.stats.results import Results
from fieldlift.analysis.transfer.plan import TransferPlan, reader_run, writer_run
from fieldlift.errors import InputError
from fieldlift.field import BASELINE
from fieldlift.parity.gate import ParityStatus
from fieldlift.runs.folder import RunFolder

NO_FIELD = "no field"


def transfer_results(folder: RunFolder, plan: TransferPlan, statuses: Mapping[str, ParityStatus]) -> Row:
    authors = {name: writer_run(folder, name).manifest().config for name in plan.writers}
    config = reader_run(folder, plan.readers[0]).manifest().config
    results = {name: load_results(reader_run(folder, name)) for name in plan.readers}
    arms = {arm for column in plan.columns for arm in column.arms}
    for found in results.values():
        complete = (found.seeds, found.tasks) == (sorted(config.seeds), config.tasks)
        if not (complete and arms <= found.arms.keys()):
            raise InputError(f"The transfer in {folder.path} is unfinished. Give its own command again.")

    reasons = {role: status.reason() for role, status in statuses.items() if status.unmet}
    stamps = [Stamp(f"UNVERIFIED: for {role}, {reason}.") for role, reason in reasons.items()]
    unverified = bool(stamps)
    if scripted := [name for name, author in authors.items() if author.scripted]:
        stamps.append(Stamp(f"{caveats.NOT_A_MODEL[:-1]} ({', '.join(scripted)}).", "scripted"))
    if any(author.served for author in authors.values()) and not unverified:
        stamps.append(caveats.NOT_CHECKABLE)
    if config.vary == "decoding":
        stamps.append(caveats.ONE_WORLD)
    runs = {f"reader {name}": (reader_run(folder, name), found) for name, found in results.items()}
    for name in plan.writers:
        runs[f"writer {name}"] = (run := writer_run(folder, name)), load_results(run)
    notes, warnings = list(plan.notes), list[str]()
    for role, (run, found) in runs.items():
        manifest = run.manifest()
        own_stamps = [*reply_stamps(found), *left_out_stamps(manifest.config, found)]
        own_stamps += judge_stamps(manifest.config, found)
        stamps += [stamp.about(f"For {role}") for stamp in own_stamps]
        own = [
            *manifest.notes,
            *caveats.coverage_notes(statuses[role]),
            *reply_notes(manifest, found),
            *left_out_notes(found),
        ]
        notes += [f"For {role}: {note}" for note in own]
        warnings += [f"For {role}: {warning}" for warning in manifest.warnings]
    configs = {run: run.manifest().config for run, _ in runs.values()}
    warnings += mixed_role_models((own, role_usage(run, own)) for run, own in configs.items())
    cells = [cell for name, found in results.items() for cell in _cells(name, found, plan)]
    warnings += [f"For {n}, {text}" for n in results for text in caveats.baseline_advice(config, results[n])]
    for cell in (cell for cell in cells if cell["against_scripted"] and cell["reader"] == plan.readers[0]):
        if (rate := cell["retrieval_rate"]) < caveats.MIN_RETRIEVING:
            warnings.append(
                f"The field of {cell['field']} is starved: {rate:.0%} of the readers' tasks retrieve. "
                "Try a new transfer with more --tasks."
            )
    first = authors[plan.writers[0]]
    return {
        "title": f"Transfer; {caveats.describe_tasks(first)}; {len(config.seeds)} seeds, each "
        f"written on {first.tasks:,} tasks and read on {config.tasks:,} held-out ones",
        "stamps": stamps,
        "notes": notes,
        "warnings": warnings,
        "unverified": unverified,
        "metric": results[plan.readers[0]].metric,
        "parity": {role: _parity(status) for role, status in statuses.items()},
        "models": {name: author.model for name, author in authors.items()},
        "baselines": {name: success_rate(found[BASELINE].success) for name, found in results.items()},
        "cells": cells,
    }


def _parity(status: ParityStatus) -> str:
    if status.parity is None:
        return "unchecked" if status.unmet else "none"
    checks = status.parity.arms.values()
    checked, total = (
        sum(c.tasks_scored or c.tasks_checked for c in checks),
        sum(c.tasks_in_arm for c in checks),
    )
    share = f"{checked:,} of {total:,} tasks checked"
    ties = sum(len(check.near_ties) for check in checks)
    return f"{status.parity.overall} ({status.parity.comparison}, {share}, {ties} near-ties)"


def _cells(reader: str, results: Results, plan: TransferPlan) -> Iterator[Row]:
    by_arm = results.rates(results.played(*results.arms))
    # Draws are averaged within a seed: they share its tasks and so are not replications.
    rates = {
        c.label: [mean(seed) for seed in zip(*map(by_arm.__getitem__, c.arms), strict=True)]
        for c in plan.columns
    }
    wins = {c.label: np.ma.stack([results[arm].success for arm in c.arms]).mean(axis=0) for c in plan.columns}
    wins[NO_FIELD] = results[BASELINE].success
    scripted = {column.writer: column.label for column in plan.columns if column.kind == "scripted"}

    def over(field: str, other: str) -> Lift:
        return lift(field, other, results.gaps(wins[field] - wins[other]))

    for column in plan.columns:
        arms = [results[arm] for arm in column.arms]
        twin = scripted.get(column.label)  # the scripted field of the same size
        yield {
            "reader": reader,
            "field": column.label,
            "kind": column.kind,
            "writer": column.writer,  # the model that wrote the field
            "size": column.size,
            "deposits": fmean(arm.deposits.sum(axis=1).mean() for arm in arms),
            "retrieval_rate": fmean(arm.retrieved.mean() for arm in arms),
            "success": float(mean(rates[column.label])),
            "lift": over(column.label, NO_FIELD),
            "against_own": None if column.label == reader else over(column.label, reader),
            "against_scripted": over(column.label, twin) if twin else None,
        }
