"""Work over every stored run: deriving the atlas again, and checking for damage."""

import logging
from collections.abc import Iterable, Iterator
from functools import partial

from sitelore.atlas.facts import ATLAS_VERSION
from sitelore.atlas.learn import learn
from sitelore.errors import Damaged
from sitelore.memory.ingest import Parcel, batches, in_parallel, read_screenshots, weight_of
from sitelore.store.backend import Backend
from sitelore.store.records import Derived, Run, decode_body

log = logging.getLogger(__name__)

_Learnt = tuple[Run, Derived | Damaged]


def reindex(backend: Backend, runs: Iterable[Run], workers: int) -> None:
    """Vectors whose texts remain are kept."""
    tasks = (partial(_relearn, each) for each in parcels(backend, runs))
    learnt: Iterator[_Learnt] = in_parallel(tasks, workers)
    for batch in batches(map(_reported, learnt), lambda pair: weight_of(pair[1])):
        backend.rederive(batch)
    backend.rebuild(ATLAS_VERSION)


def check(backend: Backend, runs: Iterable[Run]) -> list[str]:
    return backend.check() + [fault for each in parcels(backend, runs) if (fault := each.fault())]


def parcels(backend: Backend, runs: Iterable[Run]) -> Iterator[Parcel]:
    """One short read each, so that the walk holds up no `forget`. It skips what one has taken."""
    return filter(None, (Parcel.of(backend, run.id) for run in runs))


def _relearn(parcel: Parcel) -> _Learnt:
    try:
        trajectory = decode_body(parcel.run.id, parcel.body)
    except Damaged as error:  # one damaged run must not keep the store from opening
        return parcel.run, error
    return parcel.run, learn(trajectory, read_screenshots(parcel.screenshots))


def _reported(learnt: _Learnt) -> tuple[Run, Derived]:
    """A worker's own log goes nowhere."""
    run, derived = learnt
    if isinstance(derived, Damaged):
        log.warning("Left out of the atlas: %s.", derived)
        return run, Derived([], [])
    return run, derived
