"""The runs and units that pass a filter, and the count of their sightings."""

import sqlite3
from collections import defaultdict
from collections.abc import Collection, Iterable
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sitelore.filters import EVERYTHING, UNKNOWN_OUTCOME, Filter
from sitelore.store.embedded.database import IN_LIST, as_list, column
from sitelore.store.embedded.rows import GIST_MASK, numbers_in
from sitelore.store.records import MOMENT_BITS, Tally, Witness, joined, milliseconds, site_name

# CROSS JOIN fixes the order of the joins, and + keeps the planner from probing once for each run.
_TALLIES = """
SELECT g.key, g.host, g.site, g.latest, g.runs, g.successes, g.failures, g.starts, g.first,
    r.id, s.state, (SELECT key FROM unit WHERE number = s.view)
FROM (
    SELECT u.key, s.unit, s.host, r.site, count(*) AS runs,
        sum(r.outcome IS 'success') AS successes, sum(r.outcome IS 'failure') AS failures,
        sum(s.state = 0) AS starts, min(s.moment) AS first, max(s.moment) AS latest
    FROM unit u CROSS JOIN sighting s ON s.unit = u.number CROSS JOIN run r ON r.number = s.run
    WHERE u.key IN (SELECT value FROM json_each(?)) {inside}
    GROUP BY u.key, s.host, r.site
) g
CROSS JOIN sighting s ON s.unit = g.unit AND s.moment = g.latest AND s.host = g.host
CROSS JOIN run r ON r.number = s.run AND r.site IS g.site
WHERE 1 {inside}
"""

_WITNESSES = f"""
SELECT u.key, s.run, s.host, r.site, r.id, s.state, r.outcome
FROM unit u CROSS JOIN sighting s ON s.unit = u.number CROSS JOIN run r ON r.number = s.run
WHERE u.key {IN_LIST}
"""


class Selection:
    """Valid for the transaction in which it was made."""

    def __init__(self, db: sqlite3.Connection, where: Filter) -> None:
        self._db = db
        self._where = where
        self.is_everything = where == EVERYTHING

    @cached_property
    def declared(self) -> dict[str, str]:
        return dict(self._db.execute("SELECT host, name FROM declared_site"))

    @cached_property
    def hosts(self) -> dict[int, str]:
        return dict(self._db.execute("SELECT number, name FROM host"))

    @cached_property
    def runs(self) -> list[int]:
        where = self._where
        conditions: list[tuple[str, Any]] = [
            ("? IN (SELECT value FROM json_each(tags))", tag) for tag in where.tags
        ]
        if where.ids is not None:
            conditions.append((f"id {IN_LIST}", as_list(where.ids)))
        if where.outcome:
            conditions.append((f"coalesce(outcome, '{UNKNOWN_OUTCOME}') = ?", where.outcome))
        if where.since:
            conditions.append(("time >= ?", milliseconds(where.since)))
        if where.until:
            conditions.append(("time <= ?", milliseconds(where.until)))
        if where.site:
            conditions.append((f"number {IN_LIST}", as_list(self._runs_on_site())))
        clause = " AND ".join(sql for sql, _ in conditions) or "1"
        sql = f"SELECT number FROM run WHERE {clause} ORDER BY number"
        return column(self._db, sql, *(value for _, value in conditions))

    @cached_property
    def units(self) -> NDArray[np.bool_] | None:
        """A mask by unit number, with one False at its end; None where all pass."""
        if self.is_everything:
            return None
        numbers = self._members("units")
        mask = np.zeros(int(numbers.max(initial=0)) + 2, np.bool_)
        mask[numbers] = True
        return mask

    def has_run(self, number: int) -> bool:
        return self.is_everything or number in self._run_set

    def passing(self, units: Iterable[int]) -> Iterable[int]:
        """Of these unit numbers."""
        mask = self.units
        return units if mask is None else (n for n in units if n < len(mask) and mask[n])

    def may_have_vectors(self, keys: NDArray[np.int64]) -> NDArray[np.bool_] | None:
        """A mask over the keys that is never wrongly False; None where all pass."""
        return None if self.is_everything else self._gists[keys & GIST_MASK]

    def site_name(self, host: str, label: str | None) -> str | None:
        """The site of a page on this host in a run so labelled; None if it is filtered out."""
        return site_name(host, label, self.declared, self._where.site)

    def tallies(self, keys: Collection[int]) -> dict[int, list[Tally]]:
        inside = [] if self.is_everything else [as_list(self.runs)] * 2
        sql = _TALLIES.format(inside=f"AND +s.run {IN_LIST}" if inside else "")
        # Two runs can share a moment, which gives their group two rows.
        groups = {
            row[:3]: row[3:]
            for row in sorted(self._db.execute(sql, (as_list(keys), *inside)), key=_age)
        }
        by_site: dict[int, dict[str, Tally]] = {}
        for (key, host, label), row in groups.items():
            if site := self.site_name(self.hosts[host], label):
                last, runs, successes, failures, starts, first, trajectory, state, view = row
                span = first >> MOMENT_BITS, last >> MOMENT_BITS
                found = Tally(
                    site, runs, successes, failures, starts, *span, trajectory, state, view
                )
                sites = by_site.setdefault(key, {})
                sites[site] = joined(sites[site], found) if site in sites else found
        return {key: list(sites.values()) for key, sites in by_site.items()}

    def witnesses(self, keys: Collection[int]) -> dict[int, list[Witness]]:
        found = defaultdict(list)
        for key, run, host, label, *seen in self._db.execute(_WITNESSES, (as_list(keys),)):
            if self.has_run(run) and (site := self.site_name(self.hosts[host], label)):
                found[key].append(Witness(site, *seen))
        return dict(found)

    @cached_property
    def _run_set(self) -> set[int]:
        return set(self.runs)

    @cached_property
    def _gists(self) -> NDArray[np.bool_]:
        mask = np.zeros(GIST_MASK + 1, np.bool_)
        mask[self._members("gists")] = True
        return mask

    def _members(self, field: str) -> NDArray[np.uint32]:
        sql = f"SELECT {field} FROM run_members WHERE run {IN_LIST}"
        return numbers_in(column(self._db, sql, as_list(self.runs)))

    def _runs_on_site(self) -> list[int]:
        rows = self._db.execute(
            "SELECT value, site, group_concat(number) FROM run, json_each(hosts) GROUP BY 1, 2"
        )
        lists = (numbers for host, label, numbers in rows if self.site_name(host, label))
        return [int(number) for numbers in lists for number in numbers.split(",")]


def _age(row: sqlite3.Row) -> tuple[int, str]:
    return row[3], row[9]
