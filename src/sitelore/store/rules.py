"""What every backend must work out alike, so that a memory answers the same wherever it is kept."""

import math
from collections.abc import Mapping
from datetime import UTC, datetime, timedelta

import numpy as np
from msgspec.structs import replace

from sitelore.errors import InvalidInput
from sitelore.models.vectors import cosines, stack, unit_length
from sitelore.sites import site_key, site_of
from sitelore.store.records import Tally, key_of

# Hundreds of variants of one form can outscore every other page, so only a few hits count for each.
HITS_PER_FAMILY = 3
HITS_PER_ANCHOR = 24
UNITS_PER_GIST = 2
MOMENT_BITS = 14

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_SAME_MODEL = 0.9  # a cosine: processors round differently, while two models share no axes


def milliseconds(time: datetime) -> int:
    return (time - _EPOCH) // timedelta(milliseconds=1)


def moment_of(time: int, trajectory_id: str) -> int:
    """A run's time, then a hash of its id: the "latest" must not depend on the order of adding."""
    return (time << MOMENT_BITS) | key_of(trajectory_id) % (1 << MOMENT_BITS)


def site_name(
    host: str, label: str | None, declared: Mapping[str, str], wanted: str | None
) -> str | None:
    """The site of a page on this host in a run so labelled; None unless it is the wanted one."""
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
