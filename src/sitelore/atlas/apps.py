"""Which sites run one application, and what to call it and its screens."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from textwrap import shorten
from typing import Self

from msgspec import Struct

from sitelore.atlas.facts import Place
from sitelore.atlas.identity import ID, NAME, Pile, Sorter, ends_open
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


class Signs(Struct, array_like=True):
    """What tells one site's application from another's."""

    name: str  # what it calls itself in its titles, if it does
    chrome: Names
    titled: frozenset[Place]
    usual: tuple[Place, ...] = ()  # those of its most visited layouts
    layouts: int = 0

    @classmethod
    def of(cls, samples: Iterable[Sample]) -> Self:
        """From all of one site's."""
        site = _by_runs(sorted(samples))
        usual = site[:_SURVEYED]
        chrome = chrome_of(usual) or frozenset(usual[0].fingerprint.names)
        titled = frozenset(sample.place for sample in site if sample.place.title)
        return cls(_own_name(usual), chrome, titled, tuple(s.place for s in usual), len(site))

    def agree(self, other: "Signs") -> bool:
        shared = len(self.chrome & other.chrome)
        fewer = min(len(self.chrome), len(other.chrome))
        places = len(self.titled & other.titled)
        is_namesake = bool(self.name) and self.name == other.name
        if is_namesake and shared >= max(FORM, AKIN * fewer):  # a section may add a menu of its own
            return True
        if (is_namesake and places) or places >= RECURS or (places and shared >= _MENU):
            return shared >= ALIKE * fewer
        return shared >= max(_MENU, SAME * fewer)

    def fit(self, page: Sample) -> bool:
        """Whether a page from an unknown host is of this application."""
        name = self.name if self.name in page.place.title else ""
        return self.agree(Signs(name, frozenset(page.fingerprint.names), frozenset([page.place])))


def sites_by_app(sites: Mapping[str, Signs]) -> list[tuple[str, ...]]:
    """The largest sites first. An application goes by the signs of its first."""
    apps: list[list[str]] = []
    index: dict[str | Place, list[int]] = defaultdict(list)
    for site in sorted(sites, key=lambda site: (-sites[site].layouts, site)):
        signs = sites[site]
        marks: list[str | Place] = [*signs.chrome, *signs.usual]
        rivals = sorted({n for mark in marks for n in index.get(mark, ())[:POLL]})
        if same := next((apps[n] for n in rivals if signs.agree(sites[apps[n][0]])), None):
            same.append(site)
        else:
            for mark in set(marks):
                index[mark].append(len(apps))
            apps.append([site])
    return list(map(tuple, apps))


def sort_app(sites: Iterable[Iterable[Sample]], name: str) -> Sorter:
    """Named piles, from the samples of each of an application's sites, whatever their order."""
    sorter = Sorter(_by_runs([sample for site in sites for sample in sorted(site)]), name)
    values = {value.lower() for value in chain.from_iterable(sorter.values.values())}
    values.add("".join(name.lower().split()))  # no screen is named after the whole
    _label([pile for pile in sorter.piles if pile.is_listed], values)
    return sorter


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


def _label(piles: list[Pile], values: set[str]) -> None:
    """Gives each pile the address at which most runs met it, and a name that no other has."""
    for pile in piles:
        runs: Counter[Pattern] = Counter()
        for page in pile.pages:
            runs[page.pattern] += page.samples[0].runs
        path = "/".join(
            ID if segment == NAME else segment for segment in max(runs, key=runs.__getitem__)
        )
        route = pile.founder.place.route
        pile.address = f"/{path}?{route}" if route else f"/{path}"
        pile.name = _name(pile, values)
    taken = {pile.name for pile in piles}
    for name, namesakes in grouped(piles, lambda pile: pile.name).items():
        first, *others = sorted(namesakes, key=_claim)
        for number, pile in enumerate(others, 2):
            said = f"{name} {first.address}".lower()
            clues = [word for word in reversed(_words(pile.address)) if word.lower() not in said]
            if pile.address != first.address:
                clues += ["one of them"] * _shows_one_of(pile.address, first.address)
                clues += [pile.address]
            clues += [
                control for control in _controls(pile) if control not in first.founder.controls
            ]
            names = (f"{name} ({clue})" for clue in [*clues, number])
            pile.name = next((each for each in names if each not in taken), name)
            taken.add(pile.name)


def _claim(pile: Pile) -> tuple[bool, int]:
    """Of namesakes, a list keeps the plain name before its records do, and then the busiest."""
    return pile.founder.pattern[-1:] == (ID,), -sum(sample.runs for sample in pile.samples)


def _shows_one_of(address: str, listing: str) -> bool:
    return address.endswith(f"/{listing.rpartition('/')[2]}/{ID}")


def _name(pile: Pile, values: set[str]) -> str:
    """What the titles or headings share, else the words of the address, else examples."""

    def is_name(text: str) -> bool:
        words = text.lower().replace("/", " ").split()
        return bool(WORD.search(text)) and values.isdisjoint((words[0], "".join(words)))

    pages = pile.pages[:: 1 + len(pile.pages) // POLL]
    titles = [page.parts for page in pages if page.parts]
    words = _words(pile.address)[-2:]
    names = _usual([page.parts[:1] or page.usual.headings[:1] for page in pages], 0.5)
    if len({parts[0] for parts in titles}) > 1:
        names += _usual([[" ".join(parts[0].split()[:2])] for parts in titles], SAME)
        names += _usual(titles, SAME)
    elif len(pile.samples) == 1 and ends_open(pile.founder.pattern):
        # A title that was seen once is the record's own, unless it has a number or fits the path.
        names = [n for n in names if ID in n or any(w[:4].lower() in n.lower() for w in words)]
    if name := next(filter(is_name, names), "").removesuffix("(*)").strip("*#! "):
        return name.removesuffix(" for")  # what followed was a record's name
    if words:
        return " ".join(dict.fromkeys(words)).capitalize()
    if pile.address == "/" and not titles and len(pile.founder.controls) < FORM:
        return "Home"
    shortest = sorted(dict.fromkeys(map(" · ".join, titles)), key=len)
    examples = [f"“{shorten(n, 30, placeholder='…')}”" for n in (shortest or _controls(pile))[:2]]
    return f"Pages {'like' if titles else 'with'} {' and '.join(examples)}" if examples else "Page"


def _controls(pile: Pile) -> list[str]:
    return [name for name in pile.founder.usual.names if name in pile.founder.controls]


def _words(address: str) -> list[str]:
    return [word for word in WORD.findall(_NO_WORDS.sub(" ", address)) if len(word) > 2]


def _usual(pages: Sequence[Iterable[str]], share: float) -> list[str]:
    """The names on more than a share of the pages, in their order."""
    counts = Counter(chain.from_iterable(map(dict.fromkeys, pages)))
    return [name for name, count in counts.items() if count > share * len(pages)]
