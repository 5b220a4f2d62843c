"""Shares of questions with their 95% intervals, and the difference between two paired shares."""

import math
from collections import Counter
from collections.abc import Iterable
from statistics import NormalDist
from typing import Self

from msgspec import Struct

_Z = NormalDist().inv_cdf(0.975)


class Rate(Struct, frozen=True):
    value: float
    low: float
    high: float
    count: int

    @classmethod
    def of(cls, outcomes: Iterable[float | None]) -> Self | None:
        """The mean and Wilson's interval, which is too wide if outcomes lie between 0 and 1."""
        known = [each for each in outcomes if each is not None]
        if not (count := len(known)):
            return None
        value, pull = sum(known) / count, _Z**2 / count
        centre = (value + pull / 2) / (1 + pull)
        reach = math.sqrt(pull * (value * (1 - value) + pull / 4)) / (1 + pull)
        return cls(value, max(centre - reach, 0.0), min(centre + reach, 1.0), count)


class Difference(Struct, frozen=True):
    """The second of each pair less the first."""

    value: float
    low: float
    high: float
    count: int
    won: int
    lost: int
    p_value: float

    @classmethod
    def of(cls, pairs: Iterable[tuple[bool, bool]]) -> Self | None:
        """Agresti and Min's interval, which adds half a question to each cell; McNemar's test."""
        cells = Counter(pairs)
        if not (count := cells.total()):
            return None
        won, lost, padded = cells[False, True], cells[True, False], count + 2
        centre = (won - lost) / padded
        reach = _Z * math.sqrt(won + lost + 1 - (won - lost) ** 2 / padded) / padded
        low, high = max(centre - reach, -1.0), min(centre + reach, 1.0)
        return cls((won - lost) / count, low, high, count, won, lost, _sign_test(won, lost))


def _sign_test(won: int, lost: int) -> float:
    tail = sum(math.comb(won + lost, fewer) for fewer in range(min(won, lost) + 1))
    return min(1.0, 2 * tail / (1 << (won + lost)))
