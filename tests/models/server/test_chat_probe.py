"""A mock server that behaves as particular hosted services are reported to. Its errors are synthetic."""

import json

import pytest

from tests.helpers import cli, lines, logs
from tests.mock_server import chat, prompt_of
from tests.scribe import scribe

pytestmark = pytest.mark.usefixtures("no_figures")

SMALL = ("--difficulty", "easy", "--seeds", 1, "--tasks", 3)
LIMIT = "max_completion_tokens"


def run(mock, out, *flags):
    return cli("run", "--base-url", mock.url, "--model", "big", *SMALL, "--out", out, *flags)


def refuse(mock, names, quoting=False):
    def trouble(_, body):
        bad = [name for name in names if name in body]
        return (422, {"error": f"Unknown: {', '.join(body if quoting else bad[:1])}"}) if bad else None

    mock.trouble = trouble


def think(mock, tokens, opening="", hidden=False):
    """Reason for this many tokens before each answer."""

    def trouble(_, body):
        thought = f"{opening}The gate?"
        if body[LIMIT] < tokens:
            return 200, chat(None if hidden else thought, "length", body[LIMIT])
        return 200, chat("dock" if hidden else f"{thought}</think>dock", tokens=tokens)

    mock.trouble = trouble


def interrupt(folder):
    for path in folder.glob("episodes/*/*.jsonl"):
        path.write_bytes(path.read_bytes().splitlines(keepends=True)[0])


def sent(mock):
    return {json.dumps(body) for body in mock.requests}


@pytest.mark.parametrize(
    ("names", "quoting"),
    [(["seed"], False), (["temperature"], True), ([LIMIT, "seed", "temperature"], False)],
)
@pytest.mark.integration
def test_a_refused_field_is_dropped_reported_and_stays_dropped(mock, tmp_path, names, quoting):
    refuse(mock, names, quoting)
    mock.limit_field = "max_tokens" if LIMIT in names else LIMIT
    flags = ("--request", "reasoning_effort=low")
    report = run(mock, tmp_path, *flags, "--json").json()
    assert report["config"]["dropped_fields"] == names
    assert all(any("refuses" in note and name in note for note in report["notes"]) for name in names)
    assert {"seed", "temperature", mock.limit_field} - mock.requests[-1].keys() == set(names) - {LIMIT}

    whole, before = logs(tmp_path), sent(mock)
    interrupt(tmp_path)
    mock.trouble, mock.requests = lambda *_: None, []
    assert run(mock, tmp_path, *flags).code == 0
    assert len(mock.requests) > 1 and sent(mock) <= before and logs(tmp_path) == whole


@pytest.mark.parametrize(
    ("error", "tries"),
    [
        ({"message": "Unsupported parameter: 'seed'", "code": "unsupported_parameter"}, 1),
        ({"message": "No.", "param": "seed", "code": None, "type": "invalid_request_error"}, 1),
        ("seed is not supported", 4),
    ],
)
def test_a_field_that_is_refused_with_http_200_is_dropped(mock, tmp_path, error, tries):
    mock.trouble = lambda _, body: (200, {"error": error}) if "seed" in body else None
    assert run(mock, tmp_path, "--arms", "empty", "--json").json()["config"]["dropped_fields"] == ["seed"]
    assert sum("seed" in body for body in mock.requests) == tries


def test_an_error_with_http_200_that_names_no_field_drops_nothing(mock, tmp_path):
    mock.trouble = lambda *_: (200, {"error": {"message": "Try later.", "code": "overloaded"}})
    result = run(mock, tmp_path)
    assert (result.code, "Try later" in result.err, len(sent(mock))) == (2, True, 1)


def test_a_dropped_temperature_is_not_reported_as_used_and_survives_a_config_file(
    mock, tmp_path, monkeypatch
):
    monkeypatch.setattr("fieldlift.analysis.files.as_html", lambda document, *_: str(document.setup[0]))
    refuse(mock, ["temperature"])
    (tmp_path / "c.toml").write_text(run(mock, tmp_path / "run", "--dry-run").out)
    assert cli("run", tmp_path / "c.toml", "--out", tmp_path / "run").code == 0
    assert "at the server's own temperature" in (tmp_path / "run/report/report.html").read_text()


def test_a_field_that_the_user_left_out_must_be_left_out_on_resume(mock, tmp_path):
    assert run(mock, tmp_path, "--request", "seed=null").code == 0
    assert "request.seed was 'null'" in run(mock, tmp_path).err


@pytest.mark.parametrize(
    ("names", "flags"),
    [
        (["temperature"], ("--temperature", 3)),
        ([LIMIT, "max_tokens"], ()),
        (["seed"], ("--request", "seed=1")),
    ],
)
def test_a_bad_value_or_the_users_own_field_is_not_dropped(mock, tmp_path, names, flags):
    refuse(mock, names)
    result = run(mock, tmp_path, *flags)
    assert (result.code, f"Unknown: {names[-1]}" in result.err) == (2, True)


def test_an_ignored_limit_is_sent_under_its_older_name_with_each_roles_own_value(mock, tmp_path):
    mock.limit_field = "max_tokens"
    mock.trouble = lambda _, body: None if "\nWays: " in prompt_of(body) else (200, chat("A note."))
    report = run(mock, tmp_path, "--arms", "empty,cheatsheet", "--writer-tokens", 512, "--json").json()
    assert report["config"]["dropped_fields"] == [LIMIT]
    assert {(body.get(LIMIT), body["max_tokens"]) for body in mock.requests[4:]} == {
        (None, 1024),
        (None, 512),
    }


def test_a_limit_that_is_ignored_under_both_names_is_reported(mock, tmp_path):
    mock.limit_field = None
    result = run(mock, tmp_path, "--max-new-tokens", 5, "--arms", "empty", "--json")
    replies = sum(len(line["calls"]) for line in lines(tmp_path / "calls/empty/seed-1.jsonl"))
    assert "ignores the token limit" in result.err and result.json()["config"]["dropped_fields"] is None
    assert any(note.endswith(f"used whole: {replies} in empty.") for note in result.json()["notes"])


def test_a_server_with_a_lowest_limit_keeps_its_field(mock, tmp_path):
    mock.trouble = lambda _, body: (
        (400, {"error": f"{LIMIT} must be 16 or more"}) if body[LIMIT] < 16 else None
    )
    assert run(mock, tmp_path, "--json").json()["config"]["dropped_fields"] is None


@pytest.mark.integration
def test_a_probe_that_a_busy_server_interrupts_makes_the_same_choices(mock, tmp_path):
    think(mock, 2000)
    thinking = mock.trouble

    def trouble(number, body):
        if "seed" in body:
            return 400, {"error": "no seed"}
        return (429, {}) if 4 <= number < 10 else thinking(number, body)

    mock.trouble = trouble
    config = run(mock, tmp_path, "--json").json()["config"]
    assert (config["dropped_fields"], config["max_new_tokens"], config["thinking"]) == (["seed"], 4096, True)


@pytest.mark.parametrize("style", [{}, {"opening": "<think>"}, {"hidden": True}])
@pytest.mark.integration
def test_a_model_that_thinks_past_the_default_limit_gets_a_higher_one(mock, tmp_path, style):
    think(mock, 5000, **style)
    report = run(mock, tmp_path, "--arms", "empty,cheatsheet", "--json").json()
    assert (report["config"]["max_new_tokens"], report["config"]["writer_tokens"]) == (16384, 16384)
    assert (report["config"]["thinking"], report["replies"][0]["cut_off"]) == (not style, 0)
    whole = logs(tmp_path)
    interrupt(tmp_path)
    assert run(mock, tmp_path, "--arms", "empty,cheatsheet").code == 0
    assert logs(tmp_path) == whole


@pytest.mark.parametrize("style", [{}, {"opening": "<think>"}, {"hidden": True}])
@pytest.mark.parametrize(
    ("tokens", "flags", "message"),
    [
        (300, ("--max-new-tokens", 64), "With 4096, it answered"),
        (10**5, (), "16384, it still did not answer"),
    ],
)
@pytest.mark.integration
def test_a_limit_that_reasoning_uses_up_is_refused_before_the_run(
    mock, tmp_path, style, tokens, flags, message
):
    think(mock, tokens, **style)
    result = run(mock, tmp_path / "run", *flags)
    assert (result.code, message in result.err, "Raise --max-new-tokens" in result.err) == (2, True, True)
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize("finish", ["length", "stop"])
def test_an_unfinished_thought_with_no_opening_tag_is_neither_an_action_nor_a_memory(mock, tmp_path, finish):
    def answer(_, body):
        if len(mock.requests) <= 2:
            return 200, chat("Hm.</think>gate") if body[LIMIT] > 1 else chat("Hm", "length", 1)
        return 200, chat(
            "Entrance: gate" if "\nWays: " in prompt_of(body) else scribe(prompt_of(body)), finish
        )

    mock.answer = answer
    assert run(mock, tmp_path, "--arms", "reasoning-bank").code == 0
    episodes = lines(tmp_path / "episodes/reasoning-bank/seed-1.jsonl")
    assert all(e["cut_off"] == len(e["steps"]) and e["writer"]["unusable"] == 1 for e in episodes)
    assert not any(e["memory_events"] for e in episodes)


def test_thinking_is_refused_where_the_replies_show_no_thought(mock, tmp_path):
    think(mock, 20, hidden=True)
    result = run(mock, tmp_path, "--thinking", "--decode", "generate", "--server-api", "chat")
    assert (result.code, "each reply must close a thought" in result.err) == (2, True)


@pytest.mark.integration
def test_a_separate_writers_dropped_field_is_reported(mock, tmp_path):
    refuse(mock, ["seed"])
    mock.answer = lambda *_: (200, chat("A note."))
    writer = ("--writer-model", "scribe", "--writer-base-url", mock.url, "--arms", "empty,cheatsheet")
    report = cli("run", "--model", "scripted:follower", *SMALL, *writer, "--out", tmp_path, "--json").json()
    assert any(note.startswith("The writer's server refuses seed") for note in report["notes"])
