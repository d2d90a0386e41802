"""Find out which constraints the writing model enforces. A resumed run keeps those that it began with."""

import json
import re
from dataclasses import replace

from fieldlift.models.base import Unanswered
from fieldlift.models.encoding import Encoder
from fieldlift.models.server.client import Server
from fieldlift.models.server.failures import PromptFailed, ServerError
from fieldlift.models.server.tokens import ServerEngine
from fieldlift.records import Constraint, Prompt, Request
from fieldlift.resolve.chat_probe import BAD_FIELD
from fieldlift.resolve.resolved import Resolved

WORD = "quince7"  # A model gives this reply to the question only if it is made to.
QUESTION = "Name a colour. You may reply in JSON."
SCHEMA = {
    "type": "object",
    "properties": {"word": {"type": "string", "enum": [WORD]}},
    "required": ["word"],
    "additionalProperties": False,
}
PROBES = (
    Constraint("regex", WORD),
    Constraint("grammar", f'root ::= "{WORD}"'),
    Constraint("json", json.dumps(SCHEMA)),
)
PROBE_TOKENS = 64


def resolve_constraints(resolved: Resolved) -> None:
    """`resolved` holds the settings of the model that writes the memories."""
    config = resolved.config
    if config.scripted or not resolved.unset("writer_constraints"):
        return
    kinds = [probe.kind for probe in PROBES]
    if config.thinking:
        resolved.notes.append("The writer's replies get no constraints, which would rule out its thought.")
        return
    if config.served:
        if resolved.dry_run:  # The server may not be up yet.
            return
        kinds = [probe.kind for probe in PROBES if _is_enforced(probe, resolved)]
        if lacking := [probe.kind for probe in PROBES if probe.kind not in kinds]:
            resolved.notes.append(
                f"The server doesn't enforce these constraints on a reply: {', '.join(lacking)}. The writer "
                "is asked without them, and a reply that can't be read is counted as unusable."
            )
    if kinds:
        resolved.pick(writer_constraints=kinds)


def _is_enforced(probe: Constraint, resolved: Resolved) -> bool:
    config = resolved.config
    tokenizer = resolved.tokenizer
    request = Request(Prompt.of("", QUESTION), 0, 0, 0, "writer", (), config.temperature, PROBE_TOKENS, probe)
    try:
        if config.server_api == "chat":
            # Hidden reasoning counts towards the limit.
            reply = (
                Server(config, probing=True).chat(replace(request, max_new_tokens=config.max_new_tokens)).text
            )
        else:
            encoder = Encoder(tokenizer, 2**63)
            asked = encoder.encode(request).generation_request()
            generated = ServerEngine(config, tokenizer.stop_ids, probing=True).generate_one(asked)
            reply = "" if isinstance(generated, Unanswered) else encoder.reply_text(generated.tokens)
    except PromptFailed:
        return False
    except ServerError as error:
        if error.status not in (*BAD_FIELD, 200, 501):
            raise
        return False
    return re.sub(r"\s", "", reply) == (f'{{"word":"{WORD}"}}' if probe.kind == "json" else WORD)
