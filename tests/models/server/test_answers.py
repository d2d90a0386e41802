"""Each service's way of saying that a reply was withheld, cut off or lost. The answers are synthetic."""

import pytest

from fieldlift.config.config import Config
from fieldlift.models.server.client import Server
from fieldlift.records import Prompt, Request
from tests.mock_server import chat
from tests.models.server.served import model_at, requests_for

FILTER, REFUSAL = "content filter", "refusal"


def ask(mock, *answers):
    mock.trouble = lambda number, _: answers[number - 1]
    server = Server(Config(base_url=mock.url, model="big", retries=1))
    return server.chat(Request(Prompt.of("", "Which way?"), 1, 0, 0, max_new_tokens=50))


def choice(**parts):
    return 200, {"choices": [parts]}


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        ((200, chat(None, "content_filter")), FILTER),
        ((200, chat("Entrance: gate", "content_filter")), FILTER),
        (choice(finish_reason="content_filter: PROHIBITED_CONTENT"), FILTER),
        ((200, chat("", "SAFETY")), FILTER),
        ((200, chat("", "RECITATION")), FILTER),
        ((200, chat("Blocked.", "guardrail_intervened")), FILTER),
        (choice(finish_reason="error", native_finish_reason="PROHIBITED_CONTENT"), FILTER),
        ((400, {"error": {"code": "content_filter", "param": "prompt"}}), FILTER),
        ((400, {"error": {"message": "Your prompt was flagged.", "code": "invalid_prompt"}}), FILTER),
        ((403, {"error": {"code": 403, "metadata": {"flagged_input": "Which way?"}}}), FILTER),
        ((200, {"error": {"code": 502, "message": "Blocked: PROHIBITED_CONTENT"}}), FILTER),
        (choice(finish_reason="stop", message={"content": None, "refusal": "I can't."}), REFUSAL),
        (choice(finish_reason="stop", message={"content": [{"type": "refusal", "refusal": "No."}]}), REFUSAL),
        (choice(finish_reason="stop", native_finish_reason="refusal", message={"content": ""}), REFUSAL),
        ((200, chat("", "refusal")), REFUSAL),
        (choice(finish_reason="stop", message={"content": "content_filter", "refusal": None}), ""),
        (choice(message={"content": "gate"}, content_filter_results={"error": {"code": "x"}}), ""),
    ],
)
def test_a_withheld_reply_is_recognised_and_not_sent_again(mock, answer, cause):
    reply = ask(mock, answer)
    assert (reply.withheld, reply.cut_off, len(mock.requests)) == (cause, False, 1)


@pytest.mark.parametrize(
    "answer",
    [
        *((200, chat("The", finish)) for finish in ("length", "MAX_TOKENS", "model_length")),
        (
            400,
            {"error": {"message": "Could not finish because max_tokens or model output limit was reached"}},
        ),
    ],
)
def test_a_cut_off_reply_is_recognised(mock, answer):
    reply = ask(mock, answer)
    assert (reply.cut_off, reply.withheld) == (True, "")


@pytest.mark.parametrize(
    "answer",
    [
        (200, {"error": {"code": 502, "message": "upstream"}}),
        (200, {"error": {"code": "429"}}),
        (200, {"error": "busy"}),
        (200, {"error": {"code": "rate_limit_exceeded", "type": "invalid_request_error"}}),
        (200, {"choices": []}),
        (200, " "),
        choice(finish_reason="stop", message={"content": "Entrance: ga"}, error={"code": 503}),
        (200, chat("Entrance: ga", "error")),
        (200, chat("Entrance: ga", "insufficient_system_resource")),
    ],
)
def test_an_error_sent_with_http_200_is_retried(mock, answer):
    assert ask(mock, answer, (200, chat("dock"))).text == "dock"


@pytest.mark.parametrize(
    ("more", "prompt", "generated"),
    [
        ({}, 70, 9),
        ({"total_tokens": 79, "completion_tokens_details": {"reasoning_tokens": 5}}, 70, 9),
        ({"total_tokens": 379}, 70, 309),
        ({"total_tokens": 379, "prompt_tokens_details": {"cached_tokens": 64}}, 70, 309),
        ({"total_tokens": 579, "cache_read_input_tokens": 500}, 570, 9),
        ({"total_tokens": 79, "prompt_tokens": None}, 13, 9),  # This is our own count of the prompt.
    ],
)
def test_reasoning_that_shows_only_in_the_total_is_counted_once(mock, more, prompt, generated):
    answer = chat("dock")
    answer["usage"] |= more
    mock.trouble = lambda *_: (200, answer)
    (call,) = model_at(mock).answer(requests_for("Which way?"))
    assert (call.prompt_tokens, call.generated_tokens, call.over_limit) == (prompt, generated, False)
