"""How well a text's words match a question's."""

from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import NamedTuple

from sitelore.models.words import terms
from sitelore.search.question import Question

_TYPICAL_CHARS = 400
_LENGTH_PENALTY = 0.25


class Match(NamedTuple):
    terms: frozenset[str]
    words: float  # the weight of those terms, less for a long text
    phrases: float  # the weight of the question's word pairs that stand together here too


class Matcher:
    def __init__(self, question: Question, rarity: Mapping[str, float]) -> None:
        self.weights = {t: w * rarity[t] for t, w in question.weights.items() if rarity[t]}
        self._needles = [(term, f" {term} ") for term in self.weights]
        self._pairs = [
            (f" {a} {b} ", (self.weights.get(a, 0) + self.weights.get(b, 0)) / 2)
            for a, b in question.pairs
            if a in self.weights or b in self.weights
        ]

    def match(self, text: str) -> Match:
        analysed = _analysed(text)
        found = self._found_in(analysed)
        if not found:
            return Match(found, 0.0, 0.0)
        length = max(1.0, len(analysed) / _TYPICAL_CHARS) ** _LENGTH_PENALTY
        phrases = sum(weight for needle, weight in self._pairs if needle in analysed)
        return Match(found, self.weigh(found) / length, phrases)

    def terms_in(self, text: str) -> frozenset[str]:
        return self._found_in(_analysed(text))

    def weigh(self, found: Iterable[str]) -> float:
        # In a fixed order, so that rounding does not vary with a set's order from run to run.
        return sum(self.weights[term] for term in sorted(found))

    def _found_in(self, analysed: str) -> frozenset[str]:
        return frozenset([term for term, needle in self._needles if needle in analysed])


@lru_cache(maxsize=16_384)
def _analysed(text: str) -> str:
    return f" {' '.join(terms(text))} "
