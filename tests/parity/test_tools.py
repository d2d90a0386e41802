"""Parity parses each reply again."""

import pytest

from tests.helpers import cli, rewrite

pytestmark = pytest.mark.usefixtures("no_figures")

SHOP = "tests/envs/tools/shop.py:TalkingShop"


def test_a_logged_call_that_its_text_does_not_hold_fails_parity(tmp_path):
    flags = ("--env", SHOP, "--seeds", 1, "--tasks", 2, "--out", tmp_path)
    assert cli("run", "--model", "scripted:expert", *flags).code == 0
    assert cli("parity", tmp_path, "--plugin", SHOP).code == 0

    def rename(tasks):
        tasks[0]["calls"][0]["reply"]["tool_calls"][0]["name"] = "refund"

    rewrite(tmp_path / "calls/empty/seed-1.jsonl", rename)
    result = cli("parity", tmp_path, "--plugin", SHOP)
    assert (result.code, "the reply's calls" in result.out) == (3, True)
