"""The tables that compare a memory with its controls, and what misleading notes show."""

from fieldlift.analysis.ablation import Ablation, ControlRow, Slots
from fieldlift.analysis.document import Block, Heading, ReportTable
from fieldlift.analysis.wording import (
    contrast_cells,
    finding_sentences,
    findings_key,
    metric_label,
    number,
    with_interval,
)
from fieldlift.field import BASELINE
from fieldlift.field.arms.arm import Arm
from fieldlift.field.matching import TOLERANCE

# What follows from a source's lead over a control with misleading notes. An inconclusive one shows nothing.
ON_MISLEADING = {
    "ahead": "What the notes say therefore matters to the agent.",
    "behind": "The real notes therefore do more harm, or less good, than misleading ones.",
    "level": "The agent therefore does about as well with misleading notes as with the real ones.",
}


def control_blocks(ablation: Ablation, metric: str) -> list[Block]:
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
        f"{metric_label(metric)} of {source} minus that of the control, paired by seed. "
        f"{findings_key('these controls')} The last column is the share of tasks with notes on which any "
        "action changed."
    )
    slots = [_slot_cells(source, ablation.slots, matched=False)]
    slots += [_slot_cells(row.arm, row.slots, row.matched) for row in ablation.controls]
    slots_caption = (
        f"What each arm's memory slot held, on the {ablation.slots['tasks']:,} tasks where {source} "
        "retrieved a note. A claim is a note's statement that an action works."
    )
    if any(row.slots["tasks"] != ablation.slots["tasks"] for row in ablation.controls):
        slots_caption += " A control's row covers those of them that it played."
    misleading = [row for row in ablation.controls if row.group == "misleading" and not row.uninformative]
    return [
        Heading(f"{source} compared with its controls"),
        utility,
        ReportTable.of("controls", drops_caption, drops),
        *map(on_misleading_notes, misleading),
        ReportTable.of("slots", slots_caption, slots),
    ]


def on_misleading_notes(row: ControlRow) -> str:
    """With no lift, the notes may be ignored or useless. Misleading notes can tell those two cases apart."""
    notes = f"The misleading notes of {row.arm}"
    tasks = row.slots["tasks"]
    changed = round(row.slots["other_actions"] * tasks)
    if not changed and row.drop.finding in ("level", "open"):
        return (
            f"{notes} changed no action on {tasks:,} tasks, so they give no sign that the agent acts on what "
            "its notes say."
        )
    effect = f"{notes} changed an action on {changed:,} of {tasks:,} tasks. Overall,"
    return f"{effect} {finding_sentences(row.drop)} {ON_MISLEADING.get(row.drop.finding, '')}".rstrip()


def _slot_cells(arm: Arm, slots: Slots, matched: bool) -> dict[str, str]:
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
