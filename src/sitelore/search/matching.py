"""How well a text's words match a question's."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import lru_cache
from math import fsum
from typing import NamedTuple

from sitelore.models.text import terms
from sitelore.search.question import Question

_TYPICAL_CHARS = 400
_LENGTH_PENALTY = 0.25


class Match(NamedTuple):
    terms: frozenset[str]
    words: float  # the weight of those terms, less for a long text
    phrases: float  # the weight of the question's word pairs that stand together here too


_NO_MATCH = Match(frozenset(), 0.0, 0.0)


class Matcher:
    def __init__(self, question: Question, rarity: Mapping[str, float]) -> None:
        self.weights = {t: w * rarity[t] for t, w in question.weights.items() if rarity[t]}
        self.strongest = max(self.weights.values(), default=1)
        # A word that the store has never seen is as rare as a word can be.
        rarest = max(rarity.values(), default=0) or 1
        self._whole = sum(w * (rarity[t] or rarest) for t, w in question.weights.items()) or 1
        self._terms = frozenset(self.weights)
        self._found: dict[str, frozenset[str]] = {}
        # Each pair is filed under its rarer term, and sought only in texts that have that term.
        self._pairs: dict[str, list[tuple[str, float]]] = defaultdict(list)
        for pair in question.pairs:
            first, second = (self.weights.get(term, 0) for term in pair)
            self._pairs[pair[second > first]].append((f" {' '.join(pair)} ", (first + second) / 2))

    def match(self, text: str) -> Match:
        distinct, in_order = _analysed(text)
        found = self._terms & distinct
        if not found:
            return _NO_MATCH
        length = max(1.0, len(in_order) / _TYPICAL_CHARS) ** _LENGTH_PENALTY
        phrases = [w for term in found for pair, w in self._pairs[term] if pair in in_order]
        return Match(found, self.weigh(found) / length, fsum(phrases))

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
    return frozenset(found), f" {' '.join(found)} "
