"""Run a block in real bash, which hands some commands over to the test. So quoting and pipes are real."""

import os
import signal
import subprocess
import sys
from pathlib import Path

from tests.manual.pages import ROOT

# The test answers one call at a time. It gets the words and the environment, and gives the output.
PRELUDE = r"""
set -e -o pipefail
hand_over() {
    local call
    call=$(command -p mktemp -d "$CALLS/XXXXXX")
    printf '%s\0' "$@" > "$call/words"
    command -p env -0 > "$call/variables"
    command -p mkfifo "$call/done"
    echo "$call" >&"$REQUESTS"
    read -r < "$call/done"
    command -p cat "$call/output"
}
for name in fieldlift pip make git; do
    eval "$name() { hand_over $name \"\$@\"; }"
    eval ".venv/bin/$name() { hand_over $name \"\$@\"; }"
done
set -a
"""
# With no PATH, bash finds no program, and hands every one over.
NOTHING_RUNS = 'command_not_found_handle() { hand_over "$@"; }; PATH=/nonexistent\n'
END = "end of the block"


class Shell:
    """A reader's terminal. Its variables and its folder last from one block to the next."""

    def __init__(self, folder, scratch):
        self._scratch = scratch
        self._fixed = {
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
            "PYTHONPATH": str(ROOT),
            "HF_HUB_OFFLINE": "1",
        }
        self.variables = {**os.environ, **self._fixed, "PWD": str(folder)}

    @property
    def folder(self):
        return Path(self.variables["PWD"])

    def run(self, text, answer, runs_programs=True):
        """`answer` gets a command's words and variables, and returns its standard output, or raises."""
        requests, their_requests = os.pipe()
        pipes = {"CALLS": str(self._scratch), "REQUESTS": str(their_requests)}
        script = PRELUDE + ("" if runs_programs else NOTHING_RUNS) + f"{text}\nhand_over '{END}'"
        log = self._scratch / "output"
        with log.open("wb") as output:
            bash = subprocess.Popen(
                ["bash", "-c", script],
                cwd=self.folder,
                env=self.variables | pipes,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                pass_fds=[their_requests],
                process_group=0,
            )
        os.close(their_requests)
        with bash, os.fdopen(requests) as calls:
            for call in map(Path, map(str.strip, calls)):
                try:
                    (call / "output").write_text(self._answer(call, answer))
                except BaseException:
                    os.killpg(bash.pid, signal.SIGKILL)  # Its commands would wait for ever.
                    raise
                (call / "done").write_text("\n")
        assert bash.returncode == 0, f"The block exits with {bash.returncode}.\n{log.read_text()[-2000:]}"

    def _answer(self, call, answer):
        words = _read_list(call / "words")
        variables = dict(pair.split("=", 1) for pair in _read_list(call / "variables"))
        variables = {name: value for name, value in variables.items() if name.isidentifier()} | self._fixed
        if words == [END]:
            self.variables = variables
            return ""
        return answer(words, variables)


def _read_list(path):
    return path.read_text().split("\0")[:-1]
