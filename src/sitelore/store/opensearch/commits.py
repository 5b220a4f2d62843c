"""Adds, changes and removes runs, and sweeps away what no run names any more.

Each commit is conditional on the version that it replaces.

A delete only marks a document. Its bytes go when its segment is merged, and not while a replica
might need to replay it: that is, until the shard's retention leases have moved past the delete,
which they do every 30 seconds.
"""

import logging
import time
import uuid
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import partial
from typing import Any

from msgspec.structs import replace
from msgspec.structs import replace as changed

from sitelore.errors import StoreError
from sitelore.models.images import Screenshot
from sitelore.store.opensearch.connection import Json
from sitelore.store.opensearch.documents import (
    Commit,
    Debt,
    document_id,
    encode_unit,
    gist_write,
    gists_of,
    unit_document,
)
from sitelore.store.opensearch.index import (
    Index,
    Outcome,
    Write,
    batches,
    columns,
    one_of,
    pages,
    unpacked,
    value,
)
from sitelore.store.opensearch.nearest import signs
from sitelore.store.opensearch.parts import Parts, Turn
from sitelore.store.opensearch.selection import named
from sitelore.store.records import Derived, Entry, Labels, Run, Unit, Verdict, verdict_on

_REWRITE_BATCH = 50  # runs, with their bodies

_BATCH = 1000

log = logging.getLogger(__name__)

_PATIENCE_SECONDS = 120
_MERGE_SECONDS = 24 * 3600
_POLL_SECONDS = 1


class Insertion:
    """One `put`. Its turn may be repeated, so it remembers which commits are its own."""

    def __init__(self, parts: Parts, entries: Sequence[Entry], replace: bool) -> None:
        self._parts = parts
        self._entries = entries
        self._replace = replace
        self._lives = [uuid.uuid4().hex for _ in entries]
        self._began = time.time_ns()
        self._displaced = Debt()
        self.verdicts = [Verdict.ADDED] * len(entries)
        self.left_debts = False

    def carry_out(self, turn: Turn) -> None:
        if self._displaced:  # in a turn that lapsed, whose debt may have been settled too soon
            self._parts.ledger.owe(uuid.uuid4().hex, self._displaced)
        waiting = list(range(len(self._entries)))
        while waiting:
            # Entries that share an id go one after another.
            first = {self._entries[n].run.id: n for n in reversed(waiting)}
            settled = self._try(turn, sorted(first.values()))
            waiting = [n for n in waiting if n not in settled]

    def _try(self, turn: Turn, numbers: list[int]) -> set[int]:
        """Returns the entries that no other writer got in the way of."""
        stored = self._parts.commits(self._entries[n].run.id for n in numbers)
        planned = {n: self._plan(n, stored.get(self._entries[n].run.id)) for n in numbers}
        commits = {n: commit for n, commit in planned.items() if commit}
        if len(commits) < len(numbers):  # whoever committed the others may not have refreshed yet
            self._parts.runs.refresh()
        entries = [self._entries[n] for n in commits]
        displaced = _debt_of(
            old for new in commits.values() if (old := stored.get(new.run.id, new)).life != new.life
        )
        self._displaced |= displaced
        stock = _Stock(self._parts, [e.derived for e in entries], distrust=turn.is_repeat)
        screenshots = [screenshot for entry in entries for screenshot in entry.screenshots]
        outcomes = stock.commit(turn, commits.values(), screenshots, displaced)
        lost = {n for n, outcome in zip(commits, outcomes, strict=True) if outcome != Outcome.DONE}
        self.left_debts |= bool(displaced or lost)
        return set(numbers) - lost

    def _plan(self, number: int, stored: Commit | None) -> Commit | None:
        entry, life = self._entries[number], self._lives[number]
        if stored and stored.life == life:  # we never heard that it had reached every replica
            return stored
        self.verdicts[number] = verdict_on(entry.run, stored.run if stored else None, self._replace)
        if self.verdicts[number] in (Verdict.UNCHANGED, Verdict.REFUSED):
            return None
        learnt = entry.derived.sightings, set(gists_of(entry.derived))
        version = stored.version if stored else None
        return Commit(entry.run, life, self._began + number, entry.body, *learnt, version)


def rederive(parts: Parts, derived: Sequence[tuple[Run, Derived]], turn: Turn) -> None:
    while derived:
        stored = parts.commits(run.id for run, _ in derived)
        derived = [
            (r, d) for r, d in derived if r.id in stored and stored[r.id].run.digest == r.digest
        ]
        commits, displaced = [], Debt()
        for run, learnt in derived:
            old = stored[run.id]
            new = changed(old, sightings=learnt.sightings, gists=set(gists_of(learnt)))
            if new != old:
                commits.append(new)
                displaced |= Debt(old.units - new.units, old.gists - new.gists)
        stock = _Stock(parts, [learnt for _, learnt in derived], distrust=True)
        lost = _lost(commits, stock.commit(turn, commits, [], displaced))
        derived = [(run, learnt) for run, learnt in derived if run.id in lost]


def relabel(parts: Parts, ids: Collection[str], change: Callable[[Labels], Labels]) -> None:
    for batch in batches(ids, _REWRITE_BATCH):
        while batch:
            commits = [
                changed(old, run=changed(old.run, labels=change(old.run.labels)))
                for old in parts.commits(batch).values()
            ]
            batch = _lost(commits, parts.runs.write(map(Commit.write, commits)))


def remove(parts: Parts, ids: Collection[str]) -> None:
    debt = Debt()  # outlives a turn that lapses, whose debt may have been settled too soon

    def delete(turn: Turn) -> None:
        nonlocal debt
        waiting = ids
        while waiting:
            commits = list(parts.commits(waiting, with_bodies=False).values())
            debt |= _debt_of(commits)
            parts.ledger.owe(uuid.uuid4().hex, debt)
            turn.confirm()
            deletes = (Write("delete", document_id(c.run.id), version=c.version) for c in commits)
            waiting = _lost(commits, parts.runs.write(deletes))
        parts.runs.refresh()  # another's delete, or our own whose reply was lost, may not have

    parts.turns.write(delete)


class _Stock:
    """The shared things that some commits need, less those that are known to be there.

    That a document exists proves little: its writer may not have replicated it yet. That a
    committed run names it is proof, unless there is reason to distrust the store.
    """

    def __init__(self, parts: Parts, derived: Sequence[Derived], distrust: bool) -> None:
        self._parts = parts
        units = {unit.key: unit for each in derived for unit in each.units}
        gists = {key: gist for each in derived for key, gist in gists_of(each).items()}
        held_units = named(parts.runs.search, "units", units)
        held_gists = named(parts.runs.search, "gists", gists)
        if distrust:
            held_units = self._intact([units[key] for key in held_units])
            held_gists = set(map(int, parts.gists.get(held_gists, _source=False)))
        self._units = [unit for key, unit in units.items() if key not in held_units]
        self._gists = {key: gist for key, gist in gists.items() if key not in held_gists}
        self._looks = {key: look for each in derived for key, look in each.looks.items()}

    def commit(
        self, turn: Turn, commits: Iterable[Commit], images: list[Screenshot], displaced: Debt
    ) -> list[Outcome]:
        """Records the debt, writes the stock and then the commits. Unless those all go through and
        displace nothing, the debt stays for a sweep."""
        parts, key = self._parts, uuid.uuid4().hex
        screenshots = {screenshot.name: screenshot for screenshot in images}
        debt = displaced | Debt({u.key for u in self._units}, set(self._gists), set(screenshots))
        if debt:
            parts.ledger.owe(key, debt)
        parts.screenshots.put_all(screenshots.values())
        now = time.time_ns()
        parts.units.write(self._unit_write(unit, now + n) for n, unit in enumerate(self._units))
        self._write_gists()
        turn.confirm()
        outcomes = parts.runs.write(map(Commit.write, commits))
        if debt and not displaced and set(outcomes) <= {Outcome.DONE}:
            parts.ledger.settle([key])
        return outcomes

    def _unit_write(self, unit: Unit, learnt: int) -> Write:
        document = unit_document(unit, learnt)
        if look := self._looks.get(unit.key):
            document |= self._parts.looks.fields(look) | {"signs": signs(look)}
        return Write("index", unit.key, document)

    def _write_gists(self) -> None:
        writes = [gist_write(key, gist) for key, gist in self._gists.items()]
        while writes:
            outcomes = zip(writes, self._parts.gists.write(writes), strict=True)
            writes = [write for write, outcome in outcomes if outcome is not Outcome.DONE]

    def _intact(self, units: list[Unit]) -> set[int]:
        found = self._parts.units.get((unit.key for unit in units), _source_includes="body")
        bodies = {int(key): each["_source"].get("body", "") for key, each in found.items()}
        return {u.key for u in units if unpacked(bodies.get(u.key, "")) == encode_unit(u)}


def _debt_of(commits: Iterable[Commit]) -> Debt:
    debt = Debt()
    for commit in commits:
        debt.units.update(commit.units)
        debt.gists.update(commit.gists)
        debt.screenshots.update(commit.run.screenshots.values())
        debt.lives.add(commit.life)
    return debt


def _lost(commits: Sequence[Commit], outcomes: Sequence[Outcome]) -> list[str]:
    """The runs that had changed since they were read."""
    return [c.run.id for c, done in zip(commits, outcomes, strict=True) if done is Outcome.CONFLICT]


def sweep(parts: Parts) -> None:
    """Settles every debt: ours, and those of writers that failed or died."""
    if any(parts.ledger.debts()):
        parts.turns.sweep(partial(_settle_debts, parts))


def look_for_strays(parts: Parts) -> None:
    """Goes through the whole store, and records as debts whatever no run seems to name."""
    everything = {
        "units": _keys(parts.units, "key"),
        "gists": _keys(parts.gists, "key"),
        "lives": _keys(parts.memos, "life"),
        "screenshots": map(set, batches(parts.screenshots.names(), _BATCH)),
    }
    for kind, found in everything.items():
        for keys in found:
            if strays := _unnamed(parts, Debt(**{kind: keys})):
                parts.ledger.owe(uuid.uuid4().hex, strays)


def _settle_debts(parts: Parts, turn: Turn) -> None:
    for index in (parts.runs, parts.memos):
        index.refresh()
    for key, debt in parts.ledger.debts():
        if unnamed := _unnamed(parts, debt):
            # Before any delete, so that a reader can tell when one has cut through its snapshot.
            parts.ledger.change_settings(lambda held: replace(held, sweeps=held.sweeps + 1))
            _delete(parts, unnamed, turn)
        turn.confirm()
        parts.ledger.settle([key])


def _unnamed(parts: Parts, debt: Debt) -> Debt:
    search = parts.runs.search
    return Debt(
        debt.units - named(search, "units", debt.units),
        debt.gists - named(search, "gists", debt.gists),
        debt.screenshots - named(search, "screenshots", debt.screenshots),
        debt.lives - named(search, "life", debt.lives),
    )


def _delete(parts: Parts, unnamed: Debt, turn: Turn) -> None:
    memos = pages(parts.memos.search, {"query": one_of("life", unnamed.lives)} | columns("key"))
    for index, keys in (
        (parts.units, unnamed.units),
        (parts.gists, unnamed.gists),
        (parts.memos, {value(hit, "key") for hits in memos for hit in hits}),
    ):
        for batch in batches(keys, _BATCH):
            turn.confirm()
            index.delete(batch)
    for names in batches(unnamed.screenshots, _BATCH // 10):
        turn.confirm()
        parts.screenshots.remove(names)


def _keys(index: Index, field: str) -> Iterator[set[Any]]:
    index.refresh()
    return ({value(hit, field) for hit in hits} for hits in pages(index.search, columns(field)))


def expunge(parts: Parts) -> None:
    """Does nothing unless some sweep's bytes are still there."""
    settings = parts.ledger.settings()
    if settings.expunged >= settings.sweeps or not parts.address.expunges:
        return
    log.info("Waiting for the cluster to let go of the deleted bytes, which takes half a minute.")
    indexes = "/" + ",".join(index.name for index in parts.indexes)
    request = parts.connection.request

    def shards() -> Iterator[tuple[tuple[str, str], Json]]:
        reply = request("GET", f"{indexes}/_stats/docs", level="shards")
        for name, index in reply["indices"].items():
            for number, copies in index["shards"].items():
                yield from (((name, number), copy) for copy in copies)

    deleted_by = {at: s["seq_no"]["max_seq_no"] for at, s in shards() if s["routing"]["primary"]}
    _wait(
        lambda: all(
            lease["retaining_seq_no"] > deleted_by.get(at, -1)
            for at, shard in shards()
            for lease in shard["retention_leases"]["leases"]
        )
    )
    request("POST", f"{indexes}/_flush", force=True)
    request(
        "POST", f"{indexes}/_forcemerge", only_expunge_deletes=True, request_timeout=_MERGE_SECONDS
    )
    # The old segments' files stay until no reader and no commit point refers to them.
    request("POST", f"{indexes}/_refresh")
    request("POST", f"{indexes}/_flush", force=True)
    parts.ledger.change_settings(lambda s: replace(s, expunged=max(s.expunged, settings.sweeps)))


def _wait(is_done: Callable[[], bool]) -> None:
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while not is_done():
        if time.monotonic() > deadline:
            raise StoreError(
                "the runs are gone, but the cluster keeps their bytes for a replica that is away; "
                "run `sitelore check` once the cluster is green"
            )
        time.sleep(_POLL_SECONDS)
