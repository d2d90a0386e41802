"""Each arm's lift over the baseline, with its intervals and its cost in tokens."""

from fieldlift.analysis.document import Block
from fieldlift.analysis.sections.arms import Arms
from fieldlift.analysis.sections.base import Row, Section
from fieldlift.analysis.stats.lift import FEW_SEEDS, Lift, lift
from fieldlift.analysis.stats.results import FULL_SCORE
from fieldlift.analysis.wording import (
    interval_of,
    interval_text,
    number,
    points,
    unverified_prefix,
    with_interval,
)
from fieldlift.envs.profile import SUCCESS

CONVERSATIONS = "conversations"  # the unit of an interval, where each seed is one
GENERALISES_TO = {
    "tasks": "other tasks like these, but not to other seeds",
    "seeds": "new seeds, each with its own draw of tasks",
    "seeds and tasks": "new seeds on other tasks like these",
    "blocks of time": "other periods of a book like this one",
}


class Lifts(Section[list[Lift]]):
    name = "lifts"
    title = "Lift statistics"
    follows_baseline = True

    def compute(self) -> list[Lift]:
        return list(self.run.lifts.values())

    def blocks(self) -> list[Block]:
        baseline = self.run.view.baseline_label
        caption = (
            f"{unverified_prefix(self.run.status.unmet)}Lifts over {baseline}, in percentage points. SD is "
            "the sample standard deviation over seeds. Normalised gain = lift / (100 - baseline success). "
            "Extra tokens are all tokens per task minus the baseline's."
        )
        if blocks := self.data[0].blocks:
            caption += f" The intervals and the sign test are over {blocks} blocks of time."
        elif self.data[0].shared_tasks:
            caption += (
                " The seeds share tasks, and only the first interval allows for that. The bootstrap and the "
                "sign test hold for these tasks alone."
            )
        elif 1 < len(self.results.seeds) < FEW_SEEDS:
            caption += f" The bootstrap interval is too narrow with under {FEW_SEEDS} seeds."
        if len(self.results.looks) > 1:
            caption += " An arm that could stop early has no bootstrap interval, which would be too narrow."
        return self.table(self.worded(caption))

    def cells(self, row: Lift) -> dict[str, str]:
        arm = Arms.of(self.run).data[row.arm]
        return {
            "arm": self.results.labels[row.arm],
            "lift": points(row.mean_pp),
            "95% interval": interval_of(row),
            "95% bootstrap": interval_text(row.bootstrap_ci_pp),
            "SD": number(row.sd_pp, ".3f"),
            "seeds up / down": f"{row.seeds_up} / {row.seeds_down}",
            "sign test p": f"{row.sign_p:.3g}",
            "normalised gain": number(arm["normalised_gain"], ".2f"),
            "memory tokens per point": number(arm["tokens_per_point"], ".1f"),
            "extra tokens per point": number(arm["net_tokens_per_point"], "+z.1f"),
        }


class Intervals(Section[Row]):
    """What the intervals generalise to. It is shown in the caption of the main table."""

    name = "intervals"

    def compute(self) -> Row:
        over = self.results.intervals_over
        if over == "seeds" and self.config.profile.has_histories:
            return {"over": CONVERSATIONS, "generalises_to": "other conversations like these"}
        in_one_world = over == "seeds and tasks" and self.config.vary == "decoding"
        world = ", in this world" if in_one_world else ""
        return {"over": over, "generalises_to": GENERALISES_TO[over] + world}

    def applies(self) -> bool:
        return False


class Scores(Section[list[Row]]):
    name, title = "scores", "Partial scores"
    follows_baseline = True
    caption = (
        "The environment's mean score, which gives partial credit for a task that did not succeed. Its lift "
        "is in percentage points. The verdict and every other table use success alone."
    )

    def compute(self) -> list[Row]:
        arms = self.results.arms
        if self.results.metric != SUCCESS:  # The main table then gives the scores.
            return []
        if all((each.score == FULL_SCORE * each.success).all() for each in arms.values()):
            return []

        def lift_of(arm: str) -> Lift:
            baseline = self.run.view.baseline
            gaps = (self.results[arm].score - self.results[baseline].score) / FULL_SCORE
            return lift(arm, baseline, self.results.gaps(gaps))

        return [
            {
                "arm": arm,
                "score": float(arms[arm].score.mean() / FULL_SCORE),
                "lift": lift_of(arm) if arm in self.run.lifts else None,
            }
            for arm in arms
        ]

    def blocks(self) -> list[Block]:
        return self.table(unverified_prefix(self.run.status.unmet) + self.caption)

    def cells(self, row: Row) -> dict[str, str]:
        return {
            "arm": row["arm"].label,
            "mean score": f"{row['score']:.1%}",
            "lift (95% interval)": with_interval(row["lift"]),
        }
