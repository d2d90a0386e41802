"""A synthetic game with the lengths of ALFWorld's episodes and texts, and no simulator."""

from random import Random

from fieldlift import WORKED, Observation, Outcome

PLACES = ("cabinet", "drawer", "shelf", "countertop", "desk")
THINGS = ("mug", "pen", "apple", "book", "sponge", "knife", "plate")


class Rooms:
    """Half of its games are won in 6 to 30 steps, and the rest are lost after 50."""

    instructions = "You are in a house. Do the task, one action at a time."

    def __init__(self, seed):
        self.seed = seed

    def task(self, index):
        thing = Random(f"{self.seed} {index} thing").choice(THINGS)
        return {"thing": thing}, f"In house {self.seed}-{index}, put a clean {thing} on the desk."

    def start(self, index):
        self.name = f"{self.seed} {index}"
        self.won = (self.seed + index) % 2 == 0
        self.length = Random(self.name).randint(6, 30) if self.won else 50
        self.steps = 0
        return self

    def observe(self):
        if self.steps == self.length:
            return None
        draws = Random(f"{self.name} {self.steps}")
        seen = ", ".join(f"a {draws.choice(THINGS)} {draws.randint(1, 9)}" for _ in range(6))
        actions = tuple(f"go to {place} {draws.randint(1, 9)}" for place in PLACES)
        return Observation("Action", f"On the {draws.choice(PLACES)}, you see {seen}.", actions)

    def act(self, action):
        self.steps += 1
        return WORKED

    def outcome(self):
        return Outcome(self.won, self.steps)
