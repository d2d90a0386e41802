"""The simulator's constants. Changing one changes results, so raise `Delivery.version` with it.

They were tuned on seeds of 1000 and up, and then frozen, so results are published on lower seeds.
"""

from dataclasses import dataclass

BLOCKED, DEAD_END, DETOUR = "blocked", "dead end", "detour"

# What a wrong way costs. A detour still leads onward, so its penalty is added to the direct way's cost.
PENALTY = {BLOCKED: 3, DEAD_END: 4, DETOUR: 6}
LOST_TURN = 4

FAMILIES = ("office", "hotel", "clinic", "school", "factory", "mall", "museum", "station")
BUILDINGS_PER_FAMILY = 12

# Values are repeated to weight them. Uneven traffic lets common keys fill the field early.
CONDITIONS = {
    "direction": ("delivery", "delivery", "pickup"),
    "session": ("day", "day", "night"),
    "streak": ("smooth", "smooth", "rough"),
}


@dataclass(frozen=True)
class Stage:
    name: str
    place: str
    ways: tuple[str, ...]


STAGES = (
    Stage("Entrance", "on the street", ("gate", "dock", "porch", "garage", "alley")),
    Stage("Route", "in the hall", ("lift", "stairs", "ramp", "bridge", "tunnel")),
    Stage("Handover", "on the floor", ("desk", "locker", "guard", "counter", "hatch")),
)


@dataclass(frozen=True)
class Difficulty:
    families: int
    ways: int  # at each stage
    mishaps: tuple[str, ...]  # what a wrong way can turn out to be
    slack: int  # the cost budget minus the optimal cost
    exceptions: float  # share of buildings that break their family's rule at one stage
    adversarial: float  # share of buildings whose signs lie
    signs: float  # chance of a sign at a stage
    sign_right: float  # chance that an honest sign is up to date
    cues: float  # chance of a cue, which correctly reveals one wrong way


DIFFICULTIES = {
    "easy": Difficulty(4, 3, (BLOCKED, DEAD_END), 11, 0.04, 0.0, 0.2, 0.7, 0.0),
    "standard": Difficulty(6, 4, (BLOCKED, BLOCKED, DEAD_END, DETOUR), 11, 0.08, 0.2, 0.8, 0.7, 0.3),
    "hard": Difficulty(8, 5, (BLOCKED, BLOCKED, DEAD_END, DETOUR), 11, 0.12, 0.35, 0.8, 0.65, 0.4),
}

# A lying sign is often handwritten, and an honest one rarely is, so a careful reader can catch some lies.
HANDWRITTEN_IF_LYING = 0.6
HANDWRITTEN_IF_HONEST = 0.05
