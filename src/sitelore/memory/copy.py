"""Copies a memory from one store to another, and reads it back to verify it.

The target is the only record of progress: what it holds already is verified and not sent again.
The atlas is derived anew, so the source's may be of an older sitelore, or damaged.
"""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

from msgspec.structs import replace as changed

from sitelore.atlas.learn import learn
from sitelore.errors import Damaged
from sitelore.filters import EVERYTHING, Filter
from sitelore.memory.engine import Engine
from sitelore.memory.service import Track, not_found
from sitelore.methods.method import Progress, unwatched
from sitelore.models.images import read_screenshot
from sitelore.store.backend import Backend
from sitelore.store.records import Entry, Labels, Note, Run, decode_body, digest_of
from sitelore.store.screenshots import is_name_of

T = TypeVar("T")

_BATCH_RUNS = 64
_BATCH_BYTES = 32_000_000
_BATCH_VECTORS = 2000
_OVERWRITE = "give --replace to overwrite it"


@dataclass
class CopyReport:
    copied: int = 0
    already_there: int = 0
    problems: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class _Parcel:
    """All that a store holds of one run, but for its atlas."""

    run: Run
    body: bytes
    screenshots: dict[int, Path]  # by state; only those that are intact
    memos: dict[str, bytes]

    @property
    def size(self) -> int:
        return len(self.body) + sum(path.stat().st_size for path in self.screenshots.values())


def runs_to_copy(source: Backend, where: Filter) -> list[Run]:
    with source.read(Filter(ids=where.ids or frozenset())) as haystack:
        if unknown := set(where.ids or ()) - {run.id for run in haystack.runs()}:
            raise not_found(sorted(unknown))
    with source.read(where) as haystack:
        return list(haystack.runs())


def copy(
    source: Backend,
    target: Engine,
    runs: list[Run],
    *,
    replace: bool = False,
    track: Track = iter,
    progress: Progress = unwatched,
) -> CopyReport:
    copier = _Copier(source, target.backend, replace)
    copier.copy_names_and_notes()
    for batch in _batches(_parcel(source, run.id) for run in track(runs)):
        copier.copy_runs(batch)
    _copy_vectors(source, target.backend)
    target.vectors.catch_up(progress)
    return copier.report


class _Copier:
    def __init__(self, source: Backend, target: Backend, replace: bool) -> None:
        self._source = source
        self._target = target
        self._replace = replace
        self.report = CopyReport()

    def copy_names_and_notes(self) -> None:
        (names, notes), (held_names, held_notes) = map(_writings, (self._source, self._target))
        self._target.declare_sites(self._to_send(names, held_names))
        for note in self._to_send(notes, held_notes).values():
            self._target.put_note(note)
        held_names, held_notes = _writings(self._target)
        others = [
            *(f"the site name of {host}" for host in names if held_names.get(host) != names[host]),
            *(f"note {key}" for key in notes if held_notes.get(key) != notes[key]),
        ]
        self.report.problems += [f"{each} differs in the target; {_OVERWRITE}" for each in others]

    def copy_runs(self, parcels: list[_Parcel]) -> None:
        with self._target.read(Filter.of(parcel.run.id for parcel in parcels)) as haystack:
            held = {run.id: run for run in haystack.runs()}
        wanted = self._to_send({parcel.run.id: parcel.run for parcel in parcels}, held)
        entries, sound = [], []
        for parcel in parcels:
            try:
                if parcel.run.id in wanted:
                    entries.append(_entry(parcel))
                sound.append(parcel)
            except Damaged:
                self.report.problems.append(f"run {parcel.run.id} is damaged in the source")
        self._send(entries, held)
        for parcel in sound:
            if fault := self._complete_and_verify(parcel):
                self.report.problems.append(f"run {parcel.run.id} {fault}")
            elif parcel.run.id in wanted:
                self.report.copied += 1
            else:
                self.report.already_there += 1

    def _to_send(self, ours: Mapping[str, T], theirs: Mapping[str, T]) -> dict[str, T]:
        return {
            key: value
            for key, value in ours.items()
            if key not in theirs or (self._replace and theirs[key] != value)
        }

    def _send(self, entries: list[Entry], held: Mapping[str, Run]) -> None:
        """`put` takes a run with the same content for a duplicate, whatever its time."""
        to_put, in_the_way = [], []
        for entry in entries:
            run, old = entry.run, held.get(entry.run.id)
            if old and changed(old, labels=run.labels) == run:
                self._relabel(run.id, run.labels)
                continue
            if old and old.digest == run.digest:
                in_the_way.append(run.id)
            to_put.append(entry)
        if in_the_way:
            self._target.forget(Filter.of(in_the_way))
        if to_put:
            self._target.put(to_put, self._replace)

    def _relabel(self, trajectory_id: str, labels: Labels) -> None:
        self._target.relabel([trajectory_id], lambda _: labels)

    def _complete_and_verify(self, sent: _Parcel) -> str | None:
        """Adds the memos that the target lacks. Returns what is wrong there, if anything."""
        found = _parcel(self._target, sent.run.id)
        if found is None:
            return "is missing from the target; copy again"
        if found.run != sent.run:
            return f"has other content, labels or time in the target; {_OVERWRITE}"
        if not _is_whole(found):
            return "is damaged in the target; forget it there and copy again"
        if len(sent.screenshots) < len(sent.run.screenshots):
            return "has lost a screenshot in the source"
        if len(found.screenshots) < len(sent.screenshots):
            return "has lost a screenshot in the target; forget it there and copy again"
        if lacking := self._to_send(sent.memos, found.memos):
            self._target.put_memos(sent.run.id, lacking)
            with self._target.read(Filter.of(sent.run.id)) as haystack:
                if not lacking.items() <= haystack.memos_of(sent.run.id).items():
                    return "lacks memos in the target; copy again"
        return None


def _parcel(backend: Backend, trajectory_id: str) -> _Parcel | None:
    with backend.read(Filter.of([trajectory_id])) as haystack:
        for run in haystack.runs():
            paths = {state: haystack.screenshot(run.id, state) for state in run.screenshots}
            intact = {n: p for n, p in paths.items() if p and is_name_of(run.screenshots[n], p)}
            return _Parcel(run, haystack.body(run.id) or b"", intact, haystack.memos_of(run.id))
    return None


def _batches(parcels: Iterable[_Parcel | None]) -> Iterator[list[_Parcel]]:
    batch, size = [], 0
    for parcel in filter(None, parcels):  # None was forgotten since the runs were listed
        batch.append(parcel)
        size += parcel.size
        if len(batch) == _BATCH_RUNS or size > _BATCH_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _entry(parcel: _Parcel) -> Entry:
    trajectory = decode_body(parcel.run.id, parcel.body)
    if digest_of(trajectory.to_dict()) != parcel.run.digest:
        raise Damaged(f"trajectory {parcel.run.id} differs from its hash")
    images = {path: read_screenshot(path) for path in set(parcel.screenshots.values())}
    by_state = {state: images[path] for state, path in parcel.screenshots.items()}
    return Entry(parcel.run, parcel.body, learn(trajectory, by_state), list(images.values()))


def _is_whole(parcel: _Parcel) -> bool:
    with suppress(Damaged):
        return digest_of(decode_body(parcel.run.id, parcel.body).to_dict()) == parcel.run.digest
    return False


def _writings(backend: Backend) -> tuple[dict[str, str], dict[str, Note]]:
    with backend.read(EVERYTHING) as haystack:
        return haystack.declared_sites(), {note.id: note for note in haystack.notes()}


def _copy_vectors(source: Backend, target: Backend) -> None:
    """Saves embedding again. A target that has chosen another model makes its own."""
    with source.read(EVERYTHING) as haystack:
        embedder, probe = haystack.embedder(), haystack.probe()
    with target.read(EVERYTHING) as haystack:
        chosen = haystack.embedder()
    if embedder is None or chosen not in (None, embedder):
        return
    target.choose_embedder(embedder, drop_vectors=False)
    while True:
        with target.read(EVERYTHING) as haystack:
            gists = haystack.unembedded(_BATCH_VECTORS)
        with source.read(EVERYTHING) as haystack:
            vectors = haystack.vectors(gists) if haystack.embedder() == embedder else {}
        if not vectors:
            return
        target.put_vectors(embedder, vectors, probe)
