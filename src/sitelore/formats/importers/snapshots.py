"""Reads a file that holds one page, as a run of one state."""

import re
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

from sitelore.errors import InvalidInput
from sitelore.formats.importers import (
    NO_GOAL,
    Imported,
    assemble,
    with_fingerprint,
    without_colours,
)
from sitelore.formats.importers.browser_tools import Browsing, nearby, read_reply
from sitelore.formats.redaction.passwords import typed_passwords
from sitelore.page import agent_browser, aria, devtools, stagehand
from sitelore.page.read import read_page
from sitelore.trajectory import State

_NO_ADDRESS = "it has no address, so its site is unknown; name one with `sitelore label --site`"
_PARTIAL = "it shows only part of its page, and is marked so"

_REPORT = re.compile(r"\s*+# (?:Instructions|Test info|Error details|Page snapshot)\s")
_HEADING = re.compile(
    r"^# (Test info|Error details|Page snapshot|Test source)[ \t]*$", re.MULTILINE
)
_FENCE = re.compile(r"^```(\w*+)[ \t]*+\n((?:(?!```).*+\n?)*+)(?:```)?", re.MULTILINE)
_TEST_NAME = re.compile(r"^- Name: (?:\S++ >> )?(.+)", re.MULTILINE)


def is_aria(opening: str) -> bool:
    """Bare, or in a reply of Playwright MCP."""
    is_reply = opening.lstrip().startswith("### ") and bool(read_reply(opening).url)
    return is_reply or aria.recognises(opening)


def is_devtools(opening: str) -> bool:
    """Bare, or in a reply of Chrome DevTools MCP."""
    is_json = opening.lstrip().startswith(("{", "["))
    return not is_json and devtools.recognises(read_reply(opening).snapshot or opening)


def is_stagehand_result(record: Any) -> bool:
    text = record.get("pageText") if isinstance(record, Mapping) else None
    return isinstance(text, str) and stagehand.recognises(text)


def is_agent_browser_result(record: Any) -> bool:
    match record:
        case {"success": _, "data": {"snapshot": str()}}:
            return True
    return False


def is_error_context(opening: str) -> bool:
    return bool(_REPORT.match(opening) and _HEADING.search(opening))


def read_snapshot(text: str, path: Path) -> Imported:
    text = without_colours(text)
    is_reply = text.lstrip().startswith("### ")
    trimmed = "\n".join(line.rstrip() for line in text.split("\n"))
    reply = read_reply(trimmed, find_file=partial(nearby, path.parent))
    if not is_reply and not devtools.recognises(reply.snapshot or ""):
        url = reply.url or devtools.address(text) or agent_browser.address(text)
        return _one_page(State(text, url), path)
    if not (state := Browsing().add("browser_snapshot", {}, reply)):
        raise InvalidInput(
            "the reply's snapshot is missing; put the .yml file that it names beside it"
        )
    return _one_page(state, path)


def read_result(record: Mapping[str, Any], path: Path) -> Imported:
    """The JSON in which Stagehand or agent-browser gives a page."""
    if is_stagehand_result(record):
        return _one_page(State(record["pageText"]), path)
    origin = record["data"].get("origin")
    return _one_page(
        State(record["data"]["snapshot"], origin if isinstance(origin, str) else ""), path
    )


def read_error_context(text: str, path: Path) -> Imported:
    """What Playwright's test runner writes for a failed test. Its source is not kept."""
    _, *parts = _HEADING.split(text)
    sections = dict(zip(parts[::2], parts[1::2], strict=True))
    details = _FENCE.findall(sections.get("Error details", ""))
    fences = [*details, *_FENCE.findall(sections.get("Page snapshot", ""))]
    pages = [body.rstrip() for language, body in fences if language == "yaml"]
    if not pages:
        raise InvalidInput("the test failed with no page open; it has nothing to add")
    error = "\n\n".join(body.strip() for language, body in details if not language)
    name = _TEST_NAME.search(sections.get("Test info", ""))
    state = State(pages[-1], error=error or None)
    typed = typed_passwords([state, State(action=sections.get("Test source", ""))])
    secrets = tuple(value for _, value in typed)
    goal = name[1].strip() if name else ""
    run = assemble(_name(path), [state], goal=goal, outcome="failure")
    gaps = (_NO_ADDRESS,) if goal else (_NO_ADDRESS, NO_GOAL)
    return Imported(with_fingerprint(run, secrets), secrets, gaps)


def _one_page(state: State, path: Path) -> Imported:
    run = assemble(_name(path), [state])
    page = read_page(run.states[0].text)
    if not page.sections and not page.title:
        raise InvalidInput("the snapshot shows an empty page; it has nothing to add")
    gaps = [_NO_ADDRESS] * (not state.url) + [_PARTIAL] * page.is_partial
    return Imported(with_fingerprint(run), gaps=tuple(gaps))


def _name(path: Path) -> str:
    return "snapshot" if path.name == "-" else path.name.partition(".")[0]
