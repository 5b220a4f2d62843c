"""A run in the making, whatever drives the browser."""

import logging
import secrets
from collections.abc import Iterable, Mapping
from dataclasses import replace
from datetime import UTC, datetime
from typing import TypedDict

from sitelore.errors import SiteloreError
from sitelore.evidence import Step
from sitelore.filters import read_outcome
from sitelore.formats.redaction import Patterns, compile_patterns, redact
from sitelore.limits import MAX_PAGE_CHARS
from sitelore.memory.memory import Memory
from sitelore.page.actions import read_actions
from sitelore.page.tree import Node
from sitelore.trajectory import State, Trajectory, parse_id, parse_outcome, parse_tags, well_formed

log = logging.getLogger(__name__)


class Options(TypedDict, total=False):
    """What every recorder takes. `redact` is False, True, or more patterns to mask."""

    id: str | None
    outcome: str | bool | None
    tags: Iterable[str] | str | None
    site: str | None
    screenshots: bool
    redact: bool | Patterns


def as_steps(calls: Iterable[str], elements: Mapping[str, Node]) -> list[Step]:
    """As `advise` takes the actions so far. `elements` are those of the page that they were on."""
    actions = (action for call in calls for action in read_actions(call, elements))
    return [Step(verb=a.verb, role=a.role, name=a.name, value=a.value) for a in actions]


class Run:
    """Pages and actions come in turn. Actions with no page between them make one step."""

    def __init__(
        self,
        goal: str,
        memory: Memory | None,
        *,
        id: str | None = None,
        outcome: str | bool | None = None,
        tags: Iterable[str] | str | None = None,
        site: str | None = None,
        screenshots: bool = True,
        redact: bool | Patterns = True,
    ) -> None:
        # All is checked now, so that no mistake shows only once the run is over.
        self.time = datetime.now(UTC)
        self.id = parse_id(
            f"{self.time:%Y%m%d-%H%M%S}-{secrets.token_hex(3)}" if id is None else id
        )
        self.goal = goal
        self.outcome = outcome
        self.takes_screenshots = screenshots
        self.secrets: set[str] = set()
        self.trajectory: Trajectory | None = None
        self._memory = memory
        self._tags, self._site = parse_tags(tags), site
        self._patterns = redact if isinstance(redact, bool) else compile_patterns(redact)
        self._states: list[State] = []
        self._calls: list[str] = []
        self._errors: list[str] = []

    @property
    def outcome(self) -> str | bool | None:
        return self._outcome

    @outcome.setter
    def outcome(self, outcome: str | bool | None) -> None:
        self._outcome = None if outcome is None else parse_outcome(read_outcome(outcome))

    @property
    def awaits_page(self) -> bool:
        return bool(self._calls) or not self._states

    @property
    def url(self) -> str:
        return self._states[-1].url if self._states else ""

    @property
    def steps(self) -> int:
        return len(self._states[1:]) + bool(self._calls)

    def saw(self, page: State) -> None:
        """With no action since the last page, this is a later view of it, and takes its place."""
        page = replace(page, text=well_formed(page.text[:MAX_PAGE_CHARS]))
        if self.awaits_page:
            action, error = ("\n".join(lines) or None for lines in (self._calls, self._errors))
            self._states.append(replace(page, action=action, error=error))
            self._calls, self._errors = [], []
        else:
            last = self._states[-1]
            self._states[-1] = replace(
                last, text=page.text, url=page.url, screenshot=page.screenshot
            )

    def did(self, call: str, error: str | None = None) -> None:
        self._calls.append(call)
        self._errors += [error] if error else []

    def thought(self, text: str) -> None:
        """Of what to do on the last page."""
        if text and self._states:
            last = self._states[-1]
            self._states[-1] = replace(last, thought=f"{last.thought or ''}\n{text}".strip())

    def end(self, crash: BaseException | None = None) -> None:
        """Stores the run, once. If it crashed, no trouble in storing it hides the crash."""
        if self.trajectory or not (self._states or crash):
            return
        if self.awaits_page:  # the browser went before it showed what the last action did
            self.saw(State())
        if crash:
            self.thought(f"The run crashed: {type(crash).__name__}: {crash}".rstrip(": "))
        self.trajectory = self._masked(
            Trajectory(
                id=self.id,
                states=tuple(self._states),
                goal=self.goal,
                outcome="failure" if crash else self._outcome,
                time=self.time,
                tags=self._tags,
                site=self._site,
            )
        )
        try:
            if self._memory is not None:
                self._memory.insert(self.trajectory)
        except SiteloreError as error:
            if not crash:
                raise
            log.warning("The crashed run %s could not be stored: %s", self.id, error)

    def _masked(self, trajectory: Trajectory) -> Trajectory:
        if self._patterns is False:
            return trajectory
        return redact(trajectory, () if self._patterns is True else self._patterns, self.secrets)
