"""A model behind the mock server, and requests for it."""

from fieldlift.config.config import Config
from fieldlift.models.registry import load_model, load_tokenizer
from fieldlift.records import Prompt, Request


def model_at(mock, **settings):
    config = Config(**{"base_url": mock.url, "model": "big", "server_api": "chat", **settings})
    return load_model(config, load_tokenizer(config))


def requests_for(*texts):
    return [Request(Prompt.of("", text), task, task, 0, max_new_tokens=50) for task, text in enumerate(texts)]
