"""Each method's score, and how it stands against the best of the others."""

from fieldlift.analysis.document import Block
from fieldlift.analysis.loading import Run
from fieldlift.analysis.sections.base import Row, Section
from fieldlift.analysis.stats.ranking import Average, Benchmark
from fieldlift.analysis.wording import interval_text, percent, points, unverified_prefix

AGAINST_BEST = (
    "Each score minus that of the best other method, in points. The 95% intervals allow for the best having "
    "been chosen after the results were seen."
)
ONE_TEST = (
    "Being better than all the rest is one test, so it can hold for a method whose lift is not significant "
    "after Holm's correction for all the lifts."
)


def benchmark_of(run: Run) -> Benchmark:
    """Runs of one environment may have tasks or worlds in common, unless they read different data."""
    config = run.manifest.config
    successes = run.results.successes()
    scores = {str(arm): successes[arm] for arm in run.results.arms if arm.source is None}
    return Benchmark(scores, run.results, (config.env, config.records and config.records.digest))


class Ranking(Section[list[Row]]):
    name, title = "against_best", "Against the best other method"

    def compute(self) -> list[Row]:
        """With only two methods, the lift says it all."""
        methods = [arm for arm in self.results.arms if arm.source is None and not arm.is_oracle]
        if len(methods) < 3:
            return []
        run = Average([benchmark_of(self.run)])
        return [
            {
                "arm": arm,
                "score": run.score(arm),
                "against_best": run.standing(arm, methods),
                "beats_all": run.beats_all(arm, methods),
            }
            for arm in methods
        ]

    def blocks(self) -> list[Block]:
        return self.table(unverified_prefix(self.run.status.unmet) + f"{AGAINST_BEST} {ONE_TEST}")

    def cells(self, row: Row) -> dict[str, str]:
        score, standing = row["score"], row["against_best"]
        ends = " to ".join(map(percent, score.ci_pp)) if score.ci_pp else "none"
        return {
            "arm": row["arm"].label,
            "score (95% interval)": f"{percent(score.mean_pp)} ({ends})",
            "best other": self.results.labels[standing.rival],
            "difference": points(standing.mean_pp),
            "95% interval": interval_text(standing.ci_pp),
            "better than all the rest": "yes" if row["beats_all"] else "not shown",
        }
