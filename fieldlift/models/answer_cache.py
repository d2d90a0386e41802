"""A least-recently-used cache of answers, including those that are still on their way."""

import hashlib
from collections import OrderedDict
from collections.abc import Callable
from typing import Generic, TypeVar

from fieldlift.models.loop import Pending

Q = TypeVar("Q")
A = TypeVar("A")


class AnswerCache(Generic[Q, A]):
    """Sends a question only if no equal one was sent before. A size of 0 turns the cache off."""

    def __init__(
        self,
        send: Callable[[Q], Pending[A]],
        size: int,
        as_bytes: Callable[[Q], bytes] = lambda question: repr(question).encode(),
    ) -> None:
        self._send = send
        self._size = size
        self._as_bytes = as_bytes
        self._answers: OrderedDict[bytes, Pending[A]] = OrderedDict()

    def __call__(self, question: Q) -> Pending[A]:
        if not self._size:
            return self._send(question)
        key = hashlib.blake2b(self._as_bytes(question), digest_size=16).digest()
        if key not in self._answers:
            self._answers[key] = self._send(question)
        self._answers.move_to_end(key)
        answer = self._answers[key]
        while len(self._answers) > self._size and next(iter(self._answers.values())).done:
            self._answers.popitem(last=False)
        return answer
