"""Resolve a served model: choose its tokenizer, and find out whether the server can score token ids."""

from contextlib import suppress
from pathlib import Path

from fieldlift.config.model_settings import KEY_VARIABLE
from fieldlift.errors import FieldliftError, InputError
from fieldlift.models.base import Query, Tokenizer
from fieldlift.models.checkpoints.weights import find_tokenizer_revision, located
from fieldlift.models.registry import load_tokenizer
from fieldlift.models.server.answers import UNNUMBERED
from fieldlift.models.server.client import describe_dropped
from fieldlift.models.server.connection import Connection
from fieldlift.models.server.failures import NO_ANSWER, RATE_LIMITED, Outage, ServerError, Unreachable
from fieldlift.models.server.tokens import ServerEngine
from fieldlift.resolve.chat_probe import ChatProbe
from fieldlift.resolve.limits import THOUGHT, fit_context, make_room
from fieldlift.resolve.resolved import Resolved

PROBE = "The courier left a parcel at the gate, and took the lift."
NOT_OFFERED = (200, 400, 404, 405, 422, 501, UNNUMBERED)  # Here, 200 is an answer that lacks the scores.
CHAT_TOKENS = 1024  # Hidden reasoning counts towards this limit.
CHAT_WINDOW = 4  # It is small because the replies for unfinished tasks are paid for again after a stop.


def resolve_server(resolved: Resolved) -> Tokenizer:
    resolved.pick(engine="server")
    resolved.machine["server"] = str(resolved.config.base_url)
    pin_tokenizer(resolved)
    tokenizer = load_tokenizer(resolved.config)
    with resolved.tolerating():
        try:
            _pick_api(resolved, tokenizer)
        except ServerError as error:
            raise start_error(error) from None
    return tokenizer


def start_error(error: ServerError) -> FieldliftError:
    """A server that is only busy, or has no quota left, is not bad input."""
    if error.status == RATE_LIMITED or (error.transient and error.status not in (NO_ANSWER, UNNUMBERED)):
        return error
    advice = f"Put the key in {KEY_VARIABLE}" if error.status in (401, 403) else "Check --base-url"
    kind = Unreachable if isinstance(error, Outage) else InputError
    return kind(
        f"{error.cause} {advice}, and check --model. `--request NAME=null` leaves out a field that the "
        "server refuses."
    )


def pin_tokenizer(resolved: Resolved) -> None:
    if resolved.config.weights:
        resolved.update(weights=located(resolved.config.weights))
    config = resolved.config
    if config.tokenizer is None and config.server_api == "chat":
        return
    if name := config.tokenizer or config.weights:
        revision = find_tokenizer_revision(located(name), config.tokenizer_revision)
        resolved.pick(tokenizer=located(name), tokenizer_revision=revision)
    elif "/" in config.model or Path(config.model).is_dir():
        # The served name is often also the model's name on the hub, or its path on this machine.
        with suppress(InputError, OSError, ValueError):
            name = located(config.model)
            found = {"tokenizer": name, "tokenizer_revision": find_tokenizer_revision(name)}
            load_tokenizer(config.model_copy(update=found))
            resolved.pick(**found)


def _pick_api(resolved: Resolved, tokenizer: Tokenizer) -> None:
    _fit_listed_context(resolved)
    config = resolved.config
    server = ServerEngine(config, tokenizer.stop_ids, probing=True)
    if config.server_api == "chat":
        obstacle = "--server-api is chat"
    elif config.tokenizer is None:
        obstacle = f"no tokenizer is known for {config.model} (--tokenizer names one)"
    elif resolved.all_played:  # The server won't be asked again, so it may be gone.
        obstacle = ""
    else:
        obstacle = _why_no_scores(server, tokenizer, config.tokenizer)
    if not obstacle:
        if config.dropped_fields:
            raise InputError("dropped_fields is for a chat endpoint. Drop it, or use --server-api chat.")
        resolved.pick(server_api="tokens")
        resolved.pick(**server.identity.new_pins())
        if not resolved.all_played:
            resolved.notes.append("The server accepts token ids and returns scores.")
        return
    needs_scores = {
        "--server-api tokens": config.server_api == "tokens",
        "--decode choose": config.decode == "choose" and not resolved.unset("decode"),
        "--weights": config.weights,
        "--thinking": config.thinking and config.server_api != "chat",
    }
    if flag := next((flag for flag, given in needs_scores.items() if given), None):
        raise InputError(
            f"{flag} needs a server that scores token ids, but {obstacle}. Without it, a new run uses the "
            "server's chat endpoint."
        )
    use_chat(resolved)
    if config.server_api != "chat":
        resolved.notes.append(f"Chose the chat endpoint and --decode generate, since {obstacle}.")
    if resolved.listed_context:
        make_room(resolved, THOUGHT)  # The server decides whether its model thinks, and may hide that.
    if not resolved.all_played:
        ChatProbe(resolved).run()
    resolved.notes += describe_dropped(resolved.config)


def _fit_listed_context(resolved: Resolved) -> None:
    if resolved.may_change("context"):
        resolved.listed_context = Connection(resolved.config).listed_context(resolved.config.model)
    if resolved.listed_context:
        fit_context(resolved, is_fast=True, window=resolved.listed_context)


def _why_no_scores(engine: ServerEngine, tokenizer: Tokenizer, name: str) -> str:
    ids = tokenizer.encode(PROBE)
    try:
        engine.score_one(Query(ids, tuple(sorted(set(ids)))))
        echoed = engine.echo(ids)
    except ServerError as error:
        if error.status not in NOT_OFFERED:
            raise
        return f"the server gives no scores for token ids ({error.cause.rstrip('.')})"
    if PROBE not in echoed:
        raise InputError(
            f"The server reads the token ids of {name} as {echoed!r}, not as {PROBE!r}. Give the served "
            "model's own --tokenizer, or use --server-api chat."
        )
    return ""


def use_chat(resolved: Resolved) -> None:
    resolved.pick(server_api="chat", decode="generate")
    resolved.pick_defaults(max_new_tokens=CHAT_TOKENS, window=CHAT_WINDOW)
    template = resolved.config.prompt
    if template.reply_start:
        # A chat endpoint can't be given the start of its reply, so the prompt asks for that start.
        user = f'{template.user}\nReply with one line only: "{template.reply_start}" and then your choice.'
        resolved.pick(prompt=template.model_dump() | {"user": user, "reply_start": ""})
