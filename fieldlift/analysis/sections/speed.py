"""How fast the run was."""

from fieldlift.analysis.document import Block, Heading
from fieldlift.analysis.sections.base import Section
from fieldlift.models.speed import Speed


class Throughput(Section[dict[str, float]]):
    name, tables = "speed", ()

    def compute(self) -> dict[str, float]:
        total = Speed.total(launch.speed for launch in self.run.manifest.launches)
        speed = {"decisions": total.decisions, "seconds": total.seconds, **total.rates()}
        if self.run.manifest.config.exact:
            speed["close_draw_rate"] = total.close_draws / max(1, total.decisions)
            speed["unseen_prompt_rate"] = total.unseen_prompts / max(1, total.decisions)
            speed["exact_seconds"] = total.exact_seconds
        checks = list(self.run.status.parity.arms.values()) if self.run.status.parity else []
        # The reference scores generated text in one pass instead of generating it, so its time is no guide.
        if checks and not any(c.verdict == "failed" or c.has_generated_text for c in checks):
            seconds = sum(check.reference_seconds for check in checks)
            # A prompt that the reference had already scored took no time, so it is left out.
            if decisions := sum(c.reference_decisions if c.logs else c.decisions for c in checks):
                speed["reference_decisions_per_second"] = decisions / seconds
        return {name: float(value) for name, value in speed.items()}

    def blocks(self) -> list[Block]:
        text = (
            "The run made {decisions_per_second:,.1f} decisions per second, with a mean batch size of "
            "{mean_batch_size:,.1f}. The cache answered {prompt_cache_hit_rate:.0%} of prompts, and held "
            "{prefix_cache_hit_rate:.0%} of the tokens in the other prompts."
        ).format_map(self.data)
        if reference := self.data.get("reference_decisions_per_second"):
            ratio = self.data["decisions_per_second"] / reference
            text += f" The speed is {ratio:.1f}x the sequential reference's {reference:,.1f} per second."
        if "exact_seconds" in self.data:
            text += (
                " With --exact, the reference decided {close_draw_rate:.0%} of the draws because they were "
                "close, and {unseen_prompt_rate:.0%} because the engine had not seen their prompts. That "
                "took {exact_seconds:,.0f} of the run's {seconds:,.0f} seconds."
            ).format_map(self.data)
        return [Heading("Speed"), text]
