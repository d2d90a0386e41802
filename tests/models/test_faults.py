"""On every kind of model, one prompt that can't be answered leaves the rest of its batch alone."""

from dataclasses import replace

import pytest

from fieldlift.config.config import Config
from fieldlift.models.cast import open_model
from fieldlift.models.registry import load_model, load_tokenizer
from fieldlift.models.server.failures import PromptCut
from fieldlift.records import Prompt, Request
from tests.helpers import SMOL
from tests.mock_server import serving

WRITING = Request(Prompt.of("", "Ways: dock, gate.", "Way:"), 1, 0, 0, max_new_tokens=4)
CHOOSING = replace(WRITING, choices=("dock", "gate"), max_new_tokens=0)


@pytest.fixture
def mock():
    with serving() as mock:
        yield mock


def loaded(**settings):
    config = Config(context=200, **settings)
    return load_model(config, load_tokenizer(config))


def token_server(mock):
    mock.decode = str
    return loaded(base_url=mock.url, model="big", server_api="tokens", tokenizer=SMOL)


def saying(request, text):
    return replace(request, prompt=request.prompt.with_text(-1, text))


def check_long_prompts(model, requests):
    expected = model.answer(requests)
    calls = model.answer([each for fits in requests for each in (saying(fits, "word " * 300), fits)])
    assert calls[1::2] == expected
    assert all(call.scores or call.text for call in expected)
    for call in calls[::2]:
        assert call.fault.endswith("but the context holds 200")
        assert (call.scores, call.text, call.prompt.count("word")) == ({}, "", 300)


def test_a_prompt_that_outgrows_a_scripted_agents_context():
    check_long_prompts(loaded(model="scripted:follower"), [CHOOSING, WRITING])


@pytest.mark.integration
def test_a_prompt_that_outgrows_a_local_engines_context(tiny):
    model = loaded(model=str(tiny("qwen3")), engine="hf", device="cpu", dtype="float32")
    check_long_prompts(model, [CHOOSING, WRITING])


def test_a_prompt_that_outgrows_a_chat_endpoints_context_is_not_sent(mock):
    check_long_prompts(loaded(base_url=mock.url, model="big", server_api="chat"), [WRITING])
    assert len(mock.requests) == 1


@pytest.mark.integration
def test_a_prompt_that_outgrows_a_separate_writers_context(mock):
    writer = {"model": "big", "base_url": mock.url, "server_api": "chat", "context": 200}
    config = Config(model="scripted:follower", writer=writer)
    with open_model(config, load_tokenizer(config), needs_writer=True) as model:
        check_long_prompts(model, [replace(WRITING, role="writer")])


@pytest.mark.integration
@pytest.mark.parametrize("code", [400, 500])
def test_a_prompt_that_a_token_server_always_fails_on(mock, code):
    mock.trouble = lambda _, body: (code, {}) if len(body["prompt"]) > 100 else None
    bad, good = token_server(mock).answer([saying(CHOOSING, "word " * 100), CHOOSING])
    assert (bad.fault.startswith("the server"), bad.scores) == (True, {})
    assert (good.fault, list(good.scores)) == ("", ["dock", "gate"])


@pytest.mark.integration
def test_a_token_server_that_reads_fewer_ids_than_were_sent_stops_the_run(mock):
    def answer(_, body):
        usage = {"prompt_tokens": min(len(body["prompt"]), 100)}
        return 200, mock.answer("/completions", body)[1] | {"usage": usage}

    mock.trouble = answer
    model = token_server(mock)
    assert model.answer([CHOOSING])[0].scores
    with pytest.raises(PromptCut, match="only 100 of"):
        model.answer([saying(CHOOSING, "word " * 100)])
