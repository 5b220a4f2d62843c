"""The records that a backend holds, and the rules by which every backend must treat them alike."""

import hashlib
import json
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, timedelta
from enum import StrEnum
from pathlib import Path
from typing import Any

import numpy as np
import zstandard
from msgspec import Struct
from msgspec.structs import replace

from sitelore.errors import Damaged, InvalidInput
from sitelore.limits import MAX_RECORD_CHARS, TOO_LARGE
from sitelore.models.images import Screenshot
from sitelore.models.vectors import cosines, stack, unit_length
from sitelore.sites import BROWSERS_OWN, site_key, site_of
from sitelore.trajectory import Outcome, Trajectory

# A window of 4 MB reaches back over the pages that a run repeats.
_COMPRESSION = zstandard.ZstdCompressionParameters.from_level(
    9, window_log=22, search_log=6, write_checksum=True, write_content_size=True
)

# Hundreds of variants of one form can outscore every other page, so only a few hits count for each.
HITS_PER_FAMILY = 3
HITS_PER_ANCHOR = 24
UNITS_PER_GIST = 2
MOMENT_BITS = 14

_LARGEST_FRAME = 1 << 31
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_SAME_MODEL = 0.9  # a cosine: processors round differently, while two models share no axes


def key_of(*parts: str | int | bytes) -> int:
    """A content address: 63 bits, so that every engine can hold it as an integer."""
    digest = hashlib.blake2b(digest_size=8)
    for part in parts:
        digest.update(part if isinstance(part, bytes) else str(part).encode())
        digest.update(b"\0")
    return int.from_bytes(digest.digest()) >> 1


class Unit(Struct, frozen=True, array_like=True, cache_hash=True, gc=False):
    """Something learnt, stored once however often it was seen."""

    key: int
    kind: str
    data: bytes  # the atlas's own encoding
    anchor: int = 0  # units are looked up, and search hits are spread, by this
    family: int = 0  # shared by units that differ only in their values
    title: str = ""  # with `text`, what lexical search matches
    text: str = ""
    gists: tuple[str, ...] = ()  # short descriptions, which dense search matches


class Sighting(Struct, frozen=True, array_like=True, gc=False):
    """Where one run saw a unit. `view` is the key of the unit for the whole page there."""

    unit: int
    host: str
    state: int
    view: int


class Tally(Struct, frozen=True, array_like=True, gc=False):
    """All sightings of a unit on one site. Times are milliseconds since 1970."""

    site: str
    runs: int
    successes: int
    failures: int
    starts: int  # runs that saw it in their first state
    first: int
    last: int
    trajectory: str  # with `state` and `view`: the latest sighting
    state: int
    view: int


class Witness(Struct, frozen=True, gc=False):
    """One of the sightings that a tally counts."""

    site: str
    trajectory: str
    state: int
    outcome: Outcome | None


class Labels(Struct, frozen=True):
    """What can be set on a run after it was added."""

    outcome: Outcome | None = None
    tags: tuple[str, ...] = ()
    site: str | None = None


class Run(Struct, frozen=True):
    """A trajectory without its states."""

    id: str
    digest: str  # of all but the labels and the screenshots
    time: datetime
    goal: str
    states: int
    labels: Labels
    labels_as_added: Labels
    hosts: tuple[str, ...]
    screenshots: dict[int, str]  # by state

    @property
    def web_hosts(self) -> tuple[str, ...]:
        return tuple(host for host in self.hosts if host not in ("", BROWSERS_OWN))

    def sites(self, declared: Mapping[str, str]) -> list[str]:
        """In the order in which it came to them. There is at least one."""
        names = (self.labels.site or site_of(host, declared) for host in self.web_hosts or [""])
        return list(dict.fromkeys(names))


class Note(Struct, frozen=True):
    """A person's note on a screen. It names the page, so it outlives any run and any atlas."""

    id: str
    url: str
    title: str
    text: str
    author: str
    time: datetime


@dataclass(frozen=True)
class Derived:
    """All that the atlas learnt from one run."""

    units: list[Unit]
    sightings: list[Sighting]
    looks: dict[int, bytes] = field(default_factory=dict)  # screenshot vectors, by unit


@dataclass(frozen=True)
class Entry:
    """One run, ready to be written whole."""

    run: Run
    body: bytes
    derived: Derived
    screenshots: list[Screenshot]


class Verdict(StrEnum):
    ADDED = "added"
    UNCHANGED = "unchanged"
    REPLACED = "replaced"
    REFUSED = "refused"


def verdict_on(new: Run, stored: Run | None, replace: bool) -> Verdict:
    """What to do with a run, given the one stored under its id.

    A missing screenshot is no contradiction, so a file moved away from its images is still a
    duplicate. Only `replace` brings in screenshots that the stored run lacks.
    """
    if stored is None:
        return Verdict.ADDED
    is_same = (
        new.digest == stored.digest
        and new.labels in (stored.labels, stored.labels_as_added)
        and all(
            stored.screenshots.get(state, None if replace else name) == name
            for state, name in new.screenshots.items()
        )
    )
    return Verdict.UNCHANGED if is_same else Verdict.REPLACED if replace else Verdict.REFUSED


def digest_of(record: dict[str, Any]) -> str:
    """Ignores key order, and what may differ between copies of one run: labels and image paths."""

    def essence(value: Any) -> Any:
        if isinstance(value, dict):
            return {str(k): essence(v) for k, v in value.items() if k != "screenshot"}
        if isinstance(value, list | tuple):
            return [essence(member) for member in value]
        if isinstance(value, str) and len(value) > 1000:  # hashing is faster than escaping
            return [hashlib.sha256(value.encode(errors="surrogatepass")).hexdigest()]
        return value

    content = {k: v for k, v in record.items() if k not in ("id", *Labels.__struct_fields__)}
    return hashlib.sha256(_to_json(essence(content), sort_keys=True)).hexdigest()


def encode_body(record: dict[str, Any]) -> bytes:
    body = zstandard.ZstdCompressor(compression_params=_COMPRESSION).compress(_to_json(record))
    return bytes(memoryview(body))  # a copy: zstandard's own keeps the room of the whole text


def unpacked(frame: bytes, decompress: Callable[[bytes], bytes] = zstandard.decompress) -> bytes:
    """Raises ZstdError for any damage, even to the header by which the memory is asked for."""
    if not isinstance(frame, bytes) or zstandard.frame_content_size(frame) > _LARGEST_FRAME:
        raise zstandard.ZstdError("not one of our frames")
    return decompress(frame)


def decode_body(trajectory_id: str, body: bytes) -> Trajectory:
    try:
        return Trajectory.from_dict(json.loads(unpacked(body)))
    except (zstandard.ZstdError, ValueError) as error:
        raise Damaged(
            f"trajectory {trajectory_id} is damaged in the store; forget it and add it again"
        ) from error


def _to_json(value: Any, sort_keys: bool = False) -> bytes:
    try:
        text = json.dumps(value, separators=(",", ":"), sort_keys=sort_keys, default=_as_text)
    except (TypeError, ValueError) as error:
        raise InvalidInput(f"the trajectory is not JSON data ({error}); convert it") from None
    if len(text) > MAX_RECORD_CHARS:
        raise InvalidInput(TOO_LARGE)
    return text.encode()


def _as_text(value: Any) -> str:
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, Path):
        return str(value)
    raise TypeError(f"it holds a value of type {type(value).__name__}")


def milliseconds(time: datetime) -> int:
    return (time - _EPOCH) // timedelta(milliseconds=1)


def moment_of(time: int, trajectory_id: str) -> int:
    """A run's time, then a hash of its id: the "latest" must not depend on the order of adding."""
    return (time << MOMENT_BITS) | key_of(trajectory_id) % (1 << MOMENT_BITS)


def site_name(
    host: str, label: str | None, declared: Mapping[str, str], wanted: str | None
) -> str | None:
    """The site of a page on this host in a run so labelled; None unless it is the wanted one."""
    if host == BROWSERS_OWN:
        return None
    name = label or site_of(host, declared)
    if wanted and wanted not in (site_key(name), host, host.removeprefix("www.")):
        return None
    return name


def joined(earlier: Tally, later: Tally) -> Tally:
    """The tally of a site, from those of two of its hosts."""
    return replace(
        later,
        runs=earlier.runs + later.runs,
        successes=earlier.successes + later.successes,
        failures=earlier.failures + later.failures,
        starts=earlier.starts + later.starts,
        first=min(earlier.first, later.first),
    )


def rarity_of(found: int, total: int) -> float:
    return math.log(1 + (total - found + 0.5) / (found + 0.5)) if found else 0.0


def require_embedder(chosen: str | None, name: str) -> None:
    if chosen != name:
        raise InvalidInput(
            f"the store's vectors were made by {chosen}, and cannot be mixed with those of {name}; "
            f"leave the embedder out, or run `sitelore reindex --embedder {name}`"
        )


def require_same_model(name: str, earlier: bytes, probe: bytes) -> None:
    """Given the vectors of one text, as the store has it and as the model now makes it."""
    direction = unit_length(stack([earlier])[0].astype(np.float32))
    if len(earlier) != len(probe) or cosines([probe], direction)[0] <= _SAME_MODEL:
        raise InvalidInput(
            f"{name} is no longer the model that made the store's vectors; bring "
            f"that one back, or run `sitelore reindex --embedder {name}`"
        )
