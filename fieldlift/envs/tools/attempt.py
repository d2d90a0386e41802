"""An attempt in which the agent calls tools, and writes to a user when it has finished a turn."""

from collections.abc import Callable, Sequence

import numpy as np

from fieldlift.envs.tools.functions import Function, Offer, Result, offer_of
from fieldlift.errors import InputError
from fieldlift.records import (
    INVALID,
    MALFORMED_CALL,
    UNKNOWN_TOOL,
    WORKED,
    Json,
    Observation,
    Outcome,
    Tool,
    ToolCall,
    as_action,
    from_action,
)

STAGE = "Action"
MOST_STEPS = 1_000
LAST_WORDS = "Done."  # what the expert says once its solution has run out

Tools = Sequence[Function | tuple[Tool, Function] | Offer]
Move = str | tuple[str, Json]  # a message to the user, or a tool's name with its arguments


class ToolAttempt:
    """Return this from `start` to offer tools. Each call is a step, and so is each message to the user.

    Args:
        tools: Functions, or pairs of a `Tool` and its function. If they change, give a function that lists
            them.
        outcome: Is called once, when the conversation has ended. It returns True, False or an `Outcome`.
        user: Gets each of the agent's messages, and returns the reply, or None to end the conversation.
            Without it, the agent's first message ends it.
        opening: The user's first message, which follows the task's text.
        max_steps: An attempt that hasn't ended after this many steps fails.
        solution: The moves that `scripted:expert` plays.
    """

    def __init__(
        self,
        tools: Tools | Callable[[], Tools],
        outcome: Callable[[], bool | Outcome],
        user: Callable[[str], str | None] | None = None,
        *,
        opening: str = "",
        max_steps: int = 50,
        solution: Sequence[Move] | None = None,
    ) -> None:
        _expect(callable(outcome), "outcome must be a function, which is called at the end", outcome)
        _expect(user is None or callable(user), "user must be a function", user)
        _expect(isinstance(opening, str), "opening must be a string", opening)
        in_range = isinstance(max_steps, int) and 1 <= max_steps <= MOST_STEPS
        _expect(in_range, f"max_steps must be from 1 to {MOST_STEPS:,}", max_steps)
        _expect(isinstance(solution, list | tuple | None), "solution must be a list of moves", solution)
        self._tools = tools
        self._judge = outcome
        self._user = user
        self._max_steps = max_steps
        self._solution = None if solution is None else [_as_action(move) for move in solution]
        self._steps = 0
        self._text: str | None = opening  # It is None once the conversation has ended.
        self._outcome: Outcome | None = None
        self._listed: list[object] = []
        self._offers: dict[str, Offer] = {}
        self._update_offers()

    def observe(self) -> Observation | None:
        if self._text is None or self._steps >= self._max_steps:
            return None
        # A tool may echo half of a surrogate pair, which no file or tokenizer accepts.
        text = self._text.encode(errors="backslashreplace").decode()
        return Observation(STAGE, text, tools=tuple(offer.tool for offer in self._offers.values()))

    def act(self, action: str | None) -> str:
        self._steps += 1
        move = from_action(action)
        if isinstance(move, ToolCall):
            word, self._text = self._call(move)
        else:
            word = INVALID if action is None else WORKED
            self._text = self._reply_to(move)
        if self._text is not None:
            self._update_offers()
        return word

    def outcome(self) -> Outcome:
        if self._outcome is None:
            given = self._judge() if self._text is None else False
            is_verdict = isinstance(given, bool | np.bool_ | Outcome)
            _expect(is_verdict, "outcome must return True, False or an Outcome", given)
            self._outcome = given if isinstance(given, Outcome) else Outcome(bool(given), self._steps)
        return self._outcome

    def solution(self) -> str | None:
        if self._solution is None:
            return None
        return next(iter(self._solution[self._steps :]), as_action(LAST_WORDS))

    def _call(self, call: ToolCall) -> Result:
        if call.error:
            return Result(MALFORMED_CALL, f"Error: {call.error} Give a tool's name and its arguments.")
        if call.name not in self._offers:
            return Result(UNKNOWN_TOOL, f"Error: there is no tool named {call.name!r:.100}.")
        return self._offers[call.name].call(call.arguments)

    def _reply_to(self, message: str) -> str | None:
        reply = self._user(message) if self._user else None
        _expect(isinstance(reply, str | None), "user must return a message, or None to end", reply)
        return reply

    def _update_offers(self) -> None:
        listed = self._tools() if callable(self._tools) else self._tools
        _expect(isinstance(listed, list | tuple) and bool(listed), "tools must list at least one", listed)
        if list(listed) == self._listed:
            return
        self._listed = list(listed)
        self._offers = {}
        for offer in map(offer_of, listed):
            if offer.tool.name in self._offers:
                raise InputError(f"ToolAttempt has two tools named {offer.tool.name}.")
            self._offers[offer.tool.name] = offer


def _as_action(move: object) -> str:
    match move:
        case str():
            return as_action(move)
        case (str() as name, dict() as arguments):
            return as_action(ToolCall(name, arguments))
    raise InputError(
        'A move of a solution must be a message, or a call such as ("refund", {"order": "A1"}), '
        f"not {move!r:.200}."
    )


def _expect(condition: bool, rule: str, given: object) -> None:
    if not condition:
        raise InputError(f"ToolAttempt's {rule}, not {given!r:.200}.")
