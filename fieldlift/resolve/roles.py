"""Resolve the roles other than the agent's: who may be asked, with which limits, and on which model."""

from collections.abc import Iterator
from dataclasses import replace

from fieldlift.config.hosts import Host, hosts_of
from fieldlift.config.model_settings import ModelSettings
from fieldlift.config.roles import (
    ENVIRONMENT_ROLES,
    ROLE_TEMPERATURE,
    ROLE_TOKENS,
    errors_of,
    needs_real_model,
    settings_of,
)
from fieldlift.errors import InputError
from fieldlift.executors.child import in_child
from fieldlift.models.own_process import use_key_of
from fieldlift.records import ACTOR, JUDGE, WRITER
from fieldlift.resolve.constraints import resolve_constraints
from fieldlift.resolve.limits import THOUGHT
from fieldlift.resolve.model import resolve_model
from fieldlift.resolve.offline import assume_model
from fieldlift.resolve.resolved import Resolved
from fieldlift.settings import flag_name


def take_judge_defaults(resolved: Resolved) -> None:
    """A benchmark whose own metric needs a judge uses one, if the run has a language model for that."""
    config = resolved.config
    if not config.model_for(JUDGE).scripted:
        resolved.pick_defaults(**config.profile.judge_defaults)


def check_roles(resolved: Resolved) -> None:
    """Refuse a role's settings where nothing could use them, and a role that nothing could play."""
    config = resolved.config
    asked = config.env_class.roles(config)
    if config.writer and not config.writes:
        raise InputError("No arm here has a model write its memory. Drop --writer-model, or add such an arm.")
    for role, about in ENVIRONMENT_ROLES.items():
        model = config.separate_models.get(role)
        given = config.changed(*settings_of(role))
        if given and role not in asked:
            flag = flag_name(f"{role}_model" if model else given[0])
            remedy = "give an environment or a scorer of your own a parameter called `bridge`"
            if role == JUDGE:
                remedy = f"choose the scorer called judge if the environment takes one, or {remedy}"
            raise InputError(
                f"With these settings, nothing in --env {config.env} asks a {about.title}. Drop {flag}, or "
                f"{remedy}."
            )
        if given and config.model_for(role).scripted:
            raise needs_real_model(config.model_for(role).model, [role])
        if f"{role}_share" in given and not (model and model.local):
            raise InputError(f"--{role}-share is for a --{role}-model that runs on this machine. Drop it.")
    if not asked or resolved.placeholders:
        return
    if config.scripted and config.separate_models.keys().isdisjoint(asked) and not config.owns_loop:
        raise needs_real_model(config.model, asked)
    if config.exact or config.parity == "identical":
        flag = "--exact" if config.exact else "--parity identical"
        raise InputError(
            f"--env {config.env} may ask a model for text, which is at best 'equivalent'. Drop {flag}."
        )


def resolve_separate_models(resolved: Resolved) -> None:
    """These come before the agent's model, which gets the memory that they leave."""
    each = {role: _unresolved(resolved, role) for role in resolved.config.separate_models}
    hosts = hosts_of(resolved.config, {role: separate.config for role, separate in each.items()})
    for host in hosts:
        separate_roles = [role for role in host.roles if role != ACTOR]
        for role in separate_roles:
            each[role].share = host.share
            _adopt(resolved, role, _resolve_separate(resolved, role, each[role]))
        if not resolved.offline:
            resolved.notes += _describe_sharing(host)
    resolved.share = hosts[-1].share


def _unresolved(resolved: Resolved, role: str) -> Resolved:
    config = resolved.config
    separate = Resolved(config.for_role(role), dry_run=resolved.dry_run)
    if role == WRITER:
        if not resolved.unset("writer_constraints"):
            separate.pick(writer_constraints=config.writer_constraints)
        return separate
    if not resolved.unset("context"):
        separate.pick_defaults(context=config.context)  # It reads much the same text as the agent.
    if getattr(config, f"{role}_tokens") is None:
        separate.pick(max_new_tokens=_usual_limit(separate.config.context))
    return separate


def _usual_limit(context: int) -> int:
    return max(1, min(ROLE_TOKENS, context // 4))


def _resolve_separate(resolved: Resolved, role: str, separate: Resolved) -> Resolved:
    if resolved.all_played and separate.config.engine == "server":
        return separate  # It won't be asked again, so its server may be gone.
    with errors_of(role):
        if resolved.offline:
            assume_model(separate)
            resolved.tokenizers[role] = separate.tokenizer
        else:
            (separate,) = in_child(_in_role, separate, role, log=None)
        _check_room(separate.config, role)
    return separate


def _in_role(separate: Resolved, role: str) -> Iterator[Resolved]:
    use_key_of(role)
    resolve_model(separate)
    if role == WRITER:
        resolve_constraints(separate)
    yield replace(separate, tokenizers={})


def _check_room(model: ModelSettings, role: str) -> None:
    if model.max_new_tokens >= model.context:
        raise InputError(
            f"A reply of {model.max_new_tokens:,} tokens can't fit in a context of {model.context:,}. "
            f"Lower --{role}-tokens, or raise the {role}'s context."
        )


def _adopt(resolved: Resolved, role: str, separate: Resolved) -> None:
    model = separate.config
    if role in ENVIRONMENT_ROLES:
        if model.served and separate.may_change("context") and not separate.listed_context:
            resolved.unknown_contexts.append(role)
        # Otherwise the table's values would be taken for the user's own choices.
        for_thought = THOUGHT.within(model.context) if model.thinking else 0
        _pick_sampling(resolved, role, max(model.max_new_tokens, for_thought))
    resolved.pick(**{role: model.model_dump(include=set(ModelSettings.model_fields))})
    if model.writer_constraints:
        resolved.pick(writer_constraints=model.writer_constraints)
    name = role.capitalize()
    resolved.notes += [f"{name}: {note}" for note in separate.notes]
    resolved.report_notes += [f"{name}: {note}" for note in separate.report_notes]
    resolved.report_warnings += [f"{name}: {warning}" for warning in separate.report_warnings]


def _pick_sampling(resolved: Resolved, role: str, tokens: int) -> None:
    usual = {f"{role}_temperature": ROLE_TEMPERATURE, f"{role}_tokens": tokens}
    resolved.pick(**{name: usual[name] for name in usual if getattr(resolved.config, name) is None})


def _describe_sharing(host: Host) -> Iterator[str]:
    first = host.roles[0]
    if len(host.roles) > 1:
        names = " and the ".join("agent" if role == ACTOR else role for role in host.roles)
        yield f"The {names} share one loaded model."
    if first != ACTOR and 0 < host.share < 1:
        yield f"The {first} has {host.share:.0%} of the memory (--{first}-share)."


def _follow_agents_context(resolved: Resolved) -> None:
    """A user or a judge reads the agent's replies, so it needs as much room as was chosen for the agent."""
    for role in resolved.unknown_contexts:
        model = resolved.config.separate_models[role]
        context = max(model.context, resolved.config.context)
        resolved.pick(**{role: model.model_dump() | {"context": context}})


def resolve_own_roles(resolved: Resolved) -> None:
    """Set the limits of the roles that the run's own model plays."""
    _follow_agents_context(resolved)
    config = resolved.config
    for role in config.env_class.roles(config):
        if role not in config.separate_models and not config.scripted:
            # A model that needs more for the agent's reasoning needs it in this role too.
            _pick_sampling(resolved, role, max(_usual_limit(config.context), config.max_new_tokens))
            _check_room(resolved.config.for_role(role), role)
    if config.writes and not config.writer and not resolved.offline:
        resolve_constraints(resolved)
