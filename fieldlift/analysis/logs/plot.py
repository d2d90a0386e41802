"""Draw a log's curves, with a row of two panels for each group."""

from collections.abc import Sequence
from itertools import product
from pathlib import Path

import matplotlib
import numpy as np
from matplotlib.figure import Figure

from fieldlift.analysis.logs.curves import mean_of
from fieldlift.analysis.logs.findings import GroupFindings
from fieldlift.analysis.logs.text import group_title
from fieldlift.analysis.render.figures import COLOURS, GREY, STYLE, success_axis
from fieldlift.analysis.stats.results import WINDOW
from fieldlift.escaping import printable

MAX_GROUPS = 40


def save_curves(groups: Sequence[GroupFindings], baseline: str, path: Path) -> None:
    arms = dict.fromkeys(arm.arm for group in groups for arm in group.arms if arm.arm != baseline)
    looks = list(product(("-", "--", ":", "-."), COLOURS))
    look_of = {arm: looks[at % len(looks)] for at, arm in enumerate(arms)} | {baseline: ("-", GREY)}
    with matplotlib.rc_context(STYLE):
        figure = Figure(figsize=(12, 3.5 * len(groups)), layout="constrained")
        for group, (left, right) in zip(groups, figure.subplots(len(groups), 2, squeeze=False), strict=True):
            curves = group.curves or []
            window = max(1, min(WINDOW, max(len(curve.success) for curve in curves) // 3))
            for curve in curves:
                dashes, colour = look_of[curve.arm]
                for axes, values, scale in ((left, curve.success, 100), (right, curve.lift_pp or [], 1)):
                    done = range(window, len(values) + 1)
                    means = np.array([mean_of(values[end - window : end]) for end in done], dtype=float)
                    axes.plot(done, scale * means, ls=dashes, color=colour)
            names = [printable(curve.arm) for curve in curves]
            right.legend(left.lines, names, loc="upper left", bbox_to_anchor=(1, 1))
            right.axhline(0, color=GREY, lw=0.8)
            success_axis(left)
            for axes in (left, right):
                axes.locator_params("x", integer=True)
            title = printable(group_title(group.group))
            left.set(xlabel="tasks done", title=f"{title}\nSuccess over the last {window} tasks".strip())
            right.set(xlabel="tasks done", ylabel="points", title=f"Lift over {printable(baseline)}")
        figure.savefig(path, dpi=150)
