"""Secrets travel beside the other settings, which hold masks. JSON, and so every file, leaves them out."""

import json
from typing import Any, ClassVar

from pydantic import (
    JsonValue,
    SerializationInfo,
    SerializerFunctionWrapHandler,
    model_serializer,
    model_validator,
)

from fieldlift.errors import InputError
from fieldlift.privacy.recognising import MASK
from fieldlift.privacy.secrets import masked
from fieldlift.settings import ALL_COMMANDS, Settings, setting

# The settings that pass on whatever a user puts in them, each with the flag that gives it a secret.
OPEN_TABLES = {"env_args": "--env-secret", "request": "--request", "vllm": "--vllm"}


class SecretSettings(Settings):
    heading: ClassVar[str] = "Tasks"

    env_secrets: dict[str, JsonValue] = setting(
        {},
        "As --env-arg, for a secret such as a password. It is not recorded.",
        (*ALL_COMMANDS, "parity", "check"),
        flag="--env-secret",
        binding=False,
        repr=False,
    )
    # The real value of each entry that has a mask, by TABLE.NAME, or by PLUGIN.NAME for an arm's parameter.
    secrets: dict[str, JsonValue] = setting({}, binding=False, repr=False)

    @model_validator(mode="before")
    @classmethod
    def _set_secrets_apart(cls, given: Any) -> Any:
        tables = ("secrets", "env_secrets", *OPEN_TABLES)
        if not (isinstance(given, dict) and all(isinstance(given.get(name, {}), dict) for name in tables)):
            return given
        settings = dict(given)
        marked = settings.pop("env_secrets", {})
        if marked:
            settings["env_args"] = {**settings.get("env_args", {}), **marked}
        for table in OPEN_TABLES.keys() & settings.keys():
            entries = settings[table] = dict(settings[table])
            for name, value in entries.items():
                entries[name] = masked(name, value, is_marked=table == "env_args" and name in marked)
                if entries[name] != value and has_mask(entries[name]):
                    settings["secrets"] = {**settings.get("secrets", {}), f"{table}.{name}": value}
        return settings

    @model_serializer(mode="wrap")
    def _leave_secrets_out(self, serialize: SerializerFunctionWrapHandler, info: SerializationInfo) -> Any:
        settings = serialize(self)
        if info.mode_is_json():
            settings.pop("secrets", None)
            settings.pop("env_secrets", None)
        return settings

    def revealed(self, table: str) -> dict[str, Any]:
        """Return one of the `OPEN_TABLES` with its secrets, for the code that needs them."""
        entries = dict(getattr(self, table))
        for name, value in entries.items():
            if has_mask(value):
                flag = OPEN_TABLES[table] if value == MASK or table != "env_args" else "--env-arg"
                entries[name] = self.secret(f"{table}.{name}", f"{flag} {name}=VALUE")
                masked(name, entries[name], value == MASK)  # A worker thereby learns what to scrub.
        return entries

    def secret(self, key: str, how_to_give: str) -> Any:
        if key not in self.secrets:
            raise InputError(f"A run does not record the secret in {key}. Give it again: {how_to_give}.")
        return self.secrets[key]


def has_mask(value: object) -> bool:
    return MASK in json.dumps(value, default=str)
