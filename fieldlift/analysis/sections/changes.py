"""The tasks that each memory fixed and broke, and the notes that were shown on them."""

import math
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import groupby, islice

from fieldlift.analysis.document import Block, CsvTables, Folded, Linked, ReportTable, episode_link, unfolded
from fieldlift.analysis.notes import wording
from fieldlift.analysis.notes.changes import CHANGES, Changes, changes_of, memories_of
from fieldlift.analysis.notes.ranking import Entry, Note, most_harmful, most_helpful
from fieldlift.analysis.sections.base import Row, Section
from fieldlift.data.tables.cells import pluralize
from fieldlift.envs.profile import SUCCESS

# These limit the page and the JSON. The CSV files have everything.
TOP = 5  # entries at each end of a ranking
MOST_TOGETHER = 5  # notes in one entry
MOST_SEEDS = 10
LINKS_FOR_A_NOTE = 5
LINKS_FOR_A_SEED = 10  # The memories divide these, because the page holds every task that has a link.
MOST_IN_JSON = 100  # tasks in one list
TEXT_WIDTH = 240

IN_FULL = (
    "Long lists are cut short here. Beside this report, tables/changed_tasks.csv has every task that "
    "changed, and tables/note_ranking.csv has the rest of any ranking."
)


class TaskChanges(Section[list[Row]]):
    name = "changes"
    place = "changes"
    tables = ("changes", "changed_tasks", "note_ranking")
    follows_baseline = True

    @cached_property
    def _changes(self) -> list[Changes]:
        return [changes_of(self.run, arm, self.results.seeds) for arm in memories_of(self.run)]

    def compute(self) -> list[Row]:
        return [
            {
                **_totals(changes),
                "most_harmful": list(map(_entry_data, most_harmful(changes.ranking, TOP))),
                "most_helpful": list(map(_entry_data, most_helpful(changes.ranking, TOP))),
            }
            for changes in self._changes
        ]

    def csv(self) -> CsvTables:
        return {
            "changes": list(map(_totals, self._changes)),
            "changed_tasks": [
                {"arm": changes.arm, "baseline": changes.baseline, **vars(task)}
                for changes in self._changes
                for task in changes.tasks
            ],
            "note_ranking": [row for changes in self._changes for row in _ranking_rows(changes)],
        }

    def blocks(self) -> Sequence[Block]:
        metric = self.results.metric
        caption = wording.definition(metric, self.run.view.baseline_in_words)
        blocks: list[Block] = [ReportTable.of(self.name, caption, map(self._total_cells, self._changes))]
        if any(changes.ranking for changes in self._changes):
            blocks += [wording.ASSOCIATION, wording.about_shares(metric)]
        if any(changes.tasks for changes in self._changes):
            blocks.append(IN_FULL)
        links = math.ceil(LINKS_FOR_A_SEED / len(self._changes))
        blocks += [_one_memory(changes, links) for changes in self._changes]
        return blocks if len(self._changes) > 1 else list(unfolded(blocks))

    def _total_cells(self, changes: Changes) -> dict[str, str]:
        row = _totals(changes)
        cells = {
            "memory": changes.arm.label,
            "tasks": f"{row['tasks']:,}",
            "fixed": f"{row['fixed']:,}",
            "broke": f"{row['broke']:,}",
            "unchanged": f"{row['tasks'] - len(changes.tasks):,}",
        }
        if changes.metric != SUCCESS:
            cells[f"total {self.metric} gained"] = f"{row['gained']:,.2f}"
            cells[f"total {self.metric} lost"] = f"{row['lost']:,.2f}"
        return cells


def _totals(changes: Changes) -> Row:
    fixed = changes.that("fixed")
    broke = changes.that("broke")
    return {
        "arm": changes.arm,
        "baseline": changes.baseline,
        "tasks": changes.compared,
        "fixed": len(fixed),
        "broke": len(broke),
        "gained": math.fsum(task.gap for task in fixed),
        "lost": math.fsum(-task.gap for task in broke),
    }


def _entry_data(entry: Entry) -> Row:
    notes = entry.notes[:MOST_TOGETHER]
    return {
        **_counts(entry),
        "notes": [vars(note) | {"text": wording.shortened(note.text, TEXT_WIDTH)} for note in notes],
        "broken_tasks": entry.broke[:MOST_IN_JSON],
        "fixed_tasks": entry.fixed[:MOST_IN_JSON],
    }


def _counts(entry: Entry) -> Row:
    return {
        "seed": entry.seed,
        "share": entry.share,
        "shown": entry.shown,
        "broke": len(entry.broke),
        "fixed": len(entry.fixed),
        "notes_together": entry.together,
    }


def _ranking_rows(changes: Changes) -> Iterator[Row]:
    for rank, entry in enumerate(changes.ranking, 1):
        start = {"arm": changes.arm, "baseline": changes.baseline, "rank": rank, **_counts(entry)}
        broken = " ".join(map(str, entry.broke))
        fixed = " ".join(map(str, entry.fixed))
        for note in entry.notes:
            yield start | vars(note) | {"broken_tasks": broken, "fixed_tasks": fixed}


def _one_memory(changes: Changes, links: int) -> Folded:
    blocks = [wording.totals(changes), *_note_tables(changes), *_seed_table(changes, links)]
    return Folded(f"What {changes.arm.label} fixed and broke", blocks)


def _note_tables(changes: Changes) -> Iterator[Block]:
    if not changes.ranking:
        return
    harmful = most_harmful(changes.ranking, TOP)
    if changes.that("broke") and not harmful:
        yield wording.none_harmful(changes)
    for kind, entries in (("broken", harmful), ("fixed", most_helpful(changes.ranking, TOP))):
        if entries:
            caption = (
                f"The notes of {changes.arm.label} that are most associated with {kind} tasks, compared "
                f"with {changes.baseline.label}."
            )
            rows = [row for rank, entry in enumerate(entries, 1) for row in _note_rows(changes, rank, entry)]
            header = ["note", "seed", "share", "times shown", "broke", "fixed", "first written in"]
            yield ReportTable("note_ranking", caption, header, rows)


def _note_rows(changes: Changes, rank: int, entry: Entry) -> Iterator[list[str]]:
    label = f"{rank} (together)." if entry.together > 1 else f"{rank}."
    counts = [
        str(entry.seed),
        f"{entry.share:+.2f}",
        f"{entry.shown:,}",
        _task_links(changes, entry.seed, entry.broke, LINKS_FOR_A_NOTE),
        _task_links(changes, entry.seed, entry.fixed, LINKS_FOR_A_NOTE),
    ]
    for note in entry.notes[:MOST_TOGETHER]:
        text = wording.shortened(note.text, TEXT_WIDTH)
        yield [f"{label} {text}", *counts, _origin_link(changes, entry.seed, note)]
    if entry.together > MOST_TOGETHER:
        more = pluralize(entry.together - MOST_TOGETHER, "more note")
        yield [f"{label} And {more}, always shown with these.", *counts, ""]


def _seed_table(changes: Changes, links: int) -> Iterator[Block]:
    by_seed = {seed: list(tasks) for seed, tasks in groupby(changes.tasks, lambda task: task.seed)}
    rows = []
    for seed, tasks in islice(by_seed.items(), MOST_SEEDS):
        lists = ([task.task for task in tasks if task.change == change] for change in CHANGES)
        rows.append([str(seed), *(_task_links(changes, seed, each, links) for each in lists)])
    caption = f"The tasks that {changes.arm.label} broke and fixed, compared with {changes.baseline.label}."
    if len(by_seed) > MOST_SEEDS:
        caption += f" These are the first {MOST_SEEDS} of the {len(by_seed):,} seeds on which any changed."
    if rows:
        yield ReportTable("changed_tasks", caption, ["seed", *CHANGES], rows)


def _task_links(changes: Changes, seed: int, tasks: Sequence[int], most: int) -> str:
    if not tasks:
        return "none"
    parts = [(f"{pluralize(len(tasks), 'task')}: ", "")]
    for task in tasks[:most]:
        parts += [(str(task), episode_link(seed, task, changes.baseline, changes.arm)), (", ", "")]
    parts[-1] = (", …" if len(tasks) > most else "", "")
    return Linked(*parts)


def _origin_link(changes: Changes, seed: int, note: Note) -> str:
    words, task = wording.origin_of(note)
    if task is None:
        return words
    return Linked((words, ""), (f"task {task}", episode_link(seed, task, changes.arm)))
