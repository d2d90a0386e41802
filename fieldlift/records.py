"""The records that every package shares. Their field names are keys in the logs, so they never change."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from fractions import Fraction
from typing import Final, Literal, Protocol

# What a task is retrieved by: a value for each axis, such as {"family": "office"}.
Key = dict[str, str]
Tokens = tuple[int, ...]
Turns = tuple[tuple[str, str], ...]  # the earlier part of a chat: each message, and the model's reply to it
# What a memory method keeps with a deposit, such as its votes.
Data = dict[str, str | int]

# Step results that mean the same in every environment. An environment names its own kinds of failure.
WORKED = "worked"
INVALID = "invalid"
TIMED_OUT = "timed out"  # a scorer reached its time limit, so the answer counts as wrong
REVEALS = "; the right answer is "  # With --reveal, this and the answer follow a missed question's result.

THOUGHT, END_OF_THOUGHT = "<think>", "</think>"

# Why a provider gave no answer to a request, or "" if it gave one.
Withheld = Literal["", "content filter", "refusal"]
FILTERED: Final = "content filter"
REFUSED: Final = "refusal"

# Marks a field that is left out of the logs at its default, so that runs without it keep their bytes.
SPARSE = {"sparse": True}

TRANSIENT_PREFIX = "w"  # begins the id of a note that was made for one task and is not stored
IMPORTED_PREFIX = "f"  # begins the id of a deposit that came from a field file


@dataclass(frozen=True)
class Task:
    """One task, with only what an agent or a memory is allowed to know about it."""

    index: int
    id: str
    key: Key
    text: str


@dataclass(frozen=True)
class Observation:
    """What the agent sees at one step, and what it can do there. With no actions, it asks for free text."""

    stage: str
    text: str
    actions: tuple[str, ...] = ()


@dataclass(frozen=True)
class Step:
    """One action and its result. `action` is None if a generated reply named no action."""

    stage: str
    action: str | None
    result: str


@dataclass(frozen=True)
class Outcome:
    success: bool
    cost: int
    optimal_cost: int | None = None
    score: Fraction | None = None  # partial credit, from 0 to 1
    near_miss: bool = False  # The answer was marked wrong, but it holds the right one in another form.

    @property
    def cost_ratio(self) -> Fraction:
        """Without an optimal cost this is 1, so every success counts as a clean win."""
        return Fraction(self.cost, self.optimal_cost) if self.optimal_cost else Fraction(1)


@dataclass(frozen=True)
class Experience:
    """What a memory learns from: what the agent saw and did, and the feedback that every method gets."""

    task: Task
    observations: tuple[Observation, ...]
    steps: tuple[Step, ...]
    success: bool
    cost_ratio: Fraction
    shown: tuple[str, ...] = ()  # the ids of the notes that were in its slot
    score: Fraction | None = None
    thoughts: tuple[str, ...] = ()  # what the agent wrote before each action, if it wrote anything

    @classmethod
    def of(
        cls,
        task: Task,
        seen: Sequence[Observation],
        steps: Sequence[Step],
        outcome: Outcome,
        shown: tuple[str, ...] = (),
        thoughts: Sequence[str] = (),
    ) -> "Experience":
        said = tuple(thoughts) if any(thoughts) else ()
        return cls(
            task, tuple(seen), tuple(steps), outcome.success, outcome.cost_ratio, shown, outcome.score, said
        )


@dataclass(frozen=True, slots=True)
class Deposit:
    id: str
    key: Key
    text: str
    facts: tuple[Step, ...]
    data: Data = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class MemoryEvent:
    """One change to a field. A `revise` gives new text, facts and data; a `retire` needs only the id."""

    op: Literal["add", "revise", "retire"]
    id: str
    key: Key = field(default_factory=dict)
    text: str = ""
    facts: tuple[Step, ...] = ()
    data: Data = field(default_factory=dict)


@dataclass(frozen=True)
class Recall:
    """What fills a task's memory slot, and the ids of the deposits behind it."""

    ids: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    padding: str | None = None  # a last line of filler; "" gives the slot's heading with nothing under it
    unswapped: bool = False  # `corrupt` found no action in these notes

    @property
    def empty(self) -> bool:
        return not self.notes and self.padding is None

    @property
    def lines(self) -> tuple[str, ...]:
        return (*self.notes, self.padding) if self.padding else self.notes


@dataclass(frozen=True)
class SlotAudit:
    """What a task's slot held. A claim is a note's statement that an action works at a stage."""

    items: int = 0
    padding_tokens: int = 0
    notes: int = 0  # the items that make a claim
    true_notes: int = 0  # the notes whose claims are all true for this task
    claims: int = 0
    true_claims: int = 0
    unswapped: int = 0


@dataclass(frozen=True)
class WriterAudit:
    """A memory method's model calls during one task. The episode's token counts include them."""

    calls: int = 0
    tokens: int = 0
    unusable: int = 0


@dataclass(frozen=True)
class ServerAudit:
    """The replies that a chat endpoint withheld during one task, and those that passed their token limit."""

    filtered: int = 0
    refused: int = 0
    writer_filtered: int = 0
    writer_refused: int = 0
    over_limit: int = 0


@dataclass(frozen=True)
class ContextAudit:
    peak: int = 0  # the tokens in the task's longest prompt to the actor
    reads: int = 0  # how often an archived entry was read
    resets: int = 0  # how often the working context was reset during the task


@dataclass(frozen=True)
class Label:
    """The right answer to a single-choice task. Only reports use it, never an agent or a memory."""

    answer: str
    settled: tuple[int, ...]  # the tasks whose outcomes became known before the next one
    day: int | None = None  # set if the seeds share their tasks, as they do on a real book


@dataclass(frozen=True, slots=True)
class Episode:
    """One line of `episodes/`. It holds no float and no time, so equal runs are equal bytes."""

    task: int
    task_id: str
    key: Key
    success: bool
    cost: int
    optimal_cost: int | None
    retrieved: tuple[str, ...]
    memory_tokens: int
    prompt_tokens: int
    generated_tokens: int
    steps: tuple[Step, ...]
    memory_events: tuple[MemoryEvent, ...]
    slot: SlotAudit = SlotAudit()
    label: Label | None = None
    cut_off: int = 0  # replies that reached their limit before they had given an answer
    writer: WriterAudit = WriterAudit()
    composed: tuple[tuple[str, str], ...] = ()  # the id and text of each transient note in the slot
    context: ContextAudit = ContextAudit()
    recurs: bool | None = None  # with --bursts, whether the task's building comes back
    server: ServerAudit = field(default=ServerAudit(), metadata=SPARSE)
    score: tuple[int, int] | None = field(default=None, metadata=SPARSE)  # a numerator and a denominator
    thoughts: tuple[str, ...] = field(default=(), metadata=SPARSE)
    dropped_steps: int = field(default=0, metadata=SPARSE)  # the most earlier steps that one prompt left out
    embedded: int = field(default=0, metadata=SPARSE)  # the texts that a method embedded through its bridge
    near_miss: bool = field(default=False, metadata=SPARSE)
    fault: str = field(default="", metadata=SPARSE)  # why the task could not be played to its end

    @property
    def outcome(self) -> Outcome:
        score = self.score and Fraction(*self.score)
        return Outcome(self.success, self.cost, self.optimal_cost, score, self.near_miss)


@dataclass(frozen=True)
class Prompt:
    """A chat's text before the model's template is applied. The reply begins with `reply_start`."""

    system: str
    user: str
    reply_start: str = ""
    turns: Turns = ()  # They come between `system` and `user`.

    def messages(self) -> list[dict[str, str]]:
        pairs = [("system", self.system)] if self.system else []
        for user, reply in self.turns:
            pairs += [("user", user), ("assistant", reply)]
        return [{"role": role, "content": text} for role, text in [*pairs, ("user", self.user)]]


@dataclass(frozen=True)
class Constraint:
    """The form that a generated reply must have: a regular expression, an EBNF grammar or a JSON schema.

    It covers the generated text alone, without the prompt's `reply_start`.
    """

    kind: Literal["regex", "grammar", "json"]
    text: str


@dataclass(frozen=True)
class Request:
    """One question for a model. It scores the `choices`, or generates text if there are none."""

    prompt: Prompt
    seed: int
    task: int
    step: int
    role: Literal["actor", "writer"] = "actor"
    choices: tuple[str, ...] = ()
    temperature: float = 0.0
    max_new_tokens: int = 0
    constraint: Constraint | None = None


@dataclass(frozen=True)
class Call:
    """A request's exact prompt and its answer, as kept in `calls/`."""

    step: int
    role: Literal["actor", "writer"]
    seed: int
    prompt: str
    prompt_digest: str
    prompt_tokens: int
    scores: dict[str, float] = field(default_factory=dict)
    text: str = ""
    tokens: Tokens = ()
    logprobs: tuple[float, ...] = ()
    unseen_tokens: int = 0  # tokens that a chat endpoint generated; it gives no ids for them
    cut_off: bool = False  # a chat endpoint reported that the reply reached its token limit
    flaw: str = ""  # why a memory method could not use the reply
    withheld: Withheld = field(default="", metadata=SPARSE)  # then `text` is whatever came in its place
    over_limit: bool = field(default=False, metadata=SPARSE)  # a chat endpoint ignored the token limit
    raw_text: str = field(default="", metadata=SPARSE)  # what a chat endpoint sent, if `text` is rewritten
    by_reference: bool = field(default=False, metadata=SPARSE)  # with --exact, `scores` are the reference's
    fault: str = field(default="", metadata=SPARSE)  # why this one prompt can never get an answer

    @property
    def generated_tokens(self) -> int:
        return len(self.tokens) + self.unseen_tokens


@dataclass(frozen=True)
class TaskCalls:
    """One line of `calls/`."""

    task: int
    calls: tuple[Call, ...]
    notes: tuple[str, ...] = ()  # in the slot for the first action, with any padding last


@dataclass(frozen=True)
class EpisodeResult:
    episode: Episode
    calls: TaskCalls


@dataclass(frozen=True, order=True)
class Trade:
    """One closed trade. Times are in UTC, and trades sort by the time they opened."""

    opened: datetime
    symbol: str
    direction: Literal["long", "short"]
    closed: datetime
    profitable: bool  # net of costs


@dataclass(frozen=True, order=True)
class Ticket:
    """One customer query, on one line, and the intent that it should be routed to."""

    label: str
    text: str


@dataclass(frozen=True, order=True)
class Question:
    """One question from a user's data set, and its right answer."""

    text: str  # all that is asked: any passage, the question, and any choices with their letters
    answer: str  # as it was typed, or the right choice's letter
    also_accepted: tuple[str, ...] = ()
    choices: tuple[str, ...] = ()  # in the order of their letters, from A


@dataclass(frozen=True)
class GameFile:
    """One of a user's ALFWorld games. Its name is that of the two folders above the file."""

    name: str
    digest: str
    goal: str


class Ask(Protocol):
    """Send a request to a model. `flaw` says why a reply is unusable, and that is logged with the call."""

    def __call__(self, request: Request, flaw: Callable[[Call], str] | None = None) -> Awaitable[Call]: ...


# How many tokens a slot adds to one task's finished prompt.
Measure = Callable[[Recall], int]
