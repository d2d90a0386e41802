"""Recognise each trading platform's export, and record what its profit column means."""

from dataclasses import dataclass, field
from typing import Literal

from fieldlift.envs.trading.books.headings import heading_key

Basis = Literal["net", "gross", "unknown"]


@dataclass(frozen=True)
class Layout:
    name: str
    signature: str = ""  # The export always has these headings. `a|b` means either a or b.
    basis: Basis = "unknown"  # This says whether a column named just Profit includes costs.
    signed_costs: bool = False  # If true, costs that were paid are negative.
    two_rows: bool = False  # If true, each trade has an entry row and an exit row.
    headings: dict[str, str] = field(default_factory=dict)  # These fields are always under these headings.


TESTER = Layout(
    "MetaTrader 4 tester", "# time type order size price sl tp profit balance", "net", two_rows=True
)

TESTER_EVENTS = {"modify", "t/p", "s/l", "close at stop"}
TESTER_ADVICE = (
    "If this is a MetaTrader 4 tester report, give it the English headings: #, Time, Type, Order, Size, "
    "Price, S / L, T / P, Profit, Balance."
)
LAYOUTS = (
    Layout("MetaTrader 4", "ticket|order opentime|time type size item|symbol sl tp swap", "gross", True),
    Layout("MetaTrader 5", "time position symbol type volume swap profit", "gross", True),
    Layout("NinjaTrader", "instrument marketpos entrytime exittime", "net"),
    Layout("cTrader", "symbol openingdirection", signed_costs=True),
    Layout("TradingView", "trade#|tradenumber|trade type dateandtime|datetime signal", "net", two_rows=True),
    TESTER,
    Layout("backtesting.py", "size entrybar exitbar pnl returnpct", "net"),
    Layout(
        "freqtrade",
        "pair opendate closedate profitabs",
        "net",
        headings={"open_time": "opendate", "close_time": "closedate", "profit": "profitabs"},
    ),
)
BY_NAMES = Layout("header names")
BY_NUMBERS = Layout("no header")


def recognise_layout(header: list[str]) -> Layout:
    keys = set(map(heading_key, header))
    for layout in LAYOUTS:
        if all(keys.intersection(names.split("|")) for names in layout.signature.split()):
            return layout
    return BY_NAMES if header else BY_NUMBERS
