"""Say where a context or a setting left a memory with less than it would have had."""

from collections.abc import Iterator

from fieldlift.analysis.stats.results import ArmResults, Results
from fieldlift.config.config import Config
from fieldlift.field.arms.arm import Arm
from fieldlift.field.limits import Published


def limit_notes(config: Config, results: Results) -> Iterator[str]:
    for arm, measured in results.arms.items():
        source = arm.kind.published
        if source and (lacking := list(_less_than_source(config, arm, source, measured))):
            yield f"{arm} got less than its source gave it: {'; '.join(lacking)}."
    counts = {arm: results.total(arm, "shortened") for arm in results.arms}
    if listed := ", ".join(f"{count:,} of {arm}" for arm, count in counts.items() if count):
        of_writer = ", or a larger context in [writer]," if config.writer else ""
        yield (
            f"On some tasks, a text in the slot or in a writer's prompt had been shortened to fit: {listed}. "
            f"A new run with a larger --context{of_writer} shortens less."
        )


def _less_than_source(config: Config, arm: Arm, source: Published, measured: ArmResults) -> Iterator[str]:
    slot = config.slot_budget_of(arm)
    if source.slot and slot < source.slot:
        used = measured.memory_tokens.max()
        yield f"a slot of {slot:,} tokens, not {source.slot:,} (it used up to {used:,})"
    if crowded := int(measured.crowded.sum()):
        yield f"a slot of {slot:,} tokens, which had no room for some of its notes on {crowded:,} tasks"
    if (k := arm.parameters.get("k", config.k)) < source.examples:
        yield f"{k} of {source.examples} examples"
    if (reply := config.writer_tokens_of(arm)) < source.reply:
        yield f"{reply:,} tokens for a writer's reply, not {source.reply:,}"
    if arm.is_published_search and not config.is_semantic(arm):
        yield "a comparison of tasks' keys, not of embeddings of their texts"
