"""Tell the seed column and the arms of a results table from its counters, identifiers and other figures."""

import re
import shlex
from collections.abc import Sequence
from itertools import pairwise

from fieldlift.data.logs.baseline import NO_MEMORY
from fieldlift.data.logs.outcomes import parse_number
from fieldlift.data.tables.cells import TableError
from fieldlift.data.tables.table import Table, normalize

# All of these match a heading in the form that `normalize` returns.
NUMBERED = r"( ?(id|no\.?|nr\.?|num|number|idx|index|#))?"
SEED = re.compile(rf"(random ?)?seeds?{NUMBERED}")
COUNTER = re.compile(rf"(runs?|trials?|rep|replicate|replication|repeat|repetition|fold){NUMBERED}")
IDENTIFIER = re.compile(
    rf"{COUNTER.pattern}|(\w+ ?)?seeds?{NUMBERED}|(\w+ )?(id|idx|no\.?|nr\.?|num|number)|(\w+ ?)?#|index|row"
    r"|random ?state|rng|unnamed: \d+|level 0|date|timestamp|created|year"
)
NAME = re.compile(r"(\w+ )?name|model|env|dataset")  # Above numbers, each of these may be an arm.
# A whole number under one of these may be a count, or the percentage of an arm that has that name.
MAYBE_A_COUNT = re.compile(
    r"(\w+ )?(epochs?|steps?|iter\w*|episodes?|rounds?|attempts?|samples|batch|size|count|shots|version"
    r"|checkpoint|job|rank|worker|shard|gpus?|total)|top[ -]k|(n|num|number of) .+"
    r"|.*\b(seeds?|runs?|trials?|folds?|ids?|index|number)\b.*"
)
# Papers print these columns next to the rates, and they must not be read as arms.
NOT_A_RATE = re.compile(
    r"(lift|gain|gap|delta|diff|difference|improvement|δ|deposits|tokens|tasks|n|k|temperature|title|stamps"
    r"|lr|learning rate|top[ -]p|p[ -]?value|seconds|minutes|duration|runtime|latency|cost)"
    r"( (of|in) .+|\..+| ?\(?(pp|%|points|s|ms|min|usd|\$)\)?)?"
)
SPREAD = re.compile(r"(?:^|[ .(]+)(?:sd|std dev|std|stdev|se|sem|stderr|ci ?95|ci low|ci high|ci)(?:[ .)]|$)")
TASKS = re.compile(r"((n|num|number of|total|#) ?)?(n|total|tasks|episodes|samples|questions|games|out of)")
WHOLE = re.compile(r"\d{1,20}")
RATE_LIKE = re.compile(r"\d*[.,]\d*[1-9]\d*|[\d.,]+ ?%")
FEW_ROWS = 5
# A column's range is doubtful if it is this share of the scale, and this many times every other arm's.
WIDE_SHARE, WIDE_RATIO = 0.2, 4


def seed_columns(header: list[str]) -> list[int]:
    """Return the columns that may name the seeds. `Seed` is preferred to a counter such as `Run`."""
    names = list(enumerate(map(normalize, header)))
    return [at for pattern in (SEED, COUNTER) for at, name in names if pattern.fullmatch(name)]


def given_arms(table: Table, seed: int, names: Sequence[str]) -> list[int]:
    arms = [table.find(f"--arms {name}", name) for name in names]
    if seed in arms:
        raise TableError(f"{table.name(seed)} can't be both the seed and an arm.")
    return arms


def find_arms(table: Table, seed: int, tasks: int | None, baseline: str | None) -> list[int]:
    """Return the arms' columns. `table` has only the rows of seeds."""
    arms: list[int] = []
    for at, heading in enumerate(table.header):
        if at in (seed, tasks) or not heading:
            continue
        name, cells = normalize(heading), _cells(table, at)
        if NOT_A_RATE.fullmatch(name) or _is_spread(name, table.header):
            table.notes.append(f"Left out the column {heading!r}, which is not a success rate.")
        elif _is_identifier(name, cells):
            table.notes.append(f"Left out the column {heading!r}, which is a counter or an identifier.")
        # The first two arms are always kept, because dropping one would change the comparison.
        elif (
            cells and not re.search(r"\d", "".join(cells)) and (len(arms) > 1 or at < seed < table.width - 1)
        ):
            table.notes.append(f"Left out the column {heading!r}, which holds no number.")
        else:
            arms.append(at)
    for at in range(arms[0] if arms else 0):
        cells = _cells(table, at)
        if at != seed and 1 < len(set(cells)) < len(cells) and not any(map(WHOLE.match, cells)):
            raise TableError(
                f"{table.name(at)} divides the rows into groups. Give one group at a time, with a column for "
                f"each arm. To pool the groups, pass {arms_option(table, arms)}."
            )
    doubts = {at: _doubt(table, at, seed, arms) for at in arms}
    # If there would still be two arms without the first column, it may be a setting or an identifier.
    if len(arms) > 2 and not doubts[arms[0]] and not _is_baseline(table.header[arms[0]], baseline):
        has_seeds = bool(SEED.fullmatch(normalize(table.header[seed])))
        doubts[arms[0]] = _unlike_other_arms([_cells(table, at) for at in arms], has_seeds)
    for at, reason in doubts.items():
        if reason:
            others = arms_option(table, [other for other in arms if other != at])
            without = f"{others} to leave it out, or " if len(arms) > 2 else ""
            raise TableError(
                f"{table.name(at)} may not be an arm, since {reason}. Name the arms, baseline first: "
                f"pass {without}{arms_option(table, arms)} to keep it."
            )
    return arms


def check_not_counts(table: Table, seed: int, arms: list[int]) -> None:
    """Refuse whole numbers that may be successes out of the number of tasks in another column."""
    counts = [[whole_number(row.at(at)) for at in arms] for row in table.rows]
    if any(None in row for row in counts) or any("%" in table.header[at] for at in arms):
        return
    for at, name in enumerate(map(normalize, table.header)):
        totals = [whole_number(row.at(at)) or 0 for row in table.rows]
        is_known = at == seed or at in arms or NOT_A_RATE.fullmatch(name) or IDENTIFIER.fullmatch(name)
        may_be_total = (TASKS.fullmatch(name) and at not in arms) or (not is_known and len(set(totals)) == 1)
        fits = all(max(filter(None, row), default=1) <= n for row, n in zip(counts, totals, strict=True))
        if may_be_total and fits and set(totals) != {100}:
            raise TableError(
                f"the arms' whole numbers may be counts out of {table.name(at)}. If so, pass --column "
                f"tasks={at + 1}. If they are percentages, pass --unit percent."
            )


def whole_number(cell: str) -> int | None:
    digits = re.sub(r"[.,]0+$", "", cell)
    return int(digits) if WHOLE.fullmatch(digits) else None


def arms_option(table: Table, arms: list[int]) -> str:
    names = [table.header[at] for at in arms]
    by_number = any("," in name or name.isdecimal() for name in names)
    return "--arms " + shlex.quote(",".join([str(at + 1) for at in arms] if by_number else names))


def _cells(table: Table, column: int) -> list[str]:
    return [row.at(column) for row in table.rows if row.at(column)]


def _is_spread(name: str, header: list[str]) -> bool:
    """Whether a heading is like `std`, or like `memory_std` beside `memory` or `memory_mean`."""
    stem = SPREAD.sub("", name)
    others = (other for other in map(normalize, header) if not SPREAD.search(other))
    return stem != name and any(stem in other for other in others)


def _is_identifier(name: str, cells: list[str]) -> bool:
    if NAME.fullmatch(name):
        return any(re.search(r"[^\W\d]", cell) for cell in cells) and not any(map(RATE_LIKE.fullmatch, cells))
    return bool(IDENTIFIER.fullmatch(name)) and not any(map(RATE_LIKE.fullmatch, cells))


def _doubt(table: Table, column: int, seed: int, arms: list[int]) -> str | None:
    """Return the reason why a column may hold something other than success rates, if there is one."""
    name, cells = normalize(table.header[column]), _cells(table, column)
    if column < seed < arms[-1]:
        return "the seed column comes between it and the other arms"
    whole = [re.sub(r"[.,]0+$", "", cell) for cell in cells]
    if "%" in name or not cells or not all(map(WHOLE.fullmatch, whole)):
        return None
    if MAYBE_A_COUNT.fullmatch(name) or (name in ("experiment", "exp") and column == arms[0]):
        return "its heading and its whole numbers suggest a count"
    numbers = list(map(int, whole))
    if set(numbers) <= {0, 1} or set(numbers) == {100}:  # An arm may always fail, or always succeed.
        return None
    steps = {later - earlier for earlier, later in pairwise(numbers)}
    from_start = any(sorted(numbers) == list(range(start, start + len(numbers))) for start in (0, 1))
    if from_start or (steps in ({1}, {-1}) and min(len(numbers), len(arms)) > 2):
        return "its values go up in ones, like a counter"
    if len(arms) > 2 and (column == arms[0] or len(cells) >= FEW_ROWS) and cells == whole:
        with_decimals = [at for at in arms if not all(map(WHOLE.fullmatch, _cells(table, at)))]
        if len(with_decimals) > 1:
            return "it holds whole numbers, and other arms have decimals or percent signs"
    if steps == {0} and len(numbers) > 2 and sum(len(set(_cells(table, at))) > 1 for at in arms) > 1:
        return "it holds the same whole number for every seed"
    return None


def _is_baseline(heading: str, given: str | None) -> bool:
    return normalize(heading) == normalize(given) if given else bool(NO_MEMORY.search(normalize(heading)))


def _unlike_other_arms(columns: list[list[str]], has_seeds: bool) -> str | None:
    """Return how the first column's values differ from rates like the others', if they do."""
    parsed = [[parse_number(cell) for cell in cells] for cells in columns]
    if not all(cells and all(cells) for cells in parsed):  # Reading the rates reports the cell at fault.
        return None
    first, *others = ([value[0] for value in cells if value] for cells in parsed)
    own = max(first) - min(first)
    widest = max(max(numbers) - min(numbers) for numbers in others)
    scale = 100 if max(map(max, others)) > 1 else 1
    if widest and not own:
        return "it has the same value for every seed, like a setting"
    if own >= WIDE_SHARE * scale and own > WIDE_RATIO * widest:
        return "its values vary far more than the other arms' do"
    if not has_seeds and {later - earlier for earlier, later in pairwise(first)} == {1}:
        return "its values go up in ones, like seeds"
    return None
