"""These tests use a mock server, which can fail on demand. test_vllm_serve.py uses a real one."""

import json
import socket
import tomllib

import pytest

from tests.helpers import SMOL, cli, lines, logs, real_cli
from tests.mock_server import chat

pytestmark = [pytest.mark.integration, pytest.mark.usefixtures("no_figures")]

SMALL = ("--difficulty", "easy", "--seeds", 2, "--tasks", 8)
KEY = "sk-a-secret-of-the-test-5b1c"


@pytest.fixture
def scoring(mock):
    from transformers import AutoTokenizer

    mock.decode = AutoTokenizer.from_pretrained(SMOL).decode
    return mock


def run(mock, out, *flags, model="big", using=cli):
    return using(
        "run", "--engine", "server", "--base-url", mock.url, "--model", model, *SMALL, "--out", out, *flags
    )


def test_a_chat_endpoint_gets_the_same_tasks_and_its_report_is_stamped(mock, tmp_path):
    report = run(mock, tmp_path / "a", "--json", "--tasks", 30, "--arms", "empty,growing,filler").json()
    assert (report["config"]["decode"], report["parity"], report["unverified"]) == ("generate", None, False)
    assert any("not checkable" in stamp for stamp in report["stamps"])
    assert any("stand-in" in note for note in report["notes"])
    assert report["lifts"][0]["mean_pp"] > 0 == report["lifts"][1]["mean_pp"]
    assert report["arms"]["empty"]["invalid_steps"] == 0

    cli("run", "--model", "scripted:blind", *SMALL, "--tasks", 30, "--out", tmp_path / "b")
    served, scripted = (lines(tmp_path / name / "episodes/empty/seed-1.jsonl") for name in "ab")
    assert [e["task_id"] for e in served] == [e["task_id"] for e in scripted]
    calls = lines(tmp_path / "a/calls/empty/seed-1.jsonl")[0]["calls"]
    assert (served[0]["prompt_tokens"], served[0]["generated_tokens"]) == (70 * len(calls), 9 * len(calls))
    # The action is read after the thought, which names another way.
    assert served[0]["steps"][0]["action"] == calls[0]["text"].partition("</think>")[2]
    assert calls[0]["prompt"].endswith(mock.requests[0]["messages"][1]["content"])
    assert cli("parity", tmp_path / "a").code == 2
    assert cli("report", tmp_path / "a", "--parity", "identical").code == 3


def test_a_request_that_two_arms_share_is_sent_once(mock, tmp_path):
    run(mock, tmp_path)
    asked = [json.dumps(body) for body in mock.requests[2:]]
    assert len(asked) == len(set(asked)) < cli("report", tmp_path, "--json").json()["speed"]["decisions"]


def test_concurrency_is_used_and_bounded(mock, tmp_path):
    mock.delay = 0.02
    assert run(mock, tmp_path, "--concurrency", 3, "--tasks", 4).code == 0
    assert mock.max_active == 3


def test_429_and_503_are_retried_and_change_no_episode(mock, tmp_path):
    run(mock, tmp_path / "clean")
    clean = len(mock.requests)
    mock.trouble = lambda number, _: {0: (429, {}), 1: (503, {})}.get(number % 7)
    assert run(mock, tmp_path / "faulty").code == 0
    assert len(mock.requests) > 2.2 * clean
    assert logs(tmp_path / "faulty") == logs(tmp_path / "clean")


@pytest.mark.parametrize(
    ("trouble", "message"),
    [
        ((503, {}), "answered 503: {}. Gave up after 2 retries"),
        ((429, {"error": "slow down"}), "Gave up after 2 retries"),
        ((400, {"error": "too long"}), "too long"),
        ((200, {"error": "upstream"}), "answered 200 with an error: "),
        ((200, {"error": {"code": 402, "message": "no credit"}}), "answered 200 with an error: "),
        ((200, chat("", "error")), "Gave up after 2 retries"),
        ((200, {"choices": [{"finish_reason": "stop"}]}), "lacks what was asked for"),
        ((403, {"error": "This key was blocked for breaking our content policy"}), "answered 403"),
    ],
)
def test_a_server_that_gives_up_stops_the_run_and_fails_no_task(mock, tmp_path, trouble, message):
    run(mock, tmp_path / "clean")
    stop = len(mock.requests) * 7 // 4
    mock.trouble = lambda number, _: trouble if number > stop else None
    stopped = run(mock, tmp_path / "run", "--retries", 2, "--concurrency", 2)
    assert (stopped.code, message in stopped.err) == (1, True)
    assert len(mock.requests) <= stop + 2 * 4  # Each of two threads has three tries and one control.
    clean, kept = logs(tmp_path / "clean"), logs(tmp_path / "run")
    assert kept and kept != clean and all(clean[name].startswith(data) for name, data in kept.items())
    mock.trouble = lambda *_: None
    assert run(mock, tmp_path / "run").code == 0
    assert logs(tmp_path / "run") == clean


def test_the_key_reaches_the_server_and_no_file_or_message(mock, tmp_path, monkeypatch):
    monkeypatch.setenv("FIELDLIFT_API_KEY", KEY)
    monkeypatch.setenv("OPENAI_API_KEY", "sk-meant-for-someone-else")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "Authorization: Bearer sk-for-a-gateway")
    mock.trouble = lambda number, _: (401, {"error": f"Incorrect key {KEY}"}) if number > 30 else None
    stopped, refused = run(mock, tmp_path, using=real_cli), run(mock, tmp_path)
    assert (stopped.code, refused.code) == (1, 2)
    assert "Put the key in FIELDLIFT_API_KEY" in refused.err
    mock.trouble = lambda *_: None
    output = stopped.err + refused.err + run(mock, tmp_path).out + run(mock, tmp_path, "--dry-run").out
    assert mock.keys == {f"Bearer {KEY}"}
    assert "Incorrect key [the key]" in stopped.err
    assert KEY not in output + "".join(path.read_text() for path in tmp_path.rglob("*") if path.is_file())


def test_no_request_is_sent_to_an_address_that_only_the_folder_names(mock, tmp_path):
    run(mock, tmp_path)
    asked = len(mock.requests)
    assert "Give its --base-url again" in cli("ablate", tmp_path, "--arms", "filler").err
    assert len(mock.requests) == asked
    assert (
        "filler"
        in cli("ablate", tmp_path, "--arms", "filler", "--base-url", mock.url, "--json").json()["arms"]
    )


def test_request_fields_can_be_added_and_left_out(mock, tmp_path):
    flags = ("--request", "seed=null", "--request", "reasoning_effort=low")
    (tmp_path / "c.toml").write_text(run(mock, tmp_path / "run", *flags, "--dry-run").out)
    assert tomllib.loads((tmp_path / "c.toml").read_text())["server_api"] == "chat"
    assert cli("run", tmp_path / "c.toml", "--out", tmp_path / "run").code == 0
    assert all("seed" not in body and body["reasoning_effort"] == "low" for body in mock.requests)
    assert "request.reasoning_effort was 'low'" in run(mock, tmp_path / "run").err


def test_a_reply_that_was_cut_off_counts_as_invalid_and_the_report_is_stamped(mock, tmp_path):
    def trouble(_, body):
        cut = "Notes from" in body["messages"][-1]["content"]
        return (200, chat("The notes say to avoid the gate, so", "length")) if cut else None

    mock.trouble = trouble
    report = run(mock, tmp_path, "--tasks", 20, "--json").json()
    invalid = report["arms"]["growing"]["invalid_steps"]
    assert invalid > 0 == report["arms"]["empty"]["invalid_steps"]
    assert any(stamp.endswith(f"may bias the lift: {invalid} in growing.") for stamp in report["stamps"])


def test_a_server_that_is_busy_at_the_start_gets_its_retries_and_is_not_treated_as_bad_input(mock, tmp_path):
    mock.trouble = lambda number, _: (429, {}) if number < 12 else None
    assert run(mock, tmp_path, "--retries", 1).code == 1
    assert run(mock, tmp_path).code == 0


def test_scores_are_used_where_the_server_gives_them(scoring, tmp_path):
    report = run(scoring, tmp_path, "--json", model=SMOL).json()
    assert (report["config"]["decode"], report["config"]["server_api"]) == ("choose", "tokens")
    assert lines(tmp_path / "calls/empty/seed-1.jsonl")[0]["calls"][0]["scores"]
    assert any("not checkable" in stamp for stamp in report["stamps"])


def test_a_server_without_scores_generates_unless_scores_were_asked_for(scoring, tmp_path):
    scoring.scores = False
    result = run(scoring, tmp_path / "a", model=SMOL)
    assert (result.code, "--decode generate, since the server gives no scores" in result.err) == (0, True)
    for flags in [("--decode", "choose"), ("--weights", SMOL, "--dtype", "float32")]:
        refused = run(scoring, tmp_path / "b", *flags, model=SMOL)
        assert (refused.code, "needs a server that scores" in refused.err) == (2, True)


def test_scores_that_go_missing_part_way_stop_the_run(scoring, tmp_path):
    scoring.trouble = lambda number, _: setattr(scoring, "scores", number < 20)
    result = run(scoring, tmp_path, model=SMOL)
    assert (result.code, "gave no score for" in result.err) == (1, True)


def test_withheld_replies_stop_a_run_on_token_ids_and_are_named(scoring, tmp_path):
    choice = {"finish_reason": "content_filter", "logprobs": {"tokens": [], "token_logprobs": []}}
    scoring.trouble = lambda _, body: (200, {"choices": [choice]}) if "seed" in body else None
    result = run(scoring, tmp_path, "--decode", "generate", model=SMOL)
    assert (result.code, "withheld a reply (content filter)" in result.err) == (2, True)


def test_a_first_task_that_is_always_rejected_does_not_block_the_start(mock, tmp_path):
    flags = ("--seeds", 1, "--arms", "empty", "--json")
    mock.trouble = lambda _, body: (400, {}) if body["seed"] == mock.requests[0]["seed"] else None
    left_out = run(mock, tmp_path, *flags).json()["left_out"]
    assert [(row["seed"], row["task"]) for row in left_out] == [(1, 0)]


def test_an_error_in_place_of_scores_leads_to_chat_where_the_template_needs_no_thinking_mode(
    scoring, tmp_path
):
    scoring.trouble = lambda _, body: (200, {"error": "?"} if "prompt" in body else chat("Hm.</think>gate"))
    config = run(scoring, tmp_path, "--tasks", 1, "--json", model=SMOL).json()["config"]
    assert (config["server_api"], config["thinking"], config["tokenizer"]) == ("chat", True, SMOL)


def test_a_tokenizer_that_differs_from_the_servers_is_refused(scoring, tmp_path):
    decode = scoring.decode
    scoring.decode = lambda ids: decode([id + 1 for id in ids])
    result = run(scoring, tmp_path, "--tokenizer", SMOL)
    assert (result.code, "Give the served model's own --tokenizer" in result.err) == (2, True)


def test_a_server_with_other_weights_fails_parity_even_after_the_flag_is_dropped(scoring, tiny, tmp_path):
    assert run(scoring, tmp_path, "--weights", tiny("qwen3"), "--dtype", "float32").code == 3
    assert run(scoring, tmp_path, "--dtype", "float32").code == 3
    assert run(scoring, tmp_path, "--dtype", "float32", "--arms", "empty,growing,blank").code == 3
    assert run(scoring, tmp_path).code == 3
    # The dtype is only what the user says it is, so it can be corrected.
    assert (
        "(server-versus-HF, float16)"
        in run(scoring, tmp_path, "--weights", tiny("qwen3"), "--dtype", "float16").err
    )


@pytest.mark.slow
def test_with_exact_the_local_weights_decide_a_servers_close_draws(scoring, tiny, tmp_path):
    flags = ("--weights", tiny("qwen3"), "--dtype", "float32", "--exact", "--exact-margin", 1000)
    report = run(scoring, tmp_path, *flags, "--tasks", 2, "--json").json()
    assert report["parity"]["verdict"] == "identical"
    assert report["speed"]["close_draw_rate"] + report["speed"]["unseen_prompt_rate"] == pytest.approx(1)
    assert report["speed"]["close_draw_rate"] > 0


def test_an_address_where_nothing_listens_is_bad_input(tmp_path):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}/v1"
        result = cli("run", "--base-url", url, "--model", "big", "--retries", 0, "--out", tmp_path / "run")
    assert (result.code, "gave no answer" in result.err, (tmp_path / "run").exists()) == (2, True, False)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (("--engine", "server", "--model", "big"), "needs --base-url"),
        (("--base-url", "URL"), "the served model's name as --model"),
        (("--base-url", "URL", "--model", "big", "--engine", "hf"), "--base-url is for --engine server"),
        (("--base-url", "URL", "--model", "big", "--adapter", "a"), "--adapter has no effect on a server"),
        (("--base-url", "URL", "--model", "big", "--weights", "w"), "needs the --dtype"),
        (("--base-url", "URL", "--model", "big", "--parity", "identical"), "needs --weights"),
        (("--base-url", "URL", "--model", "big", "--request", "n=2"), "can't set n"),
        (("--base-url", f"URL?key={KEY}", "--model", "big"), "Put the key in the environment"),
        (("--base-url", "URL", "--model", "big", "--request", "temperature=1"), "with --temperature"),
        (("--base-url", "URL", "--model", "big", "--request", f"api_key={KEY}"), "may not hold api_key"),
        (("--base-url", "localhost", "--model", "big"), "takes an address such as"),
    ],
)
def test_settings_that_dont_fit_a_server_are_refused(mock, tmp_path, flags, message):
    result = cli("run", *(flag.replace("URL", mock.url) for flag in flags), "--out", tmp_path)
    assert (result.code, message in result.err, KEY in result.err, mock.requests) == (2, True, False, [])
