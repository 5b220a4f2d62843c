"""Counts a unit's sightings, site by site, inside a filter."""

import sqlite3
from collections.abc import Collection

from sitelore.store.embedded.database import IN_LIST, as_list
from sitelore.store.embedded.selection import Selection
from sitelore.store.records import Tally
from sitelore.store.rules import MOMENT_BITS, joined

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


def tally(
    db: sqlite3.Connection, selection: Selection, keys: Collection[int]
) -> dict[int, list[Tally]]:
    inside = [] if selection.is_everything else [as_list(selection.runs)] * 2
    sql = _TALLIES.format(inside=f"AND +s.run {IN_LIST}" if inside else "")
    # Two runs can share a moment, which gives their group two rows.
    groups = {
        row[:3]: row[3:] for row in sorted(db.execute(sql, (as_list(keys), *inside)), key=_age)
    }
    by_site: dict[int, dict[str, Tally]] = {}
    for (key, host, label), row in groups.items():
        if site := selection.site_name(selection.hosts[host], label):
            last, runs, successes, failures, starts, first, trajectory, state, view = row
            span = first >> MOMENT_BITS, last >> MOMENT_BITS
            found = Tally(site, runs, successes, failures, starts, *span, trajectory, state, view)
            sites = by_site.setdefault(key, {})
            sites[site] = joined(sites[site], found) if site in sites else found
    return {key: list(sites.values()) for key, sites in by_site.items()}


def _age(row: sqlite3.Row) -> tuple[int, str]:
    return row[3], row[9]
