"""A paragraph for a paper's methods section. It is written from the run folders, and not the study file."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import product

from fieldlift.analysis.caveats import describe_tasks
from fieldlift.analysis.caveats.feedback import describe_feedback
from fieldlift.analysis.provenance import describe_sampling
from fieldlift.analysis.stats.estimate import FEW_TASKS
from fieldlift.analysis.study.arms import arm_sentences
from fieldlift.analysis.study.cells import CellResults, scopes
from fieldlift.analysis.study.scoreboard import Scoreboard
from fieldlift.analysis.wording import joined, listed, metric_label
from fieldlift.config.model_settings import ModelSettings
from fieldlift.config.roles import ROLES
from fieldlift.config.study import KNOWN_BY_NAME, short_label
from fieldlift.config.study_tables import BENCHMARK
from fieldlift.data.tables.cells import pluralize
from fieldlift.envs.profile import SUCCESS
from fieldlift.field.arms.arm import StreamId
from fieldlift.models.checkpoints.weights import on_hub
from fieldlift.records import TRAIN, WRITER
from fieldlift.runs.manifest import Manifest

ENGINES = {"vllm": ("vLLM", "vllm"), "hf": ("Hugging Face Transformers", "transformers")}  # name, package
REPLAY = "a sequential replay, in which Hugging Face Transformers scored a sample of the tasks again, gave"
PARITY = {
    "identical": f"{REPLAY} identical prompts, actions and memory",
    "equivalent": f"{REPLAY} scores within tolerance, although near-ties and generated text may differ",
    "not needed": "a sequential replay of the logs matched, and there was no model to check",
    "not checkable": "the server's answers could not be checked against a reference implementation",
}
STARTING_FIELD = "the memories that can be given a field began with one from an earlier run"
UNVERIFIED = "the results are unverified, because the check against a sequential replay was not passed"
AVERAGE = (
    "An average counts its benchmarks equally, and its interval combines theirs (MOVER), so it holds for "
    "these benchmarks and not for others."
)
BEST = (
    "We call a method better than all the rest only if it beats each in a two-sided test, with the 5% error "
    "rate shared among the averages, and separately among the single benchmarks (Bonferroni)."
)


def methods_paragraph(
    cells: Sequence[CellResults], values: Sequence[Mapping[str, str]], board: Scoreboard, baseline: str
) -> str:
    shown = [(cell, cell.manifest, own) for cell, own in zip(cells, values, strict=True) if cell.manifest]
    if not shown:
        return ""

    def sentences(clause: Callable[[CellResults, Manifest], str]) -> Iterator[str]:
        """Say each thing once, and name its cells unless it holds for them all."""
        texts = [[clause(cell, manifest)] for cell, manifest, _ in shown]
        for text, scope in scopes(texts, [own for *_, own in shown]).items():
            if text:
                yield f"For {scope}, {text}." if scope else f"{text[0].upper()}{text[1:]}."

    manifests = [manifest for _, manifest, _ in shown]
    versions = _recorded(manifests, "fieldlift")
    models = listed(_model(manifest.config, [manifest]) for manifest in manifests)
    tasks = listed(_tasks(manifest, own.get(BENCHMARK)) for _, manifest, own in shown)
    count = sum(len(cell.comparisons) for cell in cells)
    has_own_models = "model" not in values[0] and len({each.config.full_name for each in manifests}) > 1
    parts = [
        f"We used fieldlift{versions and ' ' + versions} to evaluate {models} on {tasks}.",
        *(
            sentences(lambda _, manifest: f"the agent was {manifest.config.full_name}")
            if has_own_models
            else ()
        ),
        _varied([own for *_, own in shown]),
        _left_out(values),
        *arm_sentences([cell for cell, *_ in shown], [own for *_, own in shown]),
        *sentences(lambda _, manifest: STARTING_FIELD if manifest.fields else ""),
        *sentences(_writer),
        *sentences(_roles),
        *sentences(lambda cell, _: cell.judge_check),
        *sentences(lambda _, manifest: _decoding(manifest)),
        *sentences(_size),
        *sentences(lambda _, manifest: _learning(manifest)),
        *sentences(lambda _, manifest: _feedback(manifest)),
        *sentences(lambda cell, _: _tasks_left_out(cell)),
        *sentences(lambda cell, _: _stopping(cell)),
        *sentences(lambda _, manifest: _pairing(manifest)),
        *sentences(_controls),
        *sentences(lambda cell, _: _score(cell)),
        f"Lift is an arm's score minus that of {baseline}, in percentage points.",
        *sentences(lambda cell, _: _intervals(cell)),
        AVERAGE if any(heading.is_average for heading in board.headings) else "",
        BEST,
        f"We corrected the p-values of the {count} lifts with Holm's method; the intervals are not corrected."
        if count > 1
        else "",
        *sentences(lambda cell, _: UNVERIFIED if cell.unverified else PARITY.get(cell.parity, UNVERIFIED)),
    ]
    machines = [launch.machine for each in manifests for launch in each.launches]
    if hardware := [_hardware(machine) for machine in machines if "hardware" in machine]:
        parts.append(f"The models ran on {listed(hardware)}.")
    if missing := [short_label(own) for cell, own in zip(cells, values, strict=True) if not cell.manifest]:
        parts.append(f"These planned runs have no result: {'; '.join(missing)}.")
    return joined(*parts)


def _varied(values: Sequence[Mapping[str, str]]) -> str:
    keys = [key for key in values[0] if key not in KNOWN_BY_NAME]
    lists = {key: list(dict.fromkeys(own[key] for own in values if key in own)) for key in keys}
    varied = [f"{key} ({'; '.join(texts)})" for key, texts in lists.items() if len(texts) > 1]
    return f"We varied {listed(varied)}." if varied else ""


def _left_out(values: Sequence[Mapping[str, str]]) -> str:
    lists = {key: dict.fromkeys(own[key] for own in values if key in own) for key in values[0]}
    every = (dict(zip(lists, each, strict=True)) for each in product(*lists.values()))
    absent = [short_label(own) for own in every if own not in values]
    return f"We left out these combinations: {'; '.join(absent)}." if absent else ""


def _pairing(manifest: Manifest) -> str:
    config = manifest.config
    text = "within a seed, all arms had the same tasks and differed only in the prompt's memory slot"
    if "seed" in [*config.request, *(config.dropped_fields or ())]:
        return f"{text}, but the server was not sent the run's seeds, so the arms shared no random draws"
    return (
        f"{text}, and {'each step had the same seed' if config.served else 'they shared their random draws'}"
    )


def _recorded(manifests: Sequence[Manifest], fact: str) -> str:
    found = [launch.machine[fact] for each in manifests for launch in each.launches if fact in launch.machine]
    return listed(found) if found else ""


def _hardware(machine: Mapping[str, str]) -> str:
    on_cpu = machine.get("device") == "cpu"
    return f"a CPU ({machine.get('processor', machine['hardware'])})" if on_cpu else machine["hardware"]


def _model(model: ModelSettings, manifests: Sequence[Manifest]) -> str:
    if model.scripted:
        return f"{model.model} (a scripted agent, not a language model)"
    engine, package = ENGINES.get(model.engine, (model.engine, model.engine))
    facts = [
        f"revision {revision[:7]}" if (revision := on_hub(model.revision)) else "",
        "" if model.dtype == "auto" else model.dtype,
        "through a server" if model.served else f"{engine} {_recorded(manifests, package)}".strip(),
    ]
    return f"{model.full_name} ({', '.join(filter(None, facts))})"


def _tasks(manifest: Manifest, benchmark: str | None) -> str:
    env, _, details = describe_tasks(manifest.config).partition(", ")
    name = benchmark or env
    facts = [env if name.lower() != env else "", details, f"version {manifest.simulator_version}"]
    return f"{name} ({', '.join(filter(None, facts))})"


def _score(cell: CellResults) -> str:
    measure = "success rate" if cell.metric == SUCCESS else f"mean {metric_label(cell.metric)}"
    return f"the score is the {measure}"


def _writer(cell: CellResults, manifest: Manifest) -> str:
    if not cell.written_arms:
        return ""
    arms = listed(arm.label for arm in cell.written_arms)
    return f"the memories of {arms} were written by {_model_in_role(manifest, WRITER)}"


def _roles(cell: CellResults, manifest: Manifest) -> str:
    return " and ".join(
        f"the {ROLES[role].title} was {_model_in_role(manifest, role)}" for role in cell.roles
    )


def _model_in_role(manifest: Manifest, role: str) -> str:
    separate = manifest.config.separate_models.get(role)
    return _model(separate, []) if separate else "the agent's own model"


def _decoding(manifest: Manifest) -> str:
    config = manifest.config
    sampling = describe_sampling(config, config.temperature, writes=config.decode == "generate")
    if config.decode == "choose":
        return f"each action was chosen from the scores of the valid actions, at {sampling}"
    thinking = ", with thinking on" if config.thinking else ""
    return f"replies of up to {config.max_new_tokens:,} tokens were generated at {sampling}{thinking}"


def _size(cell: CellResults, manifest: Manifest) -> str:
    config, seeds = manifest.config, len(manifest.config.seeds)
    count = f"each of {'up to ' if cell.looks else ''}{seeds} seeds" if seeds > 1 else "one seed"
    sizes = sorted({config.layout(seed).tests for seed in config.seeds})
    tasks = f"{sizes[0]:,} to {sizes[-1]:,}" if sizes[1:] else f"{sizes[0]:,}"
    text = f"each arm was scored on {tasks} tasks on {count}"
    if added := len(set(config.seeds) - set(manifest.planned_seeds)):
        text += f", of which {added} {'were' if added > 1 else 'was'} added after the run began"
    return text


def _feedback(manifest: Manifest) -> str:
    config = manifest.config
    gets_outcomes = any(arm.learns for arm in config.arms) and not config.profile.has_histories
    return describe_feedback(config) if gets_outcomes else ""


def _learning(manifest: Manifest) -> str:
    config = manifest.config
    layout = config.layout(config.seeds[0])
    if not layout.is_phased:
        learners = [arm for arm in config.arms if arm.learns]
        if not learners:
            return "no memory learned during the run"
        are_all = len(learners) == sum(arm.has_field for arm in config.arms)
        who = "the memories" if are_all else listed(learners)
        return f"{who} learned from the scored tasks during the run"
    if layout.learning_phase == TRAIN:
        return f"the memories learned from {layout.learning:,} training episodes, and were then frozen"
    return "each seed was one history, which the memories read before they were frozen"


def _tasks_left_out(cell: CellResults) -> str:
    if not cell.tasks_left_out:
        return ""
    return f"we left out of every arm {pluralize(cell.tasks_left_out, 'task')} that an arm could not finish"


def _stopping(cell: CellResults) -> str:
    if not cell.looks:
        return ""
    return (
        f"seeds were added in waves, with looks after {listed(map(str, cell.looks))} seeds, and a comparison "
        "stopped once it was decided; the looks shared the 5% error rate (repeated confidence intervals), so "
        "each interval and p-value is valid wherever it stopped"
    )


def _controls(cell: CellResults, manifest: Manifest) -> str:
    config = manifest.config
    if not (controls := [arm for arm in config.arms if arm.source]):
        return "no controls were run, so the cause of any lift was not tested"
    kinds = list(dict.fromkeys(arm.kind_name for arm in controls))
    sources = listed(arm.label for arm in cell.methods if any(arm == each.source for each in controls))
    text = f"the {'controls' if kinds[1:] else 'control'} {listed(kinds)} replaced the notes of {sources}"
    if len(controls) < len(kinds) * len({arm.source for arm in controls}):
        text = f"the controls {listed(controls)} replaced the notes of their source arms"
    if config.is_sampled(controls[0]):
        sample = len(config.tasks_of(StreamId(controls[0], config.seeds[0])))
        text += f" on a random {sample:,} of each seed's tasks, and the comparisons were paired on those"
    return text


def _intervals(cell: CellResults) -> str:
    if cell.comparisons and not any(each.lift.ci_pp for each in cell.comparisons):
        return "there are too few independent replications for an interval"
    if cell.intervals_over == "tasks":
        return (
            "the 95% intervals are over tasks (for right-or-wrong outcomes, McNemar's for a lift and "
            "Clopper-Pearson's for a score), and leave out the variation of seeds"
        )
    return (
        f"intervals are 95% t intervals over {cell.intervals_over}, paired for a difference, and widened to "
        f"hold an interval over tasks where the seeds agreed or under {FEW_TASKS} tasks differed"
    )
