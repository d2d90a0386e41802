"""The counters that a worker keeps to measure its speed."""

from collections.abc import Iterable, Sequence
from dataclasses import astuple, dataclass


@dataclass
class Speed:
    seconds: float = 0.0  # from the moment the engine is ready until the last episode
    decisions: int = 0  # the agent's requests that were answered
    prompts: int = 0  # the forward passes and generations that all requests needed
    prompts_sent: int = 0  # the prompts that were not in the prompt cache
    engine_calls: float = 0  # A prompt that joins others in flight counts as its share of one call.
    tokens_sent: int = 0
    tokens_reused: int = 0  # the tokens sent that the engine found in its prefix cache
    close_draws: int = 0  # With --exact, the reference makes the decisions that are inside the margin,
    unseen_prompts: int = 0  # and those whose prompts the engine never saw.
    exact_seconds: float = 0.0  # the part of `seconds` that this added, with the start of the reference

    @classmethod
    def total(cls, speeds: Iterable["Speed"]) -> "Speed":
        return cls(*map(sum, zip(*map(astuple, speeds), strict=True)))

    def count_sent(self, lengths: Sequence[int], in_flight: int) -> None:
        """Count new prompts of these lengths, which are among the `in_flight` that the engine now has."""
        self.engine_calls += len(lengths) / in_flight
        self.prompts_sent += len(lengths)
        self.tokens_sent += sum(lengths)

    def rates(self) -> dict[str, float]:
        fractions = {
            "decisions_per_second": (self.decisions, self.seconds),
            "mean_batch_size": (self.prompts_sent, self.engine_calls),
            "prompt_cache_hit_rate": (self.prompts - self.prompts_sent, self.prompts),
            "prefix_cache_hit_rate": (self.tokens_reused, self.tokens_sent),
        }
        return {name: part / whole if whole else 0.0 for name, (part, whole) in fractions.items()}
