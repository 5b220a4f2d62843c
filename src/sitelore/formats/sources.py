"""What reading gives: runs with their origins, and problems."""

from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from sitelore.trajectory import Trajectory


class Format(StrEnum):
    LME_V2 = "LongMemEval-V2"
    BROWSERGYM = "BrowserGym"
    WEBARENA = "WebArena"
    BROWSER_USE = "browser-use"
    PLAYWRIGHT_MCP = "Playwright MCP"
    ARIA = "ARIA snapshot"


KNOWN_FORMATS = (
    "sitelore reads LongMemEval-V2 trajectories (JSON), AgentLab and BrowserGym result folders, "
    "WebArena's render_*.html, browser-use histories, Playwright MCP sessions and ARIA snapshots"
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
