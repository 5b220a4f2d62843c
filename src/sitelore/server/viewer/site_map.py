"""Draws a site's trees, growing to the right.

Boxes keep their size and never overlap, however many there are, and a large site starts folded.
Ways that are no branch are curves, which the page brings forward for one screen at a time.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from sitelore.atlas.facts import Place
from sitelore.pack.survey.site import Site
from sitelore.server.viewer.site_tree import SiteTree

_DRAWN_WHOLE = 80  # screens; a larger site starts with its busiest
_BUSIEST = 16
_MOST = 600

_WIDTH, _HEIGHT = 220, 62  # of a box with the caption above it
_MIDDLE = 40  # of the box itself, where lines meet it
_COLUMN, _ROW = _WIDTH + 52, _HEIGHT + 8
_MARGIN = 20
_BEND = 10
_LOOSE_COLUMNS = 5


@dataclass(frozen=True)
class Box:
    number: int
    place: Place
    x: int
    y: int
    action: str  # that leads here from its parent
    folded: int  # screens beyond it that are not drawn


@dataclass(frozen=True)
class Arrow:
    start: int  # boxes, by number
    end: int
    action: str
    path: str
    is_branch: bool


@dataclass(frozen=True)
class Drawing:
    boxes: list[Box]
    arrows: list[Arrow]
    width: int
    height: int
    loose_from: int | None  # the height at which the screens with no known way begin
    box_width: int = _WIDTH
    box_height: int = _HEIGHT


def at_first(site: Site) -> list[Place]:
    return list(site.screens)[: _BUSIEST if len(site.screens) > _DRAWN_WHOLE else None]


def draw(site: Site, wanted: Sequence[Place], unfolded: Collection[Place] = ()) -> Drawing:
    """The wanted screens, the children of the unfolded ones, and the ways to them all."""
    tree = SiteTree(site)
    shown = tree.with_ancestors([*wanted[:_MOST], *tree.children(unfolded)[:_MOST]])
    hidden = tree.hidden_below(shown)
    boxes: dict[Place, Box] = {}

    def put(place: Place, column: int, row: int) -> None:
        parent = tree.parents.get(place)
        action = tree.ways[parent][place].action if parent else ""
        x, y = _MARGIN + column * _COLUMN, _MARGIN + row * _ROW
        boxes[place] = Box(len(boxes), place, x, y, action, hidden[place])

    rows = 0
    for place, column, row in tree.cells(shown):
        put(place, column, row)
        rows = row + 2  # one stays empty, for the heading of the loose screens
    loose = [place for place in site.screens if place in shown and place not in boxes]
    for index, place in enumerate(loose):
        put(place, index % _LOOSE_COLUMNS, rows + index // _LOOSE_COLUMNS)
    arrows = [
        _arrow(box, boxes[end], way.action, tree.parents[end] == start)
        for start, box in boxes.items()
        for end, way in tree.ways[start].items()
        if end in boxes
    ]
    return Drawing(
        list(boxes.values()),
        sorted(arrows, key=lambda arrow: arrow.is_branch),
        width=max((box.x for box in boxes.values()), default=0) + _COLUMN,
        height=max((box.y for box in boxes.values()), default=0) + _ROW + _MARGIN,
        loose_from=rows * _ROW + _BEND if loose and rows else None,
    )


def _arrow(start: Box, end: Box, action: str, is_branch: bool) -> Arrow:
    x1, y1, x2, y2 = start.x + _WIDTH, start.y + _MIDDLE, end.x, end.y + _MIDDLE
    if is_branch and y1 == y2:
        path = f"M{x1} {y1}H{x2}"
    elif is_branch:
        turn = f"q{_BEND} 0 {_BEND} {_BEND}V{y2 - _BEND}q0 {_BEND} {_BEND} {_BEND}"
        path = f"M{x1} {y1}h12{turn}H{x2}"
    elif end.x > start.x:
        path = f"M{x1} {y1}C{x1 + 60} {y1} {x2 - 60} {y2 - 10} {x2} {y2 - 10}"
    elif end.x == start.x:
        path = f"M{x1} {y1}C{x1 + 44} {y1} {x1 + 44} {y2 + 10} {x1} {y2 + 10}"
    else:  # back to the left, a little below the branches
        x1, x2 = start.x, end.x + _WIDTH
        path = f"M{x1} {y1 + 10}C{x1 - 40} {y1 + 10} {x2 + 40} {y2 + 10} {x2} {y2 + 10}"
    return Arrow(start.number, end.number, action, path, is_branch)
