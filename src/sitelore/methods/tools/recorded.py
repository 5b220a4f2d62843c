"""Finds the run or the state that a citation names, inside the haystack."""

from collections import ChainMap
from dataclasses import dataclass
from functools import cached_property

from sitelore.atlas.screens import Sight, see
from sitelore.errors import InvalidInput, NotFound
from sitelore.evidence import Citation
from sitelore.page.actions import read_actions
from sitelore.page.read import read_page
from sitelore.store.backend import Haystack
from sitelore.store.records import decode_body
from sitelore.trajectory import State, Trajectory

_MAX_DIGITS = 9


@dataclass(frozen=True)
class Moment:
    """One state of one run."""

    trajectory: Trajectory
    index: int

    @property
    def state(self) -> State:
        return self.trajectory.states[self.index]

    @property
    def citation(self) -> Citation:
        return Citation(self.trajectory.id, self.index)

    @cached_property
    def sight(self) -> Sight:
        return see(self.state.url, self.state.text)

    @property
    def title(self) -> str:
        return self.sight.title or "untitled"

    @property
    def action(self) -> str:
        """What led here, by the name of its element."""
        if not self.state.action:
            return ""
        before = self.trajectory.states[max(self.index - 1, 0) : self.index]
        elements = ChainMap(*(read_page(state.text).elements for state in before))
        return ", ".join(map(str, read_actions(self.state.action, elements)))


def find_run(haystack: Haystack, name: str) -> Trajectory:
    """`name` is a run's id, or a citation of one of its states."""
    for run in (name, name.strip(), name.strip().rpartition(":")[0]):
        if (body := haystack.body(run)) is not None:
            return decode_body(run, body)
    raise _no_run(name)


def find_moment(haystack: Haystack, citation: str) -> Moment:
    run, _, number = citation.rstrip().rpartition(":")
    if not (run and number.isdecimal() and len(number) <= _MAX_DIGITS):
        raise InvalidInput(
            f"{citation!r:.80} is not a citation; write a run's id and a state, as in a41f:3"
        )
    if (body := haystack.body(run)) is None:
        raise _no_run(run)
    trajectory = decode_body(run, body)
    if int(number) >= len(trajectory.states):
        last = len(trajectory.states) - 1
        raise NotFound(f"{run} has no state {number}; its states are 0 to {last}")
    return Moment(trajectory, int(number))


def _no_run(name: str) -> NotFound:
    # The same whether the run is unknown or outside the filter.
    return NotFound(f"there is no run {name!r:.80} here; take an id from a search's results")
