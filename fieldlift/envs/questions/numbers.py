"""Read the one number that an answer gives, as an exact ratio.

An answer has one value or none, whatever the right answer is. So a list of guesses can never be right.
"""

import re
import unicodedata
from fractions import Fraction

from fieldlift.envs.questions.markup import DENIAL, HEDGE, bare, boxes, hedges_around_boxes, without_remark

MAX_LENGTH = 2_000
SCALES = {"hundred": 2, "thousand": 3, "million": 6, "billion": 9, "trillion": 12, "k": 3, "m": 6, "b": 9}
SMALL = "zero one two three four five six seven eight nine ten eleven twelve"
TEENS = "thirteen fourteen fifteen sixteen seventeen eighteen nineteen"
ROUND = "twenty thirty forty fifty sixty seventy eighty ninety"
WORDS = {word: value for value, word in enumerate([*SMALL.split(), *TEENS.split()])}
TENS = {word: 10 * at for at, word in enumerate(ROUND.split(), 2)}
IN_WORDS = re.compile(rf"\A\W*(?:({'|'.join(TENS)})\b[- ]?)?(?:({'|'.join(WORDS)})\b)?", re.IGNORECASE)
ORDINALS = ("half", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth", "tenth")
PARTS = {word: value for value, word in enumerate(ORDINALS, 2)} | {"quarter": 4}
FRACTION_IN_WORDS = re.compile(rf"(?:(a|{'|'.join(WORDS)})[- ]|(?=half))({'|'.join(PARTS)})s?\.?")
FRACTION = re.compile("[\u00bc-\u00be\u2150-\u215e]")
POWER = re.compile("[\u2070\u00b9\u00b2\u00b3\u2074-\u2079\u207b]+")

# Each step brings other ways of writing nearer to plain ones, such as -1,234.5 and 1 3/4.
REWRITES = [
    (r"[\u2212\u2013\u2010\u2011\ufe63]", "-"),
    (r"\{,\}\s*|,\\!\s*", ","),
    (r"\\[,;:! ]|~|\\q?quad\b", " "),
    (
        r"\^\s*\{?\\circ\}?"
        r"|\\(?:left|right|displaystyle|degree|circ|euros?|pounds|mu|checkmark)(?![a-zA-Z])",
        " ",
    ),
    (r"\\(?:text|math|bold|operatorname|mbox|underline)[a-z]*\s*(?=\{)", ""),
    (r"(-?)\s*\\[dtc]?frac\s*\{\s*(-?[\d.,]+)\s*\}\s*\{\s*([\d.,]+)\s*\}", r" \1\2/\3"),
    (r"(-?)\s*\\[dtc]?frac\s*(\d)\s*(\d)", r" \1\2/\3"),
    (r"\\times(?![a-z])|\\cdot(?![a-z])|\u00b7|(?<=[\d ])\*(?= ?[\d$(])", "\u00d7"),
    (r"\\div(?![a-z])", "\u00f7"),
    (r"\\approx(?![a-z])|\u2248", "="),
    (r"(?<=\d)[{}*_`#]+(?=\d)", " ; "),
    (r"</?(?:b|i|u|em|strong|answer)>|[-=]>|\\[()\[\]]|\\(?=[$%#])|[{}*_`#]", ""),
    (r"\A\s*>", ""),
    (r"(?<=[^\W\d])\^-?\d", ""),  # the power of a unit
    (r"\b(?!(?i:rs|usd|eur|gbp|inr|x|e)\d)[A-Za-z]+\d\w*", "word"),  # such as CO2
    (r"(?i)\b(?:negative|minus)\s+", "-"),
    (r"-(?:(?:US)?[$\u20ac\u00a3\u00a5\u20b9] ?)+", "-"),
]
DIGITS = (
    r"(?:[1-9]\d{0,2}(?P<group>[, '])\d{3}(?:(?P=group)\d{3})*(?!\d)|[1-9]\d?(?:,\d\d)+,\d{3}(?!\d)|\d+)"
    r"(?:\.\d+)?|(?<![.A-Za-z])\.\d+"
)
NUMBER = re.compile(
    rf"(?P<minus>(?<![^\W_])-)?(?:(?P<whole>\d+) +(?=\d\d? ?/ ?\d))?(?P<digits>{DIGITS})"
    r"(?: ?/ ?(?P<under>\d+(?:,\d{3})*(?:\.\d+)?))?"
    r"(?:(?:[eE]| ?[\u00d7x] ?10 ?\^ ?)(?P<power>[-+]?\d{1,3})(?!\d))?"
    r"(?: ?(?P<scale>(?i:hundred|thousand|[mb]illion|trillion)|(?<=\d)[kKMB])\b)?"
)
# Each of these makes the answer something other than the number that it holds.
NOT_THE_NUMBER = re.compile(
    r"\\[a-z]|[\^\u221a\u03c0\u00b1<>\u2264\u2265\u2260\u221e]|\bor\b|\A\W*- +\d"
    r"|\b(?:sqrt|pi|squared|cubed|and a half|hundred|thousand|[mb]illion)\b"
    r"|(?:\bnot|n't|\bthan|\bleast|\bat most|\bup to)(?: be)?\W*\d"
    rf"|0 {DENIAL}",
    re.IGNORECASE,
)
# After a number, each of these changes it, unless the question asks in those terms.
TERMS = [r"B\.?C\.?E?", "[Dd]ozens?"]
# With its number replaced by 0, each of these is a formula: 5x, n - 5 or log 5. Some letters are units.
ALGEBRA = re.compile(
    r"0[abd-fijnq-rt-z]\b|0[a-z] ?[-+] ?[a-z]\b|\b[a-z] ?[-+/\u00d7] ?0|0 ?[-+\u00d7] ?[a-z]\b|0 ?/ ?[nxyz]\b"
    r"|\b(?:sin|cos|tan|log|ln|exp|[fg]) ?\(?0"
)
# A number as a data set writes it, with no words.
PLAIN_NUMBER = re.compile(
    r"[-+\u2212]?(?:\\?[$\u20ac\u00a3\u00a5\u20b9] ?)?-?"
    r"(?:(?:[1-9]\d{0,2}(?:(?:,|,\\!|\{,\})\d{3})+|\d+)(?:\.\d+)?(?:[eE][-+]?\d{1,3}|/[1-9]\d*)?|\.\d+"
    r"|\\frac ?\{\d+\}\{[1-9]\d*\})(?: ?\\?%| (?:thousand|[mb]illion|trillion))?"
)
RANGE = re.compile(r"0\W*(?:and|to)?\W*0")  # or a list
BOLD = re.compile(r"\*\*([^*]*\d[^*]*)\*\*")
CALCULATION = re.compile(r"[-+\u00d7x\u00f7/^()\d\s.,$%=]+=")
RESTATED = re.compile(r"(.+?)(?: \((?:or )?|,? or )([^()]+)\)?\W*")


def read_number(answer: str) -> Fraction | None:
    if found := boxes(answer):
        values = {_read(_plain(content)) for content in found}
        return values.pop() if len(values) == 1 and not hedges_around_boxes(answer) else None
    # A number may stand alone, above a paragraph that explains it.
    first, _, rest = answer.strip().partition("\n\n")
    alone = NUMBER.fullmatch(_plain(first).strip("$%. ")) and re.match(r"\W*[A-Za-z]", rest)
    return _read(_plain(first if alone and not HEDGE.search(rest) else answer))


def read_stated_number(answer: str, question: str) -> Fraction | None:
    """Also read a sentence with several numbers, if it stresses one, or if the rest are the question's."""
    unasked = [term for term in TERMS if not re.search(term, question)]
    if any(re.match(rf"\D*[\d,.]*\d\W*{term}\b", answer) for term in unasked):
        return None
    first_line, *later_lines = answer.strip().split("\n")
    if later_lines and numbers_in(first_line) and _is_sentence(first_line) and _is_sentence(later_lines[-1]):
        answer = later_lines[-1]  # The answer is the working, which ends in its result.
    for form in (answer, bare(answer), without_remark(answer)):
        if (value := read_number(form)) is not None:
            return value
    sentence = _plain(without_remark(answer))
    rest = NUMBER.sub("0", sentence)
    if not _is_sentence(rest) or any(other.search(rest) for other in (RANGE, HEDGE, NOT_THE_NUMBER, ALGEBRA)):
        return None
    if len(bold := BOLD.findall(answer)) == 1 and (value := read_number(bold[0])) is not None:
        return value
    new = numbers_in(sentence) - numbers_in(question)
    return new.pop() if len(new) == 1 else None


def in_scale_asked_for(value: Fraction, answer: str, question: str) -> list[Fraction]:
    """To a question that asks for a number "in millions", 67 million is also 67."""
    scales = re.findall(r"\b(?:in|many) (thousand|[mb]illion)", question)
    return [value / 10 ** SCALES[scale] for scale in scales if scale in answer]


def _is_sentence(text: str) -> bool:
    return len(re.findall(r"[^\W\d_]{2,}", text)) >= 3


def numbers_in(text: str) -> set[Fraction]:
    values = map(_value, NUMBER.finditer(_plain(text[:MAX_LENGTH])))
    return {value for value in values if value is not None}


def _plain(text: str) -> str:
    text = FRACTION.sub(r" \g<0>", text)  # Otherwise one and a half would be 11/2.
    text = POWER.sub(r"^\g<0>", text)
    text = unicodedata.normalize("NFKC", text).replace("\u2044", "/").replace("\n", " ; ")
    for pattern, replacement in REWRITES:
        text = re.sub(pattern, replacement, text)
    return " ".join(text.split())


def _read(text: str) -> Fraction | None:
    if len(text) > MAX_LENGTH:
        return None
    both = RESTATED.fullmatch(text)
    if both and (value := _read(both[1])) is not None and _restates(both, value, _read(both[2])):
        return value
    if (sums := CALCULATION.match(text)) and not re.search(r",\D", sums[0]):
        text = text[sums.end() :]  # as in 9 x 2 = 18
    if fraction := FRACTION_IN_WORDS.fullmatch(text.lower()):
        return Fraction(WORDS.get(fraction[1], 1), PARTS[fraction[2]])
    if not re.search(r"\d", text):
        text = IN_WORDS.sub(_in_digits, text, count=1)
    found = list(NUMBER.finditer(text))
    rest = NUMBER.sub("0", text)
    if len(found) != 1 or NOT_THE_NUMBER.search(rest) or ALGEBRA.search(rest):
        return None
    return _value(found[0])


def _restates(both: re.Match[str], value: Fraction, again: Fraction | None) -> bool:
    """Whether a number is another again: the same, a percentage, or a fraction's rounded decimal."""
    if again is None:
        return False
    first, second = both.groups()
    if "%" in second and "%" not in first:
        value *= 100
    decimals = re.search(r"\.(\d+)", second)
    if decimals and "/" in first:
        return abs(value - again) < Fraction(1, 10 ** len(decimals[1]))
    return value == again


def _in_digits(words: re.Match[str]) -> str:
    tens, units = (word.lower() for word in words.groups(""))
    more = re.search(
        rf"\b({'|'.join([*WORDS, *TENS])}|point|half|quarters?|thirds?|\w+ths?)\b",
        words.string[words.end() :],
    )
    sign = "-" if words[0].startswith("-") else ""
    return f"{sign}{TENS.get(tens, 0) + WORDS.get(units, 0)} " if (tens or units) and not more else ""


def _value(number: re.Match[str]) -> Fraction | None:
    over, under = (Fraction(re.sub("[, ']", "", number[part] or "1")) for part in ("digits", "under"))
    if not under:
        return None
    power = int(number["power"] or 0) + SCALES.get((number["scale"] or "").lower(), 0)
    value = (int(number["whole"] or 0) + over / under) * Fraction(10) ** power
    return -value if number["minus"] else value
