"""The main job: resolve the settings, play the streams, check parity, report."""

import hashlib
import json
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from fieldlift.analysis.document import Report
from fieldlift.config.config import Config
from fieldlift.config.loading import as_toml, build_config, split_typed
from fieldlift.config.memory_settings import parse_names
from fieldlift.config.model_settings import ModelSettings
from fieldlift.envs.registry import environment_class
from fieldlift.envs.settings import own_names
from fieldlift.errors import InputError, suggested
from fieldlift.executors.ray_setup import executor_at
from fieldlift.field.arms.arm import GIVEN, Arm, StreamId, readers_of
from fieldlift.field.portable import read_field_file
from fieldlift.jobs.complete import complete, plan
from fieldlift.jobs.progress import ProgressReporter
from fieldlift.jobs.publish import published
from fieldlift.jobs.redo import arms_to_redo
from fieldlift.jobs.report.run import load_run, write_loaded
from fieldlift.parity.gate import parity_status
from fieldlift.privacy.secrets import masked
from fieldlift.runs.binding import CAPACITY, binding_settings
from fieldlift.runs.folder import RunFolder
from fieldlift.runs.given_again import Given
from fieldlift.runs.manifest import Manifest
from fieldlift.runs.migrate import former_folder_settings, migrated_field
from fieldlift.runs.starting_fields import Fields


@dataclass(frozen=True)
class Options:
    """Options of one command. They are never saved, because a run folder may be given to someone else."""

    allow_unverified: bool = False
    ray: str | None = None
    wandb: bool = False
    redo: Sequence[str] = ()  # arms, as the user typed them


def run(asked: Config, out: Path | None, reporter: ProgressReporter, options: Options) -> Report:
    asked, fields = with_field(asked, reporter)
    return _finish(asked, fields, RunFolder(out or default_out(asked, fields)), reporter, options)


def dry_run(asked: Config, out: Path | None, reporter: ProgressReporter, options: Options) -> str:
    """Return the resolved config and the first prompt. The prompt is in comments, so this is valid TOML."""
    asked, fields = with_field(asked, reporter)
    folder = RunFolder(out or default_out(asked, fields))
    asked, redo = _with_redo(asked, folder, options)
    with executor_at(options.ray, reporter.say) as executor:
        resolved, manifest = plan(asked, fields, folder, reporter, executor, dry_run=True, redo=redo)
    if redo:
        reporter.say(f"--redo covers {', '.join(redo)}.")
    reporter.say(f"Run folder: {folder.path} (nothing was written)")
    prompt = "\n".join(f"# {line}" for line in resolved.first_prompt.split("\n"))
    slot = ", with its memory slot left empty" if fields else ""
    return f"{as_toml(manifest.config)}\n# The first prompt{slot}:\n{prompt}"


def ablate(
    path: Path, arms: str, changes: Mapping[str, Any], reporter: ProgressReporter, options: Options
) -> Report:
    """Add arms to a run, keeping its other settings."""
    folder = RunFolder(path)
    manifest = folder.manifest()
    config = manifest.config
    if not (parse_names(arms) or options.redo):
        raise InputError("--arms names no arm. Try --arms controls.")
    if config.served and "base_url" not in changes:
        raise InputError(
            f"This run used the server at {config.base_url}. Give its --base-url again: your key is never "
            "sent to an address that comes only from a run folder."
        )
    for role, model in config.separate_models.items():
        if model.served and "base_url" not in changes.get(role, {}):
            raise InputError(f"This run's {role} is at {model.base_url}. Give its --{role}-base-url again.")
        if model.vllm.keys() - CAPACITY:
            raise InputError(
                f"This run's {role} has vLLM arguments, which are never taken from a folder. Use "
                "`fieldlift run`."
            )
    vllm = masked("vllm", changes.get("vllm", {}))
    if omitted := [k for k, v in config.vllm.items() if k not in CAPACITY and vllm.get(k, ...) != v]:
        raise InputError(
            f"This run gave vLLM {omitted[0]}={json.dumps(config.vllm[omitted[0]])}. An argument can name "
            "code, so none is taken from a folder. If you trust it, give it again with --vllm."
        )
    arms, about_plugins = split_typed(arms)
    added = config.expand_arms(parse_names(arms))
    # The folder keeps its own order of arms. This order shows which of them the command named.
    wider = {"arms": tuple(dict.fromkeys(added + config.arms)), "device": "auto"}
    undecided = set() if config.writes else {"writer_constraints"}
    undecided |= {"retriever"}.intersection(manifest.defaulted)  # A new method may have a default of its own.
    asked = build_config(config.model_dump(exclude=undecided), wider, changes, about_plugins)
    unnamed = [
        arm for arm in config.arms if arm not in added and arm.memory_arm.kind_name not in asked.plugins
    ]
    finished = _finished(folder, manifest, asked, unnamed)
    return _finish(asked, folder.fields(manifest), folder, reporter, options, finished)


def _finished(folder: RunFolder, manifest: Manifest, asked: Config, arms: Sequence[Arm]) -> list[Arm]:
    """Return the plug-ins and libraries among these arms that have nothing left to play or to replay."""
    done = [
        arm
        for arm in arms
        if arm.own_state
        and all(
            folder.episode_log(id).count() >= len(asked.tasks_of(id))
            for id in (StreamId(arm, seed) for seed in asked.seeds)
        )
    ]
    if not done:
        return []
    status = parity_status(folder, manifest, "equivalent", done)
    return [arm for arm in done if arm not in (*status.unmet, *status.unreplayed)]


def _with_redo(asked: Config, folder: RunFolder, options: Options) -> tuple[Config, list[Arm]]:
    """--redo may name a plug-in by its file, as --arms does."""
    names, about_plugins = split_typed(",".join(options.redo))
    if about_plugins:
        asked = build_config(asked.model_dump(exclude_unset=True), about_plugins)
    return asked, arms_to_redo(folder, parse_names(names))


def _finish(
    asked: Config,
    fields: Fields,
    folder: RunFolder,
    reporter: ProgressReporter,
    options: Options,
    finished: Collection[Arm] = (),
) -> Report:
    asked, redo = _with_redo(asked, folder, options)
    finished = [arm for arm in finished if arm not in redo]
    if asked.secrets:
        reporter.say(f"These hold secrets, which the run does not record: {', '.join(asked.secrets)}.")

    def job() -> Report:
        with executor_at(options.ray, reporter.say) as executor:
            complete(asked, fields, folder, reporter, executor, options.allow_unverified, redo, finished)
        loaded = load_run(folder, options.allow_unverified, None)
        return write_loaded(replace(loaded, given=Given(asked, options.ray)))

    unverified = ["--allow-unverified"] if options.allow_unverified else []
    retry = suggested("report", folder.path, "--wandb", *unverified)
    return published(job, folder, options.wandb, reporter, f"`{retry}`")


def default_out(asked: Config, fields: Fields) -> Path:
    """Name the folder after the settings, so that the same command resumes and another starts a new run."""
    given = asked.model_fields_set
    settings = {k: v for k, v in binding_settings(asked).items() if k.partition(".")[0] in given}
    for role, model in asked.separate_models.items():
        left_out = {f"{role}.{name}" for name in ModelSettings.model_fields.keys() - model.model_fields_set}
        settings = {name: value for name, value in settings.items() if name not in left_out}
    settings |= {name: file.digest() for name, file in fields.items()}
    unbound = {*own_names(asked.env_class.Settings, binding=False), "base_url", "prompts", "train_dataset"}
    settings |= asked.model_dump(include=given & unbound)
    if "seeds" in given:  # Adding seeds extends a run, but a different range of seeds is a new run.
        settings["first seed"] = min(asked.seeds)
    former = _named_folder(asked, former_folder_settings(settings))
    return former if former.exists() else _named_folder(asked, settings)


def _named_folder(asked: Config, settings: Mapping[str, Any]) -> Path:
    digest = hashlib.sha256(json.dumps(settings, sort_keys=True).encode()).hexdigest()[:6]
    model = re.sub(r"[^\w.]+", "-", Path(asked.model).name)[:60]
    return Path("runs", f"{asked.env}-{model}-{digest}")


def with_field(asked: Config, reporter: ProgressReporter) -> tuple[Config, Fields]:
    """Unset options default to the field file's world and seeds, on the held-out split."""
    if asked.field is None:
        return asked, {}
    file = migrated_field(read_field_file(Path(asked.field).expanduser()))
    origin = file.origin.model_copy(update={"settings": masked("settings", file.origin.settings)})
    file = file.model_copy(update={"origin": origin})  # The run keeps a copy of the file.
    dated = asked.profile.dated
    shape = {} if dated else file.origin.settings
    seen_main = any(seen.endswith("/main") for seen in file.fields[0].seen) and not dated
    defaults: dict[str, object] = {
        "env": file.origin.env,
        **{
            name: value
            for name, value in shape.items()
            if name in own_names(environment_class(file.origin.env).Settings, binding=True)
        },
        "seeds": [field.seed for field in file.fields],
        "split": "held-out" if seen_main else "main",
        "arms": ["empty", *map(str, readers_of(file.origin.arm or "growing"))],
    }
    if "env" in asked.model_fields_set and asked.env != file.origin.env:
        raise InputError(
            f"{asked.field} is a field for --env {file.origin.env}, and no task of {asked.env} could use it."
        )
    taken = {name: value for name, value in defaults.items() if name not in asked.model_fields_set}
    if taken:
        reporter.say(
            f"Settings taken from the field file: {', '.join(f'{k} {v}' for k, v in taken.items())}."
        )
    return build_config(asked.model_dump(exclude_unset=True), taken), {GIVEN: file}
