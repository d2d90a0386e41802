"""One decision of the agent. The stream's loop and parity's replay both make it here."""

from fieldlift.envs.base import Attempt
from fieldlift.records import Ask, Observation, Recall
from fieldlift.runner.agent.replies import Reading
from fieldlift.runner.context import StreamContext
from fieldlift.runner.draft import Draft


async def decide(
    context: StreamContext, draft: Draft, attempt: Attempt, now: Observation, ask: Ask
) -> str | None:
    """Return the agent's next action in the environment."""
    assert draft.slot is not None
    conversation = draft.conversation
    if draft.steps:
        conversation.add(draft.seen[-1], draft.steps[-1], now)
    advice = context.adviser.advice(draft.task.index, attempt, now, len(draft.steps))

    async def choose(offered: Observation, recall: Recall) -> Reading:
        if conversation.planned:
            return conversation.planned
        if len(offered.actions) == 1:
            return Reading(offered.actions[0])
        request = conversation.request(offered, recall, advice)
        return conversation.read(offered, request, await ask(request))

    return conversation.take(await draft.slot.show(choose, now, draft.seen, draft.steps))
