"""Reads Playwright MCP's saved sessions, and lone ARIA snapshots."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path, PureWindowsPath
from typing import Any
from urllib.parse import urljoin

from sitelore.errors import InvalidInput
from sitelore.formats.importers import (
    NO_GOAL,
    NO_OUTCOME,
    Imported,
    assemble,
    time_of,
    with_fingerprint,
)
from sitelore.formats.stream import read_text
from sitelore.limits import MAX_PAGE_CHARS, MAX_RECORD_CHARS, TOO_LARGE, check_nesting
from sitelore.page import aria
from sitelore.page.actions import write_call
from sitelore.trajectory import State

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

_CHANGED = re.compile(r"^- <changed> ", re.MULTILINE)
_UNCHANGED = re.compile(r"( *+)- ref=(\w++) \[unchanged\]")
_MARKED_REF = re.compile(r" \[ref=(\w++)\]")

SESSION_FOLDER = re.compile(r"session-(\d{13})")

_ENTRY = re.compile(r"^### (?:Tool call|User action): ([A-Za-z]\w*+).*+\n", re.MULTILINE)
_PART = re.compile(r"^- (Args|Result|Error)\n```\w*+\n((?:(?!```).*+\n)*+)```", re.MULTILINE)
_JSON = re.compile(r"^```json\n((?:(?!```).*+\n?)++)", re.MULTILINE)
_FENCED = re.compile(r"^```yaml\n((?:(?!```).*+\n?)*+)", re.MULTILINE)
_SNAPSHOT_FILE = re.compile(r"^- (?:Snapshot: (.++)|\[Snapshot\]\((.+)\))", re.MULTILINE)
_IMAGE_FILE = re.compile(r"(?<![\w.-])[\w.-]{1,200}\.(?:png|jpe?g)\b")
_URL, _TITLE = (re.compile(rf"^- Page {key}: (.*)", re.MULTILINE) for key in ("URL", "Title"))
_ON_SAME_PAGE = ("fill(", "select_option(", "check(", "uncheck(", "hover(")
_NO_ADDRESS = "it has no address, so its site is unknown; name one with `sitelore label --site`"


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


@dataclass
class _Subtree:
    start: int
    indent: int
    end: int


def whole_snapshot(snapshot: str, previous: str) -> str:
    """An empty snapshot says that nothing changed."""
    if not snapshot.strip():
        return previous
    if "[unchanged]" not in snapshot and not _CHANGED.search(snapshot):
        return snapshot
    old = previous.split("\n")
    subtrees = _subtrees(old)
    whole, *parts = _CHANGED.split(_expand(snapshot, old, subtrees))
    if not parts:
        return whole
    changes = [f"- {part}".rstrip("\n").split("\n") for part in parts]
    placed = [(subtrees.get(_ref(change[0])), change) for change in changes]
    by_start = {subtree.start: (subtree, change) for subtree, change in placed if subtree}
    lines: list[str] = []
    at = 0
    while at < len(old):
        subtree, change = by_start.get(at, (_Subtree(at, 0, at + 1), old[at : at + 1]))
        lines += (" " * subtree.indent + line for line in change)
        at = subtree.end
    return "\n".join(lines + [line for subtree, change in placed if not subtree for line in change])


def _expand(snapshot: str, old: list[str], subtrees: dict[str, _Subtree]) -> str:
    lines: list[str] = []
    size = 0
    for line in snapshot.split("\n"):
        match = _UNCHANGED.fullmatch(line)
        if not match:
            lines.append(line)
        elif subtree := subtrees.get(match[2]):
            kept = [match[1] + each[subtree.indent :] for each in old[subtree.start : subtree.end]]
            lines += kept
            if (size := size + sum(map(len, kept))) > MAX_PAGE_CHARS:
                raise InvalidInput(f"a page is over {MAX_PAGE_CHARS:,} characters; shorten it")
    return "\n".join(lines)


def _subtrees(lines: list[str]) -> dict[str, _Subtree]:
    subtrees = {}
    open_ones: list[_Subtree] = []
    for number, line in enumerate(lines):
        indent = len(line) - len(line.lstrip(" "))
        while open_ones and open_ones[-1].indent >= indent:
            open_ones.pop().end = number
        if ref := _ref(line):
            subtrees[ref] = _Subtree(number, indent, len(lines))
            open_ones.append(subtrees[ref])
    return subtrees


def _ref(line: str) -> str:
    match = _MARKED_REF.search(line)
    return match[1] if match else ""


@dataclass(frozen=True)
class _Entry:
    tool: str
    arguments: Mapping[str, Any]
    page: str  # the lines with the address and the title
    snapshot: str | None
    error: str | None
    screenshot: str | None
    is_lost: bool  # its snapshot is in a file that is not there
    is_damaged: bool


def is_session(opening: str) -> bool:
    return bool(_ENTRY.match(opening.lstrip()))


def is_snapshot(opening: str) -> bool:
    """Bare, or in a reply of the MCP server."""
    is_reply = opening.lstrip().startswith("### ") and bool(_URL.search(opening))
    return is_reply or aria.recognises(opening)


def read_snapshot(text: str, path: Path) -> Imported:
    """A run of one page."""
    is_reply = text.lstrip().startswith("### ")
    snapshot = _snapshot_in(text, path.parent) if is_reply else text
    if not snapshot:
        raise InvalidInput(
            "the reply's snapshot is missing; put the .yml file that it names beside it"
        )
    url = _first(_URL, text)
    state = State(_titled(_first(_TITLE, text) if is_reply else "", snapshot), url)
    name = "snapshot" if path.name == "-" else path.name.partition(".")[0]
    return Imported(with_fingerprint(assemble(name, [state])), gaps=() if url else (_NO_ADDRESS,))


def read_session(text: str, path: Path) -> Imported:
    _, *parts = _ENTRY.split("\n".join(line.rstrip() for line in text.split("\n")))
    entries = [
        _read_entry(*entry, path.parent) for entry in zip(parts[::2], parts[1::2], strict=True)
    ]
    states = list(_states(entries))
    if not any(state.text for state in states):
        raise InvalidInput("the session has no snapshot; keep its .yml files beside it")
    stamp = SESSION_FOLDER.fullmatch(path.parent.resolve().name)
    name = f"playwright-mcp-{stamp[1]}" if stamp else "playwright-mcp"
    trajectory = assemble(name, states, time=time_of(stamp and stamp[1]))
    gaps = [NO_GOAL, NO_OUTCOME]
    if not any(_URL.search(entry.page) for entry in entries):
        gaps.append("this release logs no titles or addresses; they are inferred from its links")
    if any(entry.is_lost for entry in entries):
        gaps.append("some of its snapshot files are missing")
    if any(entry.is_damaged for entry in entries):
        gaps.append("some of its calls are damaged, and lack their arguments or their page")
    return Imported(trajectory if stamp else with_fingerprint(trajectory), gaps=tuple(gaps))


def _states(entries: list[_Entry]) -> Iterator[State]:
    """A state for each new snapshot. Calls that gave none join the next that did."""
    state: State | None = None
    snapshot = url = ""
    calls: list[str] = []
    size = 0
    for entry in entries:
        made = list(calls_of(entry.tool, entry.arguments))
        calls += made
        url = _first(_URL, entry.page) or _infer_url(url, entry, made, snapshot)
        if entry.snapshot is not None or (entry.error and made):
            snapshot = whole_snapshot(entry.snapshot or "", snapshot)
            text = _titled(_first(_TITLE, entry.page), snapshot)
            text = state.text if state and entry.snapshot is None else text
            if state is None or calls or text != state.text:
                if (size := size + len(text)) > MAX_RECORD_CHARS:
                    raise InvalidInput(TOO_LARGE)
                yield from [state] if state else []
                action = "\n".join(calls) or "noop()" if state else None
                state, calls = State(text, url, action, error=entry.error), []
        if state and entry.screenshot and not calls:
            state = replace(state, screenshot=entry.screenshot)
    yield from [state] if state else []
    yield from [State(action="\n".join(calls))] if calls else []


def _infer_url(url: str, entry: _Entry, calls: list[str], snapshot: str) -> str:
    """Where the log gives no address: a link's target, or after another click just the site."""
    if entry.tool.endswith("navigate"):
        return str(entry.arguments.get("url", ""))
    if entry.snapshot is None or all(call.startswith(_ON_SAME_PAGE) for call in calls):
        return url
    after_target = snapshot.partition(f"[ref={target_of(entry.arguments)}]")[2]
    line = "".join(after_target.split("\n", 2)[1:2]).strip()
    link = line.removeprefix("- /url: ").strip('"') if line.startswith("- /url: ") else "/"
    with suppress(ValueError):
        return urljoin(url, link) if url else ""
    return url


def _read_entry(tool: str, body: str, folder: Path) -> _Entry:
    parts = dict(_PART.findall(body))
    told = parts.get("Result", "")
    result = _json_object(told)
    texts = {key: value for key, value in result.items() if isinstance(value, str)}
    written = texts.get("inlineSnapshot", texts.get("snapshot"))
    source = body if written is None else written
    is_bare = written is not None and not written.startswith(("```", "- [Snapshot]"))
    snapshot = written if is_bare else _snapshot_in(source, folder)
    error = (
        parts.get("Error") or texts.get("error") or (result.get("isError") and texts.get("result"))
    )
    return _Entry(
        tool=tool,
        arguments=_json_object(parts.get("Args", "")),
        page=texts.get("page", "" if result else told),
        snapshot=snapshot,
        error=error.strip() if isinstance(error, str) else None,
        screenshot=_screenshot(result, body, folder) if "screenshot" in tool else None,
        is_damaged="Args" not in parts or not all(map(_is_sound, _JSON.findall(body))),
        is_lost=snapshot is None and bool(_SNAPSHOT_FILE.search(source)),
    )


def _snapshot_in(text: str, folder: Path) -> str | None:
    if fenced := _FENCED.search(text):
        return fenced[1].rstrip("\n")
    linked = _SNAPSHOT_FILE.search(text)
    name = _nearby(linked[1] or linked[2], folder, (".yml", ".yaml")) if linked else None
    return read_text(folder / name) if name else None


def _screenshot(result: Mapping[str, Any], body: str, folder: Path) -> str | None:
    """The file is sharper than the copy that the model was sent."""
    if (named := _IMAGE_FILE.search(body)) and (
        name := _nearby(named[0], folder, (".png", ".jpg", ".jpeg"))
    ):
        return name
    match result.get("attachments"):
        case [{"type": "image", "data": str(data)}, *_]:
            return f"data:image/png;base64,{data}"
    return None


def _nearby(written: str, folder: Path, suffixes: tuple[str, ...]) -> str | None:
    """A log's paths are those of another day or machine, so only the file's name is followed."""
    name = PureWindowsPath(written.strip()).name
    places = (name, f"../{name}", f"{name}.gz", f"../{name}.gz")
    for candidate in places if name.endswith(suffixes) else ():
        with suppress(OSError, ValueError):
            if (folder / candidate).is_file():
                return candidate
    return None


def _json_object(text: str) -> Mapping[str, Any]:
    with suppress(ValueError, RecursionError):
        if isinstance(value := json.loads(text), dict):
            check_nesting(value)
            return value
    return {}


def _is_sound(block: str) -> bool:
    return block.strip() == "{}" or bool(_json_object(block))


def _titled(title: str, snapshot: str) -> str:
    return f"{aria.TITLE}{title}\n{snapshot}" if title else snapshot


def _first(pattern: re.Pattern[str], text: str) -> str:
    match = pattern.search(text)
    return match[1].strip() if match else ""
