"""The seeds of a run, and what differs between them."""

import re
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from fieldlift.envs.settings import TaskSettings
from fieldlift.settings import MAX_SEEDS, RUN, setting


def parse_seeds(value: Any) -> Any:
    """`10` means 1 to 10. Ranges and lists name the seeds themselves: `3-5`, `1,4`, `7-7`."""
    if isinstance(value, list | tuple):
        return tuple(value)
    text = re.sub(r"\s*([-,])\s*", r"\1", str(value).strip())
    seeds: list[int] = []
    for part in [f"1-{text}"] if text.isdecimal() else text.removesuffix(",").split(","):
        match = re.fullmatch(r"(\d{1,18})(?:-(\d{1,18}))?", part)
        span = range(int(match[1]), int(match[2] or match[1]) + 1) if match else range(0)
        if not span:
            raise ValueError("give a count (10 means seeds 1 to 10), a range (3-5) or a list (1,4)")
        seeds += span[: MAX_SEEDS + 1]
    return tuple(seeds)


class SeedSettings(TaskSettings):
    seeds: Annotated[tuple[Annotated[int, Field(ge=0)], ...], BeforeValidator(parse_seeds)] = setting(
        tuple(range(1, 11)),
        "The seeds to repeat the run on: a count (10 means 1 to 10), a range (3-5, or 7-7 for one) or "
        "a list (1,4).",
        default_help="10; every conversation for locomo and longmemeval; otherwise 3 if the model "
        "is auto and there is no CUDA GPU",
        binding=False,
    )
    vary: Literal["all", "decoding"] = setting(
        "all",
        "What differs between seeds: the world, the tasks and the model's sampling (all), or only the "
        "sampling (decoding).",
        RUN,
    )
    world_seed: int = setting(1, "The world that the seeds share with --vary decoding.", RUN, ge=0)

    def world_of(self, seed: int) -> int:
        return seed if self.vary == "all" else self.world_seed
