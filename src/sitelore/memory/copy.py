"""Copies a memory from one store to another, and reads it back to verify it.

The target is the only record of progress: what it holds already is verified and not sent again.
The atlas is derived anew, so the source's may be of an older sitelore, or damaged.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from itertools import tee
from typing import TypeVar

from msgspec.structs import replace as changed

from sitelore.filters import EVERYTHING, Filter
from sitelore.memory.engine import Engine
from sitelore.memory.ingest import Added, Clash, Parcel, ingest
from sitelore.memory.marking import renew
from sitelore.memory.marks import NOTE_PREFIX
from sitelore.memory.service import Track, not_found
from sitelore.memory.upkeep import parcels
from sitelore.methods.method import Progress, unwatched
from sitelore.store.backend import Backend
from sitelore.store.records import Note, Run

T = TypeVar("T")

_BATCH_VECTORS = 2000
_OVERWRITE = "give --replace to overwrite it"


@dataclass
class CopyReport:
    copied: int = 0
    already_there: int = 0
    problems: list[str] = field(default_factory=list)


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
    copier.copy_runs(parcels(source, track(runs)), target.workers_for(runs))
    renew(target.backend)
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
        # A mark in the target is on the same lesson, whoever set it there.
        notes |= {key: note for key, note in held_notes.items() if key.startswith(NOTE_PREFIX)}
        others = [
            *(f"the site name of {host}" for host in names if held_names.get(host) != names[host]),
            *(f"note {key}" for key in notes if held_notes.get(key) != notes[key]),
        ]
        self.report.problems += [f"{each} differs in the target; {_OVERWRITE}" for each in others]

    def copy_runs(self, runs: Iterable[Parcel], workers: int) -> None:
        ahead, behind = tee((parcel, self._make_way(parcel)) for parcel in runs)
        sources = (parcel for parcel, _ in ahead)
        outcomes = ingest(self._target, sources, replace=self._replace, workers=workers)
        for outcome, (parcel, is_new) in zip(outcomes, behind, strict=True):
            if not isinstance(outcome, Added | Clash):
                self.report.problems.append(f"run {parcel.run.id} is damaged in the source")
            elif fault := self._complete_and_verify(parcel):
                self.report.problems.append(f"run {parcel.run.id} {fault}")
            elif is_new:
                self.report.copied += 1
            else:
                self.report.already_there += 1

    def _to_send(self, ours: Mapping[str, T], theirs: Mapping[str, T]) -> dict[str, T]:
        return {
            key: value
            for key, value in ours.items()
            if key not in theirs or (self._replace and theirs[key] != value)
        }

    def _make_way(self, parcel: Parcel) -> bool:
        """Returns whether the target lacks the run as it is.

        `put` takes a run with the same content for a duplicate, whatever its time.
        """
        run, only = parcel.run, Filter.of([parcel.run.id])
        with self._target.read(only) as haystack:
            old = next(haystack.runs(), None)
        if self._replace and old and old != run:
            if changed(old, labels=run.labels) == run:
                self._target.relabel([run.id], lambda _: run.labels)
            elif old.digest == run.digest and not parcel.fault():
                self._target.forget(only, erase=False)
        return old != run

    def _complete_and_verify(self, sent: Parcel) -> str | None:
        """Adds the memos that the target lacks. Returns what is wrong there, if anything."""
        run = sent.run
        found = Parcel.of(self._target, run.id)
        if found is None:
            return "is missing from the target; copy again"
        if found.run != run:
            return f"has other content, labels or time in the target; {_OVERWRITE}"
        if found.fault():
            return "is damaged in the target; forget it there and copy again"
        if len(sent.screenshots) < len(run.screenshots):
            return "has lost a screenshot in the source"
        if len(found.screenshots) < len(sent.screenshots):
            return "has lost a screenshot in the target; forget it there and copy again"
        if lacking := self._to_send(_memos(self._source, run), _memos(self._target, run)):
            self._target.put_memos(run.id, lacking)
            if not lacking.items() <= _memos(self._target, run).items():
                return "lacks memos in the target; copy again"
        return None


def _memos(backend: Backend, run: Run) -> dict[str, bytes]:
    with backend.read(Filter.of([run.id])) as haystack:
        return haystack.memos_of(run.id)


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
