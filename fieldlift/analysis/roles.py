"""What a simulated user and a judge were asked. Their calls are no part of any arm's cost."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import asdict

from fieldlift.config.config import Config
from fieldlift.config.roles import ENVIRONMENT_ROLES
from fieldlift.field.arms.arm import Arm
from fieldlift.runs.folder import RunFolder

# For each role that was asked and each arm, the sums of the fields of RoleAudit.
Usage = dict[str, dict[Arm, Counter[str]]]


def role_usage(folder: RunFolder, config: Config) -> Usage:
    """Count every logged task, even one that is left out of the results, since its calls were paid for."""
    if ENVIRONMENT_ROLES.keys().isdisjoint(config.roles):
        return {}
    usage: Usage = {role: defaultdict(Counter) for role in ENVIRONMENT_ROLES}
    for id in config.streams:
        for episode in folder.episodes(id):
            for role, audit in episode.roles.items():
                usage[role][id.arm].update(asdict(audit))
    return {role: dict(by_arm) for role, by_arm in usage.items() if by_arm}


def mixed_role_models(configs: Iterable[tuple[Config, Iterable[str]]]) -> Iterator[str]:
    """Warn where runs on one environment faced different models. Each config comes with the roles asked."""
    models: dict[tuple[str, str], set[str]] = defaultdict(set)
    for config, roles in configs:
        for role in roles:
            models[config.env, role].add(config.model_for(role).full_name)
    for (env, role), names in models.items():
        if len(names) > 1:
            yield (
                f"On {env}, the {ENVIRONMENT_ROLES[role].title} differs between runs "
                f"({', '.join(sorted(names))}). Each lift is valid, but a difference between runs may be due "
                f"to the {role}. To compare agents, give them all one --{role}-model."
            )
