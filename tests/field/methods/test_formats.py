"""The constraints on a writer's replies, and the arms that depend on what a run finds out at its start."""

import asyncio
import json
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fieldlift.errors import InputError
from fieldlift.field.methods.formats import PHRASE, SENTENCES
from fieldlift.field.methods.workspace import Workspace
from fieldlift.records import Constraint
from fieldlift.resolve.constraints import QUESTION, WORD
from tests.field.methods.test_mechanisms import A, Bench
from tests.helpers import FOLLOWER, cli, lines
from tests.mock_server import chat, prompt_of, serving
from tests.scribe import scribe

pytestmark = pytest.mark.usefixtures("no_figures")

ALL = ["regex", "grammar", "json"]


def sent(start="", kinds=ALL, **constraint):
    bench, requests = Bench("recent", writer_constraints=kinds), []

    async def ask(request, flaw):
        requests.append(request)

    workspace = Workspace(bench.memory.spec, {}, bench.task(A), ask, settling=True)
    asyncio.run(workspace.write("Write.", str, start, **constraint))
    return requests[0].constraint


def test_write_sends_a_constraint_only_if_the_writer_enforces_its_kind():
    assert sent(regex="a|b") == Constraint("regex", "a|b")
    assert sent(grammar='root ::= "a"') == Constraint("grammar", 'root ::= "a"')
    assert sent(schema={"type": "object"}) == Constraint("json", '{"type": "object"}')
    assert sent(regex="a|b", kinds=["json"]) is None


def test_a_writer_that_takes_no_prefill_is_made_to_write_the_start():
    assert sent("Yes.", regex="a|b") == Constraint("regex", r"Yes\.(a|b)")


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"regex": "a", "schema": {}}, "only one"),
        ({"regex": re.compile("a")}, "as text"),
        ({"schema": "{}"}, "as a dict"),
        ({"schema": {}, "start": "{"}, "no start"),
    ],
)
def test_a_constraint_that_cannot_work_is_refused(given, message):
    with pytest.raises(InputError, match=message):
        sent(**given)


@pytest.mark.parametrize("arm", ["reasoning-bank", "expel", "cheatsheet", "g-memory", "ace", "gated"])
@settings(max_examples=10)
@given(st.data())
def test_a_method_can_read_any_reply_that_its_constraint_allows(arm, data):
    bench = Bench(arm, writer_constraints=ALL, writer_tokens=10**6, slot_budget=10**4)
    answer = bench.ask

    async def ask(request, flaw):
        letters = "".join(map(chr, range(32, 127))) + "\n"
        # The free parts get a real word, since a reply of punctuation alone is rightly unusable.
        regex = request.constraint.text.replace(PHRASE, "Some words").replace(SENTENCES, "Some words")
        bench.replies = [data.draw(st.from_regex(regex, fullmatch=True, alphabet=letters))]
        return await answer(request, flaw)

    bench.ask = ask
    for _ in range(3):
        bench.settle(A, shown=tuple(bench.field.deposits))
    assert set(bench.flaws) == {""}


def writer_that(enforces, refuses=False):
    def answer(_, body):
        field = next((name for name in ("structured_outputs", "response_format") if name in body), None)
        if field and field not in enforces and refuses:
            return 400, {"error": {"message": f"Unrecognized request argument supplied: {field}"}}
        if prompt_of(body) == QUESTION and field in enforces:
            return 200, chat(WORD if field == "structured_outputs" else json.dumps({"word": WORD}))
        return 200, chat(scribe(prompt_of(body)) if "[" in prompt_of(body) else "gate")

    return answer


def run_with(mock, folder, arms="empty,expel"):
    writer = ("--writer-model", "scribe", "--writer-base-url", mock.url)
    result = cli(
        "run", *FOLLOWER, "--seeds", 1, "--tasks", 2, "--arms", arms, *writer, "--out", folder, "--json"
    )
    assert result.code == 0, result.err
    return result


def constrained(mock):
    return {"structured_outputs" in body for body in mock.requests if "The rules so far" in prompt_of(body)}


@pytest.mark.integration
@pytest.mark.parametrize(
    ("enforces", "refuses", "kinds"),
    [(("structured_outputs", "response_format"), False, ALL), (("response_format",), True, ["json"])],
)
def test_a_server_gets_only_the_constraints_that_it_enforces(tmp_path, enforces, refuses, kinds):
    with serving() as mock:
        mock.answer = writer_that(enforces, refuses)
        result = run_with(mock, tmp_path)
    assert json.loads((tmp_path / "run.json").read_text())["config"]["writer_constraints"] == kinds
    assert constrained(mock) == {"regex" in kinds}
    assert ("doesn't enforce these constraints on a reply: regex, grammar." in result.err) == refuses
    entry = result.json()["leaderboard"][0]
    slots = [line["slot"] for line in lines(tmp_path / "episodes/expel/seed-1.jsonl")]
    assert [entry[name] for name in ("claims", "true_claims")] == [
        sum(slot[name] for slot in slots) for name in ("claims", "true_claims")
    ]


@pytest.mark.integration
@pytest.mark.slow
def test_a_run_that_began_without_constraints_resumes_without_them(tmp_path):
    with serving() as mock:
        mock.answer = writer_that(())
        run_with(mock, tmp_path)
        for kind in ("episodes", "calls"):
            (tmp_path / kind / "expel/seed-1.jsonl").write_text("")
        mock.answer, mock.requests = writer_that(("structured_outputs", "response_format")), []
        run_with(mock, tmp_path)
    assert constrained(mock) == {False}


def test_the_report_says_when_full_history_began_to_drop_episodes_and_more_context_changes_nothing(tmp_path):
    run = ("run", *FOLLOWER, "--tasks", 15, "--arms", "empty,full-history", "--out", tmp_path, "--json")
    notes = cli(*run, "--seeds", 1, "--context", 1000).json()["notes"]
    episodes = lines(tmp_path / "episodes/full-history/seed-1.jsonl")
    first = next(line["task"] for line in episodes if len(line["retrieved"]) < line["task"])
    assert 2 < first < 15
    assert any(f"began to drop its oldest episodes at task {first} " in note for note in notes)
    assert 600 < max(line["context"]["peak"] for line in episodes) < 1000

    assert cli(*run, "--seeds", 2, "--context", 4000).code == 0
    assert (
        max(line["context"]["peak"] for line in lines(tmp_path / "episodes/full-history/seed-2.jsonl")) < 1000
    )
