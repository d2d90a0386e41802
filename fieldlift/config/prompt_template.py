"""The template of the agent's prompt, and the pattern that reads its reply."""

import re
from string import Formatter
from typing import Self

from pydantic import field_validator, model_validator

from fieldlift.errors import InputError, unknown
from fieldlift.settings import Settings

SLOTS = ("instructions", "task", "memory", "observation", "actions", "stage")


class PromptTemplate(Settings):
    """A template is plain data, so that a run folder never names code."""

    system: str = "{instructions}"
    user: str = "{task}\n{memory}{observation}\nWays: {actions}."
    reply_start: str = "{stage}:"
    memory_heading: str = "Notes from past jobs:"
    reply_pattern: str | None = None
    next_user: str = "{observation}\nActions: {actions}."  # each later message of a chat
    # These two follow the system message, as they are. By default, the format asks for a labelled last line.
    reply_format: str | None = None
    examples: str = ""

    @field_validator("system", "user", "reply_start", "next_user")
    @classmethod
    def _known_slots(cls, template: str) -> str:
        for _, slot, spec, conversion in Formatter().parse(template):
            if slot is not None and slot not in SLOTS:
                raise unknown("prompt slot", slot, SLOTS)
            if spec or conversion:
                raise ValueError(f"write the slot as {{{slot}}}, with nothing after its name")
        return template

    @field_validator("reply_pattern")
    @classmethod
    def _one_group(cls, pattern: str | None) -> str | None:
        try:
            if pattern is not None and re.compile(pattern).groups != 1:
                raise ValueError("it needs exactly one group, around the action")
        except re.error as error:
            raise ValueError(f"it is not a regular expression ({error})") from error
        return pattern

    @model_validator(mode="after")
    def _one_memory_slot(self) -> Self:
        if "{memory}" in self.next_user:
            raise InputError("prompt.next_user may not hold {memory}: the slot stays in the first message.")
        templates = (self.system, self.user, self.reply_start)
        if sum(slot == "memory" for text in templates for _, slot, _, _ in Formatter().parse(text)) != 1:
            raise InputError("The prompt needs {memory} exactly once: that is where an arm's notes go.")
        return self
