import csv
import io
import shutil

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

import fieldlift
from fieldlift.analysis.document import ReportTable
from fieldlift.analysis.render.latex import as_latex
from fieldlift.analysis.render.markdown import as_markdown
from fieldlift.analysis.render.tables import as_csv
from fieldlift.escaping import for_latex, for_markdown, printable
from tests.helpers import FOLLOWER, cli, lines, rewrite

pytestmark = pytest.mark.usefixtures("no_figures")

TEXT = st.lists(st.sampled_from([*"\\[]()<>!`&%$#_{}~^|*=+-@\t\n\r\x1b\u202e a", "<b>", "http://a"])).map(
    "".join
)


def test_each_table_is_written_in_three_formats_with_the_stamps_and_the_reports_numbers(finished):
    report = cli("report", finished, "--json").json()
    tables = finished / "report/tables"
    names = ["main_results", "per_seed", "arms", "use", "lifts", "novelty"]
    names += ["changes", "changed_tasks", "note_ranking"]
    expected = {f"{name}.{kind}" for name in names for kind in ("csv", "md", "tex")}
    assert {path.name for path in tables.iterdir()} == expected
    for text in ("not a language model", "scripted:follower"):
        assert all(text in path.read_text() for path in tables.iterdir())
    (row,), (lift,) = (
        pd.read_csv(tables / "lifts.csv").to_dict("records"),
        report["lifts"],
    )
    assert [row["mean_pp"], row["t_ci_pp.low"], row["t_ci_pp.high"]] == pytest.approx(
        [lift["mean_pp"], *lift["t_ci_pp"]], abs=1e-12
    )
    assert f"& {lift['mean_pp']:+.2f} &" in (tables / "lifts.tex").read_text()


def test_stats_on_the_per_seed_csv_gives_the_reports_lift(finished):
    found = cli("stats", finished / "report/tables/per_seed.csv", "--json").json()
    (lift,), (reported,) = found["lifts"], cli("report", finished, "--json").json()["lifts"]
    assert [lift["mean_pp"], *lift["t_ci_pp"]] == pytest.approx([reported["mean_pp"], *reported["t_ci_pp"]])
    assert "not a language model" in " ".join(found["notes"])


def test_reading_a_run_never_removes_its_report(finished, tmp_path):
    assert cli("parity", finished).code == cli("report", finished).code == 0
    rewrite(finished / "episodes/growing/seed-1.jsonl", lambda rows: rows[3].update(cost=1))
    assert cli("parity", finished).code == 3
    assert cli("report", finished, "--allow-unverified").code == 0
    assert cli("export", finished, "--out", tmp_path / "a.parquet").code == 3
    assert cli("report", finished, finished).code == 3
    with pytest.raises(fieldlift.ParityNotMet):
        fieldlift.load(finished)
    assert "UNVERIFIED" in (finished / "report/report.md").read_text()


def test_an_export_to_an_unknown_file_type_is_refused(finished, tmp_path):
    assert ".parquet for episodes" in cli("export", finished, "--out", tmp_path / "episodes.xlsx").err
    assert not (tmp_path / "episodes.xlsx").exists()


def test_an_outdated_report_is_removed_and_a_users_files_are_kept(finished):
    mine = finished / "report/tables/mine.tex"
    mine.write_text("mine")
    rewrite(finished / "episodes/growing/seed-1.jsonl", lambda rows: rows[3].update(cost=1))
    assert cli("parity", finished).code == 3
    assert [path for path in (finished / "report").rglob("*") if path.is_file()] == [mine]


def test_the_figures_of_an_interrupted_report_are_not_taken_for_the_users(finished, monkeypatch):
    def interrupted(_, folder):
        (folder / "lifts.pdf").write_text("outdated")
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr("fieldlift.analysis.files.save_figures", interrupted)
        assert cli("report", finished).code == 130
    assert cli("report", finished).code == 0
    assert not list((finished / "report").rglob("*-yours.*"))


@given(TEXT)
def test_text_is_never_a_formula_and_a_number_stays_a_number(text):
    _, (cell, number) = csv.reader(io.StringIO(as_csv([{"name": text, "gap": -1.5}], {})))
    assert cell.removeprefix("'") == printable(text)
    assert not cell.lstrip(" ").startswith(("=", "+", "-", "@", "\t", "\r"))
    assert number == "-1.5"


@given(TEXT)
def test_text_is_never_a_tag_or_a_link_in_markdown_and_never_breaks_a_table(text):
    written = for_markdown(
        as_markdown([f"# {text}", ReportTable("", "A table:", ["a", "b"], [[text, "last"]])])
    )
    html = MarkdownIt().enable("table").render(written)
    assert not any(tag in html for tag in ("<b>", "<a ", "<img"))
    assert ">last</td>" in html or "```" in text or "~~~" in text


def test_text_is_never_a_command_in_latex_or_the_terminal():
    assert for_latex("\\input{/etc/passwd} 5% a_b & $x^2$ --k\n\n[1]") == (
        r"\textbackslash{}input\{/etc/passwd\} 5\% a\_b \& \$x\textasciicircum{}2\$ -{}-k {[}1{]}"
    )
    assert r"\caption{b\} 50\%}" in as_latex(ReportTable("", "b}", ["a"], [["c"]]), "50%")
    assert printable("a\x1b[2J\r\u202eb\n") == "a\\u001b[2J\\u000d\\u202eb\n"


def test_episodes_load_from_parquet_in_pandas_and_datasets(finished, tmp_path):
    from datasets import Dataset

    assert cli("ablate", finished, "--arms", "indexed").code == 0
    file = tmp_path / "episodes.parquet"
    assert "Wrote 360 episodes" in cli("export", finished, "--out", file).out
    frame, data = pd.read_parquet(file), Dataset.from_parquet(str(file), cache_dir=str(tmp_path))
    assert frame.groupby("arm").success.mean().to_dict() == {
        arm: pytest.approx(summary["success"])
        for arm, summary in cli("report", finished, "--json").json()["arms"].items()
    }
    row, line = data[len(data) - 1], lines(finished / "episodes/indexed/seed-3.jsonl")[-1]
    assert (row["arm"], row["seed"], row["key_family"]) == ("indexed", 3, line["key"]["family"])
    assert all(row[name] == line[name] for name in line.keys() - {"key", "memory_events", "composed"})
    assert [event["text"] for event in row["memory_events"]] == [
        event["text"] for event in line["memory_events"]
    ]
    assert "exists" in cli("export", finished, "--arm", "empty", "--out", file).err
    rewrite(finished / "episodes/growing/seed-1.jsonl", lambda rows: rows[3].update(cost=1))
    assert cli("parity", finished).code == cli("export", finished, "--out", tmp_path / "a.parquet").code == 3
    assert cli("export", finished, "--out", tmp_path / "a.parquet", "--allow-unverified").code == 0
    assert pd.read_parquet(tmp_path / "a.parquet").stamps.str.startswith("UNVERIFIED").all()


class TestTwoRuns:
    def test_runs_are_paired_on_the_seeds_and_tasks_that_they_share(self, finished, tmp_path, monkeypatch):
        other = tmp_path / "blind"
        assert (
            cli(
                "run", *FOLLOWER, "--model", "scripted:blind", "--seeds", "2-4", "--tasks", 30, "--out", other
            ).code
            == 0
        )
        monkeypatch.undo()  # the page is needed here
        found = cli("report", other, finished, "--json", "--out", tmp_path / "both").json()
        assert (found["paired"], found["seeds"], found["tasks"]) == (True, [2, 3], 30)

        def wins(folder):
            return sum(
                e["success"] for s in (2, 3) for e in lines(folder / f"episodes/growing/seed-{s}.jsonl")[:30]
            )

        empty, growing = found["arms"]
        assert empty["success_gap"]["mean_pp"] == growing["lift"]["A"]["mean_pp"] == 0
        gap = pytest.approx(100 * (wins(finished) - wins(other)) / 60)
        assert growing["success_gap"]["mean_pp"] == growing["lift_gap"]["mean_pp"] == gap != 0
        assert "model is 'scripted:blind' in A" in " ".join(found["notes"])
        assert "B minus A" in (tmp_path / "both/report.html").read_text()
        assert cli("report", other, finished, "--out", tmp_path / "both").code == 0
        assert cli("report", other, finished, "--out", finished / "report").code == 2

    @pytest.mark.parametrize(
        ("flags", "cause"),
        [
            (("--world", "noise"), "world is 'rules' in A and 'noise' in B"),
            (("--split", "held-out"), "split is"),
            (("--drift",), "drift is"),
            (("--seeds", "7-8"), "no seed in common"),
        ],
    )
    def test_runs_with_different_tasks_are_never_paired(self, finished, tmp_path, flags, cause):
        assert cli("run", *FOLLOWER, "--seeds", 2, "--tasks", 5, *flags, "--out", tmp_path / "b").code == 0
        refused = cli("report", finished, tmp_path / "b")
        assert (refused.code, cause in refused.err, refused.out) == (2, True, "")
        beside = cli("report", finished, tmp_path / "b", "--unpaired", "--json").json()
        assert not any(row["success_gap"] or row["lift_gap"] for row in beside["arms"])

    def test_different_samples_of_one_book_are_never_paired(self, tmp_path):
        for tasks in (5, 6):
            flags = ("--env", "trading", "--trades", 300, "--seeds", 3, "--tasks", tasks)
            assert cli("run", "--model", "scripted:blind", *flags, "--out", tmp_path / str(tasks)).code == 0
        assert "trade-" in cli("report", tmp_path / "5", tmp_path / "6").err

    def test_each_runs_notes_and_warnings_are_included(self, finished, tmp_path):
        field, other = tmp_path / "field.toml", tmp_path / "b"
        assert cli("export", finished, "--out", field).code == 0
        flags = ("--seeds", 3, "--tasks", 40, "--field", field, "--world", "noise")
        alone = cli("run", *FOLLOWER, *flags, "--out", other, "--json").json()
        both = cli("report", finished, other, "--unpaired", "--json").json()
        for kind in ("notes", "warnings"):
            assert alone[kind]
            assert {f"B: {each}" for each in alone[kind]} <= set(both[kind])

    def test_both_must_pass_the_gate(self, finished, tmp_path):
        other = shutil.copytree(finished, tmp_path / "b")
        rewrite(other / "episodes/growing/seed-1.jsonl", lambda rows: rows[3].update(cost=1))
        assert cli("parity", other).code == cli("report", finished, other).code == 3
        assert "B: UNVERIFIED" in cli("report", finished, other, "--allow-unverified").out
