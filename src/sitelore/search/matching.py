"""How well a text's words match a question's."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import lru_cache
from math import fsum
from sys import intern
from typing import NamedTuple

from sitelore.models.words import terms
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
        self._terms = frozenset(self.weights)
        # Each pair is filed under its rarer term, and sought only in texts that have that term.
        self._pairs: dict[str, list[tuple[str, float]]] = defaultdict(list)
        for pair in question.pairs:
            first, second = (self.weights.get(term, 0) for term in pair)
            self._pairs[pair[second > first]].append((f" {' '.join(pair)} ", (first + second) / 2))

    def match(self, text: str) -> Match:
        distinct, in_order = _analysed(text)
        found = self._terms.intersection(distinct)
        if not found:
            return _NO_MATCH
        length = max(1.0, len(in_order) / _TYPICAL_CHARS) ** _LENGTH_PENALTY
        phrases = [w for term in found for pair, w in self._pairs[term] if pair in in_order]
        return Match(found, self.weigh(found) / length, fsum(phrases))

    def terms_in(self, text: str) -> frozenset[str]:
        return self._terms.intersection(_analysed(text)[0])

    def weigh(self, found: Iterable[str]) -> float:
        # An exact sum, so that the order of a set cannot change a ranking.
        return fsum(map(self.weights.__getitem__, found))


@lru_cache(maxsize=16_384)
def _analysed(text: str) -> tuple[tuple[str, ...], str]:
    found = terms(text)
    return tuple(map(intern, set(found))), f" {' '.join(found)} "
