"""Which seed lends its memory to `other-seed`, and the settings under which none can."""

from collections.abc import Mapping, Sequence
from typing import Any

from fieldlift.envs.profile import Sharing
from fieldlift.envs.registry import profile_for
from fieldlift.errors import InputError
from fieldlift.field.arms.arm import Arm

ONE_SEED = "it needs two seeds or more"
SHARED_TASKS = "the seeds share tasks, so another seed's memory could hold the answers to tasks still to come"


def donor_seed(seeds: Sequence[int], seed: int) -> int:
    """Return the seed before this one, or the second for the first. Adding seeds then changes no donor."""
    if len(seeds) < 2:
        raise InputError(f"other-seed can't be run, since {ONE_SEED}.")
    position = seeds.index(seed)
    return seeds[position - 1 if position else 1]


def shared_by_seeds(settings: Mapping[str, Any]) -> Sharing:
    # The tasks then come in the same order, so a donor has met only those that this stream has also met.
    if settings.get("vary") == "decoding":
        return "world"
    return profile_for(settings).seeds_share


def why_no_donor(source: Arm, settings: Mapping[str, Any]) -> str:
    """Return why the settings rule out `other-seed` for this source, or an empty string if they don't."""
    if not source.learns or (settings.get("field") and "from" in source.kind.parameters):
        return "that arm starts from a given field, which may have been written in this seed's world"
    if shared_by_seeds(settings) == "tasks":
        return SHARED_TASKS
    return ONE_SEED if len(settings.get("seeds", ())) < 2 else ""
