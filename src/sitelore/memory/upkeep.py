"""Work over every stored run: deriving the atlas again, and checking for damage."""

import logging
from collections.abc import Iterable
from contextlib import suppress
from itertools import islice

from sitelore.atlas.facts import ATLAS_VERSION
from sitelore.atlas.learn import learn
from sitelore.errors import Damaged, InvalidInput
from sitelore.memory.service import load
from sitelore.models.images import read_screenshot
from sitelore.store.backend import Backend
from sitelore.store.records import Derived, Run, digest_of

log = logging.getLogger(__name__)

_BATCH = 32


def reindex(backend: Backend, runs: Iterable[Run]) -> None:
    """Vectors whose texts remain are kept."""
    learnt = filter(None, (_relearn(backend, run) for run in runs))
    while batch := list(islice(learnt, _BATCH)):
        backend.rederive(batch)
    backend.rebuild(ATLAS_VERSION)


def check(backend: Backend, runs: Iterable[Run]) -> list[str]:
    faults = backend.check()
    for run in runs:
        try:
            stored = load(backend, run.id)
        except Damaged as error:
            faults.append(str(error))
            continue
        if stored and digest_of(stored.trajectory.to_dict()) != stored.run.digest:
            faults.append(f"trajectory {run.id} differs from its hash; forget it and add it again")
    return faults


def _relearn(backend: Backend, run: Run) -> tuple[Run, Derived] | None:
    try:
        stored = load(backend, run.id)
    except Damaged as error:  # one damaged run must not keep the store from opening
        log.warning("Left out of the atlas: %s.", error)
        return run, Derived([], [])
    if stored is None:
        return None
    screenshots = {}
    for state, path in stored.screenshots.items():
        with suppress(InvalidInput):  # `check` reports it
            screenshots[state] = read_screenshot(path)
    return stored.run, learn(stored.trajectory, screenshots)
