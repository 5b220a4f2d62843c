"""Where things stand on the plot of accuracy against the logarithm of latency."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import ClassVar

from sitelore.bench.lafs import MAX_SECONDS, MIN_SECONDS, PUBLISHED, Point, frontier
from sitelore.bench.report.rates import Rate
from sitelore.bench.report.summary import Summary

_FASTEST = 0.01  # seconds; anything quicker stands at the left edge


@dataclass(frozen=True)
class Mark:
    number: int  # of the point in the report, from 1
    summary: Summary
    accuracy: Rate
    seconds: float


@dataclass(frozen=True)
class Plot:
    tier: str
    marks: Sequence[Mark]

    left: ClassVar = 44
    right: ClassVar = 540
    top: ClassVar = 14
    bottom: ClassVar = 314
    scored: ClassVar = (MIN_SECONDS, MAX_SECONDS)

    @property
    def published(self) -> Sequence[Point]:
        return PUBLISHED.get(self.tier, ())

    @property
    def decades(self) -> range:
        logs = [math.log10(max(mark.seconds, _FASTEST)) for mark in self.marks]
        return range(math.floor(min(-1, *logs)), math.ceil(max(3, *logs)) + 1)

    def x(self, seconds: float) -> float:
        share = (math.log10(max(seconds, _FASTEST)) - self.decades[0]) / (len(self.decades) - 1)
        return round(self.left + share * (self.right - self.left), 1)

    def y(self, percent: float) -> float:
        return round(self.bottom - percent / 100 * (self.bottom - self.top), 1)

    def published_steps(self) -> str:
        return f"M{self._steps(self.published)}H{self.right}"

    def is_on_frontier(self, point: Point) -> bool:
        return point in frontier(self.published)

    def gain_outline(self) -> str:
        """The frontiers with and without these runs. LAFS gain is the area between them."""
        ours = [
            Point("", 100 * mark.accuracy.value, mark.seconds)
            for mark in self.marks
            if mark.summary.lafs_gain
        ]
        if not ours:
            return ""
        return self._area([*self.published, *ours]) + self._area(self.published)

    def _area(self, points: Iterable[Point]) -> str:
        scored = [
            point._replace(latency_seconds=max(point.latency_seconds, MIN_SECONDS))
            for point in points
            if point.latency_seconds < MAX_SECONDS
        ]
        start, end = map(self.x, self.scored)
        return f"M{start},{self.bottom}L{self._steps(scored)}H{end}V{self.bottom}Z"

    def _steps(self, points: Iterable[Point]) -> str:
        first, *others = ((self.x(p.latency_seconds), self.y(p.accuracy)) for p in frontier(points))
        return "".join([f"{first[0]},{first[1]}", *(f"H{x}V{y}" for x, y in others)])


def plots(summaries: Sequence[Summary]) -> list[Plot]:
    """One for each tier that has an accuracy."""
    marks: dict[str, list[Mark]] = {}
    for number, each in enumerate(summaries, 1):
        if each.accuracy and each.seconds:
            marks.setdefault(each.tier, []).append(Mark(number, each, each.accuracy, each.seconds))
    return [Plot(tier, of_tier) for tier, of_tier in marks.items()]
