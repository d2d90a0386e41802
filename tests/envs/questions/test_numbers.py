from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fieldlift.envs.questions.numbers import read_number

WRITTEN = {
    "1234": [
        "1,234", "$1,234.00", "**1,234**", "**$1,234**.", r"\boxed{1,234}", r"$\boxed{1{,}234}$", "1234.",
        r"\(\$1,\!234\)", r"1\,234", "1 234", "1\u202f234", "1'234", "1234 eggs", "1,234 dollars per day.",
        r"\boxed{\text{\$1,234}}", r"\boxed{1234 \text{ cm}^2}",
        "1234 m\u00b2", "1234 m^3", "1234km", "`1234`",
        "#### 1234", "US$1,234", "Rs1234", "Rs.1234", "\u20ac1234",
        "+1234", "1.234e3", r"1.234 \times 10^{3}",
        "1.234 thousand", "1.234k", "x = 1234", "about 1234", "\u22481234", "1234 kg of CO2", r"1234^\circ",
        "\uff11\uff12\uff13\uff14", "\u7b54\u6848\u662f1234\u5143", "The answer is: 1234", "1234 ($1,234.00)",
        "617 * 2 = 1234", r"$1,000 + $234 = $1,234", r"After 3 days she has \boxed{1234}.", "1234!", "01234",
        "$$\n\\boxed{1234}\n$$", "\\[\n1234\n\\]", "1234\n\nExplanation: 617 twice.", "<answer>1234</answer>",
        r"\boxed{1234}, that is \boxed{1,234}",
        "1234 more than Tom", r"\mathbf{1234}", "Total - 1234", "> 1234",
    ],
    "-5": [
        "-5", "\u22125", "\u20135", "-$5", "$-5", r"-\$5.00", "negative 5", "minus five",
        "-5\u00b0C", "**-5**",
    ],
    "50": ["50%", r"50\%", "50 percent", "Fifty", "50th", "50-minute walks", "50/hour"],
    "3/4": [
        "3/4", "0.75", ".75", "$.75", r"\frac{3}{4}", r"\dfrac34", "\u00be", "3 / 4 cup", "3/4 (0.75)", "6/8",
    ],
    "-3/4": [r"-\frac{3}{4}", r"$- \frac{3}{4}$", r"\frac{-3}{4}", "-3/4", "-.75"],
    "3/2": ["1 1/2", "1\u00bd", r"1\frac{1}{2}", "1.50"],
    "2500000": ["2.5 million", "$2.5M", "25,00,000", "2,500,000", "2.5 Million people"],
    "21": ["twenty-one", "Twenty one apples."],
    "0": ["0", "0.00", "zero", "-0"],
    "9007199254740993": ["9,007,199,254,740,993"],
    "1/10": ["0.1", "a tenth", "One-tenth.", "0.1 or 10%"],
    "2/3": ["two thirds", "2/3 or 0.67", "2/3, or 66.7%"],
}  # fmt: skip
NOT_ONE_NUMBER = [
    "17 or 18", "17, 18", "17 18", "17-18", "between 17 and 18",
    "18 (or 19)", "18 (19)", "18 or more", "not 18",
    "18 or nineteen", "more than 18", "at least 18", "\u226518",
    "x < 18", "\u00b118", r"\boxed{17} \boxed{18}",
    r"\boxed{17, 18}", r"\boxed{18} or 17", r"17 or \boxed{18}", "17\n18", "18\n\n17", "18\n\nOr maybe 17.",
    "17 or x = 18", "17, 9 * 2 = 18", "**17** **18**", "2 + 2", "3x3", "2^2", "2\u00b2", r"\sqrt{4}", r"2\pi",
    "2\u03c0", r"0.\overline{3}", "3:00", "1,5", "1.234,56", "1.234.567", "0,125", "2024-01-05", "1/2/2024",
    "5/0", "- 5", "2 and a half", "two hundred", "one or two", "one third more", "1e99999", "9" * 5000,
    "", "NA", "I don't know",
    "2/3 or 0.65", "17 or 17.5", "18 is wrong", "17*18", "17_18", "17}{18", "**17****18**",
]  # fmt: skip


@pytest.mark.parametrize(("value", "forms"), WRITTEN.items())
def test_each_way_of_writing_a_number_gives_its_exact_value(value, forms):
    assert {form: read_number(form) for form in forms} == dict.fromkeys(forms, Fraction(value))


def test_a_hedge_or_an_unfinished_sum_has_no_value():
    assert {text: value for text in NOT_ONE_NUMBER if (value := read_number(text)) is not None} == {}


@given(
    st.integers(0, 10**7), st.integers(0, 10**7), st.sampled_from([" or ", ", ", "; ", " to ", " and ", "\n"])
)
def test_two_numbers_never_count_as_either(one, other, between):
    for form in ("{}", "{:,}", "**{}**", "${:,}.00", r"\boxed{{{}}}"):
        assert one == other or read_number(form.format(one) + between + form.format(other)) is None


@given(st.text("0123456789.,/-+ e^{}()$%=\\\n\u00bd\u00b2\u0663k"))
def test_no_text_makes_it_raise(text):
    assert isinstance(read_number(text), Fraction | None)
