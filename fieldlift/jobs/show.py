"""Find the episode, stream, field or topic that the user asked to see."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from fieldlift.analysis.transcript import episode_text, field_text, history_text, stream_text
from fieldlift.envs.registry import profile_for
from fieldlift.errors import InputError, unknown
from fieldlift.field import BASELINE
from fieldlift.field.arms.arm import StreamId, parse_typed_arm
from fieldlift.field.drift.history import evidence, is_note
from fieldlift.field.portable import read_field_file
from fieldlift.field.store import Field, adding
from fieldlift.records import Deposit
from fieldlift.runs.faults import logged_faults
from fieldlift.runs.folder import RunFolder
from fieldlift.runs.starting_fields import starting_field

ALL = "all"


def show(
    path: Path, name: str | None, seed: int | None, task: int | None, field: bool, topic: str | None
) -> str:
    if topic is not None and field:
        raise InputError("Give --field or --history, not both.")
    if topic is not None and path.is_file():
        if name or task is not None:
            raise InputError("A field file has no arms and no tasks. Drop --arm and --task.")
        return _history_in_file(path, seed, topic)
    folder = RunFolder(path)
    manifest = folder.manifest()
    config = manifest.config
    arm = parse_typed_arm(name) if name else min(config.arms, key=lambda arm: arm == BASELINE)
    if arm not in config.arms:
        raise unknown("arm in this run", arm, config.arms)
    id = StreamId(arm, _seed(seed, config.seeds, "run"))
    episodes = list(folder.episodes(id))
    if config.stop_early and not episodes:
        raise InputError(f"{arm} has not played seed {id.seed}. With --stop-early, it may never need to.")
    by_task = {episode.task: episode for episode in episodes}
    if task is not None and task not in by_task:
        held = f"tasks {episodes[0].task} to {episodes[-1].task}" if episodes else "no task yet"
        if episodes and config.is_sampled(arm):
            held = (
                f"only a sample of the tasks, and its nearest is {min(by_task, key=lambda n: abs(n - task))}"
            )
        raise InputError(f"There is no task {task}: {arm} on seed {id.seed} has {held}.")

    if topic is None and not field:
        faults = logged_faults(folder, (StreamId(each, id.seed) for each in config.arms))
        left_out = {fault.task for fault in faults}
        if task is None:
            return stream_text(id, episodes, left_out)
        calls = next((line.calls for line in folder.call_log(id) if line.task == task), ())
        return episode_text(id, by_task[task], calls, task in left_out)

    if arm.source:
        raise InputError(
            f"{arm} is a control, and has no field of its own. Its source is --arm {arm.source}."
        )
    events = [adding(deposit) for deposit in starting_field(id, folder.fields(manifest))]
    layout = config.layout(id.seed)
    learned = episodes[: layout.learning] if layout.is_phased else episodes
    if task is not None:
        learned = learned[: layout.learned_before(task) if layout.is_frozen(task) else task]
    events += [event for episode in learned for event in episode.memory_events]
    when = f"after {len(learned):,} tasks" if task is None else f"before task {task}"
    if topic is None:
        return field_text(id, Field(events), when)
    if arm.kind.method:
        raise InputError(f"{arm} keeps no deposit for each task, so it has no history. Give another --arm.")
    all_added = Field(event for event in events if event.op == "add").deposits.values()
    lead = arm.parameters.get("lead", config.profile.lead)
    return history_text(f"{arm}, seed {id.seed}, {when}", _topics(all_added, topic), lead)


def _history_in_file(path: Path, seed: int | None, topic: str) -> str:
    file = read_field_file(path)
    file = file.in_order(next((note.key for field in file.fields for note in field.deposits), ()))
    field = file.for_seed(_seed(seed, [field.seed for field in file.fields], "file"))
    lead = profile_for({"env": file.origin.env}).lead
    return history_text(f"{path}, seed {field.seed}", _topics(field.load(), topic), lead)


def _seed(asked: int | None, seeds: Sequence[int], holder: str) -> int:
    if asked is not None and asked not in seeds:
        raise InputError(f"This {holder} has no seed {asked}. Its seeds are {', '.join(map(str, seeds))}.")
    return seeds[0] if asked is None else asked


def _topics(deposits: Iterable[Deposit], asked: str) -> dict[str, list[Deposit]]:
    """Group the deposits by key, keeping the keys that contain every requested value."""
    wanted = {word for word in re.split(r"\s*,\s*", asked.strip("[] ").lower()) if word} - {ALL}
    topics: dict[str, list[Deposit]] = {}
    for deposit in deposits:
        if (
            wanted <= {value.lower() for value in deposit.key.values()}
            and evidence(deposit)
            and not is_note(deposit)
        ):
            topics.setdefault(", ".join(deposit.key.values()), []).append(deposit)
    if not topics and not wanted:
        raise InputError("No deposit here records which action worked, so there is no history to show.")
    if not topics:
        raise InputError(f"No deposit has the topic {asked!r}. Give values of a key, with commas, or {ALL}.")
    return topics
