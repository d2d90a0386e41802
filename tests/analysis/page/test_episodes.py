import math

import pytest
from playwright.sync_api import expect

from tests.helpers import cli, lines

pytestmark = [pytest.mark.integration, pytest.mark.figures]

HOSTILE = "<img src=x onerror=document.title=1></script><script>document.title=1</script>{{7*7}}"


def logged(run, kind, arm):
    return lines(run / kind / arm / "seed-2.jsonl")


def test_the_browser_filters_to_where_the_chosen_arms_differ(run, open_page):
    page = open_page(run / "report/report.html")
    page.select_option("#seed", "2")
    page.uncheck("input[value=corrupt]")
    pairs = list(zip(logged(run, "episodes", "empty"), logged(run, "episodes", "growing"), strict=True))
    for name, part in (("actions", "steps"), ("outcomes", "success")):
        tasks = [str(a["task"]) for a, b in pairs if a[part] != b[part]]
        page.select_option("#filter", name)
        expect(page.locator("#count")).to_have_text(f"{len(tasks)} of 40 tasks")
        assert page.eval_on_selector_all("#task option", "(all) => all.map((each) => each.value)") == tasks
    page.select_option("#task", tasks[0])
    page.click("#next")
    expect(page.locator("#cards > p")).to_contain_text(f"Seed 2, task {tasks[1]}:")
    expect(page.locator("article.won")).to_have_count(1)
    page.reload()
    expect(page.locator("article")).to_have_count(2)
    page.uncheck("input[value=empty]")
    expect(page.locator("#cards")).to_have_text("These arms do not differ on any task.")


def test_a_card_has_the_slots_text_the_probabilities_and_a_link_to_each_deposits_episode(run, open_page):
    episode = next(e for e in logged(run, "episodes", "corrupt") if e["retrieved"])
    calls, author = logged(run, "calls", "corrupt")[episode["task"]], episode["retrieved"][0][1:]
    page = open_page(run / "report/report.html")
    page.select_option("#seed", "2")
    page.select_option("#task", str(episode["task"]))
    empty, growing, corrupt = (page.locator("article").nth(place) for place in range(3))
    assert f"\n{calls['notes'][0]}\n" in calls["calls"][0]["prompt"]
    expect(corrupt).to_contain_text(calls["notes"][0])
    expect(growing).not_to_contain_text(calls["notes"][0])
    chances = [
        f"{action}{math.exp(score) / sum(map(math.exp, call['scores'].values())):.1%}"
        for call in logged(run, "calls", "empty")[episode["task"]]["calls"]
        for action, score in call["scores"].items()
    ]
    expect(empty.locator(".chance")).to_have_text(chances)
    expect(growing.locator("a").first).to_have_text(f"written by task {author}")
    expect(corrupt.locator("a").first).to_have_text(f"altered from what task {author} wrote")
    corrupt.locator("a").first.click()
    expect(page.locator("#cards > p")).to_contain_text(f"Seed 2, task {author}:")
    expect(page.locator("article.linked")).to_contain_text(f"add d{author}")
    page.go_back()
    expect(page.locator("#cards > p")).to_contain_text(f"task {episode['task']}:")


def test_a_trades_deposit_is_on_that_trades_card_though_it_closed_later(open_page, tmp_path):
    flags = ("--model", "scripted:follower", "--env", "trading", "--trades", 60, "--tasks", 60, "--seeds", 1)
    assert cli("run", *flags, "--out", tmp_path).code == 0
    id, closed = next(
        (event["id"], episode["task"])
        for episode in lines(tmp_path / "episodes/growing/seed-1.jsonl")
        for event in episode["memory_events"]
        if event["id"] != f"d{episode['task']}"
    )
    page = open_page(tmp_path / "report/report.html")
    page.select_option("#task", id[1:])
    expect(page.locator("#cards")).to_contain_text(
        f"add {id}, once its outcome was known after task {closed}"
    )


def test_a_users_text_is_never_treated_as_html(open_page, tmp_path):
    data = tmp_path / "<b>$x^{$.csv"
    data.write_text("\n".join(["text,label", *(f"{HOSTILE} {n},<i>intent{n % 2}" for n in range(30))]))
    triage = (
        "--env",
        "triage",
        "--dataset",
        data,
        "--retriever",
        "strict",
        "--gate",
        "off",
        "--arms",
        "empty,recent",
    )
    result = cli(
        "run", "--model", "scripted:follower", *triage, "--seeds", 1, "--tasks", 4, "--out", tmp_path / "run"
    )
    assert result.code == 0, result.err
    page = open_page(tmp_path / "run/report/report.html")
    page.click("#next")
    expect(page.locator("#cards > p")).to_contain_text("task 1: " + HOSTILE)
    expect(page.locator(".note").first).to_contain_text(HOSTILE)
    assert data.name in page.title()
    assert not page.locator("b, i, #cards img, #cards script").count()


def test_a_task_that_a_control_skipped_is_shown_as_skipped_and_never_as_a_difference(tmp_path, open_page):
    flags = ("--seeds", 1, "--tasks", 12, "--arms", "filler,empty,growing", "--control-share", 0.25)
    cli("run", "--model", "scripted:blind", *flags, "--out", tmp_path)
    played = [line["task"] for line in lines(tmp_path / "episodes/filler/seed-1.jsonl")]
    page = open_page(tmp_path / "report/report.html")
    for box in page.locator("#arms input").all():
        box.check()
    page.select_option("#filter", "all")
    for task in range(12):
        page.select_option("#task", str(task))
        expect(page.locator("#cards")).to_contain_text(f"task {task}:")
        expect(page.get_by_text("This arm did not play this task.")).to_have_count(int(task not in played))
    page.select_option("#filter", "outcomes")
    expect(page.locator("#count")).to_have_text("0 of 12 tasks")
