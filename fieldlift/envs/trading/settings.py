"""The trading environment's settings."""

from collections.abc import Mapping
from typing import Any, ClassVar, Literal

from fieldlift.envs.settings import FileSettings, WorldSettings, own_names
from fieldlift.settings import MAX_TASKS, RUN, setting

SYMBOLS = ("EURUSD", "GBPUSD", "USDJPY", "XAUUSD", "AUDUSD", "USDCAD", "US500", "WTI")


class TradingSettings(FileSettings, WorldSettings):
    heading: ClassVar[str] = "Trading"

    trades: int = setting(8434, "The number of trades in a simulated book.", ge=1, le=MAX_TASKS)
    years: float = setting(3.5, "The years that a simulated book spans.", gt=0, le=100)
    symbols: int = setting(4, "The number of simulated symbols, with 12 keys each.", ge=1, le=len(SYMBOLS))
    edge: float = setting(0.15, "How far a context with an edge shifts the win rate.", ge=0, le=0.5)
    win_rate: float = setting(0.5, "The win rate before costs and edges.", gt=0, lt=1)
    book: str | None = setting(
        None,
        "A file of your own trades, in place of a simulated book.",
        RUN,
        metavar="FILE",
        binding=False,
        names="a file",
        min_length=1,
    )
    date_order: Literal["day-first", "month-first"] | None = setting(
        None, "How to read 01/02/2024, if the book doesn't make it clear.", RUN, binding=False
    )
    timezone: str = setting("UTC", "The time zone of the book's clock.", RUN, binding=False)

    @classmethod
    def unused(cls, values: Mapping[str, Any]) -> set[str]:
        """A real book ignores the simulator's settings, and a simulated book ignores those of the file."""
        ignored = own_names(TradingSettings, binding=bool(values.get("book")))
        return super().unused(values) | set(ignored)
