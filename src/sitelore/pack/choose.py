"""Fills a budget with the pieces that give the most chance for their tokens."""

import heapq
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from sitelore.models.text import text_tokens

_SIZE_AVERSION = 0.8  # below 1, so that a whole form can beat a heap of crumbs
_OVERHEAD = 25  # tokens; the same, for the very smallest
# Over the budget squared, the least merit that is worth a reader's time even with room to spare.
_NOT_WORTH_READING = 75


@dataclass(eq=False)
class Piece:
    """Lines that go into a pack together or not at all."""

    lines: Sequence[str]
    worth: float
    needs: "Piece | None" = None  # such as its item's heading
    replaces: "Piece | None" = None  # a shorter form of the same lines
    frame: int = 2  # tokens for what is written around it

    @cached_property
    def tokens(self) -> int:
        return text_tokens("\n".join(self.lines)) + self.frame

    @property
    def further_tokens(self) -> int:
        return self.tokens - (self.replaces.tokens if self.replaces else 0)


def choose(pieces: Sequence[Piece], budget: int) -> list[Piece]:
    """In the order chosen, so that any prefix is a good choice for a smaller budget."""
    selection = _Selection()
    floor = _least_merit(budget)
    order = {piece: index for index, piece in enumerate(pieces)}
    dependants: dict[Piece, list[Piece]] = {}
    for piece in pieces:
        for needed in list(selection.chain(piece))[1:]:
            dependants.setdefault(needed, []).append(piece)
    queue = [(-selection.merit(piece), order[piece]) for piece in pieces]
    heapq.heapify(queue)
    while queue:
        promised, index = heapq.heappop(queue)
        piece = pieces[index]
        if piece in selection.chosen or (cost := selection.cost(piece)) > budget:
            continue
        if (merit := selection.merit(piece)) < -promised:  # what it needs has come in without it
            heapq.heappush(queue, (-merit, index))
        elif merit > floor:
            budget -= cost
            added = selection.add(piece)
            for cheaper in {d: None for each in added for d in dependants.get(each, [])}:
                heapq.heappush(queue, (-selection.merit(cheaper), order[cheaper]))
    return list(selection.chosen)


def least_worth(budget: int) -> float:
    """No piece that is worth less is chosen, however small it is."""
    return float(_least_merit(budget) * _OVERHEAD**_SIZE_AVERSION)


def _least_merit(budget: int) -> float:
    return _NOT_WORTH_READING / max(budget, 4000) ** 2


class _Selection:
    def __init__(self) -> None:
        self.chosen: dict[Piece, None] = {}

    def chain(self, piece: Piece | None) -> Iterator[Piece]:
        """The piece and all that must come with it."""
        while piece and piece not in self.chosen:
            yield piece
            piece = piece.replaces or piece.needs

    def cost(self, piece: Piece) -> int:
        return sum(each.further_tokens for each in self.chain(piece))

    def merit(self, piece: Piece) -> float:
        worth, cost = 0.0, 0
        for each in self.chain(piece):
            worth, cost = worth + each.worth, cost + each.further_tokens
        return float(worth / (max(cost, 0) + _OVERHEAD) ** _SIZE_AVERSION)

    def add(self, piece: Piece) -> list[Piece]:
        added = list(self.chain(piece))[::-1]
        self.chosen.update(dict.fromkeys(added))
        return added
