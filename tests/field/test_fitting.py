from hypothesis import given, settings
from hypothesis import strategies as st

from fieldlift.field.matching import MAX_MISSES, TOLERANCE, fill


def words(slot):
    return sum(len(line.split()) for line in slot.lines)


@settings(max_examples=60)
@given(st.lists(st.integers(1, 12), min_size=1, max_size=60), st.integers(1, 150), st.booleans())
def test_a_slot_is_filled_as_if_its_notes_were_tried_one_at_a_time(lengths, target, repeats):
    texts = ["word " * length for length in lengths]
    expected, misses = texts[:1], 0
    for text in texts[1:]:
        fits = len("".join([*expected, text]).split()) <= target + TOLERANCE
        if fits and misses < MAX_MISSES and (repeats or text not in expected):
            expected.append(text)
        else:
            misses += 1
    assert list(fill(((None, text) for text in texts), target, words, repeats=repeats).notes) == expected


def test_a_slot_of_thousands_of_notes_is_matched_with_few_measurements():
    measured = []

    def measure(slot):
        measured.append(slot)
        return words(slot)

    slot = fill(iter(lambda: (None, "a note of five words"), None), 20_003, measure, repeats=True)
    assert words(slot) == 20_005
    assert len(measured) < 40
