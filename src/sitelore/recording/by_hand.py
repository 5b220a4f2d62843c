"""Records what a person does in a browser."""

import json
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import msgspec

from sitelore.errors import InvalidInput
from sitelore.page.actions import write_call
from sitelore.recording.run import Run
from sitelore.recording.tabs import ATTRIBUTE, Tabs, Target, now, script
from sitelore.trajectory import State

if TYPE_CHECKING:
    from playwright.sync_api import Page

_BINDING = "siteloreReport"
_POLL_MS = 50
_BROWSERS = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable")


class _Event(msgspec.Struct):
    verb: Literal["click", "press", "fill", "select_option", "upload_file", "change"]
    on: Target = msgspec.field(default_factory=Target)
    value: str | None = None


class Watcher:
    """A person does not wait, so the page is read whenever it has changed and come to rest."""

    def __init__(self, page: "Page", run: Run) -> None:
        self._page = page
        self._run = run
        self._tabs = Tabs(page, run.takes_screenshots)
        self._is_stale = True
        self._events: list[_Event] = []
        self._typing: _Event | None = None
        self._while_typing: State | None = None

    def start(self) -> None:
        now(self._tabs.open())
        arguments = f"{script('describe')}, {json.dumps(ATTRIBUTE)}, {json.dumps(_BINDING)}"
        watch = f"(\n{script('watch')})(\n{arguments})"
        self._page.context.expose_binding(_BINDING, self._hear)
        self._page.context.add_init_script(watch)
        for frame in self._page.frames:
            frame.evaluate(watch)
        self.look()

    def watch(self, should_stop: Callable[[], bool]) -> None:
        """Until told to stop, or until every tab is closed."""
        while pages := [page for page in self._tabs.pages if not page.is_closed()]:
            is_last_look = should_stop()
            with suppress(Exception):  # the tab was closed meanwhile
                pages[-1].wait_for_timeout(_POLL_MS)
            self.look()
            if is_last_look:
                break
        self._end_typing()

    def look(self) -> None:
        self._take_events()
        if not self._is_stale:
            return
        self._is_stale = False
        page = now(self._tabs.observe())
        if page and self._events:
            # The person acted as it was read. It serves only if nothing else shows their page.
            self._is_stale = True
            if self._run.awaits_page and not self._typing and self._tabs.id_of(self._events[0].on):
                self._run.saw(page)
        elif page and self._typing:
            self._while_typing = page
        elif page:
            self._note_travel(page)
            self._run.saw(page)
        self._take_events()

    def _note_travel(self, page: State) -> None:
        """With no action to explain it, a new address was typed, or reached by the back button."""
        if not self._run.awaits_page and self._run.url != page.url and self._was_sent():
            self._run.did(write_call("goto", page.url))

    def _was_sent(self) -> bool:
        with suppress(Exception):
            kind = "performance.getEntriesByType('navigation')[0].type"
            by_person = f"!document.referrer || {kind} === 'back_forward'"
            return bool(self._tabs.current.evaluate(by_person))
        return False

    def _hear(self, source: dict[str, Any], message: object) -> None:
        try:
            event = msgspec.convert(message, _Event)
        except msgspec.ValidationError:  # any script of the page can call the binding
            return
        if source["page"] in self._tabs.pages:
            self._is_stale = True
            if event.verb != "change":
                self._tabs.current = source["page"]
                self._events.append(event)

    def _take_events(self) -> None:
        events, self._events = self._events, []
        for event in events:
            if self._typing and (event.verb, event.on.ids) != ("fill", self._typing.on.ids):
                self._end_typing()
            if event.verb == "fill":
                self._typing, self._while_typing = event, None
            else:
                self._add(event)

    def _end_typing(self) -> None:
        """All the keys that went into one field are one step."""
        if self._typing:
            self._add(self._typing)
            if self._while_typing:
                self._run.saw(self._while_typing)
        self._typing = self._while_typing = None

    def _add(self, event: _Event) -> None:
        target, values = event.on, [event.value] * (event.value is not None)
        if target.is_secret and event.verb == "fill" and event.value:
            self._run.secrets.add(event.value)
        # The name too, for the page that showed the element may never have been read.
        element = self._tabs.id_of(target) or ""
        self._run.did(write_call(event.verb, element, *values, role=target.role, name=target.name))


@contextmanager
def opened(url: str, browser: Path | None, profile: Path | None) -> Iterator["Page"]:
    """A window on the page. With a `profile` folder, its cookies last from one time to the next."""
    try:
        from playwright.sync_api import Error, sync_playwright
    except ImportError:
        raise InvalidInput("recording needs Playwright; install sitelore[record]") from None
    with sync_playwright() as playwright:
        own = playwright.chromium.executable_path
        found = browser or next(filter(None, map(shutil.which, (own, *_BROWSERS))), None)
        if not found or not shutil.which(found):
            raise InvalidInput(
                f"cannot find {browser or 'Chromium'}; run `playwright install chromium`, "
                "or give a browser's path with --browser"
            )
        try:
            context = playwright.chromium.launch_persistent_context(
                os.fspath(profile or ""),
                executable_path=found,
                headless=False,
                no_viewport=True,
                handle_sigint=False,
            )
        except Error as error:
            raise InvalidInput(
                f"the browser did not start ({_first_line(error)}); it needs a desktop to show on"
            ) from None
        try:
            page = context.pages[0] if context.pages else context.new_page()
            try:
                page.goto(url)
            except Error as error:
                raise InvalidInput(f"{_first_line(error)}; check the address") from None
            yield page
        finally:
            with suppress(Exception):  # the person has closed it
                context.close()


def _first_line(error: Exception) -> str:
    return str(error).partition("\n")[0].partition(": ")[2]
