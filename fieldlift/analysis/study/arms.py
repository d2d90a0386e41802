"""Describe each arm for the methods paragraph, with only the settings that it used."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from fieldlift.analysis.study.cells import CellResults, scopes
from fieldlift.analysis.wording import listed
from fieldlift.config.config import Config
from fieldlift.deposits.gate import Gate
from fieldlift.field import BASELINE
from fieldlift.field.arms.arm import Arm
from fieldlift.field.arms.kinds import FULL_HISTORY, PLUGIN

# Any other built-in arm is described by its name alone.
BUILT_IN = {
    BASELINE: "has no memory",
    "growing": "keeps a note on each episode that passes a gate, and retrieves notes that match the task",
    "frozen": "retrieves notes from a given field, and adds none",
    "own-demos": "keeps its own trajectories, and retrieves those that match the task",
    "recent": "shows the latest episodes or messages",
    FULL_HISTORY: "shows every earlier episode or message that fits",
    "bm25": "keeps every message or episode, and shows those that best match the task by BM25",
    "embedding": "keeps every message or episode, and shows those closest to the task",
    "evidence": "shows the messages that the benchmark cites for the answer",
}
PUBLISHED = "is fieldlift's own implementation of a published method, without its authors' code or prompts"


def arm_sentences(cells: Sequence[CellResults], values: Sequence[Mapping[str, str]]) -> Iterator[str]:
    """Each of these cells must have results."""
    for arm in dict.fromkeys(arm for cell in cells for arm in cell.methods):
        places = [number for number, cell in enumerate(cells) if arm in cell.methods]
        settings = _settings(arm, [cells[n] for n in places], [values[n] for n in places])
        (scope,) = scopes([[arm] if arm in cell.methods else [] for cell in cells], values).values()
        name = f"{arm.label} ({arm})" if arm.shown_as else arm.label
        yield f"The arm {name} {_nature(arm)}{f'; it had {settings}' if settings else ''}."
        if scope:
            yield f"It ran only for {scope}."


def _nature(arm: Arm) -> str:
    if arm.kind is PLUGIN:
        return "is a plug-in, whose own code decides what it stores and shows"
    if arm.kind.library and arm.kind_name not in BUILT_IN:
        return f"runs the library {arm.kind_name}"
    return PUBLISHED if arm.kind.published else BUILT_IN.get(arm.kind_name, "is built into fieldlift")


def _settings(arm: Arm, cells: Sequence[CellResults], values: Sequence[Mapping[str, str]]) -> str:
    """A setting that differs between cells is given with the cells that had each value."""
    by_cell = []
    for cell in cells:
        assert cell.manifest
        by_cell.append(dict(_facts(arm, cell.manifest.config, has_written=arm in cell.written_arms)))
    choices = defaultdict(list)
    for topic in dict.fromkeys(topic for facts in by_cell for topic in facts):
        texts = [[facts[topic]] if topic in facts else [] for facts in by_cell]
        for text, scope in scopes(texts, values).items():
            choices[topic].append(f"{text} (for {scope})" if scope else text)
    return listed(" or ".join(each) for each in choices.values()) if choices else ""


def _facts(arm: Arm, config: Config, has_written: bool) -> Iterator[tuple[str, str]]:
    """Fieldlift can't tell which of the run's settings a plug-in reads, so it is given none of them."""
    if revision := config.plugin_revisions.get(arm.kind_name):
        is_ours = arm.kind is not PLUGIN
        yield (
            "revision",
            revision if is_ours else f"source code with the hash {revision.removeprefix('sha256:')[:12]}",
        )
    used = () if arm.kind is PLUGIN else {*arm.kind.parameters} - {*arm.kind.ignores(arm.parameters)}
    if "retriever" in used or arm.kind.retriever:
        yield "retriever", _search(arm, config)
    if "k" in used:
        yield "k", f"k = {arm.parameters.get('k', config.k)}"
    if "gate" in used and arm.learns:
        yield "gate", _gate(config.gate_of(arm))
    if "tokens" in used:
        yield "slot", f"a slot of up to {config.slot_budget_of(arm):,} tokens"
    if has_written:
        yield "reply", f"written replies of up to {config.writer_tokens_of(arm):,} tokens"


def _search(arm: Arm, config: Config) -> str:
    if config.is_semantic(arm):
        return f"a search by embedding with {config.embedder}"
    return "a search by the tasks' keys" if arm.kind.method else f"the {config.retriever_of(arm)} retriever"


def _gate(gate: Gate) -> str:
    if gate == "off":
        return "no gate"
    if gate == "success":
        return "a gate that admits successes"
    return f"a gate that admits successes at up to {gate:g} times the optimal cost"
