"""The Colab notebook in a real kernel, on the CPU. It finds an environment, and so installs nothing."""

import shutil
import sys
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError

from tests.helpers import logs

pytestmark = pytest.mark.integration

ROOT = Path(__file__).parents[2]
NOTEBOOK = ROOT / "notebooks/colab.ipynb"


def execute(run, flags, last_cell=None, environment=sys.prefix):
    notebook = nbformat.read(NOTEBOOK, as_version=4)
    tags = [cell.metadata.get("tags") for cell in notebook.cells]
    settings = {
        "SOURCE": "git+https://example.org/f",
        "RUN": str(run),
        "FLAGS": flags,
        "ENVIRONMENT": str(environment),
    }
    notebook.cells[tags.index(["parameters"])].source += "".join(
        f"\n{k} = {v!r}" for k, v in settings.items()
    )
    if last_cell:
        notebook.cells[tags.index(["install"]) + 1 :] = [nbformat.v4.new_code_cell(last_cell)]
    NotebookClient(notebook, timeout=600).execute()
    return [output for cell in notebook.cells for output in cell.get("outputs", [])]


@pytest.mark.slow
def test_it_runs_a_model_resumes_after_a_disconnect_and_shows_the_report(tiny, tmp_path):
    flags = f"--model {tiny('qwen3')} --difficulty easy --seeds 2 --tasks 6"
    environment = stand_in(tmp_path / "env", f'PYTHONPATH={ROOT} exec {sys.executable} -m fieldlift "$@"')
    execute(run := tmp_path / "run", flags, environment=environment)
    whole = logs(run)
    shutil.rmtree(run / "report")
    stream = run / "episodes/growing/seed-2.jsonl"
    stream.write_bytes(stream.read_bytes()[:-40])

    outputs = execute(run, flags, environment=environment)
    printed = "".join(output.get("text", "") for output in outputs)
    assert "23 of 24 tasks are already done" in printed.partition("This machine can run fieldlift.")[2]
    assert "Parity (HF-versus-HF, float32): identical" in printed  # from the run's summary
    assert stream.read_bytes() == whole["episodes/growing/seed-2.jsonl"]
    report, *figures = (output.data for output in outputs if output.output_type == "display_data")
    assert "Parity (HF-versus-HF, float32): identical" in report["text/markdown"]
    assert ["image/png" in figure for figure in figures] == [True] * 5


def stand_in(folder, script):
    """Return an environment whose fieldlift is a shell script."""
    (folder / "bin").mkdir(parents=True)
    (folder / "bin/fieldlift").write_text(f"#!/bin/sh\n{script}\n")
    (folder / "bin/fieldlift").chmod(0o755)
    return folder


def test_a_failed_check_stops_the_notebook_before_the_run(tmp_path):
    environment = stand_in(tmp_path / "env", f'echo "$1" >> {tmp_path}/called; test "$1" != doctor')
    with pytest.raises(CellExecutionError, match="exit code 1"):
        execute(tmp_path / "run", "", environment=environment)
    assert (tmp_path / "called").read_text().split() == ["--version", "doctor"]


def test_compiled_kernels_reach_the_next_machine_even_if_the_run_dies(tmp_path):
    compiles = 'mkdir -p "$TRITON_CACHE_DIR/key"; echo tuned > "$TRITON_CACHE_DIR/key/kernel"; echo; exit 9'
    first = stand_in(tmp_path / "first", f'if [ "$1" = run ]; then {compiles}; fi')
    with pytest.raises(CellExecutionError, match="exit code 9"):
        execute(tmp_path / "drive/run", "", environment=first)
    second = stand_in(tmp_path / "second", 'cat "$TRITON_CACHE_DIR/key/kernel"')
    assert execute(tmp_path / "drive/run", "", "pass", second)[-1].text.endswith("tuned\n")


def test_what_is_installed_follows_the_driver(tmp_path):
    smi = tmp_path / "nvidia-smi"
    smi.touch(0o755)
    cell = f"""
import os
os.environ["PATH"] = {str(tmp_path)!r}
for cuda, VLLM_FOR_CUDA_12 in [("13.0", ""), ("12.4", ""), ("12.8", "vllm.whl"), ("N/A", "")]:
    Path({str(smi)!r}).write_text(f"#!/bin/sh\\necho 'Driver Version: 550.54   CUDA Version: {{cuda}}'")
    own, *rest = requirements(driver_cuda())
    print("vllm" in own, *rest)
"""
    printed = "".join(output.text for output in execute(tmp_path, "", cell)).splitlines()[-4:]
    assert printed == ["True", "False --torch-backend=auto", "False --torch-backend=auto vllm.whl", "False"]
