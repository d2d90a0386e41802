"""Resolve the models of the roles other than the agent's."""

from collections.abc import Iterator
from dataclasses import replace

from fieldlift.config.model_settings import KEY_VARIABLE, ModelSettings
from fieldlift.config.roles import key_variable
from fieldlift.errors import InputError
from fieldlift.executors.child import in_child
from fieldlift.models.separate_writer import use_writer_key
from fieldlift.resolve.constraints import resolve_constraints
from fieldlift.resolve.model import resolve_model
from fieldlift.resolve.offline import assume_model
from fieldlift.resolve.resolved import Resolved


def resolve_roles(resolved: Resolved) -> None:
    config = resolved.config
    if config.writer is None:
        return
    if not config.writes:
        raise InputError("No arm here has a model write its memory. Drop --writer-model, or add such an arm.")
    is_local = config.writer.checkable and not config.writer.served
    share = config.writer_share if is_local and not resolved.offline else 0
    try:
        writer = Resolved(config.for_role("writer"), dry_run=resolved.dry_run, share=share)
        if not resolved.unset("writer_constraints"):
            writer.pick(writer_constraints=config.writer_constraints)
        if resolved.offline:
            assume_model(writer)
            resolved.tokenizers["writer"] = writer.tokenizer
        else:
            (writer,) = in_child(_as_writer, writer, log=None)
    except InputError as error:
        message = str(error).replace(KEY_VARIABLE, key_variable("writer"))
        raise type(error)(f"For the writer (set by --writer-* and the table [writer]): {message}") from None
    resolved.pick(writer=writer.config.model_dump(include=set(ModelSettings.model_fields)))
    if writer.config.writer_constraints:
        resolved.pick(writer_constraints=writer.config.writer_constraints)
    resolved.share -= share
    if share:
        resolved.notes.append(f"The writer has {share:.0%} of the memory (--writer-share).")
    resolved.notes += [f"Writer: {note}" for note in writer.notes]
    resolved.report_notes += [f"Writer: {note}" for note in writer.report_notes]
    resolved.report_warnings += [f"Writer: {warning}" for warning in writer.report_warnings]


def resolve_own_constraints(resolved: Resolved) -> None:
    if resolved.config.writes and not resolved.config.writer:
        resolve_constraints(resolved)


def _as_writer(resolved: Resolved) -> Iterator[Resolved]:
    use_writer_key()
    resolve_model(resolved)
    resolve_constraints(resolved)
    config = resolved.config
    if config.max_new_tokens >= config.context:
        raise InputError(
            f"A reply of {config.max_new_tokens:,} tokens can't fit in a context of {config.context:,}. "
            "Lower --writer-tokens, or raise the writer's context."
        )
    yield replace(resolved, tokenizers={})
