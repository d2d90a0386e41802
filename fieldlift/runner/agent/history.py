"""An episode's earlier steps, and the rule that limits how many of them a prompt holds."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from fieldlift.records import Message, Observation, as_action


@dataclass(frozen=True)
class Exchange:
    """One reply of the agent, and what it saw next: a message, or a result for each of its calls."""

    reply: Message
    answers: tuple[Message, ...]
    is_request: bool = False  # whether the answer is from a user, who may have asked for something new
    tokens: int = 0

    @property
    def text(self) -> str:
        calls = map(as_action, self.reply.tool_calls)
        return "\n".join([self.reply.content, *calls, *(answer.content for answer in self.answers)])

    def joined(self, later: "Exchange") -> "Exchange":
        reply = replace(self.reply, tool_calls=self.reply.tool_calls + later.reply.tool_calls)
        return Exchange(reply, self.answers + later.answers, tokens=self.tokens + later.tokens)


class History:
    """The first observation and the newest exchange always stay. Once the history is over `limit`, the oldest
    steps go until the share `kept` of it is left. Later prompts then extend one another until it is full
    again, so an engine finds them in its prefix cache.

    The limit does not depend on the slot, so that an arm with notes sees as many steps as one without.
    """

    def __init__(
        self, first: Observation, limit: int, kept: float, count_tokens: Callable[[str], int]
    ) -> None:
        self.first = first
        self.exchanges: list[Exchange] = []
        self.dropped = 0  # the number of steps that are left out
        self._limit = limit
        self._kept = kept
        self._count_tokens = count_tokens

    def add(self, exchange: Exchange, continues_reply: bool = False) -> None:
        """Calls that the model made in one reply are shown in one message."""
        exchange = replace(exchange, tokens=self._count_tokens(f"{exchange.text}\n"))
        if continues_reply and exchange.reply.tool_calls and self.exchanges[-1].reply.tool_calls:
            exchange = self.exchanges.pop().joined(exchange)
        self.exchanges.append(exchange)
        if self._tokens > self._limit:
            while self._tokens > self._kept * self._limit and (places := self._may_go()):
                self.dropped += len(self.exchanges.pop(places[0]).answers)

    @property
    def _tokens(self) -> int:
        return sum(each.tokens for each in self.exchanges)

    def _may_go(self) -> list[int]:
        """Tools' results go before a user's requests. The request that is being worked on stays."""
        requests = [place for place, each in enumerate(self.exchanges) if each.is_request]
        others = [place for place, each in enumerate(self.exchanges[:-1]) if not each.is_request]
        return others + requests[:-1]

    @property
    def opening(self) -> str:
        if not self.dropped:
            return self.first.text
        return f"{self.first.text}\n(Steps left out after this: {self.dropped}.)"

    def as_text(self) -> str:
        return "\n".join([self.opening, *(each.text for each in self.exchanges)])
