import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fieldlift import plugins
from fieldlift.config.loading import as_toml, build_config, split_typed
from fieldlift.privacy.recognising import MASK
from fieldlift.privacy.secrets import command_line, masked, scrubbed

RANDOM = "q8Zr41LmX0bT7wKd"


@pytest.fixture(autouse=True)
def _forgotten_afterwards():
    with plugins.scope():
        yield


@pytest.mark.parametrize(
    "name",
    [
        "token",
        "hf_token",
        "accessToken",
        "API_KEY",
        "apikey",
        "X-Api-Key",
        "db_pass",
        "password2",
        "client_secret",
        "Authorization",
    ],
)
def test_a_name_can_mark_a_secret(name):
    assert masked(name, "abc") == MASK


@pytest.mark.parametrize("name", ["key", "serp_key", "token_v2", "api_key_backup"])
def test_a_doubtful_name_marks_only_a_value_that_looks_random(name):
    assert (masked(name, RANDOM), masked(name, "colour")) == (MASK, "colour")


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("max_tokens", 1_000_000),
        ("sort_key", "created_at_2024"),
        ("key", "colour"),
        ("eos_token", "</s>"),
        ("tokenizer", "gpt2"),
        ("stop_token_ids", [128001]),
        ("author", "Ada"),
        ("secret", 42),
        ("secret_word", "apple"),
        ("use_token", True),
        ("model", "sk-learn-baseline-for-the-paper"),
        ("hint", "Basic arithmetic only."),
        ("url", "https://example.org:8080/a@b?page=2&sort_key=name"),
    ],
)
def test_an_ordinary_setting_is_kept(name, value):
    assert masked(name, value) == value


@pytest.mark.parametrize(
    "text",
    [
        "postgres://ada:{}@db.example.org/shop",
        "https://{}@example.org/repository",
        "https://hooks.example.org/{}",
        "https://example.org/api/webhooks/{}",
        "simulator --port 80 --api-key {} --quiet",
        "simulator --password='{}'",
        "https://example.org/search?q=1&key={}&page=2",
        "host=db password={} user=ada",
        "Bearer {}",
    ],
)
def test_only_the_secret_part_of_a_text_is_masked(text):
    assert masked("source", text.format(RANDOM)) == text.format(MASK)


@settings(max_examples=30)
@given(st.text(min_size=1).map(lambda text: RANDOM + text))
def test_a_secret_reaches_its_user_and_no_record_in_any_spelling(secret):
    table = {"login": {"password": secret}}
    config = build_config({"env": "plugin.mine", "env_args": table, "env_secrets": {"code": secret}})
    again = build_config(config.model_dump())
    assert again.revealed("env_args") == table | {"code": secret}
    printed = scrubbed(f"{secret} {table} {json.dumps(table)}")
    assert RANDOM not in config.model_dump_json() + as_toml(config) + repr(config) + printed


def test_a_writer_keeps_its_own_secrets():
    config = build_config(
        {"vllm": {"hf_token": "actor-1"}, "writer": {"model": "a/b", "vllm": {"hf_token": "writer-2"}}}
    )
    assert config.revealed("vllm") == {"hf_token": "actor-1"}
    assert config.for_role("writer").revealed("vllm") == {"hf_token": "writer-2"}
    assert "actor-1" not in as_toml(config)
    assert "writer-2" not in as_toml(config) + config.model_dump_json()


def test_an_arm_loses_its_secret_and_keeps_its_other_parameters():
    arms, found = split_typed("empty,mine:token=12:Ab/c:k=2+sort_key=age,filler@mine+token=12:Ab/c")
    assert arms == "empty,mine:token=_redacted_:k=2+sort_key=age,filler@mine+token=_redacted_"
    assert found == {"secrets": {"plugin.mine.token": "12:Ab/c"}}


def test_a_command_loses_a_secret_that_a_later_flag_overrode():
    masked("token", "new")
    assert command_line(["--env-arg=token=old", "token=new", "newest"]).count(MASK) == 2
    assert command_line(["newest"]) == "newest"
