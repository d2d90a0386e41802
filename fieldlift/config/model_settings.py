"""The settings that say which model answers, and how it is run."""

from collections.abc import Mapping
from datetime import date
from typing import Any, ClassVar, Literal, Self
from urllib.parse import urlsplit

from pydantic import JsonValue, field_validator, model_validator

from fieldlift.config.secret_settings import SecretSettings
from fieldlift.errors import InputError
from fieldlift.records import Sampler
from fieldlift.settings import ALL_COMMANDS, RUN, RUN_AND_ABLATE, Settings, flag_name, setting

SCRIPTED = "scripted:"
EXPERT, RANDOM = "scripted:expert", "scripted:random"
KEY_VARIABLE = "FIELDLIFT_API_KEY"
# The default --exact-margin is at least twice the largest error that docs/validation.md reports.
EXACT_MARGINS = {"float32": 0.001, "float16": 0.125, "bfloat16": 1.0}
SAMPLER_SETTINGS = ("top_p", "top_k", "presence_penalty")
Device = Literal["auto", "cpu", "cuda", "mps"]
Strictness = Literal["equivalent", "identical"]
TemplateFormat = Literal["qwen-xml", "hermes", "glm", "mistral", "mistral-json", "llama", "tokenizer"]


class InferenceSettings(Settings):
    heading: ClassVar[str] = "Model"

    model: str = setting(
        "auto",
        "The agent's model: a Hugging Face name, a folder, a server's name for it, or a scripted "
        "agent from `fieldlift list agents`.",
        RUN,
        default_help="{}, which is the largest Qwen3.5 that fits a CUDA GPU, or else SmolLM2-135M-Instruct",
        min_length=1,
    )
    revision: str | None = setting(None, "The model's branch, tag or commit on the Hugging Face hub.", RUN)
    adapter: str | None = setting(
        None, "A LoRA adapter, as a Hugging Face name or a folder.", RUN, min_length=1
    )
    adapter_revision: str | None = None
    # The names are in models/registry.py, which this package can't import, so `resolve` checks the value.
    engine: str = setting(
        "auto",
        "What runs the model.",
        default_help="{}, which is server with --base-url, or else vllm if it is usable, or else hf",
    )
    device: Device = setting(
        "auto", "Where the model runs.", ALL_COMMANDS, default_help="{}, which prefers a GPU", binding=False
    )
    dtype: Literal["auto", "float32", "bfloat16", "float16"] = setting(
        "auto",
        "The precision of the weights.",
        default_help="{}, which is 16 bits on CUDA, and elsewhere float32 if the engine can run the "
        "model in it",
    )
    context: int = setting(
        4096,
        "The most tokens in a prompt and its reply together.",
        ALL_COMMANDS,
        default_help="{}; 131072 on CUDA, on a server that lists its context, and for a harness; "
        "otherwise 32768 with --thinking. It is lowered to what the model and the memory allow",
        binding=False,
        ge=1,
    )
    vllm: dict[str, JsonValue] = setting(
        {}, "An argument for vLLM's LLM(), such as gpu_memory_utilization=0.8.", ALL_COMMANDS
    )
    # This is never read from a config file or a run folder.
    trust_remote_code: bool = setting(
        False,
        "Allow a model to run the Python code that comes with it.",
        (*ALL_COMMANDS, "parity"),
        flag="--trust-remote-code",
        binding=False,
    )
    decode: Literal["choose", "generate"] = setting(
        "choose",
        "How the model acts: it scores the offered actions (choose), or writes a reply (generate).",
        default_help="{}; generate for free-form answers, chat endpoints, --thinking and any "
        "--agent but step",
    )
    temperature: float = setting(
        0.3,
        "The sampling temperature. 0 always takes the likeliest choice.",
        default_help="{}; 0 for --agent react on alfworld; the makers' value for a Qwen model with "
        "--thinking",
        ge=0,
    )
    top_p: float | None = setting(
        None,
        "Sample only from the likeliest tokens whose probabilities add up to this.",
        default_help="off; the makers' value for a Qwen model with --thinking",
        gt=0,
        le=1,
    )
    top_k: int | None = setting(
        None,
        "Sample only from this many of the likeliest tokens.",
        default_help="off; the makers' value for a Qwen model with --thinking",
        ge=1,
        le=10**6,
    )
    presence_penalty: float | None = setting(
        None,
        "Lower the score of each token that a reply has already used by this much.",
        default_help="off; the makers' value for Qwen3.5 with --thinking",
        ge=-2,
        le=2,
    )
    max_new_tokens: int = setting(
        16,
        "The most tokens in the agent's reply.",
        default_help="{}; a share of --context wherever the model may reason, answer freely or call "
        "tools; at least 1024 on a chat endpoint",
        ge=1,
    )
    thinking: bool = setting(False, "Let the model think before it answers.")
    template_date: str | None = setting(
        None,
        "The date for a chat template that prints one.",
        RUN,
        default_help="2026-01-01 for such a template",
        metavar="YYYY-MM-DD",
    )
    tool_format: Literal["auto", "prompt", TemplateFormat, "server", "server-single"] = setting(
        "auto",
        "How tool calls are written. With prompt, the tools are described in plain text.",
        RUN,
        default_help="{}, which tries the model's template or server",
    )
    parity: Strictness = setting(
        "equivalent",
        "How closely the run must agree with a plain replay before it is reported: apart from "
        "near-ties (equivalent), or in every action (identical).",
        binding=False,
    )
    exact: bool = setting(
        False, "Let the reference model decide close draws, so that parity is identical in 16 bits."
    )
    exact_margin: float | None = setting(
        None,
        "With --exact, a draw counts as close if it is won by less than this.",
        default_help="0.001 in float32, 0.125 in float16 and 1 in bfloat16",
        gt=0,
    )
    early_parity: bool | None = setting(
        None,
        "Check parity on the first 20 tasks before playing the rest.",
        ALL_COMMANDS,
        default_help="on if at least 3,000 episodes are left to play",
        binding=False,
    )

    @field_validator("template_date", mode="before")
    @classmethod
    def _iso_date(cls, day: Any) -> str | None:
        """TOML reads a date without quotes as a date, and one with quotes as text."""
        try:
            return None if day is None else date.fromisoformat(str(day).strip()).isoformat()
        except ValueError:
            raise ValueError("write the date as YYYY-MM-DD") from None


class ServerSettings(Settings):
    heading: ClassVar[str] = "Server"

    base_url: str | None = setting(
        None,
        f"The address of an OpenAI-compatible server. Its key goes in the variable {KEY_VARIABLE}.",
        RUN_AND_ABLATE,
        binding=False,
    )
    server_api: Literal["auto", "tokens", "chat"] = setting(
        "auto",
        "Whether to send the server token ids (tokens) or messages (chat). Only tokens allows "
        "--decode choose and parity.",
        RUN,
        default_help="{}, which uses tokens if it can",
    )
    tokenizer: str | None = setting(
        None,
        "The served model's tokenizer, as a Hugging Face name or a folder.",
        RUN,
        default_help="that of --weights or --model, if it can be found",
        min_length=1,
    )
    tokenizer_revision: str | None = None
    weights: str | None = setting(
        None,
        "A copy of the served model, so that parity can be checked. It needs --dtype.",
        RUN,
        metavar="MODEL",
        binding=False,
        min_length=1,
    )
    request: dict[str, JsonValue] = setting(
        {}, "A field to send in each request. The value null leaves it out.", RUN_AND_ABLATE
    )
    # The fields that a chat endpoint refused or ignored when the run began, and that are therefore not sent.
    dropped_fields: list[Literal["seed", "temperature", "max_completion_tokens"]] | None = None
    # The names that the server's answers gave when the run began. An answer with other names stops the run.
    served_model: str | None = setting(None, binding=False)
    served_provider: str | None = setting(None, binding=False)
    concurrency: int = setting(
        16, "The most requests that are sent at a time.", RUN_AND_ABLATE, binding=False, ge=1, le=1024
    )
    retries: int | None = setting(
        None,
        "How often a failed request is tried again.",
        RUN_AND_ABLATE,
        default_help="for 30 minutes",
        binding=False,
        ge=0,
        le=1000,
    )

    @field_validator("base_url")
    @classmethod
    def _check_base_url(cls, url: str | None) -> str | None:
        """The errors never quote the address, because it may hold a key."""
        if url is None:
            return None
        if set(url) & set("@?#"):
            raise InputError(
                f"--base-url is written to the run folder, so it may hold no password and no query. Put the "
                f"key in the environment variable {KEY_VARIABLE}."
            )
        try:
            parts = urlsplit(url.strip())
            valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        except ValueError:
            valid = False
        if not valid:
            raise InputError("--base-url takes an address such as http://localhost:8000/v1.")
        return url.strip().rstrip("/").removesuffix("/completions").removesuffix("/chat")

    @field_validator("request")
    @classmethod
    def _null_in_toml(cls, request: dict[str, JsonValue]) -> dict[str, JsonValue]:
        return {name: None if value == "null" else value for name, value in request.items()}


SERVER_SETTINGS = [name for name in ServerSettings.model_fields if name != "tokenizer_revision"]


class ModelSettings(ServerSettings, InferenceSettings, SecretSettings):
    """Everything about one model. The agent has these settings, and so does a role with a table."""

    @model_validator(mode="before")
    @classmethod
    def _thinking_generates(cls, given: Any) -> Any:
        thinks = isinstance(given, dict) and given.get("thinking") is True
        return {"decode": "generate", **given} if thinks else given

    @model_validator(mode="after")
    def _check_model_settings(self) -> Self:
        if self.thinking and self.decode == "choose":
            raise InputError("--thinking needs --decode generate: choose scores the actions with no reply.")
        if self.parity == "identical" and self.decode == "generate":
            raise InputError(
                "Generated text is at best 'equivalent'. Drop --parity identical, or use choose."
            )
        self._check_exact()
        if self.served:
            self._check_served()
        elif given := self.changed(*SERVER_SETTINGS):
            raise InputError(
                f"{flag_name(given[0])} is for --engine server only. Drop it, or use that engine."
            )
        return self

    @classmethod
    def unused(cls, values: Mapping[str, Any]) -> set[str]:
        unused = super().unused(values) | set(() if values.get("base_url") else SERVER_SETTINGS)
        if values.get("tool_format", "auto") == "auto":  # It stays so unless the model is offered tools.
            unused.add("tool_format")
        return unused | {name for name in SAMPLER_SETTINGS if values.get(name) is None}

    def _check_exact(self) -> None:
        if self.exact_margin and not self.exact:
            raise InputError("--exact-margin needs --exact. Add that, or drop it.")
        if self.exact and self.decode == "generate":
            raise InputError(
                "--exact needs --decode choose, with --agent react too. The reference can decide between "
                "scored actions, but an engine samples generated text itself."
            )
        if self.exact and self.scripted:
            raise InputError(f"{self.model} has no weights for the reference to run. Drop --exact.")
        if self.exact and self.served and not self.weights:
            raise InputError("--exact on a server needs --weights: a local copy of the model that it serves.")

    def _check_served(self) -> None:
        if not self.base_url or self.model == "auto" or self.scripted:
            raise InputError("--engine server needs --base-url URL, and the served model's name as --model.")
        if given := self.changed("revision", "adapter", "vllm"):
            raise InputError(
                f"{flag_name(given[0])} has no effect on a server. Set it when you start the server."
            )
        if self.weights and self.dtype == "auto":
            raise InputError("--weights needs the --dtype that the server runs in, which sets the tolerance.")
        if not self.weights and (self.parity == "identical" or self.early_parity):
            raise InputError("Parity on a server needs --weights: a local copy of the model that it serves.")

    def on_hf(self, model: str, revision: str) -> Self:
        """Return the settings of parity's reference: these weights on HF, with their own tokenizer."""
        return self.model_copy(
            update={"model": model, "revision": revision, "engine": "hf", "tokenizer": None}
        )

    @property
    def sampler(self) -> Sampler:
        return Sampler(self.top_p, self.top_k, self.presence_penalty)

    @property
    def scripted(self) -> bool:
        return self.model.startswith(SCRIPTED)

    @property
    def served(self) -> bool:
        return self.engine == "server" or (self.engine == "auto" and self.base_url is not None)

    @property
    def local(self) -> bool:
        """Whether it loads weights on this machine."""
        return not (self.scripted or self.served)

    @property
    def checkable(self) -> bool:
        """Whether parity's reference has weights to run."""
        return not self.scripted and (not self.served or self.weights is not None)

    @property
    def full_name(self) -> str:
        return f"{self.model} + {self.adapter}" if self.adapter else self.model
