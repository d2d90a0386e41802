"""Read a set of questions, each with all that it asks and its right answers."""

from fieldlift.envs.questions.files.reader import read_questions
from fieldlift.envs.questions.files.values import final_answer

__all__ = ["final_answer", "read_questions"]
