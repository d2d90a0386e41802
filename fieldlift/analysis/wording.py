"""How reports write lifts, intervals and findings."""

import re
from collections.abc import Iterable
from decimal import ROUND_HALF_UP, Decimal

from fieldlift.analysis.stats.contrast import MARGIN, Contrast
from fieldlift.analysis.stats.gaps import ALPHA, Interval
from fieldlift.analysis.stats.lift import Lift
from fieldlift.analysis.stats.novelty import Part

FINDINGS = {"ahead": "better", "level": "equivalent", "behind": "worse", "open": "inconclusive"}


def unverified_prefix(unverified: object) -> str:
    return "UNVERIFIED " if unverified else ""


def metric_label(metric: str) -> str:
    """Return a metric's name as a report writes it."""
    return "F1" if metric == "f1" else metric.replace("_", " ")


def in_terms_of(metric: str, text: str) -> str:
    """Reword one of fieldlift's own sentences about success for the run's metric."""
    label = metric_label(metric)
    text = re.sub(r"\bsuccess\b", label, text)
    return re.sub(r"\bSuccess\b", label[0].upper() + label[1:], text)


def listed(items: Iterable[str]) -> str:
    *others, last = dict.fromkeys(items)
    return f"{', '.join(others)} and {last}" if others else last


def number(value: float | None, form: str) -> str:
    return "n/a" if value is None else format(value, form)


def points(value: float) -> str:
    """Round in decimal, because in binary a value such as 12.235 lies just below the halfway point."""
    return f"{Decimal(f'{value:.9f}').quantize(Decimal('0.01'), ROUND_HALF_UP):+z}"


def percent(value: float) -> str:
    """A score out of 100, as a success rate is written but without the sign."""
    return f"{value / 100:z.1%}".removesuffix("%")


def interval_text(interval: Interval | None) -> str:
    return " to ".join(map(points, interval)) if interval else "none"


def interval_of(gap: Lift | Contrast) -> str:
    """An interval that does not come from the spread between seeds is labelled."""
    text = interval_text(gap.t_ci_pp if isinstance(gap, Lift) else gap.ci_pp)
    return f"{text}, by task" if gap.from_tasks else text


def with_interval(gap: Lift | Contrast | None) -> str:
    return f"{points(gap.mean_pp)} ({interval_of(gap)})" if gap else ""


def part_text(part: Part) -> str:
    if part.mean_pp is None:
        return "n/a"
    return points(part.mean_pp) + (f" ({interval_text(part.t_ci_pp)})" if part.t_ci_pp else "")


def lost_to_correction(contrast: Contrast) -> bool:
    """Whether it would be a difference if it had been the only comparison."""
    return contrast.finding == "open" and contrast.p < ALPHA


def finding_text(contrast: Contrast) -> str:
    """Return a finding for a table or a figure, with its reason if the interval alone suggests another."""
    return FINDINGS[contrast.finding] + (" after Holm's correction" if lost_to_correction(contrast) else "")


def why_inconclusive(contrast: Contrast) -> str:
    """Return a clause that follows "because"."""
    if contrast.ci_pp is None:
        return "there is too little data for an interval"
    if lost_to_correction(contrast):
        return "it is not significant after Holm's correction for the number of comparisons"
    low, high = contrast.ci_pp
    if low > 0 or high < 0:
        return f"its p-value is not under {ALPHA:g}"
    return f"the interval includes both zero and a difference of {MARGIN:g} points"


def contrast_cells(contrast: Contrast) -> dict[str, str]:
    return {
        "difference": points(contrast.mean_pp),
        "95% interval": interval_of(contrast),
        "Holm p": f"{contrast.holm_p:.2g}",
        f"{contrast.arm} is": finding_text(contrast),
    }
