"""Find out what a user's class or function has, and what it asks for by a parameter's name."""

import inspect
from collections.abc import Callable, Container
from typing import TypeVar

Method = TypeVar("Method")
_placeholders: list[object] = []


def asks_for(name: str, function: Callable[..., object], given: Container[str] = (), after: int = 0) -> bool:
    """A parameter is an ordinary one if it has a default, is `given`, or is among the first `after`."""
    try:
        parameters = list(inspect.signature(function).parameters.values())
    except ValueError:  # Compiled code may have no signature.
        return False
    required = [each.name for each in parameters[after:] if each.default is each.empty]
    return name in required and name not in given


def placeholder(method: Method) -> Method:
    """Mark a base class's method that only says that a subclass must write it."""
    _placeholders.append(method)
    return method


def owns_loop(env: object) -> bool:
    """Whether a class or an instance is a harness. One that has `start` may use the name `play` otherwise."""
    play = getattr(env, "play", None)
    start = getattr(env, "start", None)
    lacks_start = not callable(start) or getattr(start, "__func__", start) in _placeholders
    return callable(play) and (lacks_start or asks_for("bridge", play))
