"""Saves the runs that an MCP client gives, from files or step by step, with secrets masked."""

import logging
import os
import secrets
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from threading import RLock
from typing import TYPE_CHECKING

from sitelore.errors import InvalidInput, NotFound, SiteloreError
from sitelore.formats.files import read_paths
from sitelore.formats.redaction import Redaction
from sitelore.formats.screenshots import data_uri
from sitelore.formats.sources import Problem, Source
from sitelore.limits import MAX_RECORD_CHARS, MAX_STATES
from sitelore.memory.checks import checked, checked_run
from sitelore.memory.service import Service
from sitelore.trajectory import Outcome, State, Trajectory, parse_tags

if TYPE_CHECKING:
    from sitelore.memory.adding import AddReport

log = logging.getLogger(__name__)

MAX_OPEN_RUNS = 32


class Saver:
    """A run is held in memory until it ends, since a password typed late masks the whole of it."""

    def __init__(self, service: Service, redaction: Redaction) -> None:
        self._service = service
        self._redaction = redaction
        self._open: dict[str, Trajectory] = {}  # the longest untouched first
        self._lock = RLock()

    def add(self, path: str, goal: str) -> tuple["AddReport", list[str]]:
        """Also gives what the traces did not hold, such as a goal."""
        if "\0" in path:
            raise InvalidInput("the path holds a null character; name a file or a folder")
        # An absolute path is never "-", which would read the client's own messages.
        absolute = Path(os.path.expanduser(path)).absolute()  # noqa: PTH111 (Path's may raise)
        gaps: dict[str, None] = {}

        def sources() -> Iterator[Source | Problem]:
            for source in read_paths([absolute], self._redaction, goal):
                gaps.update(dict.fromkeys(source.gaps if isinstance(source, Source) else ()))
                yield source

        report = self._service.add(sources())
        return report, list(gaps)

    def start(self, goal: str, tags: Sequence[str]) -> str:
        run = Trajectory(
            secrets.token_hex(6),
            states=(),
            goal=checked(goal, "goal"),
            time=datetime.now(UTC),
            tags=parse_tags(tags),
        )
        with self._lock:
            if len(self._open) >= MAX_OPEN_RUNS:
                self._save_as_it_is(next(iter(self._open)))
            self._open[run.id] = run
        return run.id

    def record(self, run_id: str, state: State, screenshot: bytes | None) -> int:
        """A step is checked as it comes, so that a bad one cannot cost the run."""
        state = replace(state, screenshot=data_uri(screenshot) if screenshot else None)
        with self._lock:
            run = self._named(run_id)
            checked_run(replace(run, states=[state]))
            states = (*run.states, state)
            if len(states) > MAX_STATES or _size(states) > MAX_RECORD_CHARS // 2:
                raise InvalidInput("the run is full; finish it, and start another")
            del self._open[run_id]
            self._open[run_id] = replace(run, states=states)
        return len(run.states)

    def finish(self, run_id: str, outcome: Outcome | None) -> Trajectory:
        """If the store fails, the run stays open."""
        with self._lock:
            run = replace(self._named(run_id), outcome=outcome)
            if not run.states:
                raise InvalidInput("the run has no page yet; call record_step first")
            self._service.insert(self._redaction.apply(checked_run(run)), None, False)
            del self._open[run_id]
        return run

    def save_unfinished(self) -> None:
        with self._lock:
            for run_id in list(self._open):
                self._save_as_it_is(run_id)

    def _save_as_it_is(self, run_id: str) -> None:
        try:
            if self._open[run_id].states:
                self.finish(run_id, None)
        except SiteloreError as error:
            log.warning("The unfinished run %s could not be saved: %s", run_id, error)
        self._open.pop(run_id, None)

    def _named(self, run_id: str) -> Trajectory:
        if run_id not in self._open:
            raise NotFound(f"no run {run_id!r:.80} is being recorded; call start_run")
        return self._open[run_id]


def _size(states: Sequence[State]) -> int:
    texts = ((s.text, s.url, s.action, s.thought, s.error, s.screenshot) for s in states)
    return sum(len(str(text or "")) for each in texts for text in each)
