"""The first, wide pass: lexical and dense hits, fused by rank."""

from dataclasses import dataclass

from sitelore.atlas.facts import Picture, from_unit
from sitelore.models.images import Screenshot
from sitelore.models.vectors import Vector
from sitelore.models.words import terms
from sitelore.search.question import Question
from sitelore.store.backend import Haystack
from sitelore.store.records import Unit

_FUSION = 10  # the larger, the less the very first ranks stand out
_PER_SIDE_SEARCH = 12
_PICTURES = 24
_ALIKE = 0.25  # screenshots of unrelated pages have a lower cosine
_OBJECTIONS = terms("cannot must need invalid required error failed")


@dataclass(frozen=True)
class Hit:
    unit: Unit
    score: float


def find_pictures(haystack: Haystack, image: Screenshot | None) -> list[tuple[Unit, float]]:
    """The stored screenshots that look like the question's, with their cosines, best first."""
    nearest = haystack.match_look(image.look, _PICTURES) if image else []
    return [(unit, cosine) for unit, cosine in nearest if cosine >= _ALIKE]


def find_hits(
    haystack: Haystack,
    question: Question,
    meaning: Vector | None,
    limit: int,
    picture: Unit | None = None,
) -> list[Hit]:
    """Best first."""
    rankings = [haystack.match_words(question.weights, limit)]
    if meaning is not None:
        rankings.append(haystack.match_meaning(meaning, question.weights, 3 * limit // 4))
    named = frozenset().union(*question.subjects)
    rest = {term: weight / 4 for term, weight in question.weights.items() if term not in named}
    for focus in _side_searches(question, picture):
        rankings.append(haystack.match_words(rest | dict.fromkeys(focus, 1.0), _PER_SIDE_SEARCH))
    units: dict[int, Unit] = {}
    scores: dict[int, float] = {}
    for ranking in rankings:
        for rank, (unit, _) in enumerate(ranking):
            units[unit.key] = unit
            scores[unit.key] = scores.get(unit.key, 0) + 1 / (_FUSION + rank)
    return [Hit(units[key], scores[key]) for key in sorted(scores, key=lambda k: (-scores[k], k))]


def _side_searches(question: Question, picture: Unit | None) -> list[list[str]]:
    """One for each thing compared, and one for objections on the kind of page in the picture."""
    searches = [sorted(subject) for subject in question.subjects]
    if picture:
        searches.append([*terms(from_unit(picture, Picture).place.topic), *_OBJECTIONS])
    return searches
