from dataclasses import replace
from pathlib import Path

from fieldlift.models.model import TokenModel
from tests.helpers import cli, lines

PLUGINS = Path(__file__).with_name("doors.py")
SEEDS, TASKS = 3, 20
REJECTED = "the server rejects the prompt"


def command(*flags, **arguments):
    """Task 7 of seed 2 raises in its second step, unless the arguments say otherwise."""
    given = [part for name, value in arguments.items() for part in ("--env-arg", f"{name}={value}")]
    shape = ("--seeds", SEEDS, "--tasks", TASKS, "--model", "scripted:follower")
    return ("run", "--env", f"{PLUGINS}:Doors", *shape, *given, *flags)


def run(folder, *flags, **arguments):
    return cli(*command(*flags, **arguments), "--out", folder, "--json")


def episodes(folder, arm, seed=2):
    return lines(folder / "episodes" / arm / f"seed-{seed}.jsonl")


def left_out(report):
    return {(row["seed"], row["task"], row["arm"]) for row in report["left_out"]}


def reject(monkeypatch, is_rejected):
    """Make the model fail on these requests, as a server might."""
    reply = TokenModel.reply

    async def with_faults(self, request):
        call = await reply(self, request)
        failed = {"scores": {}, "text": "", "tokens": (), "logprobs": (), "fault": REJECTED}
        return replace(call, **failed) if is_rejected(request) else call

    monkeypatch.setattr(TokenModel, "reply", with_faults)


def cut(folder, tasks):
    """Leave the folder as a kill would have, after this many tasks of each stream."""
    for path in folder.glob("*/*/seed-*.jsonl"):
        path.write_text("".join(path.read_text().splitlines(keepends=True)[:tasks]))
    (folder / "replay.json").unlink()
