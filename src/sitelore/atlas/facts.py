"""The kinds of thing that the atlas learns, and their form as stored units.

A fact holds no host, time, run or outcome. Those belong to its sightings, so one fact serves
every run that saw it and every filter.
"""

from collections.abc import Iterable
from enum import IntEnum
from functools import cache, lru_cache
from itertools import islice
from typing import Self, TypeVar, cast

import msgspec
from msgspec import Struct

from sitelore.page.actions import Action, Actions, clip
from sitelore.page.address import (
    WORD,
    path_pattern,
    route_of,
    title_pattern,
    topic,
    without_numbers,
)
from sitelore.page.lines import Line
from sitelore.page.sections import Section
from sitelore.store.records import Unit, key_of

# Raise this when a rule changes what is derived: stores then rebuild their atlas as they open.
ATLAS_VERSION = 3

_TOPIC_CHARS = 60


class Fact(Struct, frozen=True, array_like=True, gc=False):
    @classmethod
    @cache
    def kind(cls) -> str:
        return cls.__name__.lower()


class Place(Struct, frozen=True, order=True, array_like=True, cache_hash=True, gc=False):
    """The pages that share an address and a title, but for numbers. `SiteMap` makes screens."""

    path: str
    route: str
    title: str

    @classmethod
    def at(cls, url: str, title: str) -> Self:
        return cls(path_pattern(url), route_of(url), title_pattern(title))

    @property
    def address(self) -> str:
        return f"{self.path}?{self.route}" if self.route else self.path

    @property
    def key(self) -> int:
        return _key_and_topic(self)[0]

    @property
    def is_record(self) -> bool:
        """Whether it shows one numbered record, whose own name is then in the title."""
        return "*" in self.path and "*" in self.title

    @property
    def topic(self) -> str:
        return _key_and_topic(self)[1]


@lru_cache(maxsize=8192)
def _key_and_topic(place: Place) -> tuple[int, str]:
    key = key_of("place", place.address, place.title)
    return key, clip(topic(place.path, place.title), _TOPIC_CHARS)


class Fingerprint(Struct, frozen=True, order=True, array_like=True, gc=False):
    """The names on one page, in page order, without values or numbers."""

    fields: tuple[str, ...] = ()
    buttons: tuple[str, ...] = ()  # and tabs
    columns: tuple[str, ...] = ()
    headings: tuple[str, ...] = ()
    links: tuple[str, ...] = ()
    frame: tuple[str, ...] = ()  # the controls and links around the content
    has_text: bool = False  # whether the content has prose or rows

    @classmethod
    def of(cls, *, has_text: bool = False, **parts: Iterable[str]) -> Self:
        """Cuts a page's names to size. A long link or heading is prose, or a record's name."""
        kept = {}
        for part, names in parts.items():
            count, longest = (40, 60) if part in ("fields", "buttons", "columns") else (24, 30)
            plain = (" ".join(WORD.findall(without_numbers(name))) for name in names)
            short = dict.fromkeys(name for name in plain if 0 < len(name) <= longest)
            kept[part] = tuple(islice(short, 4 if part == "headings" else count))
        return cls(**kept, has_text=has_text)

    @property
    def controls(self) -> tuple[str, ...]:
        return self.fields + self.buttons + self.columns

    @property
    def names(self) -> tuple[str, ...]:
        return self.controls + self.headings + self.links + self.frame


class Arrival(Fact, frozen=True):
    """That a place exists. Its sightings are the runs' arrivals there."""

    place: Place


class Layout(Fact, frozen=True):
    """A page without its values, as a run found it on arrival. It is anchored at its place."""

    fingerprint: Fingerprint
    controls: tuple[int, ...]  # the `control_key` of each line: these follow options too
    overlays: int = 0  # dialogs and menus that were open
    is_partial: bool = False


class Part(Fact, frozen=True):
    """A section. Its unit is anchored at its screen, unless it is of the page's frame."""

    section: Section


class View(Fact, frozen=True):
    """One page: the keys of its parts, in order."""

    place: Place
    title: str
    parts: tuple[int, ...]
    frame: tuple[int, ...]  # the positions of the parts that are of the frame
    records: tuple[int, ...]  # and of those that are data, such as the later entries of a list
    entries: int  # text fields that are filled and lists that are open: the marks of use
    is_partial: bool = False  # its snapshot left part of the page out


class Picture(Fact, frozen=True):
    place: Place
    name: str


class Edit(Struct, frozen=True, array_like=True, gc=False):
    """A line that appeared, changed or went."""

    old: Line | None
    new: Line | None


class Change(Fact, frozen=True):
    """What an action did. Its unit is anchored at the screen on which it ended."""

    place: Place
    actions: Actions
    destination: Place
    had_error: bool = False
    # For a move to another screen:
    led_to: str | None = None  # that page's title, or else its path
    messages: tuple[str, ...] = ()
    lead_up: tuple[Action, ...] = ()  # all that it took on this screen
    # For one that stayed, the first few edits, with long lines shortened, and counts of the rest:
    edits: tuple[Edit, ...] = ()
    more_new: int = 0
    more_gone: int = 0
    above: Line | None = None  # the line before the first that is new, which says where that is
    is_other_record: bool = False  # it stayed on the screen, but at another address

    @property
    def places(self) -> tuple[Place, ...]:
        return self.place, self.destination


class Trouble(IntEnum):
    REFUSED = 0  # the page objected
    FAILED = 1  # an error, where the page could not have shown an effect
    FAILED_VISIBLY = 2  # an error, and the page stayed as it was
    FALSE_ALARM = 3  # an error, though the action took effect, and the run did it again
    IGNORED = 4  # no error, and no effect
    ASTRAY = 5  # it led to a page from which the run came straight back
    LEFTOVER = 6  # it had to clear a filter with which the list opened
    PAGED = 7  # it showed that a list's first page is not all of it
    RESET = 8  # it wiped a field, which the run had to fill again


class Sequel(IntEnum):
    """What the run did about a trouble."""

    NO_NEED = 0
    WORKED = 1  # the remedy did what the action was for
    WENT_ON = 2  # the remedy is merely the next thing that had an effect
    STUCK = 3
    ENDED = 4


class Outcome(Struct, frozen=True, array_like=True, gc=False):
    """What a move came to, in short: another page, or the first new lines on this one."""

    led_to: str | None = None
    shown: tuple[Line, ...] = ()


class Pitfall(Fact, frozen=True):
    place: Place
    actions: Actions
    trouble: Trouble
    messages: tuple[str, ...] = ()  # the complaints, the error's cause, the filter or the fields
    outcome: Outcome = Outcome()  # of a false alarm, or of going astray
    is_repeat: bool = False  # the same action had just taken effect
    sequel: Sequel = Sequel.NO_NEED
    remedy: tuple[Actions, ...] = ()
    then: Outcome = Outcome()  # of the remedy

    @property
    def places(self) -> tuple[Place, ...]:
        return (self.place,)


class Skill(Fact, frozen=True):
    """Steps up to a commit, without their values, so that runs share it. So is a whole workflow."""

    steps: tuple[tuple[Place, Action], ...]


class Visit(Struct, frozen=True, array_like=True, gc=False):
    """What a workflow does on one screen before it moves on."""

    title: str
    moves: tuple[Actions, ...]


class Stretch(Fact, frozen=True):
    """Some steps from the course of a long run, as it took them."""

    goal: str
    steps: tuple[Visit, ...]
    start: int  # steps before it
    length: int  # of the whole run
    end: str
    places: tuple[Place, ...]


class Mention(Fact, frozen=True):
    """Its unit holds an agent's words on a page, and is anchored at that page's place."""

    about: tuple[int, ...]  # the stories and the new parts that they may speak of


class Blank(Struct, frozen=True, array_like=True, gc=False):
    """Where a value stands in a goal, and the name of its placeholder."""

    start: int
    end: int
    name: str
    options: tuple[str, ...] = ()  # what the page offered beside it


class Glimpse(Struct, frozen=True, array_like=True, gc=False):
    """Enough of a page to tell how like another it is, in hashes."""

    marks: bytes  # a MinHash of all that it shows
    controls: int
    filled: int  # a bit for each field that is
    query: int  # and for each parameter of the URL
    focus: int


class Stop(Struct, frozen=True, array_like=True, gc=False):
    """A page on a route, and what was done there. The last stop has no action."""

    place: Place
    title: str
    marks: tuple[str, ...]  # what tells it from the other stops on its screen
    glimpse: Glimpse
    # The blanks in its address: each with a segment of the path, or from -1 a part of the title.
    shows: tuple[tuple[int, int], ...] = ()
    action: Action | None = None
    nth: int = 0  # among the elements with the same role and name
    typed: int | None = None  # the blank that gave the action its value
    named: int | None = None  # the blank that is in the element's name
    ticks: bool | None = None  # the state in which it left a checkbox
    is_everywhere: bool = False  # for the first: its element is on every page
    leaves: bool = False
    commits: bool = False

    @property
    def uses(self) -> tuple[int, ...]:
        return tuple(blank for blank in (self.typed, self.named) if blank is not None)


class Leg(Struct, frozen=True, array_like=True, gc=False):
    """One run's use of a skill. It starts where the leg before it ends."""

    skill: int
    end: int  # a stop
    asked_until: int  # where the goal's words for it end; 0 if it only serves the next leg
    proof: tuple[int, ...]  # the blanks whose values its last page showed


class Workflow(Fact, frozen=True):
    goal: str
    steps: tuple[Visit, ...]
    more_steps: int  # moves that were left out of a very long run
    end: str  # the last page's title, or else its path
    reply: Actions  # what the agent then said
    places: tuple[Place, ...]
    route: int  # the key of all its steps as one skill
    refusal: tuple[str, ...] = ()  # of the last form that it sent, whatever its outcome says
    # To be followed. A run that has no goal, was refused or is very long has none of these.
    blanks: tuple[Blank, ...] = ()
    stops: tuple[Stop, ...] = ()
    detours: tuple[Stop, ...] = ()  # steps off the route that did something
    legs: tuple[Leg, ...] = ()
    refusals: tuple[tuple[Place, Place], ...] = ()  # where a refused form came back, and its own


# The kinds whose units hold observed words, which a search may quote.
WORDED = tuple(fact.kind() for fact in (Arrival, Part, Change, Pitfall, Workflow, Stretch))

F = TypeVar("F", bound=Fact)


def to_unit(
    fact: Fact,
    *,
    anchor: int = 0,
    family: int = 0,
    title: str = "",
    text: str = "",
    gists: Iterable[str] = (),
) -> Unit:
    data = msgspec.msgpack.encode(fact)
    gists = tuple(dict.fromkeys(filter(None, gists)))
    key = key_of(ATLAS_VERSION, fact.kind(), data, anchor, family, title, text, *gists)
    return Unit(key, fact.kind(), data, anchor, family or key, title, text, gists)


def from_unit(unit: Unit, kind: type[F]) -> F:
    return msgspec.msgpack.decode(unit.data, type=kind)


def story_of(unit: Unit) -> Change | Pitfall:
    return from_unit(unit, Change) if unit.kind == Change.kind() else from_unit(unit, Pitfall)


def section_of(part: Unit) -> Section:
    return shared_fact(part, Part).section


def shared_fact(unit: Unit, kind: type[F]) -> F:
    """As `from_unit`, and remembered, since questions come back to the same screens."""
    return cast(F, _decoded(unit.data, kind))


@lru_cache(maxsize=1 << 14)
def _decoded(data: bytes, kind: type[Fact]) -> Fact:
    return msgspec.msgpack.decode(data, type=kind)
