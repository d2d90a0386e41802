import math
from types import SimpleNamespace

import pytest

from fieldlift.config.loading import build_config
from fieldlift.models.encoding import Encoder
from fieldlift.models.scripted import WordTokenizer
from fieldlift.parity.compare import Comparer, Scorer
from fieldlift.parity.tolerance import TOLERANCES
from fieldlift.records import Prompt, Request

ACTIONS = tuple(f"{verb} {thing}" for verb in ("take", "open") for thing in ("box", "tin"))


@pytest.mark.parametrize(("commands", "terms"), [(False, 1), (True, 2)])
def test_a_commands_gap_allows_for_the_branches_that_its_score_sums(commands, terms):
    encoder, request = Encoder(WordTokenizer(), 100), Request(Prompt.of("", "Go."), 1, 0, 0, choices=ACTIONS)
    encoded = encoder.encode(request)
    recorded = encoded.call(encoded.trie.scores([[math.log(0.4), math.log(0.6)]] * 3))
    scorer = Scorer(encoder, SimpleNamespace(score_one=lambda query: [0.0, 0.0]), TOLERANCES["bfloat16"])
    comparer = Comparer(build_config({}), encoder, scorer, commands)
    comparer.compare(request, recorded, True)
    assert comparer.check.max_logprob_gap == pytest.approx(math.log(0.25 / 0.16) / math.sqrt(terms))
