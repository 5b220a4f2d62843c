"""Records what a script does with a Playwright page.

Its classes are patched, and only meanwhile. A stand-in for the page would miss the locators that
were made earlier, and `expect` would refuse it.
"""

import inspect
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import wraps
from importlib import import_module
from pathlib import PurePath
from typing import TYPE_CHECKING, Any, Generic, Protocol, Self, TypeVar, Unpack, overload

from sitelore.errors import InvalidInput
from sitelore.memory.memory import Memory
from sitelore.page.actions import write_call
from sitelore.recording.run import Options, Run
from sitelore.recording.tabs import ATTRIBUTE, Tabs, Target, now, result, script
from sitelore.trajectory import State, Trajectory

if TYPE_CHECKING:
    from playwright import async_api, sync_api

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

_ARRIVAL_MS = 3000
_VALUES = ("value", "text", "key", "url", "x", "y")
_FOCUSED = "() => document.activeElement?.type === 'password'"

Locator = TypeVar("Locator")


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


async def await_element(call: Call) -> None:
    """Playwright would wait for it, and the page worth recording is the one that has it."""
    if (element := _element(call)) and call.kind != "ElementHandle":
        patience = min(call.arguments.get("timeout") or _ARRIVAL_MS, _ARRIVAL_MS)
        with suppress(Exception):  # the call itself will report it
            await result(element.wait_for(state="attached", timeout=patience))


async def describe(call: Call, page: Any, tabs: Tabs) -> tuple[str, list[str]]:
    """The action's text, and any secret that it types."""
    values = [call.arguments[name] for name in _VALUES if name in call.arguments]
    if not call.is_on_element:
        is_secret = call.verb == "keyboard_type" and await _has_secret_focus(page)
        return write_call(call.verb, *values), values if is_secret else []
    element = _element(call)
    target = await _target(element, call)
    verb = "uncheck" if call.arguments.get("checked") is False else call.verb
    if verb == "select_option":
        values = [await _options(element, call.arguments)]
    elif verb == "upload_file":
        values = [_file_names(call.arguments["files"])]
    elif verb == "drag_and_drop":
        onto = call.arguments["target"]
        end = await _target(call.subject.locator(onto) if isinstance(onto, str) else onto, call)
        values = [tabs.id_of(end) or end.name]
    return tabs.call(verb, target, *values), values if target.is_secret and verb == "fill" else []


def _element(call: Call) -> Any | None:
    if not call.is_on_element:
        return None
    selector = call.arguments.get("selector") or call.arguments.get("source")
    return call.subject.locator(selector).first if selector else call.subject


async def _target(element: Any, call: Call) -> Target:
    with suppress(Exception):
        if call.kind == "ElementHandle" or await result(element.count()) == 1:
            return Target(**await result(element.evaluate(script("describe"), ATTRIBUTE)))
    return Target()  # it is not there, or is not the only one: the call's error will say so


async def _options(element: Any, arguments: dict[str, Any]) -> str:
    """The options as a reader sees them, though the call may give their values or positions."""
    given = (arguments.get(name) for name in ("value", "label", "index"))
    wanted = [each for g in given if g is not None for each in (g if isinstance(g, list) else [g])]
    with suppress(Exception):
        listing = "list => [...list.options].map(option => [option.value, option.label])"
        options = await result(element.evaluate(listing)) if await _is_there(element) else []
        labels = dict(options) | {index: label for index, (_, label) in enumerate(options)}
        wanted = [labels.get(each, each) for each in wanted]
    return ", ".join(map(str, wanted))


async def _is_there(element: Any) -> bool:
    return not hasattr(element, "count") or bool(await result(element.count()))


def _file_names(files: Any) -> str:
    listed = files if isinstance(files, list | tuple) else [files]
    return ", ".join(f["name"] if isinstance(f, dict) else PurePath(f).name for f in listed)


async def _has_secret_focus(page: Any) -> bool:
    for frame in page.frames:
        with suppress(Exception):
            if frame.url and await result(frame.evaluate(_FOCUSED)):
                return True
    return False


class _Session:
    """Reads the page before each action, when it is as the script found it, and at the end."""

    def __init__(self, page: Any, run: Run) -> None:
        self.run = run
        self.tabs = Tabs(page, run.takes_screenshots)
        self.thoughts: list[str] = []
        self._patched = ExitStack()

    async def start(self) -> None:
        await self.tabs.open()
        self._patched.enter_context(intercepting(self))

    async def finish(self, crash: BaseException | None) -> None:
        self._patched.close()
        try:
            # Ctrl-C may have struck inside Playwright, which might then never answer.
            if not isinstance(crash, KeyboardInterrupt):
                await self.observe()
                await self.tabs.close()
        finally:
            self.run.thought("\n".join(self.thoughts))
            self.run.end(crash)

    async def observe(self) -> State:
        page = await self.tabs.observe()
        if page:
            self.run.saw(page)
            self.run.thought("\n".join(self.thoughts))
            self.thoughts.clear()
        return page or State()

    async def reply(self, message: str) -> None:
        await self.observe()
        self.run.did(write_call("send_msg_to_user", message))

    async def page_of(self, call: Call) -> Any | None:
        subject = call.subject
        if call.kind == "ElementHandle":
            subject = await result(subject.owner_frame())
        if call.kind in ("ElementHandle", "Frame", "Locator"):
            subject = subject and subject.page
        for page in self.tabs.pages:
            if subject in (page, page.keyboard, page.mouse, page.context, page.context.browser):
                return page
        return None

    async def around(self, call: Call, page: Any) -> Any:
        if call.verb == CLOSE:
            await self.observe()
            return await result(call.perform())
        self.tabs.current = page
        await await_element(call)
        await self.observe()
        action, secrets = await describe(call, page, self.tabs)
        self.run.secrets.update(secrets)
        try:
            returned = await result(call.perform())
        except BaseException as error:
            self.run.did(action, f"{type(error).__name__}: {error}")
            raise
        self.run.did(action)
        return returned


class _Recording(Generic[Locator]):
    def __init__(self, page: Any, run: Run) -> None:
        self._session = _Session(page, run)
        self._run = run

    @property
    def outcome(self) -> str | bool | None:
        """Set it to "success" or "failure", or to a truth value. It is unknown until then."""
        return self._run.outcome

    @outcome.setter
    def outcome(self, outcome: str | bool | None) -> None:
        self._run.outcome = outcome

    @property
    def trajectory(self) -> Trajectory:
        """The run as it was stored, once the block has ended."""
        if self._run.trajectory is None:
            raise InvalidInput("there is no trajectory yet; read it after the `with` block")
        return self._run.trajectory

    def think(self, thought: str) -> None:
        """Records why the next action is taken."""
        self._session.thoughts.append(thought)

    def locator(self, element: str | None) -> Locator:
        """The element with this id on the page last observed, such as a step's `element`."""
        found: Locator = self._session.tabs.locator(element)
        return found


class Recording(_Recording["sync_api.Locator"]):
    def __enter__(self) -> Self:
        now(self._session.start())
        return self

    def __exit__(self, kind: object, crash: BaseException | None, traceback: object) -> None:
        now(self._session.finish(crash))

    def observe(self) -> State:
        """The page as it is now, as `Memory.advise` takes it."""
        return now(self._session.observe())

    def reply(self, message: str) -> None:
        """Records what the agent tells its user."""
        now(self._session.reply(message))


class AsyncRecording(_Recording["async_api.Locator"]):
    async def __aenter__(self) -> Self:
        await self._session.start()
        return self

    async def __aexit__(self, kind: object, crash: BaseException | None, traceback: object) -> None:
        await self._session.finish(crash)

    async def observe(self) -> State:
        """The page as it is now, as `Memory.advise` takes it."""
        return await self._session.observe()

    async def reply(self, message: str) -> None:
        """Records what the agent tells its user."""
        await self._session.reply(message)


@overload
def record(
    page: "sync_api.Page", goal: str, memory: Memory | None, **options: Unpack[Options]
) -> Recording: ...


@overload
def record(
    page: "async_api.Page", goal: str, memory: Memory | None, **options: Unpack[Options]
) -> AsyncRecording: ...


def record(
    page: Any, goal: str, memory: Memory | None, **options: Unpack[Options]
) -> Recording | AsyncRecording:
    """Records all that is done with a page in a `with` or `async with` block, and stores the run.

    If the block raises, the run is stored as failed. With no `memory` it is only kept, as
    `trajectory`.
    """
    kinds = {kind.__module__.split(".")[1] for kind in type(page).__mro__ if _is_page(kind)}
    if not kinds:
        raise InvalidInput(f"cannot record a {type(page).__name__}; give a Playwright page")
    return (AsyncRecording if "async_api" in kinds else Recording)(
        page, Run(goal, memory, **options)
    )


def _is_page(kind: type) -> bool:
    return kind.__name__ == "Page" and kind.__module__.startswith("playwright.")
