"""Every command in the README and the guides works when it is pasted.

Each page is followed from top to bottom, in an empty folder that has a copy of examples/. Every `sh` and
`python` block is run, unless the line before it is one of these:

    <!-- file: NAME -->      The block is saved as NAME.
    <!-- needs: a GPU -->    Or `a download`, or `a server`. Only its flags and config files are checked.
    <!-- needs: an extra --> Its `fieldlift` commands are run if the extra is installed.

`make`, `pip` and `git` are never run. Their targets and extras are checked.
"""

import pytest

from tests.manual.pages import MANUAL
from tests.manual.reader import Reader

pytestmark = pytest.mark.integration
GUIDES = [page for page in MANUAL if page.name != "validation.md"]  # That page's commands take hours.
RUN = "fieldlift run --model scripted:follower --seeds 2 --tasks 5"


@pytest.mark.parametrize("page", GUIDES, ids=lambda page: page.stem)
def test_a_page_can_be_followed(page, tmp_path):
    Reader(tmp_path).follow(page)


def follow(tmp_path, text):
    page = tmp_path / "page.md"
    page.write_text(text)
    reader = Reader(tmp_path)
    reader.follow(page)
    return reader


def sh(text, needs=None):
    mark = f"<!-- needs: {needs} -->\n" if needs else ""
    return f"{mark}```sh\n{text}\n```\n\n"


def test_files_variables_and_output_pass_from_block_to_block(tmp_path, no_figures):
    config = "<!-- file: my run.toml -->\n```toml\ndifficulty = 'easy'\n```\n\n"
    run = sh(f"OUT='runs/a b'\n{RUN} 'my run.toml' \\\n  --out \"$OUT\"  # a comment")
    skipped = sh("fieldlift run pilot | tee log\ntouch made", "a GPU")
    report = sh('fieldlift report "$OUT" --json | grep easy > found')
    reader = follow(tmp_path, config + run + skipped + report)
    assert reader.ran[1:] == ["fieldlift report 'runs/a b' --json"]
    assert "easy" in (tmp_path / "folder/found").read_text()
    assert not (tmp_path / "folder/made").exists()


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        (sh("fieldlift report DIR"), "exits with 2"),
        (sh("cat missing\ntrue"), "exits with 1"),
        (sh("fieldlift run pilot"), "needs the model Qwen"),
        (sh("fieldlift run pilot --sedes 3", "a GPU"), "--sedes"),
        (sh("fieldlift run pilot --arms empty,expell", "a GPU"), "expell"),
        (sh("fieldlift study missing.toml --out x", "a GPU"), "no study file"),
        (sh(RUN, "a download"), "does not need a download"),
        (sh(f"{RUN} --world traits --bursts", "an extra"), "bursts"),
        (sh("true", "patience"), "can need one of"),
        (sh("make everything"), "Makefile has no"),
        (sh("pip install '.[vllm,nothing]'"), "no extra"),
        (sh("python scripts/missing.py", "a GPU"), "no scripts/missing.py"),
        ("```python\nraise SystemExit('planted')\n```", "planted"),
    ],
)
def test_a_planted_fault_is_found(text, fault, tmp_path):
    with pytest.raises(AssertionError, match=f"(?s)page.md:[12]: .*{fault}"):
        follow(tmp_path, text)
