"""Draw a log's curves, with a row of two panels for each group."""

from collections.abc import Mapping, Sequence
from itertools import product
from pathlib import Path

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from fieldlift.analysis.caveats import NOT_A_MODEL
from fieldlift.analysis.logs.curves import mean_of
from fieldlift.analysis.logs.findings import GroupFindings
from fieldlift.analysis.logs.text import group_title
from fieldlift.analysis.render.figures import (
    COLOURS,
    GREY,
    STYLE,
    draw_stamps,
    lift_axis,
    save_figure,
    success_axis,
)
from fieldlift.analysis.stats.results import rolling_window
from fieldlift.escaping import printable

MAX_GROUPS = 40
# An exported log has its stamps as plain text, so only these alarms are recognised and drawn in.
ALARMS = ("UNVERIFIED", "Unfinished run")
Look = tuple[str, str]  # a line's dashes and its colour


def save_curves(groups: Sequence[GroupFindings], baseline: str, stamps: Sequence[str], path: Path) -> None:
    arms = dict.fromkeys(arm.arm for group in groups for arm in group.arms if arm.arm != baseline)
    looks = list(product(("-", "--", ":", "-."), COLOURS))
    look_of = {arm: looks[at % len(looks)] for at, arm in enumerate(arms)} | {baseline: ("-", GREY)}
    stamped = " ".join(stamps)
    alarms = [f"{alarm}." for alarm in ALARMS if alarm in stamped]
    caption = f"Success (left) and lift over {baseline} (right), as means over seeds in a moving window."
    with matplotlib.rc_context(STYLE):
        figure = Figure(figsize=(12, 3.5 * len(groups)), layout="constrained")
        for group, (left, right) in zip(groups, figure.subplots(len(groups), 2, squeeze=False), strict=True):
            _draw_group(left, right, group, look_of)
            right.set_ylabel(f"lift over {printable(baseline)} (points)")
        draw_stamps(figure, alarms, [NOT_A_MODEL] if NOT_A_MODEL in stamped else [])
        save_figure(figure, path, f"{caption} {stamped}".rstrip())


def _draw_group(left: Axes, right: Axes, group: GroupFindings, look_of: Mapping[str, Look]) -> None:
    curves = group.curves or []
    window = rolling_window(max(len(curve.success) for curve in curves))
    for curve in curves:
        dashes, colour = look_of[curve.arm]
        for axes, values, scale in ((left, curve.success, 100), (right, curve.lift_pp or [], 1)):
            done = range(window, len(values) + 1)
            means = np.array([mean_of(values[end - window : end]) for end in done], dtype=float)
            axes.plot(done, scale * means, ls=dashes, color=colour)
    names = [printable(curve.arm) for curve in curves]
    right.legend(left.lines, names, loc="upper left", bbox_to_anchor=(1, 1))
    lift_axis(right)
    success_axis(left)
    left.set_title(printable(group_title(group.group)), loc="left")
    for axes in (left, right):
        axes.locator_params("x", integer=True)
        axes.set_xlabel(f"tasks completed (each point covers the last {window})")
