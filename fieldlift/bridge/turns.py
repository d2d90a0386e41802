"""A turn of a simulated user or a judge, within an attempt.

An attempt that waits for a model shows a `RoleTurn` in place of an observation, and takes the reply in place
of an action. So the pool, the time limit, the simulators' processes and their cache need know nothing of it.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from fieldlift.bridge.chat import Chat
from fieldlift.bridge.mock_json import mock_json
from fieldlift.errors import FieldliftError
from fieldlift.records import JUDGE, USER, Observation, RoleReply

PLACEHOLDERS = {USER: "(A message from the simulated user.)", JUDGE: "yes"}
ABOUT_PLACEHOLDERS = (
    f"This trial used no model: the user always said {PLACEHOLDERS[USER]!r}, and the judge "
    f"{PLACEHOLDERS[JUDGE]!r}. The code must accept those replies."
)


@dataclass(frozen=True)
class RoleTurn(Observation):
    """Its stage is the role that is asked. The agent and its memory never see one."""

    chat: Chat = field(kw_only=True)

    @property
    def role(self) -> str:
        return self.stage

    @property
    def digest(self) -> str:
        return f"{self.chat.digest:016x}"


Replier = Callable[[RoleTurn], str]


class NotInLog(FieldliftError):
    """A replayed attempt did not ask what its episode logged."""


def placeholder(turn: RoleTurn) -> str:
    """Reply in a trial that no log will hold."""
    text = PLACEHOLDERS[turn.role]
    form = turn.chat.constraint
    return mock_json(form.text, turn.chat.prompt, text) if form else text


class LoggedReplies:
    """Gives an episode's replies again, in order, and only to the questions that they answered."""

    def __init__(self, replies: Iterable[RoleReply]) -> None:
        self._unused = list(replies)

    def __call__(self, turn: RoleTurn) -> str:
        expected = [(reply.role, reply.question) for reply in self._unused[:1]]
        if expected != [(turn.role, turn.digest)]:
            messages = [message.content for message in turn.chat.prompt.messages]
            raise NotInLog(f"it asked the {turn.role} something that is not in the log: {messages!r:.300}")
        return self._unused.pop(0).text

    def check_all_used(self) -> None:
        if self._unused:
            raise NotInLog(f"it did not ask the {self._unused[0].role} a question that is in the log")
