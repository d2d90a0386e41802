"""Fill in a built-in method's prompt, so that it always fits the writer's context."""

import re
from collections.abc import Mapping, Sequence

from fieldlift.deposits.shortening import shorten
from fieldlift.deposits.synthesis import transcript_passages
from fieldlift.field.limits import SHORTEST_EPISODE
from fieldlift.field.methods.workspace import Workspace, spec_of
from fieldlift.records import Deposit, Experience

Episodes = Sequence[Experience | Deposit]


def render_prompt(workspace: Workspace, name: str, **values: str | Episodes) -> str:
    """Episodes get a line each, and equal shares of the room that the rest of the prompt leaves."""
    spec = spec_of(workspace)
    template = spec.writer.prompts[name]
    limit = spec.writer.prompt_tokens
    texts = {slot: value for slot, value in values.items() if isinstance(value, str)}
    texts["instructions"] = workspace.instructions
    episodes = {slot: value for slot, value in values.items() if not isinstance(value, str)}

    share = None
    if limit and episodes:
        room = limit - spec.count("".join(_filled(template, texts)))
        share = max(room // sum(map(len, episodes.values())) - 1, SHORTEST_EPISODE)
    for slot, listed in episodes.items():
        texts[slot] = "\n".join(shorten(_passages(each), share, spec.count) for each in listed)
    return shorten(_filled(template, texts), limit, spec.count, between="")


def _filled(template: str, texts: Mapping[str, str]) -> list[str]:
    """Return the prompt's passages. Other braces are kept, because a custom prompt may hold JSON."""
    parts = re.split(r"(\{\w+\})", template)
    return [texts.get(part[1:-1], part) if number % 2 else part for number, part in enumerate(parts)]


def _passages(episode: Experience | Deposit) -> list[str]:
    return transcript_passages(episode) if isinstance(episode, Experience) else [episode.text]
