"""Fills stores, and reads all that they hold."""

from collections.abc import Iterable
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import pytest

from sitelore.atlas.facts import WORDED
from sitelore.filters import EVERYTHING, Filter
from sitelore.memory.engine import Engine
from sitelore.memory.ingest import Arrival, prepare
from sitelore.models.text import terms
from sitelore.store.records import Entry, Verdict
from sitelore.trajectory import Trajectory

ON_A_CLUSTER = [pytest.mark.heavy, pytest.mark.xdist_group("opensearch")]
NOW = datetime(2026, 3, 1, tzinfo=UTC)


def entry(record: dict[str, Any]) -> Entry:
    return prepare(Arrival.of(Trajectory.from_dict(record), Path(), NOW))[0]


def put(engine: Engine, records: Iterable[dict[str, Any]], replace: bool = False) -> list[Verdict]:
    return engine.backend.put([entry(record) for record in records], replace)


def ids(engine: Engine, where: Filter = EVERYTHING) -> list[str]:
    return [run.id for run in engine.runs(where)]


def finds(engine: Engine, word: str, where: Filter = EVERYTHING) -> bool:
    with engine.backend.read(where) as haystack:
        return bool(haystack.match_words(dict.fromkeys(terms(word), 1.0), 10, WORDED))


def atlas(engine: Engine, where: Filter = EVERYTHING) -> dict[int, Any]:
    """Every unit with its tallies, by key."""
    with engine.backend.read(where) as haystack:
        kinds = [name.split()[0] for name in haystack.counts() if name.endswith(" anchors")]
        units = {unit.key: unit for kind in kinds for unit in haystack.every(kind)}
        tallies = haystack.tallies(units)
    return {key: (unit, sorted(tallies[key], key=lambda t: t.site)) for key, unit in units.items()}


def counts(engine: Engine) -> dict[str, int]:
    """Store-wide, so they show what is left behind as well."""
    with engine.backend.read(EVERYTHING) as haystack:
        return haystack.counts() | {"bytes": 0, "waiting": haystack.lag()}
