"""Storage gates decide whether a deposit that passed the clean-win gate is worth its room in the field."""

from collections import Counter, defaultdict
from collections.abc import Callable
from functools import partial

from fieldlift.envs.world import World
from fieldlift.records import Task

RECENT = 8  # how many of the latest subjects of one kind the structure-aware gate looks at


def kind_of(subject: str) -> str:
    """A subject is what may come back, such as a building. It is named by kind and number: office-12."""
    return subject.rpartition("-")[0]


def greedy(env: World, task: Task) -> bool:
    """Store the deposit if the task's own text hints that its subject will come back."""
    return env.about.recurring_cue in task.text


class StructureAware:
    """Stores a deposit if subjects like this one have tended to come back. It never reads a later task."""

    def __init__(self, env: World) -> None:
        self._env = env
        self._visits = Counter[str]()
        self._subjects: dict[str, list[str]] = defaultdict(list)
        self._decisions: list[bool] = []

    def __call__(self, task: Task) -> bool:
        while len(self._decisions) <= task.index:
            self._decisions.append(self._decide(self._env.task_at(len(self._decisions))))
        return self._decisions[task.index]

    def _decide(self, task: Task) -> bool:
        assert self._env.about.recurring_axis
        subject = task.key[self._env.about.recurring_axis]
        self._visits[subject] += 1
        if self._visits[subject] > 1:
            return True
        same_kind = self._subjects[kind_of(subject)]
        came_back = [self._visits[other] > 1 for other in same_kind[-RECENT:]]
        same_kind.append(subject)
        return 2 * sum(came_back) >= len(came_back) if came_back else greedy(self._env, task)


STORAGE_GATES: dict[str, Callable[[World], Callable[[Task], bool]]] = {
    "all": lambda env: lambda task: True,
    "oracle": lambda env: lambda task: bool(env.recurs(task.index)),
    "greedy": lambda env: partial(greedy, env),
    "structure": StructureAware,
}
