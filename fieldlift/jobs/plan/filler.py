"""Meaningless text of a given length, which may have to match a regular expression."""

import re
from collections.abc import Callable
from functools import lru_cache
from importlib import import_module
from random import Random
from string import printable
from typing import Any

from fieldlift.seeding import Draws

# Common tokenizers make one token of each word, and none is likely to be the name of an action.
WORDS = ("so", "we", "it", "is", "of", "as", "that", "then", "was", "for", "has", "each", "more", "same")
LARGEST_SIZE = 64
# Python has no public way to take a regular expression apart.
_PARSER, _COMPILER = import_module("re._parser"), import_module("re._compiler")

Maker = Callable[[int, Draws], str]  # A larger size gives a longer text, as far as the expression allows.


def prose(words: int, draws: Draws) -> str:
    return " ".join(Random(draws.uniform()).choices(WORDS, k=max(0, words)))


def matching(regex: str, tokens: int, count: Callable[[str], int], draws: Draws) -> str:
    """Return a text that matches the expression, with as nearly this many tokens as a few tries give."""
    make, lengths, size = _maker(regex), dict[str, int](), 0
    while size <= LARGEST_SIZE and max(lengths.values(), default=-1) < tokens:
        text = make(size, draws)
        lengths[text], size = count(text), size + 1 + size // 2
    return min(lengths, key=lambda text: abs(lengths[text] - tokens))


@lru_cache(maxsize=256)
def _maker(regex: str) -> Maker:
    try:
        return _sequence(_PARSER.parse(regex))
    except re.error:  # The engines accept some expressions that Python doesn't.
        return prose


def _sequence(parsed: Any) -> Maker:
    parts = [_part(parsed[place : place + 1]) for place in range(len(parsed))]
    return lambda size, draws: "".join(part(size, draws) for part in parts)


def _part(parsed: Any) -> Maker:
    ((operation, value),) = parsed
    if operation.name == "LITERAL":
        return lambda size, draws: chr(value)
    if operation.name == "SUBPATTERN":
        return _sequence(value[-1])
    if operation.name == "BRANCH":
        branches = list(map(_sequence, value[1]))
        return lambda size, draws: draws.pick(branches)(size, draws)
    fits = _COMPILER.compile(parsed).fullmatch
    if not operation.name.endswith("_REPEAT"):
        character = next(filter(fits, ["A", *printable]), "")
        return lambda size, draws: character
    fewest, most, inner = value
    once = _sequence(inner)

    def repeat(size: int, draws: Draws) -> str:
        if free_text := next(filter(fits, [f" {prose(2 + 2 * size, draws)}", prose(1, draws)]), ""):
            return free_text
        return "".join(once(size, draws) for _ in range(min(most, fewest + size)))

    return repeat
