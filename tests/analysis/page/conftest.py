"""The page is tested in headless Chromium, which must be on the PATH."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.helpers import FOLLOWER, cli

expect.set_options(timeout=30_000)  # Other tests may be keeping every core busy.


@pytest.fixture(scope="module")
def chromium():
    path = shutil.which("chromium") or shutil.which("google-chrome")
    assert path, "These tests need Chromium."
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def open_page(chromium):
    """Open pages offline. A page that makes a request or logs an error fails its test."""
    context, faults = chromium.new_context(offline=True), []

    def opened(file, width=1200):
        page = context.new_page()
        page.set_viewport_size({"width": width, "height": 900})
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda message: faults.append(message.text))
        page.on("request", lambda r: r.url.startswith(("data:", file.as_uri())) or faults.append(r.url))
        page.goto(file.as_uri())
        return page

    yield opened
    context.close()
    assert not faults


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("page")
    assert (
        cli(
            "run", *FOLLOWER, "--seeds", 2, "--tasks", 40, "--arms", "empty,growing,corrupt", "--out", folder
        ).code
        == 0
    )
    return folder
