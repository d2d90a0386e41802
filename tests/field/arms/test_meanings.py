"""Every arm can say what it is, to a reader who has never seen fieldlift."""

import re

import pytest

from fieldlift.field.arms.arm import Arm, parse_arm
from fieldlift.field.arms.kinds import ALL_CONTROLS, KINDS, PLUGIN
from fieldlift.field.arms.parameters import CHOICES, PARAMETERS

JARGON = re.compile(r"\b(slot|deposit|field|key|arm|gate|stream|trajectory)s?\b", re.IGNORECASE)


def test_every_kind_has_one_short_plain_sentence_of_its_own():
    meanings = [kind.meaning for kind in (*KINDS.values(), PLUGIN)]
    assert len(set(meanings)) == len(meanings)
    for meaning in meanings:
        assert re.fullmatch(r"[A-Z][^.]+\.", meaning)
        assert len(meaning.split()) <= 14, meaning
        assert not JARGON.search(meaning), meaning


@pytest.mark.parametrize("control", ALL_CONTROLS)
def test_a_control_names_its_source(control):
    assert " growing" in parse_arm(control).meaning
    assert " recent+tokens=50" in parse_arm(f"{control}@recent+tokens=50").meaning


def test_parameters_are_described():
    assert parse_arm("growing+gate=off+k=4").meaning == (
        f"{KINDS['growing'].meaning} This variant looks up at most 4 at a time; learns from failures too."
    )


def test_every_value_of_every_parameter_has_words_of_its_own():
    words = ["2", "off", "success", "strict", "nearest", "semantic", "empty", "usual", "far", "near"]
    meanings = []
    for name, parse in PARAMETERS.items():
        for word in CHOICES[name][1:] if name in CHOICES else words:
            try:
                value = parse(word)
            except ValueError:
                continue
            meanings.append(Arm("growing", {name: value}).meaning)
    assert len(set(meanings)) == len(meanings) > len(PARAMETERS)


def test_a_plug_in_is_described_without_its_code_and_its_parameters_are_not_interpreted():
    arm = parse_arm("plugin.not-here+k=3+depth=two")
    assert arm.meaning == f"{PLUGIN.meaning} This variant has k=3, depth=two."
