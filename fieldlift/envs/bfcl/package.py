"""Read tasks and schemas from the package bfcl-eval, and prepare them as its harness does."""

import ast
import json
import shlex
import sys
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from importlib.metadata import PackageNotFoundError, version
from importlib.resources import files
from inspect import signature
from types import ModuleType
from typing import Any

from fieldlift.errors import InputError
from fieldlift.records import Json, Tool, ToolCall

PACKAGE = "bfcl-eval"
VERSION = "2026.3.23"  # Its tasks and answers change between releases. constraints.txt pins it too.
SCENARIOS = 200  # Each category has one variant of every scenario, under the same number.
CATEGORIES = ("base", "miss_func", "miss_param", "long_context")


@dataclass(frozen=True)
class Turn:
    request: str
    gold: tuple[ToolCall, ...]  # It is empty where the agent lacks a function or a parameter.
    new_tools: tuple[str, ...]  # They are held out until this turn.


@dataclass(frozen=True)
class Entry:
    classes: tuple[str, ...]  # of its simulators
    initial_state: Json
    long_context: bool
    turns: tuple[Turn, ...]


@cache
def revision() -> str:
    try:
        found = version(PACKAGE)
    except PackageNotFoundError:
        found = None
    if found != VERSION:
        # Its own requirements pin an old NumPy, and nothing that is used here needs them.
        command = f"{shlex.quote(sys.executable)} -m pip install --no-deps {PACKAGE}=={VERSION}"
        other = f", and {found} is installed" if found else ""
        raise InputError(f"--env bfcl needs {PACKAGE} {VERSION}{other}. Run: {command}")
    return f"{PACKAGE} {VERSION}"


def module(name: str) -> ModuleType:
    revision()
    return import_module(f"bfcl_eval.{name}")


def simulator_class(name: str) -> Any:
    path = module("constants.executable_backend_config").CLASS_FILE_PATH_MAPPING[name]
    return getattr(import_module(path), name)


@cache
def entry(category: str, scenario: int) -> Entry:
    """The harness never reads a task's `excluded_function`, so those functions are offered here too."""
    name = f"BFCL_v4_multi_turn_{category}.json"
    task = _lines(name)[scenario]
    answers = _lines(f"possible_answer/{name}")[scenario]["ground_truth"]
    classes = tuple(task["involved_classes"])
    announcement = module("constants.default_prompts").DEFAULT_USER_PROMPT_FOR_ADDITIONAL_FUNCTION_FC
    turns = []
    for number, (messages, gold) in enumerate(zip(task["question"], answers, strict=True)):
        new_tools = tuple(task.get("missed_function", {}).get(str(number), ()))
        request = announcement if new_tools else messages[0]["content"]
        turns.append(Turn(request, tuple(read_call(text, classes) for text in gold), new_tools))
    return Entry(classes, task["initial_config"], category == "long_context", tuple(turns))


def read_call(text: str, classes: tuple[str, ...]) -> ToolCall:
    """Read a gold call, which is Python text, and name its positional arguments. Nothing is evaluated."""
    call = ast.parse(text.strip(), mode="eval").body
    assert isinstance(call, ast.Call) and isinstance(call.func, ast.Name), text
    name = call.func.id
    method = next(getattr(kind, name) for kind in map(simulator_class, classes) if hasattr(kind, name))
    _, *parameters = signature(method).parameters
    positional = dict(zip(parameters, map(ast.literal_eval, call.args), strict=False))
    named = {str(keyword.arg): ast.literal_eval(keyword.value) for keyword in call.keywords}
    return ToolCall(name, positional | named)


@cache
def tools_of(class_name: str) -> tuple[Tool, ...]:
    name = module("constants.executable_backend_config").MULTI_TURN_FUNC_DOC_FILE_MAPPING[class_name]
    return tuple(map(_as_tool, _lines(f"multi_turn_func_doc/{name}")))


def _as_tool(doc: Json) -> Tool:
    """A tool has no field for `response`. For such an API, the harness adds it to the description."""
    description = (
        f"{doc['description']} Note that the provided function is in Python 3 syntax."
        f" The response field has the following schema: {json.dumps(doc['response'])}"
    )
    return Tool(doc["name"], description, _standard(doc["parameters"]))


def _standard(schema: Json) -> Json:
    """Replace BFCL's types, such as `dict` and `float`, with those of JSON Schema."""
    standard = schema | {"type": module("constants.type_mappings").GORILLA_TO_OPENAPI[schema["type"]]}
    if schema["type"] == "float" and "description" in schema:
        standard["description"] += " This is a float type value."
        standard["format"] = "float"
    if "items" in schema:
        standard["items"] = _standard(schema["items"])
    if "properties" in schema:
        standard["properties"] = {name: _standard(part) for name, part in schema["properties"].items()}
    return standard


@cache
def _lines(name: str) -> list[Json]:
    revision()
    text = files("bfcl_eval").joinpath(f"data/{name}").read_text("utf-8")
    return [json.loads(line) for line in text.split("\n") if line.strip()]
