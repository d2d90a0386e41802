"""Shared figure style, and saving. Pyplot is not used, so a notebook's figures and backend are unaffected."""

import textwrap
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from fieldlift.analysis.document import Document
from fieldlift.analysis.render.scale import LEAST_REACH
from fieldlift.analysis.stats.results import Results
from fieldlift.analysis.wording import metric_label
from fieldlift.envs.profile import SUCCESS
from fieldlift.escaping import printable
from fieldlift.field import BASELINE

INK = "#222222"
SOFT = "#666666"
GREY = "#8c8c8c"
ALARM = "#b2182b"
CONTROL = "#b9a98f"
CONTROL_LINE = "#8a7350"
# Okabe and Ito's colours, which colour-blind readers can tell apart.
COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00")
MAX_ARMS = len(COLOURS)  # in one figure, not counting the baseline
SUFFIXES = (".png", ".svg", ".pdf")
STYLE: Any = {
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.useoffset": False,  # so that each tick's label is its whole value
    "axes.titlesize": 10,
    "figure.autolayout": False,
    "figure.constrained_layout.use": False,
    "figure.constrained_layout.w_pad": 0.1,
    "legend.frameon": False,
    "text.parse_math": False,
    "pdf.fonttype": 42,  # TrueType, since publishers refuse Type 3 fonts
    "svg.fonttype": "none",
    "svg.hashsalt": "fieldlift",  # so that the same run gives the same bytes
}


def save_figures(document: Document, folder: Path) -> list[Path]:
    paths = []
    with matplotlib.rc_context(STYLE):
        for name, drawing in document.figures.items():
            figure = Figure(figsize=(7, 4.5), layout="constrained")
            drawing.draw(figure)
            draw_stamps(figure, document.brief_alarms, document.scripted)
            for suffix in SUFFIXES:
                paths.append(folder / f"{name}{suffix}")
                save_figure(figure, paths[-1], drawing.caption)
                figure.set_layout_engine(None)  # Layout is the slowest step, so the other formats reuse it.
    return paths


def save_figure(figure: Figure, path: Path, caption: str) -> None:
    """A file may travel alone, so it holds its caption. It has no date, so that its bytes are repeatable."""
    caption = printable(caption)
    metadata = {
        ".png": {"Description": caption},
        ".svg": {"Description": caption, "Date": None},
        ".pdf": {"Subject": caption, "CreationDate": None},
    }
    figure.savefig(path, dpi=150, metadata=metadata[path.suffix.lower()])


def draw_stamps(figure: Figure, alarms: Sequence[str], scripted: Sequence[str]) -> None:
    """Alarms go above the figure in red, and a scripted agent's label goes below it in grey."""
    line_length = int(14 * figure.get_figwidth())
    for stamps, write, colour in ((alarms, figure.suptitle, ALARM), (scripted, figure.supxlabel, SOFT)):
        if lines := textwrap.wrap(printable(" ".join(stamps)), line_length, break_on_hyphens=False):
            write("\n".join(lines), size=8, color=colour)
            figure.set_figheight(figure.get_figheight() + 0.14 * (len(lines) + 1))


def size_for_rows(figure: Figure, rows: float, labels: Iterable[str], width: float = 6.4) -> None:
    """Fit a figure that has a labelled row for each interval. The labels are added to the width."""
    figure.set_size_inches(width + 0.08 * max(map(len, labels)), 0.9 + 0.32 * rows)


def beside_row(axes: Axes, y: float, text: str) -> None:
    axes.text(1.02, y, text, transform=axes.get_yaxis_transform(), va="center", size=9, linespacing=1)


def colour_of(arm: str, results: Results) -> str:
    if arm in results.main_arms:
        return COLOURS[list[str](results.main_arms).index(arm) % len(COLOURS)]
    return GREY if arm == BASELINE else CONTROL


def stacked(label: str) -> str:
    """Put each of an arm's parameters on a new line."""
    return label.replace("+", "\n+")


def success_axis(axes: Axes, metric: str = SUCCESS) -> None:
    axes.set(ylabel=f"{metric_label(metric)} (%)", ylim=(0, 104), yticks=range(0, 101, 20))


def lift_axis(axes: Axes) -> None:
    """Mark zero on a vertical axis of lifts. The axis is never so short that a tiny lift looks large."""
    axes.update_datalim([(0, -LEAST_REACH), (0, LEAST_REACH)], updatex=False)
    axes.axhline(0, color=GREY, lw=0.8, zorder=0)


def seed_bar(axes: Axes, x: float, rates: Sequence[Any], colour: str, width: float, name: str = "") -> None:
    """Draw the mean as a bar and each seed as a dot. Dots are spread out so that equal seeds are visible."""
    values = 100 * np.array(rates, dtype=float)
    axes.bar(x, values.mean(), width, color=colour, alpha=0.75, label=name)
    spread = np.linspace(-0.35, 0.35, len(values) + 2)[1:-1] * width
    axes.scatter(x + spread, values, s=14, color=INK, zorder=3, linewidths=0)
    # The number goes at the foot of the bar, unless the dots are there.
    height = 3 if values.min() > 12 else values.max() + 3
    axes.text(x, height, f"{values.mean():.1f}", ha="center")
