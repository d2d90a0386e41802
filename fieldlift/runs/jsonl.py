"""Append-only JSON Lines files, with a line for each task. An unfinished last line is ignored."""

import hashlib
import json
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import MISSING, fields
from functools import cache
from itertools import accumulate, count
from pathlib import Path
from typing import Any, Generic, TypeVar

from pydantic import TypeAdapter, ValidationError

from fieldlift.errors import InputError
from fieldlift.privacy.secrets import secret_named_in
from fieldlift.records import SPARSE, Episode, TaskCalls
from fieldlift.runs.shared_starts import restored, shortened

T = TypeVar("T", Episode, TaskCalls)
MAX_LINE = 50_000_000


def _fields(record: Any) -> dict[str, Any]:
    values = {name: getattr(record, name) for name in record.__dataclass_fields__}
    for name, default in _sparse_defaults(record.__class__):
        if values[name] == default:
            del values[name]
    return values


@cache
def _sparse_defaults(kind: type) -> list[tuple[str, Any]]:
    sparse = [field for field in fields(kind) if field.metadata == SPARSE]
    return [
        (field.name, field.default if field.default_factory is MISSING else field.default_factory())
        for field in sparse
    ]


_ENCODER = json.JSONEncoder(default=_fields, separators=(",", ":"), allow_nan=False, check_circular=False)


def as_line(record: object) -> bytes:
    if isinstance(record, TaskCalls):
        record = shortened(record)
    line = _ENCODER.encode(record).encode() + b"\n"
    if len(line) > MAX_LINE:
        raise InputError(f"One task's record is over the limit of {MAX_LINE // 10**6} MB. Store less of it.")
    if name := secret_named_in(line):
        # Masking it here would change the task, or make the log differ from what the model saw.
        raise InputError(
            f"The secret {name} is in the text of a task or a note, which the run folder would record. Keep "
            "it out of that text. If it is part of the task, give it a name that does not suggest a secret."
        )
    return line


def _whole(record: Any) -> Any:
    return restored(record) if isinstance(record, TaskCalls) else record


class Log(Generic[T]):
    def __init__(self, path: Path, adapter: TypeAdapter[T], sample: Sequence[int] | None = None) -> None:
        """`sample` has the tasks that belong in the file, if the stream does not play them all."""
        self.path, self._sample = path, sample
        self._adapter: TypeAdapter[T] = adapter

    def __iter__(self) -> Iterator[T]:
        return (record for record, _ in self._records())

    def by_task(self) -> Callable[[int], T | None]:
        """Return a function that reads one task's record, without parsing any other."""
        starts = list(accumulate(map(len, self._lines()), initial=0))
        tasks = count() if self._sample is None else self._sample
        places = dict(zip(tasks, range(len(starts) - 1), strict=False))

        def read(task: int) -> T | None:
            if task not in places:
                return None
            with self.path.open("rb") as file:
                file.seek(starts[places[task]])
                return self._parsed(file.readline(), places[task] + 1, task)

        return read

    def append(self, records: Iterable[T]) -> None:
        # The file is closed each time, because a Google Drive mount uploads only closed files.
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with self.path.open("ab") as file:
            file.writelines(map(as_line, records))

    def cut(self, keep: Callable[[T], bool] = lambda _: True) -> None:
        """Drop an unfinished last line, and everything from the first record that `keep` rejects."""
        size = 0
        for record, line in self._records():
            if not keep(record):
                break
            size += len(line)
        if self.path.exists() and self.path.stat().st_size > size:
            os.truncate(self.path, size)

    def count(self) -> int:
        return sum(1 for _ in self._lines())

    def digest(self) -> str:
        digest = hashlib.sha256()
        for line in self._lines():
            digest.update(line)
        return digest.hexdigest()

    def damaged(self, line: int, cause: str) -> InputError:
        return InputError(
            f"{self.path}, line {line}, is damaged: {cause}. Restore the file. Or delete that line and those "
            "after it from the stream's files in episodes/ and calls/, and give the run's own command again."
        )

    def _records(self) -> Iterator[tuple[T, bytes]]:
        expected = count() if self._sample is None else iter(self._sample)
        for number, line in enumerate(self._lines(), 1):
            yield self._parsed(line, number, next(expected, None)), line

    def _parsed(self, line: bytes, number: int, task: int | None) -> T:
        try:
            record: T = _whole(self._adapter.validate_json(line, strict=True))
        except ValidationError as error:
            raise self.damaged(number, first_problem(error)) from error
        except ValueError as error:
            raise self.damaged(number, str(error)) from error
        if record.task != task:
            belongs = "no task" if task is None else f"task {task}"
            raise self.damaged(number, f"it holds task {record.task} where {belongs} belongs")
        return record

    def _lines(self) -> Iterator[bytes]:
        if self.path.exists():
            with self.path.open("rb") as file:
                for number, line in enumerate(iter(lambda: file.readline(MAX_LINE + 1), b""), 1):
                    if len(line) > MAX_LINE:
                        raise self.damaged(number, f"it is over the limit of {MAX_LINE // 10**6} MB")
                    if line.endswith(b"\n"):
                        yield line


def first_problem(error: ValidationError) -> str:
    problem = error.errors()[0]
    return " ".join([".".join(map(str, problem["loc"])), f"({problem['msg']})"]).strip()
