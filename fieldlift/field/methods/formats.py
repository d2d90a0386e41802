"""Regular expressions for the parts of a built-in method's reply. They fix its form, and not its content.

They are part of a run, as the prompts are: parity scores a logged reply against the tokens that they allow.
"""

import re
from collections.abc import Iterable, Mapping, Sequence

Actions = Mapping[str, Sequence[str]]

# A short part has at most 16 words, so that a model that rambles still reaches the next part. A limit on
# characters would take seconds to compile. Prose can't begin in lower case, as the prompts' placeholders do,
# because a small model would copy those. Nor can a phrase begin with one letter, as "A few words" does.
PHRASE = r"[^a-z \n][^ \n]+( [^ \n]+){0,15}"
SENTENCES = r"[^a-z \n][^\n]+"
FEATURES = r"\[[^\] \n]+( [^\] \n]+){0,15}\]"


def literal(text: str) -> str:
    """Unlike `re.escape`, this writes only the escapes that xgrammar knows."""
    return re.sub(r"[\\.^$*+?()\[\]{}|]", r"\\\g<0>", text).replace("\n", r"\n")


def one_of(texts: Iterable[object]) -> str:
    return f"({'|'.join(literal(str(text)) for text in texts)})"


def repeated(part: str, most: int | None = None, between: str = r"\n") -> str:
    """Match the part once or more."""
    return f"({part})({between}({part})){'*' if most is None else f'{{0,{most - 1}}}'}"


def worked(actions: Actions) -> str:
    """Match `Stage: action.` for some of the stages, in their order, or prose if no action is declared."""
    if not actions:
        return SENTENCES
    stages = [rf"{literal(stage)}: {one_of(offered)}\." for stage, offered in actions.items()]
    starts = (first + "".join(f"( {later})?" for later in stages[n:]) for n, first in enumerate(stages, 1))
    return f"({'|'.join(starts)})"


def failed(actions: Actions) -> str:
    """Match `Avoid action.`"""
    offered = dict.fromkeys(action for listed in actions.values() for action in listed)
    return rf"Avoid {one_of(offered)}\." if offered else SENTENCES


def advice(actions: Actions) -> str:
    """Match what worked, what failed, or both."""
    return f"({worked(actions)}( {failed(actions)})?|{failed(actions)})" if actions else SENTENCES


def scope(actions: Actions) -> str:
    """Match the tasks that a lesson applies to."""
    return FEATURES if actions else SENTENCES


def lesson(actions: Actions) -> str:
    """Match the features that a lesson applies to and then its advice, or prose if no action is declared."""
    return f"{FEATURES} {advice(actions)}" if actions else SENTENCES
