"""Draw an action from its scores. The engine only scores, so every engine gets the same random draw."""

import math
from collections.abc import Mapping

from fieldlift.seeding import stable_seed


def gumbel(seed: int, action: str) -> float:
    """Return noise that depends on the action itself, and not on which other actions are offered."""
    uniform = ((stable_seed(seed, action) >> 11) + 0.5) / 2**52
    return -math.log(-math.log(uniform))


def draw(scores: Mapping[str, float], seed: int, temperature: float) -> str:
    """Sample from softmax(scores / temperature) by Gumbel-max. At 0, the noise only breaks exact ties."""
    if len(scores) == 1:
        return next(iter(scores))
    noise = {action: gumbel(seed, action) for action in scores}
    return max(scores, key=lambda action: (scores[action] + temperature * noise[action], noise[action]))


def lead(scores: Mapping[str, float], seed: int, temperature: float, action: str | None = None) -> float:
    """Return how far an action is ahead of all the others in a draw. By default, that is the winner."""
    keys = {each: score + temperature * gumbel(seed, each) for each, score in scores.items()}
    own = keys.pop(max(keys, key=keys.__getitem__) if action is None else action)
    return own - max(keys.values(), default=-math.inf)
