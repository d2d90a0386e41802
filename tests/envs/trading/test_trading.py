import hashlib
from collections import Counter, defaultdict
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fieldlift.config.loading import build_config
from fieldlift.data.user_data import UserData
from fieldlift.envs.trading.simulator import simulate
from fieldlift.envs.trading.trade import Trade
from fieldlift.runner.worker import Start, work
from tests.helpers import environment, played

START = datetime(2024, 1, 1, 8, tzinfo=UTC)


def trade(opened, held, profitable=True, symbol="A"):
    return Trade(
        START + timedelta(minutes=opened),
        symbol,
        "long",
        START + timedelta(minutes=opened + held),
        profitable,
    )


def config_of(book, arms="growing", **more):
    own = {"env": "trading", "book": "book", "records": UserData.of(sorted(book)), "tasks": len(book)}
    return build_config({"model": "scripted:follower", "seeds": 1, "arms": arms}, own, more)


def play(config, logged=None):
    streams = defaultdict(list)
    done = {id: (logged or {}).get(id.arm, ()) for id in config.streams}
    for round in work(config, [Start(id, len(episodes), episodes) for id, episodes in done.items()], {}):
        for id, item in round.played:
            streams[id.arm].append(item)
    return streams


books = st.lists(
    st.builds(trade, st.integers(0, 12), st.integers(0, 8), st.booleans(), st.sampled_from("AAB")),
    min_size=2,
    max_size=14,
).map(sorted)
ARMS = "growing,growing+gate=success,own-demos,growing+drop=streak,controls"


@settings(max_examples=120)
@given(books, st.data())
def test_nothing_unknown_at_a_trades_entry_changes_its_prompt(book, data):
    task = data.draw(st.integers(0, len(book) - 1))
    entry = book[task].opened

    def changed(t):
        if t.closed < entry:
            return t
        # Neither how it ends nor when is known yet.
        closed = max(t.opened, entry) + timedelta(minutes=data.draw(st.integers(0, 8)))
        return replace(t, profitable=data.draw(st.booleans()), closed=closed)

    before, after = play(config_of(book, ARMS)), play(config_of(list(map(changed, book)), ARMS))
    for arm in before:
        assert before[arm][task].calls.calls[0].prompt == after[arm][task].calls.calls[0].prompt


@settings(max_examples=40)
@given(books, st.data())
def test_a_resume_with_trades_still_open_changes_nothing(book, data):
    config = config_of(book, "growing,demos")
    whole, done = play(config), data.draw(st.integers(1, len(book) - 1))
    rest = play(config, {arm: [item.episode for item in items[:done]] for arm, items in whole.items()})
    assert rest == {arm: items[done:] for arm, items in whole.items()}


def test_an_outcome_reaches_the_field_once_its_trade_has_closed():
    book = [trade(-9, 1), trade(0, 10), trade(5, 1), trade(7, 30), trade(10, 30), trade(11, 30)]
    items = play(config_of(book))["growing"]
    assert [item.episode.retrieved for item in items] == [(), (), (), ("d2",), ("d2",), ("d1",)]
    assert "So far 2 profitable, 0 unprofitable. Call: profitable." in items[5].calls.calls[0].prompt


def test_the_streak_counts_the_books_closed_trades_whether_sampled_or_not():
    book = [trade(0, 9, True), trade(1, 1, False), trade(2, 1, False), trade(4, 1, True), trade(10, 1)]
    env = config_of(book).environment(1)
    assert [env.task_at(index).key["streak"] for index in range(5)] == [
        "none",
        "none",
        "none",
        "losing",
        "winning",
    ]
    assert env.start(3).observe().text == "Opened on Monday, hour 8 UTC. Losses in a row: 2."
    for seed in range(10):
        sample = config_of(book, tasks=2).environment(seed)
        for task in map(sample.task_at, range(2)):
            assert task.key == env.task_at(int(task.id.rpartition("-")[2])).key


def test_running_ahead_changes_no_episode():
    shape = {
        "env": "trading",
        "trades": 400,
        "years": 0.1,
        "symbols": 1,
        "seeds": 2,
        "tasks": 200,
        "arms": "growing,demos",
    }
    assert played(**shape, window=1) == played(**shape, window=50)


def test_the_last_tally_of_each_key_counts_every_outcome():
    episodes = played(env="trading", arms="growing", seeds=1, tasks=200)["growing", 1]
    outcomes = Counter((str(e.key), e.label.answer) for e in episodes)
    for key, text in {str(v.key): v.text for e in episodes for v in e.memory_events}.items():
        assert (
            f"{outcomes[key, 'profitable']} profitable, {outcomes[key, 'unprofitable']} unprofitable" in text
        )


def test_the_success_gate_only_echoes_the_agents_own_calls():
    episodes = played(env="trading", arms="growing", gate="success", seeds=1, tasks=300)["growing", 1]
    texts = [event.text for episode in episodes for event in episode.memory_events]
    assert len(texts) == sum(episode.success for episode in episodes)
    assert sum(" 0 " in text for text in texts) > 0.9 * len(texts)


class TestTheSimulatedBook:
    def test_it_changes_only_with_its_version(self):
        env = build_config({"env": "trading"}).environment(1)
        tasks = [
            (env.instructions, t, env.start(t.index).observe(), env.label(t.index))
            for t in map(env.task_at, range(100))
        ]
        text = repr(tasks).replace(", tools=()", "")
        assert (env.about.version, hashlib.sha256(text.encode()).hexdigest()[:16]) == (1, "e51e34a7df7ac0ad")

    def test_it_has_its_default_shape_with_overlapping_positions(self):
        spec = environment(1, env="trading").inner._spec
        book = simulate(1, spec, False, False)
        assert len(book) == 8434
        assert (book[-1].opened - book[0].opened).days / 365.25 == pytest.approx(3.5, abs=0.02)
        assert sum(b.opened < a.closed for a, b in pairwise(book)) > len(book) / 3
        assert book != simulate(2, spec, False, False)

    @pytest.mark.parametrize(("world", "edged"), [("rules", 12), ("noise", 0)])
    def test_half_the_keys_have_the_edge_and_costs_lower_the_rest(self, world, edged):
        shape = {"env": "trading", "world": world, "symbols": 2, "edge": 0.3, "tasks": 8434}
        env, wins = build_config(shape).environment(1), defaultdict(list)
        for task in map(env.task_at, range(8434)):
            wins[str(task.key)].append(env.truth(task.index)["Call"] == "profitable")
        rates = {key: sum(won) / len(won) for key, won in wins.items() if len(won) > 50}
        assert (len(rates), sum(abs(rate - 0.48) > 0.18 for rate in rates.values())) == (24, edged)
        assert 0.465 < sum(rates.values()) / 24 < 0.495
        for key, works in env.true_rules():
            if abs(rates[str(key)] - 0.48) > 0.18:
                assert (works["Call"] == "profitable") == (rates[str(key)] > 0.5)
