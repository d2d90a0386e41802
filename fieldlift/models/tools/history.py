"""Rewrite a chat with calls into the forms that strict chat templates and services accept."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from fieldlift.records import NO_REPLY, Message, Prompt

SILENCE = Message("assistant", NO_REPLY)


def acceptable(prompt: Prompt, single_calls: bool = False) -> Prompt:
    """Return a chat with no empty reply, and with a reply between a result and the user's next message.

    With `single_calls`, each call has a turn of its own, which its result follows.
    """
    messages: list[Message] = []
    for message in _one_call_a_turn(prompt.messages) if single_calls else prompt.messages:
        if message.role == "user" and messages and messages[-1].role == "tool":
            messages.append(SILENCE)
        is_empty = message.role == "assistant" and not (message.content.strip() or message.tool_calls)
        messages.append(SILENCE if is_empty else message)
    return replace(prompt, messages=tuple(messages))


def _one_call_a_turn(messages: Sequence[Message]) -> Iterator[Message]:
    remaining = iter(messages)
    for message in remaining:
        if not message.tool_calls:
            yield message
        for place, (call, result) in enumerate(zip(message.tool_calls, remaining, strict=False)):
            yield Message("assistant", "" if place else message.content, (call,))
            yield result


def without_system(prompt: Prompt) -> Prompt:
    """Move the instructions to the start of the first message after them."""
    if not prompt.system:
        return prompt
    rest = replace(prompt, messages=prompt.turns)
    return rest.with_text(0, f"{prompt.system}\n\n{prompt.turns[0].content}")
