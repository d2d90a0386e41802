from hypothesis import given, settings
from hypothesis import strategies as st

from fieldlift.deposits.shortening import shorten, was_shortened


def words(text):
    return len(text.split())


@settings(max_examples=40)
@given(st.lists(st.integers(1, 200), min_size=1, max_size=30), st.integers(20, 1500))
def test_a_text_fits_its_limit_keeps_its_ends_and_is_marked_only_if_it_was_cut(lengths, limit):
    passages = ["Goal.", *("word " * length + "end." for length in lengths), "It failed."]
    text = shorten(passages, limit, words)
    assert words(text) <= limit
    assert (text[:5], text[-10:]) == ("Goal.", "It failed.")
    assert was_shortened(text) == (text != " ".join(passages)) == (words(" ".join(passages)) > limit)


def test_long_thoughts_are_cut_before_any_action_is():
    actions = [f"Action: open drawer {number}." for number in range(10)]
    text = shorten([part for action in actions for part in ("so " * 500, action)], 800, words)
    assert all(action in text for action in actions)
    assert 780 <= words(text) <= 800
