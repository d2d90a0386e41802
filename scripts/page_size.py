"""Measure the page of a long ReAct run: its size, and the times to write it and to open it in Chromium.

    .venv/bin/python scripts/page_size.py FOLDER [STEPS]

No model is used. The logs are written directly, with the observations of stand_in_game.py and replies of 50
random words, which compress less well than English. The exit code is 1 if the page has 25 MB or more.
"""

import shutil
import subprocess
import sys
import time
from itertools import accumulate, count
from pathlib import Path
from random import Random
from string import ascii_lowercase

from playwright.sync_api import sync_playwright
from stand_in_game import Rooms

from fieldlift.jobs.report.run import write_report
from fieldlift.records import ACTOR, WORKED, Call, Episode, EpisodeResult, MemoryEvent, Step, TaskCalls
from fieldlift.runs.folder import RunFolder

GAME = f"{Path(__file__).with_name('stand_in_game.py')}:Rooms"
SEEDS = 5
LIMIT = 25_000_000
WORDS_IN_A_REPLY = 50
TOKENS = tuple(range(10_000, 10_065))
LOGPROBS = (-0.387655109167099,) * len(TOKENS)
SPELLING = Random(0)
WORDS = ["".join(SPELLING.choices(ascii_lowercase, k=SPELLING.randint(2, 8))) for _ in range(5_000)]
FREQUENCIES = list(accumulate(1 / rank for rank in range(1, len(WORDS) + 1)))  # Zipf's law, as in English


def played(id, task, deposits, heading):
    """Return one episode with its calls, whose prompts are in the form of a ChatML template."""
    draws = Random(f"{id} {task}")
    game = Rooms(draws.randrange(10**6))
    key, goal = Rooms(id.seed).task(task)
    shown = deposits[-2:]
    notes = tuple(each.text for each in shown)
    slot = "".join(f"{line}\n" for line in (heading, *notes)) if notes else ""
    new = f"<|im_start|>system\n{game.instructions}<|im_end|>\n<|im_start|>user\n{goal}\n{slot}"
    shared = 0
    calls, steps, thoughts = [], [], []
    game.start(task)
    while seen := game.observe():
        new += f"{seen.text}\nActions: {', '.join(seen.actions)}.<|im_end|>\n<|im_start|>assistant\n"
        action = draws.choice(seen.actions)
        thought = " ".join(draws.choices(WORDS, cum_weights=FREQUENCIES, k=WORDS_IN_A_REPLY))
        reply = f"{thought}\nAction: {action}"
        calls.append(Call(len(steps), ACTOR, 0, new, "", 0, {}, reply, TOKENS, LOGPROBS, shared_start=shared))
        steps.append(Step(seen.stage, action, WORKED))
        thoughts.append(thought)
        game.act(action)
        shared += len(new)
        new = f"{reply}<|im_end|>\n<|im_start|>user\n"
    events = ()
    if game.won and id.arm.has_field:
        events = (MemoryEvent("add", f"d{task}", key, " ".join([goal, *(step.action for step in steps)])),)
    deposits += events
    episode = Episode(
        task=task,
        task_id=f"{id.seed}/{task}/{task}",
        key=key,
        success=game.won,
        cost=len(steps),
        optimal_cost=None,
        retrieved=tuple(each.id for each in shown),
        memory_tokens=len(slot) // 4,
        prompt_tokens=shared,
        generated_tokens=len(TOKENS) * len(steps),
        steps=tuple(steps),
        memory_events=events,
        thoughts=tuple(thoughts),
    )
    return EpisodeResult(episode, TaskCalls(task, tuple(calls), notes))


def write_run(folder, wanted):
    """A real run of one task gives the settings, and its logs are then replaced."""
    flags = ["--env", GAME, "--model", "scripted:random", "--agent", "react", "--tasks", "1"]
    command = [sys.executable, "-m", "fieldlift", "run", *flags, "--seeds", str(SEEDS), "--out", folder.path]
    subprocess.run(command, check=True, capture_output=True)
    for kind in ("episodes", "calls"):
        shutil.rmtree(folder.path / kind)
    manifest = folder.manifest()
    deposits = {id: [] for id in manifest.config.streams}
    steps = 0
    for task in count():
        for id, earlier in deposits.items():
            result = played(id, task, earlier, manifest.config.prompt.memory_heading)
            folder.append(id, [result])
            steps += len(result.episode.steps)
        if steps >= wanted:
            break
    manifest.config = manifest.config.model_copy(update={"tasks": task + 1})
    folder.save(manifest)
    return steps


def open_page(path):
    """Say what the page holds, and how long it takes to draw its first episode and the next."""
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        meter = page.context.new_cdp_session(page)
        meter.send("Performance.enable")
        start = time.perf_counter()
        page.goto(path.absolute().as_uri())
        page.wait_for_selector("#cards .seen")
        opening = time.perf_counter() - start
        metrics = {each["name"]: each["value"] for each in meter.send("Performance.getMetrics")["metrics"]}
        title = page.inner_text("#episode-title")
        start = time.perf_counter()
        page.dispatch_event("#next", "click")
        page.get_by_text(title, exact=True).wait_for(state="detached")
        moving = time.perf_counter() - start
        return (
            f"{page.inner_text('#count')} It opened in {opening:.1f} seconds ({metrics['ProcessTime']:.1f} "
            f"CPU seconds of its process), and showed the next task in {moving:.2f}."
        )


def main(path, wanted=100_000):
    if Path(path).exists():
        sys.exit(f"{path} exists. Give a new folder.")
    folder = RunFolder(Path(path))
    steps = write_run(folder, int(wanted))
    start = time.process_time()
    write_report(folder, allow_unverified=True)
    writing = time.process_time() - start
    page = folder.report / "report.html"
    size = page.stat().st_size
    print(f"{steps:,} generated steps gave a page of {size / 10**6:.1f} MB.")
    print(f"The whole report took {writing:.1f} CPU seconds to write.")
    print(open_page(page))
    return size >= LIMIT


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
