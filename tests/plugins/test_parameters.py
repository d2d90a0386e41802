"""An arm's parameter reaches whatever uses it, and is refused if nothing does."""

import pytest

from fieldlift.field.arms.arm import parse_arm, readers_of
from tests.helpers import lines, played

ECHO = """
class Base:
    def __init__(self, k=3):
        self.k = k

    def recall(self, task, field):
        return [repr(sorted(vars(self).items()))]

    def settle(self, experience, field):
        pass

class Declares(Base):
    def __init__(self, k=3, budget=100, tokens=1, retriever="", size=1, slot=1):
        self.given = k, budget, tokens, retriever, size

class PassesOn(Base):
    def __init__(self, depth=1, **others):
        super().__init__(**others)

class TakesAny:
    recall, settle = Base.recall, Base.settle

    def __init__(self, **options):
        self.options = options

class Plain(Base):
    def __init__(self):
        pass
"""
USES_FIELD = """
class Uses:
    def __init__({signature}):
        pass

    def recall(self, task, field):
        return [f"{{field.k}} {{field.budget}} {{len(field.deposits())}}"]

    def settle(self, experience, field):
        field.add("A note.")
"""


@pytest.mark.parametrize(
    ("typed", "name", "received"),
    [
        ("Declares+k=1+budget=7", "declares+k=1+budget=7", [("given", (1, 7, 1, "", 1))]),
        ("Declares+tokens=9+size=4", "declares+size=4+tokens=9", [("given", (3, 100, 9, "", 4))]),
        ("Declares+k=0+retriever=bm25", "declares+k=0+retriever=bm25", [("given", (0, 100, 1, "bm25", 1))]),
        ("Declares+budget=0.5", "declares+budget=0.5", [("given", (3, 0.5, 1, "", 1))]),
        ("PassesOn+k=10", "passes-on+k=10", [("k", 10)]),
        ("TakesAny+k=2", "takes-any+k=2", [("options", {"k": 2})]),
    ],
)
def test_a_class_gets_the_parameters_that_it_declares(typed, name, received, write, run, slots):
    write("echo.py", ECHO)
    result = run(f"empty,echo.py:{typed}")
    assert result.code == 0, result.err
    assert slots(f"plugin.{name}") == [repr(received)]


@pytest.mark.parametrize(
    ("signature", "last_slot"),
    [("self", "4 50 2"), ("self, **options", "4 50 2"), ("self, k=1, budget=1", "4 50 5")],
)
def test_the_field_has_the_arms_limits_but_a_declared_budget_evicts_nothing(
    signature, last_slot, write, run, slots
):
    write("uses.py", USES_FIELD.format(signature=signature))
    assert run("uses.py:Uses+k=4+tokens=50+budget=2").code == 0
    assert slots("plugin.uses+k=4+tokens=50+budget=2") == [last_slot]


def test_a_control_that_runs_the_method_gives_it_the_same_parameters(write, run, slots):
    write("echo.py", ECHO)
    assert run("empty,echo.py:Base+k=7,no-experience@echo.py:Base+k=7").code == 0
    assert slots("no-experience@plugin.base+k=7") == ["[('k', 7)]"]


@pytest.mark.parametrize(
    ("arm", "cause"),
    [
        ("echo.py:Plain+k=5", "Nothing would use k"),
        ("echo.py:Plain+budget=5", "Nothing would use budget"),
        ("echo.py:Plain+tokens=5", "Nothing would use tokens"),
        ("echo.py:Plain+retriever=nearest", "Nothing would use retriever"),
        ("echo.py:Plain+size=5", "Nothing would use size"),
        ("echo.py:Plain+k=many", "unexpected keyword argument 'k'"),
        ("echo.py:Base+kk=5", "The class declares k."),
        ("echo.py:Declares+slot=30", "slot could be the parameter of Declares"),
        ("recent+k=5", "makes no use of k"),
        ("cheatsheet+retriever=nearest", "makes no use of retriever"),
        ("expel+learn=off+budget=5", "makes no use of budget"),
    ],
)
def test_a_parameter_that_nothing_would_use_is_refused(arm, cause, write, run, tmp_path):
    write("echo.py", ECHO)
    result = run(f"empty,{arm}")
    assert (result.code, cause in result.err) == (2, True), result.err
    assert not (tmp_path / "work/run").exists()


@pytest.mark.parametrize("kind", ["recent", "summary", "indexed+read=start"])
def test_a_refused_k_really_makes_no_difference(kind):
    arms = [parse_arm(f"{kind}+k={k}") for k in (1, 9)]
    streams = played(arms=arms, seeds=1, tasks=20)
    assert arms[0].unused == ["k"]
    assert streams[arms[0], 1] == streams[arms[1], 1]


def test_a_stored_arm_with_an_unused_parameter_still_resumes(run, monkeypatch, tmp_path):
    with monkeypatch.context() as patched:
        patched.setattr("fieldlift.resolve.inputs._check_parameters", lambda _: None)
        assert run("empty,recent+k=5").code == 0
    assert run("empty,recent+k=5", "--seeds", 2).code == 0
    assert len(lines(tmp_path / "work/run/episodes/recent+k=5/seed-2.jsonl")) == 6


def test_the_arms_that_read_an_export_have_no_unused_parameter():
    assert readers_of("recent+k=2+budget=5") == ("recent+learn=off", "recent+budget=5")
