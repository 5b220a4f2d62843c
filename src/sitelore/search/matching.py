"""How well a text's words match a question's."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import lru_cache
from math import fsum
from typing import NamedTuple

from sitelore.models.text import terms
from sitelore.search.question import Question
from sitelore.search.synonyms import Phrase

_TYPICAL_CHARS = 400
_LENGTH_PENALTY = 0.25


class Match(NamedTuple):
    terms: frozenset[str]
    words: float  # the weight of those terms, less for a long text
    phrases: float  # the weight of the question's word pairs that stand together here too
    synonyms: float  # like `words`, of what it says in other words


_NO_MATCH = Match(frozenset(), 0.0, 0.0, 0.0)


class Matcher:
    def __init__(self, question: Question, rarity: Mapping[str, float]) -> None:
        """`rarity` is that of the terms that the question seeks."""
        self.weights = {t: w * rarity[t] for t, w in question.weights.items() if rarity[t]}
        self.strongest = max(self.weights.values(), default=1)
        # A word that the store has never seen is as rare as a word can be.
        rarest = max(rarity.values(), default=0) or 1
        self._whole = sum(w * (rarity[t] or rarest) for t, w in question.weights.items()) or 1
        self._terms = frozenset(self.weights)
        self._found: dict[str, frozenset[str]] = {}
        # Each phrase is filed under its rarest term, and sought only in texts that have that term.
        self._pairs: dict[str, list[tuple[str, float]]] = defaultdict(list)
        for pair in question.pairs:
            first, second = (self.weights.get(term, 0) for term in pair)
            self._pairs[pair[second > first]].append((_spaced(pair), (first + second) / 2))
        self._synonyms: dict[str, list[tuple[str, Phrase, float]]] = defaultdict(list)
        for said, meant, weight in question.synonyms:
            term = max(meant, key=lambda term: rarity.get(term, 0))
            self._synonyms[term].append((_spaced(meant), said, weight * rarity.get(term, 0)))
        self._other_terms = frozenset(self._synonyms)

    def match(self, text: str) -> Match:
        distinct, in_order = _analysed(text)
        found, others = self._terms & distinct, self._other_terms & distinct
        if not (found or others):
            return _NO_MATCH
        length = max(1.0, len(in_order) / _TYPICAL_CHARS) ** _LENGTH_PENALTY
        phrases = [w for term in found for pair, w in self._pairs[term] if pair in in_order]
        reworded: dict[Phrase, float] = {}
        for term in others:
            for meant, said, weight in self._synonyms[term]:
                is_better = weight > reworded.get(said, 0) and not distinct.issuperset(said)
                if is_better and meant in in_order:
                    reworded[said] = weight
        synonyms = fsum(reworded.values()) / length
        return Match(found, self.weigh(found) / length, fsum(phrases), synonyms)

    def terms_in(self, text: str) -> frozenset[str]:
        if text not in self._found:  # variants repeat most of their lines
            self._found[text] = self._terms.intersection(terms(text))
        return self._found[text]

    def share_of(self, found: Iterable[str]) -> float:
        """Of the whole question's weight."""
        return self.weigh(found) / self._whole

    def weigh(self, found: Iterable[str]) -> float:
        # An exact sum, so that the order of a set cannot change a ranking.
        return fsum(map(self.weights.__getitem__, found))


# Questions about one site keep coming back to the same sections.
@lru_cache(maxsize=8192)
def _analysed(text: str) -> tuple[frozenset[str], str]:
    found = terms(text)
    return frozenset(found), _spaced(found)


def _spaced(words: Iterable[str]) -> str:
    return f" {' '.join(words)} "
