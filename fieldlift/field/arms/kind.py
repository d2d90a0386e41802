"""What the rest of fieldlift needs to know about one kind of arm. The kinds themselves are in kinds.py."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from fieldlift.deposits.gate import Gate
from fieldlift.field import limits
from fieldlift.field.memory import Memory
from fieldlift.field.methods.method import Method
from fieldlift.field.spec import MemorySpec

Group = Literal["selection x format", "neutral", "misleading", "oracle", "fixed", "foreign"]
Ignored = Callable[[Mapping[str, Any]], Collection[str]]


@dataclass(frozen=True)
class Kind:
    # One line for a reader who has never seen fieldlift. In a control's, {source} stands for its source.
    meaning: str
    build: Callable[[MemorySpec], Memory]
    parameters: tuple[str, ...] = ()
    has_field: bool = True
    read_only: bool = False  # whether it only reads the field that it starts with
    group: Group | None = None  # Only controls have a group.
    matched: bool = True  # whether a control's slot has as many tokens as its source's
    runs_source: bool = False  # whether a control runs its source's method, and so needs its code
    fixed_text: bool = False  # whether its slot may hold text although it has settled nothing
    gate: Gate | None = None  # replaces the run's gate
    needs_field: bool = False  # whether it must be given a field to start with
    method: bool = False  # A memory method has a slot budget and appears on the leaderboard.
    published: limits.Published | None = None  # what its source gave it, which is then its default
    writes: bool = False  # whether it may call the writing model, whatever its parameters
    needs_outcome: bool = False  # whether it can't learn without being told of success or failure
    own_state: bool = False  # whether it may keep state outside its field, so that resuming must replay it
    library: Callable[..., Method] | None = None  # the class that wraps an optional package
    by_stage: bool = False  # whether it keeps one action for each stage, from those that are declared
    oracle: bool = False  # whether it shows the messages that a benchmark cites for each answer
    retriever: str | None = None  # replaces the run's
    lacks: Mapping[str, str] = field(default_factory=dict)  # controls that can't be matched to it, and why
    # Given an arm's parameters, those that it makes no use of. A new arm is refused them.
    ignores: Ignored = lambda _: ()
    # Each setting that must have one particular value, with that value and the reason.
    needs: Mapping[str, tuple[str | None, str]] = field(default_factory=dict)
