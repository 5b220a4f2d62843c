"""Reads a browser-use history, from any release."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import zip_longest
from pathlib import Path, PureWindowsPath
from typing import Any

import msgspec
from msgspec import Struct, field

from sitelore.errors import InvalidInput
from sitelore.formats.importers import (
    NO_GOAL,
    Imported,
    assemble,
    on_next_state,
    time_of,
    with_fingerprint,
)
from sitelore.formats.sources import find_screenshot
from sitelore.limits import check_nesting
from sitelore.page.actions import write_call
from sitelore.page.browser_use import page_text, role_of, with_names
from sitelore.page.read import PARTIAL
from sitelore.trajectory import Outcome, State

# For each action, the call that it becomes and the parameters that are its arguments.
_CALLS = {
    **dict.fromkeys(("click", "click_element", "click_element_by_index"), ("click", "index")),
    **dict.fromkeys(("input", "input_text"), ("fill", "index", "text")),
    **dict.fromkeys(
        ("select_dropdown", "select_dropdown_option"), ("select_option", "index", "text")
    ),
    **dict.fromkeys(("navigate", "go_to_url", "open_tab"), ("goto", "url")),
    **dict.fromkeys(
        ("scroll", "scroll_down", "scroll_up", "scroll_to_text", "find_text"), ("scroll",)
    ),
    **dict.fromkeys(("switch", "switch_tab"), ("tab_focus",)),
    **dict.fromkeys(("close", "close_tab"), ("tab_close",)),
    "upload_file": ("upload_file", "index", "path"),
    "send_keys": ("keyboard_press", "keys"),
    "done": ("send_msg_to_user", "text"),
}
_READING = re.compile(r"extract.*|search_page|find_elements|screenshot|.*_options|.*_file|save_.*")
_KEY = re.compile(r"(?:\w+\+)*(?:.|F\d+|Enter|Tab|Escape|Space|Backspace|Delete|(?:Arrow|Page)\w+)")

_ELEMENTS = re.compile(r"^Interactive elements[^\n]*+\n", re.MULTILINE)
_CAPTION = re.compile(r"Clicked button with index \d+: (.+)")
_STALE_INDEX = re.compile(r"Element (?:with )?index \d+ (?:not available|does not exist)")
_NOT_RUN = re.compile(r"(?:Something new appeared|Element index changed) after action \d+ ?/")
_EXTRACTED = re.compile(
    r"Extracted from page\s*+:|^Extracted Content:|^<result>|^Result:", re.MULTILINE
)
_WRAPPING = re.compile(r"^(?:```\w*+|</result>)$", re.MULTILINE)
_STAYING = ("noop(", "scroll(", "wait(")
_MAX_EXTRACTED = 50_000
_BUTTON_TYPES = ("submit", "button", "reset")
_IN_AGENT_FOLDER = re.compile(r"\w[\w.-]*+/screenshots/\w[\w.-]*+")
_NAMING = ("aria-label", "placeholder", "title", "alt")
_NO_PAGES = (
    "it has no page text, which browser-use saves from 0.7.11 on; "
    "its steps, addresses and titles are kept"
)


def call_of(action: str, parameters: Mapping[str, Any], *, role: str = "", name: str = "") -> str:
    """`role` and `name` describe the element that the action's index stands for."""
    given = {key: str(value) for key, value in parameters.items() if value is not None}
    if action not in _CALLS:
        verb = "noop" if _READING.fullmatch(action) else re.sub(r"\W|^(?=\d)", "_", action)
        return write_call(verb, *given.values())
    verb, *keys = _CALLS[action]
    if verb == "click" and "index" not in given:
        verb, keys = "mouse_click", ["coordinate_x", "coordinate_y"]
    if verb == "keyboard_press" and not _KEY.fullmatch(given.get("keys", "")[:100]):
        verb = "keyboard_type"
    if "index" not in keys:
        role = name = ""
    return write_call(verb, *(given[key] for key in keys if key in given), role=role, name=name)


class _Element(Struct):
    tag_name: str = ""  # before 0.6
    node_name: str = ""
    backend_node_id: Any = None
    ax_name: str | None = None
    attributes: dict[str, str | None] | None = None


class _Page(Struct):
    url: str | None = None
    title: str | None = None
    screenshot: str | None = None  # before 0.5.8, as base64
    screenshot_path: str | None = None
    interacted_element: list[_Element | None] | None = None


class _Reasoning(Struct):
    thinking: str | None = None
    evaluation_previous_goal: str | None = None
    memory: str | None = None
    next_goal: str | None = None


class _Output(_Reasoning):
    current_state: _Reasoning | None = None  # before 0.3.2
    action: list[dict[str, Any] | None] = []


class _Result(Struct):
    is_done: bool | None = None
    success: bool | None = None
    error: str | None = None
    extracted_content: str | None = None
    judgement: dict[str, Any] | None = None


class _Step(Struct):
    state: _Page
    model_output: _Output | None = None
    result: list[_Result] = []
    metadata: dict[str, Any] | None = None
    message: str | None = field(default=None, name="state_message")


class _History(Struct):
    history: list[_Step]


def recognises(record: Any) -> bool:
    if not isinstance(record, Mapping) or "states" in record or "content" in record:
        return False
    steps = record.get("history")
    return isinstance(steps, list) and all(
        isinstance(s, Mapping) and "state" in s for s in steps[:1]
    )


def read_history(history: Mapping[str, Any], path: Path) -> Imported:
    """`history` is what `save_to_file` writes. A copy of its screenshots may lie beside it."""
    check_nesting(history)
    try:
        steps = msgspec.convert(history, _History).history
    except (msgspec.ValidationError, UnicodeError) as error:
        raise InvalidInput(f"the browser-use history is damaged ({error}); save it again") from None
    if not steps:
        raise InvalidInput("the browser-use history has no steps; it has nothing to add")
    # The first of these takes an agent to its start, and sees no page.
    seeing = [step for step in steps if step.message or step.state.title != "Initial Actions"]
    if not seeing:
        raise InvalidInput("the run ended before its first page; it has nothing to add")
    states = [_state(*each, path.parent) for each in zip(seeing, _pages(seeing), strict=True)]
    goal = next(filter(None, (_tagged(step.message, "user_request") for step in steps)), "")
    started = (steps[0].metadata or {}).get("step_start_time")
    time = time_of(started) if isinstance(started, int | float | str) else None
    name = "browser-use" + (f"-{time:%Y%m%d-%H%M%S-%f}" if time else "")
    outcome = _outcome(steps[-1])
    trajectory = assemble(name, on_next_state(states), goal=goal, outcome=outcome, time=time)
    secrets = tuple(secret for step in steps for secret in _passwords(step))
    gaps = {
        _NO_PAGES: not any(step.message for step in steps),
        NO_GOAL: not goal,
        "the agent did not say how it ended, so it has no outcome": not outcome,
    }
    trajectory = trajectory if time else with_fingerprint(trajectory, secrets)
    return Imported(trajectory, secrets, tuple(gap for gap, holds in gaps.items() if holds))


def _pages(steps: list[_Step]) -> Iterator[str]:
    """With no page text, what the agent extracted stands for it, for as long as it only reads."""
    names: dict[str | None, dict[int, str]] = defaultdict(dict)
    for step in steps:
        for element in step.state.interacted_element or ():
            if element and isinstance(element.backend_node_id, int) and element.ax_name:
                names[step.state.url][element.backend_node_id] = element.ax_name
    extracted = ""
    for step in steps:
        url, title = step.state.url or "", step.state.title or ""
        elements = "".join(_ELEMENTS.split(_tagged(step.message, "browser_state"), 1)[1:])
        extracted = "" if elements else "\n".join([extracted, *_extracts(step)]).strip()
        if extracted:
            yield PARTIAL + page_text(url, title, extracted[-_MAX_EXTRACTED:])
        else:
            yield page_text(url, title, with_names(elements, names[step.state.url]))
        if not all(call.startswith(_STAYING) for call in _calls(step)):
            extracted = ""


def _extracts(step: _Step) -> Iterator[str]:
    """Not after an action of the same step, which may have left the page."""
    for (action, _, _), result in zip(_planned(step), step.result, strict=False):
        if action.startswith("extract") and result.extracted_content:
            yield _WRAPPING.sub("", _EXTRACTED.split(result.extracted_content, 1)[-1].strip())
        elif not call_of(action, {}).startswith(_STAYING):
            return


def _state(step: _Step, text: str, folder: Path) -> State:
    """The page, with the actions chosen there."""
    page, output = step.state, step.model_output or _Output()
    reasoning = msgspec.structs.astuple(output.current_state or output)[:4]
    errors = (result.error or _refusal(result) for result in step.result)
    return State(
        text=text,
        url=page.url or "",
        action="\n".join(_calls(step)) or None,
        thought="\n".join(filter(None, reasoning)) or None,
        error="\n".join(filter(None, errors)) or None,
        screenshot=_screenshot(page, folder),
    )


def _calls(step: _Step) -> Iterator[str]:
    """Those that ran. A change of page ends a step early; the next has no result, or says so."""
    planned, results = _planned(step), step.result
    # An exception replaces all results with one, whichever action raised it.
    if not results or (len(results) == 1 and results[0].error):
        results = [_Result()] * len(planned)
    for (action, parameters, element), result in zip(planned, results, strict=False):
        if _NOT_RUN.match(result.extracted_content or ""):
            return
        if action == "done" and parameters.get("text") is None:  # it has an output model
            parameters = {"text": result.extracted_content or parameters.get("data", parameters)}
        role, name = _describe(element, result) if element else ("", "")
        yield call_of(action, parameters, role=role, name=name)


def _planned(step: _Step) -> list[tuple[str, Mapping[str, Any], _Element | None]]:
    actions = step.model_output.action if step.model_output else []
    return [
        (name, parameters if isinstance(parameters, Mapping) else {}, element)
        for action, element in zip_longest(actions, step.state.interacted_element or ())
        for name, parameters in (action or {}).items()
        if parameters is not None
    ]


def _describe(element: _Element, result: _Result) -> tuple[str, str]:
    attributes = element.attributes or {}
    tag = element.node_name or element.tag_name
    caption = _CAPTION.search(result.extracted_content or "")
    names = (
        element.ax_name,
        caption and caption[1].strip(),
        attributes.get("type") in _BUTTON_TYPES and attributes.get("value"),
        *map(attributes.get, (*_NAMING, "name", "id", "href")),
    )
    role = attributes.get("role") or role_of(tag, attributes.get("type") or "")
    return role, next((name for name in names if isinstance(name, str) and name), "")


def _passwords(step: _Step) -> Iterator[str]:
    for _, parameters, element in _planned(step):
        if element and (element.attributes or {}).get("type") == "password":
            yield str(parameters.get("text") or "")


def _refusal(result: _Result) -> str | None:
    """Some releases report a missing element as if it were content."""
    return result.extracted_content if _STALE_INDEX.match(result.extracted_content or "") else None


def _outcome(last: _Step) -> Outcome | None:
    """A judge's verdict outweighs the agent's own."""
    result = last.result[-1] if last.result else _Result()
    verdict = (result.judgement or {}).get("verdict")
    verdict = verdict if isinstance(verdict, bool) else result.success if result.is_done else None
    if verdict is None:
        return "failure" if result.error else None
    return "success" if verdict else "failure"


def _screenshot(page: _Page, folder: Path) -> str | None:
    """In the file, in a copy of the agent's temporary folder beside it, or else in the original."""
    if page.screenshot:
        return f"data:image/png;base64,{page.screenshot.rpartition(',')[2]}"
    copied = "/".join(PureWindowsPath(page.screenshot_path or "").parts[-3:])
    is_there = _IN_AGENT_FOLDER.fullmatch(copied) and find_screenshot(copied, folder)
    return copied if is_there else page.screenshot_path


def _tagged(message: str | None, tag: str) -> str:
    inside = (message or "").partition(f"<{tag}>")[2]
    return (inside.rpartition(f"</{tag}>")[0] or inside).strip()
