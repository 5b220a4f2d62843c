"""A coding agent explores the runs as files, and names the states that a reader should see."""

import shutil
import tempfile
import time
from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import TypeVar

import msgspec

from sitelore.errors import InvalidInput, StoreError
from sitelore.evidence import Usage
from sitelore.filters import Filter
from sitelore.methods.method import Built, Found, Progress, Request, unwatched
from sitelore.methods.paper.coding.agents import Agent, choose_agent, run
from sitelore.methods.paper.coding.output import (
    OUTPUT,
    AgentOptions,
    COptions,
    Output,
    Unusable,
    evidence,
    read_output,
    sort_spans,
)
from sitelore.methods.paper.coding.trace import Attempt, count_commands, last_words, read_activity
from sitelore.methods.paper.coding.workspace import Extras, export, launch_prompt, prepare
from sitelore.methods.paper.method import PaperMethod
from sitelore.methods.paper.rag import with_screenshots
from sitelore.methods.paper.recorded import Shelf
from sitelore.pack.markdown import count
from sitelore.store.backend import Backend, Haystack
from sitelore.store.records import Run

Settings = TypeVar("Settings", bound=AgentOptions)

_LOGS = ("stdout.log", "stderr.log")
_ERROR_CHARS = 300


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
        traces = _trace_folder(self.options.traces)
        try:
            with tempfile.TemporaryDirectory(prefix="sitelore-agent-") as temporary:
                root, started = Path(temporary).resolve(), time.perf_counter()
                extras = self.extras or Extras()
                runs = export(haystack, root / "trajectories", extras, link=agent.is_confined)
                export_seconds = time.perf_counter() - started
                job = _Job(agent, self.options, self.extras, request, root, runs, traces)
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


@dataclass(frozen=True)
class _Job:
    """The attempts at one question."""

    agent: Agent
    options: AgentOptions
    extras: Extras | None
    request: Request
    root: Path
    runs: Mapping[str, Run]
    traces: Path | None

    def work(self) -> tuple[list[Attempt], Output | None]:
        attempts: list[Attempt] = []
        for number in range(1, self.options.attempts + 1):
            place = self.root / f"attempt_{number:03}"
            mistakes = [each.problem for each in attempts if each.status != "unavailable"]
            attempt, output = self._attempt(place, mistakes[-1] if mistakes else None)
            attempts.append(attempt)
            self._keep(place, attempt)
            if attempt.status == "interrupted":
                raise KeyboardInterrupt
            if output:
                return attempts, output
        if attempts[-1].status == "unavailable":
            raise self.agent.explain(attempts[-1].problem or "")
        return attempts, None

    def _attempt(self, place: Path, last_problem: str | None) -> tuple[Attempt, Output | None]:
        folder, trajectories = place / "work", self.root / "trajectories"
        prepare(folder, trajectories, self.runs, self.request, self.extras)
        launch = self.agent.launch(folder, trajectories, launch_prompt(last_problem))
        stdout, stderr = (place / name for name in _LOGS)
        ended = run(launch, self.options.timeout, stdout, stderr)
        activity = read_activity(stdout, self.agent.sessions(folder))
        output, status, problem = None, "finished", None
        try:
            output = read_output(folder)  # it counts, however the agent ended
        except Unusable as unusable:
            status, problem = unusable.status, str(unusable)
            if ended.timed_out:
                problem = f"it was stopped after {self.options.timeout:g} s, and {problem}"
            elif ended.code and status == "missing_output_file":
                problem = self.agent.scrubbed(activity.error or last_words(stderr))[:_ERROR_CHARS]
                status = "agent_error" if activity.was_answered else "unavailable"
        spans, dropped = sort_spans(output.trajectory_spans if output else (), self.runs)
        attempt = Attempt(
            status="interrupted" if ended.interrupted else status,
            problem=problem,
            timed_out=ended.timed_out,
            exit_code=ended.code,
            seconds=ended.seconds,
            usage=activity.usage,
            commands=activity.commands,
            spans=spans,
            dropped_spans=dropped,
        )
        return attempt, output

    def _keep(self, place: Path, attempt: Attempt) -> None:
        if self.traces is None:
            return
        kept = self.traces / place.name
        kept.mkdir()
        summary = {"question": self.request.question, **msgspec.to_builtins(attempt)}
        (kept / "summary.json").write_bytes(msgspec.json.format(msgspec.json.encode(summary)))
        for name in _LOGS:
            log = (place / name).read_text(encoding="utf-8", errors="replace")
            (kept / name).write_text(self.agent.scrubbed(log), encoding="utf-8")
        if attempt.status in ("finished", "invalid_json", "invalid_payload"):  # it is a plain file
            shutil.copyfile(place / "work" / OUTPUT, kept / OUTPUT)


def _exhausted(found: Found, last: Attempt) -> Found:
    """As in the paper, an empty pack is the fallback. But a breakdown may be an outage."""
    failure = f"no attempt of the coding agent worked: {last.problem}"
    if last.status == "agent_error":
        return replace(found, failure=failure)
    details = {**found.details, "fallbacks": {"empty_pack": 1}}
    return replace(
        found, failure=failure, warnings=(f"The pack is empty: {failure}.",), details=details
    )


def _trace_folder(parent: str | None) -> Path | None:
    if not parent:
        return None
    try:
        folder = Path(parent).expanduser().absolute()
        folder.mkdir(parents=True, exist_ok=True)
        return Path(tempfile.mkdtemp(prefix=f"{datetime.now(UTC):%Y%m%dT%H%M%S}-", dir=folder))
    except OSError as error:
        raise InvalidInput(
            f"cannot keep traces in {parent}: {error.strerror}; choose another folder"
        ) from None
