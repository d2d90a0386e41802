"""Send one HTTP request to an OpenAI-compatible server, and keep the key secret."""

import json
import os
import re
import time
from collections.abc import Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from math import isfinite
from typing import Any
from unittest.mock import patch

from fieldlift.config.model_settings import KEY_VARIABLE, ModelSettings
from fieldlift.errors import InputError, missing_extra
from fieldlift.models.server.answers import true_status
from fieldlift.models.server.failures import NO_ANSWER, ServerError
from fieldlift.privacy.secrets import scrubbed

MIN_SECRET_LENGTH = 8  # A shorter key is only a placeholder.
LISTING_SECONDS = 20


class Connection:
    def __init__(self, settings: ModelSettings) -> None:
        try:
            import openai
        except ImportError as error:
            raise missing_extra("--engine server", "server") from error
        self._base_url = settings.base_url
        # OPENAI_API_KEY is not read, because it would be sent to any address that a config names.
        self._key = os.environ.get(KEY_VARIABLE, "").strip()
        if not re.fullmatch(r"[!-~]*", self._key):
            raise InputError(f"{KEY_VARIABLE} holds a space or a character that no key has. Set it again.")
        if len(self._key) >= MIN_SECRET_LENGTH and self._key in json.dumps(settings.revealed("request")):
            raise InputError("--request is saved to disk, so it may not hold the key. Drop that field.")
        # The client would otherwise send the OPENAI_* variables as headers to any address.
        others = {name: value for name, value in os.environ.items() if not name.startswith("OPENAI_")}
        with patch.dict(os.environ, others, clear=True):
            self._client = openai.OpenAI(
                base_url=settings.base_url,
                api_key=self._key or "none",
                max_retries=0,  # Its own retries share no wait, and give up on a long Retry-After.
                http_client=openai.DefaultHttpxClient(event_hooks={"response": [_correct_status]}),
            )

    def post(self, path: str, body: dict[str, Any]) -> Any:
        import openai

        where = f"{self._base_url}/{path}"
        try:
            return self._client.post(path, body=body, cast_to=object)
        except openai.APIStatusError as error:
            text = self.redact(error.response.text)
            answered = "200 with an error" if "corrected" in error.response.extensions else error.status_code
            cause = f"{where} answered {answered}: {self.excerpt(text)}."
            raise ServerError(cause, error.status_code, text, retry_after(error.response.headers)) from None
        except (openai.APIError, ValueError) as error:
            cause = f"{where} gave no answer: {self.excerpt(error.__cause__ or error)}."
            raise ServerError(cause, NO_ANSWER) from None

    def listed_context(self, model: str) -> int | None:
        """Return the model's context if the server lists it, as vLLM's and SGLang's do."""
        import openai

        with suppress(openai.APIError, ValueError, LookupError, TypeError):
            listing: Any = self._client.get("models", cast_to=object, options={"timeout": LISTING_SECONDS})
            (entry,) = (entry for entry in listing["data"] if entry["id"] == model)
            if type(context := entry["max_model_len"]) is int and context > 0:
                return context
        return None

    def excerpt(self, message: object) -> str:
        return " ".join(scrubbed(self.redact(str(message))).split())[:400].rstrip(".")

    def redact(self, text: str) -> str:
        """Remove the key from the text, because a server may quote a key that it refuses."""
        return text.replace(self._key, "[the key]") if len(self._key) >= MIN_SECRET_LENGTH else text


def retry_after(headers: Mapping[str, str]) -> float | None:
    """Return the seconds that a server asks us to wait. It may give milliseconds, seconds or a date."""
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        with suppress(KeyError, ValueError):
            if isfinite(seconds := float(headers[name]) * unit):
                return seconds
    with suppress(KeyError, ValueError, OverflowError):
        return parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time()
    return None


def _correct_status(response: Any) -> None:
    """Give an error that came with HTTP 200 its own status, so that it is treated like any other."""
    if response.status_code == 200 and response.request.method == "POST":
        response.status_code = response.extensions["corrected"] = true_status(response.read())
