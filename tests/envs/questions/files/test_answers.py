"""All the questions here are synthetic."""

import pytest

from fieldlift.envs.questions.question import Question
from tests.envs.questions.files.samples import assumptions, read, refusal


def records(answers, heading="answer"):
    return [{"question": f"Q{n}?", heading: answer} for n, answer in enumerate(answers)]


def accepted(questions):
    return [[question.answer, *question.also_accepted] for question in questions]


@pytest.mark.parametrize(
    "answers",
    [
        [["four", 4], "elm"],
        ["['four', '4']", "['elm']", "[]"],
        ['["four", 4]', '["elm", "elm", ""]'],
        ["['four' '4']", "array(['elm'], dtype=object)"],
        [{"text": ["four", "4"], "answer_start": [7, 9]}, {"text": ["elm"], "answer_start": [0]}],
    ],
)
def test_any_item_of_a_list_is_accepted_and_the_report_says_so(tmp_path, answers):
    assert accepted(read(tmp_path, records(answers))) == [["four", "4"], ["elm"]]
    assert "Any one of the answers" in assumptions(tmp_path, records(answers))


def test_latex_that_was_typed_in_a_list_keeps_its_backslashes(tmp_path):
    assert accepted(read(tmp_path, records([r"['\frac{1}{2}', '\pi']"]))) == [[r"\frac{1}{2}", r"\pi"]]


@pytest.mark.parametrize(
    "answer",
    ["[1, 2]", "[0, 1)", "[x, y]", "('a', 'b')", "[[1, 2], [3, 4]]", '{"value": 3, "unit": "m"}', "a; b"],
)
def test_an_interval_or_an_output_stays_one_answer(tmp_path, answer):
    assert accepted(read(tmp_path, records([answer] * 3))) == [[answer]] * 3


@pytest.mark.parametrize(
    ("content", "whole", "items"),
    [
        (records([[1, 2], [3]]), ["[1, 2]", "[3]"], [["1", "2"], ["3"]]),
        (records(["['a', 'b']", "7"]), ["['a', 'b']", "7"], [["a", "b"], ["7"]]),
        (records(["['a', 'b']"], "output"), ["['a', 'b']"], [["a", "b"]]),
        (records(["[1, 2]"], "answers"), ["[1, 2]"], [["1", "2"]]),
        (records(["a; b", "c"], "answers"), ["a; b", "c"], [["a", "b"], ["c"]]),
        (records(["a|b", "c|d", "e"]), ["a|b", "c|d", "e"], [["a", "b"], ["c", "d"], ["e"]]),
    ],
)
def test_what_may_be_one_answer_or_several_is_never_guessed(tmp_path, content, whole, items):
    assert "may be one answer, or a list of accepted answers" in refusal(tmp_path, content)
    assert [question.answer for question in read(tmp_path, content, answer_format="text")] == whole
    assert accepted(read(tmp_path, content, answer_format="list")) == items


@pytest.mark.parametrize("broken", ["['ash', 'el", "[\u2018ash\u2019, \u2018elm\u2019]", "['O'Hay']"])
def test_a_broken_list_is_refused_with_its_row(tmp_path, broken):
    assert "row 2, column 2" in refusal(tmp_path, records(["['oak']", broken], "answers"))
    assert "may be one answer" in refusal(tmp_path, records(["['oak']", broken]))


def test_an_interval_stays_one_answer_beside_real_lists(tmp_path):
    assert accepted(read(tmp_path, records([["ash", "elm"], "[0, 1]"]))) == [["ash", "elm"], ["[0, 1]"]]


def test_a_worked_solution_stays_whole(tmp_path):
    solution = "Halve it.\nThat gives $\\boxed{9}$."
    assert read(tmp_path, records([solution], "solution")) == (Question("Q0?", solution),)


def test_copies_of_a_question_that_share_an_answer_accept_what_either_does(tmp_path):
    copies = [{"question": "Q?", "answer": answers} for answers in (["elm", "wych"], ["Elm", "ulmus"])]
    assert (
        accepted(read(tmp_path, copies))
        == accepted(read(tmp_path, copies[::-1]))
        == [["Elm", "ulmus", "wych"]]
    )


def test_a_format_that_would_have_no_effect_is_refused(tmp_path):
    assert "does not apply to questions without choices" in refusal(
        tmp_path, records([1]), answer_format="letter"
    )


@pytest.mark.parametrize("headings", ["answer,correct_answer", "output,solution", "final_answer,gold"])
def test_a_column_that_may_hold_a_models_answers_is_not_taken_for_the_right_ones(tmp_path, headings):
    assert "could each be the answer" in refusal(tmp_path, f"question,{headings}\nQ?,1,2")


def test_a_final_answer_comes_before_a_solution_and_remarks_are_no_answer(tmp_path):
    assert read(tmp_path, "question,solution,final_answer\nQ?,Add.,2") == (Question("Q?", "2"),)
    assert "no heading identifies the answer" in refusal(tmp_path, "question,result,annotations\nQ?,2,easy")


def test_a_bar_inside_brackets_does_not_divide_answers(tmp_path):
    answers = ["<|end|>", "P(A|B)", "{x | x > 0}"]
    records = [{"question": f"Q{at}?", "answer": answer} for at, answer in enumerate(answers)]
    assert [question.answer for question in read(tmp_path, records)] == answers


def test_answers_that_say_whether_they_are_right_are_choices(tmp_path):
    answers = [{"text": "iron", "isCorrect": False}, {"text": "tin", "isCorrect": True}]
    (question,) = read(tmp_path, [{"question": "Which is soft?", "answers": answers}])
    assert sorted(question.choices) == ["iron", "tin"]
    assert f"{question.answer}) tin" in question.text


def test_q_and_a_are_headings(tmp_path):
    (question,) = read(tmp_path, "Q,A\nWhich is soft?,tin")
    assert (question.text, question.answer) == ("Which is soft?", "tin")


def test_numbered_classes_are_refused_unless_the_numbers_are_the_answers(tmp_path):
    classes = records([1, 0, 1], "label")
    assert "0 for no and 1 for yes" in refusal(tmp_path, classes)
    assert accepted(read(tmp_path, classes, answer_format="text")) == [["1"], ["0"], ["1"]]
    assert accepted(read(tmp_path, records([1, 0, 34], "label"))) == [["1"], ["0"], ["34"]]


def test_an_empty_answer_column_is_named_with_its_remedy(tmp_path):
    message = refusal(tmp_path, "question,answer,answer_number\nQ?,,2")
    assert "not in column 2 ('answer'), pass --column answer=NAME" in message
