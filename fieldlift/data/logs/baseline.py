"""Find the baseline among a table's arms. It is never guessed: a wrong one reverses the lift."""

import re
from collections.abc import Sequence

from fieldlift.data.tables.cells import TableError, quoted
from fieldlift.data.tables.table import normalize

# Names such as `base`, `vanilla` and `control` are absent, because they may be a kind of memory too.
NO_MEMORY = re.compile(r"baseline|empty|none|(no|without|w/o|wo) ?mem(ory)?|memoryless|mem(ory)? (off|none)")
WORD = re.compile(r"[^\W_]+(?:/[^\W_]+)?")
MAX_ARMS = 40  # in a message


def find_baseline(arms: Sequence[str]) -> str:
    """Return the one arm whose name can only mean that it has no memory, or else ask."""
    words = [WORD.findall(normalize(arm)) for arm in arms]
    shared = set(words[0]).intersection(*words)
    whole = [" ".join(own) for own in words]
    # What sets `baseline acc` apart from `memory acc` is the word that they don't share.
    apart = [" ".join(word for word in own if word not in shared) for own in words]
    names = whole if any(map(NO_MEMORY.fullmatch, whole)) else apart
    found = [arm for arm, name in zip(arms, names, strict=True) if NO_MEMORY.fullmatch(name)]
    if len(found) == 1:
        return found[0]
    listed = ", ".join(map(quoted, arms[:MAX_ARMS]))
    raise TableError(f"which arm is the baseline? Pass --baseline with one of the arms: {listed}.")
