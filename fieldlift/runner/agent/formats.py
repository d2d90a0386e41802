"""A reply format asks for one form of reply, reads such a reply, and shows it again in later prompts."""

from dataclasses import dataclass

from fieldlift.config.config import Config
from fieldlift.models.encoding import Encoder
from fieldlift.records import (
    END_OF_THOUGHT,
    NO_REPLY,
    THOUGHT,
    WORKED,
    Call,
    Message,
    Observation,
    Step,
    as_action,
    from_action,
)
from fieldlift.runner.agent.actions import parse_action, parse_free_answer
from fieldlift.runner.agent.history import Exchange
from fieldlift.runner.agent.replies import ACTION, ANSWER, Reading, read_labelled
from fieldlift.runner.draw import draw

# These sentences are part of a run, so rewording them would change its results.
ASK_FOR_ACTION = 'You may think first. End your reply with a line "Action: " and one of the listed actions.'
ASK_FOR_COMMAND = 'You may think first. End your reply with a line "Action: " and your action.'
ASK_FOR_ANSWER = 'You may think first. End your reply with a line "Answer: " and your final answer alone.'


@dataclass(frozen=True)
class ReplyFormat:
    """The format of the reply to one observation."""

    config: Config
    seen: Observation

    reasons = False  # whether the model may write at length before its action

    @property
    def instruction(self) -> str:
        """What the system message says about the reply."""
        return ""

    @property
    def choices(self) -> tuple[str, ...]:
        """The actions to score. With none, the model writes its reply."""
        return ()

    @property
    def label(self) -> str:
        """The word that introduces the agent's action."""
        stage = self.seen.stage
        if self.config.chats:
            return ANSWER if stage == ANSWER and not self.seen.actions else ACTION
        return stage if self.seen.actions or stage == ACTION else ANSWER

    def read(self, call: Call, encoder: Encoder, reply_start: str = "") -> Reading:
        if call.withheld:
            return Reading(None)
        is_thinking = (self.config.thinking or THOUGHT in call.text) and END_OF_THOUGHT not in call.text
        if is_thinking and not (call.reply and call.reply.tool_calls):  # A tag may be part of an argument.
            return Reading(None, cut_off=True)
        return self._parse(call, encoder, reply_start)

    def exchange(self, step: Step, thought: str, then: Observation) -> Exchange:
        """Return the messages that stand for a finished step in later prompts."""
        taken = "" if step.action is None else f"{self.label}: {step.action}"
        reply = "\n".join(filter(None, [thought, taken])) or f"{self.label}: none"
        result = then.text if step.result == WORKED else f"Result: {step.result}.\n{then.text}".rstrip()
        return Exchange(Message("assistant", reply), (Message("user", result),))

    def _parse(self, call: Call, encoder: Encoder, reply_start: str) -> Reading:
        raise NotImplementedError


class Scored(ReplyFormat):
    """The model writes nothing. Each action is scored, and one is drawn."""

    @property
    def choices(self) -> tuple[str, ...]:
        return self.seen.actions

    def read(self, call: Call, encoder: Encoder, reply_start: str = "") -> Reading:
        return Reading(draw(call.scores, call.seed, self.config.temperature))


class Named(ReplyFormat):
    """The model names one of the actions, in a few words."""

    def _parse(self, call: Call, encoder: Encoder, reply_start: str) -> Reading:
        if call.cut_off:
            return Reading(None, cut_off=True)
        reply = _after_thought(call)
        pattern = self.config.prompt.reply_pattern
        starts_freely = self.config.thinking or self.config.server_api == "chat"
        if pattern is None and starts_freely:
            return Reading(parse_free_answer(reply, self.seen))
        return Reading(parse_action(reply, self.seen.actions, pattern))


class Labelled(ReplyFormat):
    """The model writes freely, and ends with a labelled line."""

    reasons = True

    @property
    def instruction(self) -> str:
        if self.seen.actions:
            return ASK_FOR_ACTION
        return ASK_FOR_ANSWER if self.label == ANSWER else ASK_FOR_COMMAND

    def _parse(self, call: Call, encoder: Encoder, reply_start: str) -> Reading:
        reply = reply_start + _after_thought(call)
        pattern = self.config.prompt.reply_pattern
        return read_labelled(reply, self.seen, _is_unfinished(call, encoder), pattern)


class ToolCalls(ReplyFormat):
    """The model calls tools, and each call is one step. A reply with no call is a message to the user."""

    reasons = True

    def _parse(self, call: Call, encoder: Encoder, reply_start: str) -> Reading:
        reply = call.reply or Message("assistant", _after_thought(call))  # A step may offer no tools.
        text = reply.content.strip()
        calls = reply.tool_calls
        unfinished = _is_unfinished(call, encoder)
        if unfinished and calls and calls[-1].error:
            calls = calls[:-1]  # The token limit broke this call, and the model did not.
        if calls:
            first, *later = map(as_action, calls)
            return Reading(first, text, later=tuple(later))
        if unfinished or not text:
            return Reading(None, text, unfinished)
        return Reading(as_action(text))

    def exchange(self, step: Step, thought: str, then: Observation) -> Exchange:
        move = from_action(step.action)
        if isinstance(move, str):
            reply = Message("assistant", move or thought or NO_REPLY)
            return Exchange(reply, (Message("user", then.text),), is_request=True)
        if move.error:  # No template can write it as a call, so it stays the text that it was.
            reply = Message("assistant", f"{thought}\n{move.name}".strip() or NO_REPLY)
            return Exchange(reply, (Message("user", then.text),))
        result = Message("tool", then.text, name=move.name)
        return Exchange(Message("assistant", thought, (move,)), (result,))


def format_for(config: Config, seen: Observation) -> ReplyFormat:
    if seen.tools or (config.agent == "tools" and not seen.actions):
        return ToolCalls(config, seen)
    if not seen.actions:
        return Labelled(config, seen)
    if config.decode == "choose":
        return Scored(config, seen)
    return Labelled(config, seen) if config.chats else Named(config, seen)


def _after_thought(call: Call) -> str:
    return call.text.rpartition(END_OF_THOUGHT)[2]


def _is_unfinished(call: Call, encoder: Encoder) -> bool:
    return call.cut_off or encoder.is_unfinished(call.tokens)
