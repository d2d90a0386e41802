"""Resolve a run's inputs other than its model: the data, writer prompts, plug-ins and embedding model."""

from collections.abc import Sequence

from fieldlift import plugins
from fieldlift.config.loading import build_config
from fieldlift.config.writer_prompts import read_prompts
from fieldlift.data.tables.cells import Assumption
from fieldlift.data.user_data import UserData
from fieldlift.envs.plugin import PluginEnv
from fieldlift.envs.settings import for_training_file
from fieldlift.errors import InputError
from fieldlift.field.arms.kinds import PLUGIN
from fieldlift.field.arms.plugin_arguments import check_arguments, refuse_unused
from fieldlift.models.checkpoints.weights import find_revision, located
from fieldlift.resolve.resolved import Resolved


def read_data(resolved: Resolved) -> None:
    config = resolved.config
    records, notes = ((), []) if config.records else config.env_class.read_data(config)
    if not records:
        return
    training: Sequence[object] = ()
    if config.train_dataset and config.profile.reads_train_dataset:
        training, more_notes = config.env_class.read_data(for_training_file(config))
        notes = list(dict.fromkeys([*notes, *more_notes]))
    if training or config.train_records:  # A config that was copied from a report may hold an old count.
        resolved.update(train_records=len(training))
    for note in notes:
        (resolved.report_notes if isinstance(note, Assumption) else resolved.notes).append(str(note))
    resolved.update(records=UserData.of([*records, *training]))
    for name, limit in resolved.config.profile.limits.items():
        if name in config.env_class.Settings.model_fields:  # A plug-in's own are lowered as it is loaded.
            _cap(resolved, name, limit, "the data set has", minimum=2)


def take_env_defaults(resolved: Resolved) -> None:
    """A plug-in is asked again, since its profile may depend on its data, or come from a run folder."""
    if resolved.config.env_class is PluginEnv:
        resolved.update(env_record=PluginEnv.record(resolved.config))
    config = resolved.config
    # This names any default that is wrong.
    build_config(config.profile.picks, config.model_dump(exclude_unset=True))
    resolved.pick_defaults(**config.profile.picks)
    if config.env_record and config.env_record.has_phases:  # The steps that follow need its layouts.
        record_plugin(resolved)


def record_plugin(resolved: Resolved) -> None:
    """Keep all that reports need of a plug-in environment. The tasks and seeds must be final."""
    config = resolved.config
    if config.env_class is PluginEnv:
        seeds = dict.fromkeys(map(config.world_of, [*resolved.earlier_seeds, *config.seeds]))
        resolved.update(env_record=PluginEnv.record(config, seeds))


def fit_tasks(resolved: Resolved) -> None:
    config = resolved.config
    size = config.most_tasks()
    if size == 0:
        raise InputError(f"A seed has no task in the {config.split} split of this data. Give more data.")
    reason = "a seed can supply only"
    if config.train_dataset:
        _fit_training(resolved)
    elif config.train and size:
        if config.train >= size:
            raise InputError(
                f"--train {config.train:,} leaves no test task, since {reason} {size:,} tasks. Lower it."
            )
        reason = f"beside its {config.train:,} training tasks {reason}"
        size -= config.train
    if size and config.profile.has_histories and resolved.may_change("tasks"):
        resolved.pick(tasks=min(config.tasks, size))  # The default is every question, so this needs no note.
    elif size:
        _cap(resolved, "tasks", size, reason, minimum=1)


def _fit_training(resolved: Resolved) -> None:
    """By default, train on as many of the file's tasks as every seed can use."""
    config = resolved.config
    seeds = config.seeds if config.profile.size_varies_by_seed else config.seeds[:1]
    size = min(config.environment(seed).training_size for seed in seeds)
    if size == 0:
        raise InputError(f"A seed can use no task of {config.train_dataset}. Give more data.")
    if config.train is None:
        resolved.pick(train=size)
    elif config.train > size:
        raise InputError(
            f"--train {config.train:,} can't be run, since a seed can use only {size:,} tasks of "
            f"{config.train_dataset}. Lower it, or drop it to use them all."
        )


def fit_slots(resolved: Resolved) -> None:
    config = resolved.config
    largest = max(arm.parameters.get("slot", config.slot_tokens or 0) for arm in config.arms)
    if largest >= config.context:
        raise InputError(f"A slot of {largest} tokens can't fit in {config.context} tokens. Raise --context.")


def pin(resolved: Resolved, setting: str, revision_setting: str) -> None:
    """Record the location and the exact revision of the model that a setting names."""
    given = getattr(resolved.config, setting)
    if (name := located(given)) != given:
        resolved.pick(**{setting: name})
    resolved.pick(**{revision_setting: find_revision(name, getattr(resolved.config, revision_setting))})


def read_writer_prompts(resolved: Resolved) -> None:
    """Store the prompts' text in the config, so that a later edit or release can't change a run midway."""
    config = resolved.config
    if config.prompts or config.writes:
        kept = {} if config.prompts else config.writer_prompts
        resolved.update(writer_prompts=read_prompts(config.prompts) | kept, prompts=None)


def pin_plugins(resolved: Resolved) -> None:
    config = resolved.config
    revisions = dict(config.plugin_revisions)
    now = config.env_class.revision(config)
    if now and revisions.setdefault(config.env, now) != now:
        raise InputError(
            f"This run began with {revisions[config.env]}, and would go on with {now}. Go back to the first, "
            "or give another --out."
        )
    changed = []
    for arm in (arm.memory_arm for arm in resolved.active_arms):
        if arm.kind.library:
            revisions.setdefault(arm.kind_name, config.library(arm).revision())
        if arm.kind is PLUGIN:
            try:
                _, revisions[arm.kind_name] = config.plugin("methods", arm.kind_name)
            except plugins.CodeChanged:
                changed.append(arm.kind_name)
    if changed:  # Methods may share a module, and a --redo that left one out would be refused again.
        raise plugins.code_changed(list(dict.fromkeys(changed)), "methods")
    resolved.update(plugin_revisions=revisions)
    resolved.plugin_sources = list(plugins.source_code(revisions.values()))
    _check_parameters(resolved)


def _check_parameters(resolved: Resolved) -> None:
    """A parameter that nothing uses would give a sweep that shows no effect. A stored arm keeps its name."""
    for arm in dict.fromkeys(arm.memory_arm for arm in resolved.active_arms):
        is_new = arm not in resolved.earlier_arms
        if is_new and arm.unused:
            raise InputError(f"The arm {arm} makes no use of {arm.unused[0]}. Drop that parameter.")
        if arm.kind is PLUGIN:
            method = resolved.config.library(arm)
            arguments = resolved.config.arguments_of(arm)
            check_arguments(arm, method, arguments)
            if is_new:
                refuse_unused(arm, method, arguments, has_field_file=resolved.config.field is not None)


def note_omitted_controls(resolved: Resolved) -> None:
    """Say which controls `--arms controls` omits. `blank` marks that group, as it is rarely run alone."""
    for arm in resolved.config.arms:
        if arm.kind_name == "blank" and arm.source:
            for control, reason in arm.source.kind.lacks.items():
                resolved.notes.append(f"{control} is left out for {arm.source}, since {reason}.")


def _cap(resolved: Resolved, name: str, limit: int, reason: str, minimum: int) -> None:
    """Lower a default to the limit. If the user chose a value above the limit, refuse it."""
    if (value := getattr(resolved.config, name)) <= limit:
        return
    cause = f"since {reason} {limit:,}"
    if limit < minimum or not (resolved.unset(name) or name in resolved.picked):
        raise InputError(f"{value:,} {name} can't be run, {cause}. Lower --{name}, or give more data.")
    resolved.pick(**{name: limit})
    resolved.notes.append(f"Chose {limit:,} {name}, {cause}.")
