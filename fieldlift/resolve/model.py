"""Resolve one model, whether it is scripted, served or local."""

from fieldlift.config.model_settings import EXACT_MARGINS
from fieldlift.models.registry import backend_for, load_tokenizer
from fieldlift.resolve.local_model import resolve_local_model
from fieldlift.resolve.resolved import Resolved
from fieldlift.resolve.sampling import follow_model_card
from fieldlift.resolve.server import resolve_server
from fieldlift.resolve.template import check_template


def resolve_model(resolved: Resolved) -> None:
    backend_for(resolved.config).check_settings()
    if resolved.config.scripted:
        resolved.pick(engine="scripted", device="cpu", dtype="float32")
        resolved.tokenizer = load_tokenizer(resolved.config)
        return
    tokenizer = resolve_server(resolved) if resolved.config.served else resolve_local_model(resolved)
    follow_model_card(resolved)
    if resolved.config.exact and resolved.config.exact_margin is None:
        resolved.pick(exact_margin=EXACT_MARGINS[resolved.config.dtype])
    resolved.tokenizer = check_template(resolved, tokenizer)
