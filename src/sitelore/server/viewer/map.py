"""Draws a site's trees, growing to the right.

Boxes keep their size and never overlap, however many there are, and a large site starts folded.
Ways that are no branch are curves, which the page brings forward for one screen at a time.
"""

from collections import Counter, deque
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass

from sitelore.atlas.facts import Change
from sitelore.atlas.sitemap import Screen
from sitelore.pack.survey import Site
from sitelore.page.actions import told

_DRAWN_WHOLE = 80  # screens; a larger site starts with its busiest
_BUSIEST = 16
_MOST = 600

_WIDTH, _HEIGHT = 220, 62  # of a box with the caption above it
_MIDDLE = 40  # of the box itself, where lines meet it
_COLUMN, _ROW = _WIDTH + 52, _HEIGHT + 8
_MARGIN = 20
_BEND = 10
_LOOSE_COLUMNS = 5


class SiteTree:
    def __init__(self, site: Site) -> None:
        # From each screen to each, the most trodden way that is still open.
        self.ways: dict[Screen, dict[Screen, Change]] = {screen: {} for screen in site.screens}
        for way in sorted(site.ways, key=lambda way: way.is_superseded):
            start, end = way.whereabouts
            if isinstance(start, Screen) and isinstance(end, Screen):
                self.ways[start].setdefault(end, way.fact)
        self.parents: dict[Screen, Screen | None] = {}  # only screens with a way; parents first
        entered = {end for ends in self.ways.values() for end in ends}
        roots = (screen for screen, ends in self.ways.items() if ends)
        for root in sorted(roots, key=lambda root: (-root.visits.starts, root in entered)):
            if root not in self.parents:
                self._grow(root)

    def children(self, parents: Collection[Screen]) -> list[Screen]:
        return [screen for screen, parent in self.parents.items() if parent in parents]

    def with_ancestors(self, screens: Iterable[Screen]) -> set[Screen]:
        found: set[Screen] = set()
        screen: Screen | None
        for screen in screens:
            while screen and screen not in found:
                found.add(screen)
                screen = self.parents.get(screen)
        return found

    def hidden_below(self, shown: Collection[Screen]) -> Counter[Screen]:
        """For each screen, how many are folded into it."""
        hidden: Counter[Screen] = Counter()
        for screen, parent in reversed(self.parents.items()):
            if parent and screen not in shown:
                hidden[parent] += 1 + hidden[screen]
        return hidden

    def cells(self, shown: Collection[Screen]) -> Iterator[tuple[Screen, int, int]]:
        """Each screen's column and row, depth first. A parent shares its first child's row."""
        children: dict[Screen | None, list[Screen]] = {}
        for screen, parent in self.parents.items():
            if screen in shown:
                children.setdefault(parent, []).append(screen)
        stack = [(root, 0) for root in reversed(children.get(None, []))]
        row = 0
        while stack:
            screen, column = stack.pop()
            yield screen, column, row
            stack += ((child, column + 1) for child in reversed(children.get(screen, [])))
            row += screen not in children

    def _grow(self, root: Screen) -> None:
        self.parents[root] = None
        queue = deque([root])
        while queue:
            screen = queue.popleft()
            unreached = [end for end in self.ways[screen] if end not in self.parents]
            self.parents |= dict.fromkeys(unreached, screen)
            queue += unreached


@dataclass(frozen=True)
class Box:
    number: int
    screen: Screen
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


def at_first(site: Site) -> list[Screen]:
    return site.screens[: _BUSIEST if len(site.screens) > _DRAWN_WHOLE else None]


def draw(site: Site, wanted: Sequence[Screen], unfolded: Collection[Screen] = ()) -> Drawing:
    """The wanted screens, the children of the unfolded ones, and the ways to them all."""
    tree = SiteTree(site)
    shown = tree.with_ancestors([*wanted[:_MOST], *tree.children(unfolded)[:_MOST]])
    hidden = tree.hidden_below(shown)
    boxes: dict[Screen, Box] = {}

    def put(screen: Screen, column: int, row: int) -> None:
        parent = tree.parents.get(screen)
        action = told(tree.ways[parent][screen].actions) if parent else ""
        x, y = _MARGIN + column * _COLUMN, _MARGIN + row * _ROW
        boxes[screen] = Box(len(boxes), screen, x, y, action, hidden[screen])

    rows = 0
    for screen, column, row in tree.cells(shown):
        put(screen, column, row)
        rows = row + 2  # one stays empty, for the heading of the loose screens
    loose = [screen for screen in site.screens if screen in shown and screen not in boxes]
    for index, screen in enumerate(loose):
        put(screen, index % _LOOSE_COLUMNS, rows + index // _LOOSE_COLUMNS)
    arrows = [
        _arrow(box, boxes[end], told(way.actions), tree.parents[end] == start)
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
