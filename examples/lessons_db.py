"""A memory written for the openai client and SQLite. Only its `__init__` knows about fieldlift's bridge.

fieldlift check --arm examples/lessons_db.py:LessonsDb
fieldlift run --arms empty,examples/lessons_db.py:LessonsDb
"""

import sqlite3

from openai import OpenAI


class LessonsDb:
    def __init__(self, bridge):
        self.client = OpenAI(base_url=bridge.base_url, api_key=bridge.api_key, timeout=None)
        self.db = sqlite3.connect(bridge.directory / "lessons.db")
        self.db.execute("CREATE TABLE lessons (kind, text)")

    def recall(self, task, field):
        query = "SELECT text FROM lessons WHERE kind = ? ORDER BY rowid DESC LIMIT ?"
        return [text for (text,) in self.db.execute(query, (str(task.key), field.k))]

    def settle(self, experience, field):
        messages = [
            {"role": "system", "content": "In one sentence, say what to do on the next such task."},
            {"role": "user", "content": field.transcript(experience)},
        ]
        reply = self.client.chat.completions.create(model="any", messages=messages, max_tokens=60)
        lesson = reply.choices[0].message.content
        self.db.execute("INSERT INTO lessons VALUES (?, ?)", (str(experience.task.key), lesson))
