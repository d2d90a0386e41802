"""Hold the records of a user's file. A run reads them once, and saves a copy with its digest."""

import hashlib
from collections.abc import Sequence
from typing import Any, TypeVar

from pydantic import TypeAdapter, ValidationError

from fieldlift.errors import InputError

T = TypeVar("T")


class UserData:
    """It holds only JSON, so that a run can be opened without the code that defines its records.

    This is not a dataclass, so that a config passes it on as one value instead of unpacking it.
    """

    def __init__(self, text: str) -> None:
        self.text = text
        self.digest = hashlib.sha256(text.encode()).hexdigest()
        self._parsed: dict[type, Sequence[Any]] = {}

    @classmethod
    def of(cls, records: Sequence[Any]) -> "UserData":
        """The records must be instances of one dataclass."""
        return cls(_adapter(type(records[0])).dump_json(tuple(records), exclude_defaults=True).decode())

    def of_type(self, kind: type[T]) -> Sequence[T]:
        if kind not in self._parsed:
            try:
                self._parsed[kind] = _adapter(kind).validate_json(self.text)
            except ValidationError as error:
                raise InputError(
                    f"The run's copy of its data holds no records of {kind.__name__}."
                ) from error
        return self._parsed[kind]

    def __reduce__(self) -> tuple[Any, ...]:
        return UserData, (self.text,)


def _adapter(kind: Any) -> TypeAdapter[tuple[Any, ...]]:
    return TypeAdapter(tuple[kind, ...])
