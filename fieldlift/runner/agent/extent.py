"""Find where an answer ends. It may run over several lines, as code does, and stops where prose resumes."""

import re

from fieldlift.envs.questions.code import OPENS_CODE
from fieldlift.envs.questions.markup import FENCE, first_unopened, sole_box

DISPLAY = re.compile(r"\s*(?:\\\[(.+?)\\\]|\$\$(.+?)\$\$)", re.DOTALL)
SIGN_OFF = re.compile(
    r"(?:^\W*?|(?<=[.!]) +)(?:(?:I )?hope (?:this|that|it)\b|(?:please )?let me know\b|feel free to\b"
    r"|(?:is there|do you need) anything else\b|would you like\b|if you have any\b).*",
    re.IGNORECASE,
)
# A sentence, a label such as "Confidence:", a heading, a rule, or the end of the block that holds the answer.
PROSE = re.compile(
    r"[(*_]*(?![a-z])[^\W\d_].* .*[.!?:\u3002][)*_]*$|[A-Z][a-z]+(?: \w+){0,3}: |\*\*\w|##+ [A-Z]"
    r"|(?:-{3,}|```|\\\]|\$\$|</answer>|[^\x00-\x7f\w]+)$"
)
SENTENCE_START = re.compile(r"(?:I|[A-Z][a-z']+),? [a-z]")
# A number or a choice that stands alone at the top, above the text that explains it.
EXPLAINED = re.compile(r"[*($]*(?:-?[\d.,]*\d|[A-Z]|[A-Z][).]\S* (?!.*\n+\W*[A-Z][).]).{1,80})[).*$]*\n")
LETTERED = re.compile(r"[-*( ]*[A-Z][).]\S* \S")
OR_BELOW = re.compile(r"[ \t]*\n\s*(\(?(?:or\b|O[Rr]\b(?!,?(?: \S+){3})))\s*(\S.*)")
WORD = re.compile(r"(?<![\\\w])[^\W\d_]{2,}")
OPENER_OF = {"}": "{", r"\]": r"\[", r"\)": r"\("}


def answer_after(text: str, is_action: bool) -> tuple[str, bool]:
    """Return the answer in the text that follows a label, and whether something shows that it ends there."""
    first, _, below = text.partition("\n")
    leads_in = first.rstrip("* ").endswith(":") and is_wordy(first) and not OPENS_CODE.match(first.strip())
    starts_below = leads_in or not first.strip()
    if starts_below:
        text = below
    if block := FENCE.match(text.lstrip()):
        return block["code"].strip("\n"), block[0].endswith("```")
    if display := DISPLAY.match(text):
        formula = (display[1] or display[2]).strip()
        return sole_box(formula) or formula, True
    lines = text.lstrip().split("\n")
    count = _count_lines(lines, starts_below, is_action)
    answer = "\n".join(lines[:count]).strip()
    if count == 1:
        answer += alternative_below(text.lstrip().removeprefix(lines[0]))
        answer = sole_box(answer) or SIGN_OFF.sub("", answer) or answer
    ends_on_its_line = count == 1 and not starts_below and not OPENS_CODE.match(answer)
    following = "".join(lines[count:])
    return answer, len(lines) > 1 and (ends_on_its_line or bool(following.strip()))


def alternative_below(rest: str) -> str:
    """Return an "or ..." that continues an answer on the next line, unless it is a sentence of its own."""
    alternative = OR_BELOW.match(rest)
    return f" {alternative[1]} {alternative[2]}" if alternative else ""


def _count_lines(lines: list[str], starts_below: bool, is_action: bool) -> int:
    first = lines[0].strip()
    is_code = bool(OPENS_CODE.match("\n".join(lines))) or first.endswith(tuple("{[(|\\"))
    is_text = not is_code and _is_prose(first, after_gap=True)
    if not (is_code or starts_below) and (is_action or is_text or " " not in first):
        return 1
    count = 1
    for number, line in enumerate(lines[1:], 1):
        if not line.strip():
            continue
        after_gap = number > count
        if SIGN_OFF.match(line) and not line[0].isspace():
            break
        if not is_text and _is_prose(line, after_gap):
            break
        is_row = len(line.split()) == len(first.split()) > 1  # as in a grid
        if after_gap and count == 1 and not (is_code or is_text or is_row):
            break  # One line that stands apart is the whole answer.
        count = number + 1
    return count


def _is_prose(line: str, after_gap: bool) -> bool:
    return bool(PROSE.match(line.rstrip()) or (after_gap and SENTENCE_START.match(line)))


def unmarked_answer(reply: str) -> tuple[str, str]:
    """Return the text before the answer, and the answer: the reply's code, or else its last line."""
    lines = reply.strip().split("\n")
    if lines[0].startswith("{") and lines[-1] == "}":
        return "", reply.strip()  # It is one JSON object.
    if EXPLAINED.match(reply.strip()) and _is_prose(lines[-1], after_gap=True):
        return "", lines[0]
    for number in range(len(lines)):
        rest = "\n".join(lines[number : number + 20])
        if OPENS_CODE.match(rest):
            code = lines[number:]
            return "\n".join(lines[:number]), "\n".join(code[: _count_lines(code, True, False)])
    while lines[1:] and not re.search(r"[^\s`$\\\]-]", SIGN_OFF.sub("", lines[-1])):
        lines.pop()
    if lines[1:] and all(map(LETTERED.match, lines[-2:])):
        return "", ""  # The reply only goes through the choices.
    return "\n".join(lines[:-1]), SIGN_OFF.sub("", lines[-1]).strip() or lines[-1]


def is_wordy(answer: str) -> bool:
    return len(WORD.findall(answer)) >= 3


def without_strays(line: str, before: str) -> str:
    r"""Remove the ends of markup that began before the label, as in `**Answer: 5**` or `\[Answer: 5\]`."""
    for pair in ("**", "__", "$$", "$", "*", "`"):
        is_open = before.count(pair) % 2 == 1
        before = before.replace(pair, "")
        if is_open and (line.startswith(pair) or line.rstrip(". ").endswith(pair)):
            line = line.removeprefix(pair) if line.startswith(pair) else "".join(line.rsplit(pair, 1))
    for closer, opener in OPENER_OF.items():
        for _ in range(before.count(opener) - before.count(closer)):
            if stray := first_unopened(line, opener, closer):
                line = line[: stray.start()] + line[stray.end() :]
    return re.sub(r"^(?:\s|\\[,;: ]|\\q?quad\b)+", " ", line)
