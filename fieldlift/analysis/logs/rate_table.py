"""Put the lifts from a table of per-seed success rates into a table and sentences."""

from fieldlift.analysis.document import Bullets, ReportTable
from fieldlift.analysis.render.markdown import as_markdown
from fieldlift.analysis.stats.contrast import MARGIN
from fieldlift.analysis.stats.lift import FEW_SEEDS, Lift
from fieldlift.analysis.wording import EQUIVALENT, INCLUDES_ZERO, inconclusive, interval_text, points
from fieldlift.data.logs.rates import RateTable


def rates_text(table: RateTable, lifts: list[Lift]) -> str:
    header = ["seed", *table.rates, *(f"lift of {x.arm}" for x in lifts)]
    rows = [
        [
            seed,
            *(f"{float(rates[row]):.2%}" for rates in table.rates.values()),
            *(f"{float(table.rates[x.arm][row] - table.rates[x.baseline][row]) * 100:+.2f}" for x in lifts),
        ]
        for row, seed in enumerate(table.seeds)
    ]
    means = [f"{float(sum(rates)) / len(rates):.2%}" for rates in table.rates.values()]
    rows.append(["mean", *means, *(points(x.mean_pp) for x in lifts)])
    baseline, *others = map(repr, table.rates)
    used = f"Columns used: {table.seed_column!r} for the seeds, and {baseline} as the baseline"
    return as_markdown(
        [
            ReportTable("", "", header, rows),
            f"{used} for {', '.join(others)}.",
            *table.notes,
            *map(_statistics, lifts),
        ]
    )


def _statistics(lift: Lift) -> Bullets:
    items, reading = [], "One seed gives no interval, and so no verdict."
    if lift.t_ci_pp:
        is_narrow = lift.bootstrap_ci_pp and lift.seeds < FEW_SEEDS
        narrow = f" (too narrow with under {FEW_SEEDS} seeds)" if is_narrow else ""
        items = [
            f"95% interval: {interval_text(lift.t_ci_pp)}",
            f"95% percentile bootstrap: {interval_text(lift.bootstrap_ci_pp)}{narrow}",
            f"SD over seeds: {lift.sd_pp:.3f} (sample), {lift.sd_population_pp:.3f} (population)",
        ]
        reading = _reading(*lift.t_ci_pp)
    if lift.from_tasks:
        items.append("Every seed has the same lift, so the interval takes the fewest tasks that fit.")
    tied = lift.seeds - lift.seeds_up - lift.seeds_down
    counts = f"{lift.seeds_up} of {lift.seeds} seeds up, {lift.seeds_down} down, {tied} tied"
    items.append(f"{counts}; exact two-sided sign test p = {lift.sign_p:.3g}")
    intro = f"Lift of {lift.arm} over {lift.baseline}: {points(lift.mean_pp)} points. {reading}"
    return Bullets(intro, items)


def _reading(low: float, high: float) -> str:
    if low <= 0 <= high:
        if low > -MARGIN and high < MARGIN:
            return EQUIVALENT
        return inconclusive(INCLUDES_ZERO)
    return f"The interval is {'above' if low > 0 else 'below'} zero."
