"""Resolve a model that runs on this machine: choose the model and its engine, and check that it fits."""

from dataclasses import replace

from fieldlift.config.config import Config
from fieldlift.config.loading import read_settings
from fieldlift.errors import InputError
from fieldlift.models.base import Quantisation, Tokenizer
from fieldlift.models.checkpoints.adapter_files import find_adapter
from fieldlift.models.checkpoints.shape import HEADROOM, Shape, read_shape
from fieldlift.models.checkpoints.weights import located
from fieldlift.models.hardware import GB, Hardware, find_hardware
from fieldlift.models.nvidia import check_no_idle_card
from fieldlift.models.registry import ENGINES, FALLBACK_ENGINE, PREFERRED_ENGINE, backend_for, load_tokenizer
from fieldlift.models.scripted import WordTokenizer
from fieldlift.resolve.inputs import pin
from fieldlift.resolve.limits import fit_context
from fieldlift.resolve.resolved import Resolved

# The size in GB of each default model's 16-bit weights, largest first.
QWEN_GB = {"Qwen/Qwen3.5-9B": 22, "Qwen/Qwen3.5-4B": 10, "Qwen/Qwen3.5-2B": 5, "Qwen/Qwen3.5-0.8B": 2}
QWEN_CONTEXT = 262_144
QWEN_CACHED = 16_384  # as in 4B and 9B. The smaller models cache less.
GPU_WINDOW = 64  # This gives batches of hundreds of prompts.


def resolve_local_model(resolved: Resolved) -> Tokenizer:
    _pin_adapter(resolved)
    if resolved.config.model not in ("auto", *QWEN_GB):
        pin(resolved, "model", "revision")  # This reports a mistyped name before torch is imported.
    if resolved.unset("device"):
        with resolved.tolerating():
            check_no_idle_card()
    whole_device = find_hardware(resolved.config.device)
    hardware = replace(whole_device, free_gb=whole_device.free_gb * resolved.share)
    resolved.pick(device=hardware.device)
    if resolved.unset("model"):
        _pick_model(resolved, hardware)
    _pick_engine(resolved)
    resolved.machine |= {"device": hardware.device, "hardware": hardware.name}
    resolved.machine |= backend_for(resolved.config).versions()
    if hardware.device == "cuda":
        resolved.pick_defaults(window=GPU_WINDOW)

    shape = shape_of(resolved.config)
    resolved.local = shape, whole_device
    if shape.quantisation:
        _accept_quantised(resolved, shape.quantisation)
    _pick_dtype_and_context(resolved, shape, hardware)
    with resolved.tolerating():
        resolved.notes.append(backend_for(resolved.config).check_memory(shape, hardware))
    with resolved.tolerating():
        if "revision" not in resolved.picked:
            pin(resolved, "model", "revision")
    if "revision" not in resolved.picked:
        resolved.notes.append("The prompt is shown in a stand-in chat template, not the model's own.")
        return WordTokenizer()
    return load_tokenizer(resolved.config)


def shape_of(config: Config) -> Shape:
    if config.model in QWEN_GB:
        return Shape(QWEN_GB[config.model] * GB / 2, QWEN_CONTEXT, True, QWEN_CACHED)
    return read_shape(config)


def largest_qwen(free_gb: float) -> str:
    """Return the largest default model that fits in 16 bits, or the smallest if none does."""
    return next((name for name, gb in QWEN_GB.items() if gb <= free_gb / HEADROOM), [*QWEN_GB][-1])


def _pin_adapter(resolved: Resolved) -> None:
    config = resolved.config
    if config.adapter is None:
        return
    adapter = find_adapter(located(config.adapter), config.adapter_revision)
    resolved.update(adapter=adapter.name)
    resolved.pick(adapter_revision=adapter.revision)
    if resolved.unset("model"):
        if not adapter.base:
            raise InputError(f"{config.adapter} doesn't name its base model. Give the base as --model.")
        resolved.pick(model=adapter.base)
        resolved.notes.append(f"Chose the model {adapter.base}, which the adapter names as its base.")
    elif adapter.base and located(adapter.base) != located(config.model):
        resolved.notes.append(f"Warning: the adapter was trained on {adapter.base}, not {config.model}.")
    if adapter.has_tokenizer:
        resolved.notes.append("The base model's tokenizer and chat template are used, not the adapter's.")


def _accept_quantised(resolved: Resolved, quantisation: Quantisation) -> None:
    config = resolved.config
    if config.adapter:
        raise InputError(
            f"An adapter can't be merged into {config.model}, which is quantised. Give the original model as "
            "--model."
        )
    note = f"The model is quantised, with {quantisation}."
    if backend_for(config).dequantises:
        note += " The HF engine dequantises the weights, and does not round activations."
    resolved.report_notes.append(note)


def _pick_model(resolved: Resolved, hardware: Hardware) -> None:
    if hardware.device == "cuda":
        resolved.pick(model=largest_qwen(hardware.free_gb / (2 if resolved.config.dtype == "float32" else 1)))
        reason = f"the largest Qwen3.5 that fits the {hardware.free_gb:.0f} GB free on {hardware.name}"
    else:
        small = read_settings("demo")
        resolved.pick_defaults(**{name: small[name] for name in small if name in vars(resolved.config)})
        pin(resolved, "model", "revision")
        reason = "and the small settings of the config `demo`, since the run has no CUDA GPU"
    resolved.notes.append(f"Chose the model {resolved.config.model}, {reason}.")


def _pick_engine(resolved: Resolved) -> None:
    if resolved.unset("engine"):
        preferred = ENGINES[PREFERRED_ENGINE](resolved.config)
        obstacle = preferred.why_unusable()
        resolved.pick(engine=FALLBACK_ENGINE if obstacle else PREFERRED_ENGINE)
        reason = obstacle or f"{preferred.label} is usable here"
        resolved.notes.append(f"Chose the engine {resolved.config.engine}: {reason}.")
    elif obstacle := backend_for(resolved.config).why_unusable():
        raise InputError(f"{obstacle}. Fix that, or use --engine hf.")
    resolved.notes += backend_for(resolved.config).check_arguments()


def _pick_dtype_and_context(resolved: Resolved, shape: Shape, hardware: Hardware) -> None:
    config, backend = resolved.config, backend_for(resolved.config)
    needs_16_bits = not backend.runs_in_float32(shape)
    if resolved.unset("dtype"):
        resolved.pick(dtype="bfloat16" if needs_16_bits and hardware.dtype == "float32" else hardware.dtype)
    elif needs_16_bits and config.dtype == "float32":
        advice = "Use --dtype bfloat16, or --engine hf."
        raise InputError(f"{backend.label} can't run {config.model} in float32. {advice}")
    elif config.dtype == "bfloat16" and hardware.dtype == "float16":
        raise InputError(
            f"{hardware.name} has no bfloat16. Use --dtype float16. To resume a run that began in bfloat16, "
            "use a GPU that supports it; otherwise give a new --out."
        )
    held = shape.tokens_in(backend_for(resolved.config).cache_gb(shape, hardware), resolved.config.dtype)
    fit_context(resolved, hardware.device == "cuda", shape.context, held)
    if shape.context and resolved.config.context > shape.context:
        raise InputError(f"{config.model} accepts at most {shape.context} tokens. Lower --context.")
