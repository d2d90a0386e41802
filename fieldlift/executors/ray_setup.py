"""Join a Ray cluster, or start one on this machine that listens only on the loopback address."""

import logging
import os
import signal
import socket
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from importlib.util import find_spec
from unittest.mock import patch
from urllib.parse import urlsplit

from fieldlift.errors import InputError, missing_extra
from fieldlift.executors.local import Executor

NEW_CLUSTER = "local"
CONNECT_SECONDS = 10
QUIET = {"log_to_driver": False, "logging_level": logging.ERROR}


@contextmanager
def executor_at(address: str | None, say: Callable[[str], None]) -> Iterator[Executor]:
    if address is None:
        with closing(Executor(keep_model=True)) as executor:
            yield executor
        return
    if not find_spec("ray"):
        raise missing_extra("--ray", "ray")
    if address not in (NEW_CLUSTER, "auto"):
        _check_reachable(address)
    # Ray reads these variables when it is imported.
    os.environ |= ray_environment(loopback=address == NEW_CLUSTER)
    import ray

    from fieldlift.executors.ray_cluster import Cluster

    on_sigterm = signal.getsignal(signal.SIGTERM)
    try:
        try:
            with no_dashboard():
                ray.init(address, **QUIET)
        except Exception as error:  # Ray raises many kinds of error here.
            raise InputError(f"Can't use Ray at {address}: {' '.join(str(error).split())[:400]}") from error
        with suppress(ValueError):  # Only the main thread has handlers.
            signal.signal(signal.SIGTERM, on_sigterm)  # Ray's own would exit with a stack dump.
        yield Cluster.whole(say)
    finally:
        ray.shutdown()


def ray_environment(loopback: bool) -> dict[str, str]:
    variables = {"RAY_USAGE_STATS_ENABLED": "0"}
    # Despite its name, this variable works on Linux too. It makes Ray use 127.0.0.1 as the node's address.
    return variables | ({"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"} if loopback else {})


def no_dashboard() -> AbstractContextManager[object]:
    """Ray starts its dashboard process even when it is disabled, and that queries cloud metadata services."""
    return patch("ray._private.node.Node.start_api_server")


def _check_reachable(address: str) -> None:
    """Fail quickly on a wrong address, because Ray would keep trying for many minutes."""
    try:
        parts = urlsplit(address if "//" in address else f"//{address}")
        if not (parts.hostname and parts.port):
            raise ValueError
    except ValueError:
        raise InputError(
            "--ray takes HOST:PORT, auto to join this machine's cluster, or no value to start a new one. It "
            f"was given {address!r}. If that is a config, put it before --ray."
        ) from None
    try:
        socket.create_connection((parts.hostname, parts.port), CONNECT_SECONDS).close()
    except OSError as error:
        cause = error.strerror or error
        raise InputError(f"No Ray cluster answers at {address} ({cause}). Check the address.") from error
