"""The planted answers that a run's judge has marked. The run keeps them, so that a report needs no model."""

from collections.abc import Iterable
from dataclasses import dataclass

from pydantic import TypeAdapter, ValidationError

from fieldlift.envs.questions.judging.planted import Kind
from fieldlift.envs.questions.judging.verdict import verdict_in
from fieldlift.errors import InputError
from fieldlift.records import Call
from fieldlift.runs.folder import MAX_DATA_BYTES, RunFolder
from fieldlift.runs.jsonl import as_line, first_problem
from fieldlift.textfile import read_bytes, write_whole

FILE = "judge-check.jsonl"


@dataclass(frozen=True)
class PlantedAnswer:
    """One line of the file."""

    kind: Kind
    question: str
    right_answer: str
    answer: str
    by_rule: bool  # The judge wrote no usable vague answer, so a rule made this one.
    replies: tuple[str, ...]  # the judge's, apart from any that was cut off or withheld
    calls: tuple[Call, ...]  # including the one that wrote a vague answer

    @property
    def accepted(self) -> bool | None:
        return verdict_in(self.replies)


_LINE = TypeAdapter(PlantedAnswer)


def save_planted(folder: RunFolder, planted: Iterable[PlantedAnswer]) -> None:
    write_whole(folder.path / FILE, b"".join(map(as_line, planted)).decode())


def load_planted(folder: RunFolder) -> list[PlantedAnswer]:
    path = folder.path / FILE
    if not path.is_file():
        return []
    lines = read_bytes(path, MAX_DATA_BYTES).splitlines()
    try:
        return [_LINE.validate_json(line, strict=True) for line in lines]
    except ValidationError as error:
        raise InputError(
            f"{path} is damaged: {first_problem(error)}. Restore it. Or delete it, and give the run's own "
            "command again to check the judge anew."
        ) from error
