"""What runs have shown how to do: whole tasks, their parts, and the ways to their screens."""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from itertools import pairwise

from msgspec.structs import replace

from sitelore.atlas.facts import Blank, Glimpse, Leg, Place, Stop, Workflow, from_unit
from sitelore.atlas.goals import Token, template, tokens
from sitelore.atlas.sitemap import SiteMap, site_map
from sitelore.atlas.workflows import uncounted
from sitelore.methods.advice.wording import IDLE, Senses, senses_in, senses_of, terms_as_written
from sitelore.models.text import terms
from sitelore.store.backend import Haystack
from sitelore.store.records import Tally

_KEPT = 4
_VISITS = 400


@dataclass(frozen=True, eq=False)
class Script:
    """Steps of one run, and the words of its goal that asked for them."""

    run: "Precedent"
    stops: tuple[Stop, ...]  # the last has no action
    span: tuple[int, int]  # in the goal
    proof: tuple[int, ...]  # the blanks whose values the last page showed
    skill: int = 0  # the key under which runs that did the same are counted
    destination: str = ""  # for a way to a screen, which no goal asked for: the link's name

    @property
    def blanks(self) -> Sequence[Blank]:
        return self.run.workflow.blanks

    @property
    def task(self) -> str:
        if self.destination:
            return f"go to {self.destination}"
        start, end = self.span
        own = [b for b in self.blanks if start <= b.start < end]
        moved = [replace(b, start=b.start - start, end=b.end - start) for b in own]
        return template(self.run.workflow.goal[start:end], moved).strip()

    @cached_property
    def words(self) -> list[str]:
        """Its wording, without values and idle words."""
        if self.destination:
            return ["go", *(word.folded for word in tokens(self.destination) if not word.is_mark)]
        return [word.folded for word in self.run.wording if self.has(word.start)]

    @cached_property
    def senses(self) -> Senses:
        return senses_of(self.words)

    @cached_property
    def writes(self) -> bool:
        """Whether it may change the site. Many a button does so with no sign of it."""
        last = self.stops[-2].action
        is_link = last is not None and last.role == "link" and self.stops[-2].leaves
        return any(stop.commits for stop in self.stops) or not (self.destination or is_link)

    @cached_property
    def settings(self) -> frozenset[int]:
        """The blanks that say where the work is done, as a project's name does."""
        ends = (index for index, stop in enumerate(self.stops) if stop.commits)
        end = next(ends, len(self.stops) - (1 if self.destination else 2))
        shown = {blank for stop in self.stops[: end + 1] for blank, _ in stop.shows}
        followed = {stop.named for stop in self.stops[:end] if stop.leaves}
        return frozenset(blank for blank in shown | followed if blank is not None)

    @cached_property
    def used(self) -> frozenset[int]:
        return frozenset(blank for stop in self.stops for blank in stop.uses)

    @cached_property
    def slots(self) -> list[int]:
        """The blanks for which a goal may give a value."""
        own = {number for number, blank in enumerate(self.blanks) if self.has(blank.start)}
        return sorted(own | self.used | self.settings)

    @cached_property
    def vocabulary(self) -> Senses:
        """What the site calls the things on the way."""
        names = (stop.action.name for stop in self.stops if stop.action and not stop.uses)
        labels = (self.blanks[number].name for number in self.slots)
        paths = (stop.place.path for stop in self.stops)
        return senses_in(" ".join([*names, *labels, *paths]))

    def has(self, position: int) -> bool:
        return self.span[0] <= position < self.span[1]


@dataclass(frozen=True, eq=False)
class Precedent:
    """A workflow, with the runs that took it on one site."""

    workflow: Workflow
    seen: Tally
    gist: str
    map: SiteMap = field(repr=False)

    @property
    def only_failed(self) -> bool:
        return self.seen.failures > 0 and not self.seen.successes

    @cached_property
    def values(self) -> list[str]:
        return [self.workflow.goal[blank.start : blank.end] for blank in self.workflow.blanks]

    @cached_property
    def tokens(self) -> list[Token]:
        return tokens(self.workflow.goal)

    @cached_property
    def wording(self) -> list[Token]:
        blanks = self.workflow.blanks
        plain = (word for word in self.tokens if not word.is_mark and word.folded not in IDLE)
        return [word for word in plain if not any(b.start <= word.start < b.end for b in blanks)]

    @cached_property
    def scripts(self) -> list[Script]:
        """The whole task, then each part that its goal asks for in words of its own."""
        workflow = self.workflow
        everything, last = (0, len(workflow.goal)), workflow.legs[-1]
        whole = Script(self, workflow.stops, everything, last.proof, workflow.route)
        ends = [leg for leg in workflow.legs if leg.asked_until]
        if len(ends) < 2:
            return [whole]
        first = Leg(skill=0, end=0, asked_until=0, proof=())
        return [whole, *(self._part(*pair) for pair in pairwise([first, *ends]))]

    @cached_property
    def ways(self) -> list[Script]:
        """To each screen that the run reached before it had changed anything."""
        stops, ways = self.workflow.stops, []
        asked = senses_of(word.folded for word in self.wording)
        for index, stop in enumerate(stops[:-2]):
            if stop.commits or stop.action is None:
                break
            if stop.action.role == "button" and senses_in(stop.action.name) & asked:
                break  # it may have saved with no sign of it
            if stop.leaves:
                name = uncounted(stop.action.name) if stop.named is None else ""
                way = Script(self, _ending(stops[: index + 2]), (0, 0), (), 0, name or "…")
                ways += [way] * (way.used <= way.settings)
        return ways

    def is_one_screen(self, one: Place, other: Place) -> bool:
        kinds = self.map.kinds_at
        if one.path == other.path and "*" in one.path:
            return True
        return one == other or not set(kinds(one.key)).isdisjoint(kinds(other.key))

    def _part(self, before: Leg, leg: Leg) -> Script:
        """A later part is reached as the run first reached its screen, if it did."""
        stops = self.workflow.stops[before.end : leg.end + 1]
        start = stops[0].place
        leading = (way for way in self.ways if len(way.stops) <= before.end + 1)
        if way := next((w for w in leading if self.is_one_screen(w.stops[-1].place, start)), None):
            *lead, there = way.stops
            as_reached = {"place": there.place, "title": there.title, "shows": there.shows}
            stops = (*lead, *(replace(s, **as_reached) if s.place == start else s for s in stops))
        span = before.asked_until, leg.asked_until
        return Script(self, _ending(stops), span, leg.proof, leg.skill)


def _ending(stops: Sequence[Stop]) -> tuple[Stop, ...]:
    last = stops[-1]
    return *stops[:-1], Stop(last.place, last.title, last.marks, last.glimpse, last.shows)


class Repertoire:
    """Every workflow that can be followed. Get one from `repertoire`."""

    def __init__(self, haystack: Haystack) -> None:
        self.map = site_map(haystack)
        units = sorted(haystack.every(Workflow.kind()), key=lambda unit: unit.key)
        facts = {unit: fact for unit in units if (fact := from_unit(unit, Workflow)).stops}
        tallies = haystack.tallies([unit.key for unit in facts])
        self.runs = [
            Precedent(fact, seen, "".join(unit.gists[:1]), self.map)
            for unit, fact in facts.items()
            for seen in tallies.get(unit.key, ())
        ]
        self._having: dict[str, list[Precedent]] = defaultdict(list)
        bags = {run: _telling(run.workflow.goal) for run in self.runs}
        for run, bag in bags.items():
            for sense in bag:
                self._having[sense].append(run)
        self._lengths = {run: self._length(bag) for run, bag in bags.items()}
        self._vocabularies: dict[str, Senses] = {}
        self._at: dict[str, list[tuple[Precedent, Glimpse]]] = defaultdict(list)
        for run in self.runs:
            for stop in (*run.workflow.stops[:-1], *run.workflow.detours):
                self._at[stop.place.topic].append((run, stop.glimpse))

    def rarity(self, sense: str) -> float:
        return math.log(1 + len(self.runs) / (1 + len(self._having.get(sense, ()))))

    def by_words(self, text: str) -> Mapping[Precedent, float]:
        """The cosine of each goal that shares a word with the text."""
        bag, shared = _telling(text), Counter[Precedent]()
        for sense in sorted(bag):
            shared.update(dict.fromkeys(self._having.get(sense, ()), self.rarity(sense)))
        length = self._length(bag)
        return {run: weight / length / self._lengths[run] for run, weight in shared.items()}

    def on(self, sites: Collection[str] | None) -> list[Precedent]:
        return [run for run in self.runs if sites is None or run.seen.site in sites]

    def visits(
        self, sites: Collection[str] | None, place: Place, page: Glimpse
    ) -> Iterable[Precedent]:
        """The runs that acted on a page of this kind, those whose page was likest first."""
        visits = [v for v in self._at.get(place.topic, ()) if not sites or v[0].seen.site in sites]

        def distance(visit: tuple[Precedent, Glimpse]) -> float:
            _, seen = visit
            return (seen.focus != page.focus) + (seen.filled != page.filled) - likeness(seen, page)

        return dict.fromkeys(run for run, _ in sorted(visits[:_VISITS], key=distance))

    def ways(self, sites: Collection[str] | None) -> Iterator[Script]:
        return (way for run in self.on(sites) if not run.only_failed for way in run.ways)

    def is_own_term(self, site: str, word: str) -> bool:
        """Whether the application has a control by that name, and so its own meaning for it."""
        if site not in self._vocabularies:
            pages = self.map.fingerprints(self.map.app_of(site)) if site in self.map.sites else ()
            names = {name for page in pages for name in page.names}
            words = {word for name in names for word in name.casefold().split()}
            self._vocabularies[site] = frozenset(map(_stem, words))
        return _stem(word) in self._vocabularies[site]

    def _length(self, bag: Senses) -> float:
        return math.sqrt(sum(map(self.rarity, sorted(bag)))) or 1.0


def likeness(one: Glimpse, other: Glimpse) -> float:
    """An estimate of the share of their marks that two pages have in common."""
    ours, theirs, size = int.from_bytes(one.marks), int.from_bytes(other.marks), len(one.marks)
    empty = (ours | theirs).to_bytes(size).count(0)
    return ((ours ^ theirs).to_bytes(size).count(0) - empty) / (size - empty or 1)


def _telling(text: str) -> Senses:
    return senses_of(word for word in terms_as_written(text) if word not in IDLE)


def _stem(word: str) -> str:
    return " ".join(terms(word))


@lru_cache(maxsize=_KEPT)
def _shelf(edition: Hashable) -> list[Repertoire]:
    return []


def repertoire(haystack: Haystack) -> Repertoire:
    """Built once for each edition."""
    shelf = _shelf(haystack.edition())
    if not shelf:
        shelf.append(Repertoire(haystack))
    return shelf[0]
