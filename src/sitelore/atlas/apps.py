"""Which sites run one application, and what to call it and its screens."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import chain
from textwrap import shorten

from msgspec import Struct

from sitelore.atlas.facts import Place
from sitelore.atlas.identity import ID, NAME, Kind, Sorter, ends_open
from sitelore.atlas.samples import (
    AKIN,
    ALIKE,
    DASH,
    FORM,
    JOINT,
    POLL,
    RECURS,
    SAME,
    Names,
    Pattern,
    Sample,
    chrome_of,
    grouped,
    parts_of,
)
from sitelore.page.address import WORD

_MENU = 8  # shared names of the chrome that prove two sites one application with no other sign
_SURVEYED = 100  # a site's most visited layouts, from which its name and chrome are read
_NO_WORDS = re.compile(r"\.\w{2,4}\b|\b\w++=")  # in an address: a file's type, a parameter's name


class _Signs(Struct):
    """What tells one application from another."""

    name: str
    chrome: Names
    places: set[Place]

    def agree(self, other: "_Signs") -> bool:
        shared = len(self.chrome & other.chrome)
        fewer = min(len(self.chrome), len(other.chrome))
        places = len(self.places & other.places)
        is_namesake = bool(self.name) and self.name == other.name
        if is_namesake and shared >= max(FORM, AKIN * fewer):  # a section may add a menu of its own
            return True
        if (is_namesake and places) or places >= RECURS or (places and shared >= _MENU):
            return shared >= ALIKE * fewer
        return shared >= max(_MENU, SAME * fewer)


class App:
    """The sites that run one application, and its kinds of page. `find_apps` makes them."""

    def __init__(self, samples: list[Sample], signs: _Signs) -> None:
        self.sites = tuple(sorted({sample.site for sample in samples}))
        self.name = signs.name  # what it calls itself in its titles, if it does
        self._signs = signs
        self._sorter = Sorter(samples, self.name)
        self.kinds = self._sorter.kinds
        values = {value.lower() for value in chain.from_iterable(self._sorter.values.values())}
        values.add("".join(self.name.lower().split()))  # no screen is named after the whole
        _label([kind for kind in self.kinds if kind.is_listed], values)


def find_apps(samples: Iterable[Sample]) -> list[App]:
    """The applications that the samples show, whatever their order."""
    sites = grouped(sorted(samples), lambda sample: sample.site)
    apps: list[tuple[list[Sample], _Signs]] = []
    index: dict[str | Place, list[int]] = defaultdict(list)
    for site in sorted(map(_by_runs, sites.values()), key=len, reverse=True):
        usual = site[:_SURVEYED]
        chrome = chrome_of(usual) or frozenset(usual[0].fingerprint.names)
        signs = _Signs(_own_name(usual), chrome, {s.place for s in site if s.place.title})
        marks: list[str | Place] = [*chrome, *(sample.place for sample in usual)]
        rivals = sorted({n for mark in marks for n in index.get(mark, ())[:POLL]})
        if same := next((apps[n][0] for n in rivals if signs.agree(apps[n][1])), None):
            same += site
        else:
            for mark in set(marks):
                index[mark].append(len(apps))
            apps.append((site, signs))
    return [App(_by_runs(members), signs) for members, signs in apps]


def locate(apps: Sequence[App], page: Sample) -> Kind | None:
    """The kind of a page that need not be stored, on a host that need not be known."""

    def shows(app: App) -> bool:
        name = app.name if app.name in page.place.title else ""
        return app._signs.agree(_Signs(name, frozenset(page.fingerprint.names), {page.place}))

    app = next(chain((app for app in apps if page.site in app.sites), filter(shows, apps)), None)
    return app._sorter.locate(page) if app else None


def _by_runs(samples: list[Sample]) -> list[Sample]:
    return sorted(samples, key=lambda sample: -sample.runs)


def _own_name(samples: list[Sample]) -> str:
    """The part with which most titles end, or else begin."""
    titles = sorted({sample.place.title for sample in samples})
    for joint, end in (DASH, -1), (DASH, 0), (JOINT, 0):
        ends = [
            parts[end : end + 1 or None] for title in titles if (parts := parts_of(title, joint))
        ]
        if len(samples) > 1 and (names := _usual(ends, 0.5)):
            return names[0]
    return ""


def _label(kinds: list[Kind], values: set[str]) -> None:
    """Gives each kind the address at which most runs met it, and a name that no other has."""
    for kind in kinds:
        runs: Counter[Pattern] = Counter()
        for page in kind.pages:
            runs[page.pattern] += page.samples[0].runs
        path = "/".join(
            ID if segment == NAME else segment for segment in max(runs, key=runs.__getitem__)
        )
        route = kind.founder.place.route
        kind.address = f"/{path}?{route}" if route else f"/{path}"
        kind.name = _name(kind, values)
    taken = {kind.name for kind in kinds}
    for name, namesakes in grouped(kinds, lambda kind: kind.name).items():
        first, *others = sorted(namesakes, key=_claim)
        for number, kind in enumerate(others, 2):
            said = f"{name} {first.address}".lower()
            clues = [word for word in reversed(_words(kind.address)) if word.lower() not in said]
            if kind.address != first.address:
                clues += ["one of them"] * _shows_one_of(kind.address, first.address)
                clues += [kind.address]
            clues += [
                control for control in _controls(kind) if control not in first.founder.controls
            ]
            names = (f"{name} ({clue})" for clue in [*clues, number])
            kind.name = next((each for each in names if each not in taken), name)
            taken.add(kind.name)


def _claim(kind: Kind) -> tuple[bool, int]:
    """Of namesakes, a list keeps the plain name before its records do, and then the busiest."""
    return kind.founder.pattern[-1:] == (ID,), -sum(sample.runs for sample in kind.samples)


def _shows_one_of(address: str, listing: str) -> bool:
    return address.endswith(f"/{listing.rpartition('/')[2]}/{ID}")


def _name(kind: Kind, values: set[str]) -> str:
    """What the titles or headings share, else the words of the address, else examples."""

    def is_name(text: str) -> bool:
        words = text.lower().replace("/", " ").split()
        return bool(WORD.search(text)) and values.isdisjoint((words[0], "".join(words)))

    pages = kind.pages[:: 1 + len(kind.pages) // POLL]
    titles = [page.parts for page in pages if page.parts]
    words = _words(kind.address)[-2:]
    names = _usual([page.parts[:1] or page.usual.headings[:1] for page in pages], 0.5)
    if len({parts[0] for parts in titles}) > 1:
        names += _usual([[" ".join(parts[0].split()[:2])] for parts in titles], SAME)
        names += _usual(titles, SAME)
    elif len(kind.samples) == 1 and ends_open(kind.founder.pattern):
        # A title that was seen once is the record's own, unless it has a number or fits the path.
        names = [n for n in names if ID in n or any(w[:4].lower() in n.lower() for w in words)]
    if name := next(filter(is_name, names), "").removesuffix("(*)").strip("*#! "):
        return name.removesuffix(" for")  # what followed was a record's name
    if words:
        return " ".join(dict.fromkeys(words)).capitalize()
    if kind.address == "/" and not titles and len(kind.founder.controls) < FORM:
        return "Home"
    shortest = sorted(dict.fromkeys(map(" · ".join, titles)), key=len)
    examples = [f"“{shorten(n, 30, placeholder='…')}”" for n in (shortest or _controls(kind))[:2]]
    return f"Pages {'like' if titles else 'with'} {' and '.join(examples)}" if examples else "Page"


def _controls(kind: Kind) -> list[str]:
    return [name for name in kind.founder.usual.names if name in kind.founder.controls]


def _words(address: str) -> list[str]:
    return [word for word in WORD.findall(_NO_WORDS.sub(" ", address)) if len(word) > 2]


def _usual(pages: Sequence[Iterable[str]], share: float) -> list[str]:
    """The names on more than a share of the pages, in their order."""
    counts = Counter(chain.from_iterable(map(dict.fromkeys, pages)))
    return [name for name, count in counts.items() if count > share * len(pages)]
