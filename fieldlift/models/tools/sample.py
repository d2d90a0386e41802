"""A short chat with tools, for trying out a chat template or a server before a run."""

from fieldlift.records import Json, Message, Prompt, Tool, ToolCall


def _tool(name: str, description: str, **schemas: Json) -> Tool:
    properties = {key: {**schema, "description": f"The {key}."} for key, schema in schemas.items()}
    return Tool(name, description, {"type": "object", "properties": properties, "required": list(schemas)})


TEXT = {"type": "string"}
TOOLS = (
    _tool("send_parcel", "Dispatch it.", code=TEXT, count={"type": "integer"}, urgent={"type": "boolean"}),
    _tool("write_label", "Print stickers.", text=TEXT, labels={"type": "array", "items": TEXT}),
)
CALLS = (
    ToolCall("send_parcel", {"code": "75001", "count": 7, "urgent": False}),
    ToolCall("write_label", {"text": 'Two "lines"\nhere', "labels": ["fragile", "heavy"]}),
)
RESULTS = ("Accepted downstairs.", "Glued properly.")
INSTRUCTIONS = "Behave politely."
REQUEST = "Kindly handle my order."

CHAT = Prompt(
    (
        Message("system", INSTRUCTIONS),
        Message("user", "Good morning."),
        Message("assistant", "Welcome aboard."),
        Message("user", REQUEST),
        Message("assistant", "", CALLS),
        *(Message("tool", result, name=call.name) for call, result in zip(CALLS, RESULTS, strict=True)),
    ),
    TOOLS,
)
