"""Two methods that show the newest tasks. The first declares k, and the second reads it from its field."""


class Declares:
    def __init__(self, k=3):
        self.k = k
        self.seen = []

    def recall(self, task, field):
        return self.seen[-self.k :]

    def settle(self, experience, field):
        self.seen.append(f"Task {experience.task.index}: {experience.task.text}")


class ReadsField(Declares):
    def __init__(self):
        self.seen = []

    def recall(self, task, field):
        return self.seen[-field.k :]
