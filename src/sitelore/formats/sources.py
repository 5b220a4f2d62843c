"""What reading gives: runs with their origins and their screenshots, and problems."""

import base64
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from enum import StrEnum
from pathlib import Path
from typing import Any

from sitelore.limits import MAX_SCREENSHOT_BYTES
from sitelore.trajectory import Trajectory

SAMPLE = Path(__file__).parent.parent / "sample"

_MEDIA_TYPES = {b"\x89PNG": "png", b"\xff\xd8\xff": "jpeg", b"RIFF": "webp", b"GIF8": "gif"}


class Format(StrEnum):
    LME_V2 = "LongMemEval-V2"
    BROWSERGYM = "BrowserGym"
    WEBARENA = "WebArena"
    BROWSER_USE = "browser-use"
    PLAYWRIGHT_MCP = "Playwright MCP"
    ARIA = "ARIA snapshot"
    PLAYWRIGHT_TRACE = "Playwright trace"
    ERROR_CONTEXT = "Playwright error context"
    CLAUDE_CODE = "Claude Code"
    CODEX = "Codex"
    DEVTOOLS = "Chrome DevTools MCP"
    CHROME_RECORDER = "Chrome Recorder"
    STAGEHAND = "Stagehand"
    AGENT_BROWSER = "agent-browser"


KNOWN_FORMATS = (
    "sitelore reads LongMemEval-V2 trajectories (JSON), AgentLab and BrowserGym result folders, "
    "WebArena's render_*.html, browser-use histories, Claude Code and Codex transcripts, "
    "Playwright traces and MCP sessions, Chrome Recorder files, and snapshots of single pages"
)


@dataclass(frozen=True)
class Problem:
    """Why a record was not added. `place` is a folder, a file or `file:line`."""

    place: str
    cause: str

    def __str__(self) -> str:
        return f"{self.place}: {self.cause}"


@dataclass(frozen=True)
class Source:
    """A trajectory, where it was read, and the folder that its screenshot paths start from.

    With no folder, no path in it is opened. `gaps` say what its trace did not hold.
    """

    trajectory: Trajectory
    place: str
    folder: Path | None
    format: Format = Format.LME_V2
    gaps: tuple[str, ...] = ()


def is_inline(screenshot: str | Path | None) -> bool:
    return isinstance(screenshot, str) and screenshot[:5].lower() == "data:"


def data_uri(content: bytes) -> str | None:
    """None if the content does not open as an image does, so that no other file is sent on."""
    kind = next((kind for start, kind in _MEDIA_TYPES.items() if content.startswith(start)), None)
    return kind and f"data:image/{kind};base64,{base64.b64encode(content).decode()}"


def find_screenshot(written: str | Path, folder: Path | None) -> Path | bytes | None:
    """The content of an inline screenshot, or else its file. With no folder, no path is tried.

    A relative path starts from the folder, or else from its `screenshots` subfolder.
    """
    if is_inline(written):
        return _decode(str(written))
    if folder is None:
        return None
    spellings = dict.fromkeys((str(written), str(written).replace("\\", "/")))
    for path in (base / name for name in spellings for base in (folder, folder / "screenshots")):
        try:
            if path.is_file():
                return path
        except (OSError, ValueError):  # no path at all
            return None
    return None


def with_screenshots(trajectory: Trajectory, changed: Mapping[int, str | None]) -> Trajectory:
    """The trajectory with other screenshots for these states."""
    states = (
        replace(state, screenshot=changed[index]) if index in changed else state
        for index, state in enumerate(trajectory.states)
    )
    return replace(trajectory, states=tuple(states))


def without_inline_screenshots(trajectory: Trajectory) -> Trajectory:
    inline = (i for i, state in enumerate(trajectory.states) if is_inline(state.screenshot))
    return with_screenshots(trajectory, dict.fromkeys(inline))


def portable_record(trajectory: Trajectory, folder: Path | None) -> dict[str, Any]:
    """The run's record with its screenshot files inline. One that cannot be read stays a path."""
    inlined = {}
    for index, state in enumerate(trajectory.states):
        if state.screenshot and not is_inline(state.screenshot):
            path = find_screenshot(state.screenshot, folder)
            if isinstance(path, Path) and (uri := _read_as_uri(path)):
                inlined[index] = uri
    return with_screenshots(trajectory, inlined).to_dict()


def _read_as_uri(path: Path) -> str | None:
    with suppress(OSError):
        if path.stat().st_size <= MAX_SCREENSHOT_BYTES:
            return data_uri(path.read_bytes())
    return None


def _decode(uri: str) -> bytes | None:
    header, _, encoded = uri.partition(",")
    if header.lower().endswith(";base64") and len(encoded) * 3 // 4 <= MAX_SCREENSHOT_BYTES:
        with suppress(ValueError):
            return base64.b64decode(encoded + "==")  # some writers leave out the padding
    return None
