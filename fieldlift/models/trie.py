"""A trie of the actions' tokens. The engine is asked once at each branch, which scores every action."""

import math
from collections.abc import Iterator, Mapping, Sequence

from fieldlift.records import Tokens


class SameTokens(ValueError):
    """Two different actions have the same tokens."""


class ActionTrie:
    """If one action begins another, the shorter one is chosen by following it with any token in `ends`."""

    def __init__(self, paths: Mapping[str, Tokens], ends: Tokens = ()) -> None:
        whole = set(paths.values())
        if len(whole) < len(paths):
            raise SameTokens(f"the tokenizer can't tell these actions apart: {', '.join(paths)}")
        stems = {path[:depth] for path in whole for depth in range(len(path))}

        def ended(path: Tokens) -> Iterator[Tokens]:
            if path not in stems:
                yield path
                return
            for end in ends:
                # An end may also continue a longer action, as the dot does in `v1` and `v1.2`.
                if (*path, end) not in whole:
                    yield from ended((*path, end))

        self._paths = {action: list(ended(path)) for action, path in paths.items()}
        children: dict[Tokens, set[int]] = {}
        for path in (path for each in self._paths.values() for path in each):
            for depth, token in enumerate(path):
                children.setdefault(path[:depth], set()).add(token)
        # Where only one token can follow, its renormalised probability is 1 and no engine is needed.
        self.branches = {stem: tuple(sorted(nexts)) for stem, nexts in children.items() if len(nexts) > 1}

    def depth(self, action: str) -> int:
        """Return the number of branches on the way to an action. Its score is a sum over those."""
        return max(sum(path[:n] in self.branches for n in range(len(path))) for path in self._paths[action])

    def scores(self, logprobs: Sequence[Sequence[float]]) -> dict[str, float]:
        """Return each action's log-probability, given those of the candidate tokens at each branch."""
        shares: dict[Tokens, float] = {}
        for (stem, candidates), values in zip(self.branches.items(), logprobs, strict=True):
            total = _log_sum(values)
            shares |= {(*stem, token): value - total for token, value in zip(candidates, values, strict=True)}

        def score(path: Tokens) -> float:
            return math.fsum(shares.get(path[: depth + 1], 0.0) for depth in range(len(path)))

        return {action: _log_sum(list(map(score, paths))) for action, paths in self._paths.items()}


def _log_sum(logprobs: Sequence[float]) -> float:
    if len(logprobs) == 1:
        return logprobs[0] + 0.0  # as below, where -0.0 becomes 0.0
    top = max(logprobs)
    return top + math.log(math.fsum(math.exp(value - top) for value in logprobs))
