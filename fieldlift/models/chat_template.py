"""Apply a model's chat template, allowing for the habits of templates that would change an experiment."""

import re
from collections.abc import Callable
from datetime import date, datetime, time

from jinja2 import TemplateError

from fieldlift.config.model_settings import ModelSettings
from fieldlift.errors import InputError
from fieldlift.models.thoughts import TAG, left_open
from fieldlift.models.tools.history import without_system
from fieldlift.records import Json, Prompt

SYSTEM, USER = "Follow these instructions.", "Here is your question."
# After this, gpt-oss names a channel, and chooses the one for reasoning unless it is given another.
HARMONY_START, HARMONY_FINAL = "<|start|>assistant", "<|channel|>final<|message|>"
# A template that meets data of a shape that it doesn't expect may fail in any of these ways.
TEMPLATE_ERRORS = (TemplateError, TypeError, ValueError, LookupError, AttributeError)


class ChatTemplate:
    """Tries the template once, and records what it does. `apply` is a tokenizer's `apply_chat_template`."""

    def __init__(self, apply: Callable[..., object], config: ModelSettings) -> None:
        self._apply = apply
        self._config = config
        self.date_formats: set[str] = set()  # of each date that it prints
        try:
            self.takes_system = holds(self._render(Prompt.of(SYSTEM, USER)), SYSTEM)
        except TemplateError:
            self.takes_system = False
        self.closing = ""
        header = self.chat(Prompt.of(SYSTEM, USER)).rpartition(USER)[2]
        self.open_thought = HARMONY_START if header.endswith(HARMONY_START) else left_open(header)
        if not config.thinking:
            self.closing = _closing(self.open_thought)
        # whether every reply starts in a thought that a tag will end
        self.thinks = config.thinking or bool(TAG.fullmatch(self.open_thought) and not self.closing)

    def chat(self, prompt: Prompt) -> str:
        try:
            return self.render(prompt) + self.closing
        except TEMPLATE_ERRORS as error:
            advice = (
                " With --tool-format prompt, the template is not given the tools." if prompt.tools else ""
            )
            cause = f"The chat template of {self._config.model} fails on a message: {error}"
            raise InputError(f"{cause.rstrip('.')}.{advice}") from error

    def render(self, prompt: Prompt, reply_follows: bool = True) -> str:
        """Return the template's own text, and let its errors through."""
        return self._render(prompt if self.takes_system else without_system(prompt), reply_follows)

    def _render(self, prompt: Prompt, reply_follows: bool = True) -> str:
        rendered = self._apply(
            _messages(prompt),
            tools=[tool.as_openai() for tool in prompt.tools] or None,
            add_generation_prompt=reply_follows,
            enable_thinking=self._config.thinking,
            strftime_now=self._now,
            tokenize=False,
        )
        return str(rendered)

    def _now(self, format: str) -> str:
        self.date_formats.add(format)
        fixed = self._config.template_date
        return datetime.combine(date.fromisoformat(fixed) if fixed else date.today(), time()).strftime(format)


def _messages(prompt: Prompt) -> list[Json]:
    """Templates take OpenAI's messages, but with arguments as objects, and with each result's tool."""
    entries = prompt.as_openai()
    for message, entry in zip(prompt.messages, entries, strict=True):
        for call, listed in zip(message.tool_calls, entry.get("tool_calls", ()), strict=True):
            listed["function"]["arguments"] = call.arguments
        if message.name:
            entry["name"] = message.name
    return entries


def _closing(opening: str) -> str:
    """Return the text that closes a thought, or "" if it can't be told from the opening."""
    if re.fullmatch(r"[<\[][\w:]+[>\]]", opening):
        return f"\n{opening[0]}/{opening[1:]}\n\n"
    return HARMONY_FINAL if opening == HARMONY_START else ""


def holds(rendered: str, message: str) -> bool:
    """Whether a rendered prompt has every word of a message. A template may trim or escape the message."""
    return all(word in rendered.casefold() for word in re.findall(r"\w+", message.casefold()))
