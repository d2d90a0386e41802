"""The record of a question."""

from dataclasses import dataclass


@dataclass(frozen=True, order=True)
class Question:
    """One question from a user's data set, and its right answer."""

    text: str  # all that is asked: any passage, the question, and any choices with their letters
    answer: str  # as it was typed, or the right choice's letter
    also_accepted: tuple[str, ...] = ()
    choices: tuple[str, ...] = ()  # in the order of their letters, from A
