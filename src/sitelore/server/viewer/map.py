"""Draws a site's trees, growing to the right.

Boxes keep their size and never overlap, however many there are, and a large site starts folded.
Many screens at once are drawn as an outline in columns, which fills a window and stays legible.
Ways that are no branch are curves, which the page brings forward for one screen at a time.
"""

from collections import Counter, deque
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from math import ceil

from sitelore.atlas.facts import Change
from sitelore.atlas.sitemap import Screen
from sitelore.pack.survey import Site
from sitelore.page.actions import told

_DRAWN_WHOLE = 40  # screens; a larger site starts with its busiest, and more make an outline
_BUSIEST = 16
_MOST = 600

_WIDTH, _HEIGHT = 220, 62  # of a box with the caption above it
_MIDDLE = 40  # of the box itself, where lines meet it
_COLUMN, _ROW = _WIDTH + 52, _HEIGHT + 8
_MARGIN = 20
_BEND = 10
_LOOSE_COLUMNS = 5

_OUTLINE_WIDTH, _OUTLINE_ROWS = 1340, 24  # what a laptop's window shows
_LINE, _INDENT, _DEEPEST = 25, 14, 6
_NARROWEST, _WIDEST = 200, 300  # of a column; a phone shows one, and the start of the next
_SMALLEST_SCALE = 0.8  # at which names can be read

Cell = tuple[Screen, int, int]  # with its depth and its row
Spots = Iterator[tuple[Screen | None, tuple[int, int, int]]]  # x, y and width; None is a heading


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

    def cells(self, shown: Collection[Screen]) -> Iterator[Cell]:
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
    width: int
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
    loose_at: tuple[int, int] | None  # the heading of the screens with no known way
    is_outline: bool
    box_height: int
    smallest_scale: float = _SMALLEST_SCALE


def at_first(site: Site) -> list[Screen]:
    return site.screens[: _BUSIEST if len(site.screens) > _DRAWN_WHOLE else None]


def draw(site: Site, wanted: Sequence[Screen], unfolded: Collection[Screen] = ()) -> Drawing:
    """The wanted screens, the children of the unfolded ones, and the ways to them all."""
    tree = SiteTree(site)
    shown = tree.with_ancestors([*wanted[:_MOST], *tree.children(unfolded)[:_MOST]])
    hidden, cells = tree.hidden_below(shown), list(tree.cells(shown))
    loose = [screen for screen in site.screens if screen in shown and screen not in tree.parents]
    is_outline = len(wanted) > _DRAWN_WHOLE
    spots = dict((_outline if is_outline else _branches)(cells, loose))
    heading = spots.pop(None)
    boxes: dict[Screen, Box] = {}
    for screen, spot in spots.items():
        assert screen
        parent = tree.parents.get(screen)
        action = told(tree.ways[parent][screen].actions) if parent else ""
        boxes[screen] = Box(len(boxes), screen, *spot, action, hidden[screen])
    height = _LINE - 3 if is_outline else _HEIGHT
    bottom = max((box.y for box in boxes.values()), default=0) + height
    path = partial(_outline_path, bottom) if is_outline else _path
    arrows = [
        Arrow(box.number, other.number, told(way.actions), path(box, other, is_branch), is_branch)
        for start, box in boxes.items()
        for end, way in tree.ways[start].items()
        if (other := boxes.get(end))
        for is_branch in [tree.parents[end] == start]
    ]
    return Drawing(
        list(boxes.values()),
        sorted(arrows, key=lambda arrow: arrow.is_branch),
        width=max((box.x + box.width for box in boxes.values()), default=0) + 2 * _MARGIN,
        height=bottom + _MARGIN,
        loose_at=(heading[0] + 2, heading[1] + height - 6) if loose and cells else None,
        is_outline=is_outline,
        box_height=height,
    )


def _branches(cells: Sequence[Cell], loose: Sequence[Screen]) -> Spots:
    first = cells[-1][2] + 2 if cells else 0  # one row stays empty, for the heading
    rest = [(s, n % _LOOSE_COLUMNS, first + n // _LOOSE_COLUMNS) for n, s in enumerate(loose)]
    for screen, column, row in (*cells, (None, 0, first - 1), *rest):
        yield screen, (_MARGIN + column * _COLUMN, _MARGIN + row * _ROW, _WIDTH)


def _outline(cells: Sequence[Cell], loose: Sequence[Screen]) -> Spots:
    """A line for each screen, under its parent and further in. Fitted, it is a window wide."""
    lines = [*((s, depth) for s, depth, _ in cells), (None, 0), *((s, 0) for s in loose)]
    most = int(_OUTLINE_WIDTH / _SMALLEST_SCALE) // _NARROWEST
    columns = min(ceil(len(lines) / _OUTLINE_ROWS), most)
    rows = ceil(len(lines) / columns)
    width = min(max(_OUTLINE_WIDTH // columns, _NARROWEST), _WIDEST)
    for number, (screen, depth) in enumerate(lines):
        column, row = divmod(number, rows)
        indent = _INDENT * min(depth, _DEEPEST)
        x, y = _MARGIN + column * width + indent, _MARGIN + row * _LINE
        yield screen, (x, y, width - indent - _MARGIN)


def _outline_path(bottom: int, start: Box, end: Box, is_branch: bool) -> str:
    middle = (_LINE - 3) // 2
    x1, y1, x2, y2 = start.x + start.width, start.y + middle, end.x + end.width, end.y + middle
    if is_branch:  # to a later column, it runs out at the bottom and in at the top
        onward = "" if x1 == x2 else f"V{bottom + _BEND}M{end.x - _INDENT // 2} {_BEND}"
        spine = end.x - _INDENT // 2 if x1 == x2 else start.x + _INDENT // 2
        return f"M{spine} {y1 + middle}{onward}V{y2}H{end.x}"
    if x1 == x2:
        return f"M{x1} {y1}C{x1 + 24} {y1} {x2 + 24} {y2} {x2} {y2}"
    x1, x2, bend = (x1, end.x, 30) if x2 > x1 else (start.x, x2, -30)
    return f"M{x1} {y1}C{x1 + bend} {y1} {x2 - bend} {y2} {x2} {y2}"


def _path(start: Box, end: Box, is_branch: bool) -> str:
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
    return path
