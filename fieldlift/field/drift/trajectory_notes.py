"""The `trajectory-notes` arm (self-archaeology), which regularly notes what worked when in each topic."""

from collections.abc import Hashable, Sequence

from fieldlift.deposits.synthesis import as_answers, claims, header
from fieldlift.field.drift.history import NOTE, avoided, evidence, history, is_note, recommended
from fieldlift.field.drift.topics import ByTopic
from fieldlift.field.drift.wording import describe_periods, describe_present
from fieldlift.field.memory import SINGLE_LANE, transient_id
from fieldlift.field.methods.prompting import render_prompt
from fieldlift.field.methods.replies import parse_lines
from fieldlift.field.methods.workspace import Workspace
from fieldlift.field.store import adding
from fieldlift.records import IMPORTED_PREFIX, Ask, Data, Deposit, Experience, MemoryEvent, Recall, Task

DEFAULT_INTERVAL = 25  # the number of tasks between one round of notes and the next
MAX_SUPERSEDED = 2  # how many superseded periods a note describes for each stage
SHOWN_TO_WRITER = 12  # how many of a topic's latest deposits the writing model sees
HOLDS_PREFIX = "holds "  # A note's data records each stage's current action under this prefix.


class TrajectoryNotes(ByTopic):
    """A new note replaces the old one at the end of the field, so it covers every deposit before it."""

    def lane(self, task: Task) -> Hashable | None:
        return SINGLE_LANE if self.spec.learns else None  # A round of notes reads every topic.

    async def recall(self, task: Task, ask: Ask) -> Recall:
        topic = self.topic(task.key)
        imported = [deposit for deposit in topic if deposit.id.startswith(IMPORTED_PREFIX)]
        if imported and not any(map(is_note, topic)):  # An imported field gets its notes on demand.
            workspace = Workspace(self.spec, {}, task, ask, settling=False)
            if note := await self._write_note(imported, transient_id(task), workspace):
                topic.insert(len(imported), note)
        note_at = max((n for n, deposit in enumerate(topic) if is_note(deposit)), default=-1)
        notes = [topic[note_at]] if note_at >= 0 else []
        holds = notes[0].data if notes else {}
        raw: dict[str, Deposit] = {}
        for n, deposit in reversed(list(enumerate(topic))):
            if len(raw) < self.spec.k and not (is_note(deposit) or _superseded(deposit, holds, n > note_at)):
                raw.setdefault(deposit.text, deposit)
        shown = [*notes, *raw.values()]
        return Recall(tuple(d.id for d in shown), tuple(d.text for d in shown))

    async def settle(self, experience: Experience, ask: Ask) -> tuple[MemoryEvent, ...]:
        task, events = experience.task, list(await super().settle(experience, ask))
        if (task.index + 1) % self.spec.arguments.get("every", DEFAULT_INTERVAL):
            return tuple(events)
        topics = {bucket_id: list(topic.values()) for bucket_id, topic in self._topics.items() if topic}
        for new in events:
            deposit = Deposit(new.id, new.key, new.text, new.facts)
            topics.setdefault(self._retriever.bucket_id(new.key), []).append(deposit)
        workspace = Workspace(self.spec, {}, task, ask, settling=True)
        for number, topic in enumerate(topics.values()):
            if is_note(topic[-1]):
                continue  # Nothing has been deposited since the topic's last note.
            if note := await self._write_note(topic, f"n{task.index}.{number}", workspace):
                events += [*(MemoryEvent("retire", old.id) for old in topic if is_note(old)), adding(note)]
        return tuple(events)

    async def _write_note(self, topic: Sequence[Deposit], id: str, workspace: Workspace) -> Deposit | None:
        raw = [deposit for deposit in topic if not is_note(deposit)]
        if not (stages := history(raw, self.spec.lead)):
            return None
        changed = {stage: periods for stage, periods in stages.items() if len(periods) > 1} or stages
        text: str | None = " ".join([describe_present(stages), *describe_periods(changed, MAX_SUPERSEDED)])
        if self.spec.arguments.get("by") == "model":
            text = await _ask_writer(raw, workspace)
        holds: Data = {HOLDS_PREFIX + stage: periods[-1].action for stage, periods in stages.items()}
        key = raw[0].key
        return Deposit(id, key, f"{header(key)} {text}", (), {"kind": NOTE, **holds}) if text else None


def _superseded(deposit: Deposit, holds: Data, newer: bool) -> bool:
    """Return whether the deposit contradicts the note, without being newer evidence against the note."""
    current = {action for name, action in holds.items() if name.startswith(HOLDS_PREFIX)}
    if not newer and avoided(deposit) & current:
        return True
    new_evidence = evidence(deposit) if newer else {}
    return any(
        holds.get(HOLDS_PREFIX + stage, action) != action and new_evidence.get(stage) != action
        for stage, action in recommended(deposit).items()
    )


async def _ask_writer(raw: Sequence[Deposit], workspace: Workspace) -> str | None:
    def parse(reply: str) -> str:
        if not claims(text := " ".join(parse_lines(reply)), workspace.actions):
            raise ValueError("it doesn't say which action holds now")
        return text

    listed = "\n".join(f"{d.id} {as_answers(evidence(d))}" for d in raw[-SHOWN_TO_WRITER:])
    prompt = render_prompt(workspace, "trajectory-notes", topic=header(raw[0].key), deposits=listed)
    return await workspace.write(prompt, parse, start=f"{next(iter(workspace.actions))}:")
