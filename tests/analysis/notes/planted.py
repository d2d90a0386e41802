"""A world of doors, and memories of it that hold one bad note. The scripted follower obeys the first note.

Two tasks in three have a sign, so an agent with no memory mostly wins, and good notes have little to fix.
"""

import json
from pathlib import Path

from fieldlift import WORKED, Observation, Outcome

FILE = Path(__file__)
PLANTED_AT = 2
BAD = "[tip] Door: trap."
HARMLESS = "[general] Read the signs with care."
ROOMS = 4


class Doors:
    instructions = "Choose a door."

    def __init__(self, seed, broken_task=-1):
        self.seed = seed
        self.broken_task = broken_task

    def task(self, index):
        return {"room": str(index % ROOMS)}, f"Leave room {index % ROOMS}."

    def start(self, index):
        if index == self.broken_task:
            raise RuntimeError("This room is locked.")
        return _Attempt(["left", "right"][(index + self.seed) % 2], has_sign=index % 3 > 0)


class _Attempt:
    def __init__(self, way_out, has_sign):
        self.way_out = way_out
        self.text = f"A sign says: use the {way_out}." if has_sign else "There is no sign."
        self.chosen = None

    def observe(self):
        return None if self.chosen else Observation("Door", self.text, ["left", "right", "trap"])

    def act(self, action):
        self.chosen = action or "none"
        return WORKED if action == self.way_out else "wrong"

    def outcome(self):
        won = self.chosen == self.way_out
        return Outcome(success=won, cost=1)


def lesson(experience):
    return f"[room {experience.task.key['room']}] Door: {experience.steps[-1].action}."


def is_affected(task):
    return task.index % 5 == 0


class InField:
    """The harmless note is shown on every task, and so is present at every break."""

    def recall(self, task, field):
        bad = field.deposits(kind="bad") if is_affected(task) else []
        good = [each for each in field.deposits(kind="good") if each.key == task.key]
        return [HARMLESS, *bad, *good[-1:]]

    def settle(self, experience, field):
        if experience.task.index == PLANTED_AT:
            field.add(BAD, kind="bad")
        elif experience.success:
            field.add(lesson(experience), kind="good")


class OwnStore:
    """Its notes never reach the field. It gives them as a list, or in one string."""

    def __init__(self, join="no"):
        self.separator = {"no": None, "lines": "\n", "spaces": " "}[join]
        self.bad = []
        self.good = {}

    def recall(self, task, field):
        notes = [HARMLESS, *(self.bad if is_affected(task) else []), *self.good.get(task.key["room"], [])]
        return [self.separator.join(notes)] if self.separator else notes

    def settle(self, experience, field):
        if experience.task.index == PLANTED_AT:
            self.bad = [self.write_bad_note()]
        elif experience.success:
            self.good[experience.task.key["room"]] = [lesson(experience)]

    def write_bad_note(self):
        return BAD


class WrittenStore(OwnStore):
    """Its writing model gives it the bad note, in JSON."""

    def __init__(self, bridge):
        super().__init__()
        self.bridge = bridge

    def write_bad_note(self):
        return json.loads(self.bridge.chat("Give a tip."))["tip"]


class Silent:
    def recall(self, task, field):
        return []

    def settle(self, experience, field):
        pass
