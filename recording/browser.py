"""Drive Chromium: observe a page, act on it, and wait until it is still."""

import base64
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from playwright.sync_api import BrowserContext, Error, Page, Request, sync_playwright

from recording import axtree

_ACTION_TIMEOUT_MS = 2_000
_SETTLE_TIMEOUT_S = 10
_QUIET_S = 0.12

_STAMP_BIDS = """() => {
    window.nextBid ??= 0;
    const seen = new Set();  // Widgets clone elements, attributes and all.
    for (const element of document.querySelectorAll("*")) {
        const bid = element.getAttribute("bid");
        if (bid === null || seen.has(bid)) element.setAttribute("bid", window.nextBid++);
        seen.add(element.getAttribute("bid"));
    }
}"""
_IS_STILL = """() => document.readyState === "complete"
    && !window.jQuery?.timers?.length
    && !document.querySelector(".animating, .is-loading")"""


@dataclass(frozen=True)
class Observation:
    url: str
    nodes: list[axtree.Node]
    jpeg: bytes


@contextmanager
def open_browser(host: str, port: int) -> Iterator[BrowserContext]:
    """Start a browser in which `host` is a loopback port and no other name resolves."""
    chromium = shutil.which("chromium")
    if chromium is None:
        raise FileNotFoundError("chromium is not on PATH; try: apt-get install chromium")
    flags = [
        f"--host-resolver-rules=MAP {host} 127.0.0.1:{port}, MAP * ~NOTFOUND",
        "--no-proxy-server",
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-gpu",
        "--disable-sync",
    ]
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=chromium, args=flags) as browser,
    ):
        yield browser.new_context(
            viewport={"width": 1280, "height": 720},
            locale="en-US",
            timezone_id="UTC",
            reduced_motion="reduce",
        )


class Tab:
    def __init__(self, page: Page) -> None:
        self._page = page
        self._cdp = page.context.new_cdp_session(page)
        self._requests: set[Request] = set()
        page.on("request", lambda request: self._requests.add(request))
        page.on("requestfinished", lambda request: self._requests.discard(request))
        page.on("requestfailed", lambda request: self._requests.discard(request))

    def observe(self) -> Observation:
        self._settle()
        self._page.evaluate(_STAMP_BIDS)
        document = self._cdp.send("DOM.getDocument", {"depth": -1})["root"]
        tree = self._cdp.send("Accessibility.getFullAXTree")["nodes"]
        shot = self._cdp.send("Page.captureScreenshot", {"format": "jpeg", "quality": 90})
        nodes = axtree.flatten(tree, axtree.bids_by_backend_id(document))
        return Observation(self._page.url, nodes, base64.b64decode(shot["data"]))

    def bids_matching(self, selector: str) -> list[str]:
        bids: list[str] = self._page.locator(selector).evaluate_all(
            "elements => elements.map(element => element.getAttribute('bid'))"
        )
        return bids

    def act(self, verb: str, *arguments: str) -> str | None:
        """Perform a BrowserGym call, and return its error as BrowserGym would report it.

        As in BrowserGym, nobody answers a native `confirm()`, so Playwright dismisses it.
        """
        try:
            match verb, arguments:
                case "send_msg_to_user", _:
                    pass
                case "goto", (url,):
                    self._page.goto(url)
                case "go_back", ():
                    self._page.go_back()
                case _, (bid, *rest):
                    element = self._page.locator(f'[bid="{bid}"]')
                    getattr(element, verb)(*rest, timeout=_ACTION_TIMEOUT_MS)
        except Error as error:
            return f"{type(error).__name__}: {error.message}"
        return None

    def _settle(self) -> None:
        started = last_busy = time.monotonic()
        while time.monotonic() - last_busy < _QUIET_S:
            self._page.wait_for_timeout(40)
            if self._is_busy():
                last_busy = time.monotonic()
            if last_busy - started > _SETTLE_TIMEOUT_S:
                # A request that a navigation abandoned never reports its end.
                self._requests.clear()
                return

    def _is_busy(self) -> bool:
        try:
            return bool(self._requests) or not self._page.evaluate(_IS_STILL)
        except Error:  # The document was replaced under the script.
            return True
