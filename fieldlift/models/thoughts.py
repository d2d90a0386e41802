"""Models have their own tags for a thought. This is the one place that knows them."""

import re

from fieldlift.records import END_OF_THOUGHT, THOUGHT

NAME = r"(?:think(?:ing)?|thoughts?|reasoning|scratchpad)"
FORMS = (
    # <reasoning>, </seed:think>, <|begin_of_thought|>, <|END_THINKING|> and ◁think▷
    rf"[<◁](?!no_)/?(?:[\w|:]{{0,20}}[|:_])?{NAME}(?:[|:_][\w|:]{{0,20}})?[>▷]",
    # [THINK] and [/THINK]. An opening tag must be in capitals, because a note's key has square brackets too.
    rf"\[(?:/|(?=(?-i:[A-Z]+)\])){NAME}\]",
    # The channels of gpt-oss and Gemma 4
    r"<\|channel\|>(?:analysis|final)<\|message\|>|<\|channel>thought|<channel\|>",
)
TAG = re.compile("|".join(FORMS), re.IGNORECASE)
CLOSING = re.compile(r"/|(?<![a-z])end|final|<channel", re.IGNORECASE)
STEM = re.compile(r"channel|think|thought|reason|scratchpad")


def after_thought(text: str, thinking: bool) -> str:
    """Return what follows the thought that a reply begins with, or "" if that thought never ends.

    `thinking` says that every reply starts in a thought. A later tag is text, as it may be in an argument.
    """
    first = TAG.match(text.lstrip())
    if not (thinking or first):
        return text
    ends = (tag for tag in TAG.finditer(text) if CLOSING.search(tag[0]))
    end = next((tag for tag in ends if first is None or _stem(tag) == _stem(first)), None)
    return text[end.end() :] if end else ""


def left_open(reply_header: str) -> str:
    """Return the tag or the words with which the start of a reply leaves a thought open, if it does."""
    if tags := TAG.findall(reply_header):
        return "" if CLOSING.search(tags[-1]) else tags[-1]
    last_line = reply_header.strip().rpartition("\n")[2]
    ending = re.split(r"(?=[<\[])", last_line)[-1]
    is_negated = re.search(r"(?<![a-z])no", ending.casefold()) or CLOSING.search(ending)
    names_a_thought = set(STEM.findall(ending.casefold())) - {"channel"}
    return ending if names_a_thought and not is_negated else ""


def with_standard_tags(text: str, thinking: bool, reply_pattern: str | None = None) -> str:
    """Return the reply as one thought in the usual tags, and then its answer.

    The thought runs from the first tag to the last. It runs from the start of the reply if the first tag is
    a closing one, or if `thinking` says that every reply starts in a thought. An unfinished thought gets no
    closing tag. A tag that the user's pattern names is ordinary text.
    """
    tags = [tag for tag in TAG.finditer(text) if _stem(tag) not in (reply_pattern or "").lower()]
    if not tags:
        return text
    first, last = tags[0], tags[-1]
    closing = [tag for tag in tags if CLOSING.search(tag[0])]
    if last not in closing or _stem(first) not in map(_stem, closing):
        return THOUGHT + TAG.sub("", text)
    opening = "" if first in closing else THOUGHT
    start = first.start() if opening and not thinking else 0
    thought, before, after = TAG.sub("", text[start : last.start()]), text[:start], text[last.end() :]
    answer = f"{before}\n{after}" if before.strip() else after
    return f"{opening}{thought}{END_OF_THOUGHT}{answer}"


def _stem(tag: re.Match[str]) -> str:
    return "".join(STEM.findall(tag[0].casefold())[:1])
