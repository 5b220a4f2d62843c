"""A site's screens as trees: each hangs from a shortest way to it from where runs begin."""

from collections import Counter, deque
from collections.abc import Collection, Iterable, Iterator

from sitelore.atlas.facts import Change, Place
from sitelore.pack.survey.site import Site


class SiteTree:
    def __init__(self, site: Site) -> None:
        # From each screen to each, the most trodden way that is still open.
        self.ways: dict[Place, dict[Place, Change]] = {place: {} for place in site.screens}
        for way in sorted(site.ways, key=lambda way: way.is_superseded):
            self.ways[way.fact.place].setdefault(way.fact.destination, way.fact)
        self.parents: dict[Place, Place | None] = {}  # only screens with a way; parents first
        entered = {end for ends in self.ways.values() for end in ends}
        roots = (place for place, ends in self.ways.items() if ends)
        for root in sorted(roots, key=lambda p: (-site.screens[p].visits.starts, p in entered)):
            if root not in self.parents:
                self._grow(root)

    def children(self, parents: Collection[Place]) -> list[Place]:
        return [place for place, parent in self.parents.items() if parent in parents]

    def with_ancestors(self, places: Iterable[Place]) -> set[Place]:
        found: set[Place] = set()
        place: Place | None
        for place in places:
            while place and place not in found:
                found.add(place)
                place = self.parents.get(place)
        return found

    def hidden_below(self, shown: Collection[Place]) -> Counter[Place]:
        """For each screen, how many are folded into it."""
        hidden: Counter[Place] = Counter()
        for place, parent in reversed(self.parents.items()):
            if parent and place not in shown:
                hidden[parent] += 1 + hidden[place]
        return hidden

    def cells(self, shown: Collection[Place]) -> Iterator[tuple[Place, int, int]]:
        """Each screen's column and row, depth first. A parent shares its first child's row."""
        children: dict[Place | None, list[Place]] = {}
        for place, parent in self.parents.items():
            if place in shown:
                children.setdefault(parent, []).append(place)
        stack = [(root, 0) for root in reversed(children.get(None, []))]
        row = 0
        while stack:
            place, column = stack.pop()
            yield place, column, row
            stack += ((child, column + 1) for child in reversed(children.get(place, [])))
            row += place not in children

    def _grow(self, root: Place) -> None:
        self.parents[root] = None
        queue = deque([root])
        while queue:
            place = queue.popleft()
            unreached = [end for end in self.ways[place] if end not in self.parents]
            self.parents |= dict.fromkeys(unreached, place)
            queue += unreached
