"""What one state teaches: a view of a screen, its parts and its layout."""

import re
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

from sitelore.atlas.facts import Arrival, Fingerprint, Layout, Part, Place, View, to_unit
from sitelore.atlas.gists import record_positions, screen_gist, section_gists
from sitelore.page.actions import clip
from sitelore.page.address import WORD, without_numbers
from sitelore.page.diff import bare_name
from sitelore.page.lines import Field, Kind, Line, without_values
from sitelore.page.read import Page, read_page
from sitelore.page.sections import Section, Zone
from sitelore.page.text import SEPARATOR, members, text_of, with_states
from sitelore.store.records import Unit, key_of
from sitelore.trajectory import State

_MAX_CONTROLS = 80
_MAX_TITLE = 120


@dataclass(frozen=True)
class Sight:
    """One state's page, with the units that it gives."""

    page: Page
    place: Place
    title: str
    parts: list[Unit]
    view: Unit
    url: str

    @cached_property
    def lines(self) -> list[Line]:
        return [line for section in self.page.sections for line in section.lines]

    @cached_property
    def fingerprint(self) -> Fingerprint:
        return fingerprint_of(self.page.sections)

    @cached_property
    def layout(self) -> Unit:
        content = [s for s in self.page.sections if s.zone is Zone.CONTENT]
        lines = [line for section in content for line in section.lines]
        controls = tuple(dict.fromkeys(filter(None, map(control_key, lines))))[:_MAX_CONTROLS]
        overlays = sum(section.zone is Zone.OVERLAY for section in self.page.sections)
        layout = Layout(self.fingerprint, controls, overlays, self.page.is_partial)
        return to_unit(
            layout, anchor=self.place.key, gists=[screen_gist(self.place, self.fingerprint)]
        )

    @cached_property
    def arrival(self) -> Unit:
        place = self.place
        return to_unit(
            Arrival(place),
            anchor=place.key,
            family=key_of("screen", place.topic),
            title=searchable_title(place),
            gists=[place.topic],
        )


def see_all(states: Sequence[State]) -> list[Sight]:
    """A title of one word is joined to a heading, which a partial page takes from a whole one."""
    see_once = lru_cache(maxsize=None)(see)  # a run shows the same page again and again
    sights = [see_once(state.url, state.text) for state in states]
    keys = [
        (s.url, each.title.rpartition(" | ")[2]) for s, each in zip(states, sights, strict=True)
    ]
    titles = {
        k: each.title for k, each in zip(keys, sights, strict=True) if not each.page.is_partial
    }
    return [
        see_once(state.url, state.text, titles[key])
        if sight.page.is_partial and " " not in key[1] and key in titles
        else sight
        for state, sight, key in zip(states, sights, keys, strict=True)
    ]


def see(url: str, text: str, title: str = "") -> Sight:
    page = read_page(text)
    title = title or clip(page.title, _MAX_TITLE)
    place = Place.at(url, title)
    records = record_positions(page.sections)
    parts = [
        _part(None if section.zone is Zone.FRAME else place, section, position in records)
        for position, section in enumerate(page.sections)
    ]
    fields = (line for s in page.sections for line in s.lines if isinstance(line, Field))
    entries = sum(field.is_in_use for field in fields)
    frame = tuple(position for position, part in enumerate(parts) if not part.anchor)
    keys = tuple(part.key for part in parts)
    view = to_unit(View(place, title, keys, frame, records, entries, page.is_partial))
    return Sight(page, place, title, parts, view, url)


def have_own_titles(places: Sequence[Place]) -> bool:
    """A single-page application may give one title to all. Their addresses then tell them apart."""
    return len({place.title for place in places}) > 1 or len({place.path for place in places}) < 2


def fingerprint_of(sections: Iterable[Section]) -> Fingerprint:
    names: dict[str, list[str]] = defaultdict(list)
    has_text = False
    for section in sections:
        named = _names_in(section)
        if section.zone is Zone.FRAME:
            names["frame"] += (name for part, name in named if part != "headings")
        elif section.zone is Zone.CONTENT:
            has_text = has_text or any(line.kind in (Kind.TEXT, Kind.ROW) for line in section.lines)
            for part, name in named:
                names[part].append(name)
    return Fingerprint.of(**names, has_text=has_text)


@lru_cache(maxsize=2048)
def _names_in(section: Section) -> list[tuple[str, str]]:
    return [pair for line in section.lines for pair in _names_on(line)]


def _names_on(line: Line) -> Iterator[tuple[str, str]]:
    """Each with the part of a fingerprint to which it belongs."""
    if isinstance(line, Field):
        yield "fields", line.label
    elif line.kind is Kind.HEADING:
        yield "headings", text_of(line)
    elif line.kind is Kind.HEADER:
        yield from (("columns", name) for name in members(line))
    elif line.kind in (Kind.CONTROLS, Kind.LINKS):
        part = "links" if line.kind is Kind.LINKS else "buttons"
        yield from ((part, bare_name(name)) for name in line.names)


def control_key(line: Line) -> int:
    """A short stand-in for a line's `control_shape`; 0 where it has none."""
    return zlib.crc32(control_shape(line).encode())


def control_shape(line: Line) -> str:
    """A line of controls without what the user can change; empty for any other line."""
    return _shape(line) if line.kind in (Kind.FIELD, Kind.CONTROLS) else ""


@lru_cache(maxsize=8192)
def _shape(line: Line) -> str:
    bare = without_values(line)
    if not isinstance(bare, Field):
        return clip(without_numbers(text_of(bare)), 300)
    shape = with_states(without_numbers(bare.name), bare.states)
    return clip(f"{shape}: {SEPARATOR.join(members(bare))}" if bare.options else shape, 300)


@lru_cache(maxsize=8192)
def searchable_title(place: Place) -> str:
    address = "home homepage" if place.path == "/" else " ".join(place.path.split("/")[-2:])
    route = WORD.findall(re.sub(r"\b\w++=", "", place.route))
    return " ".join([place.title, address, *route]).strip()


@lru_cache(maxsize=2048)
def _part(place: Place | None, section: Section, is_record: bool) -> Unit:
    gists = section_gists(section, is_record)
    return to_unit(
        Part(section),
        anchor=place.key if place else 0,
        family=key_of("part", *gists or [str(place)]),
        title=searchable_title(place) if place else "",
        text=section.text,
        gists=gists,
    )
