"""Describe what an agent with tools saw. Each observation is a user's message or a tool's result."""

from collections.abc import Sequence

from fieldlift.records import Observation, Step, ToolCall, from_action


def uses_tools(observations: Sequence[Observation]) -> bool:
    return any(seen.tools for seen in observations)


def is_call(step: Step | None) -> bool:
    return step is not None and isinstance(from_action(step.action), ToolCall)


def heard(seen: Observation, after: Step | None) -> list[str]:
    """Return what the user said, if this observation is from the user."""
    text = " ".join(seen.text.split())
    return [f"User: {text}"] if text and not is_call(after) else []


def returned(seen: Observation, after: Step | None) -> list[str]:
    """Return the tool's result, if this observation is one."""
    return [f"Result: {' '.join(seen.text.split())}"] if is_call(after) else []
