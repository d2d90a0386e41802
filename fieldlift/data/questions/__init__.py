"""Read a set of questions, each with all that it asks and its right answers."""

from fieldlift.data.questions.reader import read_questions
from fieldlift.data.questions.values import final_answer

__all__ = ["final_answer", "read_questions"]
