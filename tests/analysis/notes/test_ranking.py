from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fieldlift.analysis.notes.pieces import notes_in
from fieldlift.analysis.notes.ranking import MOST_KEPT, entries_of, ranked
from fieldlift.analysis.notes.shown import ShownNote, ShownNotes
from fieldlift.records import WRITER, Call, Episode, MemoryEvent, TaskCalls

BLANK = Episode(0, "", {}, True, 1, 1, (), 0, 0, 0, (), ())
TASKS = st.sets(st.integers(0, 29))


def ranking(tasks_by_text, gaps):
    notes = [
        ShownNote(text, 0, n, tasks=sorted(tasks)) for n, (text, tasks) in enumerate(tasks_by_text.items())
    ]
    return ranked(entries_of(1, notes, gaps))


def texts(entry):
    return [note.text for note in entry.notes]


def read(*episodes, has_own_store=False):
    """Each episode is the ids or strings in its slot, and then its events."""
    shown = ShownNotes((), has_own_store)
    for task, (slot, *events) in enumerate(episodes):
        composed = {f"w{task}.{n}": text for n, text in enumerate(slot) if " " in text}
        ids = tuple(f"w{task}.{n}" if " " in text else text for n, text in enumerate(slot))
        episode = replace(BLANK, task=task, retrieved=ids, composed=tuple(composed.items()))
        shown.read(replace(episode, memory_events=tuple(events)), is_counted=True)
    return shown


def authors_and_tasks(shown):
    return {note.text: (note.written_in, note.tasks) for note in shown.notes()}


@given(st.lists(TASKS, max_size=8), st.dictionaries(st.integers(0, 29), st.sampled_from([-1, -0.25, 0.5, 1])))
def test_the_shares_add_up_to_the_changes_and_never_exceed_a_notes_own(tasks_of_notes, gaps):
    entries = ranking({str(n): tasks for n, tasks in enumerate(tasks_of_notes)}, gaps)
    covered = set().union(*tasks_of_notes) & gaps.keys()
    assert sum(entry.share for entry in entries) == pytest.approx(sum(map(gaps.get, covered)), abs=0.05)
    for entry in entries:
        assert sum(map(gaps.get, entry.broke)) <= entry.share <= sum(map(gaps.get, entry.fixed))


@given(st.sets(st.integers(0, 29), min_size=4, max_size=24), st.integers(3, 10), st.integers(0, 2))
def test_the_note_behind_the_breaks_outranks_those_that_were_only_present(broken, kinds, by_chance):
    others = {f"kind {kind}": range(kind, 60, kinds) for kind in range(kinds)}
    gaps = dict.fromkeys([*broken, *range(40, 40 + by_chance)], -1)
    entries = ranking({"everywhere": range(60), **others, "bad": broken}, gaps)
    assert texts(entries[0]) == ["bad"]


def test_a_bad_note_that_is_always_shown_outranks_the_notes_of_the_tasks_that_it_breaks_most():
    others = {f"kind {kind}": range(10 * kind, 10 * kind + 10) for kind in range(8)}
    breaks = [10, 6, 5, 4, 3, 3, 2, 1]
    gaps = {10 * kind + n: -1 for kind, count in enumerate(breaks) for n in range(count)}
    assert texts(ranking({**others, "bad": range(80)}, gaps)[0]) == ["bad"]


def test_notes_that_were_always_together_hold_one_place_with_their_whole_share():
    together = {f"message {n}": range(5) for n in range(MOST_KEPT + 5)}
    first, second = ranking({"alone": [8, 9], **together}, dict.fromkeys(range(10), -1))
    assert (first.share, first.together, len(first.notes)) == (-5, MOST_KEPT + 5, MOST_KEPT)
    assert (second.share, texts(second)) == (-2, ["alone"])


def test_a_note_is_known_by_its_text_and_not_by_its_id():
    shown = read(
        ([], MemoryEvent("add", "d0", text="Go left.")),
        (["d0"], MemoryEvent("revise", "d0", text="Go right.")),
        (["d0"], MemoryEvent("add", "d2", text="Go left.")),
        (["d0", "d2"],),
    )
    assert authors_and_tasks(shown) == {"Go left.": (0, [1, 3]), "Go right.": (1, [2, 3])}


def test_each_line_of_a_rewritten_sheet_keeps_its_author():
    shown = read(
        ([], MemoryEvent("add", "d0", text="1. Go left.")),
        (["d0"], MemoryEvent("revise", "d0", text="1. Knock.\n\n2. Go left.")),
        (["d0"],),
    )
    assert authors_and_tasks(shown) == {"Go left.": (0, [1, 2]), "Knock.": (1, [2])}


def test_the_lines_of_one_note_are_ranked_as_one():
    shown = read((["Title: doors\nGo left.", "Knock first."],))
    (entry,) = entries_of(1, shown.notes(), {0: -1})
    assert texts(entry) == ["Title: doors\nGo left.", "Knock first."]


@pytest.mark.parametrize("separator", [" ", "; ", " | "])
def test_notes_on_one_line_are_cut_apart_once_they_are_known(separator):
    notes = ["Go left. Then knock.", "Go left. Then wait.", "Run.", "Go up. Then down."]
    windows = [notes[max(0, end - 2) : end] for end in range(1, len(notes) + 1)]
    assert list(notes_in(map(separator.join, windows)).values()) == windows


def test_a_line_is_cut_by_a_note_that_is_shown_alone_only_later():
    assert notes_in(["Run. Hide. Go up.", "Hide."])["Run. Hide. Go up."] == ["Run.", "Hide.", "Go up."]


@pytest.mark.parametrize(
    ("reply", "task", "note", "author"),
    [
        ("Go left.", 0, "Go left.", 0),
        ('<think>Hm.</think>{"facts": ["Say \\"hello\\" first."]}', 0, 'Say "hello" first.', 0),
        ("Always knock before you enter.", 0, "[room 1] Lesson: Always knock before you enter.", 0),
        ("yes", 0, "Known answer: yes", None),
        ("Go left.", 1, "Go left.", None),  # The writer only repeats a note that it was shown.
        ("Go right.", 0, "Go left.", None),
    ],
)
def test_a_stores_note_has_an_author_only_if_a_logged_reply_wrote_it(reply, task, note, author):
    shown = read(([],), ([note],), has_own_store=True)
    (found,) = shown.notes([TaskCalls(task, (Call(0, WRITER, 0, "", "", 0, text=reply),))])
    assert found.written_in == author
