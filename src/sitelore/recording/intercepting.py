"""Routes Playwright's actions through the recordings that are open.

Its classes are patched, and only meanwhile. A stand-in for the page would miss the locators that
were made earlier, and `expect` would refuse it.
"""

import inspect
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import wraps
from importlib import import_module
from typing import Any, Protocol

from sitelore.recording.either import now, result

# Playwright's methods, with the BrowserGym call that each is recorded as.
_ON_ELEMENT = {
    **{name: name for name in ("click", "dblclick", "hover", "fill", "clear", "press", "focus")},
    **{name: name for name in ("check", "uncheck", "select_option")},
    "tap": "click",
    "set_checked": "check",
    "type": "fill",
    "press_sequentially": "fill",
    "set_input_files": "upload_file",
    "drag_to": "drag_and_drop",
    "drag_and_drop": "drag_and_drop",
}
_ON_PAGE = {name: name for name in ("goto", "go_back", "go_forward", "reload")}
CLOSE = "close"
_VERBS = {
    "Page": {**_ON_ELEMENT, **_ON_PAGE, "close": CLOSE},
    "Frame": _ON_ELEMENT,
    "Locator": _ON_ELEMENT,
    "ElementHandle": _ON_ELEMENT,
    "Keyboard": {
        "press": "keyboard_press",
        "type": "keyboard_type",
        "insert_text": "keyboard_type",
    },
    "Mouse": {"click": "mouse_click", "dblclick": "mouse_dblclick"},
    "BrowserContext": {"close": CLOSE},
    "Browser": {"close": CLOSE},
}


@dataclass(frozen=True)
class Call:
    """A call that is about to be made. `perform` makes it."""

    kind: str
    subject: Any
    verb: str
    arguments: dict[str, Any]
    perform: Callable[[], Any]

    @property
    def is_on_element(self) -> bool:
        return self.verb in _ON_ELEMENT.values()


class Listener(Protocol):
    async def page_of(self, call: Call) -> Any | None:
        """None if the call is on none of its pages."""

    async def around(self, call: Call, page: Any) -> Any: ...


_lock = threading.Lock()
_listeners: dict[Listener, int] = {}  # with their threads, which Playwright's objects never leave
_patches = ExitStack()


@contextmanager
def intercepting(listener: Listener) -> Iterator[None]:
    with _lock:
        if not _listeners:
            _patch_all()
        _listeners[listener] = threading.get_ident()
    try:
        yield
    finally:
        with _lock:
            del _listeners[listener]
            if not _listeners:
                _patches.close()


def _patch_all() -> None:
    for interface in map(import_module, ("playwright.sync_api", "playwright.async_api")):
        for kind, verbs in _VERBS.items():
            owner = getattr(interface, kind)
            for name, verb in verbs.items():
                if method := vars(owner).get(name):
                    setattr(owner, name, _intercepted(method, kind, verb))
                    _patches.callback(setattr, owner, name, method)


def _intercepted(method: Callable[..., Any], kind: str, verb: str) -> Callable[..., Any]:
    signature = inspect.signature(method)

    @wraps(method)
    async def dispatch(*given: Any, **named: Any) -> Any:
        arguments = signature.bind(*given, **named).arguments
        call = Call(kind, arguments.pop("self"), verb, arguments, lambda: method(*given, **named))
        for listener, thread in reversed([*_listeners.items()]):
            if thread == threading.get_ident() and (page := await listener.page_of(call)):
                return await listener.around(call, page)
        return await result(call.perform())

    @wraps(method)
    def dispatch_now(*given: Any, **named: Any) -> Any:
        return now(dispatch(*given, **named))

    return dispatch if inspect.iscoroutinefunction(method) else dispatch_now
