"""The built-in environments. A new one is a folder with a subclass of Configured, and one line here.

`fieldlift list` shows the first line of each class's docstring.
"""

from collections.abc import Mapping
from pkgutil import resolve_name
from typing import Any

from fieldlift.envs.plugin import PluginEnv
from fieldlift.envs.profile import Profile
from fieldlift.envs.protocols import Configured
from fieldlift.envs.settings import DEFAULT_ENV

_CLASSES = {
    "delivery": "fieldlift.envs.delivery.worlds:AnyDelivery",
    "trading": "fieldlift.envs.trading.environment:Trading",
    "triage": "fieldlift.envs.triage.environment:Triage",
    "twc": "fieldlift.envs.games.twc.environment:Twc",
    "alfworld": "fieldlift.envs.games.alfworld.environment:Alfworld",
    "bfcl": "fieldlift.envs.bfcl.environment:Bfcl",
    "inspect": "fieldlift.envs.inspect_tasks.environment:Inspect",
    "qa": "fieldlift.envs.questions.qa:QA",
    "reasoning-gym": "fieldlift.envs.questions.generated:ReasoningGym",
    "locomo": "fieldlift.envs.conversations.environment:Locomo",
    "longmemeval": "fieldlift.envs.conversations.environment:LongMemEval",
}
ENVIRONMENTS: dict[str, type[Configured]] = {name: resolve_name(path) for name, path in _CLASSES.items()}


def environment_class(name: str) -> type[Configured]:
    return ENVIRONMENTS.get(name, PluginEnv)


def profile_for(values: Mapping[str, Any]) -> Profile:
    """Return the profile for settings that may be incomplete. Those that are absent have their defaults."""
    kind = environment_class(values.get("env", DEFAULT_ENV))
    known = {name: values[name] for name in kind.Settings.model_fields if name in values}
    return kind.profile(kind.Settings.model_construct(**known))
