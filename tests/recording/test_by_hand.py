"""`sitelore record`, with a second Playwright at the mouse and keyboard in place of a person."""

import json
import shlex
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

from tests.commands import PATIENCE, SITELORE, sitelore, started
from tests.recording.shop import PASSWORD, QUIET_BROWSER
from tests.recording.steps import steps_of

pytestmark = pytest.mark.heavy


@pytest.fixture
def windowless(chromium: str, tmp_path: Path) -> Path:
    flags = shlex.join([chromium, "--headless", "--remote-debugging-port=0", *QUIET_BROWSER])
    (path := tmp_path / "browser").write_text(f'#!/bin/sh\nexec {flags} "$@"\n')
    path.chmod(0o755)
    return path


def test_a_task_shown_by_hand_is_stored(windowless, shop, memory):
    options = ["--goal", "Order for Ada", "--browser", windowless, "--profile", "profile", "--json"]
    with (
        started(*SITELORE, "record", f"{shop.url}/login", *options) as recorder,
        sync_playwright() as playwright,
    ):
        assert recorder.stderr.readline().startswith(b"Recording.")
        port = Path("profile/DevToolsActivePort").read_text().split()[0]
        page = playwright.chromium.connect_over_cdp(f"http://127.0.0.1:{port}").contexts[0].pages[0]
        page.get_by_label("Magic word").click()
        page.keyboard.type(PASSWORD)
        page.keyboard.press("Enter")
        page.wait_for_url("**/orders")
        page.click("a[data-sitelore]:text('New order')")  # no person is quicker than the recorder
        page.locator("[data-sitelore][name=customer]").press_sequentially("Ada")
        page.get_by_label("Size").press("ArrowDown")
        page.get_by_text("Gift wrap").click()
        page.get_by_text("Place order").click()
        page.wait_for_url("**/orders")
        printed, _ = recorder.communicate(b"\n", timeout=PATIENCE)

    said = json.loads(printed)
    stored = memory.get(said["id"])
    assert said["steps"] == len(stored.states) - 1
    assert steps_of(stored) == [
        'fill textbox "Magic word" with "REDACTED"',
        'press "Enter" on textbox "Magic word"',
        'click link "New order"',
        'fill textbox "Customer" with "Ada"',
        'select "Medium" in combobox "Size"',
        'click checkbox "Gift wrap"',
        'click button "Place order"',
    ]
    assert stored.outcome == "success"
    assert "Ada" in stored.states[-1].text


def test_a_missing_goal_or_browser_is_explained(shop):
    assert "--goal" in sitelore("record", shop.url, status=1).err
    missing = sitelore("record", shop.url, "--goal", "Order", "--browser", "absent", status=1)
    assert "--browser" in missing.err
