"""The parts of a report that say how a run was made and how it was checked."""

from collections.abc import Iterable, Iterator, Mapping

from fieldlift.analysis.caveats import describe_model
from fieldlift.analysis.document import Block, Bullets, Heading, ReportTable, Verbatim
from fieldlift.analysis.loading import Run
from fieldlift.config.config import Config
from fieldlift.config.model_settings import SAMPLER_SETTINGS, ModelSettings
from fieldlift.config.roles import ENVIRONMENT_ROLES, ROLES
from fieldlift.parity.text import arm_summaries, differences, exactness, headline
from fieldlift.parity.verdict import Parity
from fieldlift.privacy.secrets import masked, scrubbed
from fieldlift.runs.manifest import Manifest

REPLAY = "Replaying the run one prompt at a time"
PARITY_MEANINGS = {
    "identical": f"{REPLAY} gave the same prompts, actions and memory.",
    "equivalent": f"{REPLAY} gave nearly the same scores. Near-ties or generated text may still differ.",
    "failed": f"{REPLAY} did not match the run, so these results may be wrong.",
    "unverified": "The replay that checks the run is missing or out of date for some arms.",
}


def parity_sentence(run: Run) -> str:
    if parity := run.status.parity:
        sentence = f"{headline(parity)}. {PARITY_MEANINGS[parity.overall]}"
        if (points := max(parity.at_stake().values(), default=0)) >= 0.05:
            sentence += f" The engines' disagreement could account for up to {points:.1f} points of a lift."
        return " ".join([sentence, *(exactness(parity) or _sampling(parity))])
    if run.status.differences:
        return f"Parity: failed. {PARITY_MEANINGS['failed']}"
    replayed = not (run.status.unmet or run.status.unreplayed)
    logs = "A replay of every seed's logs matched." if replayed else "The logs have not been replayed."
    if run.manifest.config.scripted:
        return f"Parity: there is no model to check. {logs}"
    return f"Parity: not checked. No reference has confirmed the model's answers. {logs}"


def _sampling(parity: Parity) -> list[str]:
    """On the other tasks, the replay takes the model's answers from the logs."""
    checks = parity.arms.values()
    checked = sum(check.tasks_scored or check.tasks_checked for check in checks)
    total = sum(check.tasks_in_arm for check in checks)
    return ["The model's answers were checked on a sample of the tasks."] if checked < total else []


def parity_blocks(run: Run) -> list[Block]:
    parity = run.status.parity
    if parity is None:
        return [parity_sentence(run)]
    checks = Bullets(parity_sentence(run), arm_summaries(parity))
    text = "\n\n".join(differences(parity))
    return [checks, Verbatim("Where the run and the replay differed", text)] if text else [checks]


def parity_of_each(results: Mapping[str, str]) -> list[Block]:
    return [Bullets("The result for each run:", [f"{role}: {text}" for role, text in results.items()])]


def parity_in_brief(results: Iterable[str]) -> list[str]:
    """Return a sentence for a caption, given the result of each run in a report."""
    found = [result for result in dict.fromkeys(results) if result in PARITY_MEANINGS]
    return [f"Parity, where it was checked: {' or '.join(found)}."] if found else []


def setup_of_each(manifests: Mapping[str, Manifest]) -> list[Block]:
    return [block for role, manifest in manifests.items() for block in (Heading(role), *setup_of(manifest))]


def setup_of(manifest: Manifest) -> list[Block]:
    config = manifest.config
    sampling = describe_sampling(config, config.temperature, writes=config.decode == "generate")
    facts = {
        "model": describe_model(config),
        "revision": config.revision,
        "adapter revision": config.adapter_revision,
        **dict(_role_facts(config)),
        "environment": f"{config.env}, version {manifest.simulator_version}",
        "SHA-256 of the data": config.records and config.records.digest,
        **config.plugin_revisions,
        "seeds": ", ".join(map(str, config.seeds)),
        "decoding": f"{config.decode}, at {sampling}",
    }
    rows = [[name, str(fact)] for name, fact in facts.items() if fact]
    blocks: list[Block] = [ReportTable("", "", [], rows)]
    for launch in manifest.launches:
        machine = "; ".join(f"{name} {value}" for name, value in (launch.machine | launch.engine).items())
        command = masked("command", scrubbed(launch.command)) or "The command was not recorded."
        blocks.append(Bullets(f"Started at {launch.started}:", [command, machine]))
    return blocks


def _role_facts(config: Config) -> Iterator[tuple[str, str]]:
    for role in config.roles:
        model = config.model_for(role)
        temperature = describe_sampling(model, config.role_spec(role).temperature)
        if model is not config:
            revision = f", revision {model.revision}" if model.revision else ""
            yield ROLES[role].title, f"{describe_model(model)}{revision}, at {temperature}"
        elif role in ENVIRONMENT_ROLES:
            yield f"{ROLES[role].title}, if one is asked", f"the agent's own model, at {temperature}"
        elif model.changed(*SAMPLER_SETTINGS):
            yield ROLES[role].title, f"the agent's own model, at {temperature}"


def describe_sampling(model: ModelSettings, temperature: float, writes: bool = True) -> str:
    sent = "temperature" not in [*model.request, *(model.dropped_fields or ())]
    first = f"temperature {temperature:g}" if sent else "the server's own temperature"
    others = model.sampler.at(temperature) if writes else {}
    return ", ".join([first, *(f"{name} {value:g}" for name, value in others.items())])
