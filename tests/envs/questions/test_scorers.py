import threading
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pytest

from fieldlift.envs.questions import helper
from fieldlift.envs.questions.qa import SCORERS
from fieldlift.envs.questions.user_scorer import as_score
from fieldlift.records import Observation
from fieldlift.runner.agent.replies import read_labelled


def right(scorer, answer, gold):
    return SCORERS[scorer].mark(answer, gold).result == "worked"


def test_exact_ignores_case_spacing_and_markup_and_nothing_else():
    for answer in ["Paris", " paris.", "**PARIS**", '"Paris".', r"$\boxed{\text{Paris}}$", "`Paris`"]:
        assert right("exact", answer, "Paris"), answer
    for answer, gold in [("St.  Louis", "St. Louis"), ("U.S", "U.S."), ("*", "*"), ("5", "Add.\n#### 5")]:
        assert right("exact", answer, gold), answer
    for answer, gold in [("7", "007"), ("0.5", "1/2"), ("Paris or Rome", "Paris"), ("x", "*x*"), ("5", "-5")]:
        assert not right("exact", answer, gold), answer


def test_number_compares_exactly():
    assert right("number", "$1,234.00", "She has 1,000 + 234.\n#### 1,234")
    assert right("number", "0.5", r"Halve 1 to get $\boxed{\frac12}$.")
    assert not right("number", "9007199254740992", "9007199254740993")
    assert not right("number", "0.3333333333333333", "1/3")
    assert SCORERS["number"].mark("17 or 18", "18").result == "invalid"
    doubtful = ["Paris", "2,5", "($305.00)", "5-", "#DIV/0!", "2024-01-05", "3 or 4"]
    assert all(SCORERS["number"].faults(doubtful)) and not any(SCORERS["number"].faults(["18", "-$5", "3/4"]))


@pytest.mark.parametrize(
    "reply",
    [
        "9 * 2 = 18\n\n**Final Answer:** $18",
        "Answer: 17? No.\nAnswer: 18",
        "9 * 2 is\n\\[\n\\boxed{18}\n\\]",
        "From 9.\nAnswer: $$\n18\n$$",
        "From 9.\n### Answer:\n\n$$\n\\boxed{18}\n$$\n",
        "9 * 2\n#### 18",
        "Answer: 18\nQuestion: What is 2 + 2?\nAnswer: 4",
    ],
)
def test_the_answer_is_found_in_a_whole_reply(reply):
    assert right("number", read_labelled(reply, Observation("Answer", ""), unfinished=False).action, "18")


def test_a_score_becomes_the_ratio_that_it_stands_for():
    given = [True, np.False_, 1, 0.05, 1 / 3, np.float64(0.25), Fraction(2, 7), Decimal("0.1")]
    assert list(map(str, map(as_score, given))) == ["1", "0", "1", "1/20", "1/3", "1/4", "2/7", "1/10"]
    assert as_score(1 - 1e-15) < 1
    assert {as_score(bad) for bad in (None, "1", 2, -0.1, float("nan"), [1], np.ones(2), 10**400)} == {None}


EQUIVALENT = [
    ("0.5", r"\frac{1}{2}"),
    (r"$\frac{\sqrt{2}}{2}$.", r"\frac{1}{\sqrt2}"),
    ("**x^2 + 2x + 1**", "(x+1)^2"),
    (r"The roots are $1$ and $2$", r"\{2, 1\}"),
    (r"So \boxed{3\pi}", r"The area is 3 times pi: $\boxed{3 \pi}$."),
    ("$1,234.00", "Add.\n#### 1,234"),
    ("18 dollars a day", "18"),
    ("x = 5", "5"),
    (r"\left(3, \frac{\pi}{2}\right)", r"(3, \frac{\pi}{2})"),
    (r"90^\circ", "90"),
    ("Evelyn", r"\text{Evelyn}"),
    ("25", "025"),
    (r"So the answer is \sqrt{8}.", r"2\sqrt2"),
    ("2.5 million", "2500000"),
]
DIFFERENT = [
    ("17 or 18", "18"),
    ("18 or 17", "18"),
    ("$17$ or $18$", "18"),
    ("17, or maybe $18$", "18"),
    (r"\boxed{17} \boxed{18}", "18"),
    (r"17 or \boxed{18}", "18"),
    (r"17} \boxed{18", "18"),
    ("between 17 and 18", "18"),
    ("not 18", "18"),
    ("17\n18", "18"),
    (r"2\sqrt{3}", "2"),
    ("x + 1", "1"),
]


@pytest.mark.integration
def test_math_accepts_equivalent_forms_and_no_hedge_from_any_thread():
    marks = {}

    def mark_all():
        marks.update({pair: right("math", *pair) for pair in EQUIVALENT + DIFFERENT})

    thread = threading.Thread(target=mark_all)
    thread.start()
    thread.join()
    assert marks == dict.fromkeys(EQUIVALENT, True) | dict.fromkeys(DIFFERENT, False)


@pytest.mark.slow
@pytest.mark.integration
def test_math_stops_an_endless_comparison_and_goes_on(monkeypatch):
    assert right("math", "2", "1+1")
    with monkeypatch.context() as patch:
        patch.setattr(helper, "CPU_SECONDS", 0.5)
        assert SCORERS["math"].mark("9^{9^{9^{9}}}", "1").result == "timed out"
    assert right("math", "2", "1+1")
