"""Hold a user's trades, queries or questions. A run reads them once, and saves a copy with its digest."""

import hashlib
from collections.abc import Sequence
from functools import lru_cache
from typing import Literal, TypeVar

from pydantic import TypeAdapter

from fieldlift.records import GameFile, Question, Ticket, Trade

T = TypeVar("T", Trade, Ticket, Question, GameFile)
AnswerFormat = Literal["auto", "text", "list", "letter", "index-from-0", "index-from-1"]
Records = tuple[Trade, ...] | tuple[Ticket, ...] | tuple[Question, ...] | tuple[GameFile, ...]
_ADAPTER = TypeAdapter[Records](Records)


class UserData:
    """This is not a dataclass, so that a config passes it on as one value instead of unpacking it."""

    def __init__(self, records: Records) -> None:
        self.records: Sequence[Trade | Ticket | Question | GameFile] = records
        self.text = _ADAPTER.dump_json(records, exclude_defaults=True).decode()
        self.digest = hashlib.sha256(self.text.encode()).hexdigest()

    def of_type(self, kind: type[T]) -> list[T]:
        return [record for record in self.records if isinstance(record, kind)]


@lru_cache(maxsize=2)
def parse_user_data(text: bytes) -> UserData:
    return UserData(_ADAPTER.validate_json(text))
