"""The settings of the arms and their memories."""

from collections.abc import Callable
from typing import Annotated, Any, ClassVar, Literal

from pydantic import AfterValidator, BeforeValidator, GetPydanticSchema

from fieldlift.config.model_settings import ModelSettings
from fieldlift.deposits.gate import Gate
from fieldlift.envs.registry import profile_for
from fieldlift.errors import InputError
from fieldlift.field.arms.arm import Arm, parse_arm
from fieldlift.field.arms.kinds import FULL_HISTORY
from fieldlift.field.feedback import NONE, SELF, TRUTH, parse_feedback
from fieldlift.field.limits import USUAL_REPLY, USUAL_SLOT, Limits
from fieldlift.settings import ALL_COMMANDS, MAX_TASKS, RUN, RUN_AND_ABLATE, Settings, setting

# Pydantic checks that a name is text. Config then expands any groups, and parses each name once.
ArmName = Annotated[Arm, GetPydanticSchema(lambda _, handler: handler(str))]


def default_from_env(name: str) -> Callable[[dict[str, Any]], Any]:
    return lambda settings: profile_for(settings).default(name)


def _default_gate(settings: dict[str, Any]) -> str:
    """A gate can use only what a memory is told."""
    usual: str = profile_for(settings).default("gate")
    feedback = settings.get("feedback", TRUTH)
    if feedback == NONE:
        return "off"
    return "success" if usual == "clean" and feedback != TRUTH else usual


def parse_names(value: Any) -> Any:
    if isinstance(value, str):
        return tuple(name.strip() for name in value.split(",") if name.strip())
    return tuple(value) if isinstance(value, list) else value


class MemorySettings(Settings):
    heading: ClassVar[str] = "Memory"

    arms: Annotated[tuple[ArmName, ...], BeforeValidator(parse_names)] = setting(
        (parse_arm("empty"), parse_arm("growing")),
        "The memories and controls to compare, with commas: names from `fieldlift list arms`, or "
        "FILE.py:Name for your own. A parameter follows a +, as in growing+k=4.",
        RUN,
        binding=False,
    )
    k: int = setting(
        default_from_env("k"),
        "The most notes that are retrieved for a task.",
        default_help="{}; 8 with --world traits",
        ge=1,
        le=10_000,
    )
    retriever: Literal["strict", "nearest", "semantic"] = setting(
        default_from_env("retriever"),
        "How notes are matched to a task: by equal keys (strict), by the closest keys (nearest), or "
        "by embeddings (semantic).",
        default_help="{}; nearest with --world traits. Where actions aren't fixed, the published methods use "
        "semantic",
    )
    # The published methods use this in place of `retriever`, if the run has chosen it for them.
    published_retriever: Literal["semantic"] | None = setting(None)
    embedder: str = setting(
        "sentence-transformers/all-MiniLM-L6-v2", "The model that embeds texts for memory.", min_length=1
    )
    embedder_revision: str | None = None
    # The default suits the default embedder. It was tuned with scripted:follower on BANKING77.
    min_similarity: float = setting(
        0.5, "The lowest cosine similarity at which the semantic retriever returns a note.", ge=-1, lt=1
    )
    feedback: Annotated[str, AfterValidator(parse_feedback)] = setting(
        TRUTH,
        "What memories are told of each outcome: truth, self (the model judges its own episode), none, or "
        "noisy:P (a share P is flipped). Scores always use the truth.",
        RUN_AND_ABLATE,
    )
    gate: Literal["clean", "success", "off"] = setting(
        _default_gate,
        "Which episodes leave a note: successes at close to the lowest cost (clean), every success "
        "(success), or all (off).",
        default_help="{}; off with --reveal or --feedback none. Other imperfect feedback turns "
        "clean into success",
    )
    gate_ratio: float = setting(
        1.2, "The highest cost that --gate clean admits, as a multiple of the lowest possible cost.", ge=1
    )
    slot_tokens: int | None = setting(
        None,
        "Pad the slot, the part of the prompt that holds notes, to this many tokens whenever it has any.",
        ge=1,
        le=100_000,
    )
    slot_place: Literal["usual", "far", "near"] = setting(
        "usual",
        "Where notes go in the prompt: where its template has them (usual), at its start (far), or at "
        "its end (near).",
        RUN,
    )
    budget: int | None = setting(
        None,
        "Keep only this many of the newest notes in each memory. It does not limit bm25, embedding, "
        "evidence or a library's own store.",
        RUN,
        ge=1,
        le=MAX_TASKS,
    )
    field: str | None = setting(
        None,
        "A file from `fieldlift export` that memories start from. It also gives the defaults for the "
        "environment, seeds, split and arms.",
        RUN,
        metavar="FILE",
        binding=False,
        min_length=1,
    )

    def gate_of(self, arm: Arm) -> Gate:
        default = arm.kind.gate or (self.gate_ratio if self.gate == "clean" else self.gate)
        gate: Gate = arm.parameters.get("gate", default)
        return gate

    def budget_of(self, arm: Arm) -> int | None:
        grows = "budget" in arm.kind.parameters and "learn" not in arm.parameters
        return arm.parameters.get("budget", self.budget) if grows else None

    def retriever_of(self, arm: Arm) -> str:
        reader = arm.source or arm
        if reader.kind.retriever:
            return reader.kind.retriever
        usual = self.published_retriever if reader.is_published_search else None
        retriever: str = reader.parameters.get("retriever", usual or self.retriever)
        return retriever if "retriever" in reader.kind.parameters else "strict"

    def is_semantic(self, arm: Arm) -> bool:
        return self.retriever_of(arm) == "semantic"

    @property
    def writes(self) -> bool:
        """Whether any arm calls the writing model."""
        return any(map(self.calls_writer, self.arms))

    def calls_writer(self, arm: Arm) -> bool:
        """That model also judges an arm's own episodes."""
        return arm.writes or (self.feedback == SELF and arm.learns)

    def check_feedback(self) -> None:
        """Refuse whatever needs more than memories are told."""
        if self.feedback == TRUTH:
            return
        gates = {f"--gate {self.gate}": self.gate}
        gates |= {arm: arm.parameters["gate"] for arm in self.arms if "gate" in arm.parameters}
        possible = ("off",) if self.feedback == NONE else ("success", "off")
        for name, gate in gates.items():
            if gate not in possible:
                need = "the outcome" if self.feedback == NONE else "the cost"
                raise InputError(
                    f"{name} needs {need}, which --feedback {self.feedback} hides. Use the gate "
                    f"{' or '.join(possible)}."
                )
        for arm in self.arms if self.feedback == NONE else ():
            if arm.learns and arm.kind.needs_outcome:
                raise InputError(
                    f"{arm} treats successes and failures differently, so it can't learn with --feedback "
                    "none. Remove it, or use --feedback self."
                )


class MethodSettings(Settings):
    heading: ClassVar[str] = "Memory methods"

    slot_budget: int | None = setting(
        None,
        "The most tokens that a memory method may put in the prompt.",
        ALL_COMMANDS,
        default_help="what a published method's source gave it, if the context allows; all the room in the "
        "context for full-history, or on a conversation; otherwise 400",
        ge=1,
        le=100_000,
    )
    memory_limits: dict[str, Limits] = setting({})  # By arm. A run records these, and a user can't set them.
    # The room that the context had for full-history when that arm began. A larger --context doesn't alter it.
    full_history_budget: int | None = setting(None, ge=1)
    writer: ModelSettings | None = None  # By default, the agent's own model writes the memories.
    writer_share: float = setting(
        0.4,
        "The share of the device's memory for a separate --writer-model.",
        RUN_AND_ABLATE,
        binding=False,
        gt=0,
        lt=1,
    )
    writer_tokens: int | None = setting(
        None,
        "The most tokens in a reply of the model that writes memories.",
        ALL_COMMANDS,
        default_help="what a published method's source gave it, if the context allows; up to 4096 on a "
        "conversation; otherwise 512",
        ge=1,
    )
    prompts: str | None = setting(
        None,
        "A folder of files that replace the memory methods' built-in prompts.",
        ALL_COMMANDS,
        metavar="DIR",
        binding=False,
        min_length=1,
    )
    writer_prompts: dict[str, str] = setting({})
    # The constraints that the writer enforces. A new run finds them out, and a resumed run keeps them.
    writer_constraints: list[Literal["regex", "grammar", "json"]] = setting([])

    def limits_of(self, arm: Arm) -> Limits:
        return self.memory_limits.get(arm, Limits())

    def given_slot_budget(self, arm: Arm) -> int | None:
        usual = self.full_history_budget if arm.kind_name == FULL_HISTORY else None
        budget: int | None = arm.parameters.get("tokens", usual or self.slot_budget)
        return budget

    def slot_budget_of(self, arm: Arm) -> int:
        return self.given_slot_budget(arm) or self.limits_of(arm).slot or USUAL_SLOT

    def writer_tokens_of(self, arm: Arm) -> int:
        return self.limits_of(arm).reply or self.writer_tokens or USUAL_REPLY
