"""Make the HF engine score as parity's reference does, one prompt at a time."""

from unittest.mock import patch

from fieldlift.models.base import Engine
from fieldlift.models.hf.reference import HFReference


class _ReferenceAsEngine(HFReference, Engine):
    def __init__(self, config, stop_ids):
        super().__init__(config)

    def score(self, queries):
        return list(map(self.score_one, queries))


def reference_as_engine():
    return patch("fieldlift.models.hf.engine.HFEngine", _ReferenceAsEngine)
