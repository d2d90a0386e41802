"""The record of a query."""

from dataclasses import dataclass


@dataclass(frozen=True, order=True)
class Ticket:
    """One customer query, on one line, and the intent that it should be routed to."""

    label: str
    text: str
