"""How often advice names the element that a run acted on next, and how often it is given wrongly.

    python -m benchmarks.advice [CORPUS] [--misses]

Each run is left out of the haystack in turn. Two runs did the same task if their goals are equal
once quotations, numbers and any "with … {…}" list are taken out. That rule is not the one by which
`advise` matches goals.
"""

import argparse
import random
import re
import statistics
import time
from collections import Counter
from collections.abc import Collection
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TypeVar

from benchmarks.corpus import Corpus
from sitelore import State, Trajectory
from sitelore.atlas.detours import straight_path
from sitelore.atlas.moves import Move, read_moves, settle
from sitelore.atlas.screens import see
from sitelore.evidence import DEFAULT_ADVICE_BUDGET, Advice
from sitelore.filters import Filter
from sitelore.memory.engine import Engine
from sitelore.page.address import path_pattern

T = TypeVar("T")

_PAIRS = 1000  # of a goal and a page, for each of the two measures that pair them
_VALUES = re.compile(r"""\s*with \w+ \{.*\}|"[^"]*"|\d+""", re.DOTALL)


def task_of(run: Trajectory) -> str:
    return _VALUES.sub("", run.goal).casefold()


def _some(choices: list[T], run: Trajectory, most: int) -> list[T]:
    return random.Random(run.id).sample(choices, min(len(choices), max(most, 1)))


def moves_of(run: Trajectory) -> list[tuple[State, Move, bool]]:
    """Each action on a named element, its page, and whether it was on the run's straight path."""
    sights = [see(state.url, state.text) for state in run.states]
    pages = {id(sight): state for sight, state in zip(sights, run.states, strict=True)}
    moves = read_moves(run.states, sights, settle(run.states, sights))
    straight = set(map(id, straight_path(moves)))
    return [(pages[id(m.before)], m, id(m) in straight) for m in moves if m.action.name]


class Measure:
    def __init__(self, engine: Engine, runs: Collection[Trajectory]) -> None:
        self._engine = engine
        self.runs = runs
        self.successes = [r for r in runs if r.outcome == "success" and len(r.states) > 1]
        self.hits: Counter[str] = Counter()
        self.cases: Counter[str] = Counter()
        self.misses: list[str] = []
        self.costs: list[tuple[float, int]] = []

    def next_elements(self) -> None:
        repeats = Counter(map(task_of, self.successes))
        for run in (run for run in self.successes if repeats[task_of(run)] > 1):
            for page, move, is_straight in moves_of(run):
                advice = self._advise(run.goal, page, without={run.id})
                names = [step.name for step in advice.steps]
                here = [step.name for step in advice.steps if step.element]
                name = move.action.name
                self._note("a route is given", bool(names))
                self._note("the advice names the next element", f'"{name}"' in advice.text)
                self._note("  in its route", name in names)
                self._note("  in its route, as on this page", name in here)
                self._note("  as its very first step", [name] == names[:1])
                self._note("it says that the task is done, yet the run goes on", advice.done)
                if is_straight:
                    self._note("the route names it, failed steps and detours aside", name in names)
                if name not in names:
                    self.misses.append(f"{run.id}:{move.state} {move}: {advice.reason or names}")

    def unknown_tasks(self) -> None:
        """Every goal on its own pages, with all runs of its task left out."""
        for run in self.runs:
            same = {other.id for other in self.runs if task_of(other) == task_of(run)}
            taken = {move.action.name for _, move, _ in moves_of(run)}
            for page in run.states[:3]:
                advice = self._advise(run.goal, page, same)
                self._note("advice for a task that is left out", bool(advice))
                strays = any(step.name not in taken for step in advice.steps[:1])
                self._note_wrong("  whose first step the run never took", strays, run, page, advice)

    def foreign_tasks(self) -> None:
        """Every other task's goal, on the pages where a known route passes."""
        hosts = list({task_of(run): run for run in self.successes}.values())
        tasks = {task_of(run): run for run in self.runs}
        for run in tasks.values():
            same = {other.id for other in self.runs if task_of(other) == task_of(run)}
            for host in _some(
                [host for host in hosts if host.id not in same], run, _PAIRS // len(tasks)
            ):
                advice = self._advise(run.goal, page := host.states[0], same)
                what = "advice for it on another task's first page"
                self._note_wrong(what, bool(advice), run, page, advice)

    def unknown_screens(self) -> None:
        """Each known task, on screens whose path none of its runs passed."""
        screens = {path_pattern(state.url): state for run in self.runs for state in run.states}
        tasks = {task_of(run): run for run in self.successes}
        for task, run in tasks.items():
            own = (s for other in self.runs if task_of(other) == task for s in other.states)
            paths = {path_pattern(state.url) for state in own}
            elsewhere = [page for path, page in screens.items() if path not in paths]
            for page in _some(elsewhere, run, _PAIRS // len(tasks)):
                advice = self._advise(run.goal, page, set())
                is_given = bool(advice.steps or advice.done)
                self._note_wrong("a route from a screen off the task", is_given, run, page, advice)

    def _note_wrong(
        self, what: str, is_so: bool, run: Trajectory, page: State, advice: Advice
    ) -> None:
        self._note(what, is_so)
        if is_so:
            told = advice.text.splitlines()[3:6]
            self.misses.append(f"{what.strip()}: {run.goal[:90]!r} on {page.url[-50:]}: {told}")

    def _note(self, what: str, is_so: bool) -> None:
        self.cases[what] += 1
        self.hits[what] += is_so

    def _advise(self, goal: str, page: State, without: set[str]) -> Advice:
        where = Filter.of(run.id for run in self.runs if run.id not in without)
        started = time.perf_counter()
        seen = State(page.text, page.url)
        advice = self._engine.advise(goal, seen, DEFAULT_ADVICE_BUDGET, where)
        if advice.steps:
            self.costs.append((time.perf_counter() - started, advice.tokens))
        return advice


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", nargs="?", type=Path, default=Path("benchmarks/trackers"))
    parser.add_argument("--misses", action="store_true", help="list each miss and wrong advice")
    args = parser.parse_args()
    corpus = Corpus(args.corpus)
    with (
        TemporaryDirectory() as store,
        closing(Engine(store, create=True, embedder="none")) as engine,
    ):
        engine.add(corpus.sources(), screenshots=False)
        measure = Measure(engine, [run for run in corpus.trajectories.values() if run.goal])
        measure.next_elements()
        measure.unknown_tasks()
        measure.foreign_tasks()
        measure.unknown_screens()
    if args.misses:
        print("\n".join(measure.misses))
    for what, cases in measure.cases.items():
        print(f"{what:52} {measure.hits[what]:4} of {cases:4}  {measure.hits[what] / cases:6.1%}")
    if measure.costs:
        seconds, tokens = zip(*measure.costs, strict=True)
        print(f"a route takes a median of {statistics.median(seconds) * 1000:.0f} ms", end="")
        print(f" and {statistics.median(tokens):.0f} tokens; at most {max(tokens)} tokens")


if __name__ == "__main__":
    main()
