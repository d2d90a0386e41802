"""A plan as text for the terminal."""

from collections.abc import Callable
from textwrap import TextWrapper

from fieldlift.analysis.document import ReportTable
from fieldlift.analysis.render.terminal import WIDTH, table_lines
from fieldlift.config.study import label_of
from fieldlift.jobs.plan.job import Plan

_wrap = TextWrapper(WIDTH, subsequent_indent="  ", break_long_words=False, break_on_hyphens=False).fill


def _rounded(value: float) -> str:
    """Three digits are more than an estimate deserves, and more would suggest that it is exact."""
    return f"{float(f'{value:.3g}'):,.10g}" if value < 1000 else f"{float(f'{value:.3g}'):,.0f}"


def _in_units(**units: float) -> Callable[[float], str]:
    def shown(value: float) -> str:
        smallest, *larger = units
        name = [smallest, *(name for name in larger if units[name] <= value)][-1]
        return f"{_rounded(value / units[name])} {name}"

    return shown


# For each figure: its name, its form, and what to say if it is unknown.
FIGURES: dict[str, tuple[str, Callable[[float], str], str]] = {
    "calls": ("calls", _rounded, ""),
    "tokens": ("tokens", _rounded, ""),
    "generated_tokens": ("  generated", _rounded, ""),
    "role_calls": ("user and judge calls", _rounded, ""),
    "role_tokens": ("user and judge tokens", _rounded, ""),
    "disk_bytes": ("disk", _in_units(MB=1e6, GB=1e9), ""),
    "seconds": ("time", _in_units(s=1, min=60, h=3600), "needs --like or --tokens-per-second"),
    "cost": ("cost", _rounded, "needs token prices, or --hourly-price and a speed"),
    "detectable_lift_pp": ("detectable lift", "{:.1f} points".format, "see below"),
}
OF_ROLES = ("role_calls", "role_tokens")  # These are shown only if there are any.


def as_text(plan: Plan) -> str:
    if cells := plan.get("cells"):
        title = f"a study of {len(cells)} cells"
        parts = {f"{number}. {label_of(cell['settings'])}": cell for number, cell in enumerate(cells, 1)}
    else:
        title = f"{plan['model']} on {plan['env']}, {plan['seeds']} seeds x {plan['tasks']:,} tasks"
        parts = {arm["arm"]: arm for arm in plan["arms"]}
    totals = [
        [name, "none" if key.endswith("_pp") else "unknown", missing]
        if plan[key] is None
        else [name, shown(plan[key]), " to ".join(map(shown, plan[f"{key}_range"]))]
        for key, (name, shown, missing) in FIGURES.items()
        if plan[key] or key not in OF_ROLES
    ]
    columns = [
        key
        for key in FIGURES
        if key not in ("generated_tokens", *OF_ROLES)
        and any(part.get(key) is not None for part in parts.values())
    ]
    rows = [
        [name, *("-" if part[key] is None else FIGURES[key][1](part[key]) for key in columns)]
        for name, part in parts.items()
    ]
    header = ["cell" if cells else "arm", *(FIGURES[key][0] for key in columns)]
    played = sum(each["rehearsed_tasks"] for each in cells or [plan])
    rehearsed = f", from a rehearsal of {played:,} tasks with no language model"
    lines = [
        _wrap(f"Plan for {title}"),
        _wrap(f"These are estimates{rehearsed if played else ''}."),
        "",
        *table_lines(ReportTable("", "", ["", "estimate", "range"], totals)),
        "",
        *([*table_lines(ReportTable("", "", header, rows)), ""] if rows else []),
        "Assumptions:",
        *(_wrap(f"- {text}") for text in plan["assumptions"]),
        *(_wrap(f"Warning: {text}") for text in plan["warnings"]),
    ]
    return "\n".join(lines)
