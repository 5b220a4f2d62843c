import pytest
from playwright.sync_api import expect, sync_playwright

from tests.commands import sitelore
from tests.runs import write_lines
from tests.serving import serving

expect.set_options(timeout=30_000)


@pytest.fixture
def add(tmp_path):
    """Adds runs to the test's store, all at one time."""
    return lambda runs, *flags: sitelore("add", write_lines(tmp_path / "runs.jsonl", runs), *flags)


@pytest.fixture
def long_runbook(monkeypatch):
    """Each site counts as long, and so gets a page for each screen."""
    monkeypatch.setattr("sitelore.pack.runbook._LONG_CHARS", 0)


@pytest.fixture(scope="module")
def browser(chromium):
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def tab(browser, store):
    """Fails the test on a script's error, a breach of the policy or a request that leaves."""
    with serving(store) as url, browser.new_context(base_url=url) as context:
        page, troubles = context.new_page(), []
        page.on("pageerror", lambda error: troubles.append(error))
        page.on("console", lambda message: troubles.append(message.text))
        page.on("request", lambda sent: sent.url.startswith(url) or troubles.append(sent.url))
        yield page
    assert troubles == []
