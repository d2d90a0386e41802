"""The ways in which a request to a server can fail, and which of them waiting may cure."""

import re

from fieldlift.errors import FieldliftError, InputError
from fieldlift.models.base import Unanswered
from fieldlift.models.server.answers import UNNUMBERED

RESUME_ADVICE = "No task was counted as failed, and the same command resumes the run."
NO_ANSWER = 0  # stands in for a status if the connection failed or timed out
RATE_LIMITED = 429
BAD_PROMPT = (400, 413, 422)
NOT_IMPLEMENTED = 501
# These are narrow, because some services also say "quota" of a limit that lifts within a minute.
NO_QUOTA = re.compile(
    r"insufficient[_ ](?:quota|balance|credit|funds)|exceeded_current_quota|billing_hard_limit"
    r"|spending limit|perday|per-day",
    re.IGNORECASE,
)
# A prompt that alone is over the tokens allowed in a minute comes back with status 429.
TOO_LARGE = re.compile(r"request too large", re.IGNORECASE)


class ServerError(FieldliftError):
    """The server gave no usable answer. `retry_after` is the wait that it asked for, in seconds."""

    def __init__(
        self, cause: str, status: int = 200, body: str = "", retry_after: float | None = None
    ) -> None:
        super().__init__(cause, status)
        self.cause = cause
        self.status = status
        self.body = body
        self.retry_after = retry_after

    @property
    def rejected(self) -> bool:
        """Whether the server refuses this request as it stands."""
        too_large = self.status == RATE_LIMITED and TOO_LARGE.search(self.body)
        return self.status in BAD_PROMPT or bool(too_large)

    @property
    def transient(self) -> bool:
        """Whether the same request may succeed later."""
        if self.status == RATE_LIMITED:
            return not (self.rejected or NO_QUOTA.search(self.body))
        if self.status == UNNUMBERED:
            return not NO_QUOTA.search(self.body)
        return self.status in (NO_ANSWER, 408, 409) or (self.status >= 500 and self.status != NOT_IMPLEMENTED)

    def __str__(self) -> str:
        return f"{self.cause} {RESUME_ADVICE}"


class Outage(ServerError):
    """A transient error outlasted the retries."""


class Unreachable(InputError):
    """Nothing answered before a run began. The address may be wrong, so it was tried only briefly."""


class PromptCut(ServerError):
    """The server answered without reading the whole of a prompt."""

    def __str__(self) -> str:
        return (
            f"{self.cause} No answer to a cut prompt was logged. Restart the server with a larger context "
            "(for Ollama, set OLLAMA_CONTEXT_LENGTH), and the same command resumes the run."
        )


class PromptFailed(ServerError):
    """The server fails on one prompt every time, while it answers others."""

    @property
    def fault(self) -> Unanswered:
        """The server's own words are left out, because they may hold a time or a request's id."""
        if self.rejected:
            return Unanswered(f"the server rejects the prompt (HTTP {self.status})")
        return Unanswered("the server fails on the prompt every time")
