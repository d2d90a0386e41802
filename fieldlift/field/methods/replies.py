"""Parse the writing model's replies, tolerating Markdown, numbering and differences in letter case.

The message of a ValueError from any reply parser is logged as the call's `flaw`, which parity compares.
Rewording such a message would make earlier runs fail their replay.
"""

import re
from collections.abc import Iterable, Sequence

from fieldlift.bridge.calls import without_thought
from fieldlift.field.spec import WriterSpec
from fieldlift.records import Call

DECORATION = r"^[\s>#*_`-]*(?:\d+[.)]\s*)?[*_`]*"
NO_RULES, NO_TEXT = "None yet.", "Empty so far."  # placeholders in a prompt, until something is written
MIN_ECHO_WORDS = 3  # A shorter line may be a real answer that the prompt lists, such as `AGREE 1`.
DECLINED = re.compile(r"\W*(?:none\W*$|(?:I.?m |I am )?sorry\b|I (?:can.?t|cannot|apologi[sz]e)\b)", re.I)


def reply_text(call: Call, writer: WriterSpec) -> str:
    """Return the reply without any reasoning, and without a last sentence that the token limit cut off."""
    text = without_thought(call.text, writer)
    cut_off = call.cut_off or call.generated_tokens >= writer.max_tokens
    return complete[0] if cut_off and (complete := re.match(r"(?s).*[.!?\n]", text)) else text


def parse_items(reply: str, labels: Sequence[str]) -> list[dict[str, str]]:
    """Parse blocks of `Label: text` lines. Text may span lines, and a repeated label starts a new block."""
    pattern = rf"{DECORATION}({'|'.join(labels)})(?: to use| \d+)?[*_`]*\s*(?::|$)[*_`]*(.*)"
    blocks: list[dict[str, str]] = []
    label = None
    for line in reply.splitlines():
        if match := re.match(pattern, line, re.IGNORECASE):
            label = match[1].lower()
            if not blocks or label in blocks[-1]:
                blocks.append({})
            blocks[-1][label] = match[2].strip()
        elif label and line.strip() and not line.lstrip().startswith(("#", "```")):
            blocks[-1][label] = f"{blocks[-1][label]} {line.strip()}".strip()
        elif label and blocks[-1][label]:
            label = None
    return [block for block in blocks if any(block.values())]


def parse_lines(reply: str) -> list[str]:
    """Return the distinct lines of text, without bullets. A line that ends in a colon is only a preamble."""
    if DECLINED.match(reply):
        raise ValueError("the writer declined")
    stripped = (re.sub(r"^\s*(?:[-*•]|\d+[.)])\s+", "", line).strip() for line in reply.splitlines())
    content = (line for line in stripped if re.search(r"\w", line) and not re.search(r"^```|:[*_]*$", line))
    if not (found := list(dict.fromkeys(content))):
        raise ValueError("it holds no line of text")
    return found


def remove_echoes(reply: str, templates: Iterable[str]) -> str:
    """Remove lines that copy all or the start of a line in the prompt, such as `Title: a few words`."""
    template_lines = [_words(line) for template in templates for line in template.splitlines()]

    def is_echo(words: list[str]) -> bool:
        copied = len(words) >= MIN_ECHO_WORDS and any(line[: len(words)] == words for line in template_lines)
        return copied or words in map(_words, (NO_RULES, NO_TEXT))

    marked = [(line, is_echo(_words(line))) for line in reply.splitlines(keepends=True)]
    if not any(line.strip() for line, echo in marked if not echo):
        raise ValueError("it only repeats the prompt")
    return "".join(_label(line) if echo else line for line, echo in marked).strip()


def _label(line: str) -> str:
    """Keep an echoed line's label, because otherwise two neighbouring items would merge."""
    label = re.match(rf"{DECORATION}[A-Za-z]+[*_`]*:", line)
    return f"{label[0]}\n" if label else ""


def _words(line: str) -> list[str]:
    return re.findall(r"\w+", line.lower())


def as_sentence(text: str) -> str:
    return text if text.endswith((".", "!", "?")) else f"{text}."
