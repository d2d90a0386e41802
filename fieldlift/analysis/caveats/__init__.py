"""A run's title, stamps (shown on every output), notes and warnings."""

import json
from collections.abc import Iterator

from fieldlift.analysis.caveats.feedback import feedback_notes
from fieldlift.analysis.caveats.judge import judge_stamps
from fieldlift.analysis.caveats.left_out import left_out_notes, left_out_stamps, scored_counts
from fieldlift.analysis.caveats.limits import limit_notes
from fieldlift.analysis.caveats.replies import cut_off_stamps, reply_notes, reply_stamps
from fieldlift.analysis.caveats.savings import saving_notes, saving_stamps
from fieldlift.analysis.loading import Run
from fieldlift.analysis.stamps import Stamp
from fieldlift.analysis.stats.qualified import CEILING, FLOOR
from fieldlift.analysis.stats.results import Results
from fieldlift.analysis.wording import listed, metric_label
from fieldlift.config.config import Config
from fieldlift.config.model_settings import ModelSettings
from fieldlift.envs.profile import SUCCESS
from fieldlift.field import BASELINE
from fieldlift.field.arms.arm import GIVEN
from fieldlift.field.arms.kinds import FULL_HISTORY
from fieldlift.models.base import ADAPTER_ROUNDING, ADAPTER_SHIFT
from fieldlift.parity.gate import ParityStatus
from fieldlift.plugins import files_read
from fieldlift.runs.manifest import Manifest
from fieldlift.runs.starting_fields import field_name

NOT_A_MODEL = Stamp("Scripted agent: not a language model.", "scripted")
NOT_CHECKABLE = Stamp(
    "Parity is not checkable: a server answered, and there were no weights to compare it with.", "limit"
)
ONE_BOOK = Stamp(
    "Seeds share one book's trades, so intervals come from a bootstrap over blocks of time.", "limit"
)
ONE_WORLD = Stamp(
    "All seeds share one world and its tasks, so the intervals say nothing of other worlds.", "limit"
)

# Limits beyond which a run is unlikely to show an effect.
MIN_RETRIEVING = 0.25  # the share of tasks that retrieve a note
MIN_DEPOSITING = 0.15  # the share of tasks that add a deposit
MAX_UNUSABLE = 0.25  # the share of the memory-writing model's replies


def describe_model(config: ModelSettings) -> str:
    if config.scripted:
        return config.model
    engine = "a server" if config.served else config.engine
    dtype = "" if config.dtype == "auto" else f" in {config.dtype}"
    return f"{config.full_name} on {engine}{dtype}"


def describe_tasks(config: Config) -> str:
    """Name the environment, its data, and the settings that differ from their defaults."""
    optional = {
        f"{config.agent} agent": config.chats,
        "few-shot examples": config.prompt.examples,
        f"feedback {config.feedback}": config.changed("feedback"),
        "held-out split": config.split == "held-out",
        _describe_training(config): config.train,
        f"slots of {config.slot_tokens} tokens": config.slot_tokens,
        _describe_budget(config): config.budget,
        f"slot {config.slot_place}": config.slot_place != "usual",
    }
    return ", ".join(
        [config.env, *(config.profile.title or ()), *(text for text, applies in optional.items() if applies)]
    )


def _describe_budget(config: Config) -> str:
    unlimited = [arm for arm in config.arms if arm.learns and "budget" not in arm.kind.parameters]
    return f"--budget {config.budget}" + (f" (not for {listed(unlimited)})" if unlimited else "")


def _describe_training(config: Config) -> str:
    epochs = f" for {config.epochs} epochs" if config.epochs > 1 else ""
    return f"frozen after training on {config.train or 0:,} tasks{epochs}"


def describe_size(seeds: int, tasks: int) -> str:
    return f"{seeds} {'seeds' if seeds > 1 else 'seed'} x {tasks:,} tasks"


def describe_scored(config: Config, results: Results) -> str:
    counts = scored_counts(config, results)
    if config.profile.has_histories and config.vary == "all":
        return f"{len(counts):,} conversation{'s' * (len(counts) > 1)}, {sum(counts):,} questions"
    if len(set(counts)) > 1:
        return f"{sum(counts):,} tasks on {len(counts)} seeds"
    return describe_size(len(counts), counts[0])


def title_of(config: Config, results: Results) -> str:
    return f"{describe_model(config)}; {describe_tasks(config)}; {describe_scored(config, results)}"


def unfinished_stamps(config: Config, results: Results) -> list[Stamp]:
    stamps = []
    if results.looks and not results.stopped and results.tasks == config.tasks:
        stamps.append(
            f"Unfinished run: --stop-early has more waves to play after {len(results.seeds)} seeds."
        )
    elif (len(results.seeds), results.tasks) != (len(config.seeds), config.tasks) and not results.stopped:
        stamps.append(
            f"Unfinished run: only the first {results.tasks:,} of {config.tasks:,} tasks, on "
            f"{len(results.seeds)} of {len(config.seeds)} seeds, are done in every arm."
        )
    if waiting := ", ".join(arm for arm in config.arms if arm not in results.arms):
        stamps.append(f"Unfinished run: these arms are left out until they have caught up: {waiting}.")
    return list(map(Stamp, stamps))


def stamps_for(manifest: Manifest, results: Results, status: ParityStatus) -> list[Stamp]:
    config = manifest.config
    stamps = []
    if status.unmet:
        stamps.append(Stamp(f"UNVERIFIED: {status.reason()}."))
    if config.scripted:
        stamps.append(NOT_A_MODEL)
    if config.served and not (status.parity or status.unmet):
        stamps.append(NOT_CHECKABLE)
    stamps += unfinished_stamps(config, results)
    stamps += left_out_stamps(config, results)
    stamps += judge_stamps(config, results)
    stamps += cut_off_stamps(results)
    stamps += [*reply_stamps(results), *saving_stamps(manifest, results)]
    if results.time_blocks is not None:
        stamps.append(ONE_BOOK)
    elif config.vary == "decoding":
        stamps.append(ONE_WORLD)
    return stamps


def notes_on(run: Run) -> list[str]:
    manifest = run.manifest
    config = manifest.config
    notes = list(left_out_notes(run.results))
    if run.results.metric != SUCCESS:
        label = metric_label(run.results.metric)
        notes.append(f"The metric is {label}. The CSV and JSON files give its mean under the name success.")
    if readers := [arm for arm in config.arms if field_name(arm, run.fields) == GIVEN]:
        origin = run.fields[GIVEN].origin
        notes.append(
            f"The field that {listed(readers)} started from was written by {origin.model} (parity: "
            f"{origin.parity})."
        )
    if added := [seed for seed in config.seeds if seed not in manifest.planned_seeds]:
        notes.append(
            f"Seeds added after the run began: {', '.join(map(str, added))}. If you added them because of "
            "the result so far, the intervals are too narrow."
        )
    if config.writer:
        notes.append(
            f"Memories were written by {describe_model(config.writer)}. Its text is logged, and parity "
            "doesn't score it."
        )
    notes += feedback_notes(config)
    notes += [*coverage_notes(run.status), *manifest.notes]
    notes += [*_launch_notes(manifest), *reply_notes(manifest, run.results)]
    notes += [*_history_notes(config, run.results), *saving_notes(manifest, run.results)]
    notes += limit_notes(config, run.results)
    if run.view.baseline == BASELINE and (BASELINE not in config.arms or len(config.arms) == 1):
        notes.append(f"There is no lift: that needs the arm {BASELINE} and another. Add one with --arms.")
    return notes


def _history_notes(config: Config, results: Results) -> Iterator[str]:
    for arm in (arm for arm in results.arms if arm.kind_name == FULL_HISTORY):
        if config.has_phases:
            held = results[arm].deposits.sum(axis=1)
            overfull = int((results[arm].items.min(axis=1) < held).sum())
            yield (
                f"{arm} has room for {config.slot_budget_of(arm):,} tokens, and dropped the oldest part of "
                f"what it had learned on {overfull} of {len(results.seeds_of(arm))} seeds."
            )
            continue
        # What the field held before each task. The count at task 0 has the starting field and that task.
        held = results[arm].deposits.cumsum(axis=1)
        held[:, 1:], held[:, 0] = held[:, :-1].copy(), held[:, 0] - arm.learns
        firsts = [int(row.argmax()) for row in results[arm].items < held if row.any()]
        limit = f"its {config.slot_budget_of(arm):,} tokens"
        if not firsts:
            yield f"{arm} dropped no episode: all that its field held fitted {limit}."
            continue
        tasks = " to ".join(f"{task:,}" for task in sorted({min(firsts), max(firsts)}))
        yield (
            f"{arm} filled {limit} on {len(firsts)} of {len(results.seeds_of(arm))} seeds, and began to "
            f"drop its oldest episodes at task {tasks} (counting from 0)."
        )


def coverage_notes(status: ParityStatus) -> Iterator[str]:
    if arms := ", ".join(status.unreplayed):
        yield f"The logs of {arms} have not all been replayed. Give the run's command again to do that."


def _launch_notes(manifest: Manifest) -> list[str]:
    config, notes = manifest.config, []
    launches = [launch for launch in manifest.launches if launch.speed.decisions] or manifest.launches
    setups = [launch.machine | launch.engine for launch in launches]
    names = dict.fromkeys(name for setup in setups for name in setup)
    for name in (name for name in names if name not in (ADAPTER_SHIFT, ADAPTER_ROUNDING)):
        if len(values := dict.fromkeys(setup[name] for setup in setups if name in setup)) > 1:
            notes.append(f"Parts of the run had another {name}: {', then '.join(values)}.")
    for name in (name for name in names if name.startswith(files_read.FACT)):
        files = "; ".join(dict.fromkeys(setup[name] for setup in setups if name in setup))
        notes.append(
            f"{name.removeprefix(files_read.FACT)} read files outside its own directory: {files}. If they "
            "hold anything that was learned on these tasks, its lift is too high."
        )
    if (workers := max((launch.workers for launch in launches), default=1)) > 1:
        notes.append(f"Ray ran {workers} workers at once. The speed given is that of one.")
    if shift := next((setup[ADAPTER_SHIFT] for setup in setups if ADAPTER_SHIFT in setup), None):
        notes.append(f"The adapter was merged in, and moved log-probabilities on a probe by up to {shift}.")
    if error := next((setup[ADAPTER_ROUNDING] for setup in setups if ADAPTER_ROUNDING in setup), None):
        notes[-1] += (
            f" That includes rounding to {config.dtype}, whose error is {error} of the adapter's update."
        )
    to_others = {f"Each request to the {role}": model for role, model in config.separate_models.items()}
    for what, model in {"Each request": config, **to_others}.items():
        if model.request:
            request = json.dumps(model.request)
            notes.append(f"{what} set these fields (null omits a field): {request}.")
    if config.server_api == "chat":
        counter = (
            f"the tokenizer of {config.tokenizer}" if config.tokenizer else "words and marks, as a stand-in"
        )
        notes.append(
            f"The server applied its own chat template. Memory slots were counted and matched in {counter}."
        )
    return notes


def advise(config: Config, results: Results) -> list[str]:
    return [*baseline_advice(config, results), *_rarely_retrieved(config, results), *_unusable(results)]


def baseline_advice(config: Config, results: Results) -> Iterator[str]:
    if BASELINE not in results.arms:
        return
    arm = results[BASELINE]
    rate = arm.success.mean()
    if rate >= CEILING:
        change = config.profile.harder
        yield f"{BASELINE} is at the ceiling ({rate:.0%}), with little room for a lift. Try {change}."
    # A memory that helps has had enough to learn from, and a history's answers can't be known without one.
    lifts = [results.lifts[memory].t_ci_pp for memory in results.main_arms]
    has_helped = any(interval and interval[0] > 0 for interval in lifts)
    if rate <= FLOOR and not has_helped and not config.profile.has_histories:
        invalid = arm.invalid_steps.sum() > arm.steps.sum() / 2
        fix = "another [prompt]" if config.server_api == "chat" else "--decode choose"
        if not config.prompt.reply_start:  # The model writes freely, and there may be nothing to choose from.
            fix = "a larger --max-new-tokens" if arm.cut_off.sum() > arm.unparseable.sum() else "--examples"
        change = f"{fix}, as most replies name no action" if invalid else config.profile.easier
        yield f"{BASELINE} is at the floor ({rate:.0%}), with few wins to learn from. Try {change}."


def _rarely_retrieved(config: Config, results: Results) -> Iterator[str]:
    for arm, measured in results.arms.items():
        late = measured.retrieved[:, results.tasks // 2 :].mean()
        if arm.kind.method and not measured.filled.any():
            yield f"The slot of {arm} was never filled, so its figures say nothing of the method."
        # Where many tasks occur only once, they are not expected to retrieve anything.
        if "gate" not in arm.kind.parameters or late >= MIN_RETRIEVING or config.profile.recurring_axis:
            continue
        depositing = (results.learning.get(arm, measured).deposits > 0).mean()
        change = f"a new run with {'a larger --train' if config.train else 'more --tasks'}"
        if config.profile.default("retriever") == "nearest" and config.retriever_of(arm) == "strict":
            change = "--retriever nearest, since equal keys are rare here"
        if depositing < MIN_DEPOSITING:
            change = config.profile.easier
            if config.profile.default("gate") == "off" and config.gate != "off":
                change = "--gate off"
            elif config.gate == "clean":
                change += ", or a looser --gate-ratio"
            change += f" ({depositing:.0%} of tasks deposit)"
        advice = (
            f"Try {change}." if results.tasks == config.tasks else "Finish the run before you judge that."
        )
        yield f"{arm} found a note on only {late:.0%} of the tasks in the second half. {advice}"


def _unusable(results: Results) -> Iterator[str]:
    for name in results.arms:
        unusable = results.total(name, "unusable")
        calls = results.total(name, "writer_calls")
        withheld = results.total(name, "writer_filtered") + results.total(name, "writer_refused")
        # Withheld replies have their own stamp, since a stronger model would not help with them.
        if unusable - withheld > MAX_UNUSABLE * calls:
            yield (
                f"{name} could use only {calls - unusable:,} of its writer's {calls:,} replies, so its "
                "figures say little about the method. Try a stronger --writer-model, or more --writer-tokens."
            )
