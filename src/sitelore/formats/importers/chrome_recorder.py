"""Reads the JSON that the Recorder panel of Chrome's DevTools exports."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from sitelore.errors import InvalidInput
from sitelore.formats.importers import NO_GOAL, NO_OUTCOME, Imported, assemble, with_fingerprint
from sitelore.formats.redaction.fields import names_secret
from sitelore.page.actions import write_call
from sitelore.page.browser_use import page_text
from sitelore.trajectory import State

_ON_ELEMENT = {"click": "click", "doubleClick": "dblclick", "hover": "hover", "change": "fill"}
_ON_PAGE = {"scroll": "scroll", "close": "tab_close"}
_NOT_ACTIONS = {
    *("keyUp", "setViewport", "emulateNetworkConditions"),
    *("waitForElement", "waitForExpression", "customStep"),
}
_MODIFIERS = ("Control", "Alt", "Meta", "Shift")
_ROLE = re.compile(r'\[role="(\w++)"\]$')
_NO_PAGES = (
    "it has no page text, which Chrome's Recorder does not save; "
    "its steps, addresses and titles are kept"
)


class _Event(Struct):
    url: str = ""
    title: str = ""


class _Step(Struct, rename="camel"):
    type: str
    url: str = ""
    value: str = ""
    key: str = ""
    selectors: list[str | list[str]] = []
    asserted_events: list[_Event] = []

    @property
    def targets(self) -> list[str]:
        """A list leads from an ancestor to the element."""
        return [each if isinstance(each, str) else each[-1] for each in self.selectors if each]


class _Recording(Struct):
    title: str
    steps: list[_Step]


def recognises(record: Any) -> bool:
    match record:
        case {"title": _, "steps": [{"type": _}, *_]}:
            return "states" not in record and "content" not in record
    return False


def read_recording(record: Mapping[str, Any], path: Path) -> Imported:
    try:
        recording = msgspec.convert(record, _Recording)
    except (msgspec.ValidationError, UnicodeError) as error:
        raise InvalidInput(f"the recording is damaged ({error}); export it again") from None
    states: list[State] = []
    page, held = _Event(), set[str]()
    for step in recording.steps:
        if step.key in _MODIFIERS:
            held = held | {step.key} if step.type == "keyDown" else held - {step.key}
        elif call := _call(step, held):
            page = next(iter(step.asserted_events), _Event(step.url) if step.url else page)
            text = page_text(page.url, page.title, "")
            states += [] if states or step.type == "navigate" else [State()]
            states.append(State(text, page.url or step.url, call if states else None))
    if not states:
        raise InvalidInput("the recording has no actions; it has nothing to add")
    secrets = tuple(step.value for step in recording.steps if any(map(names_secret, step.targets)))
    gaps = [_NO_PAGES, NO_OUTCOME] + [NO_GOAL] * (not recording.title)
    known = {"navigate", "keyDown", *_ON_ELEMENT, *_ON_PAGE, *_NOT_ACTIONS}
    if unknown := sorted({step.type for step in recording.steps} - known):
        gaps.append(f"its steps of an unknown type are left out: {', '.join(unknown):.200}")
    run = assemble("chrome-recorder", states, goal=recording.title)
    return Imported(with_fingerprint(run, secrets), secrets, tuple(gaps))


def _call(step: _Step, held: set[str]) -> str | None:
    if step.type == "navigate":
        return write_call("goto", step.url)
    if step.type == "keyDown":
        keys = (*(key for key in _MODIFIERS if key in held), step.key)
        return write_call("keyboard_press", "+".join(keys))
    if step.type not in _ON_ELEMENT:
        return write_call(_ON_PAGE[step.type]) if step.type in _ON_PAGE else None
    named = [each[5:] for each in step.targets if each.startswith(("aria/", "text/"))]
    selector = next((each for each in step.targets if not each.startswith("aria/")), "")
    role = next((match[1] for match in map(_ROLE.search, named) if match), "")
    name = next(filter(None, (_ROLE.sub("", each) for each in named)), selector)
    values = [step.value] if step.type == "change" else []
    return write_call(_ON_ELEMENT[step.type], selector, *values, role=role, name=name)
