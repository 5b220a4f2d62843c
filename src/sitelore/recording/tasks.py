"""Cuts all that an agent does with a browser's MCP server into runs, one for each task."""

import logging
import secrets
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from itertools import takewhile
from pathlib import Path
from time import time

from sitelore.evidence import Step
from sitelore.formats.importers.browser_tools import Browsing, Reply
from sitelore.formats.importers.tool_calls import Arguments, calls_of
from sitelore.formats.redaction import Redaction
from sitelore.formats.redaction.passwords import typed_passwords
from sitelore.limits import MAX_PAGE_CHARS, MAX_STATES
from sitelore.memory.journal import Journal
from sitelore.page.actions import read_calls
from sitelore.page.read import parse_tree
from sitelore.recording.run import as_steps
from sitelore.sites import host_of
from sitelore.trajectory import Outcome, State, Trajectory

log = logging.getLogger(__name__)

_PAUSE_SECONDS = 60  # longer than an agent thinks, so a person has asked for something else
_IDLE_SECONDS = 5 * 60
_NAMED_IDLE_SECONDS = 30 * 60
_MAX_STATES = 500
_MAX_CHARS = 64_000_000


class Tasks:
    """Each step is masked and put in a journal. `save` gets each run that ends, and its journal."""

    def __init__(
        self, journals: Path, redaction: Redaction, save: Callable[[Trajectory, Journal], None]
    ) -> None:
        self._journals = journals
        self._redaction = redaction
        self._save = save
        self._browsing = Browsing()
        self._passwords: set[str] = set()  # a later task may show what an earlier one typed
        self._last_call = time()
        self._previous: Trajectory | None = None
        self._run: Trajectory
        self._begin("")

    @property
    def goal(self) -> str:
        return self._run.goal

    @property
    def page(self) -> State:
        return self._browsing.page

    @property
    def taken(self) -> Sequence[Step]:
        """The actions of this task that went well."""
        return self._taken[-MAX_STATES:]

    def step(self, tool: str, arguments: Arguments, reply: Reply) -> None:
        if self._is_new_task(tool, arguments):
            self.end()
        states = self._states
        if len(states) >= _MAX_STATES or sum(len(state.text) for state in states) > _MAX_CHARS:
            self.end(next_goal=self.goal)
        if len(reply.snapshot or "") >= MAX_PAGE_CHARS:
            log.warning("A page of over %s characters is not recorded.", f"{MAX_PAGE_CHARS:,}")
            reply = replace(reply, snapshot=None)
        self._last_call = time()
        if not reply.error and (calls := list(calls_of(tool, arguments, self.page.text))):
            self._taken += as_steps(calls, parse_tree(self.page.text).elements)
        self._browsing.add(tool, arguments, reply)
        self._keep()
        if tool == "browser_close" and not self.goal:
            self.end()

    def start(self, goal: str) -> None:
        """An agent may open the first page before it names its task."""
        self._last_call = time()
        if self.goal == goal or (not self.goal and len(self._states) == 1):
            self._run = replace(self._run, goal=goal)
            self._keep(whole=True)
        else:
            self.end(next_goal=goal)

    def finish(self, goal: str, outcome: Outcome | None) -> Trajectory | None:
        """The agent may speak only after its run has ended by itself, as on closing the browser."""
        previous = self._previous
        if not self.goal and not self._has_news and previous and not previous.outcome:
            return self._hand_over(previous, self._journal_of(previous), goal, outcome)
        if not self._states and self.page.text:  # the answer was on the page that it began with
            self._browsing.states.append(self.page)
        if not self._states:
            self._begin("")
            return None
        run, journal = self._take("")
        return self._hand_over(run, journal, goal, outcome)

    def end(self, next_goal: str = "") -> None:
        has_news = self._has_news
        run, journal = self._take(next_goal)
        if has_news:
            self._hand_over(run, journal)
        else:
            journal.discard()

    def end_if_idle(self) -> None:
        """A connection may stay open for days, and others should not wait for what it learnt."""
        patience = _NAMED_IDLE_SECONDS if self.goal else _IDLE_SECONDS
        if time() - self._last_call > patience:
            self.end()

    @property
    def _states(self) -> list[State]:
        seen, pending = self._browsing.states, self._browsing.pending
        return [*seen, State(action="\n".join(pending))] if seen and pending else [*seen]

    @property
    def _has_news(self) -> bool:
        """Another look at the page where the last run ended is no run."""
        known = [state.text for state in self._previous.states[-1:]] if self._previous else []
        return [state.text for state in self._states] not in ([], known)

    def _is_new_task(self, tool: str, arguments: Arguments) -> bool:
        """With no task named, going to an address starts one, unless it is part of the work."""
        self.end_if_idle()
        calls = read_calls("\n".join(calls_of(tool, arguments)))
        states = self._states
        if self.goal or not states or [call.name for call in calls] != ["goto"]:
            return False
        url = calls[0].arguments[0]
        has_typed = any("fill(" in (state.action or "") for state in states)
        return (
            time() - self._last_call > _PAUSE_SECONDS
            or host_of(url) not in {host_of(state.url) for state in states}
            or (has_typed and url.rstrip("/") == states[0].url.rstrip("/"))
        )

    def _begin(self, goal: str) -> None:
        self._run = Trajectory(secrets.token_hex(6), (), goal)
        self._journal = self._journal_of(self._run)
        self._kept: Sequence[State] = ()
        self._taken: list[Step] = []

    def _take(self, next_goal: str) -> tuple[Trajectory, Journal]:
        taken = replace(self._run, states=self._browsing.take()), self._journal
        self._begin(next_goal)
        return taken

    def _journal_of(self, run: Trajectory) -> Journal:
        return Journal(self._journals / f"{run.id}.jsonl")

    def _hand_over(
        self, run: Trajectory, journal: Journal, goal: str = "", outcome: Outcome | None = None
    ) -> Trajectory:
        when = run.time or datetime.now(UTC)
        self._previous = replace(run, goal=run.goal or goal, outcome=outcome, time=when)
        masked = self._redaction.apply(self._previous, self._passwords)
        self._write(journal, masked, 0)
        self._save(masked, journal)
        return masked

    def _keep(self, whole: bool = False) -> None:
        """Only what is new is written. A password rewrites it all, for the goal may have had it."""
        states = self._states
        pairs = zip(states, self._kept, strict=False)
        start = 0 if whole else len(list(takewhile(lambda pair: pair[0] == pair[1], pairs)))
        if start == len(states):
            return
        before = [replace(state, action=None) for state in states[:start][-1:]]
        if typed := {value for _, value in typed_passwords([*before, *states[start:]])}:
            self._passwords |= {value for value in typed if len(value) > 1}  # not single keys
            start = 0
        self._run = replace(self._run, time=self._run.time or datetime.now(UTC))
        masked = self._redaction.apply(replace(self._run, states=states[start:]), self._passwords)
        self._kept = states if self._write(self._journal, masked, start) else ()

    def _write(self, journal: Journal, run: Trajectory, start: int) -> bool:
        try:
            journal.write(run, start)
        except OSError as error:
            log.warning("Steps are held in memory alone: %s", error.strerror or error)
            return False
        return True
