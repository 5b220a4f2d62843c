"""Reads the browsing in a transcript of Claude Code or Codex: a run for each request that browsed.

Only the request, the calls to browser tools, their results and the closing reply are kept.
"""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import partial
from pathlib import Path, PureWindowsPath
from typing import Any, TypeAlias

from sitelore.errors import InvalidInput
from sitelore.formats.importers import NO_GOAL, NO_OUTCOME, Imported, assemble, time_of
from sitelore.formats.importers.browser_tools import Browsing, nearby, read_reply
from sitelore.formats.importers.tool_calls import Arguments, is_browser_tool
from sitelore.formats.redaction.passwords import stated_passwords, typed_passwords
from sitelore.formats.stream import Found, read_text
from sitelore.limits import check_nesting
from sitelore.page.actions import clip, write_call
from sitelore.trajectory import State

_MAX_WORDS = 2000  # characters of a request or a reply; what a user pastes may be anything
_GOES_ON = re.compile(
    r"(?:\W*+(?:y|yes|yep|ok|okay|sure|please|continue|proceed|go on|go ahead|keep going|do it"
    r"|retry|try again|done)\b){1,4}\W*+",
    re.IGNORECASE,
)
_INJECTED = re.compile(r"\s*+(?:<[a-z][\w-]*+[> ]|# AGENTS\.md|\[Request interrupted|Caveat: )")
_COMMAND_ARGUMENTS = re.compile(r"<command-args>([^<]*+)")
_SET_ASIDE = re.compile(
    r"(?:Error: result \(|<persisted-output>)[\s\S]{0,200}? saved to:? (.{1,1000}?\.(?:txt|json))"
)
_TIMING = re.compile(r"Wall time: .*+\nOutput:\n?")
_DATED_FILE = re.compile(r"page-\d{4}-")
_WRITING_SECONDS = 5

_LOST = "some of its snapshots were saved to files that are gone; put those beside the transcript"
_DAMAGED = "some lines of its transcript are damaged, and left out"


@dataclass(frozen=True)
class _Request:
    id: str
    text: str
    time: datetime | None


@dataclass(frozen=True)
class _Use:
    """A call to a browser tool, with its result."""

    tool: str
    arguments: Arguments
    content: Any
    is_error: bool
    time: datetime | None
    folder: str  # the agent's


@dataclass(frozen=True)
class _Said:
    text: str


_Event: TypeAlias = _Request | _Use | _Said


@dataclass
class _Task:
    request: _Request
    uses: list[_Use] = field(default_factory=list)
    reply: str = ""


def is_claude_code(record: Any) -> bool:
    """By a transcript's first line, which may be of any type."""
    if not isinstance(record, Mapping) or "states" in record or "id" in record:
        return False
    return "type" in record and any(key in record for key in ("sessionId", "leafUuid", "messageId"))


def is_codex(record: Any) -> bool:
    return isinstance(record, Mapping) and record.get("type") == "session_meta"


def read_transcript(lines: Iterable[Found], path: Path, is_confined: bool) -> list[Imported]:
    """Empty if the agent used no browser. If `is_confined`, its working folder is not looked in."""
    gaps = [NO_OUTCOME]

    def records() -> Iterator[Mapping[str, Any]]:
        for line in lines:
            if not line.problem:
                yield line.value
            elif _DAMAGED not in gaps:
                gaps.append(_DAMAGED)

    sound = records()
    first = next(sound, {})
    events = _codex(first, sound) if is_codex(first) else _claude_code(first, sound)
    tasks = _tasks(events, _Request(f"transcript-{path.name.partition('.')[0]}", "", None))
    browsing = Browsing()
    runs = [_read_task(task, browsing, path, is_confined) for task in tasks if task.uses]
    seen = [run for run in runs if run]
    if runs and not seen:
        raise InvalidInput(
            "no browser call in the transcript has its page; if they saved their snapshots to "
            "files, put those beside it"
        )
    if len(seen) < len(runs):
        gaps.append("some requests in its transcript browsed but saw no page, and are left out")
    # One request may type a password that another shows or repeats.
    secrets = {value for run in seen for _, value in typed_passwords(run.trajectory.states)}
    secrets.update(*(stated_passwords(task.request.text) for task in tasks))
    return [Imported(run.trajectory, tuple(secrets), (*gaps, *run.gaps)) for run in seen]


def _tasks(events: Iterable[_Event], unasked: _Request) -> list[_Task]:
    """A request that only says to go on belongs to the last one that said what to do."""
    tasks = [current := _Task(unasked)]
    for event in events:
        if isinstance(event, _Use):
            current.uses.append(event)
            current.reply = ""
        elif isinstance(event, _Said):
            current.reply = event.text
        elif _GOES_ON.fullmatch(event.text):
            current = next((task for task in reversed(tasks[-5:]) if task.request.text), current)
        else:
            tasks.append(current := _Task(event))
    return tasks


def _read_task(task: _Task, browsing: Browsing, path: Path, is_confined: bool) -> Imported | None:
    is_lost = False
    for use in task.uses:
        text, is_error = _text_of(use.content), use.is_error
        if set_aside := _SET_ASIDE.match(text):  # too large for the model, but the call did run
            text, is_error = _read_set_aside(set_aside[1], path), False
            is_lost |= not text
        reply = read_reply(text, is_error, partial(_find_snapshot, use, path, is_confined))
        image = _image_of(use.content) if "screenshot" in use.tool else None
        browsing.add(use.tool, use.arguments, replace(reply, screenshot=image))
        is_lost |= reply.is_lost
    if not (states := browsing.take()):
        return None
    if task.reply:
        reply_call = write_call("send_msg_to_user", clip(task.reply, _MAX_WORDS))
        states.append(State(states[-1].text, states[-1].url, reply_call))
    goal, time = clip(task.request.text, _MAX_WORDS), task.request.time or task.uses[0].time
    gaps = [NO_GOAL] * (not goal) + [_LOST] * is_lost
    return Imported(assemble(task.request.id, states, goal=goal, time=time), gaps=tuple(gaps))


def _find_snapshot(use: _Use, path: Path, is_confined: bool, written: str) -> Path | None:
    """A file that the agent named itself may have been written over since."""
    if not is_confined and use.folder and use.time:
        with suppress(OSError, ValueError):
            file = Path(use.folder, written)
            is_as_left = file.stat().st_mtime < use.time.timestamp() + _WRITING_SECONDS
            if is_as_left or _DATED_FILE.match(file.name):
                return file
    return nearby(path.parent, written)


def _read_set_aside(written: str, path: Path) -> str:
    """Claude Code keeps it in a folder named for the transcript, above those of its subagents."""
    for folder in (path.parent / path.name.partition(".")[0], path.parent.parent):
        with suppress(OSError, ValueError, InvalidInput):
            text = read_text(folder / "tool-results" / PureWindowsPath(written).name)
            return _text_of(_blocks_in(text))
    return ""


def _claude_code(first: Mapping[str, Any], rest: Iterable[Mapping[str, Any]]) -> Iterator[_Event]:
    calls: dict[str, tuple[str, Arguments]] = {}
    for number, record in enumerate(each for part in ([first], rest) for each in part):
        content, time = _object(record.get("message")).get("content"), _time(record)
        blocks = [_object(block) for block in content] if isinstance(content, list) else []
        for block in blocks:
            if block.get("type") == "tool_use" and (call := _call(block, block.get("input"))):
                calls[str(block.get("id"))] = call
            elif call := calls.pop(str(block.get("tool_use_id")), None):
                folder = str(record.get("cwd") or "")
                yield _Use(*call, block.get("content"), bool(block.get("is_error")), time, folder)
        if (
            record.get("isMeta")
            or record.get("isCompactSummary")
            or record.get("isApiErrorMessage")
        ):
            continue
        name = f"claude-code-{record.get('uuid') or number}"
        if record.get("type") == "assistant" and (text := _text_of(content).strip()):
            yield _Said(text)
        elif record.get("type") == "user" and (text := _request_in(content)):
            yield _Request(name, text, time)
        elif record.get("type") == "user" and "<command-name>" in (text := _text_of(content)):
            yield _Request(name, "".join(_COMMAND_ARGUMENTS.findall(text)).strip(), time)


def _codex(first: Mapping[str, Any], rest: Iterable[Mapping[str, Any]]) -> Iterator[_Event]:
    """Most things are logged twice: as an event, and as what the model saw, which may be cut."""
    about = _object(first.get("payload"))
    folder, asked, requests = str(about.get("cwd") or ""), "", 0
    calls: dict[str, tuple[str, Arguments]] = {}
    for record in rest:
        payload, time = _object(record.get("payload")), _time(record)
        item = _object(payload.get("item")) if payload.get("type") == "item_completed" else payload
        kind, call_id = item.get("type"), str(item.get("call_id") or item.get("id"))
        folder = (
            str(payload.get("cwd") or folder) if record.get("type") == "turn_context" else folder
        )
        if kind == "function_call":
            if call := _call(item, _json(item.get("arguments"))):
                calls[call_id] = call
        elif kind in ("mcp_tool_call_end", "McpToolCall"):
            calls.pop(call_id, None)
            made, result = _object(item.get("invocation")) or item, _object(item.get("result"))
            tool, given = str(made.get("tool")), _object(made.get("arguments"))
            failure = result.get("Err") or _object(item.get("error")).get("message")
            result = _object(result.get("Ok")) or result
            is_error = bool(failure or result.get("isError") or item.get("status") == "failed")
            if is_browser_tool(tool, given):
                check_nesting(given)
                yield _Use(tool, given, failure or result.get("content"), is_error, time, folder)
                asked = ""
        elif kind == "function_call_output" and (call := calls.pop(call_id, None)):
            content = _blocks_in(item.get("output"))
            yield _Use(*call, content, "### Error\n" in _text_of(content)[:100], time, folder)
            asked = ""
        elif kind == "message" and item.get("role") == "assistant":
            yield _Said(_text_of(item.get("content")).strip())
        elif kind in ("user_message", "UserMessage") or item.get("role") == "user":
            text = _request_in(item.get("message") or item.get("content"))
            if text and text != asked:
                asked, requests = text, requests + 1
                yield _Request(f"codex-{about.get('id')}-{requests}", text, time)


def _call(item: Mapping[str, Any], arguments: Any) -> tuple[str, Arguments] | None:
    """The user names the server, so only the tool's own name tells."""
    server, _, tool = str(item.get("name")).rpartition("__")
    if not (server or item.get("namespace")) or not is_browser_tool(tool, _object(arguments)):
        return None
    check_nesting(_object(arguments))
    return tool, _object(arguments)


def _request_in(content: Any) -> str:
    """What the user wrote, without what the agent's program added."""
    return "\n".join(text for text in _texts(content) if not _INJECTED.match(text)).strip()


def _text_of(content: Any) -> str:
    return "\n".join(_texts(content))


def _texts(content: Any) -> list[str]:
    blocks = content if isinstance(content, list) else [{"text": content}]
    return [text for block in blocks if isinstance(text := _object(block).get("text"), str)]


def _image_of(content: Any) -> str | None:
    for block in content if isinstance(content, list) else ():
        match block:
            case {"type": "image", "data": str(data)} | {"source": {"data": str(data)}}:
                return f"data:image/png;base64,{data}"
            case {"image_url": str(uri)} if uri.startswith("data:"):
                return uri
    return None


def _blocks_in(output: Any) -> Any:
    """A result's blocks may have been written into a string, as JSON."""
    if not isinstance(output, str):
        return output
    output = output[timing.end() :] if (timing := _TIMING.match(output)) else output
    return blocks if isinstance(blocks := _json(output), list) else output


def _json(text: Any) -> Any:
    with suppress(TypeError, ValueError, RecursionError):
        return json.loads(text)
    return None


def _time(record: Mapping[str, Any]) -> datetime | None:
    return time_of(record.get("timestamp"))


def _object(value: Any) -> Mapping[str, Any]:
    return value if isinstance(value, Mapping) else {}
