from pathlib import Path

import pytest

import fieldlift
from fieldlift.executors.child import in_child
from fieldlift.field.arms.kinds import KINDS
from fieldlift.jobs.check_streams import run_check_streams
from tests.helpers import cli
from tests.scribe import scribe

pytestmark = pytest.mark.integration  # Most of these checks start several processes.

EXAMPLES = Path(__file__).parents[3] / "examples"
FAULTY = Path(__file__).with_name("faulty.py")
BUILT_IN = [name for name, kind in KINDS.items() if not (kind.needs_field or kind.library or kind.oracle)]
BUILT_IN.remove("other-seed")  # The check plays one seed, so it has no donor.


def use_child_processes_only_for(monkeypatch, *functions):
    """Run the check's other steps in this process, which saves starting an interpreter for each."""

    def run(work, *arguments, log):
        return in_child(work, *arguments, log=log) if work in functions else work(*arguments)

    monkeypatch.setattr("fieldlift.jobs.conformance.in_child", run)


def test_every_built_in_arm_conforms(monkeypatch):
    use_child_processes_only_for(monkeypatch, run_check_streams)
    arms = [*BUILT_IN, "cheatsheet+nearest=3", "gated+on=empty", "corrupt@cheatsheet+nearest=3"]
    arms += ["indexed+read=start", "corrupt@indexed", "growing+budget=5", "g-memory+budget=5"]
    assert fieldlift.check_method(",".join(arms), writer=scribe) is None


def test_every_built_in_environment_conforms(tmp_path, monkeypatch):
    use_child_processes_only_for(monkeypatch, run_check_streams)
    rows = [f"query number {n},intent_{n % 4}" for n in range(80)]
    (tmp_path / "queries.csv").write_text("\n".join(["text,label", *rows]))
    triage = {"dataset": str(tmp_path / "queries.csv"), "retriever": "strict"}
    for env, settings in [("delivery", {}), ("trading", {}), ("triage", triage)]:
        assert fieldlift.check_environment(env, **settings) is None


@pytest.mark.slow
def test_the_examples_conform():
    """This test runs every step in a child process, as a user's check does."""
    result = cli(
        "check", "--arm", f"{EXAMPLES}/last_lesson.py:LastLesson", "--env", f"{EXAMPLES}/sorting.py:Sorting"
    )
    assert result.out.count("passes: determinism, resume") == 2


def test_a_method_passes_the_check_for_peeking_only_if_its_notes_could_be_checked(monkeypatch):
    use_child_processes_only_for(monkeypatch)
    free_text = Path(__file__).parents[1] / "controls/methods.py"
    assert cli("check", "--arm", f"growing,{free_text}:Tip").out.splitlines() == [
        "growing passes: determinism, resume, no peeking ahead.",
        "plugin.tip passes: determinism, resume.",
        "Peeking was not tested. That needs learned notes of the form 'Stage: action.'",
    ]


@pytest.mark.parametrize(
    ("flag", "name", "message"),
    [
        ("--arm", "Unseeded", "Not deterministic"),
        ("--arm", "Peeks", "peeks ahead"),
        ("--arm", "Idle", "shows nothing"),
        ("--env", "OneGenerator", "lets tasks see each other"),
        ("--env", "SameForAllSeeds", "copies of each other"),
    ],
)
def test_each_faulty_plugin_is_caught(flag, name, message, monkeypatch):
    use_child_processes_only_for(monkeypatch)
    result = cli("check", flag, f"{FAULTY}:{name}")
    assert (result.code, message in result.err) == (1, True), result.err


@pytest.mark.parametrize("name", ["SetOrder", "SharedBetweenSeeds"])
def test_a_method_that_depends_on_its_process_is_caught(name, monkeypatch):
    use_child_processes_only_for(monkeypatch, run_check_streams)
    result = cli("check", "--arm", f"{FAULTY}:{name}")
    assert (result.code, "Not deterministic" in result.err) == (1, True), result.err
