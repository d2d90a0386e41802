"""Take the secrets out of arms as a user types them, since an arm's name is also a folder's name."""

import re

from fieldlift.errors import InputError
from fieldlift.plugins import PREFIX
from fieldlift.privacy.secrets import masked

REDACTED = "_redacted_"  # the mask, in the characters that an arm's name allows
ARM = re.compile(r"[^,@]+")
# A colon may join parameters, but it may also be part of a secret.
PARAMETER = re.compile(r"([+:]\s*)(\w+)=((?:(?!:\w+=)[^+])+)")


def secret_key(kind_name: str, parameter: str) -> str:
    return f"{PREFIX}{kind_name.removeprefix(PREFIX)}.{parameter}".lower()


def split_secrets(arms: str) -> tuple[str, dict[str, str]]:
    """Return a list of arms with a mask in place of each secret, and the secrets by `secret_key`."""
    secrets: dict[str, str] = {}

    def mask(match: re.Match[str]) -> str:
        joint, name, value = match[1], match[2], match[3].strip()
        as_read = int(value) if value.isdecimal() else value
        if value == REDACTED or masked(name, as_read) == as_read:
            return match[0]
        kind_name = PARAMETER.sub("", match.string).strip()
        if secrets.setdefault(secret_key(kind_name, name), value) != value:
            raise InputError(f"Two arms of {kind_name} give different secrets as {name}. Give both the same.")
        return f"{joint}{name}={REDACTED}"

    return ARM.sub(lambda arm: PARAMETER.sub(mask, arm[0]), arms), secrets
