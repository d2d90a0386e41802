"""The text that `fieldlift show` prints: episodes with their exact prompts, and fields."""

from collections.abc import Container, Iterable, Mapping, Sequence

from fieldlift.analysis.render.markdown import markdown_table
from fieldlift.config.roles import ROLES
from fieldlift.field.arms.arm import StreamId
from fieldlift.field.drift.history import history
from fieldlift.field.drift.wording import describe_periods, describe_present
from fieldlift.field.store import Field
from fieldlift.records import HISTORY, Call, Data, Deposit, Episode, Step, ToolCall, as_action, from_action


def stream_text(id: StreamId, episodes: Iterable[Episode], left_out: Container[int]) -> str:
    rows = [
        [
            f"{episode.task} ({episode.phase})" if episode.phase else str(episode.task),
            ", ".join(episode.key.values()),
            _outcome(episode, episode.task in left_out),
            f"{episode.cost} / {episode.optimal_cost or 'unknown'}",
            " ".join(episode.retrieved),
            " ".join(f"{event.op} {event.id}" for event in episode.memory_events),
        ]
        for episode in episodes
    ]
    header = ["task", "key", "outcome", "cost / optimum", "retrieved", "memory events"]
    return f"# {id.arm}, seed {id.seed}\n\n{markdown_table(header, rows)}"


def episode_text(id: StreamId, episode: Episode, calls: Sequence[Call], left_out: bool) -> str:
    lines = [
        f"# {id.arm}, seed {id.seed}, task {episode.task} ({episode.task_id})",
        f"Key: {', '.join(f'{axis} {value}' for axis, value in episode.key.items())}",
        f"Retrieved: {', '.join(episode.retrieved) or 'nothing'} ({episode.memory_tokens} tokens)",
    ]
    if episode.phase:
        lines.insert(1, f"Phase: {episode.phase}")
    if episode.slot.padding_tokens:
        lines[-1] += f", of which {episode.slot.padding_tokens} are padding"
    if episode.seen:
        lines += _harness_steps(episode, calls)
    for number, step in enumerate(() if episode.seen else episode.steps):
        lines += ["", f"## Step {number + 1}: {step.stage}"]
        asked = [call for call in calls if (call.role, call.step) == ("actor", number)]
        for call in asked[:-1]:
            lines += [*_call(call), "The agent chose to read from memory, and was then asked again."]
        lines += _call(asked[-1]) if asked else [_why_no_call(step, bool(calls))]
        lines.append(f"Action: {step.action or 'no valid action'} ({step.result})")
    unfinished = [call for call in calls if (call.role, call.step) == ("actor", len(episode.steps))]
    for call in () if episode.seen else unfinished:
        lines += ["", f"## Step {len(episode.steps) + 1}, which was not finished", *_call(call)]
    optimum = f" (optimum {episode.optimal_cost})" if episode.optimal_cost else ""
    lines += ["", f"Outcome: {_outcome(episode, left_out)}, at a cost of {episode.cost}{optimum}"]
    if episode.label:
        settled = ", ".join(map(str, episode.label.settled)) or "none"
        lines.append(f"Answer: {episode.label.answer}. Outcomes revealed before the next task: {settled}")
    of_other_roles = [call for call in calls if call.role in ROLES]
    for call in of_other_roles:
        lines += ["", f"## Call to the {ROLES[call.role].title}", *_call(call)]
        if call.flaw:
            lines.append(f"Unusable: {call.flaw}.")
    lines += [f"Memory: {e.op} {e.id} {e.text}{_data(e.data)}" for e in episode.memory_events]
    return "\n".join(lines)


def _harness_steps(episode: Episode, calls: Sequence[Call]) -> list[str]:
    """One call may hold several steps, so the two are listed apart."""
    lines = []
    for call in calls:
        if call.role == "actor":
            lines += ["", f"## The agent's call {call.step}", *_call(call)]
    lines += ["", "## The steps that a memory learns from"]
    for seen, step in zip(episode.seen, episode.steps, strict=True):
        lines += [f"Seen: {seen}"] if seen else []
        lines.append(f"{step.stage}: {step.action or 'nothing'}")
    return lines


def field_text(id: StreamId, field: Field, when: str) -> str:
    lines = [
        f"# The field of {id.arm}, seed {id.seed}, {when}: {len(field.deposits):,} deposits",
        f"SHA-256 {field.digest()}",
    ]
    by_key: dict[str, dict[str, list[str]]] = {}
    for deposit in reversed(field.deposits.values()):
        ids_by_text = by_key.setdefault(", ".join(deposit.key.values()), {})
        ids_by_text.setdefault(deposit.text + _data(deposit.data), []).append(deposit.id)
    for key, ids_by_text in sorted(by_key.items()):
        lines += ["", f"## {key} (newest first)"]
        lines += [f"- {text} ({' '.join(ids)})" for text, ids in ids_by_text.items()]
    return "\n".join(lines)


def history_text(about: str, topics: Mapping[str, Sequence[Deposit]], lead: int) -> str:
    lines = [f"# The history of {about}"]
    for topic, deposits in sorted(topics.items()):
        found = history(deposits, lead)
        lines += ["", f"## {topic}", f"Now: {describe_present(found)}"]
        lines += [f"- {period}" for period in describe_periods(found)]
    return "\n".join(lines)


def _why_no_call(step: Step, is_logged: bool) -> str:
    if not is_logged:
        return "This task is not in calls/."
    move = from_action(step.action)
    if isinstance(move, ToolCall) and as_action(move) == step.action:
        return "The model made this call in its last reply."
    return "Only one action was left, so the model wasn't asked."


def _call(call: Call) -> list[str]:
    scores = ", ".join(f"{action} {score:.3f}" for action, score in call.scores.items())
    answer = f"Log-probabilities: {scores}" if scores else f"Reply: {call.text!r}"
    if call.withheld:
        answer = f"Withheld by the provider ({call.withheld}): {call.text!r}"
    if call.fault:
        answer = f"No answer: {call.fault}."
    return [
        f"Prompt ({call.prompt_tokens} tokens, request seed {call.seed}):",
        "```",
        call.prompt,
        "```",
        answer,
    ]


def _data(data: Data) -> str:
    return f" {data}" if data else ""


def _outcome(episode: Episode, left_out: bool) -> str:
    if left_out:
        return f"left out (it failed {episode.fault or 'in another arm'})"
    if episode.phase == HISTORY:
        return "read"
    score = "" if episode.score is None else f" (score {episode.outcome.score})"
    return f"{'success' if episode.success else 'failure'}{score}"
