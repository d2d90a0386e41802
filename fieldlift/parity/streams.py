"""replay.json holds the result of replaying each stream, bound by digests to its two logs."""

from pydantic import BaseModel, ValidationError

from fieldlift.errors import InputError
from fieldlift.field.arms.arm import StreamId
from fieldlift.parity.verdict import StreamCheck
from fieldlift.runs.folder import MAX_BYTES, RunFolder
from fieldlift.textfile import read_bytes, write_whole


class Replayed(BaseModel):
    arms: dict[str, dict[int, StreamCheck]] = {}  # by arm and seed

    @classmethod
    def read(cls, folder: RunFolder) -> "Replayed":
        """An unreadable file counts as missing, so that checking again replaces it."""
        try:
            return cls.model_validate_json(read_bytes(folder.replay, MAX_BYTES))
        except (InputError, ValidationError):
            return cls()

    def of(self, id: StreamId) -> StreamCheck | None:
        return self.arms.get(id.arm, {}).get(id.seed)

    def save(self, folder: RunFolder) -> None:
        write_whole(folder.replay, self.model_dump_json(exclude_defaults=True) + "\n")
