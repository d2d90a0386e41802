"""How much success each arm loses when the rules change, and how long it takes to recover."""

from fractions import Fraction

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from fieldlift.analysis.document import Block
from fieldlift.analysis.sections.base import Row, Section
from fieldlift.analysis.stats.contrast import MARGIN
from fieldlift.analysis.stats.estimate import Mask
from fieldlift.analysis.stats.gaps import QUANTILES, ROUNDING
from fieldlift.analysis.stats.lift import Mean
from fieldlift.analysis.stats.results import WINDOW, Results
from fieldlift.analysis.stats.time_blocks import Counts
from fieldlift.analysis.wording import interval_text, points
from fieldlift.field.arms.arm import Arm

RESAMPLES = 1_000


class Change(Section[int | None]):
    name, tables = "change", ()  # the first task after the drift or shift, shown only in the JSON

    def compute(self) -> int | None:
        return self.config.profile.change

    def applies(self) -> bool:
        return False


class Drift(Section[list[Row]]):
    name, title = "drift", "Drift"

    def compute(self) -> list[Row]:
        return recoveries(self.results, self.config.profile.change) if self.config.profile.drifts else []

    def blocks(self) -> list[Block]:
        caption = (
            f"The rules changed at task {self.config.profile.change:,}. The dip is success in the "
            f"{self.data[0]['window']} tasks before the change minus success in as many tasks after it, in "
            f"points. Recovery is the start of the first such window that is back within {MARGIN:g} points. "
            "Noise can make recovery look early, and a weak arm has less to regain."
        )
        return self.table(self.worded(caption))

    def cells(self, row: Row) -> dict[str, str]:
        return {
            "arm": row["arm"].label,
            **({"seeds": str(len(self.results.seeds_of(row["arm"])))} if self.results.uneven else {}),
            "before": f"{row['before']:.1%}",
            "after": f"{row['after']:.1%}",
            "dip": points(row["dip"].mean_pp),
            "95% interval": interval_text(row["dip"].ci_pp),
            "tasks to recover": _tasks_text(row, row["tasks_to_recover"]),
            "95% bootstrap": _tasks_text(row, *row["tasks_to_recover_ci"] or ()),
            "all later tasks": f"{row['since']:.1%}",
        }


def _tasks_text(row: Row, *counts: int | None) -> str:
    never = f"over {row['most_seen']:,}" if row["most_seen"] else "not seen"
    return " to ".join(dict.fromkeys(never if count is None else f"{count:,}" for count in counts)) or "none"


def recoveries(results: Results, change: int | None) -> list[Row]:
    if change is None or change >= results.tasks:
        return []
    window = min(WINDOW, change, results.tasks - change)
    rows = []
    for arm in results.arms:
        played = results.played(arm)
        # A control that played a sample of the tasks has too few in a window, and is left out.
        is_whole = (played == results.played(results.widest)).all(axis=1)
        has_before = played[:, change - window : change].any(axis=1)
        has_after = played[:, change : change + window].any(axis=1)
        seeds = is_whole & has_before & has_after
        if seeds.any():
            wins = np.ma.filled(results[arm].success, 0)
            rows.append(_recovery(arm, wins[seeds], played[seeds], change, window))
    return rows


def _recovery(arm: Arm, wins: Counts, played: Mask, change: int, window: int) -> Row:
    """A window's success is over the tasks in it that were not left out."""
    won, counted = (sliding_window_view(each, window, axis=1).sum(axis=2) for each in (wins, played))
    rates = won / np.maximum(counted, 1)
    before = rates[:, change - window]
    later = rates[:, change:]
    seeds, never = later.shape

    def recovery(weights: Counts) -> int:
        recovered = 100 * (weights @ before - weights @ later) <= MARGIN * seeds + ROUNDING
        return int(recovered.argmax()) if recovered.any() else never

    draws = np.random.default_rng(0).multinomial(seeds, [1 / seeds] * seeds, RESAMPLES)
    ends = np.quantile(list(map(recovery, draws)), QUANTILES, method="nearest")
    observed = recovery(np.ones(seeds, dtype=np.int64))
    tasks, low, high = (None if count == never else int(count) for count in (observed, *ends))
    return {
        "arm": arm,
        "change": change,  # the first task under the new rules
        "window": window,
        "before": float(before.mean()),  # success in the window before the change
        "after": float(later[:, 0].mean()),
        "dip": Mean.of([Fraction(dip).limit_denominator(window**2) for dip in before - later[:, 0]]),
        "since": float(wins[:, change:].sum() / played[:, change:].sum()),
        "tasks_to_recover": tasks,  # None if it is more than `most_seen`
        "tasks_to_recover_ci": (low, high) if seeds > 1 else None,
        "most_seen": never - 1,
    }
