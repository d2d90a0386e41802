"""What a finished task leaves in the log."""

from dataclasses import dataclass, field
from fractions import Fraction

from fieldlift.records.calls import TaskCalls
from fieldlift.records.memory import MemoryEvent
from fieldlift.records.phases import ONLINE, Phase
from fieldlift.records.sparse import SPARSE
from fieldlift.records.tasks import Key, Label, Outcome, Step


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
class RoleAudit:
    """The calls to a simulated user, or to a judge, during one task. No other count includes them."""

    calls: int = 0
    prompt_tokens: int = 0
    generated_tokens: int = 0


@dataclass(frozen=True)
class RoleReply:
    """What a simulated user or a judge said. With the actions, these determine all that an attempt shows."""

    role: str
    steps: int  # how many actions the agent had taken
    question: str  # a digest, since the messages may hold what only the role may know
    text: str


@dataclass(frozen=True)
class Told:
    """The outcome that a memory was given for a task, where that may not be the true one."""

    task: int
    success: bool | None  # None if the model's own verdict could not be read
    truth: bool


@dataclass(frozen=True)
class ContextAudit:
    peak: int = 0  # the tokens in the task's longest prompt to the actor
    reads: int = 0  # how often an archived entry was read
    resets: int = 0  # how often the working context was reset during the task


@dataclass(frozen=True, slots=True)
class Episode:
    """One line of `episodes/`. It holds no float and no time, so equal runs are equal bytes."""

    task: int
    task_id: str  # the world's seed, the task's index, and its building, trade or question
    key: Key
    success: bool
    cost: int  # This and the next are 1 where a task is a single choice.
    optimal_cost: int | None
    # dN is a deposit from task N, and tN is that task's trajectory. wN.M was composed for task N, and nN.M is
    # a trajectory note. fN is from a given field, rN is a true rule, and eN is an archived entry.
    retrieved: tuple[str, ...]
    memory_tokens: int  # what the slot adds to the first prompt; for `indexed`, the largest slot
    prompt_tokens: int
    generated_tokens: int
    steps: tuple[Step, ...]
    memory_events: tuple[MemoryEvent, ...]
    slot: SlotAudit = SlotAudit()
    label: Label | None = None  # for trading and triage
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
    # The answer was marked wrong, but holds the right one in another form. No memory sees this.
    near_miss: bool = field(default=False, metadata=SPARSE)
    fault: str = field(default="", metadata=SPARSE)  # why the task could not be played to its end
    roles: dict[str, RoleAudit] = field(default_factory=dict, metadata=SPARSE)
    replies: tuple[RoleReply, ...] = field(default=(), metadata=SPARSE)
    crowded: bool = field(default=False, metadata=SPARSE)  # a published method's slot lacked room for a note
    shortened: bool = field(default=False, metadata=SPARSE)  # a text in its slot or its writer's prompt was
    phase: Phase = field(default=ONLINE, metadata=SPARSE)
    # A harness is never played again, so its episode keeps what the agent saw before each step,
    # and the names of its tools.
    seen: tuple[str, ...] = field(default=(), metadata=SPARSE)
    tools: tuple[str, ...] = field(default=(), metadata=SPARSE)
    told: tuple[Told, ...] = field(default=(), metadata=SPARSE)  # for the tasks that were settled in this one

    @property
    def outcome(self) -> Outcome:
        score = self.score and Fraction(*self.score)
        return Outcome(self.success, self.cost, self.optimal_cost, score, self.near_miss)


@dataclass(frozen=True)
class EpisodeResult:
    episode: Episode
    calls: TaskCalls


@dataclass(frozen=True)
class Finished:
    """An episode that a harness has played, and that is not in the log yet."""

    task_id: str
    calls: TaskCalls  # without those of the memory's writer
    slots: tuple[int, ...]  # a hash of the slot in each of the agent's requests
    success: bool
    cost: int
    optimal_cost: int | None
    score: tuple[int, int] | None

    @property
    def outcome(self) -> Outcome:
        return Outcome(self.success, self.cost, self.optimal_cost, self.score and Fraction(*self.score))
