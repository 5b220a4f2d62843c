"""The tools of Playwright MCP and Chrome DevTools MCP, written as BrowserGym's calls."""

import re
from collections.abc import Iterator, Mapping
from typing import Any, TypeAlias

from sitelore.page.actions import write_call
from sitelore.page.tree import TICK_FIELDS

Arguments: TypeAlias = Mapping[str, Any]

# Playwright's tools that do nothing to a page. Some are given cookies, which must not be stored.
_LOOKING = re.compile(
    r"snapshot|take_screenshot|wait_for|resize|install|close|pdf_save|generate_locator|find"
    r"|get_config|annotate|resume|(?:un)?route(?:_list)?|(?>\w*?(?:highlight|storage))\w*"
    r"|(?:console|network|verify|start|stop|cookie|video|emulate)_.*"
)
# The tools of DevTools that act on a page or show one, but for those that take a `uid`.
_DEVTOOLS = {
    *("navigate_page", "navigate_page_history", "new_page", "select_page", "close_page"),
    *("list_pages", "take_snapshot", "take_screenshot", "wait_for", "evaluate_script"),
    *("press_key", "type_text", "click_at", "handle_dialog"),
}
_DEVTOOLS_BY_UID = {"click", "hover", "fill", "fill_form", "drag", "upload_file"}
_DEVTOOLS_LOOKING = {"list_pages", "close_page"}
_ON_ELEMENT = {
    "click": ("click",),
    "hover": ("hover",),
    "check": ("check",),
    "uncheck": ("uncheck",),
    "type": ("fill", "text"),
    "press": ("press", "key"),
    "select_option": ("select_option", "values"),
    "upload_file": ("upload_file", "filePath"),
}
_ON_PAGE = {
    "navigate": ("goto", "url"),
    "new_page": ("goto", "url"),
    "navigate_back": ("go_back",),
    "navigate_forward": ("go_forward",),
    "navigate_reload": ("reload",),
    "select_page": ("tab_focus", "pageId"),
    "press_key": ("keyboard_press", "key"),
    "press_sequentially": ("keyboard_type", "text"),
    "type_text": ("keyboard_type", "text"),
}
_NOT_OF_THE_ACTION = ("pageId", "includeSnapshot", "timeout")
_SCRIPTS = ("evaluate", "evaluate_script", "run_code", "run_code_unsafe")
_ACTING_CODE = re.compile(
    r"\.(?:click|dblclick|fill|type|press\w*|check|uncheck|selectOption|setInputFiles|dragTo|goto"
    r"|submit|requestSubmit|dispatchEvent)\(|(?:\.value|\.checked|location(?:\.href)?) ?=(?!=)"
)
_ID = re.compile(r"(?:f\d+)?e\d+|\d+_\d+")


def is_browser_tool(tool: str, given: Arguments) -> bool:
    """Whatever its server is called. Other servers too may have a `click`, but with no `uid`."""
    if tool in _DEVTOOLS_BY_UID:
        return any(key in given for key in ("uid", "from_uid", "elements"))
    return tool.startswith("browser_") or tool in _DEVTOOLS


def calls_of(tool: str, given: Arguments, snapshot: str = "") -> Iterator[str]:
    """None for a tool that only looks. `snapshot` is of the page that the tool was used on."""
    if not is_browser_tool(tool, given) or tool in _DEVTOOLS_LOOKING:
        return
    tool = _plain_name(tool, given)
    if tool in _ON_ELEMENT:
        verb, *keys = _ON_ELEMENT[tool]
        verb = "dblclick" if given.get("doubleClick") or given.get("dblClick") else verb
        yield _on_element(verb, given, *(given.get(key, "") for key in keys))
        if given.get("submit"):
            yield _on_element("press", given, "Enter")
    elif tool in _ON_PAGE:
        verb, *keys = _ON_PAGE[tool]
        yield write_call(verb, *(str(given.get(key, "")) for key in keys))
        if given.get("submitKey"):
            yield write_call("keyboard_press", str(given["submitKey"]))
    elif tool in ("fill", "fill_form"):
        fields = given.get("fields") or given.get("elements") or [given]
        for field in fields if isinstance(fields, list) else ():
            yield from [_fill(field, snapshot)] if isinstance(field, Mapping) else []
    elif tool == "drag":
        keys = ["startRef", "startTarget", "from_uid", "endRef", "endTarget", "to_uid"]
        yield write_call("drag_and_drop", *(str(given[key]) for key in keys if given.get(key)))
    elif not _LOOKING.fullmatch(tool):
        values = [str(value) for key, value in given.items() if key not in _NOT_OF_THE_ACTION]
        if tool not in _SCRIPTS or any(map(_ACTING_CODE.search, values)):
            yield write_call(tool, *values)


def target_of(given: Arguments) -> str:
    return str(given.get("target") or given.get("ref") or given.get("uid") or "")


def _plain_name(tool: str, given: Arguments) -> str:
    """One name for what the servers, or one tool's arguments, say in different ways."""
    if tool.startswith("navigate_page"):
        way = given.get("type") or given.get("navigate") or "url"
        return "navigate" if way == "url" else f"navigate_{way}"
    if tool == "browser_tabs" and given.get("action") == "new" and given.get("url"):
        return "navigate"
    is_looking = tool == "take_snapshot" or given.get("action") == "list"
    return "snapshot" if is_looking else tool.removeprefix("browser_")


def _fill(field: Arguments, snapshot: str) -> str:
    """Playwright is told the kind of each field. For DevTools only the page tells."""
    value, kind = field.get("value", ""), str(field.get("type", ""))
    if not kind and (line := snapshot.partition(f"uid={target_of(field)} ")[2][:500]):
        role, has_options = line.split()[:1], " option " in "".join(line.split("\n")[1:3])
        kind = "".join(role) if role != ["combobox"] or has_options else ""
    if kind in TICK_FIELDS:
        return _on_element("check" if str(value).lower() == "true" else "uncheck", field)
    return _on_element("select_option" if kind == "combobox" else "fill", field, value)


def _on_element(verb: str, given: Arguments, *values: Any) -> str:
    """A target may be a selector, which no snapshot holds. The agent's own words then name it."""
    target = target_of(given)
    name = given.get("element") or given.get("name") or ("" if _ID.fullmatch(target) else target)
    plain = (", ".join(map(str, v)) if isinstance(v, list) else str(v) for v in values)
    return write_call(verb, target, *plain, name=str(name))
