"""Build one stream's environment, agent and memory. The worker and parity's replay both start here."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from fieldlift.config.config import Config
from fieldlift.deposits.synthesis import suited
from fieldlift.envs.base import Environment
from fieldlift.envs.replay import replay_episode
from fieldlift.field.arms.arm import Arm, StreamId
from fieldlift.field.budget import Budgeted
from fieldlift.field.matching import FixedSlot
from fieldlift.field.memory import Memory
from fieldlift.field.nearest import NearestRetriever
from fieldlift.field.retriever import StrictRetriever
from fieldlift.field.semantic import SemanticRetriever
from fieldlift.field.spec import MemorySpec, Source, WriterSpec
from fieldlift.models.embeddings import embed
from fieldlift.models.encoding import Encoder
from fieldlift.records import Deposit, Episode, Experience, Measure, Task
from fieldlift.runner.agent import Agent
from fieldlift.runner.agent.advice import Adviser
from fieldlift.runs.starting_fields import Fields, starting_field

# The episodes of each stream that another stream reads.
Histories = Mapping[StreamId, Sequence[Episode]]


@dataclass(frozen=True)
class StreamContext:
    env: Environment
    agent: Agent
    adviser: Adviser
    memory: Memory
    start: tuple[Deposit, ...]  # the field before the first task
    is_control: bool  # A control learns nothing, so it gets no feedback, and it may skip tasks.
    _unsettled: dict[int, Experience] = field(default_factory=dict)

    def release_feedback(self, experience: Experience) -> list[Experience]:
        """Hold this experience until its outcome is known, and return those whose outcomes now are."""
        if self.is_control or self.memory.lane(experience.task) is None:
            return []
        self._unsettled[experience.task.index] = experience
        return [self._unsettled.pop(index) for index in self.env.settled_after(experience.task.index)]

    def lanes(self, task: Task) -> set[Hashable]:
        """Return the task's lane, and the lanes of the earlier tasks that are settled when it ends."""
        settled = self.env.settled_after(task.index)
        earlier = (self.env.task_at(index) for index in settled if index != task.index)
        return {self.memory.lane(each) for each in (task, *earlier)} - {None}

    def catch_up(self, episodes: Sequence[Episode]) -> None:
        """Rebuild the memory from the log, without calling a model."""
        waiting: set[int] = set()
        for episode in () if self.is_control else episodes:
            for event in episode.memory_events:
                self.memory.apply(event)
            waiting.add(episode.task)
            waiting.difference_update(self.env.settled_after(episode.task))
        self._unsettled.update((index, replay_episode(self.env, episodes[index])) for index in waiting)


def build_context(
    config: Config,
    id: StreamId,
    encoder: Encoder,
    fields: Fields,
    histories: Histories,
    donor_before: Callable[[int], Memory] | None = None,
) -> StreamContext:
    env = config.environment(id.seed)
    place = (id.source or id).arm.parameters.get("place", config.slot_place)
    agent = Agent(config, env.instructions, id.seed, encoder, place)

    def measure_for(task: Task) -> Measure:
        return agent.measure(task, env.first_observation(task.index))

    embed_text = partial(embed, config.embedder, config.embedder_revision)

    def spec_of(stream: StreamId) -> MemorySpec:
        arm = stream.arm
        return MemorySpec(
            seed=id.seed,
            env=env,
            measure_for=measure_for,
            k=arm.parameters.get("k", config.k),
            gate=config.gate_of(arm),
            synthesize=suited(config.env_class.write_deposit, env.actions),
            new_retriever=partial(_retriever, config, arm),
            lead=arm.parameters.get("lead", config.env_class.lead),
            slot_budget=config.slot_budget_of(arm),
            similarity=_retriever(config, arm).similarity,
            writer=_writer_spec(config),
            learns=arm.learns,
            arguments=arm.arguments,
            load_plugin=lambda: config.plugin("methods", arm.kind_name)[0],
            initial_deposits=starting_field(stream, fields),
            embed=embed_text if id.arm.memory_arm == arm and config.embeds(arm) else None,
        )

    arm, spec = id.arm, spec_of(id)
    if source := id.source:
        build = partial(_memory, config, source.arm)
        episodes = () if arm.kind.runs_source else histories[source]
        spec = replace(spec, source=Source(spec_of(source), episodes, build, donor_before))
    if arm.teacher:
        spec = replace(spec, teacher_episodes=histories[StreamId(arm.teacher, id.seed)])
    memory = _memory(config, arm, spec)
    return StreamContext(
        env, agent, Adviser(config, env, id.seed), memory, spec.initial_deposits, bool(source)
    )


def _memory(config: Config, arm: Arm, spec: MemorySpec) -> Memory:
    memory = arm.kind.build(spec)
    if budget := config.budget_of(arm):
        memory = Budgeted(memory, budget)
    # A control needs no wrapper, because it already matches its source's token count.
    if "slot" in arm.kind.parameters and (tokens := arm.parameters.get("slot", config.slot_tokens)):
        memory = FixedSlot(memory, tokens)
    return memory


def _writer_spec(config: Config) -> WriterSpec:
    model = config.writer or config
    accepts_prefill = not (model.thinking or model.scripted or model.server_api == "chat")
    return WriterSpec(
        config.writer_prompts,
        config.writer_tokens,
        model.temperature,
        model.thinking,
        accepts_prefill,
        config.writer_constraints,
    )


def _retriever(config: Config, arm: Arm) -> StrictRetriever:
    ignored_axis = arm.parameters.get("drop")
    if config.is_semantic(arm):
        embed_text = partial(embed, config.embedder, config.embedder_revision)
        return SemanticRetriever(embed_text, ignored_axis, config.min_similarity)
    return (NearestRetriever if config.retriever_of(arm) == "nearest" else StrictRetriever)(ignored_axis)
