import decimal
from collections import Counter
from random import Random

import mpmath
import pytest

from fieldlift.envs.bfcl import package
from fieldlift.envs.bfcl.attempt import BfclAttempt
from fieldlift.envs.tools.schemas import plain_tool
from fieldlift.records import ToolCall, as_action
from tests.envs.bfcl.altered import altered, gold, ours, theirs

EVERY_TASK = [(category, number) for category in package.CATEGORIES for number in range(package.SCENARIOS)]
# Their gold calls use a held-out function, break their own schema, and number 34 in one turn.
ODD_TASKS = [("miss_func", 49), ("base", 173), ("long_context", 38)]
SLOW = [pytest.mark.integration, pytest.mark.slow]
DONE = as_action("Done.")


def started(category, scenario):
    return BfclAttempt(package.entry(category, scenario))


def using(class_name, category="base"):
    return started(category, next(n for n in range(200) if class_name in package.entry(category, n).classes))


def call(attempt, name, /, **arguments):
    return attempt.act(as_action(ToolCall(name, arguments))), attempt.observe().text


@pytest.mark.parametrize(
    "tasks", [[*ODD_TASKS, *Random(1).sample(EVERY_TASK, 24)], pytest.param(EVERY_TASK, marks=SLOW)]
)
def test_the_gold_calls_win_and_doing_nothing_does_not(tasks):
    for task in tasks:
        attempt = started(*task)
        while attempt.observe():
            assert attempt.act(attempt.solution()) == "worked", task
        assert attempt.outcome().success, task
        assert ours(*task, gold(*task)) == theirs(*task, gold(*task)), task
        assert not ours(*task, [[] for _ in gold(*task)])[0], task


@pytest.mark.parametrize("count", [160, pytest.param(2000, marks=SLOW)])
def test_altered_calls_get_the_verdict_of_the_packages_checker(count):
    verdicts = Counter()
    for number in range(count):
        name, category, scenario, turns = altered(number)
        verdict, _ = ours(category, scenario, turns)
        assert verdict == theirs(category, scenario, turns)[0], (name, category, scenario, turns)
        if turns != gold(category, scenario):
            verdicts[verdict] += 1
    assert min(verdicts[True], verdicts[False]) > count / 4


def test_every_schema_is_standard():
    classes = {name for number in range(200) for name in package.entry("base", number).classes}
    tools = {tool.name: plain_tool(tool) for name in classes for tool in package.tools_of(name)}
    assert len(tools) == 128
    assert tools["mean"].parameters["properties"]["numbers"]["items"] == {"type": "number"}
    assert tools["edit_ticket"].parameters["properties"]["updates"]["type"] == "object"


def test_a_held_out_function_is_announced_and_offered_last():
    attempt = started("miss_func", 0)
    for _ in range(3):
        names = [tool.name for tool in attempt.observe().tools]
        assert "sort" not in names
        assert "cp" in names  # the task's excluded_function
        attempt.act(DONE)
    seen = attempt.observe()
    assert seen.text == "I have updated some more functions you can choose from. What about now?"
    assert [tool.name for tool in seen.tools] == [*names, "sort"]


def test_a_failed_call_gets_the_word_for_its_cause(tmp_path):
    attempt = started("base", 0)
    code = f"open({str(tmp_path / 'made')!r}, 'w')"
    assert attempt.act(code) == "malformed call"
    assert call(attempt, code)[0] == call(attempt, "_load_scenario", scenario={})[0] == "unknown tool"
    assert call(attempt, "ls", **{code: 1})[0] == call(attempt, "cd", folder=3)[0] == "wrong argument"
    assert call(attempt, "cd", folder=code)[0] == call(attempt, "cat", file_name="absent")[0] == "tool error"
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("turn", "spare", "success"), [(0, 20, True), (0, 21, False), (3, 20, True), (3, 21, True)]
)
def test_too_many_calls_fail_a_task_except_in_its_last_turn(turn, spare, success):
    turns = gold("base", 0)
    turns[turn] += [ToolCall("pwd")] * spare
    attempt = started("base", 0)
    for action in (action for calls in turns for action in [*map(as_action, calls), DONE]):
        if attempt.observe():
            attempt.act(action)
    assert attempt.observe() is None
    assert attempt.outcome().success == success
    assert attempt.outcome().cost == (24 if (turn, spare) == (0, 21) else 34)


def test_an_attempt_leaves_nothing_for_the_next():
    def tweets():
        attempt = started("base", 0)
        call(attempt, "authenticate_twitter", username="analyst_pro", password="Kj8#mP9$vL2")
        posted = call(attempt, "post_tweet", content="Hello")
        assert call(attempt, "mention", tweet_id=3, mentioned_usernames=["@a"])[0] == "worked"
        return posted

    assert tweets() == tweets()
    one, other = (using("TravelAPI", "long_context")._played.instances["TravelAPI"] for _ in range(2))
    assert not any(card is other.credit_card_list[id] for id, card in one.credit_card_list.items())


def test_the_math_simulator_neither_changes_the_global_precision_nor_hangs():
    attempt = using("MathAPI")
    before = mpmath.mp.prec, decimal.getcontext().prec
    assert call(attempt, "square_root", number=2, precision=3) == ("worked", "{'result': Decimal('1.41')}")
    assert call(attempt, "logarithm", value=2, base=2, precision=3) == ("worked", "{'result': mpf('1.0')}")
    assert (mpmath.mp.prec, decimal.getcontext().prec) == before
    assert call(attempt, "power", base=1, exponent=10**12)[0] == "wrong argument"
    assert call(attempt, "multiply", a="2", b=3)[0] == "wrong argument"


def test_an_error_lists_its_fields_in_a_fixed_order():
    attempt = using("TicketAPI")
    attempt._played.instances["TicketAPI"].ticket_queue.append({"id": 77})
    _, text = call(attempt, "edit_ticket", ticket_id=77, updates=dict.fromkeys("gfedcba", 1))
    assert text == '{"error": "Invalid fields for update: a, b, c, d, e, f, g"}'
