"""A Playwright call as the action that a trajectory holds."""

from contextlib import suppress
from pathlib import PurePath
from typing import Any

from sitelore.page.actions import write_call
from sitelore.recording.either import result
from sitelore.recording.intercepting import Call
from sitelore.recording.tabs import ATTRIBUTE, Tabs, Target, script

_ARRIVAL_MS = 3000
_VALUES = ("value", "text", "key", "url", "x", "y")
_FOCUSED = "() => document.activeElement?.type === 'password'"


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
