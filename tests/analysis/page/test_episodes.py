import math
import re
import shlex
import shutil
from contextlib import chdir

import pytest
from playwright.sync_api import expect

from fieldlift.analysis.document import episode_link
from fieldlift.analysis.render import browser
from fieldlift.field.arms.arm import parse_arm
from tests.analysis.browser.samples import episodes_in, game_run
from tests.helpers import cli, lines

pytestmark = pytest.mark.integration

HOSTILE = "<img src=x onerror=document.title=1></script>'<script>document.title=1</script>{{7*7}}"
PAGE = "report/report.html"


def logged(run, kind, arm, seed=2):
    return lines(run / kind / arm / f"seed-{seed}.jsonl")


def tasks_where(run, test):
    """Return the seeds and tasks whose episodes in `empty` and `growing` pass the test."""
    return [
        (seed, empty["task"])
        for seed in (1, 2)
        for empty, growing in zip(
            *(logged(run, "episodes", arm, seed) for arm in ("empty", "growing")), strict=True
        )
        if test(empty, growing)
    ]


def follow(page, *link):
    page.evaluate("(address) => { location.hash = address }", episode_link(*link))
    expect_task(page, *link[:2])


def expect_task(page, seed, task):
    expect(page.locator("#episode-title")).to_have_text(re.compile(rf"Seed {seed}, task {task}\b"))


def expect_arms(page, *arms):
    expect(page.locator("#cards .meaning")).to_have_text([parse_arm(arm).meaning for arm in arms])


def test_each_filter_counts_and_lists_its_tasks_over_all_seeds(run, open_page):
    page = open_page(run / PAGE)
    expect_arms(page, "empty", "growing")
    tests = {
        "actions": lambda a, b: [step["action"] for step in a["steps"]] != [s["action"] for s in b["steps"]],
        "outcomes": lambda a, b: a["success"] != b["success"],
        "broke": lambda a, b: a["success"] > b["success"],
        "fixed": lambda a, b: a["success"] < b["success"],
    }
    for name, test in tests.items():
        tasks = tasks_where(run, test)
        page.select_option("#filter", name)
        count = f"on {len(tasks) or 'none'} of the 80 tasks that count for both, over all 2 seeds."
        expect(page.locator("#count")).to_contain_text(count)
        listed = page.eval_on_selector_all("#task option", "(all) => all.map((each) => Number(each.value))")
        assert listed == [task for seed, task in tasks if str(seed) == page.input_value("#seed")]

    last_of_seed = max(each for each in tasks if each[0] == 1)
    page.select_option("#seed", "1")
    page.select_option("#task", str(last_of_seed[1]))
    page.click("#next")
    expect_task(page, *tasks[tasks.index(last_of_seed) + 1])
    expect(page.locator("#cards .badge")).to_have_text(["Failure", "Success"])


def test_an_episode_has_the_slots_text_the_probabilities_and_a_link_to_each_notes_author(run, open_page):
    episode = next(each for each in logged(run, "episodes", "corrupt") if each["retrieved"])
    task = episode["task"]
    calls = logged(run, "calls", "corrupt")[task]
    author = episode["retrieved"][0][1:]
    page = open_page(run / PAGE)
    follow(page, 2, task, "growing", "corrupt")
    growing, corrupt = page.locator("#cards article").all()
    expect(corrupt).to_contain_text(calls["notes"][0])
    expect(growing).not_to_contain_text(calls["notes"][0])
    chances = [
        f"{action}{math.exp(score) / sum(map(math.exp, call['scores'].values())):.1%}"
        for call in calls["calls"]
        for action, score in call["scores"].items()
    ]
    expect(corrupt.locator(".chance")).to_have_text(chances)
    expect(growing.locator("a").first).to_have_text(f"written by task {author}")

    follow(page, 2, task, "corrupt")
    expect_arms(page, "empty", "corrupt")
    page.get_by_role("link", name=f"altered from what task {author} wrote").click()
    expect_task(page, 2, author)
    expect_arms(page, "empty", "growing")
    expect(page.locator("#cards .ending").last).to_contain_text(f"added d{author}")


@pytest.mark.parametrize("width", [1200, 360])
def test_a_link_opens_its_episode_and_survives_reloads_and_other_links(run, open_page, width):
    page = open_page(run / PAGE, width)
    title = page.locator("#episode-title")
    expect_task(page, *tasks_where(run, lambda a, b: a["success"] != b["success"])[0])
    expect(title).not_to_be_in_viewport()
    follow(page, 2, 7, "corrupt", "growing")
    expect(title).to_be_in_viewport()
    expect(title).to_be_focused()

    page.click("#next")
    expect_task(page, 2, 8)
    assert page.url.endswith(episode_link(2, 8, "corrupt", "growing"))
    page.go_back()
    expect_task(page, 2, 7)
    page.go_forward()
    expect_task(page, 2, 8)
    page.reload()
    expect_task(page, 2, 8)
    expect(title).to_be_in_viewport()

    page.evaluate("location.hash = '#details'")
    expect(title).not_to_be_in_viewport()
    page.go_back()
    expect(title).to_be_in_viewport()
    page.click("nav a[href='#details']")
    # The page hears of the new address a moment after the click, and only then stores its view.
    page.wait_for_function("() => location.hash === '#details' && history.state?.address")
    page.reload()
    page.click("nav a[href='#episodes']")
    expect_task(page, 2, 8)
    expect_arms(page, "corrupt", "growing")
    page.wait_for_function("(link) => location.hash === link", arg=episode_link(2, 8, "corrupt", "growing"))

    fresh = page.context.new_page()
    fresh.goto(page.url)
    expect_task(fresh, 2, 8)
    expect(fresh.locator("#episode-title")).to_be_in_viewport()


def test_the_keyboard_reaches_the_next_task_and_keeps_its_focus_at_the_last(run, open_page):
    page = open_page(run / PAGE)
    follow(page, 2, 38)
    for key in ("Tab", "Tab", "Enter", "Enter"):
        page.keyboard.press(key)
    expect_task(page, 2, 39)
    expect(page.locator("#next")).to_be_focused()
    expect(page.locator("#next")).to_have_attribute("aria-disabled", "true")
    page.focus("#task")
    for task in (38, 37):
        page.keyboard.press("ArrowUp")
        expect_task(page, 2, task)
    expect(page.locator("#task")).to_be_focused()
    page.go_back()
    expect_task(page, 2, 39)


def test_a_trimmed_page_counts_over_the_whole_run_and_says_how_to_read_the_rest(
    run, open_page, tmp_path, monkeypatch
):
    copy = shutil.copytree(run, tmp_path / "run")
    monkeypatch.setattr(browser, "BUDGET", 1)
    assert cli("report", copy).code == 0
    held = episodes_in(copy)
    page = open_page(copy / PAGE)
    expect(page.locator("#trimmed")).to_contain_text(f"leaves out {80 - len(held)} of the 80 tasks")
    links = page.eval_on_selector_all("table a[href^='#episodes?']", "(all) => all.map((each) => each.hash)")
    assert {tuple(map(int, re.findall(r"=(\d+)", link)[:2])) for link in links} == set(held)

    acted = tasks_where(run, lambda a, b: a["steps"] != b["steps"])
    page.select_option("#filter", "actions")
    expect(page.locator("#count")).to_contain_text(f"differ on {len(acted)} of the 80 tasks")
    expect(page.locator("#count")).to_contain_text(f"This page has {len(held.keys() & acted)} of them.")

    seed, task = next(each for each in held if held[each]["corrupt"] == {})
    follow(page, seed, task, "corrupt")
    expect(page.locator("#cards .badge")).to_have_count(1)
    expect(page.locator("#cards article").last).to_contain_text("This episode is not in the page.")

    seed, task = next(each for each in acted if each not in held)
    follow(page, seed, task, "growing")
    _, *arguments = shlex.split(page.inner_text("#cards pre").splitlines()[1])
    with chdir(copy):
        assert f"# growing, seed {seed}, task {task} " in cli(*arguments).out


def test_a_game_reads_as_a_transcript_side_by_side_and_stacks_on_a_phone(open_page, tmp_path):
    game_run(tmp_path, seeds=1, tasks=2)
    episode = logged(tmp_path, "episodes", "empty", seed=1)[0]
    page = open_page(tmp_path / PAGE)
    follow(page, 1, 0)
    first, second = page.locator("#cards article").nth(0), page.locator("#cards article").nth(1)
    expect(first.locator(".goal")).to_contain_text("Cross lake 0.")
    expect(first.locator(".seen .words")).to_have_count(len(episode["steps"]))
    expect(first.locator(".seen .words").first).to_have_text(re.compile(r"^\[S\]\w\w\s\w{3}\s\w\wG$"))
    thought = first.locator(".thought .words").first
    expect(thought).to_be_hidden()
    page.check("#unfold")
    expect(thought).to_be_visible()
    expect(thought).to_contain_text("The goal is below me")
    assert first.bounding_box()["y"] == second.bounding_box()["y"]

    page.set_viewport_size({"width": 360, "height": 700})
    assert second.bounding_box()["y"] >= first.bounding_box()["y"] + first.bounding_box()["height"]
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_a_trades_deposit_is_in_that_trades_episode_though_it_closed_later(open_page, tmp_path):
    flags = ("--model", "scripted:follower", "--env", "trading", "--trades", 60, "--tasks", 60, "--seeds", 1)
    assert cli("run", *flags, "--out", tmp_path).code == 0
    id, closed = next(
        (event["id"], episode["task"])
        for episode in lines(tmp_path / "episodes/growing/seed-1.jsonl")
        for event in episode["memory_events"]
        if event["id"] != f"d{episode['task']}"
    )
    page = open_page(tmp_path / PAGE)
    page.select_option("#task", id[1:])
    expect(page.locator("#cards")).to_contain_text(
        f"added {id}, once its outcome was known after task {closed}"
    )


def test_a_users_text_is_never_treated_as_html(open_page, tmp_path):
    data = tmp_path / "<b>$x^{$.csv"
    data.write_text("\n".join(["text,label", *(f"{HOSTILE} {n},<i>intent{n % 2}" for n in range(30))]))
    triage = ("--env", "triage", "--dataset", data, "--retriever", "strict", "--gate", "off")
    size = ("--arms", "empty,recent", "--seeds", 1, "--tasks", 4)
    result = cli("run", "--model", "scripted:follower", *triage, *size, "--out", tmp_path / "run")
    assert result.code == 0, result.err
    page = open_page(tmp_path / "run" / PAGE)
    follow(page, 1, 1)
    expect(page.locator("#episode-title")).to_contain_text("task 1: " + HOSTILE[:70])
    expect(page.locator("#cards .goal").first).to_contain_text(HOSTILE)
    expect(page.locator("#cards .note").first).to_contain_text(HOSTILE)
    assert data.name in page.title()
    assert not page.locator("b, i, #episodes img, #cards script").count()


def test_a_task_that_a_control_skipped_is_shown_as_skipped_and_never_as_a_difference(tmp_path, open_page):
    flags = ("--seeds", 1, "--tasks", 12, "--arms", "filler,empty,growing", "--control-share", 0.25)
    cli("run", "--model", "scripted:blind", *flags, "--out", tmp_path)
    played = [line["task"] for line in lines(tmp_path / "episodes/filler/seed-1.jsonl")]
    page = open_page(tmp_path / PAGE)
    expect_arms(page, "empty", "growing")
    for task in (played[-1], min(set(range(12)) - set(played))):
        follow(page, 1, task, "filler")
        expect(page.get_by_text("This arm did not play this task.")).to_have_count(int(task not in played))
    page.select_option("#filter", "outcomes")
    expect(page.locator("#count")).to_contain_text(f"differ on none of the {len(played)} tasks")
    expect(page.locator("#cards article")).to_have_count(0)
