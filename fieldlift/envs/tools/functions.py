"""Offer a Python function as a tool, and turn whatever happens when it is called into text."""

import dataclasses
import inspect
import json
from collections.abc import Callable, Mapping
from typing import Annotated, Any, NamedTuple

import docstring_parser
from pydantic import BaseModel, ConfigDict, Field, PydanticUserError, ValidationError, create_model
from pydantic.json_schema import GenerateJsonSchema
from pydantic_core import to_jsonable_python

from fieldlift.envs.simulators.guard import stops_the_run
from fieldlift.envs.tools.schemas import complaint, plain_tool
from fieldlift.errors import FieldliftError, InputError
from fieldlift.privacy.secrets import scrubbed
from fieldlift.records import TOOL_ERROR, WORKED, WRONG_ARGUMENT, Json, Tool

Function = Callable[..., Any]


class Result(NamedTuple):
    word: str  # the step's result in the log
    text: str  # what the agent is shown


class Offer:
    """A tool with the function behind it. The function gets the arguments as JSON has them."""

    def __init__(self, tool: Tool, function: Function) -> None:
        if inspect.iscoroutinefunction(function):
            raise InputError(f"The tool {tool.name} is async. Offer a plain function that runs it.")
        self.tool = tool
        self.function = function

    def call(self, arguments: Json) -> Result:
        if problem := complaint(self.tool, arguments):
            return self._refusal(problem)
        try:
            values = self._values(arguments)
        except ValueError as error:
            return self._refusal(str(error))
        try:
            returned = self.function(**values)
        except Exception as error:
            if isinstance(error, FieldliftError) or stops_the_run(error):
                raise
            return Result(TOOL_ERROR, scrubbed(f"Error: {self.tool.name} raised {_described(error)}"))
        return Result(WORKED, self._as_text(returned))

    def _values(self, arguments: Json) -> dict[str, Any]:
        """Return the function's keyword arguments. A schema may allow names that the function doesn't."""
        try:
            inspect.signature(self.function).bind(**arguments)
        except TypeError as error:
            raise ValueError(error) from None
        return arguments

    def _refusal(self, problem: str) -> Result:
        return Result(WRONG_ARGUMENT, f"Error: wrong arguments for {self.tool.name}: {problem}.")

    def _as_text(self, returned: object) -> str:
        if isinstance(returned, str):
            return returned
        try:
            return _as_json(returned)
        except (TypeError, ValueError) as error:
            # An object's repr may hold its address, which no replay could repeat.
            raise InputError(
                f"The tool {self.tool.name} must return text, or something that JSON can hold: {error}."
            ) from None


class DescribedFunction(Offer):
    """A function whose signature and docstring are its schema. It gets the types that it declares."""

    def __init__(self, function: Function) -> None:
        name = getattr(function, "__name__", None)
        if not name or name == "<lambda>":
            raise InputError(f"{function!r:.200} has no name. Offer it as a pair: (Tool(...), function).")
        doc = docstring_parser.parse(inspect.getdoc(function) or "")
        try:
            self._model = _model_of(function, {each.arg_name: each.description for each in doc.params})
            schema = self._model.model_json_schema(schema_generator=_WithoutTitles)
        except (NameError, TypeError, ValueError, PydanticUserError) as error:
            reason = str(error).partition("\n")[0].partition(". ")[0]
            raise InputError(
                f"The signature of the tool {name} gives no JSON schema: {reason}. Change it, or offer a "
                "pair: (Tool(...), function)."
            ) from None
        del schema["title"]
        super().__init__(plain_tool(Tool(name, (doc.description or "").strip(), schema)), function)

    def _values(self, arguments: Json) -> dict[str, Any]:
        try:
            values = self._model.model_validate(arguments)
        except ValidationError as error:
            first = error.errors()[0]
            raise ValueError(f"{'.'.join(map(str, first['loc']))}: {first['msg']}") from None
        return {str(field.alias): getattr(values, name) for name, field in self._model.model_fields.items()}


def offer_of(given: object) -> Offer:
    match given:
        case Offer():
            return given
        case (Tool() as tool, function) if callable(function):
            return Offer(plain_tool(tool), function)
        case _ if callable(given):
            return DescribedFunction(given)
    raise InputError(f"A tool must be a function, or a pair (Tool(...), function), not {given!r:.200}.")


class _WithoutTitles(GenerateJsonSchema):
    """A title only repeats a name, and would cost tokens in every prompt."""

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def sort(self, value: Any, parent_key: str | None = None) -> Any:
        return value


def _model_of(function: Function, descriptions: Mapping[str, str | None]) -> type[BaseModel]:
    fields: dict[str, Any] = {}
    for parameter in inspect.signature(function, eval_str=True).parameters.values():
        if parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
            raise TypeError(f"it has the {parameter.kind.description} parameter {parameter.name}")
        kind = Any if parameter.annotation is parameter.empty else parameter.annotation
        kind = Annotated[kind, Field(alias=parameter.name)]
        if description := descriptions.get(parameter.name):
            kind = Annotated[kind, Field(description=description)]
        default = ... if parameter.default is parameter.empty else parameter.default
        # Under its own name, a parameter such as `json` would clash with a member of the model.
        fields[f"field_{len(fields)}"] = (kind, default)
    return create_model("Arguments", __config__=ConfigDict(extra="forbid"), **fields)


def _described(error: Exception) -> str:
    return f"{type(error).__name__}: {error}" if str(error) else type(error).__name__


def _as_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, default=_simpler)


def _simpler(value: Any) -> object:
    """Take off one layer at a time, so that a set is sorted however deep it lies."""
    if isinstance(value, set | frozenset):
        return sorted(value, key=_as_json)
    if isinstance(value, BaseModel):
        return value.model_dump()
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if hasattr(value, "tolist"):  # NumPy's arrays and numbers
        return value.tolist()
    return to_jsonable_python(value)
