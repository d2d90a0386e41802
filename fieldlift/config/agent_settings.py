"""The settings of the agent: how it is prompted, and how much of an episode it sees."""

from typing import Any, ClassVar, Literal

from pydantic import model_validator

from fieldlift.settings import Settings, setting


class AgentSettings(Settings):
    heading: ClassVar[str] = "Agent"

    agent: Literal["step", "react", "tools"] = setting(
        "step", "One prompt for each step, a chat with reasoning, or tool calls where tools are offered."
    )
    # It is separate from `context`, which a resumed run may change, and which an arm's slot shares.
    history_tokens: int = setting(0, "Tokens of earlier steps in a prompt; set for chats and games.", ge=0)
    examples: str | None = setting(None, "A text file of few-shot examples.", binding=False, min_length=1)

    @model_validator(mode="before")
    @classmethod
    def _chats_generate(cls, given: Any) -> Any:
        chats = isinstance(given, dict) and given.get("agent", "step") != "step"
        return {"decode": "generate", **given} if chats else given

    @property
    def chats(self) -> bool:
        """Whether earlier steps are turns of a chat."""
        return self.agent != "step"
