"""Outages and bad prompts, against a mock server and on a simulated clock."""

import socket
import time
from email.utils import formatdate
from functools import partial
from itertools import count, cycle
from random import Random

import pytest

from fieldlift import status
from fieldlift.config.config import Config
from fieldlift.models.server.connection import Connection
from fieldlift.models.server.failures import Outage, PromptFailed, ServerError
from fieldlift.models.server.retries import Retrier
from tests.helpers import cli
from tests.mock_server import HANG_UP, chat, prompt_of
from tests.models.server.served import model_at, requests_for

pytestmark = pytest.mark.usefixtures("clock")

MINUTE = 60
GOOD = [f"Question {number}?" for number in range(4)]


@pytest.fixture
def shown():
    lines = []
    with status.shown_by(lines.append):
        yield lines


@pytest.mark.parametrize(
    "trouble", [HANG_UP, (408, {}), (429, {}), (500, {}), (502, {}), (529, {}), (200, {"error": "busy"})]
)
def test_an_outage_of_three_minutes_is_waited_out_and_blames_no_prompt(mock, clock, shown, trouble):
    mock.trouble = lambda *_: trouble if clock.now < 3 * MINUTE else None
    calls = model_at(mock).answer(requests_for(*GOOD[:2]))
    assert [(call.fault, call.text.endswith("yes")) for call in calls] == [("", True)] * 2
    assert 3 * MINUTE <= clock.now <= 4 * MINUTE
    assert 2 <= sum(line.startswith("Waiting for the server") for line in shown) <= 4
    assert shown[-1].startswith("The server answers again, after 0:03:")


def test_a_longer_outage_ends_the_run_after_half_an_hour(mock, clock):
    mock.trouble = lambda *_: (503, {})
    mock.headers = {"Retry-After": "200"}
    # With two threads, one could move the simulated clock before the other's half hour had begun.
    with pytest.raises(Outage, match="the same command resumes"):
        model_at(mock, concurrency=1).answer(requests_for(*GOOD))
    assert clock.now == pytest.approx(30 * MINUTE, abs=MINUTE)


def test_a_refused_connection_is_retried_once_the_run_has_begun(mock, clock):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        model = model_at(mock, base_url=f"http://127.0.0.1:{closed.getsockname()[1]}/v1")
        with pytest.raises(Outage, match="gave no answer"):
            model.answer(requests_for("Anyone there?"))
    assert clock.now == pytest.approx(30 * MINUTE, abs=1)


def test_a_wrong_address_at_the_start_fails_within_seconds(clock, tmp_path):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}/v1"
        result = cli("run", "--base-url", url, "--model", "big", "--out", tmp_path / "run")
    assert (result.code, "Check --base-url" in result.err) == (2, True)
    assert clock.now < 10


@pytest.mark.parametrize("form", ["seconds", "date"])
def test_one_requests_retry_after_holds_back_all_the_others(mock, clock, form):
    mock.headers = {"Retry-After": "600" if form == "seconds" else formatdate(time.time() + 600, usegmt=True)}
    sent_at = []

    def trouble(number, _):
        sent_at.append(clock.now)
        return (429, {}) if number == 1 else None

    mock.trouble = trouble
    retrier = Retrier(retries=0)
    connection = Connection(Config(base_url=mock.url, model="big"))
    ask = partial(connection.post, "chat/completions", {"messages": [{"content": GOOD[0]}]})
    with pytest.raises(Outage):
        retrier.send(ask)
    for _ in range(3):
        retrier.send(ask)
    assert sent_at == pytest.approx([0, 600, 600, 600], abs=30)


def test_a_retry_after_of_a_day_is_cut_to_half_an_hour(mock, clock):
    mock.headers = {"Retry-After": "86400"}
    mock.trouble = lambda number, _: (429, {}) if number == 1 else None
    (call,) = model_at(mock).answer(requests_for(GOOD[0]))
    assert (call.fault, clock.now) == ("", pytest.approx(30 * MINUTE))


@pytest.mark.parametrize("retries", [0, 3])
def test_retries_sets_the_number_of_retries(mock, retries):
    mock.trouble = lambda *_: (429, {})
    with pytest.raises(Outage):
        model_at(mock, retries=retries).answer(requests_for(GOOD[0]))
    assert len(mock.requests) == 1 + retries


@pytest.mark.parametrize(
    "trouble",
    [
        (401, {"error": "bad key"}),
        (402, {"error": "no credit"}),
        (404, {"error": "no such model"}),
        (400, {"error": "This key has expired."}),
        (429, {"error": {"code": "insufficient_quota"}}),
        (200, {"error": {"code": "insufficient_quota"}}),
        (429, {"error": {"details": [{"quotaId": "RequestsPerDayPerProject"}]}}),
    ],
)
def test_an_error_of_the_set_up_stops_the_run_at_once(mock, clock, trouble):
    model = model_at(mock)
    model.answer(requests_for("Is all well?"))
    mock.trouble = lambda *_: trouble
    with pytest.raises(ServerError) as raised:
        model.answer(requests_for(*GOOD))
    assert (type(raised.value), clock.now) == (ServerError, 0)


def test_a_quota_for_one_minute_is_waited_for(mock, clock):
    error = {"message": "You exceeded your current quota.", "details": [{"quotaId": "RequestsPerMinute"}]}
    mock.trouble = lambda *_: (429, {"error": error}) if clock.now < MINUTE else None
    assert model_at(mock).answer(requests_for(GOOD[0]))[0].text.endswith("yes")


@pytest.mark.parametrize("others", [GOOD, []])
@pytest.mark.parametrize(
    ("code", "words", "fault"),
    [
        *((code, "no", f"the server rejects the prompt (HTTP {code})") for code in (400, 413, 422)),
        (429, "Request too large", "the server rejects the prompt (HTTP 429)"),
        *((code, "no", "the server fails on the prompt every time") for code in (500, 504, None)),
    ],
)
def test_a_prompt_that_always_fails_gets_a_fault_and_the_rest_are_answered(
    mock, clock, shown, others, code, words, fault
):
    def trouble(number, body):
        return (code, {"error": f"{words}; request {number}"}) if "bad" in prompt_of(body) else None

    mock.trouble = trouble
    mock.headers = {}
    bad, *rest = model_at(mock).answer(requests_for("A bad one?", *others))
    assert (bad.fault, bad.text, bad.prompt) == (fault, "", "user: A bad one?")
    assert [(call.fault, call.text.endswith("yes")) for call in rest] == [("", True)] * len(others)
    assert clock.now < 30
    assert code is None or any(f"{words}; request" in line for line in shown)


def test_a_rejection_that_does_not_repeat_is_no_fault(mock):
    mock.trouble = lambda number, _: (400, {}) if number <= 2 else None
    assert model_at(mock).answer(requests_for(GOOD[0]))[0].fault == ""


def flaky(outcomes):
    """Send one request after another to a server that fails at times, and count the prompts blamed."""

    def request():
        if not next(outcomes):
            raise ServerError("It failed.", 500)

    retrier = Retrier(retries=1000)
    blamed = 0
    for _ in range(500):
        try:
            retrier.send(request, control=request)
        except PromptFailed:
            blamed += 1
    return blamed


@pytest.mark.parametrize("share", [0.1, 0.5, 0.8])
def test_a_server_that_fails_at_random_puts_no_blame_on_a_prompt(share):
    draws = Random(0)
    assert flaky(draws.random() > share for _ in count()) == 0


@pytest.mark.parametrize(("dead", "live"), [(1, 1), (2, 1), (2, 2), (3, 1), (4, 4)])
def test_a_load_balancer_with_dead_replicas_puts_no_blame_on_a_prompt(dead, live):
    assert flaky(cycle([False] * dead + [True] * live)) == 0


def test_a_server_that_hangs_is_shown_as_silent(mock, clock, shown, monkeypatch):
    monkeypatch.setattr("fieldlift.models.server.retries.STATUS_INTERVAL", 0.01)

    def trouble(*_):
        clock.now = 2 * MINUTE
        for _ in range(1000):
            if not shown:
                time.sleep(0.01)
        return 200, chat("at last")

    mock.trouble = trouble
    assert model_at(mock).answer(requests_for(GOOD[0]))[0].text == "at last"
    assert shown == ["Waiting for the server, which has sent nothing for 0:02:00."]
