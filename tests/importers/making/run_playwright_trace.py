"""Works through the helpdesk with Playwright for Python, and keeps the trace.

Usage: python run_playwright_trace.py FOLDER
"""

import sys
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path

from helpdesk import PASSWORD, Helpdesk, chromium, serving
from playwright.sync_api import Error, sync_playwright

with serving(Helpdesk) as site, chromium("about:blank") as address, sync_playwright() as driver:
    context = driver.chromium.connect_over_cdp(address).new_context()
    context.add_cookies([{"name": "sid", "value": "crumb-7731", "url": site}])
    context.tracing.start(snapshots=True, screenshots=True, title="Open a ticket")
    page = context.new_page()
    page.goto(f"{site}/login")
    page.get_by_label("Username").fill("dana")
    page.locator("input").nth(1).fill(PASSWORD)
    page.get_by_role("button", name="Sign in").click()
    page.click("nav a:nth-child(2)")
    page.get_by_role("button", name="Create").click()
    page.get_by_role("alert").wait_for()
    with suppress(Error):
        page.get_by_role("button", name="Close").click(timeout=300)
    page.fill("#subject", "Printer jams")
    page.get_by_label("Priority").select_option("High")
    page.get_by_role("checkbox").uncheck()
    page.get_by_role("button", name="Create").click()
    page.get_by_text("Printer jams").wait_for()
    context.tracing.stop(path=Path(sys.argv[1], f"trace-{version('playwright')}.zip"))
