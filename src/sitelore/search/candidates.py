"""What a search has gathered for one question, to be ranked and packed."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Generic, TypeVar

from sitelore.atlas.facts import Change, Layout, Pitfall, Place, Workflow
from sitelore.atlas.screens import searchable_title
from sitelore.atlas.sitemap import Showing
from sitelore.page.lines import Kind
from sitelore.page.sections import Section
from sitelore.page.text import title_of
from sitelore.search.matching import Match
from sitelore.store.records import Tally, Unit

S = TypeVar("S", Change, Pitfall, Workflow)


@dataclass(eq=False)
class Ranked:
    """`chance` is the estimated probability that this holds the answer; `signals` say why."""

    signals: dict[str, float] = field(default_factory=dict, kw_only=True)
    chance: float = field(default=0.0, kw_only=True)


@dataclass(eq=False)
class SectionCandidate(Ranked):
    unit: Unit
    section: Section
    showing: Showing
    position: int  # in its view
    match: Match
    seen: Tally | None = None  # its own tally, where one was fetched
    meaning: float = 0.0
    is_chrome: bool = False
    is_superseded: bool = False
    varies: "SectionCandidate | None" = None  # the section of which this is a variant

    @cached_property
    def fields(self) -> int:
        return [line.kind for line in self.section.lines].count(Kind.FIELD)


@dataclass(eq=False)
class ScreenCandidate(Ranked):
    place: Place
    visits: Tally
    layouts: list[tuple[Layout, Tally]]  # latest first
    usual: Showing  # the page as it is found on arrival
    title_gists: tuple[str, ...]
    sections: list[SectionCandidate] = field(default_factory=list)
    siblings: list["ScreenCandidate"] = field(default_factory=list)  # merged into this one
    changed_at: int | None = None  # when it last changed for good
    likeness: float = 0.0  # of its screenshots to the question's
    pictured: Showing | None = None  # the state with the most alike of them

    @property
    def site(self) -> str:
        return self.visits.site

    @property
    def name(self) -> str:
        """Its title and address in words, with the first heading that adds to them."""
        own = (c for c in self.sections if c.showing is self.usual and not c.is_chrome)
        lines = (line for candidate in own for line in candidate.section.lines)
        headings = (title_of(line)[:58] for line in lines if line.kind is Kind.HEADING)
        heading = next((text for text in headings if text not in self.place.title), "")
        return f"{searchable_title(self.place)} {heading}"


@dataclass(eq=False)
class StoryCandidate(Ranked, Generic[S]):
    """A change, a pitfall or a workflow."""

    unit: Unit
    fact: S
    seen: Tally
    match: Match
    meaning: float = 0.0
    is_superseded: bool = False

    @property
    def site(self) -> str:
        return self.seen.site

    @property
    def places(self) -> tuple[Place, ...]:
        if isinstance(self.fact, Workflow):
            return self.fact.places
        if isinstance(self.fact, Change):
            return (self.fact.place, self.fact.destination)
        return (self.fact.place,)


Story = StoryCandidate[Change] | StoryCandidate[Pitfall] | StoryCandidate[Workflow]


@dataclass
class Candidates:
    screens: list[ScreenCandidate]
    stories: list[Story]
