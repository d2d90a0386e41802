"""Sentences that several captions share."""

from collections.abc import Sized

from fieldlift.analysis.loading import Run
from fieldlift.analysis.render.figures import MAX_ARMS
from fieldlift.analysis.sections.lifts import Intervals


def about_intervals(run: Run) -> str:
    over = Intervals.of(run).data["over"]
    return f"The intervals are paired, over {over}, and are not corrected for multiple comparisons."


def only_the_first(arms: Sized) -> str:
    """Return a sentence to append if some arms are not drawn."""
    return f" Only the first {MAX_ARMS} of {len(arms)} arms are drawn." if len(arms) > MAX_ARMS else ""
