"""Share out an arm's parameters between a plug-in's class and fieldlift, and refuse any that neither uses."""

import inspect
from collections.abc import Iterator, Mapping
from typing import Any

from fieldlift import plugins
from fieldlift.errors import InputError
from fieldlift.field.arms.arm import Arm
from fieldlift.field.arms.kinds import PLUGIN
from fieldlift.plugins.members import asks_for
from fieldlift.plugins.source import attributes_used

# These do nothing unless a method's code uses one of the given attributes of its field.
THROUGH_THE_FIELD = {
    "k": ("k",),
    "tokens": ("budget", "fit"),
    "retriever": ("nearest", "similarity"),
    "budget": ("add",),
}
OF_A_FIELD_FILE = ("size", "draw")


def arguments_for(arm: Arm, method: Any, has_field_file: bool) -> dict[str, Any]:
    """Return the keyword arguments for a plug-in's class."""
    names = declared_by(method) & {*THROUGH_THE_FIELD}
    if not (has_field_file or "from" in arm.parameters):
        names |= declared_by(method) & {*OF_A_FIELD_FILE}
    if _takes_any(method):
        names |= set(_idle(arm, method, has_field_file))
    return arm.arguments | {name: value for name, value in arm.parameters.items() if name in names}


def declared_by(method: Any) -> set[str]:
    """Return the names in a class's `__init__`, and in any that it may pass its **kwargs on to."""
    own_inits = [base for base in getattr(method, "__mro__", ()) if "__init__" in vars(base)]
    names = set[str]()
    for each in [method, *own_inits[1:-1]]:
        parameters = inspect.signature(each).parameters.values()
        names |= {p.name for p in parameters if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)}
        if not _takes_any(each):
            break
    return names


def check_arguments(arm: Arm, method: Any, arguments: Mapping[str, Any]) -> None:
    bridge = {"bridge": None} if asks_for("bridge", method, arguments) else {}
    try:
        inspect.signature(method).bind(**arguments, **bridge)
    except TypeError as error:
        declared = ", ".join(sorted(declared_by(method) - bridge.keys())) or "none"
        raise InputError(
            f"The parameters of {arm} don't fit its class: {error}. The class declares {declared}. For those "
            "that every method has, and their values, see docs/methods.md."
        ) from error


def refuse_unused(arm: Arm, method: Any, arguments: Mapping[str, Any], has_field_file: bool) -> None:
    for name in _idle(arm, method, has_field_file):
        if name not in arguments:
            other_use = "give a field to start from, with --field"
            if name in THROUGH_THE_FIELD:
                other_use = "use " + " or ".join(f"field.{each}" for each in THROUGH_THE_FIELD[name])
            raise InputError(
                f"Nothing would use {name} in {arm}. Declare it in {method.__name__}.__init__, or "
                f"{other_use}, or drop it."
            )
    if "from" in arm.parameters:  # A transfer made this arm, and means the parameters as fieldlift does.
        return
    for name in sorted(declared_by(method) & {*PLUGIN.parameters} & arm.parameters.keys() - arguments.keys()):
        raise InputError(
            f"In {arm}, {name} could be the parameter of {method.__name__}, or the one that every method has "
            "(see docs/methods.md). Rename the class's."
        )


def _idle(arm: Arm, method: Any, has_field_file: bool) -> Iterator[str]:
    """Yield the parameters of every method that would have no effect, unless the class took them."""
    given = [name for name in THROUGH_THE_FIELD if name in arm.parameters]
    used = attributes_used(plugins.code_files(method)) if given else set()
    yield from (name for name in given if used.isdisjoint(THROUGH_THE_FIELD[name]))
    if not (has_field_file or "from" in arm.parameters):
        yield from (name for name in OF_A_FIELD_FILE if name in arm.parameters)
    elif "draw" in arm.parameters and "size" not in arm.parameters:
        yield "draw"


def _takes_any(method: Any) -> bool:
    return any(each.kind == each.VAR_KEYWORD for each in inspect.signature(method).parameters.values())
