"""Refuse a writer whose context can't hold a memory library's prompt."""

from typing import Any

from fieldlift.config.config import Config
from fieldlift.errors import InputError
from fieldlift.field.arms.arm import Arm
from fieldlift.models.base import Tokenizer
from fieldlift.models.encoding import Encoder
from fieldlift.models.registry import load_tokenizer
from fieldlift.records import WRITER

ROOM = 4000  # a guess at the tokens that a library adds to its fixed prompt: episodes and memories


def fixed_prompt_tokens(config: Config, arm: Arm, tokenizer: Tokenizer) -> int:
    """Count the text that the method says is in every prompt, and raise InputError if it can't fit."""
    fixed_prompt: Any = getattr(config.library(arm), "fixed_prompt", None)
    if not callable(fixed_prompt):
        return 0
    counter = load_tokenizer(config.for_role(WRITER)) if config.writer else tokenizer
    tokens, context = Encoder(counter, 0).count_text(fixed_prompt()), (config.writer or config).context
    reply = config.writer_tokens_of(arm)
    if (needed := tokens + reply) > context:
        setting = "context in the table [writer]" if config.writer else "--context"
        raise InputError(
            f"Each prompt of {arm} has at least {tokens:,} tokens, and its reply may have "
            f"{reply:,}, but the writer's context holds {context:,}. Set {setting} to "
            f"{needed + ROOM:,} or more. If the model can't read that much, give another --writer-model."
        )
    return tokens
