"""Tiny environments with tools: `--env tests/envs/tools/shop.py:Shop`, or `:TalkingShop` for two turns."""

from random import Random
from typing import Literal

from fieldlift import ToolAttempt

ITEMS = ["kettle", "lamp", "chair"]
WAYS = ["card", "cash", "voucher"]


class Shop:
    """Each item can be refunded in only one way, which a memory can learn."""

    instructions = "You work in a shop. Use the tools to do what the customer asks."

    def __init__(self, seed):
        self.seed = seed
        self.way_of = dict(zip(ITEMS, Random(seed).sample(WAYS, 3), strict=True))

    def task(self, index):
        draws = Random(f"{self.seed} {index}")
        self.item = draws.choice(ITEMS)
        self.order = draws.randrange(100, 1000)
        return {"item": self.item}, f"Please refund my {self.item}."

    def start(self, index):
        self.refunded = False
        return ToolAttempt([self.find, self.refund], self.succeeded, max_steps=8, solution=self.moves())

    def moves(self):
        refund = {"order": self.order, "way": self.way_of[self.item]}
        return [("find", {"item": self.item}), ("refund", refund), "It is refunded."]

    def find(self, item: str):
        """Find the order for an item.

        Args:
            item: The item's name.
        """
        return {"orders": [self.order] if item == self.item else []}

    def refund(self, order: int, way: Literal["card", "cash", "voucher"]):
        """Refund an order."""
        if order != self.order:
            raise KeyError(order)
        if way != self.way_of[self.item]:
            raise ValueError(f"a {self.item} can't be refunded by {way}")
        self.refunded = True
        return "Refunded."

    def succeeded(self):
        return self.refunded


class TalkingShop(Shop):
    """The customer then asks for a receipt, and only then is there a tool for it."""

    def start(self, index):
        self.refunded = self.asked = self.printed = False
        moves = [*self.moves(), ("print_receipt", {}), "Here it is."]
        return ToolAttempt(
            self.tools, self.succeeded, self.customer, opening="It is broken.", max_steps=12, solution=moves
        )

    def tools(self):
        return [self.find, self.refund, *([self.print_receipt] if self.asked else [])]

    def customer(self, message):
        if self.asked:
            return None
        self.asked = True
        return "May I have a receipt?"

    def print_receipt(self):
        """Print a receipt."""
        self.printed = True

    def succeeded(self):
        return self.refunded and self.printed
