"""An environment that asks a user what they want, and a judge whether the agent's answer will do."""

from fieldlift import Observation, Outcome


class Interview:
    instructions = "Answer the customer."

    def __init__(self, seed, bridge):
        self.seed, self.bridge = seed, bridge

    def task(self, index):
        return {"topic": "any"}, f"Customer {index} is waiting."

    def start(self, index):
        return Talk(
            self.bridge,
            self.bridge.chat(f"Play customer {self.seed}-{index}. Say hello in five words.", role="user"),
        )


class Talk:
    def __init__(self, bridge, wish):
        self.bridge, self.wish, self.verdict = bridge, wish, None

    def observe(self):
        return None if self.verdict else Observation("Reply", f"They say: {self.wish}")

    def act(self, action):
        self.verdict = self.bridge.chat(f"Judge {action!r} as a reply to {self.wish!r}.", role="judge")
        return "worked"

    def outcome(self):
        return Outcome(self.verdict == "yes", 1)
