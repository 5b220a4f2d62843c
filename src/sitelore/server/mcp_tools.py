"""The tools that the MCP server offers besides those for exploring."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta, Struct

from sitelore.advice import DEFAULT_ADVICE_BUDGET
from sitelore.errors import InvalidInput
from sitelore.evidence import Item
from sitelore.filters import Filter
from sitelore.formats.screenshots import find_screenshot, is_inline
from sitelore.memory.service import Service
from sitelore.methods.registry import Choice
from sitelore.methods.tools.paging import notice
from sitelore.methods.tools.scope import no_site
from sitelore.methods.tools.tool import Tool, by_name
from sitelore.models.images import read_screenshot
from sitelore.models.roles import Models
from sitelore.pack.markdown import count
from sitelore.server.mcp_saving import Saver
from sitelore.store.records import Verdict
from sitelore.trajectory import State, parse_outcome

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
        nothing = notice("No evidence found. Try other words or a larger budget, or list_screens.")
        return [*map(notice, pack.warnings), *(pack.items or [nothing])]


class Advise(Errand, frozen=True):
    """Get the best known route from the present page to a goal, and the pitfalls on it. It is
    quick, so call it at any step. An unknown page or task gets no advice."""

    goal: str
    page: Snapshot
    url: Address = ""
    budget: Budget = DEFAULT_ADVICE_BUDGET

    def run(self, desk: Desk) -> list[Item]:
        page = State(text=self.page, url=self.url)
        advice = desk.service.advise(self.goal, page, self.budget, desk.where)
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
    Playwright MCP's session logs, browser-use, AgentLab, BrowserGym, WebArena or sitelore's own."""

    path: Annotated[str, Meta(min_length=1, description="A file or folder on this machine.")]
    goal: Annotated[str, Meta(description="The task, for runs whose files do not say it.")] = ""

    def run(self, desk: Desk) -> list[Item]:
        report, gaps = desk.saver.add(self.path, self.goal)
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
