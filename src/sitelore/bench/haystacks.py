"""Chooses the runs of both tiers: a small core that bears the answers, and fillers."""

import re
from collections import Counter, defaultdict, deque
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from random import Random

from sitelore.bench.dataset import EvidenceGroup, Question
from sitelore.bench.metrics import is_found, normalise
from sitelore.errors import InvalidInput
from sitelore.formats.files import read_paths
from sitelore.formats.sources import Problem, Source
from sitelore.methods.method import Progress
from sitelore.sites import default_site, host_of
from sitelore.trajectory import Outcome, Trajectory

_VALUE = re.compile(r"""["“][^"”]*["”]|(?<!\w)'[^']*'(?!\w)|\S*\d\S*""")

_TASK_WORDS = 4

Haystacks = dict[str, list[str]]


@dataclass(frozen=True)
class Candidate:
    id: str
    domain: str
    outcome: Outcome | None
    task: tuple[str, ...]  # its site and how its goal opens; runs of one task look alike
    holds: frozenset[EvidenceGroup]


@dataclass(frozen=True)
class Needs:
    """A haystack must have one run of each of the `parts`. No filler may be among `bearers`."""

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
        domain = run.to_dict().get("domain")
        if domain is None and len(domains) > 1:
            raise InvalidInput(f'{source.place}: the questions have several domains; add "domain"')
        holds = _held(run, groups)
        domain = str(min(domains) if domain is None else domain)
        candidates[run.id] = Candidate(run.id, domain, run.outcome, _task(run), holds)
        progress(1, 0)
    return candidates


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
        )
    return Needs(parts, frozenset[str]().union(*listed, *sourced, *found))


def _held(run: Trajectory, groups: set[EvidenceGroup]) -> frozenset[EvidenceGroup]:
    if not groups:
        return frozenset()
    steps = [f"{state.action or ''} {state.thought or ''}" for state in run.states]
    texts = {" ".join([run.goal, *steps]), *(state.text for state in run.states)}
    pages = list(map(normalise, texts))
    return frozenset(group for group in groups if any(is_found(group, page) for page in pages))


def _task(run: Trajectory) -> tuple[str, ...]:
    site = run.site or default_site(host_of(run.states[0].url))
    return site, *_VALUE.sub(" ", run.goal).casefold().split()[:_TASK_WORDS]


def haystack(
    needs: Sequence[Needs], candidates: Mapping[str, Candidate], size: int, random: Random
) -> list[str]:
    """Shuffled. It is larger than `size` if the core is, and smaller if the fillers run out."""
    chosen = core([part for each in needs for part in each.parts], random)
    bearers = frozenset[str]().union(*(each.bearers for each in needs))
    others = [candidates[key] for key in sorted(candidates) if key not in bearers]
    chosen += _fillers([candidates[key] for key in chosen], others, size - len(chosen), random)
    random.shuffle(chosen)
    return chosen


def core(parts: Collection[frozenset[str]], random: Random) -> list[str]:
    """A run of each part, chosen greedily, with none that the others make needless."""
    chosen, unmet = [], list(parts)
    while unmet:
        covers = Counter(run for part in unmet for run in part)
        most = max(covers.values())
        chosen.append(best := random.choice(sorted(run for run in covers if covers[run] == most)))
        unmet = [part for part in unmet if best not in part]
    for run in list(chosen):
        rest = set(chosen) - {run}
        if all(part & rest for part in parts):
            chosen.remove(run)
    return chosen


def _fillers(
    present: Sequence[Candidate], others: Sequence[Candidate], wanted: int, random: Random
) -> list[str]:
    """Each has whichever outcome the haystack has less of. Runs with none come in last."""
    queues = {
        outcome: deque(_varied((each for each in others if each.outcome == outcome), random))
        for outcome in ("success", "failure", None)
    }
    counts, chosen = Counter[str | None](each.outcome for each in present), list[str]()
    while len(chosen) < wanted and (left := [outcome for outcome in queues if queues[outcome]]):
        outcome = min(left, key=lambda outcome: (outcome is None, counts[outcome]))
        chosen.append(queues[outcome].popleft())
        counts[outcome] += 1
    return chosen


def _varied(candidates: Iterable[Candidate], random: Random) -> list[str]:
    """In random order, except that no task has a second turn before each has had one."""
    shuffled = list(candidates)
    random.shuffle(shuffled)
    turns = defaultdict[int, list[str]](list)
    seen = Counter[tuple[str, ...]]()
    for each in shuffled:
        turns[seen[each.task]].append(each.id)
        seen[each.task] += 1
    for turn in turns.values():  # else the commonest tasks would lead each turn
        random.shuffle(turn)
    return [key for turn in turns.values() for key in turn]
