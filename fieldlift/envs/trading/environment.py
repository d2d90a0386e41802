"""A seed's sample of one book, simulated or the user's, as tasks in time order."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import datetime
from itertools import islice
from pathlib import Path

from fieldlift.deposits.synthesis import Synthesizer
from fieldlift.deposits.tally import tally
from fieldlift.envs.one_call import OneCall
from fieldlift.envs.profile import Profile
from fieldlift.envs.protocols import DelayedFeedback, DescribedTasks, GroundTruth, OwnDeposits
from fieldlift.envs.settings import own_names, title_phrases, world_values
from fieldlift.envs.trading import context
from fieldlift.envs.trading.context import PROFITABLE, STAGE, UNPROFITABLE, Runs, closing_order, key_of
from fieldlift.envs.trading.settings import TradingSettings
from fieldlift.envs.trading.simulator import BookSpec, drifted, gross_chances, net_chance, simulate
from fieldlift.envs.trading.trade import Trade
from fieldlift.errors import InputError
from fieldlift.records import Key, Observation
from fieldlift.seeding import Draws

WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
UNTIL = "trades until "


class Trading(DescribedTasks, DelayedFeedback, GroundTruth, OwnDeposits):
    """Call each trade profitable or not, in a simulated book or in your own."""

    instructions = "You review trades as they open. Call each one profitable or unprofitable."
    Settings = TradingSettings
    independent_attempts = True
    write_deposit: Synthesizer = staticmethod(tally)

    def __init__(self, seed: int, settings: TradingSettings) -> None:
        super().__init__(seed, settings)
        self._spec = BookSpec(**settings.model_dump(include=set(BookSpec._fields)))
        self._noise, held_out = settings.world == "noise", settings.split == "held-out"
        book: Sequence[Trade] = settings.records.of_type(Trade) if settings.records else []
        self._real = bool(book)
        places = range(len(book) or settings.trades)
        self._places = sorted(islice(Draws(seed, "sample").sample(places), settings.tasks))
        change = self._places[min(settings.change, len(self._places) - 1)] if settings.change else 0
        book = book or simulate(seed, self._spec, self._noise, held_out, settings.drifting_share, change)
        self._trades = [book[place] for place in self._places]
        runs = Runs(book)
        self._runs = [runs.at(trade.opened) for trade in self._trades]
        self._settled = _settlements(self._trades)
        self._first_entry = book[0].opened
        self.size = len(book)
        self.actions = {STAGE: (PROFITABLE, UNPROFITABLE)}
        self.axes = {
            "symbol": sorted({trade.symbol for trade in book}),
            "direction": context.DIRECTIONS,
            "session": context.SESSIONS,
            "streak": (*context.STREAKS, context.NO_STREAK),
        }
        if self._real:
            self.provenance = UNTIL + max(trade.closed for trade in book).isoformat()

    @classmethod
    def profile(cls, settings: TradingSettings) -> Profile:
        real = bool(settings.book)
        book_name = [Path(settings.book).name] if settings.book and settings.records else []
        return Profile(
            # k is 1 because the newest deposit of a key holds the key's whole tally.
            defaults={"tasks": 500, "k": 1, "gate": "off"},
            prompt={
                "user": "{task}\n{memory}{observation}\nCalls: {actions}.",
                "memory_heading": "Notes from past trades:",
            },
            lead=3,  # A single outcome is weak evidence.
            fixed_axes=("symbol", "direction", "session", "streak"),
            seeds_share="tasks" if real else "nothing",
            has_splits=True,
            dated=real,
            has_true_rules=not real and settings.world != "noise",
            change=settings.change,
            drifts=settings.drift,
            title=(*book_name, *title_phrases(cls.Settings, world_values(cls.Settings, settings))),
            harder="a book whose outcomes are more even",
            unseen_tasks="Use a book that begins after the field's last trade closed." if real else "",
        )

    @classmethod
    def check_settings(cls, settings: TradingSettings) -> None:
        # A real book ignores the simulator's settings, and a simulated book ignores those of the file.
        if ignored := settings.changed(*own_names(TradingSettings, binding=bool(settings.book))):
            when = "with" if settings.book else "without"
            raise InputError(f"{ignored[0]} is not a setting of --env trading {when} --book. Remove it.")
        if settings.book and settings.split != "main":
            raise InputError("A real book has no held-out split. Give a later book instead.")
        if settings.world == "traits":
            raise InputError("Only delivery has the traits world. Drop --world, or use --env delivery.")
        settings.check_change()
        if settings.drift and settings.edge == 0:
            raise InputError("With --edge 0 there is no edge to drift. Drop one of the two.")

    @classmethod
    def read_data(cls, settings: TradingSettings) -> tuple[Sequence[Trade], list[str]]:
        if not settings.book:
            return (), []
        from fieldlift.envs.trading.books.book import read_book

        path = Path(settings.book).expanduser()
        book = read_book(path, settings.columns, settings.date_order, settings.timezone, settings.encoding)
        return book.replayable(), [book.summary(), *book.assumptions()]

    def task(self, index: int) -> tuple[Key, str]:
        trade, run = self._trades[index], self._runs[index]
        key = key_of(trade.symbol, trade.direction, trade.opened, run)
        return key, "Trade: {symbol}, {direction}, {session} session, {streak} streak.".format(**key)

    def task_name(self, index: int) -> str:
        return f"trade-{self._places[index]}"

    def start(self, index: int) -> OneCall:
        trade, run = self._trades[index], self._runs[index]
        record = (
            f"{'Wins' if run > 0 else 'Losses'} in a row: {abs(run)}." if run else "No trade has closed yet."
        )
        seen = f"Opened on {WEEKDAYS[trade.opened.weekday()]}, hour {trade.opened.hour} UTC. {record}"
        calls = Draws(self.seed, "calls", index).shuffled(self.actions[STAGE])
        return OneCall(Observation(STAGE, seen, tuple(calls)), self.truth(index)[STAGE])

    def settled_after(self, index: int) -> tuple[int, ...]:
        return self._settled.get(index, ())

    def overlaps_with(self, provenance: str) -> bool:
        """On a real book, anything learned after its first entry would be look-ahead."""
        if not (self._real and provenance.startswith(UNTIL)):
            return provenance == self.provenance
        try:
            return datetime.fromisoformat(provenance.removeprefix(UNTIL)) >= self._first_entry
        except (ValueError, TypeError):
            return True

    def day(self, index: int) -> int | None:
        return self._trades[index].opened.toordinal() if self._real else None

    def answer(self, index: int) -> str:
        return self.truth(index)[STAGE]

    def truth(self, index: int) -> Mapping[str, str]:
        return {STAGE: PROFITABLE if self._trades[index].profitable else UNPROFITABLE}

    def true_rules(self, index: int = 0) -> Sequence[tuple[Key, Mapping[str, str]]]:
        if self._real or self._noise:
            return []
        chances = gross_chances(self.seed, self._spec, noise=False)
        if self.settings.drift and index >= self.settings.change:
            chances = drifted(chances, self.seed, self._spec, self.settings.drift_share)
        return [
            (
                dict(zip(self.axes, values, strict=True)),
                {STAGE: PROFITABLE if net_chance(p) > 0.5 else UNPROFITABLE},
            )
            for values, p in chances.items()
        ]


def _settlements(trades: Sequence[Trade]) -> dict[int, tuple[int, ...]]:
    """Each trade settles after the last task that opened at or before its close, in the order of closing."""
    entries, settled = [trade.opened for trade in trades], defaultdict(list)
    for index in sorted(range(len(trades)), key=lambda index: closing_order(trades[index])):
        settled[bisect_right(entries, trades[index].closed) - 1].append(index)
    return {index: tuple(due) for index, due in settled.items()}
