"""Which roles share one loaded model, and how the models that run here divide the device's memory."""

from collections.abc import Mapping
from dataclasses import dataclass

from fieldlift.config.model_settings import SAMPLER_SETTINGS, ModelSettings
from fieldlift.config.roles import RoleSettings
from fieldlift.errors import InputError
from fieldlift.records import ACTOR

# These differ from one request to the next, or concern only parity. One loaded model can serve any of them.
PER_REQUEST = {"decode", "temperature", "max_new_tokens", "tool_format", *SAMPLER_SETTINGS}
ABOUT_THE_RUN = {"parity", "early_parity", "exact", "exact_margin", "trust_remote_code", "secrets"}


@dataclass(frozen=True)
class Host:
    """One loaded model, or one connection to a server."""

    roles: tuple[str, ...]  # It is loaded with the settings of the first.
    share: float = 0.0  # of the device's memory
    takes_rest: bool = False  # It is loaded last, so it needs no limit.


def hosts_of(config: RoleSettings, tables: Mapping[str, ModelSettings] | None = None) -> list[Host]:
    """Return the hosts in the order in which they load, which ends with the agent's.

    Only the agent and the roles that have a table are listed. `tables` replaces the config's.
    """
    models = {ACTOR: config, **(tables or config.separate_models)}
    groups: dict[str, list[str]] = {}
    for role, model in models.items():
        # Each role has its own key, so roles never share a connection.
        groups.setdefault(_loading_settings(model) if model.local else role, []).append(role)
    own, *others = map(tuple, groups.values())
    hosts = [Host(roles) for roles in others if not models[roles[0]].local]
    undecided = []
    local = [roles for roles in others if models[roles[0]].local]
    for roles in local:
        share = max(getattr(config, f"{role}_share") or 0 for role in roles)
        if share:
            hosts.append(Host(roles, share))
        else:
            undecided.append(roles)
    if config.local:
        undecided.append(own)
    left = 1 - sum(host.share for host in hosts)
    if left <= 0:
        flags = " or ".join(f"--{host.roles[0]}-share" for host in hosts if host.share)
        raise InputError(f"The models' shares of the memory add up to {1 - left:.0%}. Lower {flags}.")
    hosts += [Host(roles, left / len(undecided), roles == undecided[-1]) for roles in undecided]
    return hosts if config.local else [*hosts, Host(own)]


def roles_on_own_engine(config: RoleSettings) -> list[str]:
    """Return the other roles that the agent's engine answers."""
    sharing = hosts_of(config)[-1].roles
    return [role for role in config.roles if role in sharing or role not in config.separate_models]


def _loading_settings(model: ModelSettings) -> str:
    names = ModelSettings.model_fields.keys() - PER_REQUEST - ABOUT_THE_RUN
    return repr([getattr(model, name) for name in sorted(names)])
