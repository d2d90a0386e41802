"""A run's figures, in order. A new one is a function here, which returns None if it has nothing to draw."""

from collections.abc import Callable

from fieldlift.analysis.document import Drawing
from fieldlift.analysis.figures.budgets import budgets
from fieldlift.analysis.figures.forest import forest
from fieldlift.analysis.figures.learning_curve import learning_curve
from fieldlift.analysis.figures.lifts import lifts
from fieldlift.analysis.figures.rolling import rolling
from fieldlift.analysis.figures.slope import slope
from fieldlift.analysis.figures.summary import summary
from fieldlift.analysis.figures.use import use
from fieldlift.analysis.loading import Run

# By the name of each figure's files.
FIGURES: dict[str, Callable[[Run], Drawing | None]] = {
    "lifts": lifts,
    "slope": slope,
    "rolling": rolling,
    "use": use,
    "summary": summary,
    "learning_curve": learning_curve,
    "forest": forest,
    "budgets": budgets,
}


def run_figures(run: Run) -> dict[str, Drawing]:
    return {name: drawing for name, figure in FIGURES.items() if (drawing := figure(run))}
