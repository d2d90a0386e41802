"""Make a JSON reply with no model, so that a trial can run code that asks its bridge for one."""

import json
import re
from contextlib import suppress

from fieldlift.json_example import example_of
from fieldlift.records import Prompt


def mock_json(schema_text: str, prompt: Prompt, line: str) -> str:
    """Fill in the schema's fields with `line`. If it names none, copy the prompt's longest JSON example."""
    schema = json.loads(schema_text)
    if schema.get("type") == "object" and "properties" not in schema:
        return _example(prompt.system) or _example(prompt.last) or "{}"
    return json.dumps(example_of(schema, line))


def _example(text: str) -> str:
    found = [""]
    for opening in re.finditer(r'\{\s*"', text):
        with suppress(ValueError):
            found.append(text[opening.start() : json.JSONDecoder().raw_decode(text, opening.start())[1]])
    return max(found, key=len)
