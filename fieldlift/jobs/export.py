"""Export a run's fields as TOML or JSON, or its episodes as Parquet or CSV."""

from collections.abc import Sequence
from pathlib import Path

from fieldlift.config.config import Config
from fieldlift.data.tables.cells import pluralize
from fieldlift.errors import InputError, suggested, unknown
from fieldlift.field.arms.arm import GIVEN, Arm, StreamId, parse_typed_arm
from fieldlift.field.portable import FieldFile, Origin, SeedField, notes_of, render
from fieldlift.field.store import Field, adding
from fieldlift.parity.gate import parity_status, pass_gate
from fieldlift.runs.faults import left_out
from fieldlift.runs.folder import RunFolder
from fieldlift.runs.given_again import still_needed, to_play
from fieldlift.runs.starting_fields import field_name, field_warnings, starting_field
from fieldlift.textfile import drafted, write_whole


def export(path: Path, arm: str | None, out: Path | None, allow_unverified: bool) -> str:
    if out and out.suffix.lower() in (".parquet", ".csv"):
        return _export_episodes(RunFolder(path), arm, out, allow_unverified)
    if out and out.suffix.lower() not in (".toml", ".json"):
        raise InputError(
            f"--out {out} must end in .toml or .json for fields, or in .csv or .parquet for episodes. A "
            "report's tables are in its folder, as CSV."
        )
    file = fields_of(RunFolder(path), arm)
    text = render(file, out or Path())
    if out is None:
        return text.rstrip("\n")
    if out.exists() and not (out.is_file() and out.read_bytes() == text.encode()):
        raise InputError(f"{out} exists, and may hold someone's edits. Delete it, or give another --out.")
    try:
        out.parent.mkdir(parents=True, exist_ok=True)
        write_whole(out, text)
    except OSError as error:
        raise InputError(
            f"Can't write {out}: {error.filename}: {error.strerror}. Give another --out."
        ) from error
    sizes = ", ".join(f"{len(field.deposits):,} on seed {field.seed}" for field in file.fields)
    return f"Wrote the deposits of {file.origin.arm} to {out}: {sizes}."


def _export_episodes(folder: RunFolder, arm: str | None, out: Path, allow_unverified: bool) -> str:
    """This requires parity, as a report does, because one `groupby` would give a lift."""
    from fieldlift.analysis.caveats import stamps_for
    from fieldlift.analysis.export.parquet import write_parquet
    from fieldlift.analysis.export.rows import episode_rows, write_csv
    from fieldlift.analysis.loading import load_results

    manifest, results = folder.manifest(), load_results(folder)
    arms = [parse_typed_arm(arm)] if arm else list(results.arms)
    if arms[0] not in manifest.config.arms:
        raise unknown("arm in this run", arms[0], manifest.config.arms)
    stamps = stamps_for(manifest, results, pass_gate(folder, allow_unverified, None, arms))
    out.parent.mkdir(parents=True, exist_ok=True)
    streams = [id for id in manifest.config.streams if id.arm in arms]
    axes = list(dict.fromkeys(axis for episode in folder.episodes(streams[0]) for axis in episode.key))
    rows = (row | {"stamps": " ".join(stamps)} for row in episode_rows(folder, results, streams))
    write = write_csv if out.suffix.lower() == ".csv" else write_parquet
    with drafted(out) as draft:
        count = write(rows, axes, draft)
        if out.exists() and not (out.is_file() and out.read_bytes() == draft.read_bytes()):
            raise InputError(f"{out} exists, and holds something else. Delete it, or give another --out.")
    lines = [f"Wrote {count:,} episodes to {out}."]
    if faulty := len(left_out(results.faults)):
        lines.append(f"As in the report, every arm lacks {pluralize(faulty, 'task')} that had a fault.")
    return "\n".join([*lines, *stamps])


def _seeds_of(folder: RunFolder, config: Config, arm: Arm) -> Sequence[int]:
    """Leave out the seeds that --stop-early found no need for."""
    from fieldlift.analysis.loading import load_results
    from fieldlift.analysis.loading.waves import next_wave

    return load_results(folder).seeds_of(arm) if config.stop_early and not next_wave(folder) else config.seeds


def fields_of(folder: RunFolder, name: str | None = None) -> FieldFile:
    manifest = folder.manifest()
    config, starts = manifest.config, folder.fields(manifest)
    candidates = [arm for arm in config.arms if arm.has_field]
    if not candidates:
        memory = "recent" if config.profile.has_histories else "growing"
        command = suggested("ablate", folder.path, "--arms", memory)
        lacking = still_needed(to_play(config, ()))
        raise InputError(f"No arm of {folder.path} has a field. Add one with `{command}`. {lacking}".rstrip())
    arm = (
        parse_typed_arm(name)
        if name
        else next((arm for arm in candidates if arm == "growing"), candidates[0])
    )
    if arm not in candidates:
        raise unknown("arm with a field in this run", arm, candidates)

    fields, start = [], field_name(arm, starts)
    for seed in _seeds_of(folder, config, arm):
        id = StreamId(arm, seed)
        episodes = list(folder.episodes(id))
        layout = config.layout(seed)
        learning = layout.learning if layout.is_phased else config.tasks
        if len(episodes) < learning:
            raise InputError(
                f"{arm} has done {len(episodes)} of {learning} tasks on seed {seed}. Resume it first."
            )
        events = [*map(adding, starting_field(id, starts)), *(e for ep in episodes for e in ep.memory_events)]
        seen = starts[start].for_seed(seed).seen if start else []
        if any(episode.memory_events for episode in episodes) or not start:
            seen = [*seen, config.environment(seed).provenance]
        deposits = notes_of(Field(events).deposits.values())
        field = SeedField(
            seed=seed, world_seed=config.world_of(seed), seen=seen, tasks=learning, deposits=deposits
        )
        fields.append(field.sealed())

    checked = parity_status(folder, manifest, "equivalent", [arm])
    caveats = []
    if start:
        earlier = starts[start].origin
        caveats = [
            f"It began as a field that {earlier.model} wrote.",
            *field_warnings(config, {GIVEN: starts[start]}),
        ]
    change = config.profile.change
    if change is not None:
        caveats.append(f"Its world changed at task {change}, and a new run starts from before that.")
    origin = Origin(
        caveats=caveats,
        env=config.env,
        settings=config.world_settings(),
        model=config.full_name
        + (f", with {config.writer.full_name} writing" if config.writer and arm.writes else ""),
        simulator_version=manifest.simulator_version,
        revision=config.revision or "",
        arm=arm,
        parity=checked.verdict_name(config),
    )
    return FieldFile(origin=origin, fields=fields)
