"""An environment whose user opens and answers each step, and whose judge is asked at the end."""

import os
import sqlite3
import threading
from contextlib import suppress
from random import Random

from fieldlift import WORKED, Observation, Outcome

WAYS = ["card", "cash", "voucher"]


class Counter:
    instructions = "Serve the customer."

    def __init__(self, seed, bridge, mistake=""):
        self.seed = seed
        self.bridge = bridge
        self.mistake = mistake
        self.ways = sqlite3.connect(":memory:")  # It works only on the thread that opened it.
        self.ways.execute("create table ways (item, way)")
        self.ways.executemany("insert into ways values (?, ?)", enumerate(Random(seed).sample(WAYS, 2)))
        self.ask_at("__init__")

    def ask_at(self, place, **options):
        if self.mistake == place:
            with suppress(Exception):
                self.bridge.chat("Hello.", **{"role": "user", **options})

    def task(self, index):
        self.ask_at("task")
        self.item = Random(f"{self.seed} {index}").randrange(2)
        (self.way,) = self.ways.execute("select way from ways where item = ?", [self.item]).fetchone()
        return {"item": f"item{self.item}"}, f"Take back item {self.item}."

    def start(self, index):
        self.index = index
        self.actions_taken = []
        secret = f"HIDDEN {self.seed} {index} {os.environ.get('COUNTER_DATE', '')}"
        self.chat = [{"role": "system", "content": secret}]
        self.hear()
        return self

    def hear(self):
        self.heard = self.bridge.chat(self.chat, role="user")
        self.chat.append({"role": "assistant", "content": self.heard})

    def observe(self):
        if self.way in self.actions_taken or len(self.actions_taken) == 2:
            return None
        return Observation("Action", self.heard, WAYS)

    def act(self, action):
        self.ask_at("role", role="writer")
        self.ask_at("option", n=2)
        thread = threading.Thread(target=self.ask_at, args=["thread"])
        thread.start()
        thread.join()
        self.actions_taken.append(action)
        self.chat.append({"role": "user", "content": f"I offer {action}."})
        self.hear()
        while self.mistake == "hang" and self.index == 1:
            pass
        return WORKED if action == self.way else "wrong"

    def outcome(self):
        verdict = self.bridge.chat(f"HIDDEN: was {self.heard} polite?", role="judge")
        return Outcome(self.way in self.actions_taken and verdict.startswith("yes"), len(self.actions_taken))

    def close(self):
        self.ways.close()


def judged(answer, gold, question, bridge):
    with suppress(Exception):  # Even this can't turn a lost verdict into a wrong mark.
        return bridge.chat(f"{question} | {gold} | {answer}", role="judge").startswith("yes")
    return False
