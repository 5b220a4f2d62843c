"""Records what a script does with a Playwright page."""

from contextlib import ExitStack
from typing import TYPE_CHECKING, Any, Generic, Self, TypeVar, Unpack, overload

from sitelore.errors import InvalidInput
from sitelore.memory.memory import Memory
from sitelore.page.actions import write_call
from sitelore.recording.calls import await_element, describe
from sitelore.recording.either import now, result
from sitelore.recording.intercepting import CLOSE, Call, intercepting
from sitelore.recording.run import Options, Run
from sitelore.recording.tabs import Tabs
from sitelore.trajectory import State, Trajectory

if TYPE_CHECKING:
    from playwright import async_api, sync_api

Locator = TypeVar("Locator")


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
