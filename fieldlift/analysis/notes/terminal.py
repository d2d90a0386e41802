"""What `fieldlift show` prints for --changes and --notes."""

import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path
from textwrap import fill

from fieldlift.analysis.notes import wording
from fieldlift.analysis.notes.changes import CHANGES, ChangedTask, Changes
from fieldlift.analysis.notes.ranking import Entry, most_harmful, most_helpful
from fieldlift.data.tables.cells import pluralize
from fieldlift.envs.profile import SUCCESS
from fieldlift.errors import suggested

WIDTH = 80
KEY_WIDTH = 50
TEXT_WIDTH = 400
TOP = 10  # entries at each end of the ranking
MOST_TASKS = 20


def changes_text(changes: Changes, folder: Path) -> str:
    parts = [wrapped(wording.totals(changes), wording.definition(changes.metric, changes.baseline.label))]
    for change in CHANGES:
        if tasks := changes.that(change):
            parts.append(f"# Tasks that {changes.arm.label} {change}")
            parts.append("\n".join(line for task in tasks for line in _task_lines(changes, task, folder)))
    if changes.tasks:
        parts.append(f"To see the other side of a task, give --arm {shlex.quote(changes.baseline)}.")
    return "\n\n".join(parts)


def _task_lines(changes: Changes, task: ChangedTask, folder: Path) -> Iterator[str]:
    scores = "" if changes.metric == SUCCESS else f" ({task.baseline_score:.2f} to {task.score:.2f})"
    yield f"Seed {task.seed}, task {task.task}{scores}: {wording.shortened(task.key, KEY_WIDTH)}"
    yield f"  {_command(changes, task.seed, task.task, folder)}"


def notes_text(changes: Changes, folder: Path) -> str:
    parts = [wrapped(wording.totals(changes), wording.definition(changes.metric, changes.baseline.label))]
    if not changes.ranking:
        return "\n\n".join([*parts, "No note was shown on a task that changed, so none is ranked."])
    parts += [wrapped(wording.ASSOCIATION, wording.about_shares(changes.metric))]
    heading = f"# The notes of {changes.arm.label} that are most associated with"
    parts += [f"{heading} broken tasks"]
    parts += _entries(changes, most_harmful(changes.ranking, TOP), folder) or [wording.none_harmful(changes)]
    if helpful := most_helpful(changes.ranking, TOP):
        parts += [f"{heading} fixed tasks", *_entries(changes, helpful, folder)]
    parts.append("A report has the whole ranking, in tables/note_ranking.csv.")
    return "\n\n".join(parts)


def _entries(changes: Changes, entries: Sequence[Entry], folder: Path) -> list[str]:
    return ["\n".join(_entry_lines(changes, rank, entry, folder)) for rank, entry in enumerate(entries, 1)]


def _entry_lines(changes: Changes, rank: int, entry: Entry, folder: Path) -> Iterator[str]:
    together = f", {entry.together:,} notes always together" if entry.together > 1 else ""
    shown = pluralize(entry.shown, "task")
    yield f"{rank}. Seed {entry.seed}, share {entry.share:+.2f}, shown on {shown}{together}"
    for note in entry.notes:
        text = wording.shortened(note.text, TEXT_WIDTH)
        yield fill(text, WIDTH, initial_indent="   > ", subsequent_indent="     ", break_on_hyphens=False)
        words, task = wording.origin_of(note)
        if task is None:
            yield f"   First written in: {words}"
        else:
            yield f"   First written in: {words}task {task}"
            yield f"     {_command(changes, entry.seed, task, folder)}"
    if entry.together > len(entry.notes):
        yield f"   and {pluralize(entry.together - len(entry.notes), 'more note')}"
    for verb, tasks in (("Broke", entry.broke), ("Fixed", entry.fixed)):
        if tasks:
            listed = ", ".join(map(str, tasks[:MOST_TASKS]))
            more = f" and {len(tasks) - MOST_TASKS:,} more" if len(tasks) > MOST_TASKS else ""
            text = f"{verb} {pluralize(len(tasks), 'task')}: {listed}{more}"
            yield fill(text, WIDTH, initial_indent="   ", subsequent_indent="     ")
            yield f"     {_command(changes, entry.seed, tasks[0], folder)}"


def _command(changes: Changes, seed: int, task: int, folder: Path) -> str:
    return suggested("show", folder, "--arm", changes.arm, "--seed", seed, "--task", task)


def wrapped(*sentences: str) -> str:
    return fill(" ".join(sentences), WIDTH, break_long_words=False, break_on_hyphens=False)
