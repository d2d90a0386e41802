"""Read a request in OpenAI's chat format. What can't be honoured is refused by name, and never ignored."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any, NoReturn

from fieldlift.errors import InputError
from fieldlift.records import NO_REPLY, Constraint, Message, Prompt
from fieldlift.seeding import stable_seed

Messages = str | Sequence[Mapping[str, Any]]

ANY_OBJECT = Constraint("json", json.dumps({"type": "object"}))
ROLES = {"system": "system", "developer": "system", "user": "user", "assistant": "assistant"}
HONOURED = ("temperature", "max_tokens", "max_completion_tokens", "response_format", "stop")
# The run chooses the model and the seed. The others don't affect a reply.
UNUSED = ("model", "seed", "user", "metadata", "store")
# Clients often send these options at the values that turn them off.
OFF: Mapping[str, object] = {
    "n": 1,
    "top_p": 1,
    "frequency_penalty": 0,
    "presence_penalty": 0,
    "logit_bias": {},
    "logprobs": False,
    "stream": False,
    "tools": [],
    "tool_choice": "none",
}


@dataclass(frozen=True)
class Chat:
    prompt: Prompt
    temperature: float | None
    max_tokens: int | None
    constraint: Constraint | None
    stop: Sequence[str]

    @property
    def digest(self) -> int:
        """Identifies what the model is asked."""
        form = self.constraint.text if self.constraint else ""
        return stable_seed(json.dumps([self.prompt.as_openai(), form, self.temperature, self.max_tokens]))


def refuse(what: str, advice: str = "") -> NoReturn:
    problem = f"A bridge was asked for {what}, which isn't supported."
    raise InputError(" ".join(filter(None, [problem, advice, "docs/libraries.md lists what is."])))


def read_chat(messages: object, options: Mapping[str, Any]) -> Chat:
    given = {name: value for name, value in options.items() if value is not None and name not in UNUSED}
    for name, value in given.items():
        if name not in HONOURED and value != OFF.get(name):
            refuse(f"{name}={value!r:.80}", f"Set it to {OFF[name]!r}." if name in OFF else "Leave it out.")
    temperature = given.get("temperature")
    limit = given.get("max_completion_tokens", given.get("max_tokens"))
    if not (temperature is None or (isinstance(temperature, int | float) and 0 <= temperature <= 2)):
        refuse(f"temperature={temperature!r:.80}", "Give a number from 0 to 2.")
    if not (limit is None or (isinstance(limit, int) and limit > 0)):
        refuse(f"max_tokens={limit!r:.80}", "Give a positive whole number.")
    return Chat(
        _prompt([{"role": "user", "content": messages}] if isinstance(messages, str) else messages),
        None if temperature is None else float(temperature),
        limit,
        _constraint(given.get("response_format", {"type": "text"})),
        read_texts("stop", given.get("stop", [])),
    )


def read_texts(name: str, given: object) -> list[str]:
    texts = [given] if isinstance(given, str) else given
    if not (isinstance(texts, list | tuple) and all(isinstance(text, str) for text in texts)):
        refuse(f"{name}={given!r:.80}", "Give a string or a list of strings.")
    return list(texts)


def _constraint(form: object) -> Constraint | None:
    match form:
        case {"type": "text"}:
            return None
        case {"type": "json_object"}:
            return ANY_OBJECT
        case {"type": "json_schema", "json_schema": {"schema": dict(schema)}}:
            return Constraint("json", json.dumps(schema))
    refuse(f"response_format={form!r:.200}", "Its type may be text, json_object, or json_schema.")


def _prompt(messages: object) -> Prompt:
    """Neighbouring messages of one role are joined, because chat templates may need alternating roles."""
    if not (isinstance(messages, list | tuple) and messages):
        refuse(f"messages={messages!r:.80}", "Give a list of messages.")
    grouped = groupby(map(_message, messages), key=lambda message: message[0])
    joined = [(role, "\n\n".join(text for _, text in group)) for role, group in grouped]
    system = joined.pop(0)[1] if joined[0][0] == "system" else ""
    if system and not (joined and joined[0][0] == "user"):
        # The model speaks first, as a simulated user may. Templates need a user's message before that.
        joined.insert(0, ("user", system))
        system = ""
    if not joined:
        refuse("a reply to an empty system message", "Give some text.")
    roles = tuple(role for role, _ in joined)
    texts = [text if text.strip() else NO_REPLY for _, text in joined]
    if roles != ("user", "assistant") * (len(roles) // 2) + ("user",):
        refuse(
            f"messages in the order {', '.join(['system'] * bool(system) + list(roles)):.200}",
            "Put any system message first, and then begin and end with the user's.",
        )
    opening = Prompt.of(system, texts[0]).messages
    return Prompt((*opening, *map(Message, roles[1:], texts[1:])))


def _message(message: object) -> tuple[str, str]:
    if not isinstance(message, Mapping):
        refuse(f"the message {message!r:.80}", "Give a dictionary with a role and its content.")
    if (role := str(message.get("role"))) not in ROLES:
        refuse(f"a message with the role {role:.80}")
    for name, value in message.items():
        if value and name not in ("role", "content"):
            refuse(f"a message with {name}")
    content = message.get("content")
    return ROLES[role], "\n".join(map(_text, content if isinstance(content, list) else [content]))


def _text(part: object) -> str:
    match part:
        case str(text) | {"type": "text", "text": str(text)}:
            return text
        case {"type": str(kind)}:
            refuse(f"content of the type {kind:.80}", "Give only text.")
    refuse(f"the content {part!r:.80}", "Give only text.")
