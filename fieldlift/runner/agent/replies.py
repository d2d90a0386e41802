"""Read an action or an answer from a reply that the model wrote freely.

A reply marks its answer with a label, a tag or a box. The last mark counts, up to the point where the model
leaves its own turn and invents the next question, or what the environment said.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cache

from fieldlift.envs.questions.code import OPENS_CODE
from fieldlift.envs.questions.markup import FENCE, box_spans, sole_box
from fieldlift.records import Observation
from fieldlift.runner.agent.actions import offered_action
from fieldlift.runner.agent.extent import (
    alternative_below,
    answer_after,
    is_wordy,
    unmarked_answer,
    without_strays,
)

ACTION, ANSWER = "Action", "Answer"
QUALIFIER = r"(?:(?:my|final|correct|corrected|revised|updated)[ _])*"
AFTER_A_WORD = re.compile(r"[^\W\d_] [*_]*\Z")
OWN_LABEL = re.compile(rf"^[*_ ]*(?:Final )?(?:{ACTION}|{ANSWER})[*_]*:", re.MULTILINE)
TAG = re.compile(r"<((?:final[_ ])?answer|action)>((?:(?!<\1>).)*?)(?:</\1>|(\Z))", re.IGNORECASE | re.DOTALL)
GSM8K_MARK = re.compile(r"(?<!\S)#### *([-$]*\d[\d,./]*%?) *$", re.MULTILINE)
STATED = re.compile(
    r"(?<!wrong )(?<!incorrect )\b(?:answer|the correct (?:option|choice)) is\b:?"
    r"(?! (?:not|correct|right|wrong|incorrect|based|given|above|indeed correct)\b)",
    re.IGNORECASE,
)
# A note in the memory slot starts with its question in brackets, and a model may write more of them.
NOTE = r"^\[(?=[^\]\n]*[^\W\d_] \w).*(?:[?.]\]|\] +[\w$\\])"
# What the other side's part is called, in a label or in a heading.
OTHER_SIDE = (
    r"(?:(?:next|new|another) )?(?:Observation|Question|(?-i:Q)|Problem|Exercise|Instruction|User|Human)"
    r"(?: ?#?\d+)?[*_ ]*"
)
# A server that drops the end of a turn leaves the next speaker's name right after the answer.
SPEAKER = r"\[INST\]|(?<![ `\"'])(?:(?-i:Human): |<\|(?:im_|eot_|endof)\w+\|>|</s>)"
NEXT_TURN = re.compile(
    rf"(?:^[^\w\n]*|(?<=[.!?] )){OTHER_SIDE}:|^[#* ]*{OTHER_SIDE}\n(?=\s*\w.* \w)"
    rf"|{SPEAKER}|{NOTE}|^Notes from past",
    re.IGNORECASE | re.MULTILINE,
)
# A heading or a greeting, which may come before the question is restated.
PREAMBLE = re.compile(
    r"[#*]|\W*$|.*[:!]\W*$|(?:sure|ok(?:ay)?|certainly|alright|solution|analysis|reasoning|step)\b",
    re.IGNORECASE,
)
ASKS = re.compile(r"\n\n(?=.*\w \w).*\? *$", re.MULTILINE)
SECOND_THOUGHT = re.compile(
    r"\b(?:wait[,.!]|but wait|actually,|hmm|oops|sorry|mistake|correction|second thought|reconsider"
    r"|re-?check|double-check|(?:was|is|that's) (?:wrong|incorrect))|(?:^|[.?!] )no[,.!]",
    re.IGNORECASE | re.MULTILINE,
)


@dataclass(frozen=True)
class Reading:
    action: str | None
    thought: str = ""  # what came before the action, or the whole reply if it has none
    cut_off: bool = False  # the reply ended before its answer
    later: tuple[str, ...] = ()  # the reply's other tool calls


class Strength(IntEnum):
    PASSING = 0  # a label inside a phrase, as in "To check the answer:", or a block of code
    BOXED = 1  # a box, GSM8K's `####`, or "the answer is" and a few words
    LABELLED = 2  # a label that starts its sentence, or a tag


@dataclass(frozen=True)
class Marked:
    """A place where the reply gives an answer."""

    start: int
    end: int  # of the mark itself; the answer may come after it
    thought_end: int
    strength: Strength
    given: str
    closed: bool  # whether something shows that the answer ends there
    is_action: bool = False


def read_labelled(reply: str, seen: Observation, unfinished: bool, pattern: str | None = None) -> Reading:
    """Read the marked answer, or else the last line. A reply that was cut off must mark a complete one."""
    text = reply.rpartition("\n")[0] if unfinished else reply
    if pattern is None:
        thought, given = _answer(reply, seen, unfinished)
    elif match := re.search(pattern, text):
        thought, given = text[: match.start()], (match[1] or "").strip()
    else:
        thought, given = text, ""
    action = offered_action(given, seen.actions) if seen.actions else given or None
    if action is None:
        return Reading(None, reply.strip(), unfinished and not given)
    return Reading(action, thought.strip())


def _answer(reply: str, seen: Observation, unfinished: bool) -> tuple[str, str]:
    """Return the text before the answer, and the answer."""
    marks = _marks(reply, seen)
    if opening := _opening_answer(reply, marks, seen):
        return "", opening
    if marks and (end := _end_of_turn(reply, marks)) is not None:
        reply = reply[:end]
        marks = _marks(reply, seen)
        unfinished = False
    if not marks:
        return ("", "") if unfinished else unmarked_answer(reply)
    chosen = marks[0]
    for later in marks[1:]:
        if _replaces(later, chosen, reply[chosen.end : later.start]):
            chosen = later
    if unfinished and not (chosen.closed and chosen.strength == Strength.LABELLED):
        return "", ""
    return reply[: chosen.thought_end].rstrip("#>- "), chosen.given


def _opening_answer(reply: str, marks: Sequence[Marked], seen: Observation) -> str:
    """Return a first line that is an answer with no mark, if the model runs ahead after it."""
    first, _, below = reply.lstrip().partition("\n")
    if not below.strip() or (marks and marks[0].start < len(reply) - len(below)):
        return ""
    leaves_its_turn = NEXT_TURN.match(below.lstrip()) and not re.match(NOTE, below.lstrip())
    if not seen.actions:
        return first.strip() if leaves_its_turn and not (is_wordy(first) or PREAMBLE.match(first)) else ""
    runs_ahead = leaves_its_turn or not (marks or SECOND_THOUGHT.search(below))
    return first if runs_ahead and first.strip("> .").casefold() in map(str.casefold, seen.actions) else ""


def _end_of_turn(reply: str, marks: Sequence[Marked]) -> int | None:
    """Return where the model starts to write the other side's part, after an answer of its own."""
    own = [mark for mark in marks if not re.match(NOTE, _line_up_to(reply, mark.start))] or marks
    first = own[0]
    if first.is_action:  # "My last action:" and its observation only recall the step before.
        first = next((mark for mark in own if mark.strength == Strength.LABELLED), first)
    for start, end in _code_spans(reply, marks):
        reply = reply[:start] + "." * (end - start) + reply[end:]
    if invented := NEXT_TURN.search(reply, first.end):
        return invented.start()
    # An invented question may have no label. A model that questions itself has done so before, or says why.
    asked = ASKS.search(reply, first.end)
    if asked and "?" not in reply[: first.start] and not SECOND_THOUGHT.search(reply, first.end):
        return asked.start()
    return None


def _replaces(later: Marked, earlier: Marked, between: str) -> bool:
    changes_its_mind = bool(SECOND_THOUGHT.search(between))
    if not (earlier.given and later.given):
        return not earlier.given
    if earlier.is_action and earlier.strength == later.strength == Strength.LABELLED:
        is_inside = not re.search(r"\w", between)  # as a tag is in "Action: <action>look</action>"
        return changes_its_mind or is_inside  # Otherwise the model is playing ahead.
    if later.strength >= earlier.strength:
        return True
    is_working = is_wordy(earlier.given) or " = " in earlier.given  # The label opened the solution.
    return later.strength == Strength.BOXED and (changes_its_mind or is_working)


def _marks(reply: str, seen: Observation) -> list[Marked]:
    """Return every mark outside code, in order."""
    found = [*_labels(reply, seen), *_tags(reply, seen)]
    if not seen.actions:
        found += [*_boxes(reply), *_statements(reply)]
    spans = _code_spans(reply, found)
    found = [mark for mark in found if not any(start < mark.start < end for start, end in spans)]
    if code := _fenced_code(reply):
        block = max(code, key=lambda each: len(each["code"]))  # A shorter one shows its use, or its output.
        start = block.start()
        found.append(Marked(start, block.end(), start, Strength.PASSING, block["code"].strip("\n"), True))
    return sorted(found, key=lambda mark: mark.start)


def _fenced_code(reply: str) -> list[re.Match[str]]:
    """A fence that holds a label is only a frame around the reply."""
    return [block for block in FENCE.finditer(reply) if not OWN_LABEL.search(block["code"])]


def _code_spans(reply: str, marks: Sequence[Marked]) -> list[tuple[int, int]]:
    spans = [block.span() for block in _fenced_code(reply)]
    for mark in marks:
        if OPENS_CODE.match(mark.given) and (start := reply.find(mark.given, mark.end)) >= 0:
            spans.append((start, start + len(mark.given)))  # Code that follows a label may have no fence.
    return spans


def _labels(reply: str, seen: Observation) -> Iterator[Marked]:
    names = "|".join([ACTION, ANSWER, re.escape(seen.stage)])
    label = re.compile(
        rf"(?:\\text\w*\{{ *)?[*_]{{0,3}}(?<![^\W_]){QUALIFIER}(?P<name>{names})(?: \d+)?[*_}}]*"
        r"(?:(?P<colon> ?[:\uff1a])|(?= *\n))",
        re.IGNORECASE,
    )
    for match in label.finditer(reply):
        before = _line_up_to(reply, match.start())
        is_heading = not re.search(r"[^\W\d]", before)
        is_variable = before.isspace() and match[0].islower()  # as in indented code
        if is_variable or not (match["colon"] or is_heading):
            continue
        in_phrase = AFTER_A_WORD.search(before) and "final" not in match[0].lower()
        strength = Strength.PASSING if in_phrase else Strength.LABELLED
        is_action = bool(seen.actions) or match["name"].title() == ACTION
        yield _followed(match, strength, is_action)


def _statements(reply: str) -> Iterator[Marked]:
    for match in STATED.finditer(reply):
        mark = _followed(match, Strength.BOXED, is_action=False)
        sentence_start = max(reply.rfind(stop, 0, mark.start) + 1 for stop in (". ", "\n"))
        claim = mark.given.partition(". ")[0]
        is_remark = claim[:1].islower() and not re.search(r"[\d\\]", claim)  # as in "the answer is unique"
        if is_remark and claim.count(" ") > 1 and "\n" in reply[match.end() :].strip():
            continue
        strength = Strength.PASSING if is_remark or is_wordy(claim) else Strength.BOXED
        yield replace(mark, thought_end=sentence_start, strength=strength)
    for match in GSM8K_MARK.finditer(reply):
        yield Marked(match.start(), match.end(), match.start(), Strength.BOXED, match[1], True)


def _followed(label: re.Match[str], strength: Strength, is_action: bool) -> Marked:
    reply = label.string
    line, newline, below = reply[label.end() :].partition("\n")
    line = without_strays(line, _line_up_to(reply, label.end()))
    given, closed = answer_after(line + newline + below, is_action)
    return Marked(label.start(), label.end(), label.start(), strength, given, closed, is_action)


def _tags(reply: str, seen: Observation) -> Iterator[Marked]:
    for tag in TAG.finditer(reply):
        block = FENCE.search(tag[2])
        given = block["code"].strip("\n") if block else sole_box(tag[2]) or tag[2].strip()
        is_action = bool(seen.actions) or tag[1].title() == ACTION
        closed = tag[3] is None
        yield Marked(tag.start(), tag.start(2), tag.start(), Strength.LABELLED, given, closed, is_action)


def _boxes(reply: str) -> Iterator[Marked]:
    """A box's line stays whole if it offers more than the box."""
    read_line = cache(lambda line: sole_box(line) or line)  # A model in a loop may write hundreds on a line.
    for start, end in box_spans(reply):
        line_start = reply.rfind("\n", 0, start) + 1
        line_end = end + len(reply[end:].partition("\n")[0])
        line = reply[line_start:line_end].strip() + alternative_below(reply[line_end:])
        yield Marked(start, end, line_end, Strength.BOXED, read_line(line), True)


def _line_up_to(text: str, position: int) -> str:
    return text[text.rfind("\n", 0, position) + 1 : position]
