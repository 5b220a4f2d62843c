"""Trajectories by id, from a temporary file, so that none has to stay in memory."""

import json
import threading
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import IO, Any

import zstandard

from sitelore.bench.dataset import Dataset, Masks
from sitelore.bench.files import writing
from sitelore.formats.screenshots import find_screenshot
from sitelore.methods.method import Progress
from sitelore.trajectory import State


class Spool:
    """The data is read once, however many haystacks hold a trajectory. Threads may share it."""

    def __init__(self, file: IO[bytes], folder: Path) -> None:
        self._folder = folder
        self._file = file
        self._spans: dict[str, tuple[int, int]] = {}
        self._mutex = threading.Lock()

    def fill(
        self, dataset: Dataset, ids: Collection[str], masks: Masks, progress: Progress
    ) -> None:
        for raw in dataset.records_of(ids):
            trajectory = raw.parse(masks)
            states = [_located(state, dataset.root) for state in trajectory.states]
            record = replace(trajectory, states=states).to_dict()
            packed = zstandard.compress(json.dumps(record).encode())
            with writing(self._folder):
                self._spans[raw.id] = self._file.tell(), self._file.write(packed)
            progress(1, len(ids) - len(self._spans))

    def __getitem__(self, key: str) -> dict[str, Any]:
        """A new copy each time, with absolute paths to its screenshots."""
        start, size = self._spans[key]
        with self._mutex:
            self._file.seek(start)
            packed = self._file.read(size)
        record: dict[str, Any] = json.loads(zstandard.decompress(packed))
        return record


def _located(state: State, root: Path) -> State:
    found = state.screenshot and find_screenshot(state.screenshot, root)
    return replace(state, screenshot=found) if isinstance(found, Path) else state
