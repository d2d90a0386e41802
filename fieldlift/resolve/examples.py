"""Give a new ReAct run the settings of its environment's papers, and examples from its expert."""

from fieldlift.errors import InputError
from fieldlift.resolve.resolved import Resolved


def resolve_examples(resolved: Resolved) -> None:
    """The run keeps the examples' text, so it never needs their source again."""
    if resolved.earlier_arms or resolved.config.examples_by_type:
        return
    _take_react_defaults(resolved)
    config = resolved.config
    if not config.shots:
        return
    is_users_choice = "shots" not in resolved.picked
    if config.prompt.examples and is_users_choice:
        raise InputError("--shots makes examples, but you also gave your own. Drop one of them.")
    if config.prompt.examples:
        resolved.pick(shots=0)
        return
    try:
        examples = config.env_class.worked_examples(config, config.shots)
    except InputError as error:
        if is_users_choice:
            raise
        resolved.pick(shots=0)
        resolved.report_notes.append(f"The agent has no few-shot examples. {error}")
    else:
        resolved.pick(examples_by_type=examples)
        resolved.report_notes.append(
            f"In every arm, the prompt has {config.shots} of the expert's wins on training tasks of the "
            "same type (--shots)."
        )


def _take_react_defaults(resolved: Resolved) -> None:
    config = resolved.config
    if config.agent != "react" or config.decode != "generate":
        return
    defaults = dict(config.profile.react_defaults)
    if config.vary == "decoding":  # Its seeds differ only in their sampling.
        defaults.pop("temperature", None)
    resolved.pick_defaults(**defaults)
