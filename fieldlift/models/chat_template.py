"""Apply a model's chat template, allowing for the habits of templates that would change an experiment."""

import re
from collections.abc import Callable
from datetime import date, datetime, time

from jinja2 import TemplateError

from fieldlift.config.model_settings import ModelSettings
from fieldlift.errors import InputError
from fieldlift.records import Json, Prompt

SYSTEM, USER = "Follow these instructions.", "Here is your question."
# A tag that opens or closes a thought, such as <think>, [/THINK] or <|START_THINKING|>.
THOUGHT_TAG = re.compile(r"[<\[][^\s<>\[\]]*(?:think|thought|reason)[^\s<>\[\]]*[>\]]", re.IGNORECASE)
THOUGHT_WORD = re.compile("think|thought|reason", re.IGNORECASE)
# After this, gpt-oss names a channel, and chooses the one for reasoning unless it is given another.
HARMONY_START, HARMONY_FINAL = "<|start|>assistant", "<|channel|>final<|message|>"
NOT_OPENING = re.compile(r"/|(?<![a-z])(?:end|no)", re.IGNORECASE)


class ChatTemplate:
    """Tries the template once, and records what it does. `apply` is a tokenizer's `apply_chat_template`."""

    def __init__(self, apply: Callable[..., object], config: ModelSettings) -> None:
        self._apply, self._config = apply, config
        self.date_formats: set[str] = set()  # of each date that it prints
        try:
            self.takes_system = holds(self._render(Prompt.of(SYSTEM, USER).as_openai()), SYSTEM)
        except TemplateError:
            self.takes_system = False
        self.closing = ""
        try:
            self.open_thought = _open_thought(self.chat(Prompt.of(SYSTEM, USER)).rpartition(USER)[2])
        except TemplateError as error:
            raise InputError(f"The chat template of {config.model} fails on a message: {error}") from error
        if not config.thinking:
            self.closing = _closing(self.open_thought)

    def chat(self, prompt: Prompt) -> str:
        messages = prompt.as_openai()
        if prompt.system and not self.takes_system:
            messages[:2] = [{"role": "user", "content": f"{prompt.system}\n\n{messages[1]['content']}"}]
        return self._render(messages) + self.closing

    def _render(self, messages: list[Json]) -> str:
        options = {"add_generation_prompt": True, "enable_thinking": self._config.thinking}
        return str(self._apply(messages, tokenize=False, strftime_now=self._now, **options))

    def _now(self, format: str) -> str:
        self.date_formats.add(format)
        fixed = self._config.template_date
        return datetime.combine(date.fromisoformat(fixed) if fixed else date.today(), time()).strftime(format)


def _open_thought(reply_header: str) -> str:
    """Return the tag or the words with which the start of a reply leaves a thought open, if it does."""
    if reply_header.endswith(HARMONY_START):
        return HARMONY_START
    last_line = reply_header.strip().rpartition("\n")[2]
    found = THOUGHT_TAG.findall(reply_header) or [last_line] * bool(THOUGHT_WORD.search(last_line))
    return found[-1] if found and not NOT_OPENING.search(found[-1]) else ""


def _closing(opening: str) -> str:
    """Return the text that closes a thought, or "" if it can't be told from the opening."""
    if re.fullmatch(r"[<\[][\w:]+[>\]]", opening):
        return f"\n{opening[0]}/{opening[1:]}\n\n"
    return HARMONY_FINAL if opening == HARMONY_START else ""


def holds(rendered: str, message: str) -> bool:
    """Whether a rendered prompt has every word of a message. A template may trim or escape the message."""
    return all(word in rendered.casefold() for word in re.findall(r"\w+", message.casefold()))
