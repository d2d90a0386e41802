"""Comparisons of a source arm with its controls, and of `growing` with the other arms that have a field."""

import math
from collections import Counter
from collections.abc import Iterator

from fieldlift.analysis.ablation import OFTEN, Ablation, ControlRow, audit_slots
from fieldlift.analysis.control_tables import control_blocks
from fieldlift.analysis.document import Block, CsvTables
from fieldlift.analysis.next_command import ablate_in_the_folder, flags_to_add_to
from fieldlift.analysis.sections.base import Section
from fieldlift.analysis.stats.contrast import Contrast, contrasts
from fieldlift.analysis.stats.qualified import verdict_on
from fieldlift.analysis.stats.verdict import FIXED, FORMAT
from fieldlift.analysis.wording import contrast_cells, findings_key
from fieldlift.config.donors import shared_by_seeds
from fieldlift.field import BASELINE
from fieldlift.field.arms.arm import USUAL_SOURCE, Arm, StreamId
from fieldlift.runs.starting_fields import starting_field

NEARLY_ALL = 0.9  # of an arm's slots
HEADING_WORDS = 3  # A line with no more words than this is taken for a heading, and not for advice.
LARGER_SHARE = " A larger --control-share would also help."


class Ablations(Section[list[Ablation]]):
    name = "ablations"
    tables = ("controls", "slots")

    def compute(self) -> list[Ablation]:
        """Return one ablation for each arm that has controls, and for `growing` even if it has none."""
        sources = {USUAL_SOURCE, *(arm.source for arm in self.results.arms)}
        return [self.ablation_of(arm) for arm in self.results.lifts if arm in sources]

    def ablation_of(self, source: Arm) -> Ablation:
        results, lookup, measured = self.results, self.run.lookup, self.results[source]
        controls = [arm for arm in results.arms if arm.source == source]
        (utility,) = contrasts(results, source, [BASELINE])
        rows = [
            ControlRow(arm, str(arm.kind.group), arm.kind.matched, drop, audit_slots(results[arm], measured))
            for arm, drop in zip(controls, contrasts(results, source, controls), strict=True)
        ]
        fair = {row.arm.kind_name: row for row in rows if not row.too_often_empty}
        against = {kind: row.drop for kind, row in fair.items()}
        untested = FIXED in fair and bool(self._fixed_lines(source) - self._fixed_lines(fair[FIXED].arm))
        sharing = shared_by_seeds(dict(self.config))
        given = bool(starting_field(StreamId(source, results.seeds[0]), self.run.fields))
        verdict = verdict_on(
            results,
            source,
            utility,
            against,
            sharing,
            untested_text=untested,
            given_field=given,
            has_histories=self.config.profile.has_histories,
        )
        if verdict.format not in (None, "open") and fair[FORMAT].too_long:
            verdict.text += " They often had more tokens."
        if verdict.reason == "cause-inconclusive" and self.config.control_share < 1:
            verdict.advice += LARGER_SHARE
            verdict.text += LARGER_SHARE
        verdict.text = f"{verdict.text} {verdict.qualifications}".rstrip()
        return Ablation(
            source=source,
            verdict=verdict,
            utility=utility,
            lookup=lookup.lift(source, BASELINE, results.played(source))
            if lookup and source in lookup.arms
            else None,
            slots=audit_slots(measured, measured),
            controls=rows,
            not_run=[arm for arm in self.config.expand_arms([f"controls@{source}"]) if arm not in controls],
        )

    def _fixed_lines(self, arm: Arm) -> set[str]:
        """Return the composed lines that are in nearly every filled slot, apart from headings."""
        counts, slots = Counter[str](), 0
        for seed, played in zip(self.results.seeds, self.results.played(arm), strict=True):
            episodes = self.run.folder.scored(StreamId(arm, seed))
            for episode in (each for each in episodes if each.task < len(played) and played[each.task]):
                slots += bool(episode.retrieved)
                counts.update({line.strip() for _, text in episode.composed for line in text.splitlines()})
        usual = (line for line, count in counts.items() if count >= NEARLY_ALL * slots)
        return {line for line in usual if len(line.split()) > HEADING_WORDS}

    def applies(self) -> bool:
        return any(ablation.controls for ablation in self.data)

    def blocks(self) -> list[Block]:
        tested = (ablation for ablation in self.data if ablation.controls)
        return [block for ablation in tested for block in control_blocks(ablation, self.results.metric)]

    def csv(self) -> CsvTables:
        return {"controls": [{"source": a.source, **vars(row)} for a in self.data for row in a.controls]}

    def warnings(self) -> Iterator[str]:
        for ablation in self.data:
            if long := [row for row in ablation.controls if row.too_long]:
                yield self._unequal_lengths(ablation.source, long)
            for row in (row for row in ablation.controls if (row.slots["unswapped"] or 0) > OFTEN):
                yield (
                    f"{row.arm} found no action to swap in {row.slots['unswapped']:.0%} of its slots, so "
                    "its drop may understate faithfulness. They name none in the environment's own words."
                )
            for row in (row for row in ablation.controls if row.too_often_empty):
                yield (
                    f"{row.arm} had nothing to show in {row.slots['no_item']:.0%} of its slots, so the "
                    "verdict counts it as not run. Its source fills its slot where this run has no success "
                    "to show, as from a given field, or with no equal key."
                )

    def _unequal_lengths(self, source: Arm, long: list[ControlRow]) -> str:
        longest = max(row.slots["most_tokens"] for row in long)
        budget = 10 * math.ceil(longest / 10)
        wider = source.with_parameters({**source.parameters, "slot": budget})
        problem = (
            f"Some controls ({', '.join(row.arm for row in long)}) often showed more text than {source}, "
            "because an example is never cut short."
        )
        if any(arm.source == wider for arm in self.results.arms):
            return f"{problem} For a comparison at equal length, see {wider} and its controls."
        flags, lacking = flags_to_add_to(self.run, [source])
        command = ablate_in_the_folder(["--arms", f"{wider},controls@{wider}", *flags])
        return (
            f"{problem} To compare them at equal length, start a new run with --slot-tokens {budget}, or "
            f"give `{command}` in the run's folder. {lacking}"
        ).rstrip()


class Variants(Section[list[Contrast]]):
    name = "variants"
    title = f"{USUAL_SOURCE} compared with other memories"
    caption = (
        f"Success of {USUAL_SOURCE} minus that of each other memory, paired by seed. "
        f"{findings_key('these memories')}"
    )

    def compute(self) -> list[Contrast]:
        others = [arm for arm in self.results.main_arms if arm != USUAL_SOURCE]
        return contrasts(self.results, USUAL_SOURCE, others) if USUAL_SOURCE in self.results.arms else []

    def blocks(self) -> list[Block]:
        return self.table(self.worded(self.caption))

    def cells(self, row: Contrast) -> dict[str, str]:
        return {"arm": self.results.labels[row.other], **contrast_cells(row)}
