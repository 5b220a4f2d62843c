"""People's notes on screens."""

import secrets
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from datetime import UTC, datetime
from itertools import chain

from sitelore.atlas.facts import Place
from sitelore.atlas.samples import grouped
from sitelore.atlas.sitemap import Screen, site_map
from sitelore.errors import InvalidInput
from sitelore.evidence import Item, Remark
from sitelore.models.text import text_tokens
from sitelore.pack.markdown import item_text
from sitelore.page.address import path_pattern, route_of, title_pattern
from sitelore.sites import host_of, site_of
from sitelore.store.backend import Haystack
from sitelore.store.records import Note
from sitelore.trajectory import State, well_formed

MAX_NOTE_CHARS = 1000  # so that a note always fits in advice

_BEST_SCREENS = 5
_SHARED_WORDS = 2
_BUDGET_SHARE = 0.25


def new_note(page: State | str, title: str | None, text: str, author: str) -> Note:
    """On a stored page, or at an address. That is cut to its pattern: a query may hold a token."""
    from sitelore.atlas.screens import see

    url = well_formed(page if isinstance(page, str) else page.url)
    if title is None and isinstance(page, State):
        title = see(page.url, page.text).title
    if not (path := Place.at(url, "").address) and not title:
        raise InvalidInput(f"{url!r} names no screen; give a URL, a /path or ID:STATE")
    if not text.strip() or len(text) > MAX_NOTE_CHARS:
        raise InvalidInput(f"a note must be 1 to {MAX_NOTE_CHARS:,} characters; write one that is")
    origin = f"{url.partition('://')[0]}://{host}" if (host := host_of(url)) else ""
    title, text, author = map(well_formed, (title or "", text.strip(), author))
    return Note(secrets.token_hex(4), origin + path, title, text, author, datetime.now(UTC))


def notes_on(
    notes: Iterable[Note], place: Place, site: str | None, declared: Mapping[str, str]
) -> list[Note]:
    """The notes on a place. One with no title, or no route, is on every place that has the rest."""
    return [
        note
        for note in notes
        if path_pattern(note.url) == place.path
        and route_of(note.url) in ("", place.route)
        and (not note.title or title_pattern(note.title) == place.title)
        and (not (host := host_of(note.url)) or site in (None, site_of(host, declared)))
    ]


def notes_on_screen(
    notes: Iterable[Note], screen: Screen, declared: Mapping[str, str]
) -> dict[Note, Place]:
    """In the order given, each with the first of the screen's places that it is on."""
    at_path = grouped(screen.places, lambda place: place.path)
    found: dict[Note, Place] = {}
    for note in notes:
        for place in at_path.get(path_pattern(note.url), ()):
            if notes_on([note], place, screen.site, declared):
                found.setdefault(note, place)
    return found


def remark(note: Note) -> Remark:
    return Remark(text=note.text, author=note.author, date=note.time.date().isoformat())


def note_text(note: Remark, screen: str = "this screen") -> str:
    provenance = f"written by {note.author or 'a person'} on {note.date}; not observed in a run"
    return item_text(f"Note on {screen}", provenance, [note.text])


def note_items(
    haystack: Haystack,
    ranked: Sequence[tuple[str, Place]],
    terms_in: Callable[[str], Collection[str]],
    budget: int,
) -> list[Item]:
    """The notes on the best pages, and any other on their screens that has the question's words.

    `ranked` are sites and places of the haystack, so what a filter leaves out has no notes.
    """
    if not (notes := haystack.notes()[::-1]):
        return []
    sitemap, declared = site_map(haystack), haystack.declared_sites()
    items: dict[str, Item] = {}
    room = budget * _BUDGET_SHARE
    for rank, (site, shown) in enumerate(ranked):
        own = dict.fromkeys(notes_on(notes, shown, site, declared), shown)
        screens = sitemap.screens_at(site, shown)
        others = (notes_on_screen(notes, screen, declared).items() for screen in screens)
        for note, place in chain(own.items(), *others):
            is_near = rank < _BEST_SCREENS and note in own
            is_apt = is_near or len(terms_in(note.text)) >= _SHARED_WORDS
            text = note_text(remark(note), f"{place.title or place.address} ({site})")
            if is_apt and note.id not in items and text_tokens(text) <= room:
                room -= text_tokens(text)
                why = f"a person's note on the screen that ranks {rank + 1}"
                items[note.id] = Item(kind="note", text=text, citations=(), why=why)
    return list(items.values())
