"""Find the lettered choices in a question, and read which of them an answer picks."""

import re
from collections.abc import Callable, Sequence
from string import ascii_uppercase

from fieldlift.envs.questions.markup import DENIAL, HEDGE, bare, without_lead_up, without_remark

TYPED_LETTER = re.compile(r"(?<![^\s{*])[(\[]?([A-Za-z])(?:[)\]]|[.:](?=\s))[*}]*")
SECOND_LETTER = re.compile(r"[Bb][)\].:](?<!\w..)")
MARKUP = re.compile(r"\\(?:boxed|text|math)[a-z]*|\\[()\[\] ,]|[*`${}]|\A<|>\Z")
LEAD_IN = re.compile(
    r"\A(?:(?:the|correct|best|answer|options?|choices?|letter|is)\b(?::| -| =)? *)+", re.IGNORECASE
)
# A letter must stand apart, so that the first word of "A copper kettle" or "I think so" is not a choice.
LETTER = re.compile(r"[(\[]?(?P<letter>[A-Za-z])(?P<closed>[)\]]|[.:](?!\w))?(?![\w+#'-])[.:]? *")
AFTER_A_BARE_LETTER = re.compile(r"$|[-,;/&(\n\u2013\u2014]|(?:or|and|is|because|since|[A-Z])\b")
JOINER = re.compile(r"(?:[ ,;/&(]|\b(?:and|or|maybe|perhaps|possibly|option|choice)\b)*", re.IGNORECASE)
IN_A_SENTENCE = re.compile(
    r"(?<!\S)\(?([A-Z])\)|\b(?i:options?|choices?|letter|or|and) ([A-Z])\b"
    r"|\b(?:is|be|choose|pick|select|with|s):? ([A-Z])(?=[.,:]|$| (?:or|and)\b)"
    r"|\b([A-Z]) is (?:the )?(?:correct|best|right)|\b([A-Z])(?=,? (?:or|and) \(?[A-Z]\b)"
)
RULED_OUT = re.compile(r"(?:\bnot|n't|\bthan) (?:option |choice )?\(?[A-Z]\b\)?")
# A clause that rejects a letter, or that names it only to prefer another.
REJECTED = re.compile(rf"(?:(?i:option|choice) )?\(?\b[A-Z]\b\)? {DENIAL}|\A\(?[A-Z]\)? is \w+, but\b")
ASKS_FOR_A_FAULT = re.compile(r"\b(?:wrong|incorrect|false|not (?:true|right|correct))\b", re.IGNORECASE)
MAX_SENTENCE = 300  # characters; a letter in a longer text is part of the working

Same = Callable[[str, str], bool]  # takes an answer and a choice's text


def typed_choices(question: str) -> tuple[str, ...]:
    """Return the texts of the last run of choices, from A, that is typed in a question."""
    if not SECOND_LETTER.search(question):  # This is much quicker, and a file may have 100,000 passages.
        return ()
    runs: list[list[re.Match[str]]] = []
    for match in TYPED_LETTER.finditer(question):
        if match[1] in "Aa":
            runs.append([match])
        elif runs and match[1] == chr(ord(runs[-1][-1][1]) + 1):
            runs[-1].append(match)
    run = next((each for each in reversed(runs) if len(each) > 1), [])
    ends = [match.start() for match in run[1:]]
    texts = [question[match.end() : end] for match, end in zip(run, [*ends, None], strict=False)]
    return tuple(text.strip().partition("\n")[0].strip(" ,;") for text in texts)


def without_rejected(answer: str, question: str) -> str:
    """Remove a clause such as "B is wrong", unless the question asks which choice is wrong."""
    if ASKS_FOR_A_FAULT.search(question) or not REJECTED.search(_plain(answer)):
        return answer
    return REJECTED.sub("", _plain(answer)).strip(" ,;.")


def picked(answer: str, choices: Sequence[str], same: Same) -> frozenset[str]:
    """Return the letters that an answer picks. A hedge picks none."""
    texts = dict(zip(ascii_uppercase, choices, strict=False))
    text = LEAD_IN.sub("", _plain(answer))
    if (alone := LETTER.fullmatch(text)) and alone["letter"].upper() in texts:
        return frozenset(alone["letter"].upper())
    if named := _named(answer, texts, same):
        return named
    if re.fullmatch("[A-Z]+", text) and set(text) <= texts.keys():  # as in AC
        return frozenset(text)
    leading = _leading_letters(text, texts, same)
    if leading is not None:
        return leading
    found = {"".join(groups) for groups in IN_A_SENTENCE.findall(RULED_OUT.sub("", text))} & texts.keys()
    if len(found) == 1 and len(text) <= MAX_SENTENCE and not text.startswith("or "):
        return frozenset(found)
    claim = without_remark(answer)
    readings = (_named(form, texts, same) for form in (claim, *without_lead_up(claim)))
    return next(filter(None, readings), frozenset())


def _plain(text: str) -> str:
    return " ".join(MARKUP.sub("", bare(text)).split())


def _named(answer: str, texts: dict[str, str], same: Same) -> frozenset[str]:
    """Return the one choice whose text the answer is. Two choices may differ only in case or punctuation."""
    letters = [letter for letter, text in texts.items() if bare(answer) == bare(text)]
    letters = letters or [letter for letter, text in texts.items() if same(answer, text)]
    return frozenset(letters if len(letters) == 1 else ())


def _leading_letters(text: str, texts: dict[str, str], same: Same) -> frozenset[str] | None:
    """Read `B`, `B) copper` or a list of those. Return None if the text starts in some other way."""
    letters: list[str] = []
    joiner = ""
    while (match := LETTER.match(text)) and (letter := match["letter"].upper()) in texts:
        if letters.count(letter) > 1:
            break  # The model is in a loop.
        rest = text[match.end() :]
        own = re.match(rf"{re.escape(_plain(texts[letter]))}(?!\w)", rest, re.IGNORECASE)
        if not (own or match["closed"] or AFTER_A_BARE_LETTER.match(rest)):
            break
        if letters and not joiner and own is None and rest[:1].isalpha() and rest[1:2].isalpha():
            break  # A new sentence is about another choice.
        if HEDGE.search(joiner) or _named(rest, texts, same) - {letter}:
            return frozenset()  # It offers two letters, or one letter with the text of another.
        letters.append(letter)
        rest = rest[own.end() :] if own else rest
        text = JOINER.sub("", rest, count=1)
        joiner = rest.removesuffix(text).strip()
    return frozenset(letters) if letters else None
