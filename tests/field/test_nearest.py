from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fieldlift.field.nearest import NearestRetriever
from fieldlift.records import MemoryEvent

values = st.sampled_from(["red", "red box", "box red", "blue box", "jar", "a red jar box", "?", ""])
keys = st.fixed_dictionaries({"thing": values, "place": values})


def holding(*keys, ignored=None):
    retriever = NearestRetriever(ignored)
    for number, key in enumerate(keys):
        retriever.apply(MemoryEvent("add", f"d{number}", key, f"note {number}"))
    return retriever


def ids(deposits):
    return [deposit.id for deposit in deposits]


@given(st.lists(keys, max_size=20), keys, st.integers(1, 4))
def test_retrieval_agrees_with_a_scan_in_exact_fractions(stored, key, k):
    def rank(number):
        pairs = [(set(key[axis].split(" ")), set(stored[number][axis].split(" "))) for axis in key]
        return sum(Fraction(len(a & b), len(a | b)) for a, b in pairs), stored[number] == key, number

    best = sorted(range(len(stored)), key=rank, reverse=True)[:k]
    assert ids(holding(*stored).retrieve(key, k)) == [f"d{number}" for number in best]


def test_keys_that_cannot_rank_are_not_compared(monkeypatch):
    retriever = holding(*({"q": f"question {number}"} for number in range(1_000)))
    compared, similarity = [], retriever.similarity
    monkeypatch.setattr(retriever, "similarity", lambda *keys: compared.append(keys) or similarity(*keys))
    assert ids(retriever.retrieve({"q": "question 7"}, 1)) == ["d7"]
    assert len(compared) == 1


def test_a_task_that_shares_no_word_gets_the_newest_deposits():
    assert ids(holding({"q": "one"}, {"q": "two"}, {"q": "three"}).retrieve({"q": "?"}, 2)) == ["d2", "d1"]


@pytest.mark.parametrize(
    ("close", "far", "asked"),
    [
        ("How many APPLES are left?", "How many pears?", "apples: how many?"),
        ("还剩几个苹果", "今天天气好", "苹果多少钱"),
    ],
)
def test_words_match_whatever_their_case_punctuation_or_script(close, far, asked):
    assert ids(holding({"q": close}, {"q": far}).retrieve({"q": asked}, 1)) == ["d0"]


def test_a_dropped_axis_does_not_count():
    stored = [{"thing": "jar", "place": "red box"}, {"thing": "red box", "place": "jar"}]
    key = {"thing": "jar", "place": "jar"}
    assert ids(holding(*stored, ignored="place").retrieve(key, 1)) == ["d0"]
    assert ids(holding(*stored, ignored="thing").retrieve(key, 1)) == ["d1"]


def test_a_retired_deposit_is_not_retrieved():
    retriever = holding({"q": "jar"}, {"q": "box"})
    retriever.apply(MemoryEvent("retire", "d0"))
    assert ids(retriever.retrieve({"q": "jar"}, 2)) == ["d1"]
