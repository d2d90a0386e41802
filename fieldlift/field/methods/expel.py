"""A method in the style of ExpeL: rules that are kept by vote, shown with similar successful episodes."""

import re
from functools import partial

from fieldlift.field.limits import EXPEL
from fieldlift.field.methods import formats
from fieldlift.field.methods.examples import example_tokens, examples_and_rules
from fieldlift.field.methods.prompting import render_prompt
from fieldlift.field.methods.replies import DECORATION, NO_RULES
from fieldlift.field.methods.workspace import Workspace
from fieldlift.records import Deposit, Experience, Task

INITIAL_VOTES = 2
VOTE_CHANGES = {"AGREE": 1, "EDIT": 1, "REMOVE": -1}
MAX_OPERATIONS = 4
OPERATION = re.compile(
    rf"{DECORATION}(ADD|AGREE|EDIT|REMOVE)\b[ #]*(\d{{0,4}})[*_`]*\s*(?::[*_`]*(.*)|\.?)$", re.I
)

Operation = tuple[str, int, str]  # the verb, the rule's position in the list, and any text


class ExpeL:
    def recall(self, task: Task, field: Workspace) -> list[Deposit]:
        similar = field.nearest(count=field.k, kind="success")
        return examples_and_rules(field, EXPEL, similar, _rules_by_votes(field))

    async def settle(self, experience: Experience, field: Workspace) -> None:
        outcome, opposite = ("success", "failure") if experience.success else ("failure", "success")
        similar = field.nearest(kind=opposite) or field.nearest(kind=outcome)
        # Only the writer ever reads a failure, so that need not fit the slot.
        tokens = example_tokens(field, EXPEL) if experience.success else None
        field.add(field.transcript(experience, tokens), kind=outcome)
        rules = _rules_by_votes(field)
        listed = "\n".join(f"{number}. {rule.text}" for number, rule in enumerate(rules, 1)) or NO_RULES
        prompt = render_prompt(field, "expel", trajectories=[*similar, experience], rules=listed)
        regex = _operations_regex(len(rules), field)
        for operation in (
            await field.write(prompt, partial(_parse_operations, rules=rules), regex=regex) or []
        ):
            _apply(operation, rules, field)
        for rule in _rules_by_votes(field)[EXPEL.rules :]:
            field.retire(rule)


def _rules_by_votes(field: Workspace) -> list[Deposit]:
    """Return the rules with the most votes first. A tie goes to the newer rule."""
    return sorted(field.deposits(kind="rule"), key=_votes)[::-1]


def _votes(rule: Deposit) -> int:
    return int(rule.data.get("votes", INITIAL_VOTES))


def _apply(operation: Operation, rules: list[Deposit], field: Workspace) -> None:
    verb, position, text = operation
    if verb == "ADD":
        field.add(text, kind="rule", votes=INITIAL_VOTES)
    elif (votes := _votes(rules[position]) + VOTE_CHANGES[verb]) > 0:
        field.revise(rules[position], text if verb == "EDIT" else None, votes=votes)
    else:
        field.retire(rules[position])


def _operations_regex(rules: int, field: Workspace) -> str:
    """Allow only the numbers of existing rules. While there is no rule, the writer must add one."""
    lesson, number = formats.lesson(field.actions), formats.one_of(range(1, rules + 1))
    if not rules:
        return formats.repeated(f"ADD: {lesson}", MAX_OPERATIONS)
    return "NONE|" + formats.repeated(
        f"(ADD|EDIT {number}): {lesson}|(AGREE|REMOVE) {number}", MAX_OPERATIONS
    )


def _parse_operations(reply: str, rules: list[Deposit]) -> list[Operation]:
    """Read at most one operation for each rule. Adding an existing rule counts as agreeing with it."""
    positions = {rule.text: position for position, rule in enumerate(rules)}
    found: dict[int | str, Operation] = {}
    for match in filter(None, map(OPERATION.match, reply.splitlines())):
        verb, position, text = match[1].upper(), int(match[2] or 0) - 1, (match[3] or "").strip()
        if verb == "ADD" and text in positions:
            verb, position = "AGREE", positions[text]
        if (text or verb in ("AGREE", "REMOVE")) and (verb == "ADD" or 0 <= position < len(rules)):
            found.setdefault(text if verb == "ADD" else position, (verb, position, text))
    if not (found or re.match(r"\W*NONE\b", reply, re.IGNORECASE)):
        raise ValueError("it holds no operation that can be carried out")
    return list(found.values())[:MAX_OPERATIONS]
