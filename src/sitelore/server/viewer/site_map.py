"""Lays a site out as trees that grow to the right from where runs begin.

Each screen hangs from a shortest way to it, so boxes keep their size and never overlap however
many there are. The other ways are curves, which the page brings forward for one screen at a time.
"""

from collections import deque
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import islice

from sitelore.atlas.facts import Change, Place
from sitelore.pack.survey.findings import Finding
from sitelore.pack.survey.site import Site

MAX_SCREENS = 500

_WIDTH, _HEIGHT = 220, 62  # of a box with the caption above it
_MIDDLE = 40  # of the box itself, where lines meet it
_COLUMN, _ROW = _WIDTH + 52, _HEIGHT + 8
_MARGIN = 20
_BEND = 10
_LOOSE_COLUMNS = 5

Ways = Mapping[Place, Mapping[Place, Finding[Change]]]  # the best from each screen to each


@dataclass(frozen=True)
class Box:
    number: int
    place: Place
    x: int
    y: int
    action: str  # that leads here from its parent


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


def draw(site: Site) -> Drawing:
    places = list(islice(site.screens, MAX_SCREENS))
    ways = _best_ways(site, places)
    linked = {place for start, ends in ways.items() for end in ends for place in (start, end)}
    boxes: dict[Place, Box] = {}

    def put(place: Place, column: int, row: int, action: str = "") -> None:
        x, y = _MARGIN + column * _COLUMN, _MARGIN + row * _ROW
        boxes[place] = Box(len(boxes), place, x, y, action)

    parents = _parents(site, [place for place in places if place in linked], ways)
    rows = 0
    for place, column, row in _cells(parents):
        parent = parents[place]
        put(place, column, row, ways[parent][place].fact.action if parent else "")
        rows = row + 1
    loose = [place for place in places if place not in linked]
    loose_from = _MARGIN + (rows + 1) * _ROW if loose and rows else None
    for index, place in enumerate(loose):
        row, column = divmod(index, _LOOSE_COLUMNS)
        put(place, column, rows + bool(rows) + row)
    arrows = [
        _arrow(boxes[start], boxes[end], way.fact.action, parents[end] == start)
        for start, ends in ways.items()
        for end, way in ends.items()
    ]
    return Drawing(
        list(boxes.values()),
        sorted(arrows, key=lambda arrow: arrow.is_branch),
        width=max((box.x for box in boxes.values()), default=0) + _COLUMN + _MARGIN,
        height=max((box.y for box in boxes.values()), default=0) + _ROW + _MARGIN,
        loose_from=loose_from,
    )


def _best_ways(site: Site, places: list[Place]) -> Ways:
    ways: dict[Place, dict[Place, Finding[Change]]] = {place: {} for place in places}
    for way in sorted(site.ways, key=lambda way: way.is_superseded):
        if way.fact.place in ways and way.fact.destination in ways:
            ways[way.fact.place].setdefault(way.fact.destination, way)
    return ways


def _parents(site: Site, places: list[Place], ways: Ways) -> dict[Place, Place | None]:
    """Breadth first, from the commonest start and then from whatever that did not reach."""
    parents: dict[Place, Place | None] = {}
    entered = {end for ends in ways.values() for end in ends}
    for root in sorted(places, key=lambda p: (-site.screens[p].visits.starts, p in entered)):
        queue = deque([] if root in parents else [root])
        parents.setdefault(root, None)
        while queue:
            place = queue.popleft()
            unreached = [end for end in ways[place] if end not in parents]
            parents |= dict.fromkeys(unreached, place)
            queue += unreached
    return parents


def _cells(parents: Mapping[Place, Place | None]) -> Iterator[tuple[Place, int, int]]:
    """Each screen's column and row, depth first. A parent shares the row of its first child."""
    children: dict[Place | None, list[Place]] = {}
    for place, parent in parents.items():
        children.setdefault(parent, []).append(place)
    stack = [(root, 0) for root in reversed(children.get(None, []))]
    row = 0
    while stack:
        place, column = stack.pop()
        yield place, column, row
        stack += ((child, column + 1) for child in reversed(children.get(place, [])))
        row += place not in children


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
