"""browser-use's actions, from any release, as the calls that every trajectory has."""

import re
from collections.abc import Mapping
from typing import Any

from sitelore.page.actions import write_call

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
_READING = re.compile(r"extract|search_page|find_elements|screenshot|.*_options|.*_file|save_.*")
_KEY = re.compile(r"(?:\w+\+)*(?:.|F\d+|Enter|Tab|Escape|Space|Backspace|Delete|(?:Arrow|Page)\w+)")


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
