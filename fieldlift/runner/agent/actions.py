"""Decide which of the offered actions a piece of text means."""

import re
from collections.abc import Sequence
from functools import lru_cache

from fieldlift.envs.questions.markup import DENIAL, bare
from fieldlift.records import Observation

DECORATION = "*_`\"'\u201c\u201d\u2018\u2019[]<>{}.,;:!"
ARTICLES = {"a", "an", "the"}
PREPOSITIONS = {"in", "on", "to", "from", "with", "at", "under"}
SPELLINGS = {"into": "in", "inside": "in", "onto": "on"}
REMARK = re.compile(r"[.,;!]+(?=\W|$)|\(| [-\u2013\u2014] | (?=(?:because|then|and)\b)")
LEAD_IN = re.compile(r"\A(?:- |1[.)] )?(?:I will |I['\u2019]ll |let['\u2019]s |let me )?", re.IGNORECASE)
OFFERS_ANOTHER = re.compile(r"\W*or\b", re.IGNORECASE)

NAMED = "\0"  # stands for an action's name, whose own words must not be read as a negation
LONGEST_CLAUSE = 200
NEGATION = r"(?:\b(?:not|never|cannot|avoid\w*|neither|nor|except|instead of|rather than)|n['\u2019]t)\b"
NEW_CLAUSE = re.compile(r"[.,;:!?()\n\u2014]| - |\b(?:but|so|then|because|since|therefore)\b", re.IGNORECASE)
NEGATES_NEXT = re.compile(rf"{NEGATION}|\bno \Z", re.IGNORECASE)
LISTED_TO_AVOID = re.compile(
    rf"\bavoid (?:{NAMED}, )+(?:and |or )?\Z|\banything but (?:the )?\Z", re.IGNORECASE
)
NEGATES_LAST = re.compile(
    rf"[*_`\"']*(?: (?:is|was|does|did|will|would|wo|can|ca) ?n[o'\u2019]t\b| {DENIAL}|\? no\b)",
    re.IGNORECASE,
)


def offered_action(given: str, actions: Sequence[str]) -> str | None:
    """Return the one action that the text can mean. A remark may follow it."""
    if given.strip() in actions:
        return given.strip()
    line = LEAD_IN.sub("", bare(given)).partition("\n")[0]
    for end in [len(line), *reversed([remark.start() for remark in REMARK.finditer(line)])]:
        words = _words(line[:end])
        if not words or OFFERS_ANOTHER.match(line, end):
            continue
        meant = [action for action in actions if _words(action) == words]
        meant = meant or [action for action in actions if _ways_to_write(action).fullmatch(_spaced(words))]
        if meant:
            return meant[0] if len(meant) == 1 else None
    return None


def _words(text: str) -> list[str]:
    text = re.sub(r"(?<=[^\W\d])(?=\d)|_", " ", text.casefold())
    words = [word for word in (each.strip(DECORATION) for each in text.split()) if word]
    kept = [word for word in words[:-1] if word not in ARTICLES] + words[-1:]
    return [SPELLINGS.get(word, word) for word in kept]


def _spaced(words: Sequence[str]) -> str:
    return "".join(f"{word} " for word in words)


@lru_cache(maxsize=4096)
def _ways_to_write(action: str) -> re.Pattern[str]:
    """An action may be shortened, but nothing in it may be changed.

    It is a verb and some phrases, as in `take | red cup 1 | from shelf 2`. Later phrases may be left out, and
    a phrase that stays must keep its noun.
    """
    words = _words(action)
    phrases: list[list[str]] = [[]]
    for word in words[1:]:
        if phrases[-1] and PREPOSITIONS.issuperset(word.split("/")):
            phrases.append([])
        phrases[-1].append(word)
    first, *later = map(_phrase, phrases)
    tail = "".join(f"(?:{phrase}" for phrase in later) + ")?" * len(later)
    return re.compile(re.escape(_spaced(words[:1])) + first + tail)


def _phrase(words: Sequence[str]) -> str:
    nouns = [word for word in words if not word.isdigit()][-1:] or words
    parts = []
    for word in words:
        either = "|".join(map(re.escape, dict.fromkeys([word, *word.split("/")])))
        needed = word in nouns or re.search(NEGATION, word)
        parts.append(f"(?:(?:{either}) ){'' if needed else '?'}")
    return "".join(parts)


def parse_action(reply: str, actions: Sequence[str], pattern: str | None = None) -> str | None:
    """Return the first action that the reply affirms. A pattern's group narrows the search."""
    if pattern is not None:
        match = re.search(pattern, reply)
        reply = (match[1] or "") if match else ""
    return next(iter(_affirmed(reply, actions)), None) or offered_action(reply, actions)


def parse_free_answer(reply: str, observation: Observation) -> str | None:
    """Read the action from a free reply, which may discuss several actions before it takes one.

    The last `Stage: action` in the reply counts. If there is none, the reply must affirm exactly one action.
    """
    actions = observation.actions
    for answer in reversed(re.findall(rf"{re.escape(observation.stage)}\W*:(.*)", reply, re.IGNORECASE)):
        bare = re.sub(r"^\W*(?:the )?", "", answer, flags=re.IGNORECASE)
        if (action := parse_action(bare, actions)) and bare.lower().startswith(action.lower()):
            return action
    affirmed = set(_affirmed(reply, actions))
    return affirmed.pop() if len(affirmed) == 1 else None


def _affirmed(reply: str, actions: Sequence[str]) -> list[str]:
    """Return the actions that the reply names as whole words, in order, except where it negates them."""
    longest_first = sorted(actions, key=len, reverse=True)
    names = "|".join(f"({re.escape(action)})" for action in longest_first)
    name = re.compile(rf"(?<!\w)(?:{names})(?!\w)", re.IGNORECASE)
    found = []
    before = ""
    position = 0
    for match in name.finditer(reply):
        before = (before + reply[position : match.start()])[-LONGEST_CLAUSE:]
        position = match.end()
        clause = NEW_CLAUSE.split(before)[-1]
        is_negated = (
            NEGATES_NEXT.search(clause)
            or LISTED_TO_AVOID.search(before)
            or NEGATES_LAST.match(reply, position)
        )
        if match.lastindex and not is_negated:
            found.append(longest_first[match.lastindex - 1])
        before += NAMED
    return found
