"""LAFS, the leaderboard's score: the best accuracy within a time, averaged over log time."""

import math
from collections.abc import Iterable
from typing import NamedTuple

from sitelore.errors import InvalidInput

MIN_SECONDS, MAX_SECONDS = 1.0, 200.0


class Point(NamedTuple):
    name: str
    accuracy: float  # percent
    latency_seconds: float


# As published in the paper. None of these figures is ours.
PUBLISHED = {
    "small": (
        Point("RAG: query -> slice + notes", 51.0, 0.2),
        Point("AgentRunbook-R", 58.6, 26.9),
        Point("AgentRunbook-C", 74.9, 108.3),
        Point("Codex", 69.9, 177.2),
    ),
    "medium": (
        Point("RAG: query -> slice + notes", 45.9, 0.3),
        Point("AgentRunbook-R", 57.0, 25.8),
        Point("AgentRunbook-C", 70.1, 139.9),
        Point("Codex", 68.7, 185.8),
    ),
}


def lafs_gain(tier: str, points: Iterable[tuple[float, float]]) -> float:
    """What these points, each (accuracy in percent, seconds a query), add to the published LAFS."""
    if tier not in PUBLISHED:
        raise InvalidInput(f"there is no tier {tier!r:.80}; choose from {', '.join(PUBLISHED)}")
    ours = [Point("", accuracy, seconds) for accuracy, seconds in points]
    if not all(0 <= each.accuracy <= 100 and each.latency_seconds > 0 for each in ours):
        raise InvalidInput("a point is out of range; give 0 to 100 percent, and seconds above 0")
    return lafs([*PUBLISHED[tier], *ours]) - lafs(PUBLISHED[tier])


def lafs(points: Iterable[Point]) -> float:
    """Each step up of the frontier counts from its own latency to the end of the range."""
    area = reached = 0.0
    for point in frontier(points):
        start = min(max(point.latency_seconds, MIN_SECONDS), MAX_SECONDS)
        area += (point.accuracy - reached) * math.log(MAX_SECONDS / start)
        reached = point.accuracy
    return area / math.log(MAX_SECONDS / MIN_SECONDS)


def frontier(points: Iterable[Point]) -> list[Point]:
    """The points that no other matches in both speed and accuracy, fastest first."""
    best: list[Point] = []
    for point in sorted(points, key=lambda each: (each.latency_seconds, -each.accuracy)):
        if not best or point.accuracy > best[-1].accuracy:
            best.append(point)
    return best
