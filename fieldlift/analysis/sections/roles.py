"""The calls and tokens of a simulated user and a judge."""

from collections import Counter
from collections.abc import Collection
from functools import cached_property

from fieldlift.analysis.document import Block
from fieldlift.analysis.roles import Usage, role_usage
from fieldlift.analysis.sections.base import Row, Section
from fieldlift.config.roles import ROLES
from fieldlift.runs.folder import RunFolder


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
        separate = self.config.separate_models.get(role)
        model = separate.full_name if separate else "the agent's own model"
        spent = _total(self.usage[role].values())
        sentence = f"The {ROLES[role].title} was {model}: {spent}, which are not in the arms' costs."
        if more := [counts for usage in self._scripted_usage for counts in usage.get(role, {}).values()]:
            sentence += f" The scripted agent's run took another {_total(more)}."
        return sentence

    @cached_property
    def _scripted_usage(self) -> list[Usage]:
        """The floor and the look-up face the same user and judge, so their calls were paid for too."""
        run = self.run
        nested = (run.folder.floor, run.floor), (run.folder.lookup, run.lookup)
        folders = [RunFolder(path) for path, results in nested if results is not None]
        return [role_usage(folder, folder.manifest().config) for folder in folders]


def _total(counts: Collection[Counter[str]]) -> str:
    calls = sum(each["calls"] for each in counts)
    tokens = sum(each["prompt_tokens"] + each["generated_tokens"] for each in counts)
    return f"{calls:,} calls and {tokens:,} tokens"
