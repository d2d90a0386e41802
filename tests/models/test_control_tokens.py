"""A chat's control token in a user's text is ordinary text."""

import pytest
from tokenizers import AddedToken, Tokenizer, decoders, pre_tokenizers
from tokenizers.models import BPE

from fieldlift.models.encoding import Encoder
from tests.helpers import cli, lines

TOKENS = ("<|end|>", "<|reply|>", "stop at <|end|> or <|user|>")


@pytest.mark.usefixtures("no_figures")
@pytest.mark.parametrize("agent", ["step", "react"])
def test_scripted_agents_can_ask_and_answer_with_one(tmp_path, agent):
    rows = "".join(f"What follows {token} in row {row}?,{token}\n" for row, token in enumerate(TOKENS))
    (tmp_path / "tokens.csv").write_text(f"question,answer\n{rows}")
    flags = ("--env", "qa", "--dataset", tmp_path / "tokens.csv", "--seeds", 1, "--agent", agent)
    for model in ("expert", "random"):
        assert cli("run", *flags, "--model", f"scripted:{model}", "--out", tmp_path / model).code == 0
    episodes = lines(tmp_path / "expert/episodes/empty/seed-1.jsonl")
    assert {(e["steps"][0]["action"], e["success"]) for e in episodes} == {(token, True) for token in TOKENS}


class SentencePiece:
    """A tokenizer that adds a space at the start of a text, as those of Phi-3 and Llama 2 do."""

    control_tokens = ("<|end|>",)

    def __init__(self):
        self._backend = Tokenizer(BPE({letter: id for id, letter in enumerate("▁\n<|>adenst")}, []))
        self._backend.pre_tokenizer = pre_tokenizers.Metaspace(prepend_scheme="first")
        self._backend.decoder = decoders.Metaspace(prepend_scheme="first")
        self._backend.add_special_tokens([AddedToken("<|end|>", normalized=False)])

    def encode(self, text):
        return tuple(self._backend.encode(text).ids)

    def decode(self, ids):
        return self._backend.decode(list(ids), skip_special_tokens=True)


def test_a_tokenizer_that_adds_a_space_reads_the_token_as_it_was_typed():
    tokenizer = SentencePiece()
    text = "send <|end|> and <|end|>"
    assert tokenizer.decode(Encoder(tokenizer, 100).plain_ids(text)) == text
