"""Reads Playwright MCP's saved sessions."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from sitelore.errors import InvalidInput
from sitelore.formats.importers import (
    NO_GOAL,
    NO_OUTCOME,
    Imported,
    assemble,
    time_of,
    with_fingerprint,
)
from sitelore.formats.importers.browser_tools import Browsing, Reply, nearby, read_reply, read_saved
from sitelore.formats.importers.tool_calls import Arguments, target_of
from sitelore.limits import check_nesting
from sitelore.page.read import parse_tree

SESSION_FOLDER = re.compile(r"session-(\d{13})")

_ENTRY = re.compile(r"^### (Tool call|User action): ([A-Za-z]\w*+).*+\n", re.MULTILINE)
_PART = re.compile(r"^- (Args|Result|Error)\n```\w*+\n((?:(?!```).*+\n)*+)```", re.MULTILINE)
_JSON = re.compile(r"^```json\n((?:(?!```).*+\n?)++)", re.MULTILINE)
_SNAPSHOT_FILE = re.compile(r"^- Snapshot: (.++)", re.MULTILINE)
_IMAGE_FILE = re.compile(r"(?<![\w.-])[\w.-]{1,200}\.(?:png|jpe?g)\b")
_BY_HAND = {"fill": "type", "select": "select_option", "openPage": "navigate", "closePage": "close"}
_MODIFIERS = {2: "Control", 1: "Alt", 4: "Meta", 8: "Shift"}


@dataclass(frozen=True)
class _Entry:
    tool: str
    arguments: Arguments
    reply: Reply
    is_by_hand: bool
    is_damaged: bool


def is_session(opening: str) -> bool:
    return bool(_ENTRY.match(opening.lstrip()))


def read_session(text: str, path: Path) -> Imported:
    _, *parts = _ENTRY.split("\n".join(line.rstrip() for line in text.split("\n")))
    entries = [
        _read_entry(who == "User action", tool, body, path.parent)
        for who, tool, body in zip(parts[::3], parts[1::3], parts[2::3], strict=True)
    ]
    browsing = Browsing()
    for entry in entries:
        if entry.is_by_hand:
            _add_by_hand(browsing, entry)
        else:
            browsing.add(entry.tool, entry.arguments, entry.reply)
    if not (states := browsing.take()):
        raise InvalidInput("the session has no snapshot; keep its .yml files beside it")
    stamp = SESSION_FOLDER.fullmatch(path.parent.resolve().name)
    name = f"playwright-mcp-{stamp[1]}" if stamp else "playwright-mcp"
    trajectory = assemble(name, states, time=time_of(stamp and stamp[1]))
    gaps = [NO_GOAL, NO_OUTCOME]
    if not any(entry.reply.url for entry in entries):
        gaps.append("this release logs no titles or addresses; they are inferred from its links")
    if any(entry.reply.is_lost for entry in entries):
        gaps.append("some of its snapshot files are missing")
    if any(entry.is_damaged for entry in entries):
        gaps.append("some of its calls are damaged, and lack their arguments or their page")
    return Imported(trajectory if stamp else with_fingerprint(trajectory), gaps=tuple(gaps))


def _add_by_hand(browsing: Browsing, entry: _Entry) -> None:
    """A person's action is logged with the page as its event fires.

    That is before a click or a key has had its effect, but after a field has changed.
    """
    given = {key: value for key, value in entry.arguments.items() if key != "name"}
    given |= {"values": given.get("options", ""), "doubleClick": given.get("clickCount") == 2}
    if isinstance(held := given.get("modifiers"), int) and "key" in given:
        keys = (name for bit, name in _MODIFIERS.items() if held & bit)
        given["key"] = "+".join((*keys, str(given["key"])))
    tool, reply = _BY_HAND.get(entry.tool, entry.tool), entry.reply
    if tool in ("click", "press"):
        browsing.add("browser_snapshot", {}, reply)
        reply = Reply()
    elif browsing.pending and (ref := target_of(given)):
        was, now = (
            parse_tree(t).elements.get(ref) for t in (browsing.page.text, reply.snapshot or "")
        )
        has_stayed = was and now and (was.role, was.name) == (now.role, now.name)
        browsing.add("browser_snapshot", {}, Reply(snapshot="") if has_stayed else reply)
    browsing.add(f"browser_{tool}", given, reply)


def _read_entry(is_by_hand: bool, tool: str, body: str, folder: Path) -> _Entry:
    parts = dict(_PART.findall(body))
    result = _json_object(parts.get("Result", ""))
    texts = {key: value for key, value in result.items() if isinstance(value, str)}
    written = texts.get("inlineSnapshot", texts.get("snapshot"))
    page = texts.get("page", "") if result else body
    reply = read_reply(f"{page}\n### Snapshot\n{written or ''}", False, partial(nearby, folder))
    if written is not None and not written.startswith(("```", "- [Snapshot]", "- File: ")):
        reply = replace(reply, snapshot=written)
    elif written is None and (named := _SNAPSHOT_FILE.search(body)):
        snapshot = read_saved(nearby(folder, named[1]))
        reply = replace(reply, snapshot=snapshot, is_lost=snapshot is None)
    error = (
        parts.get("Error") or texts.get("error") or (result.get("isError") and texts.get("result"))
    )
    reply = replace(
        reply,
        error=error.strip() if isinstance(error, str) else None,
        screenshot=_screenshot(result, body, folder) if "screenshot" in tool else None,
    )
    is_damaged = "Args" not in parts or not all(map(_is_sound, _JSON.findall(body)))
    return _Entry(tool, _json_object(parts.get("Args", "")), reply, is_by_hand, is_damaged)


def _screenshot(result: Mapping[str, Any], body: str, folder: Path) -> str | None:
    """The file is sharper than the copy that the model was sent."""
    if (named := _IMAGE_FILE.search(body)) and (path := nearby(folder, named[0])):
        return path.relative_to(folder).as_posix()
    match result.get("attachments"):
        case [{"type": "image", "data": str(data)}, *_]:
            return f"data:image/png;base64,{data}"
    return None


def _json_object(text: str) -> Mapping[str, Any]:
    with suppress(ValueError, RecursionError):
        if isinstance(value := json.loads(text), dict):
            check_nesting(value)
            return value
    return {}


def _is_sound(block: str) -> bool:
    return block.strip() == "{}" or bool(_json_object(block))
