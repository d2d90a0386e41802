"""What a study says of each memory, and how its cells' pages follow it."""

import json
from dataclasses import replace

import pytest

from fieldlift.analysis.meanings import ANSWERS
from fieldlift.analysis.sections.verdicts import MemoryVerdict
from fieldlift.analysis.study.answers import CellVerdict, answers
from fieldlift.field.arms.arm import parse_arm
from tests.helpers import FOLLOWER, cli

DOUBT = "The change is significant alone, but not after Holm's correction for {}, so it could be chance."


def answer_for(*findings, lost=()):
    verdicts = []
    for number, finding in enumerate(findings):
        verdict = MemoryVerdict(
            arm=parse_arm("growing"), answer=ANSWERS[finding], finding=finding, lift_pp=number, cause="Why."
        )
        if number in lost:
            verdict = verdict.lost_among("all")
        verdicts.append(CellVerdict(f"cell {number}", verdict, False))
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
        "It helped for cell 0 (+0.00 points), cell 2 (+2.00 points) and cell 3 (+3.00 points).",
        f"It may have helped for cell 1 (+1.00 points). {DOUBT.format('all')}",
        "In all of these runs: Why.",
    ]


@pytest.mark.parametrize(
    ("findings", "ending", "finding"),
    [
        (["ahead"], "may have helped", "open"),
        (["behind", "behind"], "may have hurt in 1 of 2 runs and hurt in 1 of 2 runs", None),
        (["level"], "made little or no difference", "level"),
    ],
)
def test_a_heading_claims_nothing_that_the_correction_takes_away(findings, ending, finding):
    answer = answer_for(*findings, lost=[0])
    assert (answer.heading, answer.finding) == (f"The memory “growing” {ending}", finding)


def test_a_run_claims_nothing_that_the_correction_for_its_memories_takes_away(tmp_path, monkeypatch):
    arms = "empty,growing,growing+k=1"
    assert cli("run", *FOLLOWER, "--arms", arms, "--seeds", 4, "--tasks", 60, "--out", tmp_path).code == 0
    page = tmp_path / "report/report.html"
    assert page.read_text().count('class="answer helped"') == 2
    monkeypatch.setattr(
        "fieldlift.analysis.stats.contrast.holm", lambda ps: [1.0, 1.0] if len(ps) == 2 else ps
    )
    text = cli("report", tmp_path).prose
    assert "“growing” may have helped" in text
    assert text.count(DOUBT.format("the run's 2 memories")) == 2
    assert 'class="answer helped"' not in page.read_text()


def test_cells_that_share_a_sentence_keep_their_qualifications():
    verdict = MemoryVerdict(arm=parse_arm("growing"), answer="helped", finding="ahead", cause="Why.")
    said = [replace(verdict, qualifications="Only on repeats."), *[verdict] * 3]
    (answer,) = answers([CellVerdict(cell, each, False) for cell, each in zip("abcd", said, strict=True)])
    assert answer.paragraphs == ["It helped for a. Why. Only on repeats.", "It helped for b, c and d. Why."]


@pytest.mark.integration
def test_a_studys_title_names_only_what_all_its_cells_share(tmp_path):
    (tmp_path / "study.toml").write_text("[grid]\ntasks = [6, 8]")
    study = cli("study", tmp_path / "study.toml", *FOLLOWER, "--seeds", 2, "--out", tmp_path / "s", "--json")
    assert study.json()["title"] == "A study of 2 cells: one run for each tasks; scripted:follower; delivery"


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
    doubt = DOUBT.format("the study's 2 lifts")
    assert usual.count(doubt) == other.count(doubt) > 0
    assert usual.count("may have helped (no controls)") == 2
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
