"""Turn a mathematical answer into one LaTeX formula, and set aside the unit or the base that follows it."""

import re
from dataclasses import dataclass
from fractions import Fraction

from fieldlift.envs.questions.markup import HEDGE, bare, boxes, hedges_around_boxes, without_remark
from fieldlift.envs.questions.numbers import MAX_LENGTH, read_number
from fieldlift.envs.questions.units import UNIT_WORD, units_of

INLINE = re.compile(r"(?<!\\)\$\$?(.+?)(?<!\\)\$\$?|\\\((.+?)\\\)|\\\[(.+?)\\\]", re.DOTALL)
# A sentence's subject, as in "The value of $x$ is". A doubt or a denial is part of the answer.
SUBJECT = re.compile(
    r"\A(?!.*\b(?:not|if|maybe|perhaps)\b)[A-Z][a-z]+,? [^{}]*\b(?:is|are|equals)\b:? +(?=\S)"
)
FUNCTIONS = "sqrt|arcsin|arccos|arctan|sinh|cosh|tanh|sin|cos|tan|cot|sec|csc|log|ln|exp|pi|infty|theta"
PROSE = re.compile(r"(?<![\\\w{])(?!or\b|and\b)[A-Za-z]{2,}:? +[A-Za-z\d$]|\d +(?!and\b)[A-Za-z]{3,}")
SYMBOLS = {
    "\u2212": "-", "\u2013": "-", "\u00d7": r"\times ", "\u00b7": r"\cdot ", "\u00f7": r"\div ",
    "\u221e": r"\infty ", "\u00b1": r"\pm ", "\u2264": r"\le ", "\u2265": r"\ge ", "\u222a": r"\cup ",
    "\u00b0": r"^\circ ", "\u03b8": r"\theta ", "\u03c0": r"\pi ",
}  # fmt: skip
SUPERSCRIPTS = "\u2070\u00b9\u00b2\u00b3\u2074\u2075\u2076\u2077\u2078\u2079\u207b"
SUBSCRIPTS = "\u2080\u2081\u2082\u2083\u2084\u2085\u2086\u2087\u2088\u2089"
LOWERED = str.maketrans(SUPERSCRIPTS + SUBSCRIPTS, "0123456789-0123456789")
# Each step brings plain text nearer to LaTeX, or avoids a form that math-verify misreads.
REWRITES = [
    (f"[{SUPERSCRIPTS}]+", r"^{\g<0>}"),
    (f"[{SUBSCRIPTS}]+", r"_{\g<0>}"),
    (r"(?<=\w)\*\*(?=[\w(-])", "^"),
    (r"\u221a ?(\d+|[a-z]\b)", r"\\sqrt{\1}"),
    (r"(?:\u221a|\\?sqrt) ?\(((?:[^()]|\([^()]*\))*)\)", r"\\sqrt{\1}"),
    (r"\u221a(?=\{)", r"\\sqrt"),
    (rf"(?<![\\A-Za-z{{])(?<!\d )({FUNCTIONS})(?![A-Za-z])", r"\\\1 "),
    (rf"(?<=\d )(?!sec\b)({FUNCTIONS})(?![A-Za-z])", r"\\\1 "),
    (r"(?<![\\A-Za-z])(?:infinity|inf)\b", r"\\infty "),
    (r"(?<![\w.])(\d+(?:\.\d+)?)[eE]\+?(-?\d+)(?![\w.])", r"\1 \\times 10^{\2}"),
    (r"(?<=[\d)]) ?(?=\(\d+\))", r" \\cdot "),  # It reads 2(3) as 5.
    (r"(?<![\w.])(\d+) (\d+)/(\d+)(?![\d.])", r"\1\\frac{\2}{\3}"),
    (r"\\langle", "("),
    (r"\\rangle", ")"),
    (r"\\[dt]frac", r"\\frac"),
    (r"\\(?:left|right|displaystyle)(?![a-z])|(?<!\\)\\[,;: ]|~|\\?\$", " "),
]
REPEATING = re.compile(r"(\d*)\.(\d*)\\(?:overline|bar)\{(\d+)\}")
TRAILING_TEXT = re.compile(
    r"(?<=\S)\s*((?:\\(?:text|textrm|mathrm|mbox)\s*\{[^{}]*[A-Za-z][^{}]*\}(?:\^\{?-?\d\}?)?[\s/]*)+)\Z"
    r"|(?<=[\d}])\s*(\^\s*\{?\\circ\}?\s*[CF]?|[ap]\.?m\.?|b\.c\.(?:e\.?)?|b\.c|a\.d\.?)\s*\Z"
    rf"|(?<=\d)([ckm]m|kg|ml)\Z|(?:(?<=[\d}})])|(?<=\\pi))"
    rf"\s+((?:{UNIT_WORD}|[A-Za-z]{{4,}})\b(?:[A-Za-z ./]|\^\{{?-?\d\}}?)*)\Z",
    re.IGNORECASE,
)
BASE = re.compile(r"\(?([\dA-F.]*\d[\dA-F.]*)\)?\s*(?:_\s*\{?\s*(\d+)\s*\}?|\(?(?:in )?base (\d+)\)?)")


@dataclass(frozen=True)
class Formula:
    latex: str
    unit: str = ""  # the words after it, such as "cm" or "p.m."
    base: str = ""

    def conflicts_with(self, other: "Formula") -> bool:
        """An answer may leave out the unit or the base, but it may not give another."""
        if self.base and other.base and self.base != other.base:
            return True
        return bool(self.unit and other.unit) and not _same_unit(self.unit, other.unit)


def read_formula(answer: str) -> Formula | None:
    """Read the whole answer as one formula, because math-verify would pick one guess out of several."""
    if len(answer) > MAX_LENGTH or hedges_around_boxes(answer):
        return None
    text = answer if BASE.match(answer) else without_remark(answer)
    if not HEDGE.search(text):
        text = SUBJECT.sub("", text)
    if found := boxes(text):
        return _formula(", ".join(dict.fromkeys(found)))  # Several of them are read as a set.
    if len(INLINE.findall(text)) < 2:
        text = bare(text)
    inline = ["".join(groups) for groups in INLINE.findall(text)]
    outside = INLINE.sub("", text)
    if inline and not re.search(r"\d|\bnot\b", outside):
        sign = "-" if outside.strip() == "-" else ""
        unit = outside if units_of(outside) and INLINE.match(text) else ""
        formula = _formula(sign + ", ".join(dict.fromkeys(inline)))
        return Formula(formula.latex, formula.unit or unit, formula.base)
    formula = _formula(text)
    if formula.base:
        return formula
    is_sentence = inline or (PROSE.search(formula.latex) and re.search(r"\d", text) and "\\" not in text)
    is_spelled_out = not re.search(r"[\d\\]", text) and read_number(text) is not None  # as in "one half"
    if not (is_sentence or is_spelled_out or HEDGE.search(text)):
        return formula
    if (number := read_number(text)) is not None:
        return Formula(str(number), re.split(r"\d", text)[-1].strip(" .*$"))
    return formula if HEDGE.search(text) and not (inline or formula.unit) else None  # a set of values


def _formula(text: str) -> Formula:
    text = text.translate(str.maketrans(SYMBOLS)).replace(",\\!", "").replace("{,}", "")
    for pattern, replacement in REWRITES:
        text = re.sub(pattern, replacement, text)
    text = REPEATING.sub(_as_fraction, text.translate(LOWERED)).strip()
    if based := BASE.fullmatch(text):
        return Formula(based[1], base=based[2] or based[3])
    trailing = TRAILING_TEXT.search(text)
    if not trailing:
        return Formula(text)
    unit = re.sub(r"\\(?:text|textrm|mathrm|mbox)|[{}]", " ", trailing[0]).strip()
    value = text[: trailing.start()]
    if re.match(r"(?:hundred|thousand|[mb]illion|trillion)\b", unit):
        return Formula(str(read_number(f"{value} {unit}") or text), unit.partition(" ")[2])
    return Formula(value, unit)


def _as_fraction(decimal: re.Match[str]) -> str:
    whole, fixed, repeated = decimal.groups()
    tail = Fraction(int(repeated), (10 ** len(repeated) - 1) * 10 ** len(fixed))
    value = Fraction(f"0{whole}.{fixed}0") + tail
    return rf"\frac{{{value.numerator}}}{{{value.denominator}}}"


def _same_unit(one: str, other: str) -> bool:
    """Known units must be the same. Other words, such as apples or east, need only overlap."""
    if units_of(one) and units_of(other) and units_of(one) != units_of(other):
        return False
    first, second = map(_other_words, (one, other))
    return not (first and second) or not first.isdisjoint(second)


def _other_words(unit: str) -> set[str]:
    words = re.findall(r"[a-z]{3,}", unit.lower())
    return {word.removesuffix("s") for word in words if word != "per" and not units_of(word)}
