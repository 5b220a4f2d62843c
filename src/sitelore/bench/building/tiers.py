"""Chooses haystacks: a minimal core that covers the answers, and fillers that bear none."""

from collections import Counter, defaultdict, deque
from collections.abc import Collection, Iterable, Mapping, Sequence
from random import Random

from sitelore.bench.building.candidates import Candidate, Needs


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
