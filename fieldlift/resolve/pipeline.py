"""The steps of resolving a config, in order."""

from collections.abc import Iterator
from platform import python_version

from fieldlift.config.model_settings import (
    EXACT_MARGINS,
    KEY_VARIABLE,
    WRITER_KEY_VARIABLE,
    ModelSettings,
)
from fieldlift.errors import InputError
from fieldlift.executors.child import in_child
from fieldlift.models.base import Tokenizer
from fieldlift.models.encoding import Encoder
from fieldlift.models.hardware import processor
from fieldlift.models.registry import backend_for, check_engine_name, load_tokenizer
from fieldlift.models.separate_writer import use_writer_key
from fieldlift.models.server.chat import as_sent
from fieldlift.resolve import inputs
from fieldlift.resolve.agent import resolve_limits, resolve_prompt
from fieldlift.resolve.constraints import resolve_constraints
from fieldlift.resolve.context_length import check_context
from fieldlift.resolve.donors import check_donors
from fieldlift.resolve.embedder import resolve_embedder
from fieldlift.resolve.local_model import resolve_local_model
from fieldlift.resolve.resolved import Resolved
from fieldlift.resolve.server import resolve_server
from fieldlift.resolve.simulators import fit_window
from fieldlift.resolve.template import check_template
from fieldlift.version import __version__


def resolve(resolved: Resolved, dry_run: bool) -> Iterator[Resolved]:
    """Run this in a child process, because inspecting a GPU holds some of its memory until exit."""
    resolved.machine = {"fieldlift": __version__, "python": python_version(), "processor": processor()}
    (resolved,) = with_data(resolved)
    inputs.pin_plugins(resolved)
    resolved.pick_defaults(**resolved.config.env_class.picks)
    resolved.report_notes += resolved.config.env_class.report_notes(resolved.config)
    inputs.note_omitted_controls(resolved)
    inputs.fit_tasks(resolved)
    check_donors(resolved)
    fit_window(resolved)
    resolve_prompt(resolved)
    _resolve_writer(resolved, dry_run)
    tokenizer = _resolve_model(resolved, dry_run)
    inputs.fit_slots(resolved)
    resolve_limits(resolved)
    if resolved.config.writes and not resolved.config.writer:
        resolve_constraints(resolved, tokenizer, dry_run)
    resolve_embedder(resolved)
    check_context(resolved, tokenizer)
    first = Encoder(tokenizer, resolved.config.context).encode(resolved.first_request())
    chat = resolved.config.server_api == "chat"
    resolved.first_prompt = as_sent(first.request.prompt) if chat else first.text
    yield resolved


def with_data(resolved: Resolved) -> Iterator[Resolved]:
    """Check the engine names and read the user's files. With --ray, the later steps run on a node."""
    check_engine_name(resolved.config.engine)
    if resolved.config.writer:
        check_engine_name(resolved.config.writer.engine, "writer.engine")
    inputs.read_data(resolved)
    inputs.read_writer_prompts(resolved)
    yield resolved


def _resolve_model(resolved: Resolved, dry_run: bool) -> Tokenizer:
    backend_for(resolved.config).check_settings()
    if resolved.config.scripted:
        resolved.pick(engine="scripted", device="cpu", dtype="float32")
        return load_tokenizer(resolved.config)
    tokenizer = (resolve_server if resolved.config.served else resolve_local_model)(resolved, dry_run)
    if resolved.config.exact and resolved.config.exact_margin is None:
        resolved.pick(exact_margin=EXACT_MARGINS[resolved.config.dtype])
    return check_template(resolved, tokenizer)


def _resolve_writer(resolved: Resolved, dry_run: bool) -> None:
    config = resolved.config
    if config.writer is None:
        return
    if not config.writes:
        raise InputError("No arm here has a model write its memory. Drop --writer-model, or add such an arm.")
    share = config.writer_share if config.writer.checkable and not config.writer.served else 0
    try:
        asked = Resolved(config.for_writer(), share=share)
        if not resolved.unset("writer_constraints"):
            asked.pick(writer_constraints=config.writer_constraints)
        (writer,) = in_child(_as_writer, asked, dry_run, log=None)
    except InputError as error:
        message = str(error).replace(KEY_VARIABLE, WRITER_KEY_VARIABLE)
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


def _as_writer(resolved: Resolved, dry_run: bool) -> Iterator[Resolved]:
    use_writer_key()
    resolve_constraints(resolved, _resolve_model(resolved, dry_run), dry_run)
    if (config := resolved.config).max_new_tokens >= config.context:
        raise InputError(
            f"A reply of {config.max_new_tokens:,} tokens can't fit in a context of {config.context:,}. "
            "Lower --writer-tokens, or raise the writer's context."
        )
    yield resolved
