"""A method in the style of ReasoningBank: it recalls a few lessons from the most similar past task."""

from fieldlift.deposits.synthesis import header
from fieldlift.field.methods import formats
from fieldlift.field.methods.prompting import render_prompt
from fieldlift.field.methods.replies import as_sentence, parse_items
from fieldlift.field.methods.workspace import Workspace, fit_chosen
from fieldlift.records import Deposit, Experience, Task

MAX_ITEMS = 3
PARTS = ("title", "when", "content")


class ReasoningBank:
    def recall(self, task: Task, field: Workspace) -> list[Deposit]:
        nearest = field.nearest(kind="item")
        if not nearest:
            return []
        return fit_chosen(field, field.deposits(kind="item", task=nearest[0].data.get("task", "")))

    async def settle(self, experience: Experience, field: Workspace) -> None:
        for item in list(dict.fromkeys(await self.condense(experience, field)))[:MAX_ITEMS]:
            field.add(f"{header(experience.task.key)} {item}", kind="item", task=experience.task.id)

    async def condense(self, experience: Experience, field: Workspace) -> list[str]:
        name = "reasoning-bank-success" if experience.success else "reasoning-bank-failure"
        prompt = render_prompt(field, name, trajectory=[experience])
        when = formats.scope(field.actions)
        item = rf" {formats.PHRASE}\nWhen: {when}\nContent: {formats.advice(field.actions)}"
        regex = formats.repeated(item, MAX_ITEMS, r"\n\nTitle:")
        start = "Title:"
        if not field.actions:  # General advice follows from a cause, so the writer works that out first.
            start = "Cause:"
            regex = rf" {formats.SENTENCES}\n\nTitle:{regex}"
        return await field.write(prompt, _parse_lessons, start, regex=regex) or []


def _parse_lessons(reply: str) -> list[str]:
    items = parse_items(reply, (*PARTS, "description"))
    # The paper's own prompt calls the second part a description.
    items = [{"when": item.get("description", ""), **item} for item in items]
    complete = [item for item in items if all(map(item.get, PARTS))]
    if not complete:
        raise ValueError("no item has a title, a when and a content")
    return list(map(_as_note, complete))


def _as_note(item: dict[str, str]) -> str:
    title, content = as_sentence(item["title"]), as_sentence(item["content"])
    return f"{title} {content} (When to use: {item['when'].rstrip('.')}.)"
