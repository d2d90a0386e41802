"""Archive a working context as one entry for the whole and one for each span, with their index lines."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from fieldlift.deposits.synthesis import claims
from fieldlift.field.indexed.anchors import cut
from fieldlift.field.methods.prompting import render_prompt
from fieldlift.field.methods.replies import as_sentence, parse_items, parse_lines
from fieldlift.field.methods.workspace import Workspace
from fieldlift.field.store import adding
from fieldlift.records import Data, Deposit, MemoryEvent, Task

# The kinds of deposit. WHOLE and SPAN are archive entries, which the agent can read.
RECORD, COUNTS, STATE, WHOLE, SPAN = "record", "counts", "state", "whole", "span"
ANCHORS = ("start", "middle", "end")
MAX_MARKED_SPANS = 4  # how many spans the writing model may choose in one reply


@dataclass(frozen=True)
class Policy:
    state: str = "progress"  # what to summarise
    archive: str = "tasks"  # which spans get entries
    index: str = "key"  # what an index line says
    read: str = "agent"  # when an entry is read
    lines: int = 4  # how many index lines the slot shows


async def archive(
    deposits: Sequence[Deposit],
    first: int,
    progress: Sequence[str],
    task: Task,
    policy: Policy,
    workspace: Workspace,
) -> list[MemoryEvent]:
    """Return the events that replace the task records with archive entries.

    `deposits` has the field's records and state, including anything about to be added. `first` is the number
    of the first new entry. `progress` describes an unfinished task.
    """
    records = [deposit for deposit in deposits if deposit.data.get("kind") == RECORD]
    context = "\n".join([*(record.text for record in records), *progress])
    pieces = [(context, None), *await _choose_spans(context, records, policy, workspace)]
    events = [MemoryEvent("retire", record.id) for record in records]
    for number, (text, record) in enumerate(pieces, first):
        data: Data = {"kind": WHOLE if number == first else SPAN, "entry": number}
        data["success"] = record.data.get("success", 0) if record else 0
        covered = [record] if record else records
        data["line"] = await _index_line(text, covered, policy, workspace, whole=number == first)
        events.append(adding(Deposit(f"e{number}", dict(record.key) if record else task.key, text, (), data)))
    if policy.state == "model" and (state := await _write_state(context, workspace)):
        events += [MemoryEvent("retire", old.id) for old in deposits if old.data.get("kind") == STATE]
        events.append(adding(Deposit(f"s{first}", task.key, state, (), {"kind": STATE})))
    return events


async def _choose_spans(
    context: str, records: Sequence[Deposit], policy: Policy, workspace: Workspace
) -> list[tuple[str, Deposit | None]]:
    """Return each span with the record that it starts in. Text that is missed stays in the WHOLE entry."""
    if policy.archive == "model":
        prompt = render_prompt(workspace, "indexed-archive", context=context)
        marked = await workspace.write(prompt, partial(_parse_spans, context), start="Start:") or []
        return [(s, next((r for r in records if s.partition("\n")[0] in r.text), None)) for s in marked]
    spans: list[tuple[str, Deposit | None]] = []
    for record in records:
        if policy.archive == "tasks" or (policy.archive == "wins" and record.data.get("success")):
            text, third = record.text, len(record.text) // 3
            # The start anchor includes the task's number, which makes it unique.
            start = max(third, text.find(".", text.find("] Task ")) + 1)
            end = (start + len(text)) // 2
            with suppress(ValueError):
                spans.append((cut(context, text[:start], text[start:end], text[end:]), record))
    return spans


def _parse_spans(context: str, reply: str) -> list[str]:
    spans, problem = [], "it marks no passage"
    for item in parse_items(reply, ANCHORS)[:MAX_MARKED_SPANS]:
        try:
            spans.append(cut(context, *(item.get(name, "").strip('"') for name in ANCHORS)))
        except ValueError as error:
            problem = str(error)
    if not spans:
        raise ValueError(problem)
    return list(dict.fromkeys(spans))


async def _index_line(
    text: str, records: Sequence[Deposit], policy: Policy, workspace: Workspace, whole: bool
) -> str:
    """Describe an entry for the index. If the model's reply is unusable, the description is empty."""
    if policy.index == "model" and (policy.archive == "whole" or not whole):
        written = await workspace.write(render_prompt(workspace, "indexed-index", evidence=text), parse_lines)
        return as_sentence(written[0]) if written else ""
    described = []
    for record in records:
        key = f" ({', '.join(record.key.values())})" if policy.index == "key" and not whole else ""
        result = "won" if record.data.get("success") else "lost"
        described.append(f"task {record.data.get('task')}{key} {result}")
    return as_sentence(("all of " if whole else "") + (", ".join(described) or "a task's first steps"))


async def _write_state(context: str, workspace: Workspace) -> str | None:
    def verified(reply: str) -> str:
        text = " ".join(parse_lines(reply))
        if unfounded := set(claims(text, workspace.actions)) - set(claims(context, workspace.actions)):
            raise ValueError(f"the context doesn't show that {min(unfounded)[1]} worked")
        return text

    return await workspace.write(render_prompt(workspace, "indexed-state", context=context), verified)
