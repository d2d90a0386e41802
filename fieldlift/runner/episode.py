"""Build the episode that a finished task leaves in the log."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from fieldlift.deposits.synthesis import claims
from fieldlift.records import (
    FILTERED,
    REFUSED,
    TRANSIENT_PREFIX,
    Call,
    ContextAudit,
    Episode,
    Experience,
    MemoryEvent,
    Outcome,
    Recall,
    ServerAudit,
    SlotAudit,
    Task,
    WriterAudit,
)
from fieldlift.runner.context import StreamContext
from fieldlift.runner.slot import Slot


def episode_of(
    context: StreamContext,
    slot: Slot,
    experience: Experience,
    outcome: Outcome,
    events: tuple[MemoryEvent, ...],
    calls: Sequence[Call],
) -> Episode:
    task, recall = experience.task, slot.first
    measure = context.agent.measure(task, experience.observations[0])
    tokens = max(map(measure, slot.held))
    padding = tokens - measure(replace(recall, padding="")) if recall.padding else 0
    written = [call for call in calls if call.role == "writer"]
    return Episode(
        task=task.index,
        task_id=task.id,
        key=task.key,
        success=outcome.success,
        cost=outcome.cost,
        optimal_cost=outcome.optimal_cost,
        retrieved=recall.ids,
        memory_tokens=tokens,
        prompt_tokens=sum(call.prompt_tokens for call in calls),
        generated_tokens=sum(call.generated_tokens for call in calls),
        steps=experience.steps,
        memory_events=events,
        slot=_audit(context, task, recall, padding),
        label=context.env.label(task.index),
        cut_off=slot.cut_off,
        writer=WriterAudit(
            len(written),
            sum(call.prompt_tokens + call.generated_tokens for call in written),
            sum(bool(call.flaw) for call in written),
        ),
        composed=tuple(
            note
            for note in zip(recall.ids, recall.notes, strict=False)
            if note[0].startswith(TRANSIENT_PREFIX)
        ),
        context=ContextAudit(
            max((call.prompt_tokens for call in calls if call.role == "actor"), default=0),
            *((slot.working_memory.reads, slot.working_memory.resets) if slot.working_memory else ()),
        ),
        recurs=context.env.recurs(task.index),
        server=_server_audit(calls),
        score=None if outcome.score is None else outcome.score.as_integer_ratio(),
        thoughts=experience.thoughts,
        dropped_steps=slot.history.dropped if slot.history else 0,
        embedded=context.memory.take_embedded(),
        near_miss=outcome.near_miss,
    )


def _server_audit(calls: Sequence[Call]) -> ServerAudit:
    withheld = Counter((call.role, call.withheld) for call in calls)
    return ServerAudit(
        filtered=withheld["actor", FILTERED],
        refused=withheld["actor", REFUSED],
        writer_filtered=withheld["writer", FILTERED],
        writer_refused=withheld["writer", REFUSED],
        over_limit=sum(call.over_limit for call in calls),
    )


def _audit(context: StreamContext, task: Task, recall: Recall, padding: int) -> SlotAudit:
    claimed = [found for note in recall.notes if (found := claims(note, context.env.actions))]
    truth = context.env.truth(task.index) if claimed else {}
    correct = [[truth[stage] == action for stage, action in note] for note in claimed if truth]
    return SlotAudit(
        items=len(recall.notes),
        padding_tokens=padding,
        notes=len(correct),
        true_notes=sum(map(all, correct)),
        claims=sum(map(len, correct)),
        true_claims=sum(map(sum, correct)),
        unswapped=int(recall.unswapped),
    )
