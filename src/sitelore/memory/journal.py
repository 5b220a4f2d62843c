"""Keeps a live run on disk until it is stored, so that a killed process does not lose it.

Each line is an index and a run, whose states replace those from that index on. The writer holds a
lock, which the system frees when it dies; whoever opens the store next then saves the run.
"""

import hashlib
import json
import logging
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from sitelore.cache import cache_folder
from sitelore.errors import SiteloreError
from sitelore.memory.service import Location, Service
from sitelore.store.open import scheme_of
from sitelore.trajectory import State, Trajectory

log = logging.getLogger(__name__)


def journals_of(store: Location) -> Path:
    if scheme_of(store):
        return cache_folder() / "journals" / hashlib.sha256(str(store).encode()).hexdigest()[:16]
    return Path(store).expanduser().absolute() / "journals"


class Journal:
    def __init__(self, path: Path) -> None:
        from filelock import FileLock

        self._path = path
        self._lock = FileLock(path.with_suffix(".lock"), timeout=0, thread_local=False)

    def write(self, run: Trajectory, start: int = 0) -> None:
        """`run` holds the states from `start` on. From 0, nothing of the earlier lines is left."""
        if not self._lock.is_locked:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            self._lock.acquire()
        path = self._path if start else self._path.with_suffix(".new")
        with path.open("a" if start else "w", encoding="ascii") as file:
            file.write(json.dumps([start, run.to_dict()]) + "\n")
        path.replace(self._path)

    def store(self, service: Service, run: Trajectory) -> None:
        service.insert(run, None, True)
        self.discard()

    def discard(self) -> None:
        for suffix in (".jsonl", ".new"):
            with suppress(OSError):  # it was never written
                self._path.with_suffix(suffix).unlink()
        self.release()

    def release(self) -> None:
        """If the run is still here, it is left to whoever opens the store next."""
        self._lock.release()
        if not self._path.exists():
            with suppress(OSError):
                Path(self._lock.lock_file).unlink()

    def recover(self, service: Service) -> None:
        try:
            with suppress(TimeoutError, FileNotFoundError):  # its writer lives, or has just ended
                self._lock.acquire()
                self.store(service, self._read())
        finally:
            self.release()

    def _read(self) -> Trajectory:
        states: list[State] = []
        *lines, _unfinished = self._path.read_bytes().split(b"\n")
        for start, record in map(json.loads, lines):
            run = Trajectory.from_dict(record)
            states[start:] = run.states
        if not states:
            raise ValueError("it is empty")
        return replace(run, states=states, _source={})


def recover(service: Service, store: Location) -> None:
    """Stores the runs of writers that are gone. No trouble with one keeps the store shut."""
    for path in sorted(journals_of(store).glob("*.jsonl")):
        try:
            Journal(path).recover(service)
        except (SiteloreError, OSError, ValueError, TypeError) as error:
            log.warning("The unfinished run in %s could not be stored: %s", path, error)
