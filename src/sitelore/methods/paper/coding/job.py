"""An agent's attempts at one piece of work, and what is kept of them."""

import shutil
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Generic, TypeVar

import msgspec

from sitelore.errors import InvalidInput
from sitelore.methods.paper.coding.agents import Agent, run
from sitelore.methods.paper.coding.output import AgentOptions, Output, Unusable, sort_spans
from sitelore.methods.paper.coding.trace import Attempt, last_words, read_activity
from sitelore.methods.paper.coding.workspace import Assignment, writing
from sitelore.store.records import Run

T = TypeVar("T")

_LOGS = ("stdout.log", "stderr.log")

_ERROR_CHARS = 300


@dataclass(frozen=True)
class Job(Generic[T]):
    """The attempts at one assignment, over the runs that were handed out in `root`."""

    agent: Agent
    options: AgentOptions
    assignment: Assignment[T]
    root: Path
    runs: Mapping[str, Run]
    traces: Path | None

    def work(self) -> tuple[list[Attempt], T | None]:
        attempts: list[Attempt] = []
        for number in range(1, self.options.attempts + 1):
            place = self.root / f"attempt_{number:03}"
            mistakes = [each.problem for each in attempts if each.status != "unavailable"]
            told = mistakes[-1] if mistakes and self.options.feedback else None
            with writing():
                attempt, output = self._attempt(place, told)
                self._keep(place, attempt)
            attempts.append(attempt)
            if attempt.status == "interrupted":
                raise KeyboardInterrupt
            if output:
                return attempts, output
        if attempts[-1].status == "unavailable":
            raise self.agent.explain(attempts[-1].problem or "")
        return attempts, None

    def _attempt(self, place: Path, last_problem: str | None) -> tuple[Attempt, T | None]:
        folder, trajectories = place / "work", self.root / "trajectories"
        self.assignment.lay_out(folder, trajectories)
        launch = self.agent.launch(folder, trajectories, self.assignment.prompt(last_problem))
        stdout, stderr = (place / name for name in _LOGS)
        ended = run(launch, self.options.timeout, stdout, stderr)
        activity = read_activity(stdout, self.agent.sessions(folder))
        output, status, problem = None, "finished", None
        try:
            output = self.assignment.read(folder)  # it counts, however the agent ended
        except Unusable as unusable:
            status, problem = unusable.status, str(unusable)
            if ended.timed_out:
                problem = f"it was stopped after {self.options.timeout:g} s, and {problem}"
            elif ended.code and status == "missing_output_file":
                problem = self.agent.scrubbed(activity.error or last_words(stderr))[:_ERROR_CHARS]
                status = "agent_error" if activity.was_answered else "unavailable"
        spans, dropped = sort_spans(
            output.trajectory_spans if isinstance(output, Output) else (), self.runs
        )
        attempt = Attempt(
            status="interrupted" if ended.interrupted else status,
            problem=problem,
            timed_out=ended.timed_out,
            exit_code=ended.code,
            seconds=ended.seconds,
            usage=activity.usage,
            commands=activity.commands,
            tool_use=activity.tool_use,
            spans=spans,
            dropped_spans=dropped,
        )
        return attempt, output

    def _keep(self, place: Path, attempt: Attempt) -> None:
        if self.traces is None:
            return
        kept = self.traces / place.name
        kept.mkdir()
        summary = {"question": self.assignment.question, **msgspec.to_builtins(attempt)}
        (kept / "summary.json").write_bytes(msgspec.json.format(msgspec.json.encode(summary)))
        for name in _LOGS:
            log = (place / name).read_text(encoding="utf-8", errors="replace")
            (kept / name).write_text(self.agent.scrubbed(log), encoding="utf-8")
        if attempt.status in ("finished", "invalid_json", "invalid_payload"):  # it is a plain file
            name = self.assignment.output
            shutil.copyfile(place / "work" / name, kept / name)


def trace_folder(parent: str | None) -> Path | None:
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
