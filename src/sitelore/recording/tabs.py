"""Watches Playwright's pages: waits until one is still, reads it, and numbers its elements.

With the synchronous one nothing that it awaits ever suspends, so it runs with no event loop.
"""

import logging
import secrets
import time
from collections import Counter
from collections.abc import Awaitable, Callable, Coroutine, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from importlib.resources import files
from inspect import isawaitable
from typing import Any, TypeAlias, TypeVar

from sitelore.errors import InvalidInput, NotFound
from sitelore.formats.axtree import CdpNode, Node, flatten, render
from sitelore.formats.sources import data_uri
from sitelore.page.actions import write_call
from sitelore.trajectory import State

Send: TypeAlias = Callable[[str, dict[str, Any]], Awaitable[Any]]

T = TypeVar("T")

log = logging.getLogger(__name__)

ATTRIBUTE = "data-sitelore"
_QUIET_SECONDS = 0.12
_TRIES = 3
_SETTLE_SECONDS = 5  # a request that takes longer is a stream, or was abandoned
_MOTION_SECONDS = 1  # an animation that takes longer is decoration
_POLL_MS = 40
_REPEATS = 3  # a request made this often, in a wait that ran out, is a poll
_SCREENSHOT_MS = 5000
_STREAMS = ("eventsource", "websocket", "media")


async def read_nodes(send: Send) -> list[CdpNode]:
    """The accessibility tree, with the frames of the page's own site in their places."""
    nodes: list[dict[str, Any]] = (await send("Accessibility.getFullAXTree", {}))["nodes"]
    for frame in _frames_below((await send("Page.getFrameTree", {}))["frameTree"]):
        with suppress(Exception):  # the frame is hidden, or has just gone
            owner = (await send("DOM.getFrameOwner", {"frameId": frame}))["backendNodeId"]
            holder = next(node for node in nodes if node.get("backendDOMNodeId") == owner)
            inner = (await send("Accessibility.getFullAXTree", {"frameId": frame}))["nodes"]
            for node in inner:  # each frame numbers its own nodes
                node["nodeId"] = f"{frame}:{node['nodeId']}"
                node["childIds"] = [f"{frame}:{child}" for child in node.get("childIds", ())]
            holder["childIds"] = [inner[0]["nodeId"]]
            nodes += inner
    return list(nodes)


async def read_stamped(send: Send, attribute: str) -> list[Node]:
    """The tree, with the ids that an attribute gives to the elements.

    Where a plain element is left out, its text has its id: a `div` may be all there is to click.
    """
    document = (await send("DOM.getDocument", {"depth": -1, "pierce": True}))["root"]
    nodes = await read_nodes(send)
    ids, texts = {}, {}
    for element in _elements(document):
        flat = element.get("attributes", ())
        if stamp := dict(zip(flat[::2], flat[1::2], strict=True)).get(attribute):
            ids[element["backendNodeId"]] = stamp
            own = (child for child in element.get("children", ()) if child["nodeName"] == "#text")
            if text := next(own, None):
                texts[stamp] = text["backendNodeId"]
    shown = {node.bid for node in flatten(nodes, ids)}
    return flatten(
        nodes, ids | {text: stamp for stamp, text in texts.items() if stamp not in shown}
    )


def _frames_below(tree: Mapping[str, Any]) -> Iterator[str]:
    for child in tree.get("childFrames", ()):
        yield child["frame"]["id"]
        yield from _frames_below(child)


def _elements(document: CdpNode) -> Iterator[CdpNode]:
    pending = [document]
    while pending:
        yield (element := pending.pop())
        pending += (*element.get("children", ()), *element.get("shadowRoots", ()))
        pending += filter(None, [element.get("contentDocument")])


async def result(value: Any) -> Any:
    """Of a Playwright call, in either interface."""
    return await value if isawaitable(value) else value


def now(work: Coroutine[Any, Any, T]) -> T:
    try:
        work.send(None)
    except StopIteration as finished:
        value: T = finished.value
        return value
    work.close()
    raise RuntimeError("an asynchronous call was made for a synchronous page")


@cache
def script(name: str) -> str:
    return files("sitelore.recording").joinpath(f"{name}.js").read_text(encoding="utf-8")


@dataclass(frozen=True)
class Target:
    """An element as the page's script describes it. `ids` are its own and its ancestors'."""

    ids: list[str] = field(default_factory=list)
    role: str = ""
    name: str = ""
    is_secret: bool = False


class Tabs:
    """A page and those that it opens. Works on either of Playwright's interfaces."""

    def __init__(self, page: Any, screenshots: bool) -> None:
        self.pages: list[Any] = []
        self.current = page
        self._screenshots = screenshots
        self._sessions: dict[Any, Any] = {}
        self._requests: dict[Any, float] = {}
        self._fetches: Counter[object] = Counter()
        self._polls: set[object] = set()
        self._listeners: list[tuple[Any, str, Any]] = []
        self._token = secrets.token_hex(4)  # tells our numbers from an earlier recording's
        self._next_id = 1
        self._frames: list[tuple[range, Any]] = []
        self._shown: set[str | None] = set()

    async def open(self) -> None:
        browser = self.current.context.browser
        if browser and browser.browser_type.name != "chromium":
            raise InvalidInput(f"cannot record in {browser.browser_type.name}; launch Chromium")
        self._adopt(self.current)

    async def close(self) -> None:
        for page, event, listener in self._listeners:
            page.remove_listener(event, listener)
        for session in self._sessions.values():
            with suppress(Exception):  # the browser may have gone
                await result(session.detach())

    async def observe(self) -> State | None:
        """None if no page is left. A page that cannot be read has its address alone."""
        open_pages = [page for page in self.pages if not page.is_closed()]
        if not open_pages:
            return None
        page = self.current = self.current if self.current in open_pages else open_pages[-1]
        seen, trouble, started = None, None, time.monotonic()
        for _ in range(_TRIES):
            try:
                await self._settle(page, started)
                seen = await self._read(page)
            except Exception as error:  # most often, the page moved on as it was read
                if page.is_closed():
                    return None
                trouble = error
            else:
                if seen.url == page.url and not any(map(_replaces_page, self._requests)):
                    break
        self._fetches.clear()
        if seen is None:
            log.warning("A page is recorded without its text: %s", trouble)
        return seen or State(url=page.url)

    def call(self, verb: str, target: Target, *arguments: object) -> str:
        """The action as text. An element that the last page did not show is given by its name."""
        if shown := self.id_of(target):
            return write_call(verb, shown, *arguments)
        return write_call(verb, "", *arguments, role=target.role, name=target.name)

    def id_of(self, target: Target) -> str | None:
        return next((each for each in target.ids if each in self._shown), None)

    def locator(self, element: str | None) -> Any:
        if element is None or element not in self._shown:
            raise NotFound(f"the page last observed has no element {element}; observe it again")
        frame = next(frame for ids, frame in self._frames if int(element) in ids)
        return frame.locator(f'[{ATTRIBUTE}="{element}"]')

    def _adopt(self, page: Any) -> None:
        self.pages.append(page)
        self.current = page
        listeners = {
            "popup": lambda popup: self._adopt(popup),
            "request": lambda request: self._await(request),
            "requestfinished": lambda request: self._requests.pop(request, None),
            "requestfailed": lambda request: self._requests.pop(request, None),
        }
        for event, listener in listeners.items():
            page.on(event, listener)
            self._listeners.append((page, event, listener))

    def _await(self, request: Any) -> None:
        fetch = request.url.partition("?")[0], request.post_data_buffer
        self._fetches[fetch] += 1
        is_poll = fetch in self._polls and not request.is_navigation_request()
        if not is_poll and request.resource_type not in _STREAMS:
            self._requests[request] = time.monotonic()

    async def _read(self, page: Any) -> State:
        if page not in self._sessions:
            self._sessions[page] = await result(page.context.new_cdp_session(page))
        url = page.url
        for frame in page.frames:
            with suppress(Exception):  # it has just gone, or runs no scripts
                await self._stamp(frame)
        send = self._sessions[page].send
        nodes = await read_stamped(lambda *call: result(send(*call)), ATTRIBUTE)
        self._shown = {node.bid for node in nodes}
        screenshot = None
        if self._screenshots:
            with suppress(Exception):  # the text is worth keeping without it
                options = {"type": "jpeg", "caret": "initial", "timeout": _SCREENSHOT_MS}
                screenshot = data_uri(await result(page.screenshot(**options)))
        return State(render(nodes), url, screenshot=screenshot)

    async def _stamp(self, frame: Any) -> None:
        """No number is used twice in a run, so an action cannot be read against the wrong page."""
        if frame.url or frame.parent_frame is None:  # a frame that has not loaded would not answer
            given = [ATTRIBUTE, self._token, first := self._next_id]
            self._next_id = await result(frame.evaluate(script("stamp"), given))
            self._frames.append((range(first, self._next_id), frame))

    async def _settle(self, page: Any, started: float) -> None:
        """Whatever outlasts the wait is noted as endless, and holds up no later one."""
        last_busy = last_loading = time.monotonic()
        while time.monotonic() - last_busy < _QUIET_SECONDS:
            await result(page.wait_for_timeout(_POLL_MS))
            is_late = time.monotonic() - started > _SETTLE_SECONDS
            is_restless = is_late or time.monotonic() - last_loading > _MOTION_SECONDS
            busy = await self._busy_with(page, ["loading"] * is_late + ["moving"] * is_restless)
            if is_late:
                self._polls |= {each for each, times in self._fetches.items() if times >= _REPEATS}
            if is_late or (is_restless and busy != "loading"):
                return
            last_busy = time.monotonic() if busy else last_busy
            last_loading = last_busy if busy == "loading" else last_loading

    async def _busy_with(self, page: Any, outlasted: list[str]) -> str:
        recent = time.monotonic() - _SETTLE_SECONDS
        self._requests = {request: at for request, at in self._requests.items() if at > recent}
        try:
            busy: str = await result(page.evaluate(script("busy"), outlasted))
        except Exception:  # the document was replaced under the script
            return "loading"
        return "loading" if self._requests else busy


def _replaces_page(request: Any) -> bool:
    with suppress(Exception):  # a request that opens a tab has no frame yet
        return bool(request.is_navigation_request() and request.frame.parent_frame is None)
    return False
