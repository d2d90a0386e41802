"""How reports write lifts, intervals and findings."""

import re
from collections.abc import Iterable
from decimal import ROUND_HALF_UP, Decimal
from typing import Protocol

from fieldlift.analysis.stats.contrast import MARGIN, Contrast, Finding
from fieldlift.analysis.stats.gaps import ALPHA, Interval
from fieldlift.analysis.stats.lift import Lift
from fieldlift.analysis.stats.novelty import Part

FINDINGS = {"ahead": "better", "level": "equivalent", "behind": "worse", "open": "inconclusive"}
EQUIVALENT = f"The whole interval is within {MARGIN:g} points of zero, so the two count as equivalent."
INCLUDES_ZERO = "the interval includes zero, but also differences large enough to matter"


def joined(*sentences: str) -> str:
    return " ".join(filter(None, sentences))


def unverified_prefix(unverified: object) -> str:
    return "UNVERIFIED " if unverified else ""


def metric_label(metric: str) -> str:
    """Return a metric's name as a report writes it."""
    return "F1" if metric == "f1" else metric.replace("_", " ")


def in_terms_of(metric: str, text: str) -> str:
    """Reword one of fieldlift's own sentences about success for the run's metric."""
    label = metric_label(metric)
    # An arm's name may have the word too, as in growing+gate=success.
    text = re.sub(r"(?<!=)\bsuccess\b", label, text)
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


class Tested(Protocol):
    @property
    def finding(self) -> Finding: ...

    @property
    def p(self) -> float:
        """The p-value before any correction."""


def lost_to_correction(contrast: Tested) -> bool:
    """Whether it would be a difference if it had been the only comparison."""
    return contrast.finding == "open" and contrast.p < ALPHA


def finding_text(contrast: Tested) -> str:
    """Return a finding for a table or a figure, with its reason if the interval alone suggests another."""
    return FINDINGS[contrast.finding] + (" after Holm's correction" if lost_to_correction(contrast) else "")


def change_of(contrast: Contrast) -> str:
    interval = f"95% interval {interval_of(contrast)}" if contrast.ci_pp else "no interval"
    return f"{points(contrast.mean_pp)} points ({interval})"


def inconclusive(cause: str) -> str:
    return f"The result is inconclusive, because {cause}. That is not evidence of no effect."


def why_no_difference(contrast: Contrast) -> str:
    """Say why a comparison is equivalent, or why it is inconclusive."""
    if contrast.finding == "level":
        return EQUIVALENT
    if contrast.ci_pp is None:
        return inconclusive("there is too little data for an interval")
    if lost_to_correction(contrast):
        return inconclusive("it is not significant after Holm's correction for the number of comparisons")
    return inconclusive(INCLUDES_ZERO)


def finding_sentences(contrast: Contrast) -> str:
    """Return a comparison's size and its finding, for use in a paragraph."""
    size = f"{contrast.arm} minus {contrast.other} is {change_of(contrast)}"
    if contrast.finding in ("ahead", "behind"):
        return f"{size}, so {contrast.arm} is {FINDINGS[contrast.finding]}."
    return f"{size}. {why_no_difference(contrast)}"


def findings_key(family: str) -> str:
    """Return the part of a caption that explains a column of findings."""
    return (
        f"Better and worse mean that p is under {ALPHA:g} after Holm's correction for {family}. The "
        "intervals are not corrected, so one may exclude zero and still be inconclusive. Equivalent means "
        f"that the whole interval is within {MARGIN:g} points of zero, whatever its p. An inconclusive "
        "result is not evidence of no effect."
    )


def contrast_cells(contrast: Contrast) -> dict[str, str]:
    return {
        "difference": points(contrast.mean_pp),
        "95% interval": interval_of(contrast),
        "Holm p": f"{contrast.holm_p:.2g}",
        f"{contrast.arm} is": finding_text(contrast),
    }
