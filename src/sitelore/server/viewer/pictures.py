"""The screenshot that a citation stands for."""

from pathlib import Path
from typing import NamedTuple

from sitelore.evidence import Citation
from sitelore.store.backend import Haystack
from sitelore.store.records import Tally


class Picture(NamedTuple):
    path: Path
    seen: Citation | Tally


def picture_of(haystack: Haystack, seen: Citation | Tally) -> Picture | None:
    path = haystack.screenshot(seen.trajectory, seen.state)
    return Picture(path, seen) if path else None
