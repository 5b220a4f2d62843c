"""A coding agent explores the runs as files, and names the states that a reader should see."""

import tempfile
import time
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

import msgspec

from sitelore.errors import InvalidInput as InvalidInput
from sitelore.errors import StoreError
from sitelore.evidence import Usage
from sitelore.filters import Filter
from sitelore.methods.method import Built, Found, Progress, Request, unwatched
from sitelore.methods.paper.coding.agents import Agent as Agent
from sitelore.methods.paper.coding.agents import choose_agent
from sitelore.methods.paper.coding.agents import run as run
from sitelore.methods.paper.coding.job import Job, trace_folder
from sitelore.methods.paper.coding.output import OUTPUT as OUTPUT
from sitelore.methods.paper.coding.output import (
    AgentOptions,
    COptions,
    evidence,
)
from sitelore.methods.paper.coding.output import Output as Output
from sitelore.methods.paper.coding.output import Unusable as Unusable
from sitelore.methods.paper.coding.output import read_output as read_output
from sitelore.methods.paper.coding.output import sort_spans as sort_spans
from sitelore.methods.paper.coding.trace import Attempt, count_commands
from sitelore.methods.paper.coding.trace import last_words as last_words
from sitelore.methods.paper.coding.trace import read_activity as read_activity
from sitelore.methods.paper.coding.workspace import Extras, export
from sitelore.methods.paper.coding.workspace import launch_prompt as launch_prompt
from sitelore.methods.paper.coding.workspace import prepare as prepare
from sitelore.methods.paper.method import PaperMethod
from sitelore.methods.paper.rag import with_screenshots
from sitelore.methods.paper.recorded import Shelf
from sitelore.pack.markdown import count
from sitelore.store.backend import Backend, Haystack
from sitelore.store.records import Run as Run

Settings = TypeVar("Settings", bound=AgentOptions)


class CodingAgent(PaperMethod[Settings]):
    runs_programs = True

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

    def estimate_query(self, budget: int) -> Usage:
        """A call is a whole attempt, whose tokens cannot be foreseen."""
        return Usage(calls=self.options.attempts)

    def query(self, haystack: Haystack, request: Request) -> Found:
        agent = choose_agent(self.options)
        shelf = Shelf(haystack)
        if not shelf.runs:
            return Found([])
        traces = trace_folder(self.options.traces)
        try:
            with tempfile.TemporaryDirectory(prefix="sitelore-agent-") as temporary:
                root, started = Path(temporary).resolve(), time.perf_counter()
                extras = self.extras or Extras()
                runs = export(haystack, root / "trajectories", extras, link=agent.is_confined)
                export_seconds = time.perf_counter() - started
                job = Job(agent, self.options, self.extras, request, root, runs, traces)
                attempts, output = job.work()
        except OSError as error:
            raise StoreError(
                f"cannot write the coding agent's files ({error}); make room, or set TMPDIR"
            ) from error
        last = attempts[-1]
        found = Found(
            [],
            usage=sum((attempt.usage for attempt in attempts), Usage()),
            details={
                "attempts": msgspec.to_builtins(attempts),
                "commands": count_commands(attempts),
                "export_seconds": export_seconds,
                "traces": traces and str(traces),
            },
        )
        if output is None:
            return _exhausted(found, last)
        items = evidence(shelf, output.memory_markdown, last.spans, self.options.evidence_mode)
        dropped = f"Left out: {count(len(last.dropped_spans), 'span')} of states that do not exist."
        return replace(
            found,
            items=with_screenshots(items, request.screenshots),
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
