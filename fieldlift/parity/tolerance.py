"""How far a run's scores may differ from the reference's. docs/validation.md has the measurements."""

from dataclasses import dataclass


@dataclass(frozen=True)
class TextTolerance:
    cap: float  # A token's gap counts for no more than this in a mean.
    reply_mean: float  # These two are multiplied by the text's doubt.
    arm_mean: float
    outlier: float  # A token with a larger gap is an outlier.
    outliers: float  # as a share of an arm's tokens


@dataclass(frozen=True)
class Tolerance:
    max_gap: float  # in any one log-probability
    mean_gap: float
    near_ties: float  # as a share of draws; one is always allowed
    text: TextTolerance | None = None  # Without this, generated tokens have the same limits as choices.


def _with_text(max_gap: float, mean_gap: float, near_ties: float) -> Tolerance:
    text = TextTolerance(
        max_gap, reply_mean=4 * mean_gap, arm_mean=mean_gap, outlier=max_gap / 2, outliers=0.005
    )
    return Tolerance(max_gap, mean_gap, near_ties, text)


TOLERANCES = {
    "float32": Tolerance(1e-3, 1e-3, 0.002),
    "float16": _with_text(0.25, 0.03, 0.02),
    "bfloat16": _with_text(1.0, 0.1, 0.08),
}
# For an engine that rounds activations to 8 bits, in any dtype. The reference doesn't round them.
ROUNDED_ACTIVATIONS = _with_text(5.0, 0.6, 0.35)
