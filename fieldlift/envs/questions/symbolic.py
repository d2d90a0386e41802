"""Compare two formulas with math-verify. This module is imported only in the helper process."""

import logging
import re
from dataclasses import replace
from typing import Any

from math_verify import LatexExtractionConfig, parse, verify
from sympy import Expr, Rational

logging.getLogger("math_verify").setLevel(logging.ERROR)  # It warns that its own time limits are off.

# Its list of units would turn 2m and 2h into 2.
PARSING = LatexExtractionConfig(
    boxed_match_priority=0,
    normalization_config=replace(LatexExtractionConfig().normalization_config, units=False),
)
# It takes any difference that is lost at this many digits for zero. At its default, tiny numbers are equal.
PRECISION = 400
DECIMAL = re.compile(r"(?:\A[1-9]\d{0,2}(?:,\d{3})+|\d*)\.(\d+)")
ROUNDED_DIGITS = 6  # A decimal with this many significant digits may stand for a value that has no end.


def equivalent(answer: str, gold: str) -> bool | None:
    """Return None if the answer can't be read."""
    given = _parsed(answer)
    wanted = _parsed(gold)
    if not given:
        return None
    if verify(wanted, given, numeric_precision=PRECISION, allow_set_relation_comp=True, timeout_seconds=None):
        return not _differ_in_value(wanted[0], given[0])
    return bool(wanted) and (_rounds(answer, wanted[0]) or _rounds(gold, given[0]))


def _parsed(latex: str) -> list[Any]:
    """Decimals become exact ratios, since math-verify would round them to six places."""
    boxed = rf"\boxed{{{DECIMAL.sub(_as_ratio, latex)}}}"
    found: list[Any] = parse(boxed, [PARSING], extraction_mode="first_match", parsing_timeout=None)
    return found


def _as_ratio(decimal: re.Match[str]) -> str:
    digits = re.sub("[.,]", "", decimal[0]).lstrip("0") or "0"
    return rf"{{\frac{{{digits}}}{{1{'0' * len(decimal[1])}}}}}"


def _differ_in_value(one: Any, other: Any) -> bool:
    """Check two constants by their ratio, which no size can hide."""
    if not all(isinstance(each, Expr) and each.is_number for each in (one, other)):
        return False
    first, second = (each.doit().evalf(50) for each in (one, other))
    if not all(each.is_Float and each.is_comparable and each._prec > 1 for each in (first, second)):
        return False
    return bool(abs(first / second - 1) > 1e-30)


def _rounds(latex: str, value: Any) -> bool:
    decimal = DECIMAL.fullmatch(latex.removeprefix("-"))
    if not decimal or len(latex.replace(".", "").lstrip("-0")) < ROUNDED_DIGITS:
        return False
    if not (isinstance(value, Expr) and value.is_number and value.is_real):
        return False
    exact = value.doit()
    has_an_end = exact.is_Rational and pow(10, exact.q.bit_length(), exact.q) == 0
    return not has_an_end and bool(
        abs(exact - Rational(latex.replace(",", ""))) * 10 ** len(decimal[1]) <= Rational(1, 2)
    )
