"""Reads Playwright's `trace.zip`. No name in it becomes a path: its members are read in place.

Only the calls, the DOM snapshots and the screencast are read. Cookies, headers and bodies are not.
"""

import io
import re
import zipfile
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import IO, Any, cast

import msgspec
from msgspec import Struct

from sitelore.errors import InvalidInput
from sitelore.formats.archives import ZIP_ERRORS, check_members, unpack
from sitelore.formats.importers import (
    NO_GOAL,
    NO_OUTCOME,
    Imported,
    assemble,
    on_next_state,
    time_of,
    with_fingerprint,
    without_colours,
)
from sitelore.formats.importers.dom import Document, Element, Frame, Item, option_labels
from sitelore.formats.sources import data_uri
from sitelore.formats.stream import read_records
from sitelore.limits import (
    MAX_MARKUP_CHARS,
    MAX_RECORD_CHARS,
    MAX_SCREENSHOT_BYTES,
    MAX_STATES,
    TOO_LARGE,
    check_nesting,
)
from sitelore.page.actions import clip, write_call
from sitelore.trajectory import Outcome, State

_OLDEST_VERSION = 4
# For each method, the call that it becomes and the parameters that are its arguments.
_ON_ELEMENT = {
    **{verb: (verb,) for verb in ("click", "dblclick", "hover", "check", "uncheck")},
    "tap": ("click",),
    "fill": ("fill", "value"),
    "type": ("fill", "text"),
    "press": ("press", "key"),
    "selectOption": ("select_option",),
    "setInputFiles": ("upload_file",),  # its parameters may hold whole files
}
_ON_PAGE = {
    "goto": ("goto", "url"),
    "goBack": ("go_back",),
    "goForward": ("go_forward",),
    "reload": ("reload",),
    "keyboardPress": ("keyboard_press", "key"),
    "keyboardType": ("keyboard_type", "text"),
    "keyboardInsertText": ("keyboard_type", "text"),
    "mouseClick": ("mouse_click", "x", "y"),
    "mouseWheel": ("scroll",),
    "dragAndDrop": ("drag_and_drop", "source", "target"),
}
_ROLE = re.compile(r"internal:role=(\w++)")
_NAME = re.compile(r'="((?:[^"\\]|\\.)*+)"[is]')
_TEST_FILE = re.compile(r"^\S+:\d+ › ")
_MAX_ERROR = 2000
_UNFINISHED = "the trace ended before this action did"


class _Snapshot(Struct, rename="camel"):
    frame_id: str
    html: Any
    call_id: str = ""
    snapshot_name: str = ""  # `before@call@7`; from version 9, `phase`
    phase: str = ""
    page_id: str = ""
    frame_url: str = ""
    is_main_frame: bool = False
    timestamp: float = 0


class _Event(Struct, rename="camel"):
    type: str
    version: int = _OLDEST_VERSION
    title: str | None = None
    wall_time: float = 0
    call_id: str = ""
    kind: str = msgspec.field(default="", name="class")
    method: str = ""
    params: dict[str, Any] | None = None
    start_time: float = 0
    error: dict[str, Any] | None = None
    message: str = ""
    snapshot: _Snapshot | None = None
    page_id: str | None = None
    timestamp: float = 0
    sha1: str = ""
    file: str = ""


@dataclass
class _Moment:
    """The snapshots of a page's frames, taken together."""

    main: _Snapshot | None = None
    frames: dict[str, Element] = field(default_factory=dict)


def recognises(file: IO[bytes]) -> bool:
    try:
        with zipfile.ZipFile(file) as archive:
            return any(map(_is_log, archive.namelist()))
    except ZIP_ERRORS:
        return False


def read_trace(file: IO[bytes]) -> Imported:
    try:
        with zipfile.ZipFile(file) as archive:
            return _Trace(archive).read()
    except InvalidInput:
        raise
    except ZIP_ERRORS:
        raise InvalidInput("the trace is damaged or encrypted; fetch it again") from None


class _Trace:
    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive = archive
        self._actions: list[_Event] = []
        self._errors: dict[str, str | None] = {}  # by call; the test's own is under ""
        self._frames: dict[str, Frame] = defaultdict(Frame)
        self._moments: dict[tuple[str, str], _Moment] = defaultdict(_Moment)
        self._pictures: dict[str, list[tuple[float, str]]] = defaultdict(list)
        self._shown: set[str] = set()
        self._passwords: set[str] = set()
        self._title, self._started, self._size, self._is_damaged = "", 0.0, 0, False

    def read(self) -> Imported:
        check_members(self._archive.infolist(), "record a shorter trace")
        logs = [member for member in self._archive.infolist() if _is_log(member.filename)]
        if sum(log.file_size for log in logs) > MAX_RECORD_CHARS:
            raise InvalidInput(TOO_LARGE)
        for log in logs:
            for event in self._events(log):
                self._note(event)
        states = self._states()
        outcome: Outcome | None = None
        if any(log.filename == "test.trace" for log in logs):
            outcome = "failure" if "" in self._errors else "success"
        goal, secrets = _TEST_FILE.sub("", self._title), tuple(self._passwords - {""})
        time = time_of(self._started)
        name = "playwright-trace" + (f"-{time:%Y%m%d-%H%M%S}" if time else "")
        run = assemble(name, states, goal=goal, outcome=outcome, time=time)
        gaps = [NO_GOAL] * (not goal) + [NO_OUTCOME] * (not outcome)
        gaps += ["some of its events are damaged, and left out"] * self._is_damaged
        return Imported(with_fingerprint(run, secrets), secrets, tuple(gaps))

    def _events(self, log: zipfile.ZipInfo) -> Iterator[_Event]:
        with self._archive.open(log) as file:
            for found in read_records(cast(io.BufferedReader, file)):
                try:
                    yield msgspec.convert(found.value, _Event)
                except (msgspec.ValidationError, UnicodeError):
                    self._is_damaged = True

    def _note(self, event: _Event) -> None:
        self._started = self._started or event.wall_time
        if event.type == "context-options":
            if event.version < _OLDEST_VERSION:
                raise InvalidInput("the trace is older than Playwright 1.32; record it again")
            self._title = self._title or event.title or ""
        elif event.type == "before" and event.kind != "Test":
            self._actions += [event] * (event.method in _ON_ELEMENT or event.method in _ON_PAGE)
        elif event.type == "after" and event.call_id and not event.error:
            self._errors[event.call_id] = None
        elif event.type == "after" and event.call_id and event.error:
            inner = event.error.get("error")  # before version 6
            told = (inner if isinstance(inner, dict) else event.error).get("message")
            self._errors[event.call_id] = _plain(told if isinstance(told, str) else "")
        elif event.type == "error":
            self._errors.setdefault("", _plain(event.message))
        elif event.type == "screencast-frame":
            name = event.file or f"resources/{event.sha1}"
            self._pictures[event.page_id or ""].append((event.timestamp, name))
        elif snapshot := event.snapshot:
            root, snapshot.html = self._frames[snapshot.frame_id].add(snapshot.html), None
            phase = snapshot.phase or snapshot.snapshot_name.partition("@")[0]
            if root:
                moment = self._moments[snapshot.call_id, "action" if phase == "input" else phase]
                moment.frames[snapshot.frame_id] = root
                moment.main = snapshot if snapshot.is_main_frame else moment.main

    def _states(self) -> list[State]:
        """A page is taken as the next action found it, when it had loaded."""
        seen = [(m.main.timestamp, m) for m in self._moments.values() if m.main]
        seen = sorted((each for each in seen if not _is_blank(each[1])), key=lambda each: each[0])
        if not seen:
            raise InvalidInput("the trace has no page; record it with snapshots=True")
        if len(self._actions) >= MAX_STATES:
            raise InvalidInput(f"the trace has over {MAX_STATES:,} actions; record a shorter one")
        states: list[State] = []
        for action in sorted(self._actions, key=lambda action: action.start_time):
            found = (self._moments.get((action.call_id, phase)) for phase in ("action", "before"))
            moment = next((each for each in found if each and each.main), None)
            if not moment and (at := bisect_right(seen, action.start_time, key=lambda s: s[0])):
                moment = seen[at - 1][1]
            if moment and (states or not _is_blank(moment)):
                states.append(self._state(moment, action))
        states = on_next_state([*states, self._state(seen[-1][1], None)])
        if failure := self._errors.get(""):  # most often of an assertion, so no action is to blame
            states.append(State(states[-1].text, states[-1].url, "noop()", error=failure))
        return states

    def _state(self, moment: _Moment, action: _Event | None) -> State:
        """The page, with the action taken there."""
        main = cast(_Snapshot, moment.main)
        size = sum(root.size for root in moment.frames.values())
        self._size += size
        if size > MAX_MARKUP_CHARS or self._size > MAX_RECORD_CHARS:
            raise InvalidInput("the trace's pages are too large; record a shorter trace")
        frames = dict(moment.frames)
        # From version 10 a mark is empty, and is there only as its own action is taken.
        is_acting = action and moment is self._moments.get((action.call_id, "action"))
        marks = {action.call_id, *[""] * bool(is_acting)} if action else set()
        page = Document(frames.pop(main.frame_id), frames, marks)
        self._passwords |= page.passwords
        return State(
            page.text,
            main.frame_url,
            action=self._call(action, page.target) if action else None,
            error=self._errors.get(action.call_id, _UNFINISHED) if action else None,
            screenshot=self._screenshot(main),
        )

    def _call(self, action: _Event, target: Item | None) -> str:
        given = action.params or {}
        check_nesting(given)
        verb, *keys = _ON_ELEMENT.get(action.method) or _ON_PAGE[action.method]
        values = [str(given.get(key, "")) for key in keys]
        if action.method in _ON_PAGE:
            return write_call(verb, *values)
        element = target.element if target else None
        if verb == "select_option":
            values = [", ".join(_chosen(given, element))]
        if verb == "fill" and element and element.get("type").lower() == "password":
            self._passwords.update(values)
        if target and target.id:
            return write_call(verb, target.id, *values)
        selector = str(given.get("selector", ""))
        role, name = ("".join(each.findall(selector)[-1:]) for each in (_ROLE, _NAME))
        name = (target.name if target else "") or name.replace('\\"', '"') or selector
        return write_call(verb, selector, *values, role=role, name=name)

    def _screenshot(self, snapshot: _Snapshot) -> str | None:
        """The screencast's last picture before the snapshot, unless an earlier page has it."""
        pictures = self._pictures[snapshot.page_id]
        at = bisect_right(pictures, snapshot.timestamp, key=lambda picture: picture[0])
        name = pictures[at - 1][1] if at else ""
        member = None if name in self._shown else self._archive.NameToInfo.get(name)
        if not member or member.file_size > MAX_SCREENSHOT_BYTES:
            return None
        self._shown.add(name)
        return data_uri(unpack(self._archive, member))


def _chosen(given: Mapping[str, Any], select: Element | None) -> Iterator[str]:
    """Options by what they show, whether the call gave their values, labels or positions."""
    options = list(option_labels(select)) if select else []
    for option in given["options"] if isinstance(given.get("options"), list) else ():
        match option:
            case {"index": int(index)} if 0 <= index < len(options):
                yield options[index][1]
            case {"valueOrLabel": str(text)} | {"value": str(text)} | {"label": str(text)}:
                yield next((label for value, label in options if value == text), text)


def _is_log(name: str) -> bool:
    return name.endswith(".trace") and "/" not in name


def _is_blank(moment: _Moment) -> bool:
    """A test may also fill a blank page with content of its own."""
    is_empty = sum(root.size for root in moment.frames.values()) < 250
    return is_empty and (moment.main is None or moment.main.frame_url == "about:blank")


def _plain(message: str) -> str:
    return clip(without_colours(message).strip(), _MAX_ERROR) or "it failed"
