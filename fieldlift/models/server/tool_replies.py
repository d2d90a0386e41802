"""Turn a chat endpoint's reply into a message with calls."""

import re
from dataclasses import replace

from fieldlift.config.model_settings import ModelSettings
from fieldlift.models.server.answers import Reply
from fieldlift.models.server.tool_calls import IN_FIELDS, aliases_of, relayed_fields
from fieldlift.models.thoughts import after_thought
from fieldlift.models.tools.described import Described
from fieldlift.models.tools.native import read_any
from fieldlift.records import Message, Prompt

# A reply with none of these holds no call in a template's format, so transformers need not be loaded.
MAY_HOLD_A_CALL = re.compile(r'<tool_call>|<function=|\[TOOL_CALLS\]|"name"')


def parsed_reply(reply: Reply, prompt: Prompt, settings: ModelSettings) -> Message | None:
    """A server that has no parser for its model leaves the calls in the text."""
    tools = prompt.tools
    if not tools or reply.withheld:
        return None
    text = after_thought(reply.raw_text or reply.text, settings.thinking)
    if relayed_fields(prompt, settings.tool_format):  # The client gets what the server gave, and no more.
        return Message("assistant", text.strip(), reply.calls)
    if settings.tool_format not in IN_FIELDS:
        return Described().read(text, tools)
    aliases = aliases_of(tools)
    # Every call that the server parsed is played, since its answer hides what the model wrote between them.
    message = Message("assistant", text.strip(), reply.calls)
    if not reply.calls and MAY_HOLD_A_CALL.search(text):
        message = read_any(text, [replace(tool, name=aliases[tool.name]) for tool in tools])
    names = {alias: name for name, alias in aliases.items()}
    restored = (replace(call, name=names.get(call.name, call.name)) for call in message.tool_calls)
    return replace(message, tool_calls=tuple(restored))
