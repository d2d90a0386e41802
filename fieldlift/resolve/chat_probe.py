"""Fit a new run's requests to a chat endpoint. Each change becomes a setting, which a resumed run keeps."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import TypeVar

from fieldlift.config.roles import ROLES
from fieldlift.errors import InputError
from fieldlift.field.limits import USUAL_REPLY
from fieldlift.models.server.answers import UNNUMBERED, Reply
from fieldlift.models.server.client import LIMIT, OLDER_LIMIT, Server
from fieldlift.models.server.failures import PromptFailed, ServerError
from fieldlift.records import END_OF_THOUGHT, THOUGHT
from fieldlift.resolve.resolved import Resolved

T = TypeVar("T")

BAD_FIELD = (400, 422, UNNUMBERED)  # An error that names no status has already outlasted the retries.
THINKING_LIMITS = (4096, 16384)  # tried in turn, if the first reply doesn't fit
ROLE_LIMITS = " or ".join(f"--{role}-tokens" for role in ROLES)
TURN_OFF = "turn thinking off, on the server or with --request"


class ChatProbe:
    """Sends the run's first prompt, with one thing varied at a time."""

    def __init__(self, resolved: Resolved) -> None:
        self._resolved = resolved
        self._requests = (replace(request, choices=()) for request in resolved.first_requests())
        self._request = next(self._requests)

    def run(self) -> None:
        resolved = self._resolved
        # A resumed run always has this setting, even if it is None, and must send what it sent before.
        if not resolved.unset("dropped_fields"):
            dropped = list[str](resolved.config.dropped_fields or [])
            self._check_thinking(self._ask_any(partial(self._ask, dropped)))
            return
        dropped, reply = self._ask_any(self._drop_refused_fields)
        if reply.withheld:
            resolved.notes.append(
                f"Warning: the server withheld its reply to the first prompt ({reply.withheld}), so its "
                "token limit and its thinking were not checked. The report counts such replies."
            )
        elif self._limit_is_ignored(dropped):
            dropped, reply = self._rename_limit(dropped, reply)
        if dropped:
            resolved.pick(dropped_fields=sorted(dropped))
        if reply.cut_off:
            reply = self._make_room(dropped, reply)
        self._note_untagged_thought(reply)
        self._check_thinking(reply)
        self._make_room_for_writing(reply)

    def _ask_any(self, ask: Callable[[], T]) -> T:
        """Move on to another task's prompt if this one fails, since one bad task must not block the run."""
        while True:
            try:
                return ask()
            except ServerError as error:
                may_be_the_prompt = error.rejected or isinstance(error, PromptFailed)
                another = next(self._requests, None) if may_be_the_prompt else None
                if another is None:
                    raise
                self._request = another

    def _ask(self, dropped: Sequence[str], limit: int | None = None) -> Reply:
        config = self._resolved.config.model_copy(update={"dropped_fields": dropped})
        request = replace(self._request, max_new_tokens=limit or self._request.max_new_tokens)
        server = Server(config, probing=True)
        reply = server.chat(request, config.prompt.reply_pattern)
        self._resolved.pick(**server.identity.new_pins())
        return reply

    def _try(self, dropped: Sequence[str], limit: int | None = None) -> Reply | None:
        """Return None if the server rejects the request."""
        try:
            return self._ask(dropped, limit)
        except PromptFailed:
            return None
        except ServerError as error:
            if error.status not in BAD_FIELD:
                raise
            return None

    def _drop_refused_fields(self) -> tuple[list[str], Reply]:
        config, dropped = self._resolved.config, list[str]()
        # Every service has temperatures up to 1. A higher one may only be out of range, which is an error.
        ours = ["seed", LIMIT, *(["temperature"] if config.temperature <= 1 else [])]
        while True:
            try:
                reply = self._ask(dropped)
                break
            except ServerError as error:
                left = (name for name in ours if name not in [*dropped, *config.request])
                named = next((name for name in left if re.search(rf"\b{name}\b", error.body, re.I)), None)
                if error.status not in BAD_FIELD or not named:
                    raise
                dropped.append(named)
        # An error can quote the whole request, and so name a field that the server accepts.
        for name in dropped[:-1]:
            fewer = [other for other in dropped if other != name]
            if accepted := self._try(fewer):
                dropped, reply = fewer, accepted
        return dropped, reply

    def _limit_is_ignored(self, dropped: Sequence[str]) -> bool:
        """Ask for one token. A server that rejects so low a limit has at least read it."""
        if self._resolved.config.request.keys() & {LIMIT, OLDER_LIMIT}:
            return False
        reply = self._try(dropped, 1)
        if reply is None or reply.cut_off or reply.withheld:
            return False
        return max(reply.generated_tokens, len(reply.text.split())) > 1

    def _rename_limit(self, dropped: list[str], reply: Reply) -> tuple[list[str], Reply]:
        renamed = [*dropped, LIMIT]
        if LIMIT not in dropped and not self._limit_is_ignored(renamed) and (limited := self._try(renamed)):
            return renamed, limited
        self._resolved.notes.append(
            "Warning: the server ignores the token limit, so replies may be longer and cost more."
        )
        return dropped, reply

    def _make_room(self, dropped: Sequence[str], first: Reply) -> Reply:
        """The first reply was cut off. A thought may have no opening tag, so only its end can reveal it."""
        resolved, limit = self._resolved, self._request.max_new_tokens
        reply, enough = first, limit
        for larger in (each for each in THINKING_LIMITS if each > limit):
            if not (reply.cut_off and (longer := self._try(dropped, larger))):
                break
            reply, enough = longer, larger
        thinks = not first.text.strip() or THOUGHT in first.text or END_OF_THOUGHT in reply.text
        if not (thinks or (reply.cut_off and enough >= THINKING_LIMITS[-1])):
            return reply
        if reply.cut_off or "max_new_tokens" not in resolved.picked:
            found = f"With {enough}, it {'still did not answer' if reply.cut_off else 'answered'}. "
            raise InputError(
                f"The server spent all {limit} tokens on reasoning. {found if enough > limit else ''}Raise "
                f"--max-new-tokens (for another role, {ROLE_LIMITS}), or {TURN_OFF}."
            )
        resolved.pick(max_new_tokens=enough)
        if resolved.may_change("context"):
            resolved.pick(context=resolved.config.context + enough)
        resolved.notes.append(f"Chose --max-new-tokens {enough}, since the model's reasoning passed {limit}.")
        return reply

    def _make_room_for_writing(self, reply: Reply) -> None:
        """A model that writes its own memories reasons about those too, and under a lower limit."""
        config = self._resolved.config
        usual = config.writer_tokens or USUAL_REPLY
        if config.writes and not config.writer and reply.generated_tokens > usual / 2:
            self._resolved.pick_defaults(writer_tokens=max(usual, config.max_new_tokens))

    def _note_untagged_thought(self, reply: Reply) -> None:
        if END_OF_THOUGHT not in reply.text or THOUGHT in reply.text or self._resolved.config.thinking:
            return
        if not self._resolved.unset("thinking"):
            raise InputError(f"thinking is false, but the server's model thinks. Drop it, or {TURN_OFF}.")
        self._resolved.pick(thinking=True)
        self._resolved.notes.append(
            f"Chose --thinking, since the server's template opens a thought. A reply with no "
            f"{END_OF_THOUGHT} counts as cut off."
        )

    def _check_thinking(self, reply: Reply) -> None:
        finished = not (reply.cut_off or reply.withheld)
        if self._resolved.config.thinking and finished and END_OF_THOUGHT not in reply.text:
            raise InputError(
                f"With --thinking, each reply must close a thought with {END_OF_THOUGHT}, and this server's "
                "does not. On a chat endpoint the server decides whether its model thinks, so drop the flag. "
                "To resume a run, use the server's earlier set-up."
            )
