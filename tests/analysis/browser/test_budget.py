"""A long run's page keeps the tasks that matter most, within a number of compressed bytes."""

import json
import shutil
from base64 import b64decode
from random import Random

import pytest

from fieldlift.analysis.document import Linked, ReportTable, episode_link
from fieldlift.analysis.loading import load_results
from fieldlift.analysis.render import browser
from fieldlift.analysis.render.browser.budget import Budget, Priority, TaskData
from fieldlift.jobs.verify.report_files import compare_reports
from fieldlift.runs.folder import RunFolder
from tests.helpers import FOLLOWER, cli, lines

SEEDS = (1, 2, 3)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("budget")
    assert cli("run", *FOLLOWER, "--seeds", len(SEEDS), "--tasks", 60, "--out", folder).code == 0
    return folder


def differing(run):
    found = set()
    for seed in SEEDS:
        logs = (lines(run / f"episodes/{arm}/seed-{seed}.jsonl") for arm in ("empty", "growing"))
        found |= {(seed, a["task"]) for a, b in zip(*logs, strict=True) if a["success"] != b["success"]}
    return found


def trimmed(run, monkeypatch, limit, links=()):
    monkeypatch.setattr(browser, "BUDGET", limit)
    folder = RunFolder(run)
    rows = [[Linked(("here", episode_link(seed, task, "growing")))] for seed, task in links]
    return browser.browser_of(folder, load_results(folder), [ReportTable("", "", [], rows)])


def tasks_in(bundles):
    return {(bundle.rank.seed, row[0]) for bundle in bundles for row in bundle.rows}


def test_a_small_budget_goes_to_links_and_then_to_differences_on_every_seed(run, monkeypatch):
    linked = {(3, max(task for task in range(60) if (3, task) not in differing(run)))}
    page = trimmed(run, monkeypatch, 8_000, linked)
    size = sum(len(b64decode(each.packed)) + len(json.dumps(each.rows)) for each in page.bundles)
    assert 6_000 < size <= 8_000
    assert linked < tasks_in(page.bundles)
    others = tasks_in(page.bundles) - linked
    assert others < differing(run)
    assert {seed for seed, _ in others} == set(SEEDS)
    better = page.about["totals"]["better"]
    assert better[0][1] + better[1][0] == len(differing(run))
    assert page.about["tasks"] == 180


def test_linked_tasks_may_go_over_the_budget_but_not_over_their_own_limit(run, monkeypatch):
    linked = {(seed, task) for seed in SEEDS for task in (0, 30, 59)}
    assert tasks_in(trimmed(run, monkeypatch, 100, linked).bundles) == linked
    monkeypatch.setattr("fieldlift.analysis.render.browser.budget.LINKED_LIMIT", 3000)
    assert set() < tasks_in(trimmed(run, monkeypatch, 100, linked).bundles) < linked


def test_verify_allows_for_a_gzip_that_fits_a_few_more_episodes(run, monkeypatch, tmp_path):
    monkeypatch.setattr(browser, "BUDGET", 40_000)
    copy = shutil.copytree(run, tmp_path / "run")
    assert cli("report", copy).code == 0
    stored = shutil.copytree(copy / "report", tmp_path / "stored")
    page = (stored / "report.html").read_text().splitlines(keepends=True)
    bundles = [line for line in page if 'id="packed-' in line]

    def without(gone):
        (stored / "report.html").write_text("".join(line for line in page if line not in gone))
        return [each.result for each in compare_reports(stored, copy / "report")]

    assert without(bundles[-1:]) == ["not_checked", "checked"]
    assert without(bundles[:1]) == ["failed", "checked"]
    assert without(bundles[-20:]) == ["failed", "checked"]


def spent(limit, text_of):
    budget = Budget(limit)
    order = [(Priority.SCORED, task) for task in range(100)]
    budget.spend(1, order, 1, lambda _: lambda _, task: TaskData([task], [text_of(task)]))
    return {task for _, task in tasks_in(budget.bundles)}


def test_the_budget_counts_compressed_bytes():
    assert len(spent(50_000, lambda task: "ab" * 1000)) == 100
    assert 35 < len(spent(50_000, lambda task: Random(task).randbytes(1000).hex())) < 50


def test_one_huge_task_does_not_crowd_out_the_others():
    assert spent(50_000, lambda task: "a" if task else Random(0).randbytes(60_000).hex()) == set(
        range(1, 100)
    )
