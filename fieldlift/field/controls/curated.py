"""An oracle control. It reads the world's true rules, which no agent could do."""

from fieldlift.deposits.synthesis import rule
from fieldlift.envs.world import World
from fieldlift.field.controls.control import ControlContext
from fieldlift.records import Deposit, Recall


def true_field(env: World, index: int = 0) -> list[Deposit]:
    """Return a rule for each key, commonest first. The rules ignore buildings that are exceptions."""
    return [rule(number, *entry) for number, entry in enumerate(env.true_rules(index))]


def curated(context: ControlContext) -> Recall:
    rules = true_field(context.env, context.task.index)
    return context.fill(deposit for deposit in rules if deposit.key == context.task.key)
