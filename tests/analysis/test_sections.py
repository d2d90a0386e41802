"""A new report section needs only its own file and one line in the registry."""

import json

import pandas as pd

from fieldlift.analysis.sections import registry
from fieldlift.analysis.sections.base import Section
from tests.helpers import cli, rewrite

RELEASED_FIGURES = "slope rolling use summary forest budgets matrix sizes"
RELEASED_TABLES = (
    "per_seed arms use lifts accuracy variants controls controls-2 slots leaderboard condensers drift "
    "contexts budgets readers matrix comparison"
)


class Wins(Section):
    name = "wins"
    title = "Wins by arm"
    caption = "The number of tasks that each arm won."

    def compute(self):
        return [{"arm": arm, "wins": int(each.success.sum())} for arm, each in self.results.arms.items()]

    def cells(self, row):
        return {"arm": row["arm"].label, "tasks won": f"{row['wins']} won"}


def fail_parity(folder):
    rewrite(folder / "episodes/growing/seed-1.jsonl", lambda rows: rows[3].update(cost=1))
    assert cli("parity", folder).code == 3


def files_in(folder):
    return {path for path in folder.rglob("*") if path.is_file()}


def test_a_registered_section_appears_in_every_format_and_is_removed_with_the_report(finished, monkeypatch):
    monkeypatch.setattr(registry, "SECTIONS", [*registry.SECTIONS, "tests.analysis.test_sections:Wins"])
    data, report = cli("report", finished, "--json").json(), finished / "report"
    wins = [{"arm": arm, "wins": round(120 * row["success"])} for arm, row in data["arms"].items()]
    assert data["wins"] == json.loads((report / "report.json").read_text())["wins"] == wins
    assert pd.read_csv(report / "tables/wins.csv")[["arm", "wins"]].to_dict("records") == wins
    for name in ("report.md", "report.html", "tables/wins.md", "tables/wins.tex"):
        assert f"{wins[1]['wins']} won" in (report / name).read_text()
    fail_parity(finished)
    assert not files_in(report)


def test_every_file_that_the_first_release_wrote_is_removed_and_no_other(finished):
    report = finished / "report"
    stale = [f"{name}.{kind}" for name in RELEASED_FIGURES.split() for kind in ("png", "svg")]
    stale += [f"tables/{name}.{kind}" for name in RELEASED_TABLES.split() for kind in ("csv", "md", "tex")]
    mine = ["notes.md", "lifts-final.png", "tables/lifts-final.tex", "tables/speed.csv", "tables/verdicts.md"]
    for name in [*stale, *mine]:
        (report / name).write_text("text")
    fail_parity(finished)
    assert files_in(report) == {report / name for name in mine}
