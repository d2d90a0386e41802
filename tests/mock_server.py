"""A mock OpenAI-compatible server on the loopback address, which can be made to fail."""

import json
import re
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from fieldlift.models.scripted import follower_agent
from fieldlift.seeding import Draws

HANG_UP = (None, None)  # closes the connection with no answer


class Mock(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.requests, self.keys = [], set()
        self.active = self.max_active = 0
        self.delay = 0
        self.headers = {"Retry-After-Ms": "1"}
        self.lock = threading.Lock()
        self.trouble = lambda number, body: None  # It may return a status and body to send, or HANG_UP.
        self.decode = None  # If this is set, the completions endpoint accepts token ids.
        self.scores = True
        self.context = None  # If this is set, it lists the model "big" with this context.
        self.limit_field = "max_completion_tokens"  # It ignores a token limit under any other name.

    def answer(self, path, body):
        if path.endswith("/chat/completions"):
            prompt = prompt_of(body)
            listed = re.search(r"^Ways: (.+)\.$", prompt, re.MULTILINE)
            ways = listed[1].split(", ") if listed else ["yes"]
            way = Draws(body.get("seed", 0)).pick(follower_agent(prompt, ways))
            if body.get(self.limit_field, 9) < 9:
                return 200, chat("<think>", "length", body[self.limit_field])
            return 200, chat(f"<think>Not the {ways[0]}?</think>{way}")
        if self.decode is None:
            return 404, {"error": {"message": "no such endpoint"}}
        tokens = body.get("logprob_token_ids", []) if self.scores else []
        scores = {f"token_id:{token}": -1.0 - token % 3 for token in tokens}
        choice = {"text": self.decode(body["prompt"]), "logprobs": {"top_logprobs": [scores]}}
        return 200, {"choices": [choice]}


def chat(text, finish="stop", tokens=9):
    choice = {"message": {"content": text}, "finish_reason": finish}
    usage = {"prompt_tokens": 70, "completion_tokens": tokens}
    return {"model": "big-0125", "choices": [choice], "usage": usage}


def prompt_of(body):
    return body["messages"][-1]["content"]


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        mock, body = self.server, json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        with mock.lock:
            mock.requests.append(body)
            mock.keys.add(self.headers["Authorization"])
            number, mock.active = len(mock.requests), mock.active + 1
            mock.max_active = max(mock.max_active, mock.active)
        time.sleep(mock.delay)
        status, answer = mock.trouble(number, body) or mock.answer(self.path, body)
        with mock.lock:
            mock.active -= 1
        if status is None:
            return
        self.send(status, answer)

    def do_GET(self):
        listed = {"max_model_len": self.server.context} if self.server.context else {}
        self.send(200, {"data": [{"id": "big", **listed}]})

    def send(self, status, answer):
        data = json.dumps(answer).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(data)))
        for name, value in self.server.headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_):
        pass


class Clock:
    """Stands in for the `time` module in the client's back-off. Threads that sleep together wake together."""

    def __init__(self):
        self.now = 0.0
        self._lock = threading.Lock()
        self._thread = threading.local()

    def monotonic(self):
        self._thread.read = self.now
        return self._thread.read

    def sleep(self, seconds):
        with self._lock:
            self.now = max(self.now, self._thread.read + seconds + 1e-9)


@contextmanager
def serving():
    with Mock() as mock:
        threading.Thread(target=mock.serve_forever, args=(0.01,), daemon=True).start()
        yield mock
        mock.shutdown()
