"""How a job reports its progress to its caller."""

from typing import Protocol


class ProgressReporter(Protocol):
    @property
    def command(self) -> str:
        """The user's command without its secrets, which run.json records."""

    def say(self, text: str) -> None: ...

    def progress(self, label: str, done: int, total: int, detail: str = "") -> None: ...
