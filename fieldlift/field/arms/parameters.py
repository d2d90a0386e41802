"""The parameters in an arm's name, and their parsers. A parser's ValueError says what was expected."""

import re
from collections.abc import Callable
from typing import Any

from fieldlift.deposits.gate import Gate
from fieldlift.field.storage_gates import STORAGE_GATES

NAME = r"[a-z0-9][a-z0-9._-]{0,99}"

# The first choice is the default, and is omitted from the arm's name. `model` uses the writing model.
CHOICES = {
    "store": tuple(STORAGE_GATES),
    "by": ("code", "model"),
    "state": ("progress", "none", "model"),
    "archive": ("tasks", "wins", "whole", "model"),
    "index": ("key", "number", "model"),
    "read": ("agent", "start", "mishap", "never"),
}


def _count(text: str) -> int:
    if not re.fullmatch(r"[0-9]{1,6}", text) or not int(text):
        raise ValueError("a whole number from 1 to 999999")
    return int(text)


def _gate(text: str) -> Gate:
    if text in ("off", "success"):
        return "off" if text == "off" else "success"
    if not re.fullmatch(r"[0-9]{1,6}(\.[0-9]+)?", text) or float(text) < 1:
        raise ValueError("a ratio of 1 or more, success or off")
    return float(text)


def _one_of(*words: str) -> Callable[[str], str]:
    def parse(text: str) -> str:
        if text not in words:
            raise ValueError(" or ".join(words) if len(words) > 1 else f"{words[0]}, or left out")
        return text

    return parse


def _name(text: str) -> str:
    if not re.fullmatch(NAME, text):
        raise ValueError("a name in lower case")
    return text


def parse_plugin_value(text: str) -> str | int | float:
    if not re.fullmatch(r"[a-z0-9._-]{1,40}", text):
        raise ValueError("a number or a word")
    if re.fullmatch(r"-?\d+", text):
        return int(text)
    return float(text) if re.fullmatch(r"-?\d*\.?\d+(e-?\d\d?)?", text) else text


PARAMETERS: dict[str, Callable[[str], Any]] = {
    "from": _name,
    "size": _count,
    "draw": _count,
    "k": _count,
    "gate": _gate,
    "retriever": _one_of("strict", "nearest", "semantic"),
    "drop": _name,
    "slot": _count,
    "tokens": _count,
    "on": _one_of("empty", "growing"),
    "learn": _one_of("off"),
    "nearest": _count,
    "place": _one_of("usual", "far", "near"),
    "budget": _count,
    "every": _count,
    "lead": _count,
    "lines": _count,
    **{name: _one_of(*words) for name, words in CHOICES.items()},
}

# What a parameter does, by its name or by NAME=VALUE. Each completes "This variant ...".
EFFECTS = {
    "from": "starts from the stored memory called {}",
    "size": "starts from a random sample of the stored notes, of size {}",
    "draw": "uses sample number {}",
    "k": "looks up at most {} at a time",
    "gate": "learns only from successes that cost at most {} times the best",
    "gate=success": "learns from every success",
    "gate=off": "learns from failures too",
    "retriever=strict": "matches only tasks of exactly the same kind",
    "retriever=nearest": "matches the tasks whose features are closest",
    "retriever=semantic": "matches tasks by their meaning",
    "drop": "ignores the feature {} when it matches tasks",
    "slot": "pads its notes to {} tokens",
    "tokens": "has room for {} tokens",
    "on": "learns from the attempts of {}, and not from its own",
    "learn=off": "learns nothing new",
    "nearest": "builds the sheet for each task from the nearest attempts, at most {}",
    "place=usual": "puts its notes where the prompt's template has them",
    "place=far": "puts its notes at the start of the prompt",
    "place=near": "puts its notes at the end of the prompt",
    "budget": "keeps only its newest notes, at most {}",
    "every": "writes its notes after every {} tasks",
    "lead": "changes its advice once a new action leads by {}",
    "lines": "shows at most {} of the index's lines",
    "store=oracle": "saves only tasks that the simulator knows will come back",
    "store=greedy": "saves only tasks whose text hints that they will come back",
    "store=structure": "saves only tasks of a kind that has tended to come back",
    "by=model": "has a model write the text",
    "state=none": "shows no summary of its progress",
    "state=model": "has a model summarise its progress",
    "archive=wins": "gives only successes their own entries in the archive",
    "archive=whole": "archives all of its recent work as one entry",
    "archive=model": "has a model choose what gets an entry in the archive",
    "index=number": "leaves the tasks' features out of the index",
    "index=model": "has a model write the index",
    "read=start": "opens a matching entry when a task starts, and after archiving",
    "read=mishap": "opens a matching entry after a step goes wrong",
    "read=never": "never opens an entry",
}


def effect_of(setting: str) -> str:
    """Describe one NAME=VALUE of a built-in arm."""
    name, _, value = setting.partition("=")
    return EFFECTS.get(setting) or EFFECTS[name].format(value)
