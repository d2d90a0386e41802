"""Success on the tasks where an arm retrieved a note, and on the tasks where it did not."""

from itertools import product
from statistics import mean

import numpy as np

from fieldlift.analysis.sections.base import Row, Section
from fieldlift.analysis.stats.estimate import Mask
from fieldlift.analysis.wording import interval_of, points
from fieldlift.field import BASELINE


class Use(Section[list[Row]]):
    name = "use"
    title = "Success with and without a retrieved note"
    caption = f"Each row compares an arm with {BASELINE} on the same tasks. Rates are means over seeds."

    def compute(self) -> list[Row]:
        results, rows = self.results, []
        for arm, retrieved in product(results.lifts, (True, False)):
            among = self.tasks(arm, retrieved)
            if arm.has_field and among.any():
                rates = results.rates(among)
                row = {"arm": arm, "retrieved": retrieved, "tasks": int(among.sum())}
                row |= {"success": float(mean(rates[arm])), "baseline_success": float(mean(rates[BASELINE]))}
                rows.append(row | {"lift": results.lift(arm, BASELINE, among)})
        return rows

    def tasks(self, arm: str, retrieved: bool) -> Mask:
        chosen: Mask = np.ma.filled(self.results[arm].retrieved == retrieved, False)
        return chosen

    def cells(self, row: Row) -> dict[str, str]:
        return {
            "arm": row["arm"].label,
            "retrieved": "something" if row["retrieved"] else "nothing",
            "tasks": f"{row['tasks']:,}",
            self.metric: f"{row['success']:.1%}",
            f"{self.metric} of {self.no_memory}": f"{row['baseline_success']:.1%}",
            "lift": points(row["lift"].mean_pp),
            "95% interval": interval_of(row["lift"]),
        }
