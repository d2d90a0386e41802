"""Hold the records of a user's file. A run reads them once, and saves a copy with its digest."""

import hashlib
from collections.abc import Sequence
from typing import Any, TypeVar
from weakref import WeakValueDictionary

from pydantic import TypeAdapter, ValidationError

from fieldlift.errors import InputError

T = TypeVar("T")


class UserData:
    """It holds only JSON, so that a run can be opened without the code that defines its records.

    This is not a dataclass, so that a config passes it on as one value instead of unpacking it.
    """

    def __init__(self, raw: bytes, digest: str) -> None:
        self.raw = raw  # As text, a single emoji would make it four times as large.
        self.digest = digest
        self._parsed: dict[type, Sequence[Any]] = {}

    @classmethod
    def from_json(cls, raw: bytes) -> "UserData":
        """A command opens its run many times, and large data is held and parsed only once."""
        digest = hashlib.sha256(raw).hexdigest()
        return _IN_USE.setdefault(digest, cls(raw, digest))

    @classmethod
    def of(cls, records: Sequence[Any]) -> "UserData":
        """The records must be instances of one dataclass."""
        return cls.from_json(_adapter(type(records[0])).dump_json(tuple(records), exclude_defaults=True))

    def of_type(self, kind: type[T]) -> Sequence[T]:
        if kind not in self._parsed:
            try:
                self._parsed[kind] = _adapter(kind).validate_json(self.raw)
            except ValidationError as error:
                raise InputError(
                    f"The run's copy of its data holds no records of {kind.__name__}."
                ) from error
        return self._parsed[kind]

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickle, (self.raw,)


_IN_USE = WeakValueDictionary[str, UserData]()


def _unpickle(raw: bytes) -> UserData:
    """Ray's pickler would send a class method with the globals that it uses, and `_IN_USE` can't be sent."""
    return UserData.from_json(raw)


def _adapter(kind: Any) -> TypeAdapter[tuple[Any, ...]]:
    return TypeAdapter(tuple[kind, ...])
