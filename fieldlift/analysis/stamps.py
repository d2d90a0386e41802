"""Stamps: the sentences that go with a report's numbers wherever they are copied."""

from typing import Literal, Self

# An alarm says that the numbers may be wrong. A limit describes the set-up, and so does a scripted agent.
Kind = Literal["alarm", "limit", "scripted"]


class Stamp(str):
    """A stamp's full text. A caption has little room, so it uses `brief` where that is given."""

    kind: Kind
    brief: str

    def __new__(cls, text: str, kind: Kind = "alarm", brief: str = "") -> Self:
        stamp = super().__new__(cls, text)
        stamp.kind = kind
        stamp.brief = brief or text
        return stamp

    def about(self, scope: str, brief_scope: str = "") -> "Stamp":
        """Return the stamp for one part of a larger report, such as a study's cell."""
        is_shortened = self.brief != self
        brief = f"{brief_scope or scope}: {self.brief}" if is_shortened else ""
        return Stamp(f"{scope}: {self}", self.kind, brief)
