"""How many tokens an arm's memory may use, and what the published methods had in their sources."""

from dataclasses import dataclass

from pydantic import BaseModel, ConfigDict, PositiveInt

USUAL_SLOT = 400  # These two are for a method that has no published source.
USUAL_REPLY = 512
LONG_REPLY = 4096  # It also stands in where a source set no limit.
SHORTEST_EPISODE = 200  # No episode is shortened below this, since it would then say nothing.


class Limits(BaseModel):
    """One arm's limits, which are fixed when it begins. It has only those that apply to it."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    episode: PositiveInt | None = None  # one episode in the slot
    slot: PositiveInt | None = None  # a method's whole slot
    prompt: PositiveInt | None = None  # a prompt to the writer
    reply: PositiveInt | None = None  # the writer's reply


@dataclass(frozen=True)
class Published:
    """What a method had in its authors' code. docs/methods.md says where each value was read."""

    slot: int | None = None  # None if only the model's context limited it
    reply: int = LONG_REPLY
    examples: int = 0  # the past episodes in the slot
    rules: int = 0  # the rules or insights beside them
    rereads_slot: bool = False  # whether the writer's prompt holds the whole slot
    rewrites_slot: bool = False  # whether its reply does too


REASONING_BANK = Published()
EXPEL = Published(examples=2, rules=20)
CHEATSHEET = Published(slot=4096, rereads_slot=True, rewrites_slot=True)  # about 2,500 words
G_MEMORY = Published(reply=512, examples=2, rules=10)
ACE = Published(slot=80_000, rereads_slot=True)
