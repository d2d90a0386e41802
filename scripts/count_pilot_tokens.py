"""Count the tokens that a pilot-sized run would send to its engine, to estimate its GPU time.

    python scripts/count_pilot_tokens.py [TOKENIZER]

The decisions are made by scripted:follower, which is not a language model.
"""

import sys
from statistics import fmean

from fieldlift.config.config import LOOKUP_AGENT, Config
from fieldlift.models.registry import load_tokenizer
from fieldlift.models.scripted import END
from fieldlift.records import Prompt
from fieldlift.runner.worker import Start, work


def main(name):
    tokenizer = load_tokenizer(Config(model=name))

    def length(prompt):
        system, user, reply = (part.partition("|>\n")[2] for part in prompt.split(END))
        return len(tokenizer.encode(tokenizer.chat(Prompt.of(system, user)) + reply))

    for arms in ("empty,growing", "empty,growing,controls"):
        config = Config(model=LOOKUP_AGENT, arms=arms)
        rounds = work(config, [Start(id) for id in config.streams], {})
        prompts = [
            call.prompt for round in rounds for _, played in round.played for call in played.calls.calls
        ]
        lengths = [length(prompt) for prompt in set(prompts)]
        print(
            f"{arms}: {len(prompts):,} decisions, {len(lengths):,} distinct prompts of {fmean(lengths):.0f} "
            f"tokens on average, {sum(lengths):,} tokens"
        )


if __name__ == "__main__":
    main(sys.argv[1] if sys.argv[1:] else "HuggingFaceTB/SmolLM2-135M-Instruct")
