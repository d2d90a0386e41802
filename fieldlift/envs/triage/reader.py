"""Read a set of customer queries, each labelled with its intent."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping

from fieldlift.data.datasets import (
    NUMBER,
    Source,
    given_columns,
    header_score,
    is_total,
    load_table,
    note_skipped,
    plain,
)
from fieldlift.data.tables.cells import NESTED, TableError, check_width, errors_from, pluralize, quoted
from fieldlift.data.tables.table import Table, normalize
from fieldlift.envs.triage.ticket import Ticket

HEADINGS = {
    "text": re.compile(
        r"((customer|user|ticket) ?)?(text|query|question|utterance|sentence|message|instruction|body)"
    ),
    "label": re.compile(r"(label|category|intent|class|topic|queue)( ?(name|text))?|labels"),
}
HORIZONTAL_RULE = re.compile(r"[-=:]{3,}")


def read_tickets(
    source: str,
    columns: Mapping[str, str] = {},
    encoding: str | None = None,
    config: str | None = None,
    split: str | None = None,
) -> tuple[tuple[Ticket, ...], list[str]]:
    """Return the sorted tickets without duplicates, and notes on what was read and what was dropped."""
    options = Source(source, columns, encoding, config, split)
    given = given_columns(options, HEADINGS)
    with errors_from(source):
        table = load_table(options, header_score(HEADINGS, given))
        if table.is_json and not table.header and table.width == 2:
            given = _order_of_pairs(table, given)
        text, label = _two_columns(table, {field: _candidates(table, field) for field in HEADINGS}, given)
        pairs = _pairs(table, text, label)
        if pairs and _mostly_numbers([name for _, name in pairs]):
            raise TableError(
                f"the labels in {table.name(label)} are numbers, such as {quoted(pairs[0][1])}, which mean "
                "nothing to a model. Use names instead, or select a column of names with --column label=NAME."
            )
        tickets = _deduplicate(pairs, table.notes)
        if not tickets:
            raise TableError(" ".join(["the data contains no labelled query.", *table.notes]))
    summary = (
        f"{source}: {pluralize(len(tickets), 'query', 'queries')} from {table.name(text)}, with "
        f"{pluralize(len({ticket.label for ticket in tickets}), 'label')} from {table.name(label)}."
    )
    return tickets, [summary, *table.notes]


def _headed(table: Table, heading: re.Pattern[str]) -> list[int]:
    return [at for at, name in enumerate(table.header) if heading.fullmatch(normalize(name))]


def _two_columns(table: Table, candidates: Mapping[str, list[int]], given: Mapping[str, str]) -> list[int]:
    """Return each field's column: the one that the user gave, or else its only candidate."""
    columns = []
    for name, found in candidates.items():
        if name in given:
            found = [table.find(f"--column {name}={given[name]}", given[name])]
        if len(found) > 1:
            raise table.ambiguous(name, found)
        if not found:
            raise TableError(
                f"no heading identifies the {name} column. {table.describe()} Pass these options, replacing "
                f"each N with a column's name or number: {' '.join(f'--column {n}=N' for n in candidates)}"
            )
        columns += found
    if columns[0] == columns[1]:
        both = " and the ".join(candidates)
        raise TableError(f"{table.name(columns[0])} can't be both the {both}. {table.describe()}")
    return columns


def _cells_of(table: Table, first: int, second: int) -> Iterator[tuple[int, str, str]]:
    """Yield each row's number and its two cells."""
    width = table.width
    for row in table.rows:
        check_width(row, width)
        for at in (first, second):
            if row.at(at) == NESTED:
                raise TableError(f"{table.where(row, at)}: the cell must hold one value, not several.")
        yield row.number, row.at(first), row.at(second)


def _order_of_pairs(table: Table, given: dict[str, str]) -> dict[str, str]:
    """Labels repeat and queries rarely do, so the label is the side that has far fewer distinct values."""
    first, second = (len({row.at(at) for row in table.rows}) for at in (0, 1))
    if given or 2 * min(first, second) > max(first, second):
        return given
    return {"text": "1", "label": "2"} if second < first else {"text": "2", "label": "1"}


def _candidates(table: Table, field: str) -> list[int]:
    found = _headed(table, HEADINGS[field])
    if len(found) > 1:  # Data sets often have a column of class numbers next to the class names.
        return [at for at in found if not _mostly_numbers([row.at(at) for row in table.rows])] or found[:1]
    return found


def _mostly_numbers(cells: list[str]) -> bool:
    return 2 * sum(bool(NUMBER.fullmatch(cell)) for cell in cells) > sum(map(bool, cells))


def _pairs(table: Table, text: int, label: int) -> list[tuple[str, str]]:
    """Return the query and the label of each row, skipping titles, repeated headers and totals."""
    header = [normalize(table.header[at]) for at in (text, label)] if table.header else None
    pairs, skipped, incomplete = [], 0, []
    for number, first, second in _cells_of(table, text, label):
        query, name = plain(first), plain(second)
        if not query or not name:
            incomplete.append(number)
        elif (
            [normalize(query), normalize(name)] == header
            or HORIZONTAL_RULE.fullmatch(name)
            or is_total(query, name)
            or is_total(name, query)
        ):
            skipped += 1
        else:
            pairs.append((query, name))
    if found_header := bool(not table.header and pairs and _is_header(pairs[0], pairs[1:])):
        pairs, skipped = pairs[1:], skipped + 1
    note_skipped(table, skipped, "query", found_header)
    if incomplete:
        count = pluralize(len(incomplete), "row")
        table.notes.append(f"Dropped {count} with no text or no label, first row {incomplete[0]}.")
    return pairs


def _is_header(first: tuple[str, str], rest: list[tuple[str, str]]) -> bool:
    has_known_word = any(map(re.fullmatch, HEADINGS.values(), map(normalize, first)))
    return has_known_word and all(label != first[1] for _, label in rest)


def _deduplicate(pairs: list[tuple[str, str]], notes: list[str]) -> tuple[Ticket, ...]:
    """Merge duplicate queries. The spelling that is kept does not depend on the order of the rows."""
    uses = Counter(label for _, label in pairs)
    spelling = {label.casefold(): label for label in sorted(uses, key=lambda label: (uses[label], label))}
    groups: dict[str, list[Ticket]] = defaultdict(list)
    for text, label in pairs:
        groups[text.casefold()].append(Ticket(spelling[label.casefold()], text))
    consistent = [group for group in groups.values() if len({ticket.label for ticket in group}) == 1]
    if merged := len(uses) - len(spelling):
        notes.append(f"Merged {pluralize(merged, 'label')} into others that differ only in letter case.")
    if repeats := sum(len(group) - 1 for group in consistent):
        notes.append(f"Folded {pluralize(repeats, 'repeat')} of a query.")
    if conflicts := len(groups) - len(consistent):
        notes.append(f"Dropped {pluralize(conflicts, 'query', 'queries')} given with conflicting labels.")
    return tuple(sorted(map(min, consistent)))
