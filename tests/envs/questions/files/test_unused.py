"""All the questions here are synthetic."""

import pytest

from fieldlift.envs.questions.question import Question
from tests.envs.questions.files.samples import read, refusal


@pytest.mark.parametrize(
    ("text", "doubtful"),
    [
        ("question,table,answer\nWhat is the sum?,3 4,7", "table"),
        ("question,patient note,answer\nIs it a fever?,She has been hot for two days.,yes", "patient note"),
        ("question,input,answer\nReverse it.,ab,ba", "input"),
        ("question,setup,answer\nHow many stay?,Six owls sit and one flies off.,5", "setup"),
        ("question,前提,answer\n还剩几只?,树上有六只猫头鹰飞走了一只,5", "前提"),
        ("question,country,answer\nIts capital?,Peru,Lima\nIts capital?,Mali,Bamako", "country"),
        ("question,x,answer\nWhat is twice x?,3,6\nWhat is half of x?,8,4", "x"),
        ("question,sol1,sol2,answer\nWhich is soft?,tin,iron,0", "sol1,sol2"),
        ("question,A,B,D,answer\nWhich is soft?,tin,iron,flint,A", "A,B,D"),
        ("question,left,right hand,answer\nWhich is soft?,tin,iron,A", "left,right hand"),
        ("question,this,that,answer\nWhich is soft?,tin,iron,tin\nWhich is hard?,wax,iron,iron", "this,that"),
        ("question,metals,answer\nWhich is soft?,\"['tin', 'iron']\",0", "metals"),
    ],
)
def test_a_column_that_may_be_part_of_the_question_stops_the_run_until_the_user_decides(
    tmp_path, text, doubtful
):
    message = refusal(tmp_path, text)
    assert "may be part of the question" in message
    assert f"ignore={doubtful}" in message
    shown = read(tmp_path, text, context=doubtful)
    assert len(shown) == text.count("\n")
    assert all("\n\n" in question.text for question in shown)


@pytest.mark.parametrize(
    ("heading", "key"), [("correct", 1), ("correct_index", 1), ("correct_answer", "tin")]
)
def test_a_list_of_answers_beside_the_right_one_is_not_taken_for_accepted_answers(tmp_path, heading, key):
    records = [{"question": "Which is soft?", "answers": ["iron", "tin"], heading: key}]
    assert f"--column choices=answers --column answer={heading}" in refusal(tmp_path, records)
    asked = read(tmp_path, records, choices="answers", answer=heading)
    assert asked == (Question("Which is soft?\nA) iron\nB) tin", "B", (), ("iron", "tin")),)


def test_a_column_that_the_user_ignores_is_not_shown(tmp_path):
    text = "question,hint,passage,answer\nWhich is soft?,Not iron,Tin bends.,tin"
    assert read(tmp_path, text, ignore="hint") == (Question("Tin bends.\n\nWhich is soft?", "tin"),)
    assert read(tmp_path, text, ignore="2,passage") == (Question("Which is soft?", "tin"),)


@pytest.mark.parametrize(
    "extra",
    [
        {"id": "a-1", "difficulty": "Hard, even for those who know metals", "year": 2020},
        {"explanation": "It bends when you press it by hand.", "tags": ["metal", "easy"]},
        {"image": None, "hint": "", "choices": []},
        {"prompt": "Which is soft?", "checked by": "A. Smith"},
    ],
)
def test_columns_that_add_nothing_to_the_question_are_passed_over(tmp_path, extra):
    record = {"question": "Which is soft?", "answer": "tin", **extra}
    assert read(tmp_path, [record]) == (Question("Which is soft?", "tin"),)


def test_a_context_of_an_unknown_shape_is_shown_whole(tmp_path):
    record = {"question": "Q?", "answer": "2", "context": {"text": "Sales:", "table": [["May", 2]]}}
    assert read(tmp_path, [record])[0].text == '{"text": "Sales:", "table": [["May", 2]]}\n\nQ?'


def test_a_passage_does_not_say_whether_it_holds_the_answer(tmp_path):
    paragraphs = [{"title": "Tin", "paragraph_text": "It bends.", "is_supporting": True}]
    record = {"question": "Q?", "answer": "tin", "paragraphs": paragraphs}
    assert read(tmp_path, [record])[0].text == "Tin: It bends.\n\nQ?"


def test_a_passage_that_excel_has_cut_is_refused(tmp_path):
    assert "cut at Excel's limit" in refusal(tmp_path, f"question,context,answer\nQ?,{'x' * 32_767},1")
