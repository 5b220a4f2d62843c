"""The wide pass over the indexes: by words, by meaning, by what agents said, and by look."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from sitelore.atlas.facts import WORDED, Mention, Picture, Workflow, from_unit, shared_fact
from sitelore.models.images import Screenshot
from sitelore.models.text import terms
from sitelore.models.vectors import Vector
from sitelore.search.question import Question
from sitelore.store.backend import Haystack
from sitelore.store.records import Unit

_FUSION = 10  # the larger, the less the very first ranks stand out
_TERMS = 32
_PER_SIDE_SEARCH = 12
_MENTIONS_FOLLOWED = 30
_PICTURES = 24
_ALIKE = 0.25  # screenshots of unrelated pages have a lower cosine

Scored = list[tuple[Unit, float]]
Vote = tuple[int, float]  # the key of a place, and how much speaks for it


def vote(rank: int) -> float:
    return 1 / (_FUSION + rank)


@dataclass(frozen=True)
class Hits:
    units: list[Unit]  # best first
    scores: dict[int, float]  # by unit: its ranks in the searches, fused
    word_scores: dict[int, float] = field(default_factory=dict)  # as a share of the best
    mentions: Scored = field(default_factory=list)  # likewise

    @property
    def votes(self) -> list[Vote]:
        spoken = [(unit.anchor, vote(rank)) for rank, (unit, _) in enumerate(self.mentions)]
        return [*((_place_of(unit), self.scores[unit.key]) for unit in self.units), *spoken]


def find_pictures(haystack: Haystack, image: Screenshot | None) -> Scored:
    """The stored screenshots that look like the question's, with their cosines, best first."""
    nearest = haystack.match_look(image.look, _PICTURES) if image else []
    return [(unit, cosine) for unit, cosine in nearest if cosine >= _ALIKE]


def find_hits(
    haystack: Haystack,
    question: Question,
    meaning: Vector | None,
    limit: int,
    pictures: Sequence[tuple[Unit, float]] = (),
) -> Hits:
    sought = _telling(question.sought, haystack.rarity(question.sought))
    by_words = haystack.match_words(sought, limit, WORDED)
    mentions = haystack.match_words(sought, limit // 4, [Mention.kind()])
    rankings = [_units(by_words), _spoken_of(haystack, mentions[:_MENTIONS_FOLLOWED])]
    if meaning is not None:
        rankings.append(_units(haystack.match_meaning(meaning, question.weights, limit)))
    # Each thing that is compared gets a search of its own, and so does the page in the picture.
    named = frozenset().union(*question.subjects)
    rest = {term: weight / 4 for term, weight in sought.items() if term not in named}
    pictured = (terms(from_unit(unit, Picture).place.topic) for unit, _ in pictures[:1])
    for focus in (*map(sorted, question.subjects), *pictured):
        found = haystack.match_words(rest | dict.fromkeys(focus, 1.0), _PER_SIDE_SEARCH, WORDED)
        rankings.append(_units(found))

    units: dict[int, Unit] = {}
    scores: dict[int, float] = {}
    for ranking in rankings:
        for rank, unit in enumerate(ranking):
            units[unit.key] = unit
            scores[unit.key] = scores.get(unit.key, 0) + vote(rank)
    in_order = [units[key] for key in sorted(scores, key=lambda key: (-scores[key], key))]
    word_scores = {unit.key: score for unit, score in _as_shares(by_words)}
    return Hits(in_order, scores, word_scores, _as_shares(mentions))


def _telling(weights: Mapping[str, float], rarity: Mapping[str, float]) -> dict[str, float]:
    """A search spends most of its time on the common words, which decide the least."""
    best = sorted(weights, key=lambda term: -weights[term] * rarity[term])[:_TERMS]
    return {term: weights[term] for term in best}


def _spoken_of(haystack: Haystack, mentions: Scored) -> list[Unit]:
    keys = dict.fromkeys(key for unit, _ in mentions for key in from_unit(unit, Mention).about)
    units = haystack.units(keys)
    return [units[key] for key in keys if key in units]


def _units(found: Iterable[tuple[Unit, float]]) -> list[Unit]:
    return [unit for unit, _ in found]


def _as_shares(found: Scored) -> Scored:
    return [(unit, score / (found[0][1] or 1)) for unit, score in found]


def _place_of(unit: Unit) -> int:
    is_workflow = unit.kind == Workflow.kind()
    return shared_fact(unit, Workflow).places[-1].key if is_workflow else unit.anchor
