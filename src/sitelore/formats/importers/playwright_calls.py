"""Playwright MCP's tool calls, as the calls that every trajectory has."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from sitelore.page.actions import write_call

_LOOKING = re.compile(
    "snapshot|take_screenshot|wait_for|console_.*|network_.*|resize|install|close|pdf_save"
    "|verify_.*|generate_locator|find|st(?:art|op)_.*"
)
_ON_ELEMENT = {"click": (), "hover": (), "type": ("text",), "select_option": ("values",)}
_ON_PAGE = {
    "navigate": ("goto", "url"),
    "navigate_back": ("go_back",),
    "navigate_forward": ("go_forward",),
    "press_key": ("keyboard_press", "key"),
    "press_sequentially": ("keyboard_type", "text"),
}
_REF = re.compile(r"(?:f\d+)?e\d+")


def calls_of(tool: str, given: Mapping[str, Any]) -> Iterator[str]:
    """None for a tool that only looks at the page."""
    tool = tool.removeprefix("browser_")
    if tool in _ON_ELEMENT:
        verb = "fill" if tool == "type" else "dblclick" if given.get("doubleClick") else tool
        yield _on_element(verb, given, *(given.get(key, "") for key in _ON_ELEMENT[tool]))
        if given.get("submit"):
            yield _on_element("press", given, "Enter")
    elif tool in _ON_PAGE:
        verb, *keys = _ON_PAGE[tool]
        yield write_call(verb, *(str(given.get(key, "")) for key in keys))
    elif tool == "fill_form" and isinstance(given.get("fields"), list):
        yield from (_fill(field) for field in given["fields"] if isinstance(field, Mapping))
    elif tool == "drag":
        ends = (given.get(f"{end}Ref") or given.get(f"{end}Target") for end in ("start", "end"))
        yield write_call("drag_and_drop", *map(str, ends))
    elif not _LOOKING.fullmatch(tool):
        yield write_call(tool, *map(str, given.values()))


def target_of(given: Mapping[str, Any]) -> str:
    return str(given.get("target") or given.get("ref") or "")


def _fill(field: Mapping[str, Any]) -> str:
    value = field.get("value", "")
    if field.get("type") in ("checkbox", "radio"):
        return _on_element("check" if str(value).lower() == "true" else "uncheck", field)
    return _on_element("select_option" if field.get("type") == "combobox" else "fill", field, value)


def _on_element(verb: str, given: Mapping[str, Any], *values: Any) -> str:
    """A target may be a selector, which no snapshot holds. The agent's own words then name it."""
    target = target_of(given)
    name = str(
        given.get("element") or given.get("name") or ("" if _REF.fullmatch(target) else target)
    )
    plain = (", ".join(map(str, v)) if isinstance(v, list) else str(v) for v in values)
    return write_call(verb, target, *plain, name=name)
