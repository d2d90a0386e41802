"""A memory that keeps its store outside its own directory stops the run. Other files are no obstacle."""

import json
import sqlite3
import sys
import tempfile
from contextlib import closing

import pytest

from tests.helpers import cli

MEMORY = """
import contextlib, ctypes, json, logging, os, shelve, shutil, sqlite3, subprocess, tempfile, threading
from pathlib import Path

LIBC = ctypes.CDLL(None)
{top}

class Mine:
    def __init__(self{bridge}):
        self.own = {own}

    def recall(self, task, field):
        return ["A note."]

    {kind} settle(self, experience, field):
        n = experience.task.index
        {settle}
"""
STORES = {
    "sqlite": ("sqlite3.connect('store.db')", "store.db"),
    "sqlite by URI": ("sqlite3.connect('file:store.db?cache=shared', uri=True)", "store.db"),
    "open": ("open('store.txt', 'a').close()", "store.txt"),
    "pathlib": ("Path(__file__).with_name('store').write_text('x')", "store"),
    "shelve": ("shelve.open('store').close()", "store"),
    "rename": ("os.replace(tempfile.mkstemp()[1], 'store')", "store"),
    "copy": ("shutil.copy(__file__, 'store')", "store"),
    "a database named as a log": ("sqlite3.connect('log.db')", "log.db"),
    "a log that is open for reading too": ("open('a.log', 'a+').close()", "a.log"),
    "a name that only holds log": ("open('dialog.txt', 'a').close()", "dialog.txt"),
    "JSON named as a log": ("Path('memory_log.json').write_text('[]')", "memory_log.json"),
    "a thread": ("t = threading.Thread(target=Path('store').touch); t.start(); t.join()", "store"),
    "a hidden error": ("with contextlib.suppress(Exception): open('store', 'w')", "store"),
    "the home folder": ("Path('~/store').expanduser().write_text('x')", "../home/store"),
}
FOUND_AFTERWARDS = {
    "native, kept open": ("LIBC.fopen(b'st' + b'ore', b'w')", "store"),
    "native, closed": ("LIBC.close(LIBC.creat(f'store-{n}.bin'.encode(), 0o600))", "store-0.bin"),
    "a subprocess": ("subprocess.run(['touch', 'store.bin'])", "store.bin"),
    "a fixed temporary name": ("Path(tempfile.gettempdir(), 'store').write_text('x')", "../tmp/store"),
    "a cache that learns": ("Path('~/.cache/store').expanduser().write_text(str(n))", "../home/.cache/store"),
    "a log that is read back": ("open('a.log', 'a').close(); Path('a.log').read_text()", "a.log"),
}
HARMLESS = """
        Path(os.devnull).write_text("x")
        tempfile.TemporaryFile(dir=".").close()
        with tempfile.NamedTemporaryFile(), tempfile.TemporaryDirectory() as d:
            Path(d, "x").write_text("x")
        scratch = Path(tempfile.gettempdir(), "scratch")
        scratch.write_text("x")
        scratch.unlink()
        sqlite3.connect(":memory:").close()
        logging.FileHandler("debug.log").close()
        Path("~/.cache/weights.bin").expanduser().write_text("the same download")
        Path(os.environ["HF_HOME"], "log").write_text(str(n))
        import beside
        (self.own / "store").write_text(str(n))
"""

pytestmark = [
    pytest.mark.skipif(sys.platform != "linux", reason="It calls the C library, and lists open files."),
    pytest.mark.filterwarnings("ignore::pytest.PytestUnhandledThreadExceptionWarning"),
]


@pytest.fixture(autouse=True)
def _own_home(tmp_path, monkeypatch):
    for name in ("home/.cache", "tmp", "models"):
        (tmp_path / name).mkdir(parents=True)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setenv("HF_HOME", str(tmp_path / "models"))
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "tmp"))


def memory(settle="pass", top="", bridged=False, kind="def"):
    own = "bridge.directory" if bridged else "Path(tempfile.mkdtemp())"
    return MEMORY.format(top=top, bridge=", bridge" * bridged, own=own, kind=kind, settle=settle.strip())


@pytest.mark.parametrize("bridged", [False, True])
@pytest.mark.parametrize("way", STORES | FOUND_AFTERWARDS)
def test_a_store_outside_stops_the_run_and_is_named(way, bridged, write, run):
    code, name = (STORES | FOUND_AFTERWARDS)[way]
    store = (write("mine.py", memory(code, bridged=bridged)).parent / name).resolve()
    result = run("mine.py:Mine")
    assert (result.code, f"Mine writes to {store}," in result.err) == (2, True), result.err
    assert store.exists() == (way in FOUND_AFTERWARDS)


@pytest.mark.parametrize(
    "code",
    [
        memory(top="DB = sqlite3.connect('store.db')"),
        memory("await field.write('Hello.', str); open('store.db', 'w')", kind="async def"),
        memory(bridged=True) + "\n    def close(self):\n        open('store.db', 'w')",
    ],
    ids=["on import", "after a model call", "on closing"],
)
def test_a_store_is_found_whenever_it_is_written(code, write, run):
    write("mine.py", code)
    result = run("mine.py:Mine")
    assert (result.code, "store.db, outside its own directory" in result.err) == (2, True), result.err


@pytest.mark.parametrize("bridged", [False, True])
def test_caches_logs_bytecode_and_temporary_files_are_not_stores(bridged, write, run, monkeypatch):
    monkeypatch.setattr("sys.dont_write_bytecode", False)
    write("beside.py", "")
    write("mine.py", memory(HARMLESS, bridged=bridged))
    report = run("mine.py:Mine", "--json").json()
    assert not [note for note in report["notes"] if "outside" in note]


LOGS = {
    "log.txt": "open('log.txt', 'a').close()",
    "logs/calls.jsonl": "Path('logs').mkdir(exist_ok=True); Path('logs/calls.jsonl').write_text(str(n))",
    "memory_trace.jsonl": "open('memory_trace.jsonl', 'a').close()",
    "history.txt": "with contextlib.closing(logging.FileHandler('history.txt')) as h: h.stream.write('x')",
    "notes.1": "with contextlib.closing(RotatingFileHandler('notes', backupCount=1)) as h: h.doRollover()",
}


@pytest.mark.parametrize("name", LOGS)
def test_a_log_under_any_usual_name_is_not_a_store(name, write, run):
    folder = write("mine.py", memory(LOGS[name], top="from logging.handlers import *")).parent
    result = run("mine.py:Mine", "--seeds", 2)
    assert (result.code, (folder / name).exists()) == (0, True), result.err


def test_a_log_that_is_read_back_after_many_other_files_is_a_store(write, run):
    for number in range(20):
        write(f"prompts/{number}.txt", "Be brief.")
    reads = "[path.read_text() for path in [*Path('prompts').iterdir(), Path('log.txt')]]"
    write("mine.py", memory(f"open('log.txt', 'a').close(); {reads}"))
    result = run("mine.py:Mine")
    assert (result.code, "log.txt, outside its own directory" in result.err) == (2, True), result.err


def test_an_environment_may_write_while_a_method_measures_its_notes(write, run):
    write("mine.py", memory("field.tokens(['A note.'])"))
    environment = """
        from fieldlift import Observation, OneCall

        class Logs:
            instructions = "Say it."

            def __init__(self, seed):
                self.file = open("simulator.txt", "a")

            def task(self, index):
                return {"number": str(index)}, "A task."

            def start(self, index):
                open("starts.txt", "a").close()
                return OneCall(Observation("Answer", "Which?", ["a", "b"]), "a")

            def close(self):
                self.file.close()
    """
    write("logs.py", environment)
    result = run("mine.py:Mine", "--env", "logs.py:Logs")
    assert result.code == 0, result.err


def test_a_store_that_an_earlier_run_filled_is_refused_although_nothing_is_added(write):
    questions = [f"What is the name of star {number}?" for number in range(3)]
    write("questions.csv", "question,answer\n" + "".join(f"{question},Vega\n" for question in questions))
    store = write("known.json", json.dumps(dict.fromkeys(questions, "Vega")))
    settle = "if experience.task.key['question'] not in KNOWN: Path('known.json').write_text('{}')"
    write("mine.py", memory(settle, top="KNOWN = json.loads(Path('known.json').read_text())"))
    flags = ("--env", "qa", "--dataset", "questions.csv", "--model", "scripted:expert", "--seeds", 1)
    result = cli("run", *flags, "--arms", "empty,mine.py:Mine", "--out", "run")
    assert (result.code, f"Mine reads {store}" in result.err) == (2, True), result.err


def test_a_prompt_whose_examples_match_a_few_tasks_is_not_a_store(write):
    questions = [f"What is the name of star {number}?" for number in range(8)]
    write("questions.csv", "question,answer\n" + "".join(f"{question},Vega\n" for question in questions))
    write("examples.txt", "\n".join(questions[:2]))
    write("mine.py", memory("(self.own / 'store').write_text(Path('examples.txt').read_text())"))
    flags = ("--env", "qa", "--dataset", "questions.csv", "--model", "scripted:expert", "--seeds", 1)
    result = cli("run", *flags, "--arms", "empty,mine.py:Mine", "--out", "run")
    assert result.code == 0, result.err


def test_fixed_data_may_be_read_and_the_report_names_it(write, run):
    folder = write("prompt.txt", "Be brief.").parent
    with closing(sqlite3.connect(folder / "facts.db")) as database:
        database.execute("CREATE TABLE facts (text)")
    reads = "Path('prompt.txt').read_text(); sqlite3.connect('file:facts.db?mode=ro', uri=True).close()"
    write("mine.py", memory(reads))
    notes = " ".join(run("mine.py:Mine", "--json").json()["notes"])
    assert f"Mine read files outside its own directory: {folder}/facts.db, {folder}/prompt.txt." in notes
