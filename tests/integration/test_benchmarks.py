"""The benchmarks use fieldlift's internals, so a change there could break them unseen. No time is checked."""

import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow

SCRIPTS = Path(__file__).parents[2] / "scripts"


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        pytest.param("runner_cost.py", "2 tasks a stream: ", marks=pytest.mark.integration),
        pytest.param("twc_speed.py", "follower` | 2 | ", marks=pytest.mark.integration),
        pytest.param("exact_cost.py", " 0 of 8 |\n", marks=pytest.mark.vllm),
    ],
)
def test_a_benchmark_runs_to_its_last_figure(script, expected):
    done = subprocess.run([sys.executable, SCRIPTS / script, "2"], capture_output=True, text=True, check=True)
    assert expected in done.stdout
