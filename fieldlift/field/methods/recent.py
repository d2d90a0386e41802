"""Plain in-context learning: the slot holds as many of the latest episodes as fit its token budget."""

from fieldlift.field.methods.workspace import Workspace, view_of
from fieldlift.records import Deposit, Experience, Task


class Recent:
    def recall(self, task: Task, field: Workspace) -> list[Deposit]:
        return field.fit(view_of(field).newest_first())

    def settle(self, experience: Experience, field: Workspace) -> None:
        field.add(field.transcript(experience))


class FullHistory(Recent):
    """Its budget is the room that the context has. It shows the episodes in order, as a history does."""

    def recall(self, task: Task, field: Workspace) -> list[Deposit]:
        return super().recall(task, field)[::-1]
