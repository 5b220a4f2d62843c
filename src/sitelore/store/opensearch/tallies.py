"""Counts a unit's sightings, site by site, inside a filter.

An aggregation over the runs' visits gives the counts, and the moment of the latest. The runs of
those moments are then read, for the state and the page of each sighting.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator
from typing import NamedTuple

from sitelore.store.opensearch.connection import Json
from sitelore.store.opensearch.documents import decode_run, decode_sightings
from sitelore.store.opensearch.index import all_of, batches, columns, one_of, scan, value
from sitelore.store.opensearch.selection import Selection
from sitelore.store.records import (
    Run,
    Sighting,
    Tally,
    Witness,
    joined,
    key_of,
    milliseconds,
    moment_of,
    site_name,
)

_BATCH = 500  # units; a reply may hold 65,535 buckets
_MOST_SITES = 65_535
_MOST_TERMS = 65_536
_FIGURES = {
    "successes": {"sum": {"field": "visits.succeeded"}},
    "failures": {"sum": {"field": "visits.failed"}},
    "first": {"min": {"field": "visits.time"}},
    "latest": {"max": {"field": "visits.moment"}},
}

# Visits are grouped by their site's key, or by their host's where a user has named its site.
_Group = tuple[str, int]


class _Count(NamedTuple):
    unit: int
    group: _Group
    runs: int
    successes: int
    failures: int
    starts: int
    first: int
    latest: float


class _Latest(NamedTuple):
    moment: int
    run: Run
    sightings: dict[int, list[Sighting]]  # by unit


class Tallies:
    def __init__(self, selection: Selection) -> None:
        self._selection = selection
        self._known: dict[int, list[Tally]] = {}
        self._latest: dict[float, list[_Latest]] = {}

    def of(self, keys: Collection[int]) -> dict[int, list[Tally]]:
        for batch in batches(sorted(set(keys) - self._known.keys()), _BATCH):
            counts = list(self._counts(batch))
            self._read_latest({count.latest for count in counts})
            by_site: dict[tuple[int, str], Tally] = {}
            for _, unit, tally in sorted(self._tallies(counts), key=lambda found: found[0]):
                earlier = by_site.pop((unit, tally.site), None)
                by_site[unit, tally.site] = joined(earlier, tally) if earlier else tally
            self._known.update((key, []) for key in batch)
            for (unit, _), tally in by_site.items():
                self._known[unit].append(tally)
        return {key: list(self._known[key]) for key in keys if self._known[key]}

    def witnesses(self, keys: Collection[int]) -> dict[int, list[Witness]]:
        selection, found = self._selection, defaultdict(list)
        declared, wanted = selection.declared(), selection.where.site
        for batch in map(set, batches(set(keys), _MOST_TERMS)):
            for run, sightings in self._runs(one_of("units", batch)):
                for seen in (seen for seen in sightings if seen.unit in batch):
                    if site := site_name(seen.host, run.labels.site, declared, wanted):
                        witness = Witness(site, run.id, seen.state, run.labels.outcome)
                        found[seen.unit].append(witness)
        return dict(found)

    def _runs(self, query: Json) -> Iterator[tuple[Run, list[Sighting]]]:
        body = {"query": all_of(self._selection.runs, query), "sort": ["id"]}
        for hit in scan(self._selection.search_runs, body | columns("summary", "sightings")):
            yield decode_run(value(hit, "summary")), decode_sightings(value(hit, "sightings"))

    def _counts(self, keys: list[int]) -> Iterator[_Count]:
        selection = self._selection
        renamed = one_of("visits.unlabelled_host", [key_of(host) for host in selection.declared()])
        groupings = {
            "site": all_of(selection.visits, without=[renamed]),
            "unlabelled_host": all_of(selection.visits, renamed),
        }
        aggs = {
            field: {
                "filter": query,
                "aggs": {
                    "seen": _by_unit("visits.units", keys, field, _FIGURES),
                    "started": _by_unit("visits.first_units", keys, field, {}),
                },
            }
            for field, query in groupings.items()
        }
        reply = selection.search_runs(
            {
                "query": all_of(selection.runs, one_of("units", keys)),
                "size": 0,
                "aggs": {"visits": {"nested": {"path": "visits"}, "aggs": aggs}},
            }
        )
        for field in groupings:
            found = reply["aggregations"]["visits"][field]
            starts = {at: bucket["doc_count"] for at, bucket in _buckets(found["started"])}
            for (unit, group), bucket in _buckets(found["seen"]):
                successes, failures, first, latest = (bucket[name]["value"] for name in _FIGURES)
                runs = bucket["doc_count"], int(successes), int(failures)
                started = starts.get((unit, group), 0)
                yield _Count(unit, (field, group), *runs, started, int(first), latest)

    def _read_latest(self, moments: set[float]) -> None:
        if not (new := sorted(moments - self._latest.keys())):
            return
        found: dict[float, list[_Latest]] = {moment: [] for moment in new}
        for run, sightings in self._runs({"terms": {"moment": new}}):
            by_unit = defaultdict(list)
            for seen in sightings:
                by_unit[seen.unit].append(seen)
            self._selection.units.admit(by_unit)
            moment = moment_of(milliseconds(run.time), run.id)
            found[float(moment)].append(_Latest(moment, run, by_unit))
        for rounded, runs in found.items():
            self._latest[rounded] = sorted(runs, key=lambda w: (w.moment, w.run.id))[::-1]

    def _tallies(self, counts: list[_Count]) -> Iterator[tuple[tuple[int, str], int, Tally]]:
        """Each with its age and its unit."""
        for count in counts:
            for last, seen, site in self._sightings(count):
                figures = count.runs, count.successes, count.failures, count.starts, count.first
                latest = milliseconds(last.run.time), last.run.id, seen.state, seen.view
                yield (last.moment, last.run.id), count.unit, Tally(site, *figures, *latest)
                break

    def _sightings(self, count: _Count) -> Iterator[tuple[_Latest, Sighting, str]]:
        """The group's sightings at its last moment, latest first, with the name of their site."""
        declared, wanted = self._selection.declared(), self._selection.where.site
        for last in self._latest[count.latest]:
            label = last.run.labels.site
            for seen in last.sightings.get(count.unit, ()):
                if site := site_name(seen.host, label, declared, wanted):
                    is_renamed = seen.host in declared and not label
                    field, name = ("unlabelled_host", seen.host) if is_renamed else ("site", site)
                    if (field, key_of(name)) == count.group:
                        yield last, seen, site


def _by_unit(field: str, keys: list[int], grouping: str, figures: Json) -> Json:
    groups = {"terms": {"field": f"visits.{grouping}", "size": _MOST_SITES}, "aggs": figures}
    return {
        "terms": {"field": field, "include": keys, "size": len(keys)},
        "aggs": {"groups": groups},
    }


def _buckets(by_unit: Json) -> Iterator[tuple[tuple[int, int], Json]]:
    for unit in by_unit["buckets"]:
        yield from (((unit["key"], group["key"]), group) for group in unit["groups"]["buckets"])
