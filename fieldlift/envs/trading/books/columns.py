"""Choose the column for each field of a trade. The user's --column options override the headings."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

from fieldlift.data.tables.cells import Assumption, TableError
from fieldlift.data.tables.table import Table, normalize
from fieldlift.envs.trading.books.directions import Direction, find_signed_size
from fieldlift.envs.trading.books.headings import heading_key, heading_role
from fieldlift.envs.trading.books.layouts import TESTER_ADVICE, TESTER_EVENTS, Basis, Layout, recognise_layout
from fieldlift.errors import InputError, unknown

PROFITS = ("net_profit", "gross_profit", "profit")
COST_FIELDS = ("commission", "swap", "fees", "add", "subtract")
FIELDS = ("open_time", "close_time", "symbol", "direction", *PROFITS, *COST_FIELDS)
JOINABLE = ("open_time", "close_time", *COST_FIELDS)  # These accept several columns, as in 3+4.
ALIASES = {
    **dict.fromkeys(["open", "opened", "entry", "entry_time"], "open_time"),
    **dict.fromkeys(["close", "closed", "exit", "exit_time"], "close_time"),
    **{"side": "direction", "type": "direction", "instrument": "symbol", "fee": "fees"},
    **{"net": "net_profit", "gross": "gross_profit", "pnl": "profit"},
}
ALL_LONG = Assumption(
    "No column of the book gives the direction, so every trade is read as long. If one does, pass --column "
    "direction=NAME."
)


@dataclass(frozen=True)
class Columns:
    layout: Layout
    fields: dict[str, list[int]]  # Any of the three profit fields is stored under `profit`.
    basis: Basis
    basis_given: bool
    status: int | None
    id: int | None
    only_direction: Direction | None  # This is every trade's direction, if no column gives it.


def canonical_fields(columns: Mapping[str, str]) -> dict[str, str]:
    """Return the user's --column options, with each alias replaced by the field's standard name."""
    given: dict[str, str] = {}
    for name, column in columns.items():
        field = normalize(name.replace("-", " ")).replace(" ", "_")
        field = ALIASES.get(field, field)
        if field not in FIELDS:
            raise unknown("--column field", name, FIELDS)
        if field in given or (field in PROFITS and given.keys() & PROFITS):
            raise InputError(f"--column {name}={column} sets a field that another --column option also sets.")
        given[field] = str(column)
    return given


def choose_columns(table: Table, given: Mapping[str, str]) -> Columns:
    layout = recognise_layout(table.header)
    only = None if layout.two_rows else _stated_direction(table, given.get("direction", ""))
    given = {field: column for field, column in given.items() if not (only and field == "direction")}
    fields = {field: _find_given(table, field, column) for field, column in given.items()}
    claimed = [at for columns in fields.values() for at in columns]
    if not layout.two_rows and (twice := [at for at in claimed if claimed.count(at) > 1]):
        raise TableError(f"--column selects {table.name(twice[0])} twice. {table.describe()}")
    found: dict[str | None, list[int]] = defaultdict(list)
    for at, name in enumerate(table.header):
        if at not in claimed:
            found[heading_role(name)].append(at)

    fields = {field: _with_heading(table, key)[:1] for field, key in layout.headings.items()} | fields
    fields["symbol"] = fields.get("symbol") or _single(table, "symbol", found["symbol"] or found["market"])
    if only and (given_by := found["direction"] + _with_heading(table, "isshort", "islong")):
        raise TableError(f"{table.name(given_by[0])} gives each direction. Drop --column direction={only}.")
    if not only and "direction" not in fields:
        flags = _with_heading(table, "isshort", "islong")[:1]
        fields["direction"] = _single(table, "direction", found["direction"] or flags or found["type"])
    for field in ("open_time", "close_time"):
        fields[field] = fields.get(field) or _time_columns(table, layout, found, field)
    for field in ("commission", "swap", "fees"):
        fields[field] = fields.get(field, []) + found[field]

    named = next((field for field in PROFITS if field in given), None)
    if named:
        fields["profit"] = fields.pop(named)
    elif "profit" not in fields:
        candidates = found["net_profit"] or found["profit"] + found["gross_profit"]
        fields["profit"] = _single(table, "net_profit", candidates)
    fields = {field: fields[field] for field in FIELDS if fields.get(field)}
    _check_required(table, fields, bool(only))
    if not only and "direction" not in fields:
        signed = find_signed_size(table, {at for columns in fields.values() for at in columns})
        if signed is None:
            only = "long"  # `check_all_long` tests this once the trades are known.
            table.notes.append(ALL_LONG)
        else:
            fields["direction"] = [signed]

    profit = table.header[fields["profit"][0]] if table.header else ""
    heading = "profit" if heading_key(profit) == layout.headings.get("profit") else heading_role(profit)
    explicit = named if named in ("net_profit", "gross_profit") else None
    bases: dict[str | None, Basis] = {"net_profit": "net", "gross_profit": "gross", "profit": layout.basis}
    basis = bases.get(explicit or heading, "unknown")
    if fields.keys() & {"add", "subtract"} and not explicit:
        basis = "gross"
    if basis == "net" and given.keys() & {"add", "subtract"}:
        raise TableError("--column add and subtract need gross_profit, because net profit includes costs.")
    ids = found["id"] or (_with_heading(table, "position", "trade") if layout.signature else [])
    status, trade_id = min(found["status"], default=None), min(ids, default=None)
    return Columns(layout, fields, basis, bool(explicit), status, trade_id, only)


def _stated_direction(table: Table, given: str) -> Direction | None:
    """`--column direction=long` states every trade's direction, unless a column has that name."""
    words: dict[str, Direction] = {"long": "long", "short": "short"}
    return None if normalize(given) in map(normalize, table.header) else words.get(normalize(given))


def _with_heading(table: Table, *keys: str) -> list[int]:
    return [at for at, heading in enumerate(table.header) if heading_key(heading) in keys]


def _find_given(table: Table, field: str, column: str) -> list[int]:
    whole = field not in JOINABLE or normalize(column) in map(normalize, table.header)
    return [
        table.find(f"--column {field}={part}", part) for part in ([column] if whole else column.split("+"))
    ]


def _single(table: Table, field: str, candidates: list[int]) -> list[int]:
    if len(candidates) > 1 and any(len({row.at(at) for at in candidates}) > 1 for row in table.rows):
        raise table.ambiguous(field, candidates)
    return candidates[:1]


def _time_columns(table: Table, layout: Layout, found: dict[str | None, list[int]], field: str) -> list[int]:
    """Return one column, or two if the date and the time of day are in separate columns."""
    named = _single(table, field, found[field.replace("time", "date")]) + _single(table, field, found[field])
    generic = [at for at, heading in enumerate(table.header) if heading_role(heading) == "time"]
    if layout.two_rows:
        return generic[:1]
    if len(generic) == 2 and not found[field]:  # MetaTrader names both columns Time.
        return [*named, generic[0] if field == "open_time" else generic[1]]
    dates = _with_heading(table, "date", "tradedate")
    if len(named) == len(dates) == 1 and found[field]:  # Some journals have Date, Entry time and Exit time.
        return dates + named
    return named


def _check_required(table: Table, fields: Mapping[str, list[int]], direction_stated: bool) -> None:
    # Without headings and times, a table with no direction may not be a list of trades at all.
    optional = direction_stated or (table.header and fields.keys() & {"open_time", "close_time"})
    missing = [
        field for field in (("profit",) if optional else ("direction", "profit")) if field not in fields
    ]
    if not missing:
        return
    options = " ".join(f"--column {field}=N" for field in (*FIELDS[:4], "profit") if field not in fields)
    problem = f"no heading identifies the {' or the '.join(missing)} column"
    if "direction" in missing:
        options += " (or direction=long, if every trade is long)"
    if any(TESTER_EVENTS.intersection(row.cells) for row in table.rows):
        options += f". {TESTER_ADVICE}"
    raise TableError(
        f"{problem if table.header else 'no trade book header was found'}. {table.describe()} Pass these "
        f"options, replacing each N with a column's {'name or ' if table.header else ''}number: {options}"
    )
