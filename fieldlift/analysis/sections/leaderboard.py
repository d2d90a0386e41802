"""Memory methods side by side: their lift, their advantage over a matched control, and their cost."""

from collections.abc import Iterable

from fieldlift.analysis.document import Block, ReportTable
from fieldlift.analysis.rates import success_rate
from fieldlift.analysis.sections.ablations import Ablations
from fieldlift.analysis.sections.base import Row, Section
from fieldlift.analysis.stats.contrast import Contrast, contrasts
from fieldlift.analysis.wording import finding_sentences, with_interval
from fieldlift.field import BASELINE
from fieldlift.field.arms.arm import Arm
from fieldlift.runs.versions import versions_tried


class Leaderboard(Section[list[Row]]):
    name, title = "leaderboard", "Leaderboard"
    caption = (
        "Differences are in points, with 95% intervals that are not corrected for the number of arms, so "
        "the ranking is not a test. The matched control is uninformative text of the same length. "
        "Faithfulness is the drop in success when the actions named in the notes are swapped. Usable "
        "replies are those of the writer that the method could read. True claims are the actions that the "
        "slots recommended and that were right for the task at hand."
    )

    def compute(self) -> list[Row]:
        """Return the arms in order of lift, or nothing if the run has no memory method."""
        results = self.results
        if not any(arm.kind.method for arm in results.lifts):
            return []
        drops = {
            (ablation.source, row.arm.kind_name): row.drop
            for ablation in Ablations.of(self.run).data
            for row in ablation.controls
            if not row.uninformative
        }
        entries = [
            {
                "arm": arm,
                "success": success_rate(results[arm].success),
                "lift": contrasts(results, arm, [BASELINE])[0],
                "over_matched": drops.get((arm, "irrelevant")) or drops.get((arm, "filler")),
                "faithfulness": drops.get((arm, "corrupt")),
                "total_tokens": float(results[arm].total_tokens.mean()),  # per task, including memory writing
                "writer_tokens": float(results[arm].writer_tokens.mean()),
                "writer_calls": results.total(arm, "writer_calls"),
                "unusable": results.total(arm, "unusable"),
                "claims": int(results[arm].claims.sum()),
                "true_claims": int(results[arm].true_claims.sum()),
            }
            for arm in results.main_arms
        ]
        return sorted(entries, key=lambda entry: -entry["lift"].mean_pp)

    def blocks(self) -> list[Block]:
        return self.table(self.worded(self.caption))

    def cells(self, row: Row) -> dict[str, str]:
        return {
            "arm": row["arm"].label,
            self.metric: f"{row['success']:.1%}",
            "lift": _gap(row["lift"]),
            "over matched control": _gap(row["over_matched"]),
            "faithfulness": _gap(row["faithfulness"]),
            "tokens per task": f"{row['total_tokens']:,.0f}",
            "memory-writing tokens": f"{row['writer_tokens']:,.0f}",
            "usable replies": _share(row["writer_calls"] - row["unusable"], row["writer_calls"]),
            "true claims": _share(row["true_claims"], row["claims"]),
        }


class Metering(Section[list[Row]]):
    """Which costs were counted, for the arms whose code is not ours."""

    name, title = "metering", "Metered costs"
    caption = (
        "These are totals for the run. An arm's tokens are the agent's, and those of its calls through "
        "field.write or its bridge. They don't include embeddings, or any model that it calls in another way."
    )

    def compute(self) -> list[Row]:
        return [
            {
                "arm": arm,
                "writer_calls": self.results.total(arm, "writer_calls"),
                "writer_tokens": self.results.total(arm, "writer_tokens"),
                "embedded_texts": self.results.total(arm, "embedded"),
                "may_have_unmetered_calls": arm.memory_arm.kind.library is None,
            }
            for arm in self.results.arms
            if arm.own_state
        ]

    def cells(self, row: Row) -> dict[str, str]:
        return {
            "arm": row["arm"].label,
            "calls to the writer": f"{row['writer_calls']:,}",
            "their tokens": f"{row['writer_tokens']:,}",
            "texts embedded": f"{row['embedded_texts']:,}",
            "other calls": "unknown" if row["may_have_unmetered_calls"] else "none",
        }

    def summary(self) -> list[Block]:
        arms = ", ".join(row["arm"] for row in self.data if row["may_have_unmetered_calls"])
        text = f"Tokens of {arms} leave out any model that is called without field.write or the bridge."
        return [text] if arms else []

    def warnings(self) -> Iterable[str]:
        return [
            f"{arm} filled its slot before it had settled any task. That is fixed text, or a store that "
            f"another seed or an earlier run has left outside bridge.directory. no-experience@{arm} shows "
            "how much of the lift it explains."
            for arm in self.results.main_arms
            if arm.kind.own_state and not self.run.fields
            if self.results.learning.get(arm, self.results[arm]).filled[:, 0].any()
            if f"no-experience@{arm}" not in self.results.arms
        ]


class Versions(Section[list[Row]]):
    """How often each arm was changed and redone, since the best of several tries overstates a lift."""

    name = "versions"

    def compute(self) -> list[Row]:
        tried = versions_tried(self.run.folder, self.run.manifest)
        return [{"arm": arm, "versions": count} for arm, count in tried.items()]

    def applies(self) -> bool:
        return False

    def warnings(self) -> Iterable[str]:
        return [
            f"{row['versions']} versions of {row['arm']} were tried on these tasks, and only the last is "
            "reported. If the results guided the changes, confirm its lift on new seeds."
            for row in self.data
            if row["versions"] > 1
        ]


class Condensers(Section[list[Contrast]]):
    """`gated` minus `reasoning-bank`, for each set of parameters that both were run with."""

    name = "condensers"

    def compute(self) -> list[Contrast]:
        return [contrasts(self.results, gated, [bank])[0] for gated, bank in self._pairs()]

    def _pairs(self) -> list[tuple[Arm, Arm]]:
        arms = self.results.arms
        pairs = [(arm, Arm("reasoning-bank", arm.parameters)) for arm in arms if arm.kind_name == "gated"]
        return [(gated, bank) for gated, bank in pairs if bank in arms]

    def blocks(self) -> list[Block]:
        entries = {entry["arm"]: entry for entry in Leaderboard.of(self.run).data}
        tables: list[Block] = []
        for (gated, bank), contrast in zip(self._pairs(), self.data, strict=True) if entries else []:
            learned = "online, each from its own trajectories"
            if gated.teacher:
                learned = f"offline, both from the trajectories of {gated.teacher}"
            rows = [
                [key, _gap(entries[bank][key]), _gap(entries[gated][key])] for key in ("lift", "faithfulness")
            ]
            caption = f"The two condensers learned {learned}. {finding_sentences(contrast)}"
            tables.append(ReportTable(self.name, caption, ["", bank, gated], rows))
        return tables


def _share(part: int, whole: int) -> str:
    return f"{part / whole:.1%} of {whole:,}" if whole else ""


def _gap(contrast: Contrast | None) -> str:
    return with_interval(contrast) or "not measured"
