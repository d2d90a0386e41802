"""What a study says of each memory, and how its cells' pages follow it."""

import json
from dataclasses import replace

import pytest

from fieldlift.analysis.meanings import ANSWERS
from fieldlift.analysis.sections.verdicts import MemoryVerdict
from fieldlift.analysis.study.answers import NOT_SIGNIFICANT, CellVerdict, answers
from fieldlift.field.arms.arm import parse_arm
from tests.helpers import FOLLOWER, cli


def answer_for(*findings, lost=()):
    verdicts = []
    for number, finding in enumerate(findings):
        verdict = MemoryVerdict(
            arm=parse_arm("growing"), answer=ANSWERS[finding], finding=finding, cause="Why."
        )
        verdicts.append(CellVerdict(f"cell {number}", verdict, False, number in lost))
    (answer,) = answers(verdicts)
    return answer


@pytest.mark.parametrize(
    ("findings", "ending", "finding"),
    [
        (["ahead"], "helped", "ahead"),
        (["behind"] * 2, "hurt in each of its 2 runs", "behind"),
        (["open"] * 3, "is not shown to help or hurt in any of its 3 runs", "open"),
        (["ahead", "behind", "ahead"], "helped in 2 of 3 runs and hurt in 1 of 3 runs", None),
    ],
)
def test_a_heading_counts_every_cell(findings, ending, finding):
    answer = answer_for(*findings)
    assert (answer.heading, answer.finding) == (f"The memory “growing” {ending}", finding)


def test_a_lift_that_the_correction_takes_away_is_not_grouped_with_the_others():
    assert answer_for(*["ahead"] * 4, lost=[1]).paragraphs == [
        "For cell 0, cell 2 and cell 3, it helped. Why.",
        f"For cell 1, it helped. Why. {NOT_SIGNIFICANT}",
    ]


def test_cells_that_share_a_sentence_keep_their_qualifications():
    verdict = MemoryVerdict(arm=parse_arm("growing"), answer="helped", finding="ahead", cause="Why.")
    said = [replace(verdict, qualifications="Only on repeats."), *[verdict] * 3]
    (answer,) = answers(
        [CellVerdict(cell, each, False, False) for cell, each in zip("abcd", said, strict=True)]
    )
    assert answer.paragraphs == ["For a, it helped. Why. Only on repeats.", "For b, c and d, it helped. Why."]


@pytest.mark.integration
def test_another_baseline_leaves_the_verdicts_as_they_were_and_says_so(tmp_path, monkeypatch):
    monkeypatch.setattr("fieldlift.analysis.study.report.holm", lambda ps: [1.0] * len(ps))
    (tmp_path / "study.toml").write_text("[grid]\nk = [1, 2]")
    out = tmp_path / "study"
    assert (
        cli("study", tmp_path / "study.toml", *FOLLOWER, "--seeds", 4, "--tasks", 60, "--out", out).code == 0
    )
    usual = cli("report", out).prose
    other = cli("report", out, "--baseline", "growing").prose
    assert usual.count(NOT_SIGNIFICANT) == other.count(NOT_SIGNIFICANT) > 0
    reminder = "These verdicts compare each memory with no memory. The lifts are over growing."
    assert (reminder in usual, reminder in other) == (False, True)


@pytest.mark.integration
def test_a_cells_page_takes_the_studys_baseline_if_it_has_that_arm(tmp_path):
    (tmp_path / "study.toml").write_text('[grid]\narms = ["empty,growing,recent", "empty,growing"]')
    out = tmp_path / "study"
    assert (
        cli("study", tmp_path / "study.toml", *FOLLOWER, "--seeds", 2, "--tasks", 8, "--out", out).code == 0
    )
    assert cli("report", out, "--baseline", "recent", "--label", "growing=Ours").code == 0
    reports = [json.loads(file.read_text()) for file in out.glob("cells/*/report/report.json")]
    baselines = {len(report["arms"]): report["view"]["baseline"] for report in reports}
    assert baselines == {3: "recent", 2: "empty"}
    assert all("“Ours”" in file.read_text() for file in out.glob("cells/*/report/report.html"))
