"""People's notes on screens."""

from collections.abc import Iterable, Mapping, Sequence

from sitelore.atlas.facts import Place
from sitelore.evidence import Item, Remark
from sitelore.models.text import text_tokens
from sitelore.pack.markdown import item_text
from sitelore.page.address import path_pattern, title_pattern
from sitelore.search.candidates import ScreenCandidate
from sitelore.search.matching import Matcher
from sitelore.sites import host_of, site_of
from sitelore.store.backend import Haystack
from sitelore.store.records import Note

_BEST_SCREENS = 5
_SHARED_WORDS = 2
_BUDGET_SHARE = 0.25


def notes_on(
    notes: Iterable[Note], place: Place, site: str | None, declared: Mapping[str, str]
) -> list[Note]:
    """The notes on a screen. A note with no title is on every screen at its path."""
    return [
        note
        for note in notes
        if path_pattern(note.url) == place.path
        and (not note.title or title_pattern(note.title) == place.title)
        and (not (host := host_of(note.url)) or site in (None, site_of(host, declared)))
    ]


def remark(note: Note) -> Remark:
    return Remark(text=note.text, author=note.author, date=note.time.date().isoformat())


def note_text(note: Remark, screen: str = "this screen") -> str:
    provenance = f"written by {note.author or 'a person'} on {note.date}; not observed in a run"
    return item_text(f"Note on {screen}", provenance, [note.text])


def note_items(
    haystack: Haystack, screens: Sequence[ScreenCandidate], matcher: Matcher, budget: int
) -> list[Item]:
    """The notes on the best screens, and on any other candidate if they share the question's words.

    Candidates come from the haystack, so a filter that leaves out a screen leaves out its notes.
    """
    notes = haystack.notes()[::-1]
    declared = haystack.declared_sites() if notes else {}
    items: dict[str, Item] = {}
    room = budget * _BUDGET_SHARE
    for rank, screen in enumerate(screens):
        for note in notes_on(notes, screen.place, screen.site, declared):
            is_apt = rank < _BEST_SCREENS or len(matcher.terms_in(note.text)) >= _SHARED_WORDS
            name = f"{screen.place.title or screen.place.path} ({screen.site})"
            text = note_text(remark(note), name)
            if is_apt and note.id not in items and text_tokens(text) <= room:
                room -= text_tokens(text)
                why = f"a person's note on the screen that ranks {rank + 1}"
                items[note.id] = Item(kind="note", text=text, citations=(), why=why)
    return list(items.values())
