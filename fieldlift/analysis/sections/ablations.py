"""Comparisons of a source arm with its controls, and of `growing` with the other arms that have a field."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fieldlift.analysis.document import Block, CsvTables, Heading, ReportTable
from fieldlift.analysis.sections.base import Row, Section
from fieldlift.analysis.stats.contrast import MARGIN, Contrast, contrasts
from fieldlift.analysis.stats.lift import Lift
from fieldlift.analysis.stats.qualified import verdict_on
from fieldlift.analysis.stats.results import ArmResults, played_in
from fieldlift.analysis.stats.time_blocks import Counts
from fieldlift.analysis.stats.verdict import FIXED, FORMAT, LiftVerdict
from fieldlift.analysis.wording import contrast_cells, number, with_interval
from fieldlift.config.donors import shared_by_seeds
from fieldlift.field import BASELINE
from fieldlift.field.arms.arm import USUAL_SOURCE, Arm, StreamId
from fieldlift.field.matching import TOLERANCE
from fieldlift.runs.starting_fields import starting_field

MAX_EMPTY, OFTEN, MOSTLY, NEARLY_ALL = 0.05, 0.1, 0.5, 0.9  # shares of an arm's slots
HEADING_WORDS = 3  # A line with no more words than this is taken for a heading, and not for advice.
LARGER_SHARE = " A larger --control-share would also help."


@dataclass(frozen=True)
class ControlRow:
    arm: Arm
    group: str
    matched: bool
    drop: Contrast  # the source minus this control
    slots: Row

    @property
    def too_often_empty(self) -> bool:
        """The control often had no experience to show, as with an imported field, so it is unfairly weak."""
        return self.group == "selection x format" and (self.slots["no_item"] or 0) > MAX_EMPTY

    @property
    def uninformative(self) -> bool:
        """The source showed no notes, or the control left most unchanged, so a tie would prove nothing."""
        return not self.slots["tasks"] or (self.slots["unswapped"] or 0) > MOSTLY

    @property
    def too_long(self) -> bool:
        return self.matched and (self.slots["one_long_item"] or 0) > OFTEN


@dataclass(frozen=True)
class Ablation:
    source: Arm
    verdict: LiftVerdict
    utility: Contrast  # the source minus the baseline
    lookup: Lift | None  # the same difference for a scripted agent that follows its notes
    slots: Row
    controls: list[ControlRow]
    not_run: list[Arm]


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
            ControlRow(arm, str(arm.kind.group), arm.kind.matched, drop, _slots(results[arm], measured))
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
            slots=_slots(measured, measured),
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
        return [block for ablation in self.data if ablation.controls for block in _describe(ablation)]

    def csv(self) -> CsvTables:
        return {"controls": [{"source": a.source, **vars(row)} for a in self.data for row in a.controls]}

    def warnings(self) -> Iterator[str]:
        for ablation in self.data:
            source = ablation.source
            if long := [row for row in ablation.controls if row.too_long]:
                budget = -(-max(row.slots["most_tokens"] for row in long) // 10) * 10
                wider = source.with_parameters({**source.parameters, "slot": budget})
                yield (
                    f"Some controls ({', '.join(row.arm for row in long)}) often showed more text than "
                    f"{source}, because an example is never cut short. To compare them at equal length, "
                    f"give `ablate` the flag --arms {wider},controls@{wider}, or start a new run with "
                    f"--slot-tokens {budget}."
                )
            for row in (row for row in ablation.controls if (row.slots["unswapped"] or 0) > OFTEN):
                yield (
                    f"{row.arm} found no action to swap in {row.slots['unswapped']:.0%} of its slots, so "
                    "its drop understates faithfulness. Those slots name none in the environment's own words."
                )
            for row in (row for row in ablation.controls if row.too_often_empty):
                yield (
                    f"{row.arm} had nothing to show in {row.slots['no_item']:.0%} of its slots, so the "
                    "verdict counts it as not run. Its source fills its slot where this run has no success "
                    "to show, as from a given field, or with no equal key."
                )


class Variants(Section[list[Contrast]]):
    name = "variants"
    title = f"{USUAL_SOURCE} compared with other memories"
    caption = f"Success of {USUAL_SOURCE} minus that of each other arm with a field, paired by seed."

    def compute(self) -> list[Contrast]:
        others = [arm for arm in self.results.main_arms if arm != USUAL_SOURCE]
        return contrasts(self.results, USUAL_SOURCE, others) if USUAL_SOURCE in self.results.arms else []

    def cells(self, row: Contrast) -> dict[str, str]:
        return {"arm": self.results.labels[row.other], **contrast_cells(row)}


def _slots(arm: ArmResults, source: ArmResults) -> Row:
    """Audit an arm's slots on the tasks where the source retrieved. A share of nothing is None."""
    counted = np.ma.filled(source.retrieved > 0, False) & played_in(arm.success)
    excess = arm.memory_tokens - source.memory_tokens

    def share(part: NDArray[Any], whole: Counts = source.retrieved) -> float | None:
        total = int(np.asarray(whole)[counted].sum())
        return int(np.asarray(part)[counted].sum()) / total if total else None

    return {
        "tasks": int(counted.sum()),
        "mean_tokens": share(arm.memory_tokens),
        "most_tokens": int(arm.memory_tokens.max()),
        "within_tolerance": share(abs(excess) <= TOLERANCE),
        "one_long_item": share((excess > TOLERANCE) & (arm.items == 1) & (arm.padding_tokens == 0)),
        "no_item": share(arm.items == 0),  # empty, or only padding
        "padding_share": share(arm.padding_tokens, arm.memory_tokens),
        "true_notes": share(arm.true_notes, arm.notes),
        "true_claims": share(arm.true_claims, arm.claims),
        "unswapped": share(arm.unswapped),  # slots that `corrupt` left unchanged
        "other_actions": share(arm.actions != source.actions),
    }


def _describe(ablation: Ablation) -> list[Block]:
    source = ablation.source
    utility = f"The lift of {source} over {BASELINE} (its utility) is {with_interval(ablation.utility)}."
    if ablation.lookup:
        utility += (
            " On the same tasks, a script that only follows its notes (scripted:follower, not a language "
            f"model) has a lift of {with_interval(ablation.lookup)}."
        )
    drops = [
        {"control": row.arm.label, "group": row.group, **contrast_cells(row.drop)}
        | {"actions changed": number(row.slots["other_actions"], ".0%")}
        for row in ablation.controls
    ]
    drops_caption = (
        f"Each control replaces the notes of {source} with other text. The difference (faithfulness) is the "
        f"success of {source} minus that of the control, paired by seed. Equivalent means that the interval "
        f"is within {MARGIN:g} points of zero. The last column is the share of tasks with notes on which "
        "any action changed."
    )
    slots = [_slot_cells(source, ablation.slots, matched=False)]
    slots += [_slot_cells(row.arm, row.slots, row.matched) for row in ablation.controls]
    slots_caption = (
        f"What each arm's memory slot held, on the {ablation.slots['tasks']:,} tasks where {source} "
        "retrieved a note. A claim is a note's statement that an action works."
    )
    if any(row.slots["tasks"] != ablation.slots["tasks"] for row in ablation.controls):
        slots_caption += " A control's row covers those of them that it played."
    return [
        Heading(f"{source} compared with its controls"),
        utility,
        ReportTable.of("controls", drops_caption, drops),
        *_effect_of_misleading_notes(ablation),
        ReportTable.of("slots", slots_caption, slots),
    ]


def _effect_of_misleading_notes(ablation: Ablation) -> list[str]:
    """With no lift, the notes may be ignored or useless. Misleading notes tell those two cases apart."""
    rows = [row for row in ablation.controls if row.group == "misleading" and not row.uninformative]
    if any(row.drop.finding == "ahead" for row in rows):
        gain = "and gains from them" if ablation.verdict.lift_shown else "though no gain from them is shown"
        return [f"Misleading notes lower success, so the agent acts on what its notes say, {gain}."]
    if not rows:
        return []
    changed = max(row.slots["other_actions"] or 0 for row in rows)
    if not changed:
        return ["Misleading notes change none of its actions, so the agent ignores what its notes say."]
    see = " (see the true claims below)" if ablation.slots["true_claims"] is not None else ""
    return [
        f"Misleading notes change the agent's actions on up to {changed:.0%} of these tasks, with no clear "
        f"loss of success. Either it follows notes that are no more accurate than the misleading ones{see}, "
        "or any change of text alters its choices at random."
    ]


def _slot_cells(arm: Arm, slots: Row, matched: bool) -> dict[str, str]:
    shares = {
        f"within {TOLERANCE} tokens": slots["within_tolerance"] if matched or arm.kind.runs_source else None,
        "one overlong item": slots["one_long_item"] if matched else None,
        "no item": slots["no_item"],
        "padding": slots["padding_share"],
        "true notes": slots["true_notes"],
        "true claims": slots["true_claims"],
    }
    cells = {"arm": arm.label, "tokens": number(slots["mean_tokens"], ".1f")}
    return cells | {heading: number(share, ".1%") for heading, share in shares.items()}
