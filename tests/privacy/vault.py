"""Plug-ins that insist on their secrets, and are careless with them."""

import os

from fieldlift import Observation, OneCall


class Vault:
    instructions = "Pick a door."

    def __init__(self, seed, token="", db=None, code="", mishap=""):
        self.seed, self.shown = seed, token if mishap == "shows" else ""
        given = f"{token} {db} {code}"
        print("Logging in with", given)
        os.write(2, f"A library logs {given!r}\n".encode())
        if given.count(os.environ["EXPECTED"]) != bool(token) + 2 * bool(db) + bool(code):
            raise ValueError("It did not get its secrets.")

    def task(self, index):
        return {"door": str(index % 2)}, f"Task {self.seed}.{index}. {self.shown}"

    def start(self, index):
        return OneCall(Observation("Door", "Which?", ["left", "right"]), "left")


class Remote:
    def __init__(self, api_key, k=1):
        self.api_key, self.k = api_key, k
        print("Using", api_key)
        if api_key != os.environ["EXPECTED"]:
            raise ValueError("It did not get its key.")

    def recall(self, task, field):
        return field.deposits()[-1:]

    def settle(self, experience, field):
        if self.k > 2:
            raise RuntimeError(f"Refused: {self.api_key}")
        field.add("Left worked.")
