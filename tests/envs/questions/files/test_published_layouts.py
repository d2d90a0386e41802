"""The layouts are those of published data sets. Their contents are synthetic."""

import csv
import json

import pytest

from fieldlift.envs.questions.question import Question
from tests.envs.questions.files.samples import (
    ASKED,
    QUIZ,
    assumptions,
    exports,
    read,
    read_path,
    refusal,
    saved,
)
from tests.helpers import cli

SENTENCE = "This is a long remark on the question, of no use to the agent."


def mmlu(question, choices, right):
    return {"question": question, "subject": "home_economics", "choices": choices, "answer": right}


def mmlu_pro(question, choices, right):
    key = {"answer": "ABCD"[right], "answer_index": right}
    about = {"cot_content": SENTENCE, "category": "other", "src": "ori_mmlu-miscellaneous"}
    return {"question_id": 70, "question": question, "options": choices, **key, **about}


def arc(question, choices, right):
    labels = list("1234" if right == 0 else "ABCD")
    return {
        "id": "x_1",
        "question": question,
        "choices": {"text": choices, "label": labels},
        "answerKey": labels[right],
    }


def commonsense_qa_download(question, choices, right):
    listed = [{"label": label, "text": text} for label, text in zip("ABCD", choices, strict=True)]
    nested = {"question_concept": "pots", "choices": listed, "stem": question}
    return {"answerKey": "ABCD"[right], "id": "07e4", "question": nested}


def mapping(question, choices, right):
    options = dict(reversed(list(zip("ABCD", choices, strict=True))))
    return {"question": question, "options": options, "answer": "ABCD"[right], "reply": SENTENCE}


def columns(question, choices, right):
    return {"Question": question, **dict(zip("ABCD", choices, strict=True)), "Answer": choices[right]}


@pytest.mark.parametrize("layout", [mmlu, mmlu_pro, arc, commonsense_qa_download, mapping, columns])
def test_choices_are_the_same_in_every_layout_and_export(tmp_path, layout):
    for path in exports(tmp_path, [layout(*item) for item in QUIZ]):
        assert read_path(path)[0] == ASKED, path.name


@pytest.mark.integration
def test_mmlus_class_labels_are_read_as_letters(tmp_path):
    import datasets

    rows = datasets.Dataset.from_list([mmlu(*item) for item in QUIZ[:2]])
    rows.cast_column("answer", datasets.ClassLabel(names=list("ABCD"))).to_parquet(tmp_path / "test.parquet")
    questions, notes = read_path(tmp_path / "test.parquet")
    assert (questions, notes[1:]) == (ASKED[1:], [])


def test_mmlus_files_with_no_header_are_read_and_the_report_says_how(tmp_path):
    with (tmp_path / "quiz.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([question, *choices, "ABCD"[right]] for question, choices, right in QUIZ)
    text = (tmp_path / "quiz.csv").read_text(encoding="utf-8")
    assert read(tmp_path, text) == read(tmp_path, text.replace("\n", ",\n")) == ASKED
    assert "choices from column 2, column 3, column 4 and column 5" in assumptions(tmp_path, text)


@pytest.mark.parametrize(
    "row",
    [
        "Which is hot?,physics,ice,tea,snow,hail,B",
        "7,Which is hot?,ice,tea,snow,B",
        "It is noon.,Which is hot?,ice,tea,snow,B",
    ],
)
def test_a_file_with_no_header_and_a_further_column_is_not_guessed_at(tmp_path, row):
    assert "--column choices=N,N" in refusal(tmp_path, f"{row}\n{row}")


def test_gpqas_right_and_wrong_answers_become_choices(tmp_path):
    records = []
    for question, choices, right in QUIZ:
        wrong = [choice for choice in choices if choice != choices[right]]
        record = {"Question": question, "Correct Answer": f"{choices[right]}\n", "Explanation": SENTENCE}
        record |= {f"Incorrect Answer {number}": choice for number, choice in enumerate(wrong, 1)}
        drafts = {
            f"{stage} {name}": SENTENCE for stage in ("Pre-Revision", "Extra Revised") for name in record
        }
        reviews = ["Writer's Difficulty Estimate", "Feedback_EV_1", "Websites visited_NEV_1", "Canary String"]
        times = {f"Self-reported time (minutes)_EV_{number}": 15 for number in (1, 2)}
        records.append(drafts | record | dict.fromkeys(reviews, SENTENCE) | times)
    (questions,) = {read_path(path)[0] for path in exports(tmp_path, records)}
    for asked, (question, choices, right) in zip(questions, sorted(QUIZ), strict=True):
        assert asked.text.startswith(f"{question}\nA) ")
        assert sorted(asked.choices) == sorted(choices)
        assert asked.choices["ABCD".index(asked.answer)] == choices[right]


def test_svamps_body_comes_before_its_question_and_only_once(tmp_path):
    bodies = {"Six owls sit and one flies off.": 5.0, "Nine pears hang and two fall.": 7.0}
    records = [
        {
            "ID": "chal-1",
            "Body": body,
            "Question": "How many stay?",
            "Equation": "( 6.0 - 1.0 )",
            "Answer": answer,
        }
        | {"Type": "Subtraction", "question_concat": f"{body} How many stay?"}
        for body, answer in bodies.items()
    ]
    expected = [f"{body}\n\nHow many stay?" for body in sorted(bodies)]
    for path in exports(tmp_path, records):
        questions, _ = read_path(path)
        assert [question.text for question in questions] == expected, path.name
        assert [float(question.answer) for question in questions] == [7, 5]
    joined = read(tmp_path, records, question="question_concat")
    assert [question.text for question in joined] == [text.replace("\n\n", " ") for text in expected]


@pytest.mark.parametrize(
    ("context", "facts"),
    [
        ([["Orm", ["Orm is a town.", " It's old."]], ["Vey", ["Vey is a river."]]], [["Orm", 0], ["Vey", 0]]),
        (
            {"title": ["Orm", "Vey"], "sentences": [["Orm is a town.", " It's old."], ["Vey is a river."]]},
            {"title": ["Orm", "Vey"], "sent_id": [0, 0]},
        ),
    ],
)
def test_hotpotqas_paragraphs_are_shown_with_their_titles(tmp_path, context, facts):
    about = {"_id": "5a8b", "supporting_facts": facts, "context": context, "type": "bridge", "level": "hard"}
    answers = {"Is Orm new?": "no", "What is Vey?": "a river"}
    records = [{"question": question, "answer": answer, **about} for question, answer in answers.items()]
    passages = "Orm: Orm is a town. It's old.\n\nVey: Vey is a river."
    expected = tuple(Question(f"{passages}\n\n{question}", answer) for question, answer in answers.items())
    for path in exports(tmp_path, records):
        assert read_path(path)[0] == expected, path.name
    assert read(tmp_path, records[:1]) == expected[:1]
    assert read(tmp_path, records, ignore="context")[0] == Question("Is Orm new?", "no")


TRIVIA = {"who built the mill": ["Ann O'Hay", "O'Hay, Ann"], "when was it built": ["1821"]}
ACCEPTED = tuple(sorted(Question(text, first, tuple(others)) for text, (first, *others) in TRIVIA.items()))


def nq_open(question, answers):
    return {"question": question, "answer": answers}


def trivia_qa(question, answers):
    answer = {"aliases": answers[::-1], "matched_wiki_entity_name": "", "type": "Entity", "value": answers[0]}
    pages = {"doc_source": [], "filename": [], "title": [], "wiki_context": []}
    return {
        "question": question,
        "question_source": "http://example.org/a/b",
        "entity_pages": pages,
        "answer": answer,
    }


def trivia_qa_download(question, answers):
    pages = [{"DocSource": "TagMe", "Filename": "Mill.txt", "Title": "Mill"}]
    results = [{"Description": SENTENCE, "Filename": "1/1_2.txt", "Rank": 0, "Title": SENTENCE}]
    answer = {"Aliases": answers, "Type": "Entity", "Value": answers[0]}
    return {"Answer": answer, "EntityPages": pages, "Question": question, "SearchResults": results}


def aliases_apart(question, answers):
    return {"question": question, "answer": answers[0], "answer_aliases": answers[1:]}


@pytest.mark.parametrize("layout", [nq_open, trivia_qa, trivia_qa_download, aliases_apart])
def test_accepted_answers_are_the_same_in_every_layout_and_export(tmp_path, layout):
    for path in exports(tmp_path, [layout(*item) for item in TRIVIA.items()]):
        assert read_path(path)[0] == ACCEPTED, path.name


def test_trivia_qas_download_and_a_table_with_no_header_are_read(tmp_path):
    records = [trivia_qa_download(*item) for item in TRIVIA.items()]
    (tmp_path / "dev.json").write_text(json.dumps({"Data": records, "Domain": "Web", "Version": 1.0}))
    assert read_path(tmp_path / "dev.json")[0] == ACCEPTED
    assert read(tmp_path, "".join(f"{text}\t{answers}\n" for text, answers in TRIVIA.items())) == ACCEPTED


def test_the_user_decides_whether_trivia_qas_evidence_is_shown(tmp_path):
    pages = {"filename": ["Mill.txt"], "title": ["Mill"], "wiki_context": [SENTENCE]}
    records = [trivia_qa(*item) | {"entity_pages": pages} for item in TRIVIA.items()]
    assert "--column context=entity_pages" in refusal(tmp_path, records)
    assert read(tmp_path, records, ignore="entity_pages") == ACCEPTED
    assert read(tmp_path, records, context="entity_pages")[0].text == f"Mill: {SENTENCE}\n\nwhen was it built"


def test_a_split_whose_answers_are_withheld_is_refused(tmp_path):
    records = [trivia_qa(question, ["<unk>"]) for question in TRIVIA]
    assert "holds no answer as text" in refusal(tmp_path, records)


def test_natural_questions_is_read_where_it_spells_its_answers_out(tmp_path):
    records = [
        {
            "document": {"title": "Mill", "html": f"<p>{SENTENCE}</p>"},
            "question": {"text": question, "tokens": question.split()},
            "annotations": {
                "id": ["1"],
                "short_answers": [{"start_token": [3], "text": [text]} for text in answers],
            },
        }
        for question, answers in TRIVIA.items()
    ]
    assert "--column ignore=document" in refusal(tmp_path, records)
    assert read(tmp_path, records, ignore="document") == ACCEPTED
    offsets = [
        {"question_text": text, "annotations": [{"short_answers": [{"start_token": 3}]}]} for text in TRIVIA
    ]
    assert "spells its answers out" in refusal(tmp_path, offsets)


def test_real_replies_load_with_their_options(real_data):
    paths = sorted((real_data / "replies").glob("*.jsonl"))
    assert paths
    for path in paths:
        rows = [json.loads(line) for line in path.read_text(encoding="utf-8").split("\n") if line]
        questions, _ = read_path(path)
        assert sorted(len(each.choices) for each in questions) == sorted(
            len(row.get("options", ())) for row in rows
        )


def test_a_run_shows_the_choices_and_takes_the_format_of_the_answers(tmp_path):
    path = saved(
        tmp_path, [{"question": f"What is {n} + 1?", "choices": [2, 3, 1], "answer": n + 1} for n in (0, 1)]
    )
    command = ("run", "--env", "qa", "--model", "scripted:expert", "--dataset", path, "--dry-run")
    assert "--answer-format text" in cli(*command).err
    assert "# A) 2\n# B) 3\n# C) 1" in cli(*command, "--answer-format", "text").out
