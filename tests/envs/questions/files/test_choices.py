"""All the questions here are synthetic."""

import json
from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fieldlift.envs.questions.files.values import unpacked
from tests.envs.questions.files.samples import assumptions, lettered, read, refusal

METALS = ["tin", "lead", "gold", "iron"]


def quiz(answers, choices=METALS):
    return [{"question": f"Q{n}?", "choices": choices, "answer": answer} for n, answer in enumerate(answers)]


def letters(questions):
    return "".join(question.answer for question in questions)


@pytest.mark.parametrize(
    "answers",
    [
        [0, 1, 3],
        [1, 2, 4],
        ["0.0", "1.0", "3E+00"],
        [[0], [1], [3]],
        ["[0]", "[1]", "[3]"],
        ["a", "(B)", "D."],
        ["A) tin", "Option B", "It rusts.\n#### D"],
        ["tin", "Lead", " iron"],
        ["A", "lead", "D"],
    ],
)
def test_the_right_choice_may_be_an_index_a_letter_or_a_text(tmp_path, answers):
    assert letters(read(tmp_path, quiz(answers))) == "ABD"
    assert assumptions(tmp_path, quiz(answers)) == ""


def test_indexes_that_could_start_at_0_or_1_follow_the_layout_and_the_report_says_so(tmp_path):
    assert letters(read(tmp_path, quiz([1, 3, 2]))) == "BDC"
    assert "from 0, so 1 is choice B" in assumptions(tmp_path, quiz([1, 3, 2]))
    assert letters(read(tmp_path, quiz([1, 3, 2]), answer_format="index-from-1")) == "ACB"
    numbered = "question,option1,option2,option3,answer\nQ?,x,y,z,1"
    assert letters(read(tmp_path, numbered)) == "A"
    assert "from 1, so 1 is choice A" in assumptions(tmp_path, numbered)
    message = refusal(tmp_path, "question,A,B,C,answer\nQ?,x,y,z,1")
    assert "--answer-format index-from-0 or --answer-format index-from-1" in message


@pytest.mark.parametrize(
    ("choices", "answers", "readings"),
    [
        ([2, 0, 1], [0, 2], {"index-from-0": "AC", "text": "BA"}),
        ([4, 2, 3, 1], [4, 1], {"index-from-1": "DA", "text": "AD"}),
        (["O", "A", "B"], ["A", "B"], {"letter": "AB", "text": "BC"}),
    ],
)
def test_an_answer_that_may_be_a_position_or_a_value_is_never_guessed(tmp_path, choices, answers, readings):
    message = refusal(tmp_path, quiz(answers, choices))
    for answer_format, expected in readings.items():
        assert f"--answer-format {answer_format}" in message
        assert letters(read(tmp_path, quiz(answers, choices), answer_format=answer_format)) == expected


def test_a_files_own_labels_come_before_values(tmp_path):
    choices = {"label": ["1", "2", "3"], "text": ["3", "1", "2"]}
    assert letters(read(tmp_path, quiz(["1", "2"], choices))) == "AB"
    assert letters(read(tmp_path, quiz(["D"], {"A": "tin", "B": "lead", "D": "iron"}))) == "C"


@pytest.mark.parametrize(
    "cell",
    [
        "tin|lead|gold|iron",
        "tin; lead; gold; iron",
        "tin\nlead\ngold\niron",
        "A) tin B) lead C) gold D) iron",
        "a ) tin , b ) lead , c ) gold , d ) iron",
        "('tin', 'lead', 'gold', 'iron')",
        ["A)tin", "(B) lead", "C. gold", "D: iron"],
        [["A", "tin"], ["B", "lead"], ["C", "gold"], ["D", "iron"]],
        [{"text": metal} for metal in METALS],
        [*METALS, None, ""],
    ],
)
def test_choices_may_be_typed_in_one_cell(tmp_path, cell):
    assert read(tmp_path, quiz(["B"], cell)) == (lettered("Q0?", METALS, 1),)


@pytest.mark.parametrize(
    "choices", [["A.D. 5", "B.C. 5"], ["CO", "Co"], ["x", "", "z"], ["(1, 2)", "[1, 2]"]]
)
def test_choices_stay_as_they_were_typed(tmp_path, choices):
    (question,) = read(tmp_path, quiz([choices[-1]], choices))
    assert question.choices == tuple(choices)
    assert question.answer == "ABC"[len(choices) - 1]


@pytest.mark.parametrize("cell", ["A) vitamin B. B) iron", "A. vitamin B.\nB. iron"])
def test_a_letter_inside_a_choice_does_not_start_the_next(tmp_path, cell):
    assert read(tmp_path, quiz(["B"], cell))[0].choices == ("vitamin B.", "iron")


def test_a_choice_that_equals_the_right_one_is_accepted_too(tmp_path):
    (question,) = read(tmp_path, quiz(["C"], ["tin", "lead", "tin"]))
    assert (question.answer, question.also_accepted) == ("C", ("A",))


def test_choices_that_the_question_already_lists_are_not_repeated(tmp_path):
    text = "Which is soft? (A) tin (B) iron"
    (question,) = read(tmp_path, [{"question": text, "choices": ["tin", "iron"], "answer": "A"}])
    assert (question.text, question.choices) == (text, ("tin", "iron"))


def test_a_file_may_mix_questions_with_and_without_choices(tmp_path):
    questions = read(tmp_path, [*quiz(["B"]), {"question": "Why?", "choices": [], "answer": "rust"}])
    assert [(question.answer, len(question.choices)) for question in questions] == [("B", 4), ("rust", 0)]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (quiz([0, 1, 4]), "row 3, column 3 ('answer'): '4' names none of its 4 choices as an index from 0"),
        (quiz(["A", "E"]), "'E' names none of its 4 choices"),
        (quiz(["B) tin"]), "names none of its 4 choices"),
        (quiz([["A", "B"]]), "several right choices"),
        (quiz(["[]"]), "names none of its 4 choices"),
        (quiz(["B"], ["tin", "", "gold"]), "the right choice, B, is empty"),
        (quiz(["A"], ["tin"]), "needs 2 to 26 choices, and this has 1"),
        (quiz(["A"], "tin, lead"), "is not a list of choices"),
        (quiz(["A"], "['tin; pure', 'lea"), "is not a list of choices"),
        (quiz(["A"], [[1, 2], [2, 3]]), "is not a list of choices"),
        ([*quiz(["B"]), {"question": "Why?", "answer": "C"}], "no choices for the answer 'C'"),
        ('question,answer,wrong answers\nQ?,tin,"lead, gold"', "is not a list of choices"),
    ],
)
def test_choices_that_cannot_be_read_are_refused_with_their_row(tmp_path, content, message):
    assert message in refusal(tmp_path, content)


def test_a_given_format_that_fits_no_answer_is_named_as_the_cause(tmp_path):
    message = refusal(tmp_path, quiz(["A", "B"]), answer_format="text")
    assert "'A' names none of its 4 choices as a choice's text. Change or drop --answer-format." in message


def test_any_columns_can_be_named_as_the_choices(tmp_path):
    text = "frage,eins,zwei,richtig\nQ?,tin,lead,B"
    columns = {"question": "frage", "answer": "richtig"}
    assert read(tmp_path, text, choices="eins,3", **columns) == (lettered("Q?", ["tin", "lead"], 1),)
    nested = [{"item": {"ask": "Q?", "from": ["tin", "lead"]}, "answer": "B"}]
    assert read(tmp_path, nested, question="item.ask", choices="item.from") == read(
        tmp_path, text, choices="2,3", **columns
    )


class TestWrongAnswers:
    def records(self, wrong):
        return [{"question": f"Q{n}?", "answer": "tin", "distractors": wrong} for n in range(400)]

    def test_the_right_answer_is_in_every_place_about_equally_often(self, tmp_path):
        questions = read(tmp_path, self.records(METALS[1:]))
        assert all(each.choices["ABCD".index(each.answer)] == "tin" for each in questions)
        assert all(70 < Counter(letters(questions))[letter] < 130 for letter in "ABCD")

    def test_the_order_depends_on_the_question_alone(self, tmp_path):
        questions = read(tmp_path, self.records(METALS[1:]))
        assert set(read(tmp_path, self.records("iron|gold|lead|tin")[:100:-1])) < set(questions)
        assert letters(read(tmp_path, self.records(["zinc", "Wax", "air"]))) == letters(questions)

    def test_choices_that_include_the_answers_own_column_are_shuffled(self, tmp_path):
        text = "question,answer,p,q,r\n" + "".join(f"Q{n}?,tin,lead,gold,iron\n" for n in range(400))
        assert read(tmp_path, text, choices="answer,p,q,r") == read(tmp_path, self.records(METALS[1:]))


@settings(derandomize=True, database=None, deadline=None)
@given(st.lists(st.text(), max_size=12))
def test_a_list_survives_being_printed_by_json_python_or_numpy(items):
    array = np.array(items, dtype=object)
    for text in (json.dumps(items), str(items), str(array)):
        assert unpacked(text) == items
    assert unpacked(str({"text": array})) == {"text": items}
