"""An environment with tasks that fail on demand, and memory methods to run on it."""

import errno
import os
import re
import sys
import time
from contextlib import suppress
from pathlib import Path
from random import Random

from fieldlift import WORKED, Observation, Outcome

WAYS = ("left", "right")


def fail(how):
    if how == "sleep":
        time.sleep(600)
    if how == "backtrack":
        re.fullmatch(r"(a+)+b", "a" * 60)
    if how == "swallow":
        with suppress(BaseException):
            time.sleep(600)
        return
    while how == "stubborn":
        with suppress(BaseException):
            time.sleep(600)
    if how == "exit":
        sys.exit(3)
    if how == "disk":
        raise OSError(errno.ENOSPC, "No space left on device")
    if how == "interrupt":
        raise KeyboardInterrupt
    if how == "slow":
        time.sleep(0.3)
        return
    raise KeyError(f"no door at {time.time()} in {Path.cwd()}")


class Doors:
    """Two steps, with a right way for each of three colours. `bad` matches the SEED/TASK pairs that fail.

    The variable DOORS_MENDED turns the faults off.
    """

    instructions = "Take the right way twice."

    def __init__(self, seed, bad="2/7", where="act", how="raise"):
        self.seed, self.bad, self.where, self.how = seed, bad, where, how
        self.actions = {"First": WAYS, "Second": WAYS}
        self.broken = False

    def meet(self, where, index):
        is_bad = where == self.where and re.fullmatch(self.bad, f"{self.seed}/{index}")
        if is_bad and "DOORS_MENDED" not in os.environ:
            self.broken = where != "task" and self.how != "slow"
            fail(self.how)

    def task(self, index):
        self.meet("task", index)
        colour = ("red", "green", "blue")[index % 3]
        return {"colour": colour}, f"A {colour} door."

    def start(self, index):
        assert not self.broken, "an instance was used again after its fault"
        self.index, self.taken = index, []
        self.meet("start", index)
        return self

    def way(self):
        return Random(f"{self.seed} {self.index % 3}").choice(WAYS)

    def observe(self):
        self.meet("observe" if self.taken else "first look", self.index)
        stages = list(self.actions)[len(self.taken) :]
        return Observation(stages[0], "Two ways lead on.", WAYS) if stages else None

    def act(self, action):
        if self.taken:
            self.meet("act", self.index)
        self.taken.append(action)
        return WORKED if action == self.way() else "wrong"

    def outcome(self):
        self.meet("outcome", self.index)
        return Outcome(self.taken == [self.way()] * 2, 2)


class Open(Doors):
    """It declares no actions, so a model's run gets a floor."""

    def __init__(self, seed):
        super().__init__(seed, bad="")
        self.stages = self.actions
        del self.actions

    def observe(self):
        stages = list(self.stages)[len(self.taken) :]
        return Observation(stages[0], "Two ways lead on.", WAYS) if stages else None


class Counting:
    """Its slot shows all that it has been given, so any difference in a replay comes to light."""

    def __init__(self):
        self.recalled, self.settled = 0, []

    def recall(self, task, field):
        self.recalled += 1
        return [f"Recall {self.recalled}, after {' '.join(self.settled)}."]

    def settle(self, experience, field):
        self.settled.append(str(experience.task.index))
        field.add(f"Task {experience.task.index}.")


class Wordy(Counting):
    """On task 7 of seed 2, it asks its writer more than the context holds, and can't read the answer."""

    def __init__(self, bridge, when="settle"):
        super().__init__()
        self.bridge, self.when = bridge, when

    def ask(self, when, task):
        words = 5000 if when == self.when and task.id.startswith("2/7/") else 1
        return self.bridge.chat("word " * words + "\nWays: up, down.").split()[0]

    def recall(self, task, field):
        return [*super().recall(task, field), self.ask("recall", task)]

    def settle(self, experience, field):
        self.ask("settle", experience.task)
        super().settle(experience, field)


class Broken(Counting):
    def settle(self, experience, field):
        if experience.task.index == 7:
            raise KeyError("a bug in the method")


def picky_scorer(answer, gold):
    if gold == "7":
        raise ValueError("not seven")
    return answer == gold
