"""The delivery simulator's settings."""

from typing import ClassVar, Literal

from fieldlift.envs.settings import WorldSettings
from fieldlift.settings import RUN, setting

# The worlds on which `fieldlift check` tries a memory method.
EASY_WORLD = {"difficulty": "easy"}
NOISE_WORLD = {"world": "noise"}


class DeliverySettings(WorldSettings):
    heading: ClassVar[str] = "Delivery"
    changing: ClassVar[tuple[str, ...]] = ("drift", "bursts")

    difficulty: Literal["easy", "standard", "hard"] = setting(
        "standard",
        "How hard the buildings are.",
        default_help="{}; easy if the model is auto and there is no CUDA GPU",
    )
    bursts: bool = setting(False, "Mix buildings that recur with buildings that are seen once.", RUN)
