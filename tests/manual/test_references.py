"""The pages, anchors, commands and flags that the manual and the source refer to all exist."""

import re
from urllib.parse import unquote, urlsplit

import pytest

from tests.manual.checks import check_names, check_other
from tests.manual.pages import MANUAL, ROOT, anchors, blocks, inline_code, links

PAGES = [*MANUAL, ROOT / "CONTRIBUTING.md", ROOT / "CHANGELOG.md"]
SOURCE_FOLDERS = ("fieldlift", "examples", "scripts", "notebooks")
SOURCE_SUFFIXES = (".py", ".toml", ".html", ".js", ".sh", ".ipynb")
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)


def is_broken(link, page):
    parts = urlsplit(link)
    if parts.scheme:
        return False
    target = page.parent / unquote(parts.path) if parts.path else page
    if not target.exists():
        return True
    return bool(parts.fragment) and target.suffix == ".md" and parts.fragment not in anchors(target)


@each_page
def test_every_link_leads_somewhere(page):
    assert " ".join(link for link in links(page) if is_broken(link, page)) == ""


def test_every_page_that_the_source_names_exists():
    files = [path for folder in SOURCE_FOLDERS for path in (ROOT / folder).rglob("*")]
    texts = {path: path.read_text(encoding="utf-8") for path in files if path.suffix in SOURCE_SUFFIXES}
    named = [
        (path, link) for path in texts for link in re.findall(r"docs/[\w-]+\.md(?:#[\w-]+)?", texts[path])
    ]
    assert named
    broken = [f"{path.relative_to(ROOT)}: {link}" for path, link in named if is_broken(link, MANUAL[0])]
    assert not broken, "\n".join(broken)


@each_page
def test_every_command_and_flag_exists(page):
    scripts = [block.text.replace("\\\n", " ") for block in blocks(page) if block.language == "sh"]
    lines = [line.partition(" #")[0] for script in scripts for line in script.splitlines()]
    for text in [*inline_code(page), *lines]:
        for command in re.findall(r"(?:^|[|&;] *)(fieldlift [^|&;]*)", text):
            check_names(command)
        if text.startswith(("make ", "pip ", "python ")):
            check_other(re.split("[|&;]", text)[0].split())


def test_a_broken_reference_is_found(tmp_path):
    page = tmp_path / "page.md"
    page.write_text("# The `run` folder, again\n[a](#the-run-folder-again) [b](#other) ![c](gone.png)\n")
    assert [link for link in links(page) if is_broken(link, page)] == ["#other", "gone.png"]
    with pytest.raises(AssertionError, match="no --seeds"):
        check_names("fieldlift report DIR --seeds N")
    with pytest.raises(AssertionError, match="no command"):
        check_names("fieldlift rerun")
