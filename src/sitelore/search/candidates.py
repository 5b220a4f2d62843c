"""What was retrieved for one question. Ranking needs nothing else from the store."""

from collections.abc import Mapping, Sequence
from typing import TypeAlias

from msgspec import Struct

from sitelore.atlas.chart import App, Kind
from sitelore.atlas.facts import Change, Pitfall, Place, Stretch, Workflow
from sitelore.atlas.history import History, Showing
from sitelore.atlas.sitemap import Screen
from sitelore.page.sections import Section
from sitelore.search.matching import Matcher
from sitelore.search.sites import Affinity
from sitelore.store.records import Tally, Unit

Told: TypeAlias = Change | Pitfall | Workflow | Stretch


class Page(Struct, frozen=True, eq=False):
    """A screen at one of its places: the product page of one product."""

    screen: Screen
    place: Place
    history: History
    likeness: float = 0.0  # of its screenshots to the question's
    pictured: Showing | None = None  # the state with the most alike of them


class Passage(Struct, frozen=True, eq=False):
    """A section, in one state of a page."""

    page: Page
    unit: Unit
    section: Section
    showing: Showing
    position: int  # in its view
    beside: tuple[Unit | None, Unit | None]  # before and after it there, where loaded
    is_superseded: bool = False

    @property
    def sites(self) -> list[str]:
        return [self.page.screen.site]

    @property
    def is_usual(self) -> bool:
        return self.showing is self.page.history.usual


class Story(Struct, frozen=True, eq=False):
    """A change, a pitfall, a workflow or a stretch of a run, on the site that saw it most."""

    unit: Unit
    fact: Told
    seen: Tally
    app: App
    screens: tuple[Screen, ...]  # those that it passes, in order
    elsewhere: tuple[Tally, ...] = ()  # on the application's other sites
    is_superseded: bool = False
    is_doubted: bool = False  # a later run did the same, with another end

    @property
    def sites(self) -> list[str]:
        return [seen.site for seen in (self.seen, *self.elsewhere)]


class Candidates(Struct, frozen=True):
    matcher: Matcher
    pages: Sequence[Page]
    passages: Sequence[Passage]  # page by page, those of the usual view first
    stories: Sequence[Story]
    cosines: Mapping[str, float]  # with the question, by gist; empty with no embedder
    word_scores: Mapping[int, float]  # by unit: its BM25, as a share of the best
    mentions: Mapping[int, float]  # by unit or place: how well what agents said of it matches
    talk: Mapping[Kind, float]  # the same, of all that they said on a screen
    affinities: Mapping[App, Affinity]
