"""How well texts' words match a question's, and how much each adds to those before it.

Hundreds of texts are weighed for a question, so they are taken as one array of their terms' codes.
"""

from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from itertools import compress
from math import fsum
from typing import TypeAlias

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from sitelore.models.text import code_of, term_codes, terms
from sitelore.search.question import Question
from sitelore.search.synonyms import Phrase

Column: TypeAlias = NDArray[np.float64]
Codes: TypeAlias = NDArray[np.uint32]
Mask: TypeAlias = NDArray[np.bool_]

_TYPICAL_TERMS = 65
_LENGTH_PENALTY = 0.25
_READ_CHARS = 200_000  # of one text
_MIXER = 0x9E3779B1  # makes one code of two
_SIEVE = 0xFFFF


class Matches(Struct, frozen=True):
    """One row for each text."""

    names: Sequence[str]  # the question's terms
    has: Mask  # with a column for each of those
    weights: Column  # by term
    words: Column  # the weight of the terms that it has, less for a long text
    phrases: Column  # the weight of the question's word pairs that stand together here too
    synonyms: Column  # like `words`, of what it says in other words

    def terms(self, rows: Sequence[int]) -> frozenset[str]:
        """Those that any of the rows has."""
        return frozenset(compress(self.names, np.logical_or.reduce(self.has[rows])))


class Matcher:
    def __init__(self, question: Question, rarity: Mapping[str, float]) -> None:
        """`rarity` is that of the terms that the question seeks."""
        self.weights = {t: w * rarity[t] for t, w in question.weights.items() if rarity[t]}
        self.strongest = max(self.weights.values(), default=1)
        # A word that the store has never seen is as rare as a word can be.
        rarest = max(rarity.values(), default=0) or 1
        self._whole = sum(w * (rarity[t] or rarest) for t, w in question.weights.items()) or 1
        self._question, self._rarity = question, rarity
        self._terms = frozenset(self.weights)
        self._found: dict[str, frozenset[str]] = {}

    def match(self, texts: Sequence[str]) -> Matches:
        pairs, synonyms = self._question.pairs, sorted(self._question.synonyms)
        words = _Words(texts)
        has, has_pair, has_said, has_meant = words.find(
            [(term,) for term in self.weights],
            pairs,
            [each.said for each in synonyms],
            [each.meant for each in synonyms],
        )
        weights = np.fromiter(self.weights.values(), np.float64)
        of_pairs = [sum(self.weights.get(term, 0) for term in pair) / 2 for pair in pairs]
        of_meant = [w * max(self._rarity.get(t, 0) for t in meant) for _, meant, w in synonyms]
        firsts = [
            n for n, each in enumerate(synonyms) if not n or each.said != synonyms[n - 1].said
        ]
        reworded = np.maximum.reduceat((has_meant & ~has_said) * of_meant, firsts, axis=1)
        lengths = np.maximum(words.sizes / _TYPICAL_TERMS, 1) ** _LENGTH_PENALTY
        return Matches(
            names=list(self.weights),
            has=has,
            weights=weights,
            words=(has * weights).sum(axis=1) / lengths,
            phrases=(has_pair * of_pairs).sum(axis=1),
            synonyms=reworded.sum(axis=1) / lengths,
        )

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


def new_pairs(texts: Sequence[str]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """For each text: how many of its word pairs no earlier text has, and how many it has.

    Numbers are passed over, since lines that differ only in those say the same.
    """
    words = _Words(texts)
    is_word = words.codes % 2 == 0
    codes, rows = words.codes[is_word], words.rows[is_word]
    pairs = (codes[:-1] * np.uint32(_MIXER) + codes[1:]).astype(np.uint64)
    in_order = np.sort((pairs << 32 | rows[1:].astype(np.uint64))[rows[1:] == rows[:-1]])
    steps = np.concatenate([in_order[:1] | 1 << 63, in_order[1:] ^ in_order[:-1]])
    rows = (in_order & 0xFFFF_FFFF).astype(np.intp)
    is_new, is_distinct = steps >> 32 != 0, steps != 0
    size = len(texts)
    return np.bincount(rows[is_new], None, size), np.bincount(rows[is_distinct], None, size)


class _Words:
    def __init__(self, texts: Sequence[str]) -> None:
        coded = list(map(_coded, texts))
        self.codes: Codes = np.frombuffer(b"".join(coded), np.uint32)
        self.sizes = np.fromiter(map(len, coded), np.intp) // self.codes.itemsize
        self.rows = np.repeat(np.arange(len(texts)), self.sizes)

    def find(self, *lists: Sequence[Phrase]) -> list[Mask]:
        """For each list, which of its phrases each text has."""
        phrases = [phrase for each in lists for phrase in each]
        sought, columns = np.unique(
            np.fromiter(map(_code, phrases), np.uint32), return_inverse=True
        )
        sieve = np.zeros(_SIEVE + 1, np.bool_)
        sieve[sought & _SIEVE] = True
        found = np.zeros((len(self.sizes), len(sought)), np.bool_)
        codes = self.codes
        for length in range(1, max(map(len, phrases), default=0) + 1):
            starts = np.flatnonzero(sieve[codes & _SIEVE])
            at = np.searchsorted(sought, codes[starts]) % len(sought)
            is_found = sought[at] == codes[starts]
            found[self.rows[starts[is_found]], at[is_found]] = True
            codes = codes[:-1] * np.uint32(_MIXER) + self.codes[length:]
        return np.split(found[:, columns], np.cumsum([len(each) for each in lists[:-1]]), axis=1)


@lru_cache(maxsize=1 << 14)  # questions about one site keep coming back to the same sections
def _coded(text: str) -> bytes:
    """It opens with a code of no term, so that no phrase runs from one text into the next."""
    return b"\2\0\0\0" + term_codes(text[:_READ_CHARS])


@lru_cache(maxsize=1 << 12)
def _code(phrase: Phrase) -> int:
    code = 0
    for term in phrase:
        code = (code * _MIXER + code_of(term)) & 0xFFFF_FFFF
    return code
