"""The success rate that a report gives beside a lift."""

from statistics import mean

from fieldlift.analysis.stats.estimate import Mask
from fieldlift.analysis.stats.results import played_in, seed_means
from fieldlift.analysis.stats.time_blocks import Counts


def success_rate(successes: Counts, among: Mask | None = None) -> float:
    """Seeds count equally, as they do in a lift, even if some have fewer tasks than others."""
    return float(mean(seed_means(successes, played_in(successes) if among is None else among)))
