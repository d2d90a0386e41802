import os
import signal
import time
from contextlib import closing

import psutil
import pytest

from fieldlift import plugins, status
from fieldlift.errors import FieldliftError, InputError
from fieldlift.executors.child import in_child
from fieldlift.executors.loaded import before_loading, kept
from fieldlift.executors.local import Executor


def noisy():
    print("from Python")
    os.write(1, b"from a library\n")
    yield os.getpid()


def fails(how):
    yield 1
    if how == "killed":
        time.sleep(0.5)  # This gives the first message time to be sent.
        os.kill(os.getpid(), signal.SIGKILL)
    raise InputError("a bad name") if how == "input" else RuntimeError("CUDA out of memory")


def test_the_childs_output_goes_to_the_log(tmp_path, capfd):
    (pid,) = in_child(noisy, log=tmp_path / "log")
    assert pid != os.getpid()
    assert (tmp_path / "log").read_text() == "from Python\nfrom a library\n"
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    ("how", "message", "code"),
    [
        ("input", "^a bad name$", 2),
        ("crash", "out of memory.*Free some memory.*log", 1),
        ("killed", "killed", 1),
    ],
)
def test_a_failure_comes_back_as_one_message(tmp_path, how, message, code):
    messages = in_child(fails, how, log=tmp_path / "log")
    assert next(messages) == 1
    with pytest.raises(FieldliftError, match=message) as raised:
        next(messages)
    assert raised.value.exit_code == code


def waits_to_be_seen(seen, nested):
    if nested:
        yield from in_child(waits_to_be_seen, seen, False, log=None)
        return
    status.show("Waiting.")
    while not seen.exists():
        time.sleep(0.01)
    yield "done"


@pytest.mark.parametrize("nested", [False, True])
def test_a_status_reaches_the_parent_while_the_child_is_still_busy(tmp_path, nested):
    seen = tmp_path / "seen"
    with status.shown_by(seen.write_text):
        assert list(in_child(waits_to_be_seen, seen, nested, log=None)) == ["done"]
    assert seen.read_text() == "Waiting."


def uses(name, nested=False):
    """Yield this process, and how often its model has been reset."""
    if nested:
        list(in_child(noisy, log=None))
    resets = kept(name, list, lambda model: model.append("reset"))
    print(f"using {name}")
    yield os.getpid(), len(resets)


def measures():
    yield before_loading("clock", time.time_ns)
    kept("model", list)


@pytest.fixture
def executor():
    with closing(Executor(keep_model=True)) as executor:
        yield executor


def test_a_model_stays_loaded_until_its_memory_is_needed(executor, tmp_path):
    def use(name, log, nested=False):
        ((pid, resets),) = executor.call(uses, name, nested, log=tmp_path / log)
        return pid, resets

    first, _ = use("a", "1.log")
    assert use("a", "2.log") == (first, 1)
    assert [(tmp_path / log).read_text() for log in ("1.log", "2.log")] == ["using a\n"] * 2
    assert list(executor.call(noisy, log=None)) == [first]

    other, resets = use("b", "3.log")
    assert (resets, psutil.pid_exists(first)) == (0, False)
    with_child, resets = use("b", "3.log", nested=True)
    assert (resets, psutil.pid_exists(other)) == (0, False)
    executor.close()
    assert not psutil.pid_exists(with_child)


def test_only_a_healthy_child_with_a_model_is_kept(executor):
    (pid,) = executor.call(noisy, log=None)
    assert not psutil.pid_exists(pid)

    with closing(executor.call(uses, "a", log=None)) as messages:
        pid, _ = next(messages)  # Parity also stops at its last result.
    assert list(executor.call(uses, "a", log=None)) == [(pid, 1)]
    with pytest.raises(InputError):
        list(executor.call(fails, "input", log=None))
    assert not psutil.pid_exists(pid)

    ((pid, _),) = executor.call(uses, "a", log=None)
    os.kill(pid, signal.SIGKILL)
    os.waitid(os.P_PID, pid, os.WEXITED | os.WNOWAIT)
    assert [resets for _, resets in executor.call(uses, "a", log=None)] == [0]


def test_a_later_job_sees_the_machine_as_it_was_before_the_model_was_loaded(executor):
    assert list(executor.call(measures, log=None)) == list(executor.call(measures, log=None))


def counts_calls(source):
    kept("model", list)
    yield os.getpid(), plugins.load("scorers", "plugin.count", source)[0]()


def test_a_plugins_globals_do_not_reach_the_next_job(executor, tmp_path):
    (tmp_path / "count.py").write_text("calls = []\ndef count():\n    calls.append(1)\n    return len(calls)")
    first, second = (list(executor.call(counts_calls, f"{tmp_path}/count.py:count", log=None)) for _ in "ab")
    assert first == second


def test_a_module_beside_one_plugin_does_not_reach_the_next_jobs_plugin(executor, tmp_path):
    found = []
    for version in ("one", "two"):
        (tmp_path / version).mkdir()
        (tmp_path / version / "params.py").write_text(f"VALUE = {version!r}")
        (tmp_path / version / "count.py").write_text("import params\ndef count():\n    return params.VALUE")
        found += executor.call(counts_calls, f"{tmp_path}/{version}/count.py:count", log=None)
    pids, values = zip(*found, strict=True)
    assert (len(set(pids)), values) == (1, ("one", "two"))
