"""Remove the Markdown and LaTeX that models put around an answer, and the remarks that they put after it."""

import re
from collections.abc import Iterator

BOX_OR_BRACE = re.compile(r"(?P<box>\\(?:boxed|fbox)\s*\{)|\\.|[{}]")
FENCE = re.compile(r"```[\w+#-]*[ \t]*\n(?P<code>.*?)(?:\n[ \t]*```|```\s*\Z|\Z)", re.DOTALL)
WRAPPERS = re.compile(
    r"```(?:\w*\n)?(.+)```|\\\[(.+)\\\]|\\\((.+)\\\)|\\(?:boxed|text|textbf|mathrm|mathbf|mbox)\{(.+)\}"
    r"|<\w+>(.+)</\w+>|<\|begin_of_box\|>(.+)<\|end_of_box\|>|(?i:the answer is):? (.+)"
    r"|\{.*\"(?:(?:final_)?answer|action)\": *(.+?)(?:,\s*\"\w+\":.*)?\s*\}|#### (.+)"
    r"|(.*[^\s]) [\u2705\u2713\u2714\ufe0f\U0001f1e6-\U0001faff]+"  # a tick or an emoji
    r"|\*(.+)\*|_(.+)_|`(.+)`|\$(.+)\$|\"(.+)\"|'(.+)'|\u201c(.+)\u201d|(.+)[.\u3002]",
    re.DOTALL,
)
MAX_LAYERS = 12
HEDGE = re.compile(r"\b(or|either|maybe|perhaps|possibly|alternatively)\b", re.IGNORECASE)
NEGATION = re.compile(r"\bnot\b|n['\u2019]t\b", re.IGNORECASE)
# These words reject what comes before them.
DENIAL = r"\b(?:(?:is|was) (?:wrong|incorrect)|(?:is|was) ?n[o'\u2019]t (?:right|correct|the answer))\b"
# A box is a commitment, so only a word right beside it takes that back. "A half, or \boxed{0.5}" restates.
HEDGED_BOX = re.compile(
    r"(?:(?<!, )\bor|\b(?:either|maybe|perhaps|possibly|not))\W*\0"
    r"|\0\W*(?:text\W*)?(?:or|maybe|perhaps|possibly|alternatively)\b",
    re.IGNORECASE,
)
# What may follow an answer without changing it: brackets, a reason, another sentence or another line.
REMARK = re.compile(
    r" +\((?=[^()]*(?:[^\W\d_]|%|\d ?[-+*/=\u00d7\u2013] ?\d))[^()]*\)\W*\Z"
    r"|(?<=[^\W\d]) \(\d{4}\)\W*\Z|(?<=\w\*\*), (?!or |and )(?=[a-z]{2,} \S)"  # a year; words after bold
    r"|,? +(?:because|since)\b|, (?:which|as)\b|,? or (?:approximately|about|roughly)\b"
    r"|(?<=\w{3})\. +(?=[A-Z]\S* \S+ \S)|(?<=[\d$)*])\. +(?=[A-Z])| [-\u2013\u2014] (?=[^\W\d]+ \S+ \S)"
    r"|(?i:(?<=\Ayes)|(?<=\Ano)|(?<=\Atrue)|(?<=\Afalse))[,.;:] |\n(?=.*(?:[^\W\d_]{2}:? |=))",
    re.DOTALL,
)
TAKES_BACK = re.compile(
    r"(?:\A|[.;(\n])\W*(?:or(?! approximately| about| roughly)|no|actually|wait)\b"
    r"|\b(?:maybe|perhaps|possibly|alternatively)\b",
    re.IGNORECASE,
)
# One clause that leads up to a name, as "The capital is" and "It was written by" do.
LEADS_UP = re.compile(
    r"(?P<subject>(?:[^,;:.?\n]+? (?:is|are|was|were|would be)|it['\u2019]s):? )?"
    r"(?:(?(subject)(?:\w+ )?)(?:by|in|on|at) |called )?",
    re.IGNORECASE,
)
DOUBT = re.compile(
    rf"{HEDGE.pattern}|{NEGATION.pattern}|\b(?:no|never|neither|if|whether|wrong|incorrect|opposite)\b",
    re.IGNORECASE,
)


def unwrapped(answer: str) -> Iterator[str]:
    """Yield the answer, and then what is left as each layer of markup or a final full stop is removed."""
    answer = answer.strip()
    yield answer
    for _ in range(MAX_LAYERS):
        match = WRAPPERS.fullmatch(answer)
        inner = match[match.lastindex or 0].strip() if match else ""
        if not inner or (answer.endswith("}") and first_unopened(inner, "{", "}")):  # as in \text{a}\text{b}
            return
        answer = inner
        yield answer


def bare(answer: str) -> str:
    return list(unwrapped(answer))[-1]


def without_remark(answer: str) -> str:
    """Return what comes before a remark, as in `Paris (the capital)`, unless the remark offers more."""
    remark = REMARK.search(answer)
    if not remark or TAKES_BACK.search(answer[remark.start() :]):
        return answer
    return answer[: remark.start()].strip() or answer


def forms_of(answer: str) -> list[str]:
    """Return the answer with and without each layer of markup, and any remark."""
    return list(dict.fromkeys([*unwrapped(answer), *unwrapped(without_remark(answer))]))


def without_lead_up(answer: str) -> list[str]:
    """Return what a sentence ends by naming, as in `The capital is Paris`, unless it has doubts."""
    lead_up = LEADS_UP.match(answer)
    if not lead_up or DOUBT.search(lead_up[0]):
        return []
    return [answer[end:] for end in (lead_up.end("subject"), lead_up.end()) if end > 0]


def first_unopened(text: str, opener: str, closer: str) -> re.Match[str] | None:
    """Find the first closing brace, or LaTeX bracket, that the text did not open."""
    depth = 0
    for bracket in re.finditer(r"\\.|[{}]", text):
        depth += (bracket[0] == opener) - (bracket[0] == closer)
        if depth < 0:
            return bracket
    return None


def box_spans(text: str) -> list[tuple[int, int]]:
    r"""Return where each complete \boxed{...} with something in it starts and ends."""
    opened: list[re.Match[str]] = []
    spans: list[tuple[int, int]] = []
    for brace in BOX_OR_BRACE.finditer(text):
        if brace[0] == "{" or brace["box"]:
            opened.append(brace)
        elif brace[0] == "}" and opened:
            opener = opened.pop()
            if opener["box"] and text[opener.end() : brace.start()].strip():
                while spans and spans[-1][0] > opener.start():
                    spans.pop()  # It is inside this box.
                spans.append((opener.start(), brace.end()))
    return spans


def boxes(text: str) -> list[str]:
    return [text[text.index("{", start) + 1 : end - 1].strip() for start, end in box_spans(text)]


def sole_box(text: str) -> str | None:
    """Return what the text has in a box, if it offers nothing else."""
    contents = set(boxes(text))
    return contents.pop() if len(contents) == 1 and not hedges_around_boxes(text) else None


def hedges_around_boxes(text: str) -> bool:
    r"""Whether the text offers something else beside a box, as `\boxed{17} or 18` does."""
    for start, end in reversed(box_spans(text)):
        text = f"{text[:start]}\0{text[end:]}"
    return bool(HEDGED_BOX.search(text))
