"""Find a chat template's format for calls: let it write known calls, and see which parser reads them back."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import product
from os.path import commonprefix

from fieldlift.errors import InputError
from fieldlift.models.chat_template import TEMPLATE_ERRORS, ChatTemplate, holds
from fieldlift.models.thoughts import after_thought
from fieldlift.models.tools import sample
from fieldlift.models.tools.described import Described
from fieldlift.models.tools.native import FORMATS, Native
from fieldlift.models.tools.reading import ToolFormat
from fieldlift.records import Json, Message, Prompt, ToolCall

UNFINISHED_MARK = re.compile(r"[<\[][^\s>\]]*\Z")


def find_format(wanted: str, template: ChatTemplate, stops: Sequence[str], own: Json | None) -> ToolFormat:
    """`wanted` is the value of --tool-format, and `own` is the tokenizer's `response_template`."""
    formats = [*FORMATS, Native("tokenizer", own)] if own else FORMATS
    allowed = [each for each in formats if wanted in ("auto", each.name)]
    for found in _passing(allowed, template, stops):
        return found
    if wanted in ("auto", Described.name):
        return Described()
    raise InputError(f"The model's chat template does not write calls as {wanted}. Drop --tool-format.")


def _passing(formats: Sequence[Native], template: ChatTemplate, stops: Sequence[str]) -> Iterator[Native]:
    """Yield the formats that work, beginning with those that change the chat least."""
    for single_calls, keeps_system, each in product((False, True), (True, False), formats):
        candidate = replace(each, single_calls=single_calls, keeps_system=keeps_system)
        turns = [(call,) for call in sample.CALLS] if single_calls else [sample.CALLS]
        passes = False
        with suppress(*TEMPLATE_ERRORS):
            reads_back = all(_reads_back(candidate, template, stops, calls) for calls in turns)
            passes = reads_back and _shows_everything(candidate, template)
        if passes:
            yield candidate


def _reads_back(
    format: Native, template: ChatTemplate, stops: Sequence[str], calls: Sequence[ToolCall]
) -> bool:
    asked = Prompt((Message("user", sample.REQUEST),), sample.TOOLS)
    answered = replace(asked, messages=(*asked.messages, Message("assistant", "", tuple(calls))))
    header = template.render(asked).rpartition(sample.REQUEST)[2]
    turn = template.render(answered, reply_follows=False).rpartition(sample.REQUEST)[2]
    shared = UNFINISHED_MARK.sub("", commonprefix([header, turn]))
    reply = turn.removeprefix(shared)
    for stop in filter(None, stops):
        reply = reply.partition(stop)[0]
    parsed = format.read(after_thought(reply, thinking=False), sample.TOOLS)
    return _exactly(parsed.tool_calls) == _exactly(calls)


def _exactly(calls: Sequence[ToolCall]) -> str:
    """As text, false differs from 0."""
    return json.dumps([vars(call) for call in calls], sort_keys=True)


def _shows_everything(format: Native, template: ChatTemplate) -> bool:
    rendered = template.render(format.shown(sample.CHAT))
    texts = [message.content for message in sample.CHAT.messages]
    texts += [tool.description for tool in sample.TOOLS]
    return all(holds(rendered, text) for text in texts)
