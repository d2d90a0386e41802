"""These tests use a real Ray cluster on loopback, with a head that has no CPU and two nodes with one each."""

import json
import os
import socket
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from fieldlift.executors.ray_setup import no_dashboard, ray_environment
from tests.helpers import COMMAND, FOLLOWER, SMOL, cli, logs, parity_json, real_cli

pytestmark = [pytest.mark.integration, pytest.mark.usefixtures("no_figures")]

LONG = (*FOLLOWER, "--seeds", 4, "--tasks", 600, "--arms", "empty,growing,uniform")


@pytest.fixture(scope="module")
def cluster():
    with pytest.MonkeyPatch.context() as patch:
        for name, value in ray_environment(loopback=True).items():
            patch.setenv(name, value)
        from ray.cluster_utils import Cluster

        small = {"object_store_memory": 100 * 2**20}
        with no_dashboard():
            cluster = Cluster(initialize_head=True, head_node_args={"num_cpus": 0, **small})
        cluster.add_node(num_cpus=1, **small)
        cluster.add_node(num_cpus=1, **small)
        yield cluster
        cluster.shutdown()


@pytest.fixture(scope="module")
def single(tmp_path_factory):
    folder = tmp_path_factory.mktemp("single")
    assert cli("run", *LONG, "--out", folder).code == 0
    return logs(folder)


def descendants(word, of=None):
    found = []
    for process in psutil.Process(of).children(recursive=True):
        with suppress(psutil.Error):
            if word in " ".join(process.cmdline()):
                found.append(process)
    return found


def start_run(cluster, folder):
    command = [*COMMAND, "run", *map(str, LONG), "--ray", cluster.address, "--out", str(folder)]
    driver = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
    while len(list(folder.glob("episodes/uniform/*"))) < 4:
        assert driver.poll() is None, driver.stderr.read()
        time.sleep(0.02)
    return driver


@pytest.mark.slow
def test_two_workers_write_the_same_bytes_as_one_process(cluster, single, tmp_path):
    # The folder's path is relative, so no worker could find it.
    result = real_cli("run", *LONG, "--ray", cluster.address, "--out", "run", cwd=tmp_path)
    assert result.code == 0, result.err
    assert logs(tmp_path / "run") == single
    launches = json.loads((tmp_path / "run/run.json").read_text())["launches"]
    assert [launch["speed"]["decisions"] > 0 for launch in launches] == [True, True]
    assert "Ray ran 2 workers" in result.prose


@pytest.mark.slow
def test_a_worker_killed_part_way_does_not_change_the_logs(cluster, single, tmp_path):
    driver = start_run(cluster, tmp_path)
    first, second = descendants("ray::Actor")
    first.kill()
    second.children()[0].kill()  # The second actor loses only its child process.
    errors = driver.communicate()[1]
    assert (driver.returncode, errors.count("A Ray worker was lost")) == (0, 2), errors
    assert logs(tmp_path) == single


@pytest.mark.slow
def test_a_killed_driver_leaves_no_worker_and_the_run_resumes_without_ray(cluster, single, tmp_path):
    driver = start_run(cluster, tmp_path)
    workers = descendants("fieldlift.executors.child")
    driver.kill()
    driver.communicate()
    assert len(workers) == 2
    while any(worker.is_running() and worker.status() != "zombie" for worker in workers):
        time.sleep(0.1)
    assert logs(tmp_path) != single
    assert cli("run", *LONG, "--out", tmp_path).code == 0
    assert logs(tmp_path) == single


@pytest.mark.slow
def test_a_users_file_is_read_on_the_driver(cluster, tmp_path):
    rows = [
        f"EURUSD,buy,2024-01-{day:02} 09:00,2024-01-{day:02} 10:00,{day % 3 - 0.5}" for day in range(1, 29)
    ]
    (tmp_path / "book.csv").write_text("\n".join(["symbol,side,open time,close time,net profit", *rows]))
    run = ("run", "--model", "scripted:follower", "--env", "trading", "--book", "book.csv", "--seeds", 2)
    result = real_cli(*run, "--ray", cluster.address, "--out", "run", cwd=tmp_path)
    assert (result.code, "2 seeds x 28 tasks" in result.prose) == (0, True), result.err


@pytest.mark.slow
@pytest.mark.parametrize("flags", [(), ("--exact", "--exact-margin", 0.5)])
def test_a_real_model_runs_on_two_workers_and_passes_parity_there(cluster, tmp_path, flags):
    shape = ("--model", SMOL, "--engine", "hf", "--difficulty", "easy", "--seeds", 2, "--tasks", 3)
    result = real_cli("run", *shape, *flags, "--ray", cluster.address, "--out", "run", cwd=tmp_path)
    assert result.code == 0, result.err
    assert parity_json(tmp_path / "run")["verdict"] == "identical"
    assert bool(parity_json(tmp_path / "run")["arms"]["empty"]["by_reference"]) == bool(flags)
    assert "Loading weights" in (tmp_path / "run/engine.log").read_text()


@pytest.mark.slow
def test_bad_input_found_on_a_worker_is_still_one_message(cluster, tmp_path):
    result = real_cli("run", "--model", "scripted:folower", "--ray", cluster.address, "--out", tmp_path)
    assert (result.code, "Did you mean" in result.err, "Traceback" in result.err) == (2, True, False)


@pytest.mark.slow
def test_the_remaining_node_takes_over_the_seeds_of_a_lost_one(cluster, single, tmp_path):
    driver = start_run(cluster, tmp_path)
    cluster.remove_node(next(iter(cluster.worker_nodes)), allow_graceful=True)
    errors = driver.communicate()[1]
    cluster.add_node(num_cpus=1, object_store_memory=100 * 2**20)
    assert (driver.returncode, "A Ray worker was lost" in errors) == (0, True), errors
    assert logs(tmp_path) == single


@pytest.mark.slow
def test_with_no_address_ray_starts_here_on_loopback_without_its_dashboard(tmp_path):
    environment = {name: value for name, value in os.environ.items() if not name.startswith("RAY_")}
    command = [*COMMAND, "run", *FOLLOWER, "--seeds", "2", "--tasks", "5", "--ray", "--out", str(tmp_path)]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=environment) as driver:
        assert any("Ray has room for 1 worker" in line for line in driver.stderr)
        assert descendants("--node_ip_address=127.0.0.1", driver.pid)
        assert not descendants("dashboard/dashboard.py", driver.pid)
        driver.communicate()
    assert driver.returncode == 0


def test_an_address_with_no_cluster_is_refused_at_once(tmp_path):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        result = cli("run", *FOLLOWER, "--ray", f"127.0.0.1:{closed.getsockname()[1]}", "--out", tmp_path)
    assert (result.code, "No Ray cluster answers" in result.err) == (2, True)
    assert "--ray takes HOST:PORT" in cli("run", "--ray", "pilot").err


@pytest.mark.slow
def test_with_gpus_there_is_a_worker_for_each(cluster, single, tmp_path):
    """The node only declares GPUs. It has no real ones."""
    node = cluster.add_node(num_cpus=1, num_gpus=2, object_store_memory=100 * 2**20)
    driver = start_run(cluster, tmp_path)
    cards = sorted(
        child.environ()["CUDA_VISIBLE_DEVICES"] for child in descendants("fieldlift.executors.child")
    )
    errors = driver.communicate()[1]
    cluster.remove_node(node)
    assert (cards, "2 workers, on GPUs" in errors, logs(tmp_path) == single) == (["0", "1"], True, True)


@pytest.mark.slow
def test_other_seed_reads_a_donor_that_ran_on_another_node(cluster, tmp_path):
    run = ("run", *FOLLOWER, "--seeds", 2, "--tasks", 20, "--arms", "empty,growing,other-seed", "--out")
    assert cli(*run, tmp_path / "single").code == 0
    assert (result := real_cli(*run, tmp_path / "ray", "--ray", cluster.address)).code == 0, result.err
    assert logs(tmp_path / "ray") == logs(tmp_path / "single")


SHORTER = (*FOLLOWER, "--seeds", 2, "--tasks", 200)


def start_study(cluster, root):
    (root / "study.toml").write_text("[grid]\nk = [1, 2, 3]")
    flags = [*map(str, SHORTER), "--ray", cluster.address, "--json", "--out", str(root / "out")]
    command = [*COMMAND, "study", str(root / "study.toml"), *flags]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


@pytest.mark.slow
def test_a_study_spreads_its_cells_stops_on_an_interrupt_and_resumes(cluster, tmp_path):
    driver = start_study(cluster, tmp_path)
    while len(list(tmp_path.glob("out/cells/*/episodes"))) < 2:
        assert driver.poll() is None, driver.stderr.read()
        time.sleep(0.02)
    driver.terminate()
    errors = driver.communicate()[1]
    assert (driver.returncode, "is done" in errors, "Traceback" in errors) == (130, False, False), errors

    driver = start_study(cluster, tmp_path)
    out, errors = driver.communicate()
    assert driver.returncode == 0, errors
    cells = json.loads(out)["cells"]
    assert [cell["status"] for cell in cells] == ["finished"] * 3
    assert cli("run", *SHORTER, "--k", 3, "--out", tmp_path / "alone").code == 0
    assert logs(Path(cells[2]["folder"])) == logs(tmp_path / "alone")


@pytest.mark.slow
def test_a_worker_keeps_its_model_for_its_next_cell(cluster, tiny, tmp_path):
    (tmp_path / "study.toml").write_text("[grid]\nk = [1, 2, 3]")
    flags = ("--model", tiny("qwen3"), "--engine", "hf", "--env", "trading", "--seeds", 1, "--tasks", 3)
    result = real_cli("study", "study.toml", *flags, "--ray", cluster.address, "--out", "out", cwd=tmp_path)
    assert result.code == 0, result.err
    cells = list(tmp_path.glob("out/cells/*"))
    assert [parity_json(cell)["verdict"] for cell in cells] == ["identical"] * 3
    texts = [log.read_text() for log in tmp_path.glob("out/cells/*/engine.log")]
    assert sum("Loading weights" in text for text in texts) == 2
