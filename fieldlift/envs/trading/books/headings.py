"""Recognise the role of a trade book's column from its heading."""

import re
from functools import lru_cache

CURRENCY_CODES = (
    "usd[tc]?|eur|gbp|jpy|chf|aud|nzd|cad|sgd|hkd|cn[yh]|inr|krw|zar|sek|nok|dkk|pln|czk|huf|ron|try|rub|brl|"
    "mxn|idr|myr|thb|twd|php|vnd|aed|ils|ngn|btc|eth|busd|usc"
)
ZONE = re.compile(r"\b(?:utc|gmt)(?: ?[+-] ?\d{1,2}(?::?\d\d)?)?(?![a-z])", re.IGNORECASE)
UNIT = re.compile(rf"(?<=[\s(\[])(?:in )?(?:{CURRENCY_CODES})\b")


def _combine(starts: str, ends: str) -> set[str]:
    return {start + end for start in starts.split("|") for end in ends.split("|")}


OPENING, CLOSING = "open|opened|opening|entry|entered|start", "close|closed|closing|exit|exited|end"
TIME = "time|datetime|dateandtime|timestamp|at|ts"
PROFIT = "profit|pl|pnl|pandl|profitloss|profitandloss|gainloss"

# These are the headings for each role, in the form that `heading_key` returns.
NAMES = {
    "open_time": _combine(OPENING, TIME) | _combine("time", OPENING) | {"opened", "entered"},
    "close_time": _combine(CLOSING, TIME) | _combine("time", CLOSING) | {"closed", "exited"},
    "open_date": _combine(OPENING, "date") | _combine("date", OPENING),
    "close_date": _combine(CLOSING, "date") | _combine("date", CLOSING),
    "time": {"time", "time1", "datetime", "dateandtime"},
    "symbol": {"symbol", "symbolname", "instrument", "item", "ticker", "pair", "currencypair"},
    "market": {"market", "asset", "contract", "contractname", "product", "security"},
    "direction": _combine("|trade|position|opening|entry", "direction|side")
    | {"marketpos", "marketposition", "buysell", "longshort", "bs"},
    "type": {"type", "action", "tradetype", "ordertype", "cmd"},
    "net_profit": _combine("net|netrealized|netrealised", f"|result|{PROFIT}") | _combine(PROFIT, "net"),
    "gross_profit": _combine("gross", f"|result|{PROFIT}") | _combine(PROFIT, "gross"),
    "profit": _combine("|realized|realised|closed|trade", PROFIT),
    "status": {"status", "state", "tradestatus"},
    "id": {"ticket", "trade#", "tradenumber", "tradeno", "tradeid", "id"},
}
ROLES = {name: role for role, names in NAMES.items() for name in names}
# The singular "cost" is not listed, because it usually means the purchase price of the position.
COSTS = {
    "commission": re.compile(r".*([ck]omm?iss?i[oó]n|brokerage).*|comms?"),
    "swap": re.compile(r".*(swap|rollover|financing|funding).*|interest|storage|dividends?"),
    "fees": re.compile(r".*(fees?|tax|taxes|charges?)(paid|amount|total)?|(total|trading)?costs"),
}
NOT_A_COST = re.compile(r"cum|%|rate|currency|asset|type|after|before|incl|excl|net|profit|pnl")
TIME_ROLES = {"open_time", "close_time", "open_date", "close_date", "time"}
SYNONYMS = {"market": "symbol", "type": "direction", "net_profit": "profit", "gross_profit": "profit"}


@lru_cache(maxsize=4096)
def heading_key(heading: str) -> str:
    """Remove case, punctuation, currency and time zone. Keep %, because it changes a column's meaning."""
    plain = UNIT.sub("", ZONE.sub("", heading[:100].casefold().replace("_", " ")))
    return re.sub(r"[^\w%#]", "", plain)


@lru_cache(maxsize=4096)
def heading_role(heading: str) -> str | None:
    name = heading_key(heading)
    if name in ROLES or NOT_A_COST.search(name):
        return ROLES.get(name)
    return next((cost for cost, pattern in COSTS.items() if pattern.fullmatch(name)), None)


def header_score(cells: list[str]) -> int:
    """Score how many parts of a trade a row names. Rows of values or of `Label:` pairs score zero."""
    roles = [role for cell in cells if cell and not cell.endswith(":") and (role := heading_role(cell))]
    numeric = (cell.lstrip("-")[:1].isdigit() for cell in cells)
    if len(roles) < 3 and (sum(map(bool, cells)) < 3 or any(numeric)):
        return 0
    covered = {SYNONYMS.get(role, role) for role in roles} & {"symbol", "direction", "profit"}
    return bool(roles) + len(covered) + min(2, sum(role in TIME_ROLES for role in roles))
