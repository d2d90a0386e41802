"""Split a logged prompt into the turns of its chat.

A report loads no tokenizer, so the turns are found by the marks that the common chat templates use.
"""

import re
from collections.abc import Container, Iterator, Sequence
from itertools import dropwhile
from typing import NamedTuple

USER, AGENT, TOOL, OTHER = "user", "agent", "tool", "other"
ROLES = {
    **dict.fromkeys(["user", "human", "inst"], USER),
    **dict.fromkeys(["assistant", "model", "reply", "chatbot", "call", "/inst", "/tool_results"], AGENT),
    **dict.fromkeys(["tool", "ipython", "observation", "functions", "tool_response", "tool_results"], TOOL),
    "tool\u2581output\u2581begin": TOOL,
}
BAR = "[|\uff5c]"
# A control token, such as <|im_end|>, <end_of_turn> or [/INST].
TOKEN = (
    rf"<{BAR}[^<>\s]{{1,40}}>|<[^<>\s]{{1,40}}{BAR}>|<(?:start_of_turn|end_of_turn|[be]os|/?s)>"
    r"|</tool_response>|\[/(?:INST|TOOL_RESULTS)\]"
)
NAME = "system|developer|user|assistant|model|tool|ipython"
IN_TEMPLATE = re.compile(
    # The role follows a token, as in ChatML, Llama, Gemma and Granite.
    rf"(?:<\|(?:im_start|start_header_id|header_start|start_of_role|start)\|>|<start_of_turn>|<\|turn>)"
    rf"({NAME}|functions)(?:\.[^<\n]*(?:<\|channel\|>\w+)?)?"
    r"(?:<\|(?:end_header_id|header_end|end_of_role|im_sep|message)\|>)?"
    # The token names the role, as in Phi, GLM, DeepSeek and Command.
    rf"|<{BAR}(?i:({NAME}|reply|observation|chatbot|tool\u2581output\u2581begin)(?:_TOKEN)?){BAR}>\n?"
    r"|<\|?(tool_response)>\n?"
    r"|\[(/?INST|/?TOOL_RESULTS)\] ?"
)
# `as_sent` writes these for a chat server.
IN_SERVER_LOG = re.compile(r"^(tools|system|user|assistant|call|tool): |<(tool_response)>\n", re.MULTILINE)
CLOSING = re.compile(rf"(?:\s|{TOKEN})*")
ANY_TOKEN = re.compile(TOKEN)
# Both are in characters.
FIRST_WINDOW = 2_000
LONGEST_CLOSING = 200


class Turn(NamedTuple):
    role: str
    text: str
    start: int  # of its text in the prompt
    mark_start: int


class TurnReader:
    def __init__(self, from_chat_server: bool) -> None:
        self._opening = IN_SERVER_LOG if from_chat_server else IN_TEMPLATE
        self._ends_with_reply = not from_chat_server

    def only_message(self, prompt: str) -> str | None:
        """Return the user's message, in a chat that has just one. It may quote marks of its own."""
        return self._rest(prompt, self._turns(prompt, 0), (USER,))

    def first_message(self, prompt: str) -> str | None:
        return next((turn.text for turn in self._turns(prompt, 0) if turn.role == USER), None)

    def answer_to(self, prompt: str, said: str) -> str | None:
        """Return what follows the agent's last turn that has these words. It too may quote marks."""
        for turns in self._endings(prompt):
            for place, turn in reversed(list(enumerate(turns[:-1]))):
                if turn.role == AGENT and said in turn.text:
                    return self._rest(prompt, turns[place:], (USER, TOOL))
        return None

    def last_answers(self, prompt: str, count: int) -> list[str]:
        """Return up to this many of the latest messages and results that came after a turn of the agent."""
        answers: list[str] = []
        for turns in self._endings(prompt):
            later = dropwhile(lambda turn: turn.role != AGENT, turns)
            answers = [turn.text for turn in later if turn.role in (USER, TOOL)]
            if len(answers) >= count:
                break
        return answers[-count:]

    def _rest(self, prompt: str, turns: Sequence[Turn], roles: Container[str]) -> str | None:
        """Return the text from the first turn of these roles to the start of the model's reply."""
        first = next((turn for turn in turns if turn.role in roles), None)
        if first is None:
            return None
        is_closed = self._ends_with_reply and turns[-1].role == AGENT
        return _bare(prompt[first.start : turns[-1].mark_start if is_closed else None])

    def _endings(self, prompt: str) -> Iterator[list[Turn]]:
        """A long chat repeats its history in every prompt, so read its end first, and then more of it."""
        window = FIRST_WINDOW
        while window < len(prompt):
            yield self._turns(prompt, len(prompt) - window)
            window *= 4
        yield self._turns(prompt, 0)

    def _turns(self, prompt: str, start: int) -> list[Turn]:
        marks = list(self._opening.finditer(prompt, start))
        ends = [*(mark.start() for mark in marks[1:]), len(prompt)]
        return [
            Turn(_role(mark), _bare(prompt[mark.end() : end]), mark.end(), mark.start())
            for mark, end in zip(marks, ends, strict=False)
            if not _only_holds_results(mark, end)
        ]


def _role(mark: re.Match[str]) -> str:
    return ROLES.get(mark[mark.lastindex or 0].lower(), OTHER)


def _only_holds_results(mark: re.Match[str], end: int) -> bool:
    """Whether a turn has no text, but goes on with results that have marks of their own."""
    prompt = mark.string
    return prompt.startswith("<tool_response>", end) and not prompt[mark.end() : end].strip()


def _bare(text: str) -> str:
    """Remove the tokens that close a turn."""
    for token in ANY_TOKEN.finditer(text, max(0, len(text) - LONGEST_CLOSING)):
        if CLOSING.fullmatch(text, token.start()):
            return text[: token.start()].strip("\n").rstrip()
    return text.strip("\n").rstrip()
