"""Turn what a bridge was asked into a request for one role's model, and the answer into text."""

from collections.abc import Sequence
from typing import Protocol

from fieldlift.bridge.chat import ANY_OBJECT, Chat
from fieldlift.records import END_OF_THOUGHT, THOUGHT, Call, Request, Sampler
from fieldlift.seeding import stable_seed


class Limits(Protocol):
    """The run's settings for one role's model."""

    @property
    def temperature(self) -> float: ...

    @property
    def max_tokens(self) -> int: ...

    @property
    def thinking(self) -> bool: ...

    @property
    def sampler(self) -> Sampler: ...

    @property
    def constraints(self) -> Sequence[str]: ...


def request_for(chat: Chat, role: str, limits: Limits, task: int, seed: int, repeats: int) -> Request:
    """The request's seed comes from the messages, and from how often they have been sent with this `seed`.

    It never depends on the order of the calls, which may vary with a library's threads or with the arm.
    """
    prompt = chat.prompt
    constraint = chat.constraint
    if constraint and constraint.kind not in limits.constraints:
        if constraint != ANY_OBJECT:  # The model would otherwise never learn of the schema.
            instruction = f"Reply in JSON with this schema: {constraint.text}"
            prompt = prompt.with_text(-1, f"{prompt.last}\n\n{instruction}")
        constraint = None
    return Request(
        prompt,
        stable_seed(seed, chat.digest, repeats),
        task,
        repeats,
        role,
        temperature=limits.temperature if chat.temperature is None else chat.temperature,
        max_new_tokens=min(chat.max_tokens or limits.max_tokens, limits.max_tokens),
        constraint=constraint,
        sampler=limits.sampler,
    )


def text_of(call: Call, chat: Chat, limits: Limits) -> str:
    """Return the reply without any reasoning, up to its first stop sequence."""
    text = "" if call.withheld else without_thought(call.text, limits)
    stops = [text.find(stop) for stop in chat.stop if stop and stop in text]
    return text[: min(stops, default=None)].strip()


def without_thought(text: str, limits: Limits) -> str:
    reasoned = limits.thinking or THOUGHT in text or END_OF_THOUGHT in text
    return text.partition(END_OF_THOUGHT)[2] if reasoned else text
