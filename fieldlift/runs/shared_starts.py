"""In calls/, a prompt leaves out the lines that it shares with the same role's previous prompt in its task.

A chat's log then grows in line with the episode. Each line of the file can still be read without the others.
"""

from dataclasses import replace
from os.path import commonprefix

from fieldlift.records import TaskCalls

LEAST_SHARED = 1_000  # A shorter start is written again, so that short prompts can be read in the file.
MAX_CHARACTERS = 2 * 10**9  # in one task's whole prompts, so that a damaged line can't exhaust the memory


def shortened(line: TaskCalls) -> TaskCalls:
    previous: dict[str, str] = {}
    calls = []
    for call in line.calls:
        shared = _shared_lines(previous.get(call.role, ""), call.prompt)
        previous[call.role] = call.prompt
        calls.append(replace(call, prompt=call.prompt[shared:], shared_start=shared) if shared else call)
    return replace(line, calls=tuple(calls))


def restored(line: TaskCalls) -> TaskCalls:
    """Return the calls with their whole prompts. Raise a ValueError if that is impossible."""
    if not any(call.shared_start for call in line.calls):
        return line
    if sum(abs(call.shared_start) for call in line.calls) > MAX_CHARACTERS:
        raise ValueError(f"its prompts have over {MAX_CHARACTERS:,} characters")
    previous: dict[str, str] = {}
    calls = []
    for call in line.calls:
        before = previous.get(call.role, "")
        if not 0 <= call.shared_start <= len(before):
            raise ValueError(f"the shared_start of step {call.step} is not within the previous prompt")
        previous[call.role] = before[: call.shared_start] + call.prompt
        calls.append(replace(call, prompt=previous[call.role], shared_start=0))
    return replace(line, calls=tuple(calls))


def _shared_lines(before: str, prompt: str) -> int:
    """Return their length in characters. A cut within a line could hide a secret from the check for one."""
    if len(before) < LEAST_SHARED:
        return 0
    length = commonprefix([before, prompt]).rfind("\n") + 1
    return length if length >= LEAST_SHARED else 0
