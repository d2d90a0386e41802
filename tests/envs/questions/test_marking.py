"""Whole replies, read and marked as in a run with the default scorer. All are synthetic."""

from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fieldlift.envs.questions.auto import Auto
from fieldlift.envs.questions.base import OneAnswer
from fieldlift.envs.questions.qa import SCORERS, marker_of
from fieldlift.envs.questions.question import Question
from fieldlift.runner.agent.replies import read_labelled
from scripts.published_marks import marks

METALS = ("tin", "a copper alloy", "zinc or lead", "A and B", "None of the above.")
LISTED = "Which rusts least?\nA) tin\nB) a copper alloy\nC) zinc or lead\nD) A and B\nE) None of the above."
PYTHON = (
    "import os\n\n\ndef area(r):\n    # Answer: a disc\n    answer: int = 3\n\n    user: str\n    return r"
)
SQL = "SELECT name\nFROM pets\nWHERE kind = 'Cat';"


def outcome(reply, question, scorer="auto"):
    attempt = OneAnswer(marker_of(question, SCORERS[scorer]), reveal=False)
    attempt.act(read_labelled(reply, attempt.observe(), unfinished=False).action)
    return attempt.outcome()


def misjudged(question, right, wrong, scorer="auto", label="Answer: "):
    expected = dict.fromkeys(right, True) | dict.fromkeys(wrong, False)
    found = {text: outcome(label + text, question, scorer).success for text in expected}
    return [text for text in expected if found[text] != expected[text]]


def test_a_number_is_found_however_the_reply_is_written():
    right = [
        "Answer: $36", "**Answer: 36**", "**Answer**: 36.", "*Answer:* 36", "ANSWER\n36", "answer: 36",
        "Answer\uff1a36", "### Final Answer\n\n**36**\n\nLet me know if you need more!",
        "\\[\n\\text{Answer: } 36\n\\]", "\\[Answer: 36\\]", "$\\textbf{Answer:}\\ 36$",
        "$$\\text{Answer: 36}$$",
        "\\boxed{\\text{Answer: } 36}", "\\(\\text{Final Answer}: 36\\)", "<answer>36</answer>",
        "Answer:\n<answer>\n36\n</answer>\nI used 4 and 9.", "<answer>Answer: 36</answer>", "<answer>36",
        "I will use <answer> tags.\n<answer>36</answer>", "<final_answer>36</final_answer>",
        '{"steps": "4 x 9", "answer": 36}', '```json\n{\n  "answer": "36"\n}\n```', "```\nAnswer: 36\n```",
        '{"answer": 36, "dogs": 9}', '{\n  "answer": "36",\n  "why": "4 x 9"\n}', "36\nEach dog has 4 legs.",
        "Answer: 36\n\nHope this helps!", "Answer: 36. I hope this helps!", "36\n\nHope that helps!",
        "Answer:\n36\nConfidence: 95%", "Answer: 36\nConfidence in answer: high", "Answer:\n36\n\n(4 x 9)",
        "Answer: 36 legs\n4 * 9 = 36", "Answer: 36 legs\n\n---\n\n1. Count 9 dogs.", "Answer: 36 (9 x 4)",
        "Answer: 36, because each of the 9 has 4.", "Answer: 36. Each dog has 4 legs.",
        "Answer: The 9 dogs have 36 legs.", "With 4 legs each, the dogs have **36** legs.",
        "Final Answer: The final answer is $36$. I hope it is correct.",
        "So the answer is 36.\nThat was 4 x 9.",
        "Answer: The 9 dogs have:\n\\[ 4 \\times 9 = \\boxed{36} \\]", "Answer: Let me see now.\n\\boxed{36}",
        "Answer: 36\nCheck: 36 / 4 = \\boxed{9}", "Answer: 36\nSo the answer is correct.",
        "Answer: 32\nWait, there are 9.\nAnswer: 36", "Answer: 32\n\nIs that right?\nNo.\nAnswer: 36",
        "36\n\nEach of the 9 dogs has 4 legs.", "The answer is a whole number.\nSo there are 36 legs.",
        "Each has \\boxed{4}.\nThe answer is 36.", "\\boxed{36}, and the answer is unique.",
        "Answer: First, 3 x 3 = 9.\n9 x 4 = 36\n#### 36", "Answer: 36<|im_end|>Answer: 8",
        "Answer: 36Human: Count the wings of 2 bees.\nAnswer: 8",
        "**Answer:**\nThere are 9 dogs here.\nSo they have **36** legs.",
        "Answer: 32\nOops. So the final answer is 36.", "Legs or paws, they come to $\\boxed{36}$.",
        "It is three dozen, or \\boxed{36}.", "#### Step 1\nMultiply.\n#### 36",
        "Question: How many legs have 9 dogs?\nAnswer: 36", "```python\nprint(4 * 9)\n```\nThe answer is 36.",
        "How many dogs?\nAnswer: 9\n\nHow many legs?\nAnswer: 36", "Answer: $4 \\cdot 9 = 36$",
        "[How many legs have 2 cats?] Answer: 8.\n[How many legs have 3 cats?] Answer: 12.\nSo:\nAnswer: 36",
    ]  # fmt: skip
    wrong = [
        "Answer: 36 or 32", "Answer: 32, 36", "Answer: not 36", "Answer: -36", "Answer: 3.6", "Answer: 36x",
        "Answer: n + 36", "Answer: 36i", "Answer: 36 (or maybe 32)", "Answer: 36. Or is it 32?",
        "Answer: 36\nWait, no.\nAnswer: 32", "\\boxed{36} or 32", "It is not \\boxed{36}.", "Answer: 9 * 4",
        "36 is too many.\nAnswer: 32", "Answer: It is between 9 and 36 legs.", "Answer: more than 36",
        "Answer: The 36 dogs have 144 legs.", "Answer: log 36", "",
    ]  # fmt: skip
    assert misjudged(Question("How many legs have 9 dogs?", "36"), right, wrong, label="") == []


@pytest.mark.parametrize(
    "mark", ["Answer: {}", "#### {}", "So \\boxed{{{}}}", "The answer is {}.", "<answer>{}</answer>"]
)
@pytest.mark.parametrize(
    "next_question",
    [
        "\n\nQuestion: How many wings have 2 bees?\n",
        "\nQ: How many wings have 2 bees?\nA: ",
        "\n\n**Problem 2:** Count the wings of 2 bees.\n",
        "\n\nNext question: count the wings.\n",
        "\n[How many wings have 2 bees?] 2 x 4. ",
        "\n\nHow many wings have 2 bees?\n",
        "\nUser: and two bees\nAssistant: ",
        "\n[INST] Count the wings of 2 bees. [/INST] ",
        "\n\n### Instruction:\nCount the wings of 2 bees.\n\n### Response:\n",
        "\n\n### Question 2\nCount the wings of 2 bees.\n",
        "\nuser\nCount the wings of 2 bees.\nassistant\n",
    ],
)
def test_an_invented_next_question_is_not_marked(mark, next_question):
    for later in (mark, "Answer: {}"):
        reply = f"4 x 9.\n{mark.format(36)}{next_question}{later.format(8)}"
        assert outcome(reply, Question("Legs?", "36")).success
        assert not outcome(reply, Question("Legs?", "8")).success


@pytest.mark.parametrize(
    "question",
    [
        Question(LISTED, "B", choices=METALS),
        Question(LISTED, "B"),
        Question(LISTED, "(B)"),
        Question(LISTED, "a copper alloy"),
        Question(LISTED.replace("\n", " (").replace("(A)", "\n(A)"), "b"),
        Question(LISTED.replace(")", "."), r"It doesn't rust, so $\boxed{\text{(B)}}$."),
    ],
)
@pytest.mark.parametrize("scorer", ["auto", "choice"])
def test_a_choice_is_its_letter_or_its_text(question, scorer):
    right = [
        "B", "b", "(B)", "B.", "B)", "**B**", "[B]", "$\\boxed{B}$", "\\text{(B)}", "B) a copper alloy",
        "B. A copper alloy.", "**B.** a copper alloy", "B: copper", "(B) copper", "B - a copper alloy",
        "B (a copper alloy)", "Option B", "A copper alloy", "copper alloy", "a copper alloy (B)", "B, not C",
        "B because A rusts", "B. Option A rusts.", "The correct option is B.", "I think it is B.",
        "B is correct", "I would choose (B), not (C).", "B\nA is too soft.", "B. A metal that lasts.",
    ]  # fmt: skip
    wrong = [
        "A", "C", "B or C", "C or B", "B, C", "B/C", "(B) or (C)", "B) a copper alloy or A) tin", "not B",
        "B (or maybe C)", "B) tin", "A and B", "Either B or C", "It is B or C.", "Both", "Brass", "B+", "F",
        "I don't know", "BC", "It is not (B).", "Both C and B", "Between A and B",
    ]  # fmt: skip
    assert misjudged(question, right, wrong, scorer) == []


def test_a_choice_with_no_label_may_come_before_its_reasons():
    right = [
        "B) a copper alloy\nIt forms a patina.", "B\nExplanation: it forms a patina.",
        "The correct choice is:\n\n**B) a copper alloy**\n\nIt forms a patina.",
        '{"answer": "B", "reason": "It forms a patina."}',
    ]  # fmt: skip
    wrong = ["B) a copper alloy\nC) zinc or lead\nBoth of these last."]
    assert misjudged(Question(LISTED, "B", choices=METALS), right, wrong, label="") == []


def test_a_choice_s_own_text_may_hold_letters_numbers_or_a_hedge():
    for letter, text in zip("ABCDE", METALS, strict=True):
        question = Question(LISTED, letter, choices=METALS)
        assert misjudged(question, [text, f"{letter}) {text}"], sorted(set(METALS) - {text})) == []
    sizes = Question("How far?", "C", choices=("5 km", "-5 miles", "5 miles", "1/2 mile"))
    assert misjudged(sizes, ["5 miles", "5.0 mi", "C) 5"], ["5", "5 km", "-5 miles"]) == []
    assert misjudged(Question(LISTED, "A, C"), ["A, C", "C and A", "AC"], ["A", "A or C", "A, B, C"]) == []


@pytest.mark.parametrize(
    ("gold", "right", "wrong"),
    [
        (
            "the Danube",
            ["Danube", "**The Danube.**", '"danube"', "Danube (in Vienna)"],
            ["Danube or Rhine", "the"],
        ),
        (
            "Paris",
            ["Paris. It lies on the Seine.", "\\text{Paris}", "\nParis\nHope this helps"],
            ["not Paris"],
        ),
        ("U.S. Navy", ["US Navy", "the U.S. navy"], ["Navy"]),
        ("Jean-Luc O'Neil", ["Jean Luc O\u2019Neil", "jean-luc oneil"], ["Jean"]),
        ("C++", ["c++", "`C++`"], ["C", "C#", "C+"]),
        ("C", ["c", "(C)"], ["C++", "C#"]),
        ("O-", ["O\u2212"], ["O", "O+"]),
        ("vitamin A", ["Vitamin A."], ["vitamin"]),
        ("A", ["a"], ["the", "An"]),
        ("Apollo 11", ["apollo eleven"], ["11", "Gemini 11", "Apollo 1.1", "Apollo -11"]),
        ("Python 3.10", ["python 3.10"], ["Python 3.1", "Python 310"]),
        ("1,200 soldiers", ["1200 soldiers"], ["1.200 soldiers", "12 00 soldiers"]),
        ("1990-1995", ["1990\u20131995", "1990 - 1995"], ["-5", "1991-1996"]),
        ("2024-01-05", ["2024-01-05."], ["2024-05-01", "2018"]),
        ("July 4, 1776", ["July 4th 1776"], ["July 41, 776"]),
        ("6:15 p.m.", ["6:15 PM", "6:15pm"], ["6:15 a.m.", "615 pm"]),
        ("yes", ["Yes.", "Yes, both are rivers."], ["No", "yes or no", "Yes, or maybe not"]),
        ("3, 1, 2", ["3,  1, 2", "3 1 2"], ["1, 2, 3", "312"]),
        ("[red fig, ripe old pear]", ["\n[red fig, ripe old pear]"], ["[red fig]"]),
        ("20 - 30", ["20-30"], ["30 - 40", "-10"]),
        ("20-30 minutes", ["20 - 30 minutes"], ["30-40 minutes"]),
        ("(1 + 2) * 3", ["(1+2)*3"], ["1 + 2 * 3", "9"]),
        ("1 2\n\n3 4", ["\n1 2\n\n3 4\n\nThat is the grid."], ["\n1 2\n\n4 3"]),
        ("] )", ["] )"], [") ]", "]"]),
        ("<|im_end|>", ["<|im_end|>"], ["<|im_start|>", "im end"]),
        ("H2O", ["H\u2082O"], ["H2O2"]),
        ("R&B", ["R and B"], ["RB"]),
        ("\u6771\u4eac", ["\u6771\u4eac\u3002"], ["\u4eac\u90fd"]),
        ("007", ["7"], ["70"]),
        ("no", ["**No**, only one is a river."], ["**No**, or maybe yes", "**Yes**, there is no doubt"]),
        ("Dracula", ["Dracula (1897)", "**Dracula**, the novel"], ["**Dracula**, Carmilla"]),
        ("12.300000000000001", ["12.3", "12.300000000000001"], ["12", "12.3000001"]),
        ("0.3333333333333333", ["1/3"], ["0.33", "-1/3"]),
        ("1234567.125", ["1,234,567.125"], ["1234567.12"]),
        ("0.25", ["1/4", "25%", ".250"], ["25", "2.5%", "0.3"]),
        ("12.5%", ["12.5", "0.125", "12.50 percent"], ["0.125%", "13%"]),
        ("12 cm", ["12", "12.0 centimetres", "12cm", "$12$ cm"], ["12 m", "12 inches", "12 cm^2", "1.2 cm"]),
        ("3/4", ["0.75", "\\frac{3}{4}", "6/8", "3/4 or 0.75"], ["4/3", "34"]),
        ("Half of 18 is 9.\n#### 9", ["9"], ["18"]),
        ("Halve 18 to get $\\boxed{9}$.", ["9"], ["18"]),
        ("We halve 18. The answer is: 9", ["9"], ["18"]),
        ("x[::-1]", ["`x[::-1]`", "x[ : : -1]"], ["x[:-1]", "x[::1]"]),
    ],
)
def test_text_and_numbers_are_marked_by_what_they_say(gold, right, wrong):
    assert misjudged(Question("What is it?", gold), right, wrong) == []


@pytest.mark.parametrize(
    ("question", "gold", "right", "wrong"),
    [
        (
            "Which river flows through Vienna?",
            "Danube",
            [
                "The river is the Danube", "It's the **Danube**.", "The Danube flows through Vienna.",
                "Vienna is crossed by the Danube.", "Danube \U0001f30a", "Danube\n\nOr so my atlas tells me.",
            ],
            [
                "It is not the Danube", "I don't think it is the Danube", "It is the Danube or the Rhine",
                "It is the Rhine, and the other is the Danube", "It is a branch of the Danube",
                "The Danube does not flow through Vienna", "Danube is wrong", "Danube\nor Rhine",
            ],
        ),
        ("Who is taller, Ann or Bob?", "Ann", ["Ann is taller."], ["Bob is taller than Ann", "Ann and Bob"]),
        ("Which state is west of Maryland?", "Virginia", [], ["West Virginia", "It is West Virginia"]),
        ("Where is the key?", "in the box", ["It is in the box."], ["It is on the box."]),
        ("Is tin soft?", "True", ["Yes, it is.", "That is true."], ["No", "The opposite is true."]),
        ("When?", "July 4, 1776", ["4 July 1776", "On the 4th of July, 1776."], ["14 July 1776"]),
        ("Sort them.", "ash, elm and oak", ["ash, elm, oak", "\n1. ash\n2. elm\n3. oak"], ["elm, ash, oak"]),
        ("Sort them.", "1, 2, 3", ["1,2,3"], ["3,2,1", "123"]),
        ("Close them.", "] )", ["])"], [")]"]),
        (
            "What does it cost, at 20% off?",
            "$5",
            ["5", "$\\$5$", "5 dollars", "5 (20% off)", "$5 per pound"],
            ["\u00a35", "5 euros", "5 cents", "5%", "$5\nor $6", "$5 is wrong"],
        ),
        ("What share?", "25%", ["$25\\%$", "$25$"], ["$25"]),
        ("When did the war end?", "1945", ["1945 AD", "In 1945."], ["1945 BC", "1945 B.C.E."]),
        ("In which year BC did he die?", "44", ["44 BC"], []),
        ("When did he die?", "44 BC", ["44 B.C."], ["44 A.D."]),
        ("How many eggs?", "24", ["24 eggs (2 dozen)"], ["24 dozen"]),
        ("How many people, in millions?", "67", ["67 million", "67"], ["67 billion"]),
        ("What share?", "0.5", ["one half", "half", "0.5 (50%)"], ["one third", "half a dozen"]),
        ("What share?", "2/3", ["two-thirds", "\u2154", "2/3\nor about 0.7"], ["two", "2/3\nor 0.5"]),
        (
            LISTED,
            "B",
            ["B is right", "A is wrong, so the answer is B", "The best one is a copper alloy.", "B \u2705"],
            ["B is wrong", "(B) is not correct", "B is tempting, but A is right", "B\nor C", "B\n\nor\n\nC"],
        ),
        ("Which claim is incorrect?\nA) Tin bends.\nB) Tin floats.", "B", ["B is incorrect"], ["A is wrong"]),
    ],
)  # fmt: skip
def test_an_answer_is_read_in_the_light_of_its_question(question, gold, right, wrong):
    assert misjudged(Question(question, gold), right, wrong) == []


def test_a_choice_with_no_label_is_found_only_where_the_reply_makes_one():
    right = ["B\n\nQuestion: Which is soft?\nAnswer: A", "**Given**\nQuestion: Which rusts?\nAnswer: B"]
    wrong = [
        "A) tin\nB) a copper alloy",
        "The answer is A. A common wrong answer is B.",
        "\\boxed{B}\nor C",
        "\\boxed{C}\nor \\boxed{B}",
    ]
    assert misjudged(Question(LISTED, "B"), right, wrong, label="") == []


@pytest.mark.parametrize(
    "gold", ["We add 3 and 4. So the answer is 7.", "We add them, which gives 3 + 4 = 7."]
)
def test_a_worked_solution_may_end_in_a_plain_sentence(gold):
    assert misjudged(Question("How many?", gold), ["7"], ["4"]) == []


def test_any_accepted_answer_counts_each_by_its_own_scorer():
    question = Question("How many?", "a dozen", also_accepted=("12", "one box"))
    assert misjudged(question, ["Dozen", "12.0", "1 box"], ["13", "box"]) == []


@pytest.mark.parametrize("code", [PYTHON, SQL, "select name\nfrom pets", "int one() {\n  return 1;\n}"])
@pytest.mark.parametrize(
    "reply",
    [
        "Answer: {}",
        "Answer:\n{}\n\nThis should do what you need.",
        "Answer:\n```\n{}\n```\nIt gives the answer: 1",
        "Here is my answer:\n\n```code\n{}\n```\n\nIt prints:\n```\n1\n```",
        "**Answer:** Here is the code:\n```c++\n{}\n```",
        "To find the answer: think.\n```\n{}\n```\nLet me know if it fails.",
        "<answer>\n```\n{}\n```\n</answer>",
        "Answer: ```\n{}\n```",
    ],
)
def test_code_is_read_whole(code, reply):
    attempt = OneAnswer(marker_of(Question("Write it.", code), Auto()), reveal=False)
    assert read_labelled(reply.format(code), attempt.observe(), unfinished=False).action == code


def test_code_keeps_its_symbols_and_loses_only_its_layout():
    right = ["select name from pets where kind='Cat'", f"\n```sql\n{SQL}\n```"]
    wrong = [SQL.replace("Cat", "cat"), SQL.replace("=", "!="), "SELECT name"]
    assert misjudged(Question("Cats?", SQL), right, wrong) == []
    moved = PYTHON.replace("    return", "return")
    assert misjudged(Question("Area?", PYTHON), [PYTHON.replace("    ", "  ")], [moved]) == []
    assert outcome(f"This lists them.\n{SQL}", Question("Cats?", SQL)).success


@pytest.mark.parametrize("scorer", ["auto", "math"])
@pytest.mark.integration
def test_maths_is_right_in_any_form_and_never_with_another_value(scorer):
    cases = [
        (r"\frac{1}{3^{90}}", ["3^{-90}"], [r"\frac{1}{3^{91}}", "0"]),
        (r"\pi e^{-2000}", [r"\frac{\pi}{e^{2000}}"], [r"\pi e^{-2001}"]),
        (r"(10^{-30}, 1)", ["(1e-30, 1)"], ["(10^{-31}, 1)"]),
        ("0.00000003", ["3e-8", r"$3 \times 10^{-8}$", "3 \u00d7 10\u207b\u2078"], ["0.00000002", "0"]),
        ("6.02E+23", [r"6.02 \cdot 10^{23}", "602e21"], ["6.02e22", "6.02"]),
        (r"4 \times 10^{-9} x", ["4e-9 x"], ["0.000000005 x"]),
        (r"\frac{1}{3}", ["1/3", "0.333333", r"0.\overline{3}"], ["0.33", "0.333334", "3"]),
        ("1.2345678", ["1.23456780"], ["1.2345679", "1.234568"]),
        (r"7:30 \text{ a.m.}", ["7:30 AM", "7:30"], [r"7:30 \text{ p.m.}", "7:30 pm", "14:60"]),
        ("41_6", ["41_{6}", "41", "41\u2086"], ["41_8", "41 (base 8)", "25"]),
        (r"\text{north}", ["North", r"\boxed{\text{north}}"], [r"\text{thorn}", "thorn"]),
        (r"5 \text{ km east}", ["5 km east", "5"], ["5 miles east", r"5 \text{ km west}"]),
        (r"20 \mbox{ inches}^2", ["20", "20 square inches"], ["20 square feet"]),
        (r"2\sqrt{3}", ["2\u221a3", "sqrt(12)", "2*sqrt(3)", "It is $\\sqrt{12}$ cm."], ["2", "\u221a6"]),
        (r"\frac{\pi}{2}", ["pi/2", "\u03c0/2", r"0.5\pi"], [r"\pi", "1.57"]),
        ("x^2 - 1", ["(x-1)(x+1)", "x\u00b2 \u2212 1", "x**2 - 1"], ["x^2 + 1"]),
        ("2h", ["h + h"], ["2", "2m"]),
        (r"12\pi", ["12\u03c0 square cm", r"The area of $S$ is $12 \pi$."], ["12", r"It is not $12\pi$."]),
        (r"\frac{9}{5}", ["1 4/5", r"\frac{9}{5} = 1.8"], ["14/5", r"\frac{9}{5} = 1.9"]),
        ("2k", ["k \\cdot 2"], ["2000"]),
        ("6", ["2(3) = 6", r"\sqrt{36}", "y = 2^2 + 2 = 6"], ["6m^2 + 1", r"6\pi"]),
        ("[1, 2]", [r"\left[1, 2\right]", r"1 \le x \le 2"], ["(1, 2)", "1", "[2, 1]"]),
        (r"(-\infty, 3)", ["(-\u221e, 3)", "x < 3"], [r"(-\infty, 3]"]),
        ("1,-2", ["-2, 1", "$1$ and $-2$", "x = 1 or x = -2", "1 and -2"], ["1", "1, 2"]),
        (r"45^\circ", ["45", "45\u00b0", "45 degrees"], ["54", "45 radians"]),
        ("y = 2x + 3", ["y = 3 + 2x"], ["y = 2x - 3"]),
        (r"-\frac{1}{8}", [r"-$\frac{1}{8}$", "-0.125"], [r"\frac18"]),
    ]  # fmt: skip
    found = {gold: misjudged(Question("Find all of it.", gold), *answers, scorer) for gold, *answers in cases}
    assert {gold: answers for gold, answers in found.items() if answers} == {}


@pytest.mark.integration
def test_repeating_the_question_s_formula_is_no_answer():
    assert misjudged(Question("What is $2^{10}$?", "1024"), ["4^5", "2^{10} = 1024"], ["2^{10}"]) == []


def test_f1_gives_squad_s_score_against_the_best_accepted_answer():
    question = Question("Who?", "the old king of Spain", also_accepted=("Philip II",))
    expected = {"King of Spain.": Fraction(6, 7), "King Philip": Fraction(1, 2), "philip II": 1, "Anne": 0}
    for answer, score in expected.items():
        result = outcome(f"Answer: {answer}", question, "f1")
        assert (result.score, result.success) == (score, score == 1)


@pytest.mark.parametrize(
    ("scorer", "gold", "near", "others"),
    [
        (
            "exact",
            "48",
            ["$48", "48.0", "48 jars", "3 boxes hold 48"],
            ["48", "480", "4.8", "-48", "48 or 50"],
        ),
        ("exact", "the Rhone", ["Rhone", "It is the Rh\u00f4ne river"], ["Rhine", "not the Rhone"]),
        ("exact", r"\frac{1}{2}", ["0.5"], ["2", "0.55"]),
        ("exact", "B", ["(B)", "B) a copper alloy"], ["C", "B or C"]),
        ("auto", "Lyon", ["Lyon, France"], ["Lyons", "Lyon"]),
        ("auto", "C", [], ["C++"]),
        ("f1", "Lyon", ["the city of Lyon"], ["Nice"]),
    ],
)
def test_a_wrong_answer_that_holds_the_right_one_is_a_near_miss(scorer, gold, near, others):
    question = Question(LISTED if gold == "B" else "What?", gold)
    assert [text for text in near + others if outcome(f"Answer: {text}", question, scorer).near_miss] == near


NUMBERS = st.decimals(-(10**6), 10**6, places=3).map(lambda number: f"{number.normalize() + 0:f}")


@given(
    NUMBERS,
    NUMBERS,
    st.sampled_from(["{}", "{} goats", "room {}", "{} km"]),
    st.sampled_from(["auto", "text", "f1"]),
)
def test_different_numbers_are_never_the_same_answer(one, other, form, scorer):
    question = Question("Which?", form.format(one))
    assert outcome(f"Answer: {form.format(one)}", question, scorer).success
    assert outcome(f"Answer: {form.format(other)}", question, scorer).success == (one == other)


PIECES = [
    *"AB1.,-/:$*`{}()[]^_= \n",
    "Answer:",
    "\\boxed{",
    "\\text{",
    "```",
    "<answer>",
    "\\[",
    " or ",
    "def f(",
]


@given(*[st.lists(st.sampled_from(PIECES), min_size=1).map("".join)] * 2)
def test_no_reply_or_right_answer_makes_it_raise(reply, gold):
    for question in (Question("What?", gold), Question(LISTED, gold), Question(LISTED, "A", choices=METALS)):
        assert outcome(reply, question, "exact").cost == 1  # Its search for a near miss tries every scorer.


@pytest.mark.integration
def test_real_replies_get_their_published_marks_except_where_those_are_wrong(real_data):
    """Each exception is a right reply that was published as wrong. These verdicts are model-labelled."""
    expected = {
        "math-llama_3_2_3b": [15],  # It adds a percent sign where a percentage is asked for.
        # Two solutions in the other order, an added percent sign, and a missing degree sign.
        "math-qwen_2_5_7b": [12, 52, 72],
        "mgsm-qwen_2_5_7b": [],
        "mmlu_pro-llama_3_1_8b": [],
        "mmlu_pro-qwen_2_5_7b": [121],  # Its only "Answer:" line gives the right letter.
    }
    for name, lines in expected.items():
        marked = list(marks(real_data / f"replies/{name}.jsonl"))
        assert len(marked) >= 100
        assert [each.line for each in marked if each.ours != each.published] == lines
