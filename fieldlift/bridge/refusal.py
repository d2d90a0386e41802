"""What a bridge can't honour is refused by name, and never ignored."""

from collections.abc import Mapping
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from fieldlift.errors import InputError

Model = TypeVar("Model", bound=BaseModel)

NOT_SERVED = ("extra_forbidden", "literal_error", "none_required", "too_long")  # pydantic's kinds of error
FOR_REASONING_MODELS = ("reasoning", "reasoning_effort", "text", "verbosity")


def refusal(what: str, advice: str = "") -> InputError:
    problem = f"A bridge was asked for {what}, which isn't supported."
    return InputError(" ".join(filter(None, [problem, advice, "docs/libraries.md lists what is."])))


def read_fields(model: type[Model], fields: Mapping[str, Any]) -> Model:
    """A field that is None counts as left out."""
    given = {name: value for name, value in fields.items() if value is not None}
    try:
        return model.model_validate(given)
    except ValidationError as error:
        problem = error.errors()[0]
    name = str(problem["loc"][0])
    if name not in given:
        raise refusal(f"a request with no {name}")
    advice = "Leave it out." if problem["type"] in NOT_SERVED else f"{problem['msg']}."
    if name in FOR_REASONING_MODELS:
        advice += " If your client adds it for one of OpenAI's models, give the client another model's name."
    raise refusal(f"{name}={given[name]!r:.80}", advice)
