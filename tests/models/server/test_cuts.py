"""Mock servers that cut prompts in silence, and honest ones whose counts differ from ours."""

import re
from dataclasses import replace
from os.path import commonprefix

import pytest

from fieldlift.models.server.failures import PromptCut
from fieldlift.records import Message, Prompt
from tests.helpers import cli, lines, logs
from tests.mock_server import chat
from tests.models.server.served import model_at, requests_for

TOKENIZERS = {
    "thirds": lambda text: len(text) // 3,
    "fifths": lambda text: len(text) // 5,
    "words": lambda text: len(text.split()),
    "digits apart": lambda text: len(re.findall(r"[a-z]+|\S", text)),
}
LIMIT = 1000


def whole(sizes):
    return sum(sizes)


def keep_the_end(sizes):
    return min(sum(sizes), LIMIT)


def drop_oldest_messages(sizes):
    system, *rest = sizes
    while len(rest) > 1 and system + sum(rest) > LIMIT:
        del rest[0]
    return keep_the_end([system, *rest])


def serve(mock, count, read=whole, omits_cached=False):
    """The reply says whether the server cut the prompt."""
    earlier = [""]

    def answer(_, body):
        texts = [message["content"] for message in body["messages"]]
        sizes = [count(text) + 4 for text in texts]
        tokens = read(sizes)
        reply = chat("cut" if tokens < sum(sizes) else "whole")
        if omits_cached:
            cached = commonprefix(["\n".join(texts), earlier[0]])
            earlier[0] = "\n".join(texts)
            tokens = max(1, tokens - count(cached))
        reply["usage"]["prompt_tokens"] = tokens
        return 200, reply

    mock.answer = answer


def play(model, steps=100):
    """Yield the replies in a chat that grows by a turn at each step."""
    (request,) = requests_for("")
    turns = [Message("user", "Your task is to put the key in the box."), Message("assistant", "look")]
    for step in range(steps):
        prompt = Prompt((Message("system", "Play the game."), *turns, Message("user", "Go on.")))
        (call,) = model.answer([replace(request, prompt=prompt)])
        yield call.text
        turns.append(Message("user", f"You are in room {step}. You see a shelf, a lamp and 12 boxes."))
        turns.append(Message("assistant", "open the door"))


@pytest.mark.parametrize("omits_cached", [False, True])
@pytest.mark.parametrize("read", [keep_the_end, drop_oldest_messages])
@pytest.mark.parametrize("tokenizer", TOKENIZERS)
def test_no_reply_to_a_cut_prompt_is_ever_returned(mock, tokenizer, read, omits_cached):
    serve(mock, TOKENIZERS[tokenizer], read, omits_cached)
    replies = []
    with pytest.raises(PromptCut, match="OLLAMA_CONTEXT_LENGTH"):
        replies.extend(play(model_at(mock)))
    assert set(replies) == {"whole"}
    assert len(replies) > 25  # It stopped only near the limit.


@pytest.mark.parametrize("omits_cached", [False, True])
@pytest.mark.parametrize("tokenizer", TOKENIZERS)
def test_an_honest_server_is_not_stopped_and_is_tested_only_a_few_times(mock, tokenizer, omits_cached):
    serve(mock, TOKENIZERS[tokenizer], omits_cached=omits_cached)
    assert list(play(model_at(mock))) == ["whole"] * 100
    assert len(mock.requests) <= 100 + (30 if omits_cached else 12)


@pytest.mark.parametrize("read", [lambda _: 0, lambda _: 70, lambda _: 500])
def test_a_server_with_no_real_count_is_not_stopped(mock, read):
    serve(mock, len, read)
    assert len(list(play(model_at(mock), 60))) == 60


@pytest.mark.parametrize("text", ["-" * 3000, "1 + " * 700, " " * 2000 + "x", "数" * 3000])
def test_text_that_our_stand_in_miscounts_is_not_taken_for_a_cut(mock, text):
    serve(mock, TOKENIZERS["thirds"])
    assert [call.text for call in model_at(mock).answer(requests_for("Hello.", text))] == ["whole"] * 2


def test_a_cut_is_found_in_text_that_our_stand_in_counts_as_one_word(mock):
    serve(mock, len, keep_the_end)
    with pytest.raises(PromptCut):
        model_at(mock).answer(requests_for("数" * 3000))


def test_a_server_that_restarts_with_a_smaller_context_is_found(mock):
    model = model_at(mock)
    serve(mock, TOKENIZERS["words"])
    model.answer(requests_for("one " * 3000))
    serve(mock, TOKENIZERS["words"], keep_the_end)
    with pytest.raises(PromptCut):
        model.answer(requests_for("two " * 2000))


def test_a_server_that_rejects_longer_prompts_is_not_taken_to_cut_them(mock):
    serve(mock, TOKENIZERS["words"])
    mock.trouble = lambda _, body: (400, {}) if len(str(body["messages"]).split()) > LIMIT else None
    assert model_at(mock).answer(requests_for("one " * 990))[0].text == "whole"


@pytest.mark.usefixtures("no_figures")
def test_a_run_stops_at_a_cut_prompt_and_resumes_on_a_larger_context(mock, tmp_path):
    flags = ("--difficulty", "easy", "--seeds", 1, "--tasks", 12, "--arms", "empty,full-history")
    command = ("run", "--base-url", mock.url, "--model", "big", *flags, "--out")
    serve(mock, TOKENIZERS["thirds"], keep_the_end)
    stopped = cli(*command, tmp_path / "run")
    assert (stopped.code, "the server cut the prompt" in stopped.err) == (1, True)
    logged = lines(tmp_path / "run/calls/full-history/seed-1.jsonl")
    assert {call["text"] for line in logged for call in line["calls"]} == {"whole"}

    serve(mock, TOKENIZERS["thirds"])
    assert cli(*command, tmp_path / "run").code == cli(*command, tmp_path / "clean").code == 0
    assert logs(tmp_path / "run") == logs(tmp_path / "clean")
