"""One BFCL conversation, with the package's own checks after each turn."""

from fieldlift.envs.bfcl.package import Entry, module
from fieldlift.envs.bfcl.simulators import Simulators
from fieldlift.envs.tools.attempt import LAST_WORDS, MOST_STEPS, Move, ToolAttempt
from fieldlift.envs.tools.functions import Offer, Result
from fieldlift.records import ToolCall

# BFCL allows 20 replies with calls in a turn. An attempt sees calls and not replies, and a reply may hold
# many: one turn has 34 gold calls. So a turn allows this many calls more than its gold ones.
SPARE_CALLS = 20


class BfclAttempt(ToolAttempt):
    """As in the harness, the conversation goes on after a turn has failed."""

    def __init__(self, entry: Entry) -> None:
        self._turns = entry.turns
        self._played = Simulators(entry)
        self._gold = Simulators(entry)
        self._turn = 0
        self._calls = 0  # in this turn
        self._parsed_a_call = False  # in this turn
        self._results: list[str] = []  # of every turn so far
        self._passed = True
        super().__init__(
            self._offered, self._verdict, self._end_turn, max_steps=MOST_STEPS, solution=_gold_moves(entry)
        )

    def act(self, action: str | None) -> str:
        word = super().act(action)
        if self._text is not None and self._calls > len(self._turns[self._turn].gold) + SPARE_CALLS:
            # The harness stops here. If this was the last turn, its checker still judges the calls.
            self._end_turn("")
            self._text = None
        return word

    def _offered(self) -> list[Offer]:
        """A function that was held out joins the end of the list."""
        held_out = [name for turn in self._turns for name in turn.new_tools]
        added = [name for turn in self._turns[: self._turn + 1] for name in turn.new_tools]
        offers = self._played.offers
        from_the_start = [name for name in offers if name not in held_out]
        return [offers[name] for name in from_the_start + added]

    def _call(self, call: ToolCall) -> Result:
        """The harness runs a function that is still held out, and one task's gold calls rely on that."""
        self._calls += 1
        self._parsed_a_call |= not call.error
        if call.error or call.name not in self._played.offers:
            return super()._call(call)
        result = self._played.offers[call.name].call(call.arguments)
        self._results.append(result.text)
        return result

    def _end_turn(self, message: str) -> str | None:
        self._passed = self._passed and self._turn_passes()
        self._turn += 1
        self._calls = 0
        self._parsed_a_call = False
        return self._turns[self._turn].request if self._turn < len(self._turns) else None

    def _turn_passes(self) -> bool:
        """The two checks only compare states and texts. A turn with no gold calls is not checked."""
        gold = self._turns[self._turn].gold
        if not gold:
            return True
        checker = module("eval_checker.multi_turn_eval.multi_turn_checker")
        expected = [self._gold.offers[call.name].call(call.arguments).text for call in gold]
        same_state = checker.state_checker(self._played.instances, self._gold.instances)["valid"]
        has_results = checker.response_checker(self._results, expected, self._turn)["valid"]
        return bool(self._parsed_a_call and same_state and has_results)

    def _verdict(self) -> bool:
        return self._passed and self._turn == len(self._turns)


def _gold_moves(entry: Entry) -> list[Move]:
    moves: list[Move] = []
    for turn in entry.turns:
        moves += [(call.name, call.arguments) for call in turn.gold]
        moves.append(LAST_WORDS)
    return moves
