"""Mask the secrets in a setting, and remember them, so that they can be scrubbed from any text."""

import json
import os
import re
import shlex
from collections.abc import Iterable, Iterator
from typing import Any
from urllib.parse import quote, quote_plus, unquote

from fieldlift.privacy.recognising import MASK, is_secret, secrets_in

SHORT = 6  # A secret with fewer characters is found only where it stands as a value.
LONG = 12  # With this many characters, even a word in lower case does not occur by chance.

_known: dict[str, str] = {}  # each way of writing a secret of this command, with the secret's name


def masked(name: str, value: Any, is_marked: bool = False) -> Any:
    """Return a JSON value with a mask in place of each secret. If `is_marked`, all of it is secret."""
    is_marked = is_marked or is_secret(name, value)
    if isinstance(value, dict):
        return {key: masked(str(key), inner, is_marked) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return [masked(name, inner, is_marked) for inner in value]
    if value is None or isinstance(value, bool) or value in ("", MASK):
        return value
    if is_marked:
        remember(name, str(value))
        return MASK
    return _masked_text(name, value) if isinstance(value, str) else value


def remember(name: str, secret: str) -> None:
    """A secret such as `Bearer abc` is also remembered by its part, since a library may print only that."""
    for text in (secret, *(secret[start:end] for start, end in secrets_in(secret))):
        _known.update(dict.fromkeys(_spellings(text), name))


def forget() -> None:
    _known.clear()


def scrubbed(text: str) -> str:
    """Return a text without the secrets that were given, or those in environment variables."""
    for secret in sorted([*_known, *_in_environment()], key=len, reverse=True):
        if len(secret) >= SHORT:
            text = text.replace(secret, MASK)
        elif secret in text:
            text = re.sub(rf"(?<=[=:'\"]){re.escape(secret)}(?!\w)", MASK, text)
    return text


def command_line(words: Iterable[str]) -> str:
    """Join a command's words, without its secrets. They may include one that a later flag overrides."""
    return shlex.join(_masked_text("the command", scrubbed(word)) for word in words)


def secret_named_in(data: bytes) -> str | None:
    """Return the name of a given secret that these bytes hold, unless it could be there by chance."""
    for secret, name in list(_known.items()):
        if _is_distinctive(secret) and secret.encode(errors="replace") in data:
            return name
    return None


def _masked_text(name: str, text: str) -> str:
    parts, done = [], 0
    for start, end in sorted(secrets_in(text)):
        remember(name, text[start:end])
        if start >= done:
            parts += [text[done:start], MASK]
        done = max(done, end)
    return "".join([*parts, text[done:]])


def _spellings(secret: str) -> set[str]:
    """Return a secret as it is, and as JSON, Python and URLs write it. A log is read a line at a time."""
    valid = secret.encode(errors="replace")
    escaped = {json.dumps(secret)[1:-1], repr(secret)[1:-1], quote(valid, safe=""), quote_plus(valid)}
    return {secret, unquote(secret), *escaped, *map(str.strip, secret.splitlines())} - {""}


def _in_environment() -> Iterator[str]:
    for name in list(os.environ):
        if re.search(r"KEY|TOKEN|SECRET|PASS", name, re.IGNORECASE):
            value = os.environ.get(name, "").strip()
            if is_secret(name, value) and _is_distinctive(value):
                yield value


def _is_distinctive(secret: str) -> bool:
    is_ordinary = secret.isdecimal() or (secret.isalpha() and secret[1:].islower())
    return len(secret) >= (LONG if is_ordinary else SHORT)
