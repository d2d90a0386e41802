"""Scripted agents follow fixed rules. They are not language models, but they too see only the prompt."""

import json
import re
from collections.abc import Sequence
from functools import lru_cache, reduce
from operator import iadd

from fieldlift.config.model_settings import SCRIPTED
from fieldlift.errors import InputError, unknown
from fieldlift.models.backend import Backend
from fieldlift.models.base import Engine, Generated, GenerationRequest, Query, Tokenizer, TokenScore
from fieldlift.models.encoding import Encoder
from fieldlift.models.reasoner import possible_ways
from fieldlift.models.scripted_calls import follow_notes, or_required_call, reply_with
from fieldlift.models.tools.described import END_OF_RESULT, HOW_TO_CALL, Described
from fieldlift.records import Prompt, Tokens
from fieldlift.seeding import Draws
from fieldlift.settings import flag_name

END = "<|end|>"
OPENINGS = {"user": "<|user|>", "assistant": "<|reply|>"}
WORD = r" ?\w{1,400}"  # A longer word's id could have more digits than Python will print.
RULED_OUT = -100.0
NOTE = re.compile(r"^\[.*", re.MULTILINE)
CLAIM = re.compile(r"\b(?!says:)\w+: ((?:(?!\)\.)[^:\n])*?[^)])\.(?= |$|<)", re.MULTILINE)
ENTRY = re.compile(r"^Entry (\d+) - task (\d+) \((.*)\) won\.", re.MULTILINE)
ADVICE = re.compile(rf'\nAdvice: (".*")(?:{END_OF_RESULT})?{re.escape(END)}\n<\|reply\|>\n.*\Z')
NOTED_ANSWER = re.compile(r".*Answer: (.*?)\.(?= |$|<)")


def with_advice(message: str, action: str) -> str:
    return f"{message}\nAdvice: {json.dumps(action)}"


class WordTokenizer:
    """A token is a word or a symbol. Its bytes, read as an integer, are its id, so there is no vocabulary."""

    control_tokens: Sequence[str] = ("<|system|>", "<|user|>", "<|reply|>", END)
    template = None
    tool_format = Described()

    def __init__(self) -> None:
        self._token = re.compile("|".join([WORD, *map(re.escape, self.control_tokens), "."]), re.DOTALL)
        self._line = lru_cache(maxsize=8192)(self._encode_line)  # No token spans two lines.
        self.stop_ids = self.action_ends = self.encode(END)

    def chat(self, prompt: Prompt) -> str:
        turns = "".join(f"{OPENINGS[turn.role]}\n{turn.content}{END}\n" for turn in prompt.turns)
        return f"<|system|>\n{prompt.system}{END}\n{turns}<|reply|>\n"

    def encode(self, text: str) -> Tokens:
        return tuple(reduce(iadd, map(self._line, text.splitlines(keepends=True)), list[int]()))

    def _encode_line(self, text: str) -> Tokens:
        return tuple(map(int.from_bytes, map(str.encode, self._token.findall(text))))

    def decode(self, ids: Tokens) -> str:
        return b"".join(map(_bytes_of, ids)).decode()


@lru_cache(maxsize=2**16)
def _bytes_of(token: int) -> bytes:
    return token.to_bytes((token.bit_length() + 7) // 8 or 1)


# An agent returns the available actions that it prefers. The runner then draws one of them at random.
def random_agent(prompt: str, choices: list[str]) -> list[str]:
    return choices


def blind_agent(prompt: str, choices: list[str]) -> list[str]:
    """Follow the signs, and ignore the notes."""
    without_notes = NOTE.sub("", prompt)
    return [choice for choice in choices if f"sign says: use the {choice}." in without_notes] or choices


def follower_agent(prompt: str, choices: list[str]) -> list[str]:
    """Obey the first note that names an available action. Otherwise act blind, but skip actions to avoid.

    Before it acts, the agent reads each available entry that the index lists as a win with this task's key.
    """
    job = "".join(re.findall(r"^(?:Job|Trade): .*", prompt, re.MULTILINE))
    for number, task, key in ENTRY.findall(prompt):
        unread = f"] Task {task}." not in prompt and all(value in job for value in key.split(", "))
        if unread and (reads := [choice for choice in choices if choice in ("read", f"read {number}")]):
            return reads
    choices = [choice for choice in choices if choice != "read"] or choices
    for claim in CLAIM.findall("\n".join(note.partition("] ")[2] for note in NOTE.findall(prompt))):
        if leading := _leading_to(claim, choices):
            return leading
    avoided = {choice for listed in re.findall(r"Avoid ([\w, ]+)\.", prompt) for choice in listed.split(", ")}
    return blind_agent(prompt, [choice for choice in choices if choice not in avoided] or choices)


def reasoner_agent(prompt: str, choices: list[str]) -> list[str]:
    """Act blind among the ways that the notes leave possible. Outside the traits world, follow the notes."""
    possible = possible_ways(NOTE.sub("", prompt), NOTE.findall(prompt), choices)
    return follower_agent(prompt, choices) if possible is None else blind_agent(prompt, possible)


def _leading_to(action: str, choices: list[str]) -> list[str]:
    """If an action has several tokens, a choice may be only its start, up to the token being scored."""
    whole = action + END
    begun = (text for text in choices if whole.startswith(text))
    matches = [text for text in begun if not re.fullmatch(r"\w\w", whole[len(text) - 1 : len(text) + 1])]
    return [max(matches, key=len)] if matches else []


def _advice(prompt: str) -> str | None:
    """The runner advises the expert, and the random agent where it must be uniform over long actions."""
    match = ADVICE.match(prompt, max(0, prompt.rfind("\nAdvice: ")))
    return json.loads(match[1]) if match else None


AGENTS = {
    "expert": random_agent,
    "random": random_agent,
    "blind": blind_agent,
    "idle": blind_agent,  # It runs only among tools, where an agent with no notes or advice makes no call.
    "follower": follower_agent,
    "reasoner": reasoner_agent,
}
MEANINGS = {
    "expert": "Plays the environment's own solution, which shows the most that can be won.",
    "random": "Acts at random, which shows what chance wins.",
    "blind": "Ignores its notes, so its lift is zero.",
    "idle": "Calls no tool, which shows what doing nothing wins where there are tools.",
    "follower": "Does what its notes say.",
    "reasoner": "Infers rules from its notes with --world traits, and otherwise follows them.",
}


class ScriptedEngine(Engine):
    def __init__(self, kind: str, tokenizer: Tokenizer) -> None:
        self._agent, self._tokenizer = AGENTS[kind], tokenizer
        self._plain_ids = Encoder(tokenizer, context=0).plain_ids
        self._takes_advice = self._agent is random_agent
        # A step with many long actions sends a query for each branch, and they differ only in the reply.
        self._reply_token = tokenizer.encode("<|reply|>")[0]
        self._decode_chat = lru_cache(maxsize=1)(tokenizer.decode)

    def score(self, queries: Sequence[Query]) -> list[Sequence[float]]:
        answers: list[Sequence[float]] = []
        for query in queries:
            reply = len(query.ids) - query.ids[::-1].index(self._reply_token)
            prompt = self._decode_chat(query.ids[:reply]) + self._tokenizer.decode(query.ids[reply:])
            stem = prompt.rpartition("<|reply|>\n")[2].partition(":")[2]
            choices = [(stem + self._tokenizer.decode((token,))).strip() for token in query.candidates]
            preferred = self._agent(prompt, choices)
            answers.append([0.0 if choice in preferred else RULED_OUT for choice in choices])
        return answers

    def generate(self, requests: Sequence[GenerationRequest]) -> list[Generated]:
        replies = []
        for request in requests:
            text = self._reply(self._tokenizer.decode(request.ids), request.seed)
            reply = self._plain_ids(text) + self._tokenizer.stop_ids
            tokens = reply[: request.max_new_tokens]
            replies.append(Generated(tokens, (0.0,) * len(tokens)))
        return replies

    def _reply(self, prompt: str, seed: int) -> str:
        advice = _advice(prompt) if self._takes_advice else None
        if f"{HOW_TO_CALL}{END}" in prompt:
            return or_required_call(self._reply_among_tools(prompt, advice), prompt)
        if advice is not None:
            label = "Answer:" if prompt.endswith("\n") else ""
            return f"{label}\n{advice}" if "\n" in advice else f"{label} {advice}"
        listed = re.findall(r"^(?:Ways|Calls|Intents|Actions): (.+)\.(?=$|<)", prompt, re.MULTILINE)
        if not listed and '"Answer: "' in prompt:
            notes = self._notes(prompt)
            return next((f"Answer: {found[1]}" for note in notes if (found := NOTED_ANSWER.match(note))), "")
        choices = listed[-1].split(", ") if listed else ["pass"]
        return f" {Draws(seed).pick(self._agent(prompt, choices))}."

    def _reply_among_tools(self, prompt: str, advice: str | None) -> str:
        if advice is not None:
            return reply_with(advice)
        opening, *replies = prompt.split(f"{END}\n{OPENINGS['assistant']}\n")
        return follow_notes(self._notes(opening), step=len(replies) - 1)

    def _notes(self, prompt: str) -> list[str]:
        return NOTE.findall(prompt) if self._agent in (follower_agent, reasoner_agent) else []

    def score_one(self, query: Query) -> Sequence[float]:
        return self.score([query])[0]

    def follow(self, request: GenerationRequest, tokens: Tokens) -> list[TokenScore]:
        best = self.generate([request])[0].tokens + self._tokenizer.stop_ids * len(tokens)
        return [TokenScore(0.0 if a == b else RULED_OUT, b, 0.0) for a, b in zip(tokens, best, strict=False)]


class ScriptedBackend(Backend):
    label = reference_label = "scripted"

    def check_settings(self) -> None:
        config = self.config
        if not config.scripted:
            raise InputError("The scripted engine needs a scripted model, such as --model scripted:follower.")
        if config.model.removeprefix(SCRIPTED) not in AGENTS:
            raise unknown("model", config.model, [SCRIPTED + kind for kind in AGENTS])
        usual = ("auto", "scripted", "cpu", "float32")
        given = [name for name in ("engine", "device", "dtype") if getattr(config, name) not in usual]
        given += config.changed("vllm", "adapter", "thinking", "template_date", "tool_format")
        if given:
            raise InputError(
                f"{config.model} is not a language model. Drop {', '.join(map(flag_name, given))}."
            )

    def load_tokenizer(self, plain: bool = False) -> Tokenizer:
        return WordTokenizer()

    def load_engine(self, tokenizer: Tokenizer) -> ScriptedEngine:
        return ScriptedEngine(self.config.model.removeprefix(SCRIPTED), tokenizer)

    load_reference = load_engine
