"""The sentences here are synthetic."""

import pytest

from fieldlift.config.config import Config
from fieldlift.models.embeddings import unreadable
from fieldlift.resolve.embedder import MULTILINGUAL
from tests.helpers import cli

pytestmark = [pytest.mark.integration, pytest.mark.usefixtures("no_figures")]

OTHER_SCRIPTS = [
    "Я до сих пор не получил новую карту",
    "لم أستلم بطاقتي الجديدة بعد",
    "मुझे अभी तक अपना नया कार्ड नहीं मिला है",
    "ยังไม่ได้รับบัตรใหม่",
    "如何修改密码",
    "新しいカードがまだ届いていません",
    "새 카드를 아직 받지 못했습니다",
]
READABLE = ["I paid £5 at a café 🙂", "Order a1f9-7c3e-x2", "Is 東京 a place where my card works?"]


def test_the_default_embedder_reads_no_other_script_and_the_one_that_is_advised_reads_them_all():
    assert unreadable(Config().embedder, None, [*READABLE, *OTHER_SCRIPTS]) == OTHER_SCRIPTS
    assert unreadable(MULTILINGUAL, None, [*READABLE, *OTHER_SCRIPTS]) == []


@pytest.mark.slow
def test_the_warning_comes_before_the_run_and_stays_in_the_report(tmp_path):
    rows = [f"{text} {n},label{kind}" for kind, text in enumerate(OTHER_SCRIPTS[2:4]) for n in range(6)]
    (tmp_path / "q.csv").write_text("\n".join(["text,label", *rows]), encoding="utf-8")
    run = (
        "run",
        "--model",
        "scripted:follower",
        "--env",
        "triage",
        "--dataset",
        tmp_path / "q.csv",
        "--seeds",
        2,
    )
    assert "can't read" not in cli(*run, "--retriever", "strict", "--dry-run").err
    assert "can't read" not in cli(*run, "--embedder", MULTILINGUAL, "--dry-run").err
    assert f"Try --embedder {MULTILINGUAL}." in cli(*run, "--out", tmp_path / "run").err
    warnings = cli("report", tmp_path / "run", "--json").json()["warnings"]
    assert sum(f"Try --embedder {MULTILINGUAL}." in warning for warning in warnings) == 1
    transfer = ("transfer", "--writers", "scripted:follower", "--readers", "scripted:follower", *run[3:])
    warnings = cli(*transfer, "--reader-tasks", 1, "--out", tmp_path / "transfer", "--json").json()[
        "warnings"
    ]
    assert any(f"Try --embedder {MULTILINGUAL}." in warning for warning in warnings)
