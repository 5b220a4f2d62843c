"""The tools that the MCP server offers besides those for exploring."""

import logging
import os
import secrets
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from threading import Condition
from typing import TYPE_CHECKING, Annotated, Literal

from msgspec import Meta, Struct

from sitelore.errors import InvalidInput, NotFound, SiteloreError
from sitelore.evidence import DEFAULT_ADVICE_BUDGET, Item
from sitelore.filters import Filter
from sitelore.formats.files import read_paths
from sitelore.formats.importers import NO_OUTCOME
from sitelore.formats.redaction import Redaction
from sitelore.formats.sources import Format, Problem, Source, data_uri, find_screenshot, is_inline
from sitelore.limits import MAX_RECORD_CHARS, MAX_STATES
from sitelore.memory.service import Service, checked, checked_run
from sitelore.methods.method import Choice
from sitelore.methods.tools.tool import Tool, by_name, no_site, notice
from sitelore.models.images import read_screenshot
from sitelore.models.roles import Models
from sitelore.pack.markdown import count
from sitelore.store.records import Verdict
from sitelore.trajectory import Outcome, State, Trajectory, parse_outcome, parse_tags

if TYPE_CHECKING:
    from sitelore.memory.ingest import AddReport

log = logging.getLogger(__name__)

MAX_OPEN_RUNS = 32

_QUERY_BUDGET = 4000  # an agent's context holds much else
_PROBLEMS_TOLD = 10

Budget = Annotated[int, Meta(ge=1, description="The most tokens to return.")]
Site = Annotated[str, Meta(description="Only runs on this site, host or URL.")]
Image = Annotated[
    str, Meta(description="A screenshot: a data: URI, or a file's path if the server is local.")
]
Snapshot = Annotated[str, Meta(description="The page's accessibility snapshot, as text.")]
Address = Annotated[str, Meta(description="The page's address.")]
RunId = Annotated[str, Meta(description="The id that start_run gave.")]


class Saver:
    """A run is held in memory until it ends, since a password typed late masks the whole of it."""

    def __init__(self, service: Service, redaction: Redaction) -> None:
        self._service = service
        self._redaction = redaction
        self._open: dict[str, Trajectory] = {}  # the longest untouched first
        self._saving: dict[str, Trajectory] = {}
        self._lock = Condition()

    def add(self, path: str, goal: str, outcome: Outcome | None) -> tuple["AddReport", list[str]]:
        """Also gives what the traces did not hold, such as a goal."""
        if "\0" in path:
            raise InvalidInput("the path holds a null character; name a file or a folder")
        # An absolute path is never "-", which would read the client's own messages.
        absolute = Path(os.path.expanduser(path)).absolute()  # noqa: PTH111 (Path's may raise)
        gaps: dict[str, None] = {}
        unchanged: list[Source] = []

        def sources() -> Iterator[Source | Problem]:
            for source in read_paths([absolute], self._redaction, goal):
                if isinstance(source, Problem):
                    yield source
                elif run := self._unsaved(source):
                    gaps.update(dict.fromkeys(source.gaps))
                    yield replace(source, trajectory=replace(run, outcome=run.outcome or outcome))
                else:
                    unchanged.append(source)

        report = self._service.add(sources())
        report.verdicts[Verdict.UNCHANGED] += len(unchanged)
        return report, [gap for gap in gaps if not (outcome and gap == NO_OUTCOME)]

    def _unsaved(self, source: Source) -> Trajectory | None:
        """A session's log grows with each task. What is new in it is a run: ID-2, then ID-3."""
        rest, number = source.trajectory, 1
        while source.format is Format.PLAYWRIGHT_MCP and self._service.runs(Filter.of(rest.id)):
            *passed, _ = self._service.get(rest.id).states
            if [s.url for s in passed] != [s.url for s in rest.states[: len(passed)]]:
                break  # another log of that name, which the store will refuse
            if len(rest.states) <= len(passed) + 1:
                return None
            first, *later = rest.states[len(passed) :]
            states, number = [replace(first, action=None, error=None), *later], number + 1
            name = f"{source.trajectory.id}-{number}"
            rest = Trajectory(name, states, rest.goal, time=datetime.now(UTC))
        return rest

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
        """If the store fails, the run stays open. If it is busy, other runs go on meanwhile."""
        with self._lock:
            run = replace(self._named(run_id), outcome=outcome)
            if not run.states:
                raise InvalidInput("the run has no page yet; call record_step first")
            self._saving[run_id] = self._open.pop(run_id)
        try:
            self._service.insert(self._redaction.apply(checked_run(run)), None, False)
        except BaseException:
            with self._lock:
                self._open[run_id] = self._saving[run_id]
            raise
        finally:
            with self._lock:
                del self._saving[run_id]
                self._lock.notify_all()
        return run

    def save_unfinished(self) -> None:
        with self._lock:
            self._lock.wait_for(lambda: not self._saving)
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


@dataclass(frozen=True)
class Desk:
    """What the tools work with."""

    service: Service
    where: Filter
    models: Models | None
    local_files: bool
    saver: Saver

    def on(self, site: str) -> Filter:
        """A call can narrow the server's filter, and never widen it."""
        wanted = Filter.of(site=site).site if site.strip() else self.where.site
        if self.where.site not in (None, wanted):
            raise InvalidInput(f"this server reads {self.where.site} alone; leave the site out")
        return replace(self.where, site=wanted)

    def image(self, given: str) -> bytes | None:
        if not given:
            return None
        if not is_inline(given) and not self.local_files:
            raise InvalidInput("this server opens no files; send the image as a data: URI")
        if (found := find_screenshot(given, Path.cwd() if self.local_files else None)) is None:
            raise InvalidInput("the image is no file and no base64 data: URI; check it")
        return read_screenshot(found).content


class Errand(Struct, frozen=True):
    def run(self, desk: Desk) -> list[Item]:
        raise NotImplementedError


class Query(Errand, frozen=True):
    """Get cited evidence for a question about a website: what is on a page, what an action
    changes, how a task is done, or why something fails. The best evidence comes first."""

    question: str
    budget: Budget = _QUERY_BUDGET
    site: Site = ""
    image: Image = ""
    screenshots: Annotated[int, Meta(ge=0, description="How many screenshots to attach.")] = 0
    method: Annotated[
        Literal["fast", "guided", "deep"],
        Meta(description="guided and deep are slower, and need the server to have a model."),
    ] = "fast"

    def run(self, desk: Desk) -> list[Item]:
        image, where = desk.image(self.image), desk.on(self.site)
        choice = Choice(self.method, models=desk.models)
        pack = desk.service.query(
            self.question, image, self.budget, self.screenshots, where, choice
        )
        if self.site.strip() and not pack.items and not desk.service.runs(where):
            runs = desk.service.runs(desk.where)
            raise no_site(self.site, (site for run in runs for site in run.sites))
        nothing = notice("No evidence found. Try other words or a larger budget.")
        return [*map(notice, pack.warnings), *(pack.items or [nothing])]


class Advise(Errand, frozen=True):
    """Get the best known route from the present page to a goal, and the pitfalls on it. It is
    quick, so call it at any step. For a task that is only like known ones, it gives the likeliest
    next step."""

    goal: str
    page: Snapshot
    url: Address = ""
    budget: Budget = DEFAULT_ADVICE_BUDGET
    actions: Annotated[
        list[str], Meta(description='Those taken so far, in order, such as: click button "Save"')
    ] = []

    def run(self, desk: Desk) -> list[Item]:
        page = State(text=self.page, url=self.url)
        advice = desk.service.advise(self.goal, page, self.budget, desk.where, self.actions)
        if not advice:
            return [notice(f"No advice: {advice.reason}")]
        return [Item(kind="advice", text=str(advice), citations=tuple(advice.citations))]


class StartRun(Errand, frozen=True):
    """Start to record a browser task, so that later runs can learn from it. Then call record_step
    for the first page and after each action, and finish_run at the end, even if the task failed."""

    goal: str
    tags: list[str] = []

    def run(self, desk: Desk) -> list[Item]:
        run_id = desk.saver.start(self.goal, self.tags)
        return [Item(kind="run", text=f"Recording. run_id: {run_id}", citations=())]


class RecordStep(Errand, frozen=True):
    """Record a page, with the action that led to it."""

    run_id: RunId
    page: Snapshot
    url: Address
    action: Annotated[
        str,
        Meta(
            description="The action that led here, by an element's id or ref on the page before: "
            "click('e12'), fill('e7', 'text'), select_option('e3', 'High'), press('e7', 'Enter') "
            "or goto('URL'). Leave it out for the first page."
        ),
    ] = ""
    error: Annotated[str, Meta(description="The error that the action reported, if any.")] = ""
    thought: Annotated[str, Meta(description="What you plan to do next, and why.")] = ""
    screenshot: Image = ""

    def run(self, desk: Desk) -> list[Item]:
        state = State(
            self.page, self.url, self.action or None, self.thought or None, self.error or None
        )
        index = desk.saver.record(self.run_id, state, desk.image(self.screenshot))
        return [notice(f"Recorded as {self.run_id}:{index}.")]


class FinishRun(Errand, frozen=True):
    """Save the recorded run in the memory."""

    run_id: RunId
    outcome: Literal["success", "failure", "unknown"] = "unknown"

    def run(self, desk: Desk) -> list[Item]:
        run = desk.saver.finish(self.run_id, parse_outcome(self.outcome))
        return [notice(f"Saved {run.id}, with {count(len(run.states), 'state')}.")]


class AddRuns(Errand, frozen=True):
    """Save the runs in a file or folder in the memory. The format is recognised by content:
    Playwright MCP's session logs, browser-use, AgentLab, BrowserGym, WebArena or sitelore's own.
    Of a session's log it saves what is new, so call it after each task."""

    path: Annotated[str, Meta(min_length=1, description="A file or folder on this machine.")]
    goal: Annotated[str, Meta(description="The task, for runs whose files do not say it.")] = ""
    outcome: Literal["success", "failure", "unknown"] = "unknown"

    def run(self, desk: Desk) -> list[Item]:
        report, gaps = desk.saver.add(self.path, self.goal, parse_outcome(self.outcome))
        added, unchanged = (report.verdicts[v] for v in (Verdict.ADDED, Verdict.UNCHANGED))
        problems = [str(problem) for problem in report.problems[:_PROBLEMS_TOLD]]
        if problems and not added and not unchanged:
            raise InvalidInput("\n".join(problems))
        summary = f"Added {count(added, 'run')}, {unchanged} unchanged"
        return [
            notice(f"{summary}, {len(report.problems)} not added."),
            *map(notice, [*problems, *gaps]),
        ]


ASKING: dict[str, Tool[Errand]] = by_name(Query, Advise)

STEP_BY_STEP: dict[str, Tool[Errand]] = by_name(StartRun, RecordStep, FinishRun)

FROM_FILES: dict[str, Tool[Errand]] = by_name(AddRuns)
