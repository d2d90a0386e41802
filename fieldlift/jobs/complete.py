"""Complete a run folder: play every stream, and check the parity of every arm."""

from collections.abc import Collection, Iterator
from heapq import nlargest

from fieldlift.analysis.files import clear_report
from fieldlift.analysis.loading.waves import next_wave
from fieldlift.config.asking import about_environment
from fieldlift.config.config import LOOKUP_AGENT, Config
from fieldlift.config.loading import build_config
from fieldlift.config.roles import ROLES
from fieldlift.errors import FieldliftError, InputError
from fieldlift.executors.local import LOCAL, Executor
from fieldlift.field import BASELINE
from fieldlift.field.arms.arm import Arm, StreamId
from fieldlift.field.arms.kinds import PLUGIN
from fieldlift.jobs.driver import RunDriver
from fieldlift.jobs.env_tables import record_tables
from fieldlift.jobs.judge_check import check_judge
from fieldlift.jobs.parity import EARLY_TASKS, ParityCheck
from fieldlift.jobs.progress import ProgressReporter
from fieldlift.jobs.redo import ending_redo, set_aside
from fieldlift.models.cast import own_key_for_roles
from fieldlift.resolve.pipeline import resolve, with_data
from fieldlift.resolve.resolved import Resolved
from fieldlift.runs.folder import RunFolder
from fieldlift.runs.locking import locked
from fieldlift.runs.manifest import Manifest
from fieldlift.runs.plugin_copies import save_copies
from fieldlift.runs.starting_fields import Fields, check_fields, field_warnings

FLOOR_TASKS = 200  # A simulator may be slow, so the random agent plays only the seeds that make up this many.


def plan(
    asked: Config,
    fields: Fields,
    folder: RunFolder,
    reporter: ProgressReporter,
    executor: Executor = LOCAL,
    dry_run: bool = False,
    redo: Collection[Arm] = (),
    finished: Collection[Arm] = (),
) -> tuple[Resolved, Manifest]:
    """Resolve the settings, and raise any error that can be found before the run. This writes nothing.

    The code of the `finished` arms is not loaded.
    """
    if existing := folder.existing_manifest():
        existing.check_playable()
        chosen = existing.earlier_choices(asked, redo)
        asked = build_config(asked.model_dump(exclude_unset=True, exclude=chosen.keys() - ROLES), chosen)
    if not asked.scripted:
        reporter.say("Checking the model and the machine.")
    given = {deposit.text for file in fields.values() for field in file.fields for deposit in field.deposits}
    resolved = Resolved(asked, dry_run, given_notes=nlargest(100, given, len), finished=finished)
    if existing:
        resolved.earlier_seeds, resolved.earlier_arms = existing.config.seeds, existing.config.arms
    if existing and (asked.served or asked.separate_models) and not redo:
        resolved.all_played = folder.has_played(existing.config) and folder.has_played(asked)
    if executor.remote:
        if asked.served:
            raise InputError(
                "--ray starts local engines, so it can't be used with a server. Use --concurrency instead."
            )
        (resolved,) = LOCAL.call(with_data, resolved, log=None)
    *_, resolved = executor.call(resolve, resolved, log=None)
    manifest = _manifest(resolved, fields, folder, redo)
    for note in [*resolved.notes, *resolved.report_notes]:
        reporter.say(note)
    for warning in [*field_warnings(manifest.config, fields), *resolved.report_warnings]:
        reporter.say(f"Warning: {warning}")
    if len(manifest.config.streams) > len(resolved.config.streams):
        reporter.say(
            "This folder's run has seeds or arms that the command doesn't name. They stay part of it."
        )
    return resolved, manifest


def complete(
    asked: Config,
    fields: Fields,
    folder: RunFolder,
    reporter: ProgressReporter,
    executor: Executor = LOCAL,
    allow_unverified: bool = False,
    redo: Collection[Arm] = (),
    finished: Collection[Arm] = (),
    play_only: bool = False,
) -> None:
    """With `play_only`, the final checks are left for a later call, so that an engine can stay loaded."""
    resolved, _ = plan(asked, fields, folder, reporter, executor, redo=redo, finished=finished)
    with locked(folder.path):
        manifest = _prepare(resolved, fields, folder, reporter, executor, redo)
        with ending_redo(folder, manifest):
            check_judge(folder, manifest.config, reporter, executor)
            check = _play(folder, manifest, resolved.machine, reporter, executor, not allow_unverified)
            if play_only:
                return
            check.complete()
            record_tables(folder, manifest.config, reporter)
            if not resolved.open_ended:
                _look_up(folder, manifest, reporter, executor)
            elif not (manifest.config.scripted or manifest.config.owns_loop):
                _floor(folder, manifest.config, reporter, executor)


def complete_scripted(
    asked: Config,
    beside: Config,
    fields: Fields,
    folder: RunFolder,
    reporter: ProgressReporter,
    executor: Executor,
) -> None:
    """Complete a scripted agent's run, in which the user and the judge are those of the run `beside` it."""
    if not asked.separate_models:
        executor = LOCAL  # It needs no device, so any model that is loaded can stay.
    with own_key_for_roles(beside):
        resolved, _ = plan(asked, fields, folder, reporter, executor)
        with locked(folder.path):
            manifest = _prepare(resolved, fields, folder, reporter, executor)
            _play(folder, manifest, resolved.machine, reporter, executor, early_check=False).complete()


def _prepare(
    resolved: Resolved,
    fields: Fields,
    folder: RunFolder,
    reporter: ProgressReporter,
    executor: Executor,
    redo: Collection[Arm] = (),
) -> Manifest:
    """Write the run's settings and inputs. The folder must be locked."""
    folder.migrate()
    refuse_changed_inputs(folder, resolved.config, reporter, executor, skipped=[*redo, *resolved.finished])
    set_aside(folder, redo, resolved.config, reporter)
    manifest = _manifest(resolved, fields, folder, redo)  # again, now that no one else can change it
    config = manifest.config
    axes = about_environment(config, Config.axes) if fields else {}
    ordered = {name: file.in_order(axes) for name, file in fields.items()}
    folder.save_inputs(config.records, ordered)
    folder.save(manifest)
    save_copies(folder, resolved.plugin_sources)
    reporter.say(f"Run folder: {folder.path}")
    return manifest


def _play(
    folder: RunFolder,
    manifest: Manifest,
    machine: dict[str, str],
    reporter: ProgressReporter,
    executor: Executor,
    early_check: bool,
) -> ParityCheck:
    """Play every stream, and return the check that is still to be completed."""
    config = manifest.config
    driver = RunDriver(folder, manifest, machine, reporter, executor)
    check = ParityCheck(folder, manifest, reporter, executor, config.device)
    for _ in _waves(folder, manifest, driver, reporter):
        if driver.tasks_left:
            clear_report(folder)
        first = check.early_tasks(driver.tasks_left) if early_check else 0
        if first:
            reporter.say(f"First, a short parity check on {EARLY_TASKS} tasks (--no-early-parity skips it).")
            driver.run_until(first)
            check.early(first)
        driver.run_until(config.longest_stream)
    return check


def refuse_changed_inputs(
    folder: RunFolder,
    config: Config,
    reporter: ProgressReporter,
    executor: Executor,
    skipped: Collection[Arm] = (),
) -> None:
    """No hash covers a plug-in's data files or its secrets, so only a replay shows that one has changed."""
    manifest = folder.existing_manifest()
    if manifest is None:
        return
    kept = [arm for arm in manifest.config.arms if arm not in skipped and not arm.source]
    arms = [arm for arm in kept if arm.kind is PLUGIN and arm in config.arms]
    if config.env in config.plugin_revisions:  # One built-in arm is enough to try the environment.
        arms = [arm for arm in kept if arm.kind is not PLUGIN][:1] + arms
    manifest.config = config.model_copy(update={"seeds": manifest.config.seeds})
    ParityCheck(folder, manifest, reporter, executor, config.device).confirm(arms)


def _waves(
    folder: RunFolder, manifest: Manifest, driver: RunDriver, reporter: ProgressReporter
) -> Iterator[None]:
    """Yield each time that the driver has streams to play. Without --stop-early, that is once."""
    config = manifest.config
    if not config.stop_early:
        yield
        return
    if whole := ", ".join(manifest.on_all_seeds):
        reporter.say(f"These arms began without --stop-early, so they play every seed: {whole}.")
    while reach := next_wave(folder):
        driver.limit_to(reach)
        seeds = max((count for arm, count in reach.items() if arm not in manifest.on_all_seeds), default=0)
        if arms := [arm for arm in reach if reach[arm] == seeds and arm not in manifest.on_all_seeds]:
            reporter.say(f"Playing up to {seeds} of {len(config.seeds)} seeds for {', '.join(arms)}.")
        yield


def _manifest(resolved: Resolved, fields: Fields, folder: RunFolder, redo: Collection[Arm]) -> Manifest:
    digests = {name: file.digest() for name, file in fields.items()}
    manifest = folder.existing_manifest()
    if manifest is None:
        manifest = Manifest.new(resolved.config, list(resolved.picked), digests)
    else:
        fields = {**folder.fields(manifest), **fields}
        manifest.extend(folder.path, resolved.config, digests, redo)
    manifest.notes = list(dict.fromkeys([*manifest.notes, *resolved.report_notes]))
    manifest.warnings = list(dict.fromkeys([*manifest.warnings, *resolved.report_warnings]))
    check_fields(manifest.config, fields)
    return manifest


def _look_up(folder: RunFolder, manifest: Manifest, reporter: ProgressReporter, executor: Executor) -> None:
    """Run the scripted look-up agent on each arm that has controls, for comparison with the model."""
    config = manifest.config
    # A scripted agent can't write memories, so those arms are left out.
    matched = dict.fromkeys(arm.source for arm in config.arms if arm.source)
    sources = [source for source in matched if not config.calls_writer(source)]
    if sources and config.model != LOOKUP_AGENT:
        reporter.say(f"Running {LOOKUP_AGENT} on the same tasks, as a plain look-up.")
        seeds = [
            s for s in config.seeds if any(folder.episode_log(StreamId(a, s)).count() for a in config.arms)
        ]
        asked = config.for_lookup(arms=(BASELINE, *sources), seeds=seeds)
        _for_comparison(asked, config, folder.fields(manifest), RunFolder(folder.lookup), reporter, executor)


def _floor(folder: RunFolder, config: Config, reporter: ProgressReporter, executor: Executor) -> None:
    agent = config.profile.floor_agent
    reporter.say(f"Running {agent} on the same tasks, as the floor.")
    seeds = config.seeds[: max(1, FLOOR_TASKS // config.tasks)]
    asked = config.for_lookup(model=agent, arms=(BASELINE,), seeds=seeds, field=None)
    _for_comparison(asked, config, {}, RunFolder(folder.floor), reporter, executor)


def _for_comparison(
    asked: Config,
    beside: Config,
    fields: Fields,
    folder: RunFolder,
    reporter: ProgressReporter,
    executor: Executor,
) -> None:
    """No lift depends on a scripted agent's run, so its failure never blocks the result."""
    try:
        complete_scripted(asked, beside, fields, folder, reporter, executor)
    except FieldliftError as error:
        reporter.say(f"Warning: the run of {asked.model} failed, so the report goes without it. {error}")
