"""The calls and tokens of a simulated user and a judge."""

from functools import cached_property

from fieldlift.analysis.document import Block
from fieldlift.analysis.roles import Usage, role_usage
from fieldlift.analysis.sections.base import Row, Section
from fieldlift.config.roles import ROLES


class Roles(Section[list[Row]]):
    name = "roles"
    title = "Simulated user and judge"
    caption = (
        "The model calls that the environment made, over all logged tasks. They are not part of any arm's "
        "tokens. A request that several arms share is counted in each, although it is sent once."
    )

    @cached_property
    def usage(self) -> Usage:
        return role_usage(self.run.folder, self.config)

    def compute(self) -> list[Row]:
        return [
            {"role": role, "model": self.config.model_for(role).full_name, "arm": arm, **counts}
            for role, by_arm in self.usage.items()
            for arm, counts in by_arm.items()
        ]

    def cells(self, row: Row) -> dict[str, str]:
        return {
            "role": row["role"],
            "model": row["model"],
            "arm": row["arm"].label,
            "calls": f"{row['calls']:,}",
            "prompt tokens": f"{row['prompt_tokens']:,}",
            "generated tokens": f"{row['generated_tokens']:,}",
        }

    def summary(self) -> list[Block]:
        return [self._sentence(role) for role in self.usage]

    def _sentence(self, role: str) -> str:
        counts = self.usage[role].values()
        calls = sum(each["calls"] for each in counts)
        tokens = sum(each["prompt_tokens"] + each["generated_tokens"] for each in counts)
        separate = self.config.separate_models.get(role)
        model = separate.full_name if separate else "the agent's own model"
        return (
            f"The {ROLES[role].title} was {model}: {calls:,} calls and {tokens:,} tokens, which are not in "
            "the arms' costs."
        )
