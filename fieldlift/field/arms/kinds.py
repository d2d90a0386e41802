"""The registry of arm kinds. To add a kind, write its module and add one line to KINDS."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from fieldlift.field import limits
from fieldlift.field.arms.kind import Group, Ignored, Kind
from fieldlift.field.bridge.mem0 import Mem0
from fieldlift.field.bridge.memory import library_memory
from fieldlift.field.controls import curated, misleading, neutral, selection
from fieldlift.field.controls.control import Control, ControlContext
from fieldlift.field.controls.no_experience import NoExperience
from fieldlift.field.controls.other_seed import OtherSeed
from fieldlift.field.drift.topics import TopicReader, majority, newest
from fieldlift.field.drift.trajectory_notes import TrajectoryNotes
from fieldlift.field.growing import Growing
from fieldlift.field.indexed.memory import Indexed
from fieldlift.field.memory import Memory
from fieldlift.field.methods.ace import ACE
from fieldlift.field.methods.cheatsheet import Cheatsheet
from fieldlift.field.methods.expel import ExpeL
from fieldlift.field.methods.g_memory import GMemory
from fieldlift.field.methods.gated import Gated
from fieldlift.field.methods.method import Method, MethodMemory
from fieldlift.field.methods.reasoning_bank import ReasoningBank
from fieldlift.field.methods.recent import FullHistory, Recent
from fieldlift.field.methods.search import Bm25, Embedding, Evidence
from fieldlift.field.methods.summary import Summary
from fieldlift.field.spec import MemorySpec
from fieldlift.records import Recall

FULL_HISTORY = "full-history"  # Its slot's budget is the room in the context, and not `slot_budget`.
OTHER_SEED = "other-seed"  # It reads a stream of another seed, which no other arm does.


def _own_demos(spec: MemorySpec) -> Memory:
    return Growing(spec, spec.demonstrate)


def _control(
    meaning: str, make: Callable[[ControlContext], Recall], group: Group, matched: bool = True
) -> Kind:
    return Kind(meaning, partial(Control, make_slot=make), has_field=False, group=group, matched=matched)


def _running_source(meaning: str, build: Callable[[MemorySpec], Memory], group: Group) -> Kind:
    return Kind(meaning, build, has_field=False, group=group, matched=False, runs_source=True)


def _method(
    meaning: str,
    make: Callable[..., Method],
    *parameters: str,
    lacks: Mapping[str, str] | None = None,
    writes: bool = True,
    ignores: Ignored = lambda _: (),
    published: limits.Published | None = None,
) -> Kind:
    build = partial(MethodMemory, method_class=make)
    kind = Kind(meaning, build, (*METHOD, *parameters), method=True, writes=writes, published=published)
    return replace(kind, lacks=lacks or {}, ignores=ignores)


def _search(meaning: str, make: Callable[..., Method], **differences: Any) -> Kind:
    build = partial(MethodMemory, method_class=make)
    return Kind(meaning, build, SEARCH, method=True, lacks=NO_HEADERS, **differences)


def _on_outcomes(kind: Kind) -> Kind:
    return replace(kind, needs_outcome=True)


def _no_search(_: Mapping[str, Any]) -> Collection[str]:
    """For a method that fills its slot without comparing tasks."""
    return "k", "retriever"


def _no_count(_: Mapping[str, Any]) -> Collection[str]:
    """For a method that searches, but does not take k notes."""
    return ("k",)


def _cheatsheet_ignores(given: Mapping[str, Any]) -> Collection[str]:
    return _no_count(given) if "nearest" in given else _no_search(given)


def _indexed_ignores(given: Mapping[str, Any]) -> Collection[str]:
    return ("k",) if "read" in given else ()  # k limits the entries that the agent itself may read.


def _library(meaning: str, wrapper: Callable[..., Method]) -> Kind:
    """A library's store can't be loaded from a field file or cut to a budget."""
    build = partial(library_memory, method_class=wrapper)
    return replace(
        PLUGIN, meaning=meaning, build=build, parameters=LIBRARY, library=wrapper, lacks=NO_HEADERS
    )


# The sets of parameters that the kinds accept.
READING = ("k", "retriever", "drop", "slot", "place")
STARTING = ("from", "size", "draw")
GROWING = ("gate", "budget", "store")
TOPICS = ("slot", "place", "gate", "budget", "learn", *STARTING)
METHOD = ("k", "retriever", "slot", "place", "tokens", "budget", "learn", *STARTING)
LIBRARY = ("k", "slot", "place", "tokens", "on")
SEARCH = ("k", "slot", "place", "tokens")
FOR_LEARNING = (*GROWING, "on", "every", "by")
ARCHIVING = ("state", "archive", "index", "read", "lines")
INDEXED = ("k", "retriever", "place", "tokens", "learn", *ARCHIVING, *STARTING)

# These reasons appear in a run's notes, which are part of its JSON report.
NO_HEADERS = {"shuffled": "its notes aren't each headed by one task's key"}
ONE_SHEET = {**NO_HEADERS, "uniform": "it shows one sheet, and has no others to draw from"}

BY_KEY = {"retriever": ("strict", "it groups deposits by equal keys")}
UNBOUNDED = {
    "budget": (None, "it keeps all evidence"),
    "slot_tokens": (None, "its slot changes within a task"),
}

PLUGIN = Kind(
    "A memory method that was loaded as a plug-in.",
    lambda spec: library_memory(spec, spec.load_plugin()),
    (*METHOD, "on"),
    method=True,
    writes=True,
    own_state=True,
    fixed_text=True,
    lacks={"shuffled": "a plug-in's notes aren't known to be headed by their keys"},
)
KINDS = {
    "empty": Kind("No memory: the agent starts every task without notes.", Memory, has_field=False),
    "growing": Kind(
        "Saves notes from earlier tasks, and shows those that match the current task.",
        Growing,
        (*READING, *GROWING, *STARTING),
    ),
    "frozen": Kind(
        "Shows matching notes from a memory that was built beforehand, and adds none.",
        Growing,
        (*READING, *STARTING),
        read_only=True,
        needs_field=True,
    ),
    "own-demos": Kind(
        "Saves whole attempts, by default the successful ones, and shows those that match.",
        _own_demos,
        (*READING, *GROWING),
        gate="success",
    ),
    "newest": Kind(
        "Shows what worked most recently on tasks of the same kind.",
        partial(TopicReader, pick=newest),
        TOPICS,
        by_stage=True,
        needs=BY_KEY,
    ),
    "majority": Kind(
        "Shows what worked most often on tasks of the same kind.",
        partial(TopicReader, pick=majority),
        TOPICS,
        by_stage=True,
        needs=BY_KEY,
    ),
    "trajectory-notes": Kind(
        "Regularly notes what works now on each kind of task, and what stopped working.",
        TrajectoryNotes,
        ("k", *TOPICS, "every", "lead", "by"),
        by_stage=True,
        needs=BY_KEY,
    ),
    # Its slot describes the current task's earlier steps, even when its archive is empty.
    "indexed": Kind(
        "Shows recent work, and moves older work to an archive with an index.",
        Indexed,
        INDEXED,
        method=True,
        fixed_text=True,
        needs_outcome=True,
        lacks=NO_HEADERS,
        needs=UNBOUNDED,
        ignores=_indexed_ignores,
    ),
    "summary": _method(
        "Shows the latest attempts, and a running summary of the older ones.",
        Summary,
        "by",
        lacks=NO_HEADERS,
        writes=False,
        ignores=_no_search,
    ),
    "recent": _method(
        "Shows the latest attempts or messages word for word, as many as fit.",
        Recent,
        writes=False,
        ignores=_no_search,
    ),
    FULL_HISTORY: _method(
        "Shows earlier attempts or messages in order, dropping the oldest when out of room.",
        FullHistory,
        writes=False,
        ignores=_no_search,
    ),
    "bm25": _search(
        "Shows the earlier attempts or messages that best match the task's words (BM25).", Bm25, library=Bm25
    ),
    "embedding": _search(
        "Shows the earlier attempts or messages that are closest in meaning to the task.",
        Embedding,
        library=Embedding,
        retriever="semantic",
    ),
    "evidence": _search(
        "Is told which messages hold the answer, and shows those.",
        Evidence,
        oracle=True,
        ignores=_no_count,
    ),
    "reasoning-bank": _on_outcomes(
        _method(
            "A model writes lessons from successes and failures, in the style of ReasoningBank.",
            ReasoningBank,
            "on",
            ignores=_no_count,
            published=limits.REASONING_BANK,
        )
    ),
    "gated": _method(
        "A model drafts lessons from each attempt, and checks them before they are kept.",
        Gated,
        "on",
        ignores=_no_count,
        published=limits.REASONING_BANK,
    ),
    "expel": _on_outcomes(
        _method(
            "Shows similar successes, and rules that a model revises, in the style of ExpeL.",
            ExpeL,
            lacks=NO_HEADERS,
            published=limits.EXPEL,
        )
    ),
    "cheatsheet": _method(
        "A model keeps rewriting one sheet of advice, in the style of Dynamic Cheatsheet.",
        Cheatsheet,
        "nearest",
        lacks=ONE_SHEET,
        ignores=_cheatsheet_ignores,
        published=limits.CHEATSHEET,
    ),
    "g-memory": _on_outcomes(
        _method(
            "Links similar tasks, and shows their successes and insights, in the style of G-Memory.",
            GMemory,
            lacks=NO_HEADERS,
            published=limits.G_MEMORY,
        )
    ),
    "ace": _method(
        "A model grows a playbook of rated tips, in the style of ACE.",
        ACE,
        lacks=NO_HEADERS,
        ignores=_no_search,
        published=limits.ACE,
    ),
    "mem0": _library("The Mem0 library stores memories, and searches them for each task.", Mem0),
    "demos": _control(
        "Randomly chosen whole successful attempts, in place of the notes from {source}.",
        selection.demos,
        "selection x format",
    ),
    "retrieved-demos": _control(
        "Whole successful attempts at matching tasks, in place of the notes from {source}.",
        selection.retrieved_demos,
        "selection x format",
    ),
    "uniform": _control(
        "Notes from {source} that are picked at random, and not for the task.",
        selection.uniform,
        "selection x format",
    ),
    "filler": _control(
        "Meaningless symbols, of the same length as the notes from {source}.", neutral.filler, "neutral"
    ),
    "irrelevant": _control(
        "Sentences on unrelated topics, of the same length as the notes from {source}.",
        neutral.irrelevant,
        "neutral",
    ),
    "blank": _control(
        "Only a heading, with the notes from {source} left out.", neutral.blank, "neutral", matched=False
    ),
    "shuffled": _control(
        "Notes from {source} on other kinds of task, relabelled to look relevant.",
        misleading.shuffled,
        "misleading",
    ),
    "corrupt": _control(
        "The notes from {source}, with their actions swapped for others, to mislead.",
        misleading.corrupt,
        "misleading",
    ),
    "curated": _control(
        "The simulator's rule for such tasks, shown only where {source} showed notes.",
        curated.curated,
        "oracle",
    ),
    "no-experience": _running_source(
        "Only the text that {source} shows before it has learned anything.", NoExperience, "fixed"
    ),
    OTHER_SEED: _running_source(
        "The notes that {source} had collected on another seed.", OtherSeed, "foreign"
    ),
}
# The kinds that work on a conversation's messages. The others need an agent's own attempts.
HISTORY_CONTROLS = ("uniform", "filler", "irrelevant", "blank", "no-experience")
FOR_HISTORIES = ("empty", FULL_HISTORY, "recent", "bm25", "embedding", "evidence", "mem0", *HISTORY_CONTROLS)
ALL_CONTROLS = [name for name, kind in KINDS.items() if kind.group]
CONTROLS = [name for name in ALL_CONTROLS if not KINDS[name].runs_source]  # those of `growing`
