"""The first, wide pass: lexical and dense hits, fused by rank."""

from dataclasses import dataclass

from sitelore.models.vectors import Vector
from sitelore.search.question import Question
from sitelore.store.backend import Haystack
from sitelore.store.records import Unit

_FUSION = 10  # the larger, the less the very first ranks stand out
_PER_SUBJECT = 12


@dataclass(frozen=True)
class Hit:
    unit: Unit
    score: float


def find_hits(
    haystack: Haystack, question: Question, meaning: Vector | None, limit: int
) -> list[Hit]:
    """Best first. Each thing that the question compares also gets a search of its own."""
    rankings = [haystack.match_words(question.weights, limit)]
    if meaning is not None:
        rankings.append(haystack.match_meaning(meaning, limit // 2))
    named = frozenset().union(*question.subjects)
    rest = {term: weight / 4 for term, weight in question.weights.items() if term not in named}
    for subject in question.subjects:
        rankings.append(haystack.match_words(rest | dict.fromkeys(subject, 1.0), _PER_SUBJECT))
    units: dict[int, Unit] = {}
    scores: dict[int, float] = {}
    for ranking in rankings:
        for rank, (unit, _) in enumerate(ranking):
            units[unit.key] = unit
            scores[unit.key] = scores.get(unit.key, 0) + 1 / (_FUSION + rank)
    return [Hit(units[key], scores[key]) for key in sorted(scores, key=lambda k: (-scores[k], k))]
