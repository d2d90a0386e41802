"""A client for an OpenAI-compatible server. It limits concurrency, retries, and keeps the key secret."""

import json
import os
import re
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, TypeVar
from unittest.mock import patch

from fieldlift.config.model_settings import KEY_VARIABLE, ModelSettings
from fieldlift.errors import FieldliftError, InputError, missing_extra
from fieldlift.models.server.answers import UNNUMBERED, Reply, read_reply, reply_in_error, true_status
from fieldlift.models.server.thoughts import with_standard_tags
from fieldlift.records import Constraint, Request

Q = TypeVar("Q")
A = TypeVar("A")

RESUME_ADVICE = "No task was counted as failed, and the same command resumes the run."
REFUSAL_ADVICE = "If the server always refuses that prompt, `fieldlift report` covers the tasks before it."
MIN_SECRET_LENGTH = 8  # A shorter key is only a placeholder.
LIMIT, OLDER_LIMIT = "max_completion_tokens", "max_tokens"
WHEN_DROPPED = {
    "seed": "refuses seed, so none is sent. Its replies can't be reproduced, and arms share no random draws",
    "temperature": "refuses temperature, so none is sent. It uses its own, and not the one in the settings",
    LIMIT: f"refuses or ignores {LIMIT}, so the token limit is sent as {OLDER_LIMIT}",
}


class ServerError(FieldliftError):
    """The server gave no usable answer. The status is 0 if the server could not be reached."""

    def __init__(self, cause: str, status: int = 200, body: str = "") -> None:
        super().__init__(cause, status)
        self.cause, self.status, self.body = cause, status, body
        self.transient = status in (408, 409, 429) or 500 <= status < UNNUMBERED

    def __str__(self) -> str:
        refused = f" {REFUSAL_ADVICE}" if self.status in (400, 413, 422) else ""
        return f"{self.cause} {RESUME_ADVICE}{refused}"


def describe_dropped(settings: ModelSettings, server: str = "The server") -> list[str]:
    return [f"{server} {WHEN_DROPPED[name]}." for name in settings.dropped_fields or ()]


def constraint_fields(constraint: Constraint | None, chat: bool) -> dict[str, Any]:
    """A chat endpoint has a standard field for JSON. The other constraints go in vLLM's own field."""
    if constraint is None:
        return {}
    if not (chat and constraint.kind == "json"):
        return {"structured_outputs": {constraint.kind: constraint.text}}
    schema = json.loads(constraint.text)
    if schema == {"type": "object"}:  # More services offer JSON mode than offer schemas.
        return {"response_format": {"type": "json_object"}}
    return {"response_format": {"type": "json_schema", "json_schema": {"name": "reply", "schema": schema}}}


def _correct_status(response: Any) -> None:
    """Give an error that came with HTTP 200 its own status, so that the client retries it like any other."""
    if response.status_code == 200:
        response.status_code = response.extensions["corrected"] = true_status(response.read())


class Server:
    def __init__(self, settings: ModelSettings, retries: int | None = None) -> None:
        try:
            import openai
        except ImportError as error:
            raise missing_extra("--engine server", "server") from error
        self._facts: dict[str, str] = {}
        self.facts: Mapping[str, str] = self._facts
        self.tokens_reused = 0
        self._settings = settings
        self._retries = settings.retries if retries is None else retries
        self._lock = threading.Lock()
        # OPENAI_API_KEY is not read, because it would be sent to any address that a config names.
        self._key = os.environ.get(KEY_VARIABLE, "").strip()
        if not re.fullmatch(r"[!-~]*", self._key):
            raise InputError(f"{KEY_VARIABLE} holds a space or a character that no key has. Set it again.")
        if len(self._key) >= MIN_SECRET_LENGTH and self._key in json.dumps(settings.request):
            raise InputError("--request is saved to disk, so it may not hold the key. Drop that field.")
        # The client would otherwise send the OPENAI_* variables as headers to any address.
        others = {name: value for name, value in os.environ.items() if not name.startswith("OPENAI_")}
        with patch.dict(os.environ, others, clear=True):
            self._client = openai.OpenAI(
                base_url=settings.base_url,
                api_key=self._key or "none",
                max_retries=self._retries,
                http_client=openai.DefaultHttpxClient(event_hooks={"response": [_correct_status]}),
            )

    def map(self, ask: Callable[[Q], A], questions: Sequence[Q]) -> list[A]:
        """Ask concurrently, and return the answers in order. After a failure, no more questions are sent."""
        failures: list[Exception] = []

        def unless_failed(question: Q) -> A:
            try:
                if failures:
                    raise failures[0]
                return ask(question)
            except Exception as error:
                failures.append(error)
                raise

        with ThreadPoolExecutor(self._settings.concurrency) as pool:
            return list(pool.map(unless_failed, questions))

    def chat(self, request: Request, reply_pattern: str | None = None) -> Reply:
        dropped = self._settings.dropped_fields or ()
        fields = {
            "messages": [message for message in request.prompt.messages() if message["content"]],
            "temperature": request.temperature,
            OLDER_LIMIT if LIMIT in dropped else LIMIT: request.max_new_tokens,
            "seed": request.seed % 2**31,  # Some services accept only 31-bit seeds.
            **constraint_fields(request.constraint, chat=True),
        }
        try:
            with self.post("chat/completions", fields | dict.fromkeys(dropped)) as (choice, usage):
                reply = read_reply(choice, usage)
        except ServerError as error:
            if not (meant := reply_in_error(error.status, error.body)):
                raise
            reply = replace(meant, text=self._excerpt(meant.text))
        text = raw = self._redact(reply.text)
        if not reply.withheld:
            text = with_standard_tags(raw, self._settings.thinking, reply_pattern)
        return replace(reply, text=text, raw_text="" if text == raw else raw)

    @contextmanager
    def post(self, path: str, fields: dict[str, Any]) -> Iterator[tuple[Any, Any]]:
        """Yield the answer's choice and usage. If the caller finds a part missing, raise a ServerError."""
        body = {"model": self._settings.model, **fields, **self._settings.request}
        answer = self._send(path, {name: value for name, value in body.items() if value is not None})
        try:
            choice, usage = answer["choices"][0], answer.get("usage") or {}
            with self._lock:
                self.tokens_reused += (usage.get("prompt_tokens_details") or {}).get("cached_tokens") or 0
                self._facts["served model"] = self._redact(str(answer.get("model", "not named")))
            yield choice, usage
        except (LookupError, TypeError, ValueError, AttributeError):
            cause = f"The server's answer lacks what was asked for: {self._excerpt(answer)}."
            raise ServerError(cause) from None

    def _send(self, path: str, body: dict[str, Any]) -> Any:
        import openai

        where, tried = f"{self._settings.base_url}/{path}", f"{self._retries} retries"
        try:
            return self._client.post(path, body=body, cast_to=object)
        except openai.APIStatusError as error:
            status, text = error.status_code, self._redact(error.response.text)
            answered = "200 with an error" if "corrected" in error.response.extensions else status
            after = f" after {tried}" if status == UNNUMBERED or ServerError("", status).transient else ""
            cause = f"{where} answered {answered}{after}: {self._excerpt(text)}."
            raise ServerError(cause, status, text) from None
        except (openai.APIError, ValueError) as error:
            cause = f"{where} gave no answer after {tried}: {self._excerpt(error.__cause__ or error)}."
            raise ServerError(cause, 0) from None

    def _excerpt(self, message: object) -> str:
        return " ".join(self._redact(str(message)).split())[:400].rstrip(".")

    def _redact(self, text: str) -> str:
        """Remove the key from the text, because a server may quote a key that it refuses."""
        return text.replace(self._key, "[the key]") if len(self._key) >= MIN_SECRET_LENGTH else text
