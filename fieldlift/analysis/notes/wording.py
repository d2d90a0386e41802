"""The sentences about fixed and broken tasks that the report and `fieldlift show` have in common."""

from fieldlift.analysis.notes.changes import Changes
from fieldlift.analysis.notes.ranking import LEAST_SHARE, Note
from fieldlift.analysis.wording import metric_label
from fieldlift.data.tables.cells import pluralize
from fieldlift.envs.profile import SUCCESS

ASSOCIATION = (
    "The ranking of notes shows an association, and not a cause: a note was in the prompt when a task "
    "changed, and another note or chance may have changed it."
)
SHARES = (
    "Notes are ranked by their share, which counts a fixed task as +1 and a broken one as -1{size}. A task "
    "that had several notes is divided among them, and more goes to a note whose tasks changed more often. "
    "A note that was shown only a few times gets less than its counts suggest, so a harmless one that is "
    "always shown can take a large share. "
    "Notes that were always shown together have one rank and one share. Each seed has its own memory, so a "
    "note is counted separately on each. Many notes may tie, and a list can stop partway through them."
)


def definition(metric: str, baseline: str) -> str:
    if metric == SUCCESS:
        return (
            f"A task counts as fixed if it succeeded with the memory and failed with {baseline}, and as "
            "broken if it was the other way round."
        )
    return (
        f"A task counts as fixed if its {metric_label(metric)} was higher with the memory than with "
        f"{baseline}, by any amount, and as broken if it was lower."
    )


def about_shares(metric: str) -> str:
    size = "" if metric == SUCCESS else f", times the change in its {metric_label(metric)} (from 0 to 1)"
    return SHARES.format(size=size)


def totals(changes: Changes) -> str:
    fixed = len(changes.that("fixed"))
    broke = len(changes.that("broke"))
    text = (
        f"Compared with {changes.baseline.label} on {pluralize(changes.compared, 'task')}, "
        f"{changes.arm.label} fixed {fixed:,} and broke {broke:,}."
    )
    if not changes.arm.has_field:
        return text
    if not changes.notes_shown:
        return f"{text} It showed no note on any of these tasks."
    if unaided := sum(not task.notes_shown for task in changes.tasks):
        return f"{text} It showed no note on {unaided:,} of the tasks that changed."
    return text


def none_harmful(changes: Changes) -> str:
    if not changes.that("broke"):
        return "No task was broken."
    if not any(entry.broke for entry in changes.ranking):
        return "No note was shown on a broken task."
    return f"No note's share is {-LEAST_SHARE} or lower."


def origin_of(note: Note) -> tuple[str, int | None]:
    """Return the words that say where a note came from, and the task that is to follow them."""
    if note.origin == "imported":
        return "the starting field", None
    if note.origin == "written":
        return "", note.written_in
    return "unknown; first shown on ", note.first_shown


def shortened(text: str, width: int) -> str:
    """Keep both ends, since an episode's record begins with its task and ends with what happened."""
    text = " ".join(text.split())
    if len(text) <= width:
        return text
    end = width // 3
    return f"{text[: width - end - 3]} … {text[-end:]}"
