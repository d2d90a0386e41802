"""Check the model's chat template before the run, and record whatever had to be done about it."""

from fieldlift.errors import InputError
from fieldlift.models.base import Tokenizer
from fieldlift.models.chat_template import holds
from fieldlift.models.registry import load_tokenizer
from fieldlift.records import Message, Prompt
from fieldlift.resolve.resolved import Resolved

# Every new run gets the same date, so that one command gives the same prompts on any day.
DEFAULT_DATE = "2026-01-01"
EARLIER_REPLY = "Perhaps sideways.\nAction: zigzag"


def check_template(resolved: Resolved, tokenizer: Tokenizer) -> Tokenizer:
    """Return the tokenizer that the run will use. A chat endpoint applies a template that we can't see."""
    config, template = resolved.config, tokenizer.template
    if config.server_api == "chat":
        template = None
    if config.template_date and (config.server_api == "chat" or (template and not template.date_formats)):
        raise InputError("--template-date has no effect: fieldlift applies no template that prints a date.")
    if template is None:
        return tokenizer
    if template.date_formats:
        resolved.pick(template_date=config.template_date or DEFAULT_DATE)
        tokenizer, day = load_tokenizer(resolved.config), resolved.config.template_date
        resolved.report_notes.append(f"The chat template prints the date, so every prompt is dated {day}.")
    if not template.takes_system:
        resolved.report_notes.append(
            "The chat template takes no system message, so the instructions open the user's message."
        )
    _check_thought(resolved, template.open_thought, template.closing)

    prompt = resolved.first_request().prompt
    parts = {"instructions": prompt.system, "task": prompt.last}
    if config.chats:
        parts["earlier replies"] = EARLIER_REPLY
        prompt = Prompt((*prompt.messages, Message("assistant", EARLIER_REPLY), Message("user", "Go on.")))
    rendered = tokenizer.chat(prompt)
    for name, message in parts.items():
        if not holds(rendered, message):
            raise InputError(f"The chat template leaves the {name} out of the prompt. Use another model.")
    return tokenizer


def _check_thought(resolved: Resolved, tag: str, closing: str) -> None:
    config, opens = resolved.config, f"The chat template always opens a thought with {tag!r}"
    if closing:
        resolved.report_notes.append(f"{opens}, so fieldlift closes it before the model answers.")
    elif tag and config.decode == "choose":
        advice = "fieldlift knows no tag that closes it. Use --decode generate."
        raise InputError(f"{opens}, so actions are scored inside that thought. {advice}")
    elif tag and not config.thinking:
        resolved.report_warnings.append(
            f"{opens}, so an action may be read from the thought. Set prompt.reply_pattern to match only the "
            "answer, and raise --max-new-tokens."
        )
