"""The rows of users' files, as the readers return them."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal


@dataclass(frozen=True, order=True)
class Trade:
    """One closed trade. Times are in UTC, and trades sort by the time they opened."""

    opened: datetime
    symbol: str
    direction: Literal["long", "short"]
    closed: datetime
    profitable: bool  # net of costs


@dataclass(frozen=True, order=True)
class Ticket:
    """One customer query, on one line, and the intent that it should be routed to."""

    label: str
    text: str


@dataclass(frozen=True, order=True)
class Question:
    """One question from a user's data set, and its right answer."""

    text: str  # all that is asked: any passage, the question, and any choices with their letters
    answer: str  # as it was typed, or the right choice's letter
    also_accepted: tuple[str, ...] = ()
    choices: tuple[str, ...] = ()  # in the order of their letters, from A


@dataclass(frozen=True)
class GameFile:
    """One of a user's ALFWorld games. Its name is that of the two folders above the file."""

    name: str
    digest: str
    goal: str
