"""Make up a move with no model, for `scripted:random` and `fieldlift check`."""

from collections.abc import Sequence

from fieldlift.json_example import example_of
from fieldlift.records import Tool, ToolCall, as_action
from fieldlift.seeding import Draws

MESSAGE_CHANCE = 0.25


def guess(tools: Sequence[Tool], draws: Draws) -> str:
    """Return a message, or a call to any tool with arguments of the right types."""
    if draws.chance(MESSAGE_CHANCE):
        return as_action("Is there anything else?")
    tool = draws.pick(tools)
    return as_action(ToolCall(tool.name, example_of(tool.parameters, "1")))
