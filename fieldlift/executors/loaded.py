"""The model that a child process keeps loaded from one job to the next.

A process holds at most one. An engine's memory is only sure to be freed when its process ends, so a job that
needs that memory for something else raises `Occupied`, and the parent gives the job to a new process.
"""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any, TypeVar, cast

T = TypeVar("T")


class Occupied(BaseException):
    """A job raises this before its first message. It is no Exception, so that no handler takes it for one."""


@dataclass
class _State:
    keeping: bool = False  # true in a child whose parent may give it more jobs
    inherited: bool = False  # the model was loaded by an earlier job
    models: dict[Hashable, Any] = field(default_factory=dict)
    measurements: dict[Hashable, Any] = field(default_factory=dict)


_state = _State()


def begin_job(keeping: bool) -> None:
    _state.keeping, _state.inherited = keeping, holds_model()


def holds_model() -> bool:
    return bool(_state.models)


def need_free_memory() -> None:
    if _state.inherited:
        raise Occupied


def kept(key: Hashable, load: Callable[[], T], reset: Callable[[T], None] = lambda _: None) -> T:
    """Load a model, unless this process holds one with the same key. That one is reset instead."""
    if key in _state.models:
        reset(_state.models[key])
        return cast(T, _state.models[key])
    need_free_memory()
    model = load()
    if _state.keeping:
        _state.models = {key: model}
    return model


def before_loading(key: Hashable, measure: Callable[[], T]) -> T:
    """Measure the machine. A later job gets the first result, since the model can be freed for that job."""
    if not (holds_model() and key in _state.measurements):
        _state.measurements[key] = measure()
    return cast(T, _state.measurements[key])
