"""A coding agent explores the runs as files, and names the states that a reader should see."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from copy import copy
from dataclasses import replace
from typing import Any, ClassVar, Self, TypeVar

import msgspec

from sitelore.evidence import Usage
from sitelore.filters import Filter
from sitelore.methods.method import Built, Found, Progress, Request, unwatched
from sitelore.methods.paper.coding.agents import choose_agent
from sitelore.methods.paper.coding.job import Job, trace_folder
from sitelore.methods.paper.coding.output import AgentOptions, COptions, evidence
from sitelore.methods.paper.coding.trace import Attempt, count_commands
from sitelore.methods.paper.coding.workspace import (
    Assignment,
    Export,
    Extras,
    evidence_assignment,
    scratch,
)
from sitelore.methods.paper.method import PaperMethod
from sitelore.methods.paper.rag import with_screenshots
from sitelore.methods.paper.recorded import Shelf
from sitelore.pack.markdown import count
from sitelore.store.backend import Backend, Haystack

Settings = TypeVar("Settings", bound=AgentOptions)


class CodingAgent(PaperMethod[Settings]):
    runs_programs = True
    presets: ClassVar = {"paper": {"feedback": False}}

    _export: Export | None = None

    @property
    def roles(self) -> tuple[str, ...]:
        return ()  # the agent's model is one of its options

    @property
    def extras(self) -> Extras | None:
        return None

    def build(self, backend: Backend, where: Filter, progress: Progress = unwatched) -> Built:
        """There is no index, but a benchmark should learn of a missing program before it starts."""
        choose_agent(self.options)
        return Built()

    @contextmanager
    def staged(self, backend: Backend, where: Filter) -> Iterator[Self]:
        """The files are not kept in the store, where `forget` would have to find them."""
        with scratch() as root:
            staged, link = copy(self), choose_agent(self.options).is_confined
            with backend.read(where) as haystack:
                staged._export = Export.write(haystack, root / "runs", self.extras, link)
            yield staged

    def estimate_query(self, budget: int) -> Usage:
        """A call is a whole attempt, whose tokens cannot be foreseen."""
        return Usage(calls=self.options.attempts)

    def query(self, haystack: Haystack, request: Request) -> Found:
        agent, shelf = choose_agent(self.options), self.shelf(haystack)
        if not shelf.runs:
            return Found([])
        traces = trace_folder(self.options.traces)
        with scratch() as root:
            started = time.perf_counter()
            export = self._export or Export.write(
                haystack, root / "runs", self.extras, link=agent.is_confined
            )
            runs = export.hand_out(shelf.runs.values(), root / "trajectories")
            export_seconds = time.perf_counter() - started
            assignment = self.assignment(request, list(runs))
            attempts, output = Job(agent, self.options, assignment, root, runs, traces).work()
        found = Found(
            [],
            usage=sum((attempt.usage for attempt in attempts), Usage()),
            details={
                "attempts": msgspec.to_builtins(attempts),
                "commands": count_commands(attempts),
                "tool_use": [use for attempt in attempts for use in attempt.tool_use],
                "export_seconds": export_seconds,
                "traces": traces and str(traces),
            },
        )
        if output is None:
            return _exhausted(found, attempts[-1])
        found = self.hand_over(found, output, attempts[-1], shelf)
        return replace(found, items=with_screenshots(found.items, request.screenshots))

    def assignment(self, request: Request, ids: list[str]) -> Assignment[Any]:
        return evidence_assignment(request, ids, self.extras)

    def hand_over(self, found: Found, output: Any, last: Attempt, shelf: Shelf) -> Found:
        """`found` with what the agent wrote, which has the shape of its assignment."""
        dropped = f"Left out: {count(len(last.dropped_spans), 'span')} of states that do not exist."
        return replace(
            found,
            items=evidence(shelf, output.memory_markdown, last.spans, self.options.evidence_mode),
            warnings=(dropped,) if last.dropped_spans else (),
        )


class Codex(CodingAgent[AgentOptions]):
    Options = AgentOptions


class RunbookC(CodingAgent[COptions]):
    Options = COptions

    @property
    def extras(self) -> Extras:
        return Extras(self.options.workflow, self.options.manifests, self.options.helpers)


def _exhausted(found: Found, last: Attempt) -> Found:
    """As in the paper, an empty pack is the fallback. But a breakdown may be an outage."""
    failure = f"no attempt of the coding agent worked: {last.problem}"
    if last.status == "agent_error":
        return replace(found, failure=failure)
    details = {**found.details, "fallbacks": {"empty_pack": 1}}
    return replace(
        found, failure=failure, warnings=(f"The pack is empty: {failure}.",), details=details
    )
