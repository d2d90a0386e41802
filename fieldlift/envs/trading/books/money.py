"""Parse amounts of money in common formats as exact decimals."""

import re
import unicodedata
from decimal import Decimal
from functools import lru_cache

from fieldlift.data.tables.cells import TypedCell
from fieldlift.envs.trading.books.headings import CURRENCY_CODES

# This maps each possible decimal mark to the value that it gives. For example, `1,234` has two readings.
Readings = dict[str, Decimal]

CURRENCY = re.compile(
    rf"(?:us|au?|ca?|nz|hk|sg?|r)?\$|[¢-¥\u20a0-\u20bf฿]|{CURRENCY_CODES}|kr\.?|zł|kč|fr\.|rs\.?",
    re.IGNORECASE,
)
MINUSES = str.maketrans(dict.fromkeys("\u2212\u2012\u2013\u2014", "-") | dict.fromkeys("\u200e\u200f"))
SIGNED = re.compile(r"\( ?-? ?(?P<a>[^()]+?) ?\)|- ?(?P<b>.+)|(?P<c>.+?) ?-|\+? ?(?P<plus>.+)")
EXPONENT = r"(?P<exponent>[eE][-+]?\d{1,2})?"
NUMBER_BY_MARK = {
    mark: re.compile(
        rf"(?P<whole>\d*|[1-9]\d{{0,2}}(?:[{other} '\u2019]\d{{2,3}})*[{other} '\u2019]\d{{3}})"
        rf"(?:[{mark}](?P<part>\d*))?{EXPONENT}"
    )
    for mark, other in (".,", ",.")
}
PLAIN = re.compile(r"-?\d{1,15}\.\d\d")


def parse_amount(cell: str) -> Readings:
    """Return the possible values of a cell. The result is empty if the cell is not an amount."""
    if PLAIN.fullmatch(cell):
        return {".": Decimal(cell)}
    found = _parse_formatted(cell) if len(cell) < 50 else {}
    if isinstance(cell, TypedCell) and "." in found:
        return dict.fromkeys(".,", found["."])  # A stored number is no evidence for either decimal mark.
    return found


def amount_or_zero(cell: str) -> Decimal:
    return next(iter(parse_amount(cell).values()), Decimal(0))


@lru_cache(maxsize=4096)
def _parse_formatted(cell: str) -> Readings:
    text = unicodedata.normalize("NFKC", cell).translate(MINUSES)
    number = " ".join(CURRENCY.sub("", text).split()).lstrip("'")
    if number == "-":  # The accounting format writes zero as a dash.
        return dict.fromkeys(".,", Decimal(0))
    signed = SIGNED.fullmatch(number)
    if not signed:
        return {}
    sign, digits = "" if signed["plus"] else "-", signed[signed.lastgroup or 0]
    found = {}
    for mark, pattern in NUMBER_BY_MARK.items():
        match = pattern.fullmatch(digits)
        if match and (match["whole"] or match["part"]):
            whole = re.sub(r"\D", "", match["whole"])
            found[mark] = Decimal(f"{sign}{whole or 0}.{match['part'] or ''}{match['exponent'] or ''}")
    return found
