"""Classify a book's rows as long, short, pending or balance from the direction column."""

import re
import unicodedata
from functools import lru_cache
from typing import Literal

from fieldlift.data.tables.cells import TableError, quoted
from fieldlift.data.tables.table import Table
from fieldlift.envs.trading.books.headings import heading_key
from fieldlift.envs.trading.books.money import amount_or_zero

Direction = Literal["long", "short"]

WORDS = {
    "long": re.compile(r"((entry|exit) )?(buy|long|b|l|bought|bot|op buy)"),
    "short": re.compile(r"((entry|exit) )?(sell|short|s|sold|sld|op sell|sell short|short sell)"),
    "pending": re.compile(r"(op )?(buy|sell) ?(limit|stop|stop ?limit)"),
    "balance": re.compile(
        r"balance|credit|deposit|withdraw(al)?|bonus|rebate|transfer|correction|adjustment|charge|"
        r"commission|fee|interest|dividend|tax|swap|rollover|funding"
    ),
}
METATRADER = {"0": "long", "1": "short", **dict.fromkeys("2345", "pending"), **dict.fromkeys("67", "balance")}
SIGNS = {"1": "long", "-1": "short"}
CODE = re.compile(r"\+?(-?\d)([.,]0+)?")
BOOLEANS = {
    **dict.fromkeys(["true", "t", "yes", "y", "1", "1.0"], True),
    **dict.fromkeys(["false", "f", "no", "n", "0", "0.0"], False),
}
# The heading of a column of booleans names the direction that true stands for.
FLAG = re.compile(r"(?:is|was)?(?:(?P<long>long|buy)|short|sell)(?:flag|trade|position)?")
SIZE = re.compile(r"(signed|net|trade|position|pos)?(size|qty|quantity|units|shares|contracts|lots?|volume)")


@lru_cache(maxsize=4096)
def direction_word(cell: str) -> str | None:
    plain = " ".join(unicodedata.normalize("NFKC", cell).casefold().replace("_", " ").rstrip(".").split())
    return next((kind for kind, pattern in WORDS.items() if pattern.fullmatch(plain)), None)


def read_directions(table: Table, column: int) -> dict[str, str]:
    """Map each recognised value in the column to long, short, pending or balance."""
    cells = {row.at(column) for row in table.rows}
    kinds = {cell: kind for cell in cells if (kind := direction_word(cell))}
    heading = heading_key(table.header[column]) if column < len(table.header) else ""
    if {"long", "short"} & set(kinds.values()):
        return kinds  # If the column uses words for directions, a number in it belongs to another table.
    booleans = {cell: BOOLEANS[cell.casefold()] for cell in cells if cell.casefold() in BOOLEANS}
    if (flag := FLAG.fullmatch(heading)) and booleans and "-1" not in cells:
        true, false = ("long", "short") if flag["long"] else ("short", "long")
        table.notes.append(f"Read true in {table.name(column)} as {true}, and false as {false}.")
        return kinds | {cell: true if value else false for cell, value in booleans.items()}
    if any(map(str.isalpha, booleans)):
        raise TableError(
            f"{table.name(column)} holds true and false, but its heading doesn't say which is long. Name the "
            "column is_short or is_long."
        )
    sizes = {cell: size for cell in cells if (size := amount_or_zero(cell))}
    has_both_signs = len({size > 0 for size in sizes.values()}) == 2
    if SIZE.fullmatch(heading) or (has_both_signs and {*map(abs, sizes.values())} != {1}):
        table.notes.append(
            f"Read a positive number in {table.name(column)} as long, and a negative as short."
        )
        return kinds | {cell: "long" if size > 0 else "short" for cell, size in sizes.items()}
    return kinds | _read_codes(table, column, cells)


def _read_codes(table: Table, column: int, cells: set[str]) -> dict[str, str]:
    codes = {cell: match[1] for cell in cells if (match := CODE.fullmatch(cell))}
    if not codes:
        return {}
    seen = set(codes.values())
    if "-1" in seen and seen <= SIGNS.keys():
        table.notes.append("Read direction 1 as long and -1 as short.")
        return {cell: SIGNS[code] for cell, code in codes.items()}
    # If there is no 0, a 2 is more likely the FIX protocol's code for sell than a pending order.
    # A column that has only 1s is ambiguous, because 1 is short in one coding and long in the other.
    if seen <= METATRADER.keys() and "0" in seen and ("2" not in seen or "1" in seen):
        table.notes.append("Read direction 0 as long and 1 as short, as MetaTrader numbers them.")
        return {cell: METATRADER[code] for cell, code in codes.items()}
    raise TableError(
        f"{table.name(column)} has the codes {', '.join(map(quoted, sorted(seen)))}, and it is unclear which "
        "means long. Use buy and sell instead, or select another column with --column direction=NAME."
    )


def find_signed_size(table: Table, used: set[int]) -> int | None:
    """Return the unused column of sizes that has both signs, if there is exactly one."""
    signed = []
    for at in range(table.width):
        if at not in used and SIZE.fullmatch(heading_key(table.header[at])):
            sizes = [amount_or_zero(cell) for cell in {row.at(at) for row in table.rows}]
            if min(sizes, default=0) < 0 < max(sizes):
                signed.append(at)
    return signed[0] if len(signed) == 1 else None
