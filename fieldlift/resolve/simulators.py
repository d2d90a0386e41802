"""Lower the window if each instance of the environment is large, as one that starts Java is."""

from contextlib import closing, suppress

import psutil

from fieldlift.envs.guarded import first_openings, start_attempt
from fieldlift.resolve.resolved import Resolved
from fieldlift.runner.worker import SIMULATORS

POOL_BYTES = 2 * 10**9
LARGEST_WINDOW = 4  # No engine's default is lower.


def fit_window(resolved: Resolved) -> None:
    """Call this in a new process. An older one reuses memory that it has freed, which hides the growth."""
    config = resolved.config
    if not resolved.unset("window") or config.environment(config.seeds[0]).independent_attempts:
        return
    with closing(config.model_copy(update={"env_workers": 0}).environment(config.seeds[0])) as env:
        task, _ = next(first_openings(env))
        first = start_attempt(env, task)  # This one also loads the libraries that every instance shares.
        first.observe()
        before = memory_of(psutil.Process())
        second = start_attempt(env, task)
        second.observe()
        size = memory_of(psutil.Process()) - before
    if size * SIMULATORS > POOL_BYTES:
        window = max(1, min(LARGEST_WINDOW, POOL_BYTES // (size * len(config.streams))))
        resolved.pick(window=window)
        resolved.notes.append(
            f"An instance of {config.env} takes about {size / 1e6:,.0f} MB, so --window is {window}. If you "
            "have the memory, raise it to run more tasks at once."
        )


def memory_of(root: psutil.Process) -> int:
    """Return the bytes in use by a process and all its descendants."""
    total = 0
    for process in [root, *root.children(recursive=True)]:
        with suppress(psutil.Error):
            total += process.memory_info().rss
    return total
