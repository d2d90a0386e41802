"""Alter a task's gold calls, and judge them both with our attempt and with the package's own checker."""

import copy
import json
from contextlib import contextmanager
from decimal import localcontext
from importlib.resources import files
from random import Random
from unittest.mock import patch

import mpmath
from bfcl_eval.eval_checker.multi_turn_eval import multi_turn_checker, multi_turn_utils
from bfcl_eval.eval_checker.multi_turn_eval.func_source_code import posting_api, travel_booking

from fieldlift.envs.bfcl import package
from fieldlift.envs.bfcl.attempt import BfclAttempt
from fieldlift.records import ToolCall, as_action


def dropped(turns, turn, place, draws):
    del turns[turn][place]


def swapped(turns, turn, place, draws):
    other_turn, other_place = draws.choice(places(turns))
    one, other = turns[turn][place], turns[other_turn][other_place]
    turns[turn][place], turns[other_turn][other_place] = other, one


def shuffled(turns, turn, place, draws):
    draws.shuffle(turns[turn])


def repeated(turns, turn, place, draws):
    turns[turn].insert(place, turns[turn][place])


def moved(turns, turn, place, draws):
    call = turns[turn].pop(place)
    turns[(turn + draws.choice([-1, 1])) % len(turns)].append(call)


def extra(turns, turn, place, draws):
    """Add the call to another turn, which is one with no gold calls if there is any."""
    draws.choice([calls for calls in turns if not calls] or turns).append(turns[turn][place])


def unknown_call(turns, turn, place, draws):
    """A failed call counts as a call, so it can stand in for calls that were made a turn early."""
    earlier = max(0, turn - 1)
    calls, turns[turn] = turns[turn], []
    turns[earlier] += calls
    turns[turn].append(ToolCall("no_such_tool"))


def other_argument(turns, turn, place, draws):
    call = turns[turn][place]
    arguments = dict(call.arguments)
    name = draws.choice([*arguments] or ["unknown"])
    value = arguments.pop(name, 1)
    if draws.random() < 0.8:
        numbers = [value + 1, float(value), int(value)] if isinstance(value, int | float) else []
        arguments[name] = draws.choice([*numbers, str(value).upper(), [value], None])
    turns[turn][place] = ToolCall(call.name, arguments)


ALTERATIONS = [dropped, swapped, shuffled, repeated, moved, extra, unknown_call, other_argument]


def places(turns):
    return [(turn, place) for turn, calls in enumerate(turns) for place in range(len(calls))]


def gold(category, scenario):
    return [list(turn.gold) for turn in package.entry(category, scenario).turns]


def altered(number):
    """Return the alteration's name, the task's category and scenario, and each turn's calls."""
    draws = Random(number)
    category, scenario = draws.choice(package.CATEGORIES), draws.randrange(package.SCENARIOS)
    turns = gold(category, scenario)
    alter = ALTERATIONS[number % len(ALTERATIONS)]
    alter(turns, *draws.choice(places(turns)), draws)
    return alter.__name__, category, scenario, turns


def ours(category, scenario, turns):
    """Return the verdict, and the text of each call's result."""
    attempt = BfclAttempt(package.entry(category, scenario))
    results = []
    for calls in turns:
        for call in calls:
            attempt.act(as_action(call))
            results.append(attempt.observe().text)
        attempt.act(as_action("Done."))
    assert attempt.observe() is None
    return attempt.outcome().success, results


def theirs(category, scenario, turns):
    """The package evaluates these strings, which is safe only because the tests write them."""
    name = f"BFCL_v4_multi_turn_{category}.json"
    task = _line(name, scenario)
    answers = _line(f"possible_answer/{name}", scenario)["ground_truth"]
    replies = [[[_as_python(call)] for call in calls] for calls in turns]
    with _fresh_package():
        verdict = multi_turn_checker.multi_turn_checker(replies, answers, task, category, "test")["valid"]
    with _fresh_package():
        results, _ = multi_turn_utils.execute_multi_turn_func_call(
            [_as_python(call) for calls in turns for call in calls],
            task["initial_config"],
            task["involved_classes"],
            "test",
            task["id"],
            long_context=category == "long_context",
        )
    return verdict, results


@contextmanager
def _fresh_package():
    """Undo what the package keeps in its modules, so that no sequence affects the next."""
    cards = copy.deepcopy(travel_booking.CREDIT_CARD_EXTENSION)
    with (
        patch.dict(vars(multi_turn_utils)),
        patch.object(travel_booking, "CREDIT_CARD_EXTENSION", cards),
        mpmath.workdps(15),
        localcontext(),
    ):
        yield
    for default in posting_api.TwitterAPI.post_tweet.__defaults__:
        default.clear()


def _as_python(call):
    return f"{call.name}({', '.join(f'{name}={value!r}' for name, value in call.arguments.items())})"


def _line(name, number):
    return json.loads(files("bfcl_eval").joinpath(f"data/{name}").read_text("utf-8").split("\n")[number])
