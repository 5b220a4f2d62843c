"""Turns the calls to a browser's MCP server, with their replies, into states, a call at a time.

browsing = Browsing()
state = browsing.add(tool, arguments, read_reply(text, is_error, find_file))
states = browsing.take()
"""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path, PureWindowsPath
from typing import TypeAlias
from urllib.parse import urljoin

from sitelore.errors import InvalidInput
from sitelore.formats.importers.aria_changes import whole_snapshot
from sitelore.formats.importers.tool_calls import Arguments, calls_of, target_of
from sitelore.formats.stream import read_text
from sitelore.limits import MAX_PAGE_CHARS, MAX_RECORD_CHARS, TOO_LARGE
from sitelore.page import aria, devtools
from sitelore.page.actions import clip, read_calls
from sitelore.page.read import PARTIAL
from sitelore.trajectory import State

# Gives the file that a reply names, if it may be opened.
FindFile: TypeAlias = Callable[[str], Path | None]

_FENCED = re.compile(r"^```yaml\n((?:(?!```).*+\n?)*+)", re.MULTILINE)
_TREE_HEADING = re.compile(r"^## (?:Latest page snapshot|Page content)\n", re.MULTILINE)
_AFTER_TREE = re.compile(r'(?<=["\w\]]\n)\n## ')
_SAVED = re.compile(
    r"^(?:### Snapshot\n- (?:\[Snapshot\]\((.+)\)|File: (.+))|Saved snapshot to (.+)\.)$",
    re.MULTILINE,
)
_URL, _TITLE = (re.compile(rf"^- Page {key}: (.*)", re.MULTILINE) for key in ("URL", "Title"))
_NAVIGATED = re.compile(r"^Page navigated to (\S+)\.$", re.MULTILINE)
_SELECTED = re.compile(r"^\d++: (?:.{0,500} \((\S+)\)|(\S++)) \[selected\]", re.MULTILINE)
_ERROR = re.compile(r"^### (?:Error|Result)\n((?:(?!### ).*+\n?)*+)", re.MULTILINE)
_NOT_REACHED = re.compile(r"^Unable to (?:navigate|reload) .*", re.MULTILINE)
_HEADING = re.compile(r'\bheading (".*")')
_MAX_ERROR = 2000


@dataclass(frozen=True)
class Reply:
    """What a tool's result tells of the page."""

    url: str = ""
    title: str = ""
    snapshot: str | None = None
    error: str | None = None
    screenshot: str | None = None
    is_lost: bool = False  # its snapshot is in a file that could not be read


def read_reply(text: str, is_error: bool = False, find_file: FindFile | None = None) -> Reply:
    """`text` is the result's text blocks, joined by line ends."""
    # A page can say anything, so only what comes before its tree is taken for the server's words.
    head, *tree = _TREE_HEADING.split(text, 1)
    snapshot: str | None = None
    saved = None
    if tree:
        snapshot = _AFTER_TREE.split(tree[0], 1)[0].rstrip("\n")
    elif (fenced := _FENCED.search(text)) and "Snapshot" in text[: fenced.start()]:
        head, snapshot = text[: fenced.start()], fenced[1].rstrip("\n")
    elif (saved := _SAVED.search(text)) and find_file:
        snapshot = read_saved(find_file(saved[saved.lastindex or 0]))
    told = (_found(pattern, head) for pattern in (_URL, _NAVIGATED, _SELECTED))
    error = (_found(_ERROR, head) or head.strip() or "the tool failed") if is_error else ""
    return Reply(
        url=devtools.address(snapshot or "") or next(filter(None, told), ""),
        title=_found(_TITLE, head),
        snapshot=snapshot,
        error=clip(error or _found(_NOT_REACHED, head), _MAX_ERROR) or None,
        is_lost=bool(saved) and snapshot is None,
    )


def read_saved(path: Path | None) -> str | None:
    """The snapshot in a file. None if it holds anything else, so that no other file is stored."""
    with suppress(OSError, ValueError, InvalidInput):
        if path and path.is_file() and path.stat().st_size <= 4 * MAX_PAGE_CHARS:
            text = read_text(path).rstrip("\n")
            is_tree = aria.recognises(text) or devtools.recognises(text)
            return text if is_tree or not text or text.startswith("- text: ") else None
    return None


def nearby(folder: Path, written: str) -> Path | None:
    """A log's paths are those of another day or machine, so only the file's name is followed."""
    name = PureWindowsPath(written.strip()).name
    for candidate in (name, f"../{name}", f"{name}.gz", f"../{name}.gz"):
        with suppress(OSError, ValueError):
            if (folder / candidate).is_file():
                return folder / candidate
    return None


class Browsing:
    """One browser's calls as states: one for each new snapshot, and for each action that failed.

    Actions that gave no snapshot wait in `pending`, and join the next state.
    """

    def __init__(self) -> None:
        self.states: list[State] = []
        self.pending: list[str] = []
        self._address = _Address()
        self._snapshot = ""  # the last that was not cut, to which changes apply
        self._is_whole = False
        self._page = State()  # the last that was seen, in this run or an earlier one
        self._size = 0

    @property
    def page(self) -> State:
        """The page that the browser shows. Its text is empty if no snapshot of it was taken."""
        is_current = self._page.url == self._address.url
        return self._page if is_current else State(url=self._address.url)

    def add(self, tool: str, arguments: Arguments, reply: Reply) -> State | None:
        """The last state that this call added, if any. A screenshot joins the state before."""
        calls = list(calls_of(tool, arguments, self._snapshot))
        if calls and not self.states and self.page.text and not calls[0].startswith("goto("):
            self._append(self.page)  # the run goes on from where the one before it ended
        if reply.error and calls and self.pending and self.states:
            self._show_unseen()  # those went well, and must not share this one's error
        self.pending += calls
        was_at = self._page.url
        self._address.follow([] if reply.error else calls, reply, self._snapshot)
        text = self._text(tool, arguments, reply, has_moved=was_at != self._address.url)
        added = None
        if text is not None and (self.pending or not self.states or self._is_news(text)):
            added = self._show(text, reply.error)
        elif reply.error and calls and self.states:
            added = self._show(self.page.text, reply.error)
        if reply.screenshot and self.states and not self.pending:
            self.states[-1] = replace(self.states[-1], screenshot=reply.screenshot)
        return added

    def take(self) -> list[State]:
        """Ends a run, and gives its states: none, if it saw no page. The browser stays as it is."""
        unseen = [State(action="\n".join(self.pending))] if self.pending and self.states else []
        states = [*self.states, *unseen]
        self.states, self.pending, self._size = [], [], 0
        return states

    def _text(self, tool: str, given: Arguments, reply: Reply, has_moved: bool) -> str | None:
        snapshot = reply.snapshot
        if snapshot is None:
            return None
        is_cut = tool == "browser_snapshot" and bool(
            target_of(given) or given.get("selector") or given.get("depth")
        )
        if not snapshot.strip():  # nothing has changed, or the page has not loaded yet
            return None if has_moved or is_cut else self._page.text or None
        if aria.has_only_changes(snapshot):
            self._snapshot = snapshot = whole_snapshot(snapshot, self._snapshot)
            self._is_whole &= not aria.has_only_changes(snapshot)
        elif not is_cut:
            self._snapshot, self._is_whole = snapshot, True
        mark = PARTIAL if is_cut or not self._is_whole else ""
        return f"{mark}{aria.TITLE}{reply.title}\n{snapshot}" if reply.title else mark + snapshot

    def _is_news(self, text: str) -> bool:
        """A closer look at a page that is known tells nothing."""
        if text.startswith(PARTIAL):
            return not _lines(text.removeprefix(PARTIAL)) <= _lines(self.page.text)
        return text != self.page.text

    def _show_unseen(self) -> None:
        """Typing leaves a page much as it was. After anything else, it is only partly known."""
        page = self.page
        is_typing = all(call.startswith("fill(") for call in self.pending)
        is_marked = page.text.startswith(PARTIAL)
        mark = "" if is_typing or is_marked or not page.text else PARTIAL
        self._append(State(mark + page.text, page.url, "\n".join(self.pending)))
        self.pending = []

    def _show(self, text: str, error: str | None) -> State:
        self._page = State(text, self._address.url)
        action = "\n".join(self.pending) or "noop()" if self.states else None
        self.pending = []
        return self._append(replace(self._page, action=action, error=error if action else None))

    def _append(self, state: State) -> State:
        self._size += len(state.text)
        if self._size > MAX_RECORD_CHARS:
            raise InvalidInput(TOO_LARGE)
        self.states.append(state)
        return state


class _Address:
    """Where the browser is. If no reply says so, it is inferred from the calls and the links."""

    def __init__(self) -> None:
        self._history = [""]
        self._at = 0
        self._may_have_left = False

    @property
    def url(self) -> str:
        return self._history[self._at]

    def follow(self, calls: list[str], reply: Reply, snapshot: str) -> None:
        """`snapshot` is of the page on which the calls were made."""
        at = self._at
        for call in read_calls("\n".join(calls)):
            first = "".join(call.arguments[:1])
            if call.name in ("go_back", "go_forward"):
                step = 1 if call.name == "go_forward" else -1
                self._at = min(max(self._at + step, 1), len(self._history) - 1)
            elif link := first if call.name == "goto" else _link(call.name, first, snapshot):
                self._visit(link)
            elif "click" in call.name or "Enter" in call.arguments:
                self._may_have_left = True
        if reply.url and self._at != at:  # it may have been redirected
            self._history[self._at] = reply.url
        elif reply.url:
            self._visit(reply.url)
        elif reply.snapshot and self._may_have_left and _is_another_page(reply.snapshot, snapshot):
            self._visit("/")  # only the site is known
        self._may_have_left &= not (reply.url or reply.snapshot or self._at != at)

    def _visit(self, link: str) -> None:
        with suppress(ValueError):
            url = link if "://" in link else urljoin(self.url, link)
            if url != self.url and (self.url or not url.startswith("/")):
                self._at += 1
                self._history[self._at :] = [url]


def _link(verb: str, ref: str, snapshot: str) -> str:
    after_target = snapshot.partition(f"[ref={ref}]")[2] if verb == "click" else ""
    line = "".join(after_target.split("\n", 2)[1:2]).strip()
    link = line.removeprefix("- /url: ").strip('"') if line.startswith("- /url: ") else ""
    return "" if link == "#" or link.startswith(("javascript:", "mailto:")) else link


def _is_another_page(snapshot: str, previous: str) -> bool:
    if aria.has_only_changes(snapshot):
        return False
    heading = _found(_HEADING, snapshot)
    return heading != _found(_HEADING, previous) if heading else snapshot != previous


def _lines(snapshot: str) -> set[str]:
    return {line.strip(" :") for line in snapshot.split("\n")}


def _found(pattern: re.Pattern[str], text: str) -> str:
    match = pattern.search(text)
    return match[match.lastindex or 0].strip() if match else ""
