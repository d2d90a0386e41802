"""A worker on a Ray node first checks that the node has the same model as the run."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from fieldlift.config.config import Config
from fieldlift.errors import InputError
from fieldlift.executors.child import in_child
from fieldlift.executors.loaded import holds_model
from fieldlift.resolve.pipeline import resolve
from fieldlift.resolve.resolved import Resolved
from fieldlift.runner.exact import work_exactly
from fieldlift.runner.worker import Round, Start, work
from fieldlift.runs.manifest import changes
from fieldlift.runs.starting_fields import Fields


def work_on_remote_node(
    config: Config, starts: Sequence[Start], fields: Fields, until: int
) -> Iterator[Round]:
    """Resolve the config again, since the node may have a smaller GPU or other weights at the same path."""
    # Resolving imports vLLM too early for an engine to start here, which matters only if none has started.
    asked = Resolved(config, earlier_arms=config.arms)
    (remote,) = resolve(asked) if holds_model() else in_child(resolve, asked, log=None)
    if differences := "; ".join(changes(config, remote.config)):
        raise InputError(f"A Ray node's files differ from the run's: {differences}. Copy them to the node.")
    for round in (work_exactly if config.exact else work)(config, starts, fields, until):
        yield replace(round, machine=remote.machine)
