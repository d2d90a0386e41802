"""Recognise a secret by the name that it is given under, or by its form.

A run is not bound to its secrets, so an ordinary setting must not be taken for one.
"""

import re

MASK = "<redacted>"

SECRET_WORDS = re.compile(
    r"\w*(password|passwd|passphrase|secret|credential)s?|creds|pwd|auth|authorization|bearer|cookie|jwt"
    r"|(api|access|auth|secret|private)keys?"
)
# After one of these words, `key` and `pass` name a secret. After another, as in sort_key, the value decides.
SECRET_KINDS = re.compile(
    r"api|access|account|admin|app|auth|client|consumer|db|encryption|licen[cs]e|master|private|secret"
    r"|service|signing|ssh|subscription|anthropic|azure|cohere|gemini|google|hf|openai|openrouter|wandb"
)
# After one of these words, `token` is a piece of text.
TEXT_TOKENS = re.compile(
    r"bos|eos|eot|pad|unk|sep|cls|mask|stop|start|end|begin|special|first|last|next|max|min|per|by|answer"
    r"|action|think|thinking|image|split|separator|target|success|done|prefix|suffix"
)
DOUBTFUL_WORDS = ("key", "keys", "pass", "pw", "pat", "sig", "signature", "session")
WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
LONG_RUN = re.compile(r"[A-Za-z0-9]{12,}")
SHORTEST_NUMBER = 6  # digits. A shorter number, as in secret=42, is part of a task.

# These are secrets under any name. Each pattern has the secret as its only group.
FORMS = (
    re.compile(r"://[^\s/:@]*:([^\s/]+)@"),  # a password in a URL
    re.compile(r"://([\w-]{16,})@"),  # a token in place of a URL's user
    re.compile(r"://(?:hooks\.[\w.-]+|[\w./-]+/webhooks?)/([\w/-]{16,})"),  # a webhook's path
    re.compile(r"\b(?:Bearer|Basic) ((?=\S*[\d=_-])[\w.~+/=-]{8,})"),
    re.compile(
        r"(?<![\w-])((?:sk-|hf_|gh[pousr]_|github_pat_|glpat-|xox[abp]-|AIza)(?=[\w-]*[\dA-Z])[\w-]{20,})"
    ),
)
# NAME=VALUE inside a text, as in a URL's query or a database's connection string.
PAIR = re.compile(r"(?<![\w.-])([A-Za-z][\w.-]*)=(?=([^\s&;,'\"#]+))")
FLAG = re.compile(r"(?<!\S)--([A-Za-z][\w-]*)[= ]['\"]?(?=([^\s'\"-][^\s'\"]*))")  # in a command line


def is_secret(name: str, value: object) -> bool:
    """Whether the whole of a value is a secret, given its name."""
    if value is None or isinstance(value, bool | float) or value in ("", "null", "none"):
        return False
    if isinstance(value, int) and len(str(value)) < SHORTEST_NUMBER:
        return False
    words = [word.lower() for word in WORD.findall(name)]
    kind, last = ["", "", *words][-2:]
    if last.endswith("token"):
        return not TEXT_TOKENS.fullmatch(last.removesuffix("token") or kind)
    if SECRET_WORDS.fullmatch(last) or (last in DOUBTFUL_WORDS and SECRET_KINDS.fullmatch(kind)):
        return True
    hints = (word in (*DOUBTFUL_WORDS, "token", "tokens") or SECRET_WORDS.fullmatch(word) for word in words)
    return any(hints) and _looks_random(value)


def secrets_in(text: str) -> list[tuple[int, int]]:
    """Return where each secret that a text holds begins and ends."""
    spans = [match.span(1) for form in FORMS for match in form.finditer(text)]
    for match in [*PAIR.finditer(text), *FLAG.finditer(text)]:
        name, value = match.groups()
        if is_secret(name, int(value) if value.isdecimal() else value):
            spans.append(match.span(2))
    return [(start, end) for start, end in spans if MASK not in text[start:end]]


def _looks_random(value: object) -> bool:
    runs = LONG_RUN.findall(value) if isinstance(value, str) else []
    return any(not run.isalpha() and not run.isdecimal() for run in runs)
