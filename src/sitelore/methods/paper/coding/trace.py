"""What one attempt did, from what Codex printed and recorded."""

import re
import shlex
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias, TypeVar

import msgspec
from msgspec import Struct

from sitelore.evidence import Usage
from sitelore.methods.paper.coding.output import ANSWER, OUTPUT, Span
from sitelore.methods.paper.coding.workspace import INSTRUCTION, LISTINGS, QUESTION, SCRIPT

T = TypeVar("T")
_Ran: TypeAlias = tuple[str, int | None]  # a command and its exit code

KINDS = ("raw", "helper", "manifest", "other")
TOOL_USES = ("setup", "guided", "raw", "visual", "other")  # the paper's classes

_HELPER = re.compile(rf"python[\d.]*+\s++(?:-\w++\s++){{,9}}\S{{,999}}{re.escape(SCRIPT)}")
_MANIFEST = re.compile(
    "|".join([r"(?:trajectories/)?(?:TRAJECTORY_SUMMARY|\*\w*\.md)", *map(re.escape, LISTINGS)])
)
_RAW = re.compile(r"\btrajectories\b|\btrajectory\.json")
_RESULT = re.compile("|".join(map(re.escape, (OUTPUT, ANSWER))))
_PROMPT = re.compile("|".join(map(re.escape, (INSTRUCTION, QUESTION, SCRIPT))))
_LOOK = re.compile(
    r"\b(?:PIL|cv2|(?:py)?tesseract|easyocr)\b"
    r"|\b(?:identify|convert|magick|montage)\s.{,999}\.(?:png|jpe?g|webp|gif)\b"
)
# One command that shows where things are, and not what they hold.
_GLANCE = re.compile(
    r"(?:pwd|cd|ls|tree|rg --files|find(?!.*-exec))(?:\s.*)?"
    r"|(?:head|tail|sort|wc|sed -n \S+)(?: +-\S+| +\d+)*"
)
_SEARCH = re.compile(r"\b(?:rg|grep|jq|awk|python[\d.]*)\b")
_SEPARATOR = re.compile(r"[;|&\n]+")
_VIEW_IMAGE = "view_image"
_COMMAND_CHARS = 2000


class Command(Struct, frozen=True):
    command: str
    kind: str
    exit_code: int | None  # None if it never ended, or the sandbox stopped it


class Attempt(Struct, frozen=True, kw_only=True):
    status: str
    problem: str | None
    timed_out: bool
    exit_code: int
    seconds: float
    usage: Usage
    commands: list[Command]
    tool_use: list[str]  # the class of each command and each look at an image, in order
    spans: list[Span]
    dropped_spans: list[Span]


class _Tokens(Struct, frozen=True):
    input_tokens: int = 0
    output_tokens: int = 0


class _Item(Struct):
    id: str = ""
    type: str = ""
    command: str = ""
    exit_code: int | None = None


class _Error(Struct):
    message: str = ""


class _Event(Struct):
    """A line of `codex exec --json`."""

    type: str
    item: _Item | None = None
    usage: _Tokens | None = None
    error: _Error | None = None


class _Totals(Struct):
    total_token_usage: _Tokens


class _Payload(Struct):
    name: str = ""
    arguments: str = ""
    info: _Totals | None = None


class _Record(Struct):
    """A line of Codex's own record of a session."""

    payload: _Payload


class _Execution(Struct):
    cmd: str


@dataclass(frozen=True)
class Activity:
    commands: list[Command]
    tool_use: list[str]
    usage: Usage
    was_answered: bool  # by the model, at least once
    error: str | None  # why the model's turn failed


def read_activity(log: Path, sessions: Iterable[Path]) -> Activity:
    """The events leave out commands that met the sandbox, and the usage of an unfinished turn.

    The session's record has both, but is no public format, so it only adds to the events.
    """
    events = list(_lines(log, _Event))
    payloads = [record.payload for session in sessions for record in _lines(session, _Record)]
    items = {e.item.id: e.item for e in events if e.item and e.item.type != "error"}
    seen = [(_unwrapped(i.command), i.exit_code) for i in items.values() if i.command]
    # Each of the model's replies raises the totals. Without those, a whole turn is one call.
    totals = [*dict.fromkeys(p.info.total_token_usage for p in payloads if p.info)]
    totals = totals or [event.usage for event in events if event.usage]
    last = totals[-1] if totals else _Tokens()
    errors = [" ".join(event.error.message.split()) for event in events if event.error]
    calls = list(_all(seen, payloads))
    return Activity(
        [Command(text[:_COMMAND_CHARS], kind_of(text), code) for text, code in filter(None, calls)],
        [use_of(call[0]) if call else "visual" for call in calls],
        Usage(len(totals), last.input_tokens, last.output_tokens),
        was_answered=bool(items or totals),
        error=errors[-1] if errors else None,
    )


def last_words(log: Path) -> str:
    lines = log.read_text(encoding="utf-8", errors="replace").strip().splitlines()
    return lines[-1].strip() if lines else "it exited and said nothing"


def kind_of(command: str) -> str:
    """A command that does several things counts as the first of these that it does."""
    if _HELPER.search(command):
        return "helper"
    if _RESULT.search(command) and "trajectory.json" not in command:  # its prose may name any file
        return "other"
    if _RAW.search(_MANIFEST.sub("", command)):
        return "raw"
    return "manifest" if _MANIFEST.search(command) else "other"


def use_of(command: str) -> str:
    """Its class in the paper's analysis: the first here that fits."""
    parts = filter(None, map(str.strip, _SEPARATOR.split(command)))
    reading = "\n".join(part for part in parts if not _GLANCE.fullmatch(part))
    kind = kind_of(reading)
    if kind == "helper":
        return "guided"
    if _RESULT.search(reading) and "trajectory.json" not in reading:
        return "other"
    if _LOOK.search(reading):
        return "visual"
    if kind != "other":
        return "raw" if kind == "raw" else "guided"
    if not reading or _PROMPT.search(reading):
        return "setup"
    return "raw" if _SEARCH.search(reading) else "other"


def count_commands(attempts: Iterable[Attempt]) -> dict[str, int]:
    counts = Counter(command.kind for attempt in attempts for command in attempt.commands)
    return {kind: counts[kind] for kind in KINDS}


def _all(seen: list[_Ran], payloads: Iterable[_Payload]) -> Iterator[_Ran | None]:
    """What the model asked for, in order, then any other commands. None is a look at an image."""
    unmatched = list(seen)
    for payload in payloads:
        if payload.name == _VIEW_IMAGE:
            yield None
        elif payload.name == "exec_command" and (asked := _decoded(payload.arguments, _Execution)):
            match = next((ran for ran in unmatched if ran[0] == asked.cmd), None)
            if match:
                unmatched.remove(match)
            yield match or (asked.cmd, None)
    yield from unmatched


def _unwrapped(command: str) -> str:
    """What a shell was given to run."""
    with suppress(ValueError):
        _, flag, script = shlex.split(command)
        return script if flag in ("-c", "-lc") else command
    return command


def _lines(path: Path, shape: type[T]) -> Iterator[T]:
    """Lines of other shapes, as other agents print, are passed over."""
    with path.open("rb") as lines:
        yield from filter(None, (_decoded(line, shape) for line in lines))


def _decoded(text: str | bytes, shape: type[T]) -> T | None:
    try:
        return msgspec.json.decode(text, type=shape)
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        return None
