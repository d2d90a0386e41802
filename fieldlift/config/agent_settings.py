"""The settings of the agent: how it is prompted, and how much of an episode it sees."""

from collections.abc import Mapping
from typing import Any, ClassVar, Literal

from pydantic import model_validator

from fieldlift.settings import Settings, setting


class AgentSettings(Settings):
    heading: ClassVar[str] = "Agent"

    agent: Literal["step", "react", "tools", "harness"] = setting(
        "step",
        "How the agent is prompted: afresh at each step (step), in a chat with reasoning (react), "
        "with tool calls (tools), or by the environment's own loop (harness).",
        default_help="{}; tools or harness where the environment needs it",
    )
    # It is separate from `context`, which a resumed run may change, and which an arm's slot shares.
    history_tokens: int = setting(
        0,
        "The most tokens of a task's earlier steps that a prompt shows.",
        default_help="{} for the step agent in an environment with fixed actions; otherwise a share "
        "of --context, up to 512 for step and 32768 for react",
        ge=0,
    )
    history_kept: float = setting(
        0.5, "The share of a chat's history that is kept when it outgrows --history-tokens.", gt=0, le=1
    )
    examples: str | None = setting(
        None,
        "A text file of few-shot examples, for the prompt of every arm.",
        metavar="FILE",
        binding=False,
        min_length=1,
    )
    shots: int | None = setting(
        None,
        "The number of few-shot examples that the environment's expert makes.",
        default_help="none; 2 for --agent react on alfworld",
        ge=0,
        le=20,
    )
    examples_by_type: dict[str, str] = setting({})  # the text of those, for each type of task

    @model_validator(mode="before")
    @classmethod
    def _chats_generate(cls, given: Any) -> Any:
        chats = isinstance(given, dict) and given.get("agent", "step") != "step"
        return {"decode": "generate", **given} if chats else given

    @classmethod
    def unused(cls, values: Mapping[str, Any]) -> set[str]:
        unused = super().unused(values)
        if values.get("shots") is None:
            unused |= {"shots", "examples_by_type"}
        return unused | {"history_kept"} if values.get("agent", "step") == "step" else unused

    @property
    def chats(self) -> bool:
        """Whether earlier steps are turns of a chat."""
        return self.agent != "step"

    @property
    def keeps_history(self) -> bool:
        """Whether a prompt has the earlier steps, with their results."""
        return self.chats or self.history_tokens > 0

    @property
    def owns_loop(self) -> bool:
        """Whether the environment is a harness, which runs the agent itself."""
        return self.agent == "harness"
