"""Replay a run's logs as far as that is possible with no model. This runs in a child process."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from fieldlift.config.config import Config
from fieldlift.data.tables.cells import pluralize
from fieldlift.envs.guarded import first_openings
from fieldlift.errors import FieldliftError, InputError
from fieldlift.field.arms.arm import Arm, StreamId
from fieldlift.jobs.env_tables import make_tables
from fieldlift.jobs.parity import recorded_stream
from fieldlift.jobs.verify.code import NamedCode
from fieldlift.jobs.verify.findings import Finding
from fieldlift.parity.check import replay_streams
from fieldlift.parity.outcomes import first_difference
from fieldlift.parity.text import side_by_side
from fieldlift.parity.verdict import Difference
from fieldlift.plugins import CodeChanged
from fieldlift.runs.env_tables import EnvTables, current_tables
from fieldlift.runs.folder import RunFolder
from fieldlift.runs.given_again import plugins_of_arm, plugins_of_environment
from fieldlift.runs.manifest import Manifest
from fieldlift.runs.migrate import marked_by_other_rules


def replay_run(path: Path, code: NamedCode) -> Iterator[Finding]:
    folder = RunFolder(path)
    manifest = folder.manifest()
    config = manifest.config = code.added_to(manifest.config)
    if cause := _why_not_playable(manifest, code):
        yield Finding("not_checked", f"Whether the logged actions give the logged outcomes. {cause}")
        return
    arms_by_cause = defaultdict(list)
    for arm in config.arms:
        arms_by_cause[_why_only_outcomes(manifest, arm, code)].append(arm)
    for cause, arms in arms_by_cause.items():
        streams = [id for id in config.streams if id.arm in arms and folder.episode_log(id).count()]
        if streams and cause:
            yield from _replay_outcomes(folder, manifest, streams)
            what = (
                f"Whether the prompts, the memory and the actions of {', '.join(arms)} follow from the calls."
            )
            yield Finding("not_checked", f"{what} {cause}")
        elif streams:
            yield from _replay_whole(folder, manifest, streams)
    yield from _check_tables(folder, config)


def _why_not_playable(manifest: Manifest, code: NamedCode) -> str:
    config = manifest.config
    if config.owns_loop:
        return "The environment runs its own loop, so its outcomes can't be replayed."
    if marked_by_other_rules(manifest):
        return "An older fieldlift marked the answers by other rules."
    if missing := code.missing(plugins_of_environment(config)):
        return f"That needs the code of {missing[0]}, which runs only if --plugin names it."
    if config.profile.version != manifest.simulator_version:
        return (
            f"The run has version {manifest.simulator_version} of {config.env}, and this fieldlift does not."
        )
    try:
        revision = config.env_class.revision(config)
        if revision and revision != config.plugin_revisions.get(config.env, revision):
            return f"The run had {config.plugin_revisions[config.env]}, and this machine has {revision}."
        next(first_openings(config.environment(config.seeds[0])), None)
    except CodeChanged:
        raise
    except FieldliftError as error:
        return f"The environment can't be started here: {error}"
    return ""


def _why_only_outcomes(manifest: Manifest, arm: Arm, code: NamedCode) -> str:
    config = manifest.config
    if manifest.obstacle:
        return "An older fieldlift made them by other rules."
    if not config.scripted and (config.local or config.tokenizer):
        by_parity = "" if config.server_api == "chat" else " `fieldlift parity` checks it, given the weights."
        return f"That needs the model's tokenizer.{by_parity}"
    if missing := code.missing(plugins_of_arm(arm)):
        return f"That needs the code of {missing[0]}, which runs only if --plugin names it."
    involved = [each for each in (arm, arm.source) if each]
    if any(config.is_semantic(each) or config.embeds(each) for each in involved):
        return "That needs the embedding model."
    for each in involved:
        pinned = config.plugin_revisions.get(each.kind_name)
        if each.kind.library and pinned not in (None, config.library(each).revision()):
            return f"That needs {pinned}, and this machine has another version."
    return ""


def _replay_whole(folder: RunFolder, manifest: Manifest, streams: Sequence[StreamId]) -> Iterator[Finding]:
    config = manifest.config
    fields = folder.fields(manifest)
    for id in streams:
        try:
            recorded = recorded_stream(folder, config, id, list(folder.episodes(id)))
        except InputError as damage:
            yield Finding("failed", str(damage))
            return
        messages = replay_streams(config, fields, [recorded], None, "cpu")
        (check,) = [message[1] for message in messages if not isinstance(message, int)]
        if check.failures:
            yield _failure(id, check.failures[0])
            return
    what = "every prompt, action, outcome and change to the memory is as logged"
    yield Finding(
        "checked", f"Replayed {_described(folder, streams)} from the model's logged replies: {what}."
    )


def _replay_outcomes(folder: RunFolder, manifest: Manifest, streams: Sequence[StreamId]) -> Iterator[Finding]:
    for id in streams:
        if difference := first_difference(manifest.config.environment(id.seed), folder.episodes(id)):
            yield _failure(id, difference)
            return
    what = "every step and outcome is as logged"
    yield Finding("checked", f"Replayed the actions of {_described(folder, streams)}: {what}.")


def _described(folder: RunFolder, streams: Sequence[StreamId]) -> str:
    count = sum(folder.episode_log(id).count() for id in streams)
    return f"{pluralize(count, 'episode')} of {', '.join(dict.fromkeys(id.arm for id in streams))}"


def _failure(id: StreamId, difference: Difference) -> Finding:
    text = f"Replaying episodes/{id.arm}/seed-{id.seed}.jsonl gives another result."
    return Finding("failed", text, side_by_side(id.arm, id.seed, difference))


def _check_tables(folder: RunFolder, config: Config) -> Iterator[Finding]:
    stored = current_tables(folder, config)
    if stored is None:
        return
    try:
        made = EnvTables.model_validate_json(make_tables(config, folder).model_dump_json())
    except InputError as error:
        yield Finding("not_checked", f"The environment's own tables. {error}")
        return
    if made.tables == stored:
        yield Finding("checked", "The environment gives the tables that are in env-tables.json.")
    else:
        yield Finding("failed", "The environment gives other tables than those in env-tables.json.")
