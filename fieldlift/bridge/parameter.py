"""Find out whether a user's class or function asks for something by a parameter's name."""

import inspect
from collections.abc import Callable, Container


def asks_for(name: str, function: Callable[..., object], given: Container[str] = (), after: int = 0) -> bool:
    """A parameter is an ordinary one if it has a default, is `given`, or is among the first `after`."""
    try:
        parameters = list(inspect.signature(function).parameters.values())
    except ValueError:  # Compiled code may have no signature.
        return False
    required = [each.name for each in parameters[after:] if each.default is each.empty]
    return name in required and name not in given
