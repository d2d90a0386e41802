"""A tool environment with a simulated user. Each kind of item has one right remedy, which a memory can learn.

fieldlift run --env examples/returns_desk.py:ReturnsDesk --model Qwen/Qwen3.5-4B
"""

from random import Random
from typing import Literal

from fieldlift import ToolAttempt

ITEMS = ["kettle", "lamp", "chair", "radio"]
REMEDIES = ["refund", "repair", "replace"]
CUSTOMER = (
    "You are a customer whose {item} is broken. Your order number is {order}, but give it only when asked. "
    "Write one short message at a time. If the clerk refuses to help, reply with the single word BYE."
)


class ReturnsDesk:
    instructions = "You work at a returns desk. Ask for the order number, and apply the right remedy."

    def __init__(self, seed, bridge):
        self.seed = seed
        self.bridge = bridge

    def task(self, index):
        draws = Random(f"{self.seed} task {index}")
        self.item = draws.choice(ITEMS)
        self.order = draws.randrange(1000, 10000)
        return {"item": self.item}, f"A customer has a broken {self.item}."

    def start(self, index):
        self.remedy = Random(f"{self.seed} {self.item}").choice(REMEDIES)
        self.applied = None
        self.chat = [{"role": "system", "content": CUSTOMER.format(item=self.item, order=self.order)}]
        opening = self.customer("Hello. How can I help?") or "Hello."
        solution = ["What is your order number?", ("settle", {"order": self.order, "remedy": self.remedy})]
        return ToolAttempt(
            [self.settle], self.succeeded, self.customer, opening=opening, max_steps=8, solution=solution
        )

    def customer(self, message):
        if self.applied:
            return None
        # The model plays the customer, so in this chat the agent's messages are the user's.
        self.chat.append({"role": "user", "content": message})
        reply = self.bridge.chat(self.chat, role="user")
        self.chat.append({"role": "assistant", "content": reply})
        return None if "BYE" in reply else reply

    def settle(self, order: int, remedy: Literal["refund", "repair", "replace"]):
        """Apply a remedy to an order. This can be done only once."""
        if order != self.order or self.applied:
            raise ValueError("there is no such open order")
        self.applied = remedy
        return "Done."

    def succeeded(self):
        return self.applied == self.remedy
