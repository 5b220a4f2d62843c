"""Chooses the runs of both tiers: a small core that bears the answers, and fillers."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from heapq import heapify, heappop, heappush
from itertools import accumulate, islice
from operator import or_
from pathlib import Path
from random import Random

from sitelore.bench.dataset import EvidenceGroup, Question, ability
from sitelore.bench.metrics import is_found, normalise
from sitelore.errors import InvalidInput
from sitelore.formats.files import read_paths
from sitelore.formats.sources import Problem, Source
from sitelore.methods.method import Progress
from sitelore.sites import default_site, host_of
from sitelore.trajectory import Outcome, Trajectory

_VALUE = re.compile(r"""["“][^"“”]*["”]|(?<!\w)'[^']*'(?!\w)|(?<!\S)[^\s\d]*+\d\S*""")

_TASK_WORDS = 4
_RESTARTS = 10
# What counts against a filler, where one run of its task in the haystack already counts 1.
_AN_ANSWER, _LIKENESS, _EASE, _CHANCE = 1.0, 2.0, 0.1, 0.3

_OUTCOMES: tuple[Outcome | None, ...] = ("success", "failure", None)

Haystacks = dict[str, list[str]]
Task = tuple[str, ...]  # its site and how its goal opens; runs of one task look alike


@dataclass(frozen=True, eq=False)
class Candidate:
    id: str
    domain: str
    outcome: Outcome | None
    task: Task
    words: frozenset[str]  # of its goal, values aside
    holds: frozenset[EvidenceGroup]


@dataclass(frozen=True)
class Needs:
    """A haystack must have one run of each of the `parts`. `bearers` are all that hold any."""

    parts: list[frozenset[str]]
    bearers: frozenset[str]


def read_sources(paths: Iterable[Path]) -> Iterator[Source]:
    """A run that is left out might be the one that bears an answer, so a bad one stops the work."""
    for source in read_paths(paths):
        if isinstance(source, Problem):
            raise InvalidInput(str(source))
        yield source


def survey(
    paths: Sequence[Path], questions: Sequence[Question], progress: Progress
) -> dict[str, Candidate]:
    domains = {question.domain for question in questions}
    groups = {group for question in questions for group in question.evidence}
    candidates: dict[str, Candidate] = {}
    for source in read_sources(paths):
        run = source.trajectory
        if run.id in candidates:
            raise InvalidInput(f"{source.place}: the id {run.id} is used twice; change one")
        domain, words, holds = (
            domain_of(source, domains),
            frozenset(_wording(run)),
            _held(run, groups),
        )
        candidates[run.id] = Candidate(run.id, domain, run.outcome, task_of(run), words, holds)
        progress(1, 0)
    return candidates


def domain_of(source: Source, domains: Collection[str]) -> str:
    """`domains` are those of the questions."""
    domain = source.trajectory.to_dict().get("domain")
    if domain is None and len(domains) > 1:
        raise InvalidInput(f'{source.place}: the questions have several domains; add "domain"')
    return str(min(domains) if domain is None else domain)


def anchor_of(question: Question, questions: Mapping[str, Question]) -> Question:
    """The question whose labels choose its haystack: itself, if it has any."""
    if question.anchor is None or _is_labelled(question):
        return question
    if ability(question.category) != "premise":
        raise InvalidInput(f"question {question.id} has an `anchor` but a true premise; label it")
    anchor = questions.get(question.anchor)
    if not (anchor and anchor.domain == question.domain and _is_labelled(anchor)):
        raise InvalidInput(
            f"the anchor of question {question.id}, {question.anchor!r:.80}, is no labelled "
            f"question of the domain {question.domain}; correct it"
        )
    return anchor


def _is_labelled(question: Question) -> bool:
    return bool(question.bearers or question.sources or question.evidence)


def needs_of(question: Question, candidates: Mapping[str, Candidate]) -> Needs:
    """The parts come from the surest label that it has: `bearers`, `sources` or `evidence`."""
    own = {key: each for key, each in candidates.items() if each.domain == question.domain}
    listed = [frozenset(runs) for runs in question.bearers]
    sourced = [frozenset([run]) for run in question.source_runs]
    found = [
        frozenset(key for key, each in own.items() if group in each.holds)
        for group in question.evidence
    ]
    if unknown := frozenset[str]().union(*listed, *sourced) - own.keys():
        raise InvalidInput(
            f"question {question.id} names {min(unknown)}, which is no trajectory of the domain "
            f"{question.domain}; correct its label"
        )
    parts = listed or sourced or found
    if not (parts and all(parts)):
        raise InvalidInput(
            f"no trajectory is known to answer question {question.id}; give it `sources`, "
            "`bearers`, or `evidence` that stands on a recorded page"
            + (", or else an `anchor`" if ability(question.category) == "premise" else "")
        )
    return Needs(parts, frozenset[str]().union(*listed, *sourced, *found))


def _held(run: Trajectory, groups: set[EvidenceGroup]) -> frozenset[EvidenceGroup]:
    if not groups:
        return frozenset()
    steps = [f"{state.action or ''} {state.thought or ''}" for state in run.states]
    texts = {" ".join([run.goal, *steps]), *(state.text for state in run.states)}
    pages = list(map(normalise, texts))
    return frozenset(group for group in groups if any(is_found(group, page) for page in pages))


def task_of(run: Trajectory) -> Task:
    site = run.site or default_site(host_of(run.states[0].url))
    return site, *_wording(run)[:_TASK_WORDS]


def _wording(run: Trajectory) -> list[str]:
    return _VALUE.sub(" ", run.goal).casefold().split()


class Domain:
    """The runs of one domain, and what its questions need. All haystacks share one core."""

    def __init__(self, runs: Iterable[Candidate], needs: Sequence[Needs], random: Random) -> None:
        self._runs = {run.id: run for run in sorted(runs, key=lambda run: run.id)}
        self._answers = Counter(run for each in needs for run in each.bearers)
        self._tried = Counter(run.task for run in self._runs.values())
        self._solved = Counter(run.task for run in self._runs.values() if run.outcome == "success")
        outcomes = {key: run.outcome for key, run in self._runs.items()}
        self._core = core([part for each in needs for part in each.parts], outcomes, random)

    def small(self, size: int, random: Random) -> list[str]:
        """Any run outside the core may fill it."""
        others = [run for run in self._runs.values() if run.id not in self._core]
        return self._filled(self._core, {run: self._against(run) for run in others}, size, random)

    def medium(self, needs: Needs, size: int, random: Random) -> list[str]:
        """The question has the same evidence as in Small's core, and no other."""
        own = [key for key in self._core if any(key in part for part in needs.parts)]
        goals = [self._runs[key].words for key in own]
        against = {
            run: self._against(run) + _LIKENESS * max(_likeness(run.words, goal) for goal in goals)
            for run in self._runs.values()
            if run.id not in needs.bearers
        }
        return self._filled(own, against, size, random)

    def _against(self, run: Candidate) -> float:
        ease = self._solved[run.task] / self._tried[run.task]
        return _AN_ANSWER * self._answers[run.id] + _EASE * ease

    def _filled(
        self, present: Sequence[str], against: Mapping[Candidate, float], size: int, random: Random
    ) -> list[str]:
        """Shuffled. It is larger than `size` if the core is, and smaller if the fillers run out."""
        costs = {run: cost + _CHANCE * random.random() for run, cost in against.items()}
        fillers = _fillers([self._runs[key] for key in present], costs)
        chosen = [*present, *islice(fillers, max(size - len(present), 0))]
        random.shuffle(chosen)
        return chosen


def _likeness(one: frozenset[str], other: frozenset[str]) -> float:
    return len(one & other) / max(len(one | other), 1)


def _fillers(present: Sequence[Candidate], costs: Mapping[Candidate, float]) -> Iterator[str]:
    """Each is the cheapest of whichever outcome there is less of. Runs with none come in last."""
    tasks = Counter(run.task for run in present)
    outcomes = Counter(run.outcome for run in present)
    alike = defaultdict[tuple[Outcome | None, Task], list[Candidate]](list)  # the cheapest last
    for run in sorted(costs, key=costs.__getitem__, reverse=True):
        alike[run.outcome, run.task].append(run)
    heaps = {kind: [(0.0, task) for of, task in alike if of == kind] for kind in _OUTCOMES}
    for heap in heaps.values():
        heapify(heap)
    while left := [outcome for outcome in _OUTCOMES if heaps[outcome]]:
        outcome = min(left, key=lambda outcome: (outcome is None, outcomes[outcome]))
        known, task = heappop(heaps[outcome])
        runs = alike[outcome, task]
        cost = tasks[task] + costs[runs[-1]]
        if cost == known:  # costs only rise, so one that is up to date is the least
            tasks[task] += 1
            outcomes[outcome] += 1
            yield runs.pop().id
        if runs:
            heappush(heaps[outcome], (cost, task))


def core(
    parts: Sequence[frozenset[str]], outcomes: Mapping[str, Outcome | None], random: Random
) -> list[str]:
    """A run of each part: few runs, then few parts held twice, then balanced outcomes.

    Each greedy start takes in other runs for as long as one lets it drop some to its gain.
    """
    covers: dict[str, int] = defaultdict(int)  # a bit for each part
    for number, part in enumerate(parts):
        for run in sorted(part):
            covers[run] |= 1 << number
    everything = (1 << len(parts)) - 1

    def cost(runs: Sequence[str]) -> tuple[int, int, int]:
        counts = Counter(outcomes.get(run) for run in runs)
        held = sum(covers[run].bit_count() for run in runs)
        return len(runs), held, abs(counts["success"] - counts["failure"])

    def pruned(runs: Sequence[str]) -> list[str]:
        """The earliest go first."""
        later = [*accumulate((covers[run] for run in reversed(runs)), or_, initial=0)][-2::-1]
        kept, held = [], 0
        for run, rest in zip(runs, later, strict=True):
            if held | rest != everything:
                kept.append(run)
                held |= covers[run]
        return kept

    def search() -> list[str]:
        order, chosen, unmet = random.sample(list(covers), len(covers)), [], everything
        while unmet:
            gains = {run: (covers[run] & unmet).bit_count() for run in order}
            chosen.append(max(gains, key=gains.__getitem__))
            unmet &= ~covers[chosen[-1]]
        chosen, before = pruned(chosen), None
        while chosen != before:
            before = chosen
            for run in order:
                if run not in chosen:
                    chosen = min(chosen, pruned([*chosen, run]), key=cost)
        return chosen

    return min((search() for _ in range(_RESTARTS)), key=cost)
