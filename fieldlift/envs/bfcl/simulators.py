"""Run parsed calls on BFCL's simulators. Its own executor is never used, because that evaluates text.

That executor also drops the space before a `(` in a string argument, and evaluates an unknown name. Here the
string is passed on as it is, and the name gets an error message. It shares a simulator's module-level state
between all tasks and the gold calls, which can hide a wrong call. Here that state belongs to one attempt.
"""

import json
from contextlib import suppress
from copy import deepcopy
from decimal import Context, localcontext
from inspect import signature
from typing import Any

import mpmath

from fieldlift.envs.bfcl.package import Entry, module, simulator_class, tools_of
from fieldlift.envs.tools.functions import Offer, Result
from fieldlift.envs.tools.schemas import complaint
from fieldlift.records import TOOL_ERROR, WORKED, WRONG_ARGUMENT, Json

# With a huge value for one of these, the math simulator would compute for hours, and can't be interrupted.
DIGIT_COUNTS = ("precision", "decimal_places", "exponent")
MOST_DIGITS = 10_000
UNORDERED = "Invalid fields for update: "  # The ticket simulator then lists a set, in an order that varies.


class Simulators:
    """A task's simulators in their initial state. They share nothing with any others."""

    def __init__(self, entry: Entry) -> None:
        self.instances = {name: _loaded(name, entry) for name in entry.classes}
        self.offers = {
            tool.name: SimulatedTool(tool, getattr(instance, tool.name))
            for name, instance in self.instances.items()
            for tool in tools_of(name)
        }


class SimulatedTool(Offer):
    """BFCL checks no types, and some wrong ones work. So the schema only explains a call that has failed."""

    def call(self, arguments: Json) -> Result:
        if problem := self._too_costly(arguments):
            return self._refusal(problem)
        # The math simulator sets the precision of both libraries, which is global.
        with mpmath.workdps(15), localcontext(Context(prec=28)):
            try:
                returned = self.function(**self._values(arguments))
                text = _as_text(returned)
                worked = not _is_error(returned)
            except Exception as error:
                text = f"Error during execution: {error}"
                worked = False
        if worked:
            return Result(WORKED, text)
        return Result(WRONG_ARGUMENT if self._misfits(arguments) else TOOL_ERROR, text)

    def _values(self, arguments: Json) -> dict[str, Any]:
        """A simulator keeps the lists that it is given, even a default one, and later changes them."""
        parameters = signature(self.function).parameters.values()
        defaults = {each.name: each.default for each in parameters if each.default is not each.empty}
        return deepcopy(defaults | arguments)

    def _misfits(self, arguments: Json) -> bool:
        has_unknown_name = not arguments.keys() <= self.tool.parameters["properties"].keys()
        return has_unknown_name or bool(complaint(self.tool, arguments))

    def _too_costly(self, arguments: Json) -> str:
        """The math simulator has no state, and no gold call has such a result, so no verdict changes."""
        if self.tool.name == "multiply":  # Python would repeat a string or a list that many times.
            repeats = any(isinstance(value, str | list) for value in arguments.values())
            return "it takes two numbers" if repeats else ""
        for name in DIGIT_COUNTS:
            with suppress(KeyError, TypeError, ValueError, OverflowError):
                if name in self.tool.parameters["properties"] and abs(int(arguments[name])) > MOST_DIGITS:
                    return f"{name} must be from -{MOST_DIGITS} to {MOST_DIGITS}"
        return ""


def _loaded(name: str, entry: Entry) -> object:
    instance = simulator_class(name)()
    if name not in module("constants.executable_backend_config").STATELESS_CLASSES:
        instance._load_scenario(deepcopy(entry.initial_state.get(name, {})), long_context=entry.long_context)
    # With long_context, the state includes objects that belong to the package's modules.
    return deepcopy(instance) if entry.long_context else instance


def _is_error(returned: object) -> bool:
    """Most failures are returned, and not raised: as a dictionary, or as a list of one message."""
    match returned:
        case {"error": _} | [{"error": _}]:
            return True
        case [str() as message]:
            return message.startswith("Error: ")
    return False


def _as_text(returned: object) -> str:
    """The verdict compares these texts, so they are written as the package's executor writes them."""
    if type(returned) is dict:
        if (error := str(returned.get("error"))).startswith(UNORDERED):
            fields = error.removeprefix(UNORDERED).split(", ")
            returned = {"error": UNORDERED + ", ".join(sorted(fields))}
        with suppress(TypeError, ValueError):
            return json.dumps(returned)
    return str(returned)
