"""Gather a command's settings from its config file and its flags."""

from collections.abc import Mapping
from typing import Any

from fieldlift.config.loading import merge_settings, read_settings
from fieldlift.runs.migrate import migrated_config


def command_settings(source: str | None, given: Mapping[str, Any]) -> dict[str, Any]:
    """Return the settings of a preset or a file, overridden by the given ones."""
    in_file = migrated_config(read_settings(source)) if source else {}
    return merge_settings(in_file, given)
