"""Work over every stored run: deriving the atlas again, checking, and finding stranded notes."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import partial

from sitelore.atlas.facts import ATLAS_VERSION, Arrival, from_unit
from sitelore.atlas.learn import learn
from sitelore.errors import Damaged
from sitelore.filters import EVERYTHING, Filter
from sitelore.memory.ingest import Parcel, batches, in_parallel, read_screenshots, weight_of
from sitelore.memory.marking import renew
from sitelore.memory.marks import vetted
from sitelore.pack.notes import notes_on
from sitelore.store.backend import Backend, Haystack
from sitelore.store.records import Derived, Note, Run, decode_body

log = logging.getLogger(__name__)

_Learnt = tuple[Run, Derived | Damaged]


def reindex(backend: Backend, runs: Iterable[Run], workers: int) -> None:
    """Vectors whose texts remain are kept."""
    tasks = (partial(_relearn, each) for each in parcels(backend, runs))
    learnt: Iterator[_Learnt] = in_parallel(tasks, workers)
    for batch in batches(map(_reported, learnt), lambda pair: weight_of(pair[1])):
        backend.rederive(batch)
    renew(backend)
    backend.rebuild(ATLAS_VERSION)


def check(backend: Backend, runs: Iterable[Run]) -> list[str]:
    return backend.check() + [fault for each in parcels(backend, runs) if (fault := each.fault())]


def notes_only_on(backend: Backend, ids: list[str]) -> list[Note]:
    """The whole store is read only for the notes that these runs bear on."""
    with backend.read(Filter.of(ids)) as haystack:
        theirs = _visits(haystack, vetted(haystack).notes())
    with backend.read(EVERYTHING) as haystack:
        every = _visits(haystack, list(theirs))
        return [note for note in haystack.notes() if 0 < theirs[note] >= every[note]]


def _visits(haystack: Haystack, notes: list[Note]) -> Counter[Note]:
    """How often runs came to the places that each note is on."""
    visits: Counter[Note] = Counter()
    units = haystack.every(Arrival.kind()) if notes else ()
    places = {unit.key: from_unit(unit, Arrival).place for unit in units}
    declared = haystack.declared_sites()
    for key, tallies in haystack.tallies(places).items():
        for seen in tallies:
            for note in notes_on(notes, places[key], seen.site, declared):
                visits[note] += seen.runs
    return visits


def parcels(backend: Backend, runs: Iterable[Run]) -> Iterator[Parcel]:
    """One short read each, so that the walk holds up no `forget`. It skips what one has taken."""
    return filter(None, (Parcel.of(backend, run.id) for run in runs))


def _relearn(parcel: Parcel) -> _Learnt:
    try:
        trajectory = decode_body(parcel.run.id, parcel.body)
    except Damaged as error:  # one damaged run must not keep the store from opening
        return parcel.run, error
    return parcel.run, learn(trajectory, read_screenshots(parcel.screenshots, are_stored=True))


def _reported(learnt: _Learnt) -> tuple[Run, Derived]:
    """A worker's own log goes nowhere."""
    run, derived = learnt
    if isinstance(derived, Damaged):
        log.warning("Left out of the atlas: %s.", derived)
        return run, Derived([], [])
    return run, derived
