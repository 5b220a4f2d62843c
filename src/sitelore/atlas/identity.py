"""What one screen is: sorts the pages of an application into piles, one for each kind of page.

Neither an address, a title nor a set of controls names a screen alone. The more a page's address
and title agree with a pile's, the fewer controls they need to share (`Sorter._grounds`). The
commonest pages found the piles, and each later page is compared with a founder, never with a chain
of lookalikes. A live page is located in the same way. In doubt, two pages stay apart.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from itertools import chain

from msgspec import Struct

from sitelore.atlas.facts import Place
from sitelore.atlas.samples import (
    AKIN,
    ALIKE,
    FORM,
    POLL,
    SAME,
    Page,
    Pattern,
    Sample,
    chrome_of,
    grouped,
    parts_of,
)
from sitelore.page.address import WORD

_RECORDS = 5  # pages with the very same controls; a program has fewer such screens side by side
_CROWD = 3  # unlike forms at a site's main address, which show that it does not follow the screen
_DEEP = 5  # segments of an address, of which some are likely to be names
_RIVALS = 64  # piles that are tried at one address or under one title: keeps the time linear

ID, NAME = "*", "**"  # in a pattern: a number, and a segment that was learnt to vary
OPEN = frozenset({ID, NAME})
_SLUG_OR_CODE = re.compile(r"(?:[^-]*+-){4}|\D*+\d\D*+\d")  # five words, or two digits


class Pile(Struct, eq=False):
    """The pages of one screen of an application."""

    founder: Page
    pages: list[Page]
    places: set[Place]
    is_listed: bool = False  # not if it is only a page that was loading, or the browser's own
    name: str = ""
    address: str = ""

    @property
    def samples(self) -> list[Sample]:
        return [sample for page in self.pages for sample in page.samples]

    @property
    def has_records(self) -> bool:
        return len(self.places) >= _RECORDS


class Sorter:
    """Learns the piles from samples, which come in a fixed order, the most visited first."""

    def __init__(self, samples: list[Sample], app_name: str) -> None:
        self.piles: list[Pile] = []
        self._index: dict[Hashable, list[Pile]] = defaultdict(list)
        self._stems: set[Pattern] = set()
        self._app_name = app_name
        self._chrome = chrome_of(samples)
        self._has_content = any(s.fingerprint.has_text or s.fingerprint.names for s in samples)
        layouts = [self._page(sample) for sample in samples]
        self._crowded = _crowded_address(layouts)
        places = grouped(layouts, lambda page: page if self._is_adrift(page) else page.place)
        pages = [page for place in places.values() for page in _forms(place)]
        self.values = _learn_variables(pages)
        self._titles = {(page.pattern, page.parts) for page in pages}
        self._homes = Counter(parts for _, parts in self._titles)
        batches = grouped(pages, lambda page: (page.pattern, page.place.route, page.controls))
        for batch in sorted(batches.values(), key=_precedence):
            # Records with the very same controls are one screen; other pages are tried one by one.
            if _are_records(batch) and (NAME in batch[0].pattern or len(batch[0].controls) >= FORM):
                self._add(batch)
            else:
                for page in sorted(batch, key=self._is_blank):
                    self._add([page])

    def locate(self, sample: Sample) -> Pile | None:
        page = self._page(sample)
        for level, segment in enumerate(page.pattern):
            values = self.values.get(page.pattern[:level])
            if values and (segment in values or _is_data(segment, page)):
                _vary(page, level)
        return self._match(page)

    def _page(self, sample: Sample) -> Page:
        place, names, title = sample.place, sample.fingerprint, sample.place.title
        controls = frozenset(names.controls) - self._chrome
        cut = title.removesuffix if title.endswith(self._app_name) else title.removeprefix
        pattern = tuple(filter(None, place.path.split("/")))
        return Page([sample], place, names, pattern, parts_of(cut(self._app_name)), controls)

    def _is_adrift(self, page: Page) -> bool:
        return (page.place.path, page.place.route) == self._crowded

    def _is_blank(self, page: Page) -> bool:
        names = page.usual
        if page.controls or names.has_text or len(names.fields) >= FORM:
            return False
        return self._has_content and self._chrome.issuperset(names.links + names.headings)

    def _is_stale(self, page: Page) -> bool:
        """Whether the title is also another address's, and so may be the last page's."""
        return bool(page.parts) and self._homes[page.parts] > 1

    def _is_headed(self, page: Page, other: Page) -> bool:
        """Whether both have one bare title, to which a list's first entry gave a heading."""
        bare = page.pattern, page.parts[-1:]
        is_same = page.parts[-1:] == other.parts[-1:] and bare in self._titles
        return is_same and bool(page.controls & other.controls) and not page.usual.fields

    def _add(self, batch: list[Page]) -> None:
        page = batch[0]
        if not (pile := next(filter(None, map(self._match, batch[:POLL])), None)):
            self.piles.append(pile := Pile(page, [], set()))
        if not pile.is_listed:
            is_loading = self._is_blank(page) and (self._is_stale(page) or not page.parts)
            pile.is_listed = not is_loading and not _is_browsers(page)
        pile.pages += batch
        pile.places.update([each.place for each in batch])
        pattern, route = page.pattern, page.place.route
        keys: list[Hashable] = [("at", pattern, route)]
        if keys[0] not in self._index:
            self._stems.update(pattern[: level + 1] for level in range(len(pattern)))
        for parts in {each.parts for each in batch}:
            keys += [("titled", parts, route), ("led", pattern, route, parts[:1])]
        while pattern[-2:] == (NAME, NAME):
            pattern = pattern[:-1]
        if ends_open(pattern):
            keys.append(("under", pattern, route))
        for key in keys:
            if len(rivals := self._index[key]) < _RIVALS and pile not in rivals:
                rivals.append(pile)

    def _match(self, page: Page) -> Pile | None:
        for key, fits in self._grounds(page):
            if piles := [pile for pile in self._index.get(key, ()) if fits(page, pile)]:
                return max(piles, key=lambda pile: (pile.is_listed, page.likeness(pile.founder)))
        return None

    def _grounds(self, page: Page) -> Iterator[tuple[Hashable, Callable[[Page, Pile], bool]]]:
        """Where to look for a page's pile, and the test to pass there. The best ground is first."""
        pattern, route = page.pattern, page.place.route
        if self._is_adrift(page):
            yield ("titled", page.parts, route), _is_same_view
            yield ("at", pattern, route), _is_one_more_record
            return
        if page.parts or set(pattern) != {NAME}:  # no title at /* is no evidence
            yield ("led", pattern, route, page.parts[:1]), _has_no_conflict
        yield ("at", pattern, route), self._is_retitled
        if page.parts:
            yield ("titled", page.parts, route), _is_namesake
        stems: list[list[Pattern]] = [[()]]  # at each level, the known patterns that cover the page
        for segment in pattern:
            steps = ((*stem, s) for stem in stems[-1] for s in dict.fromkeys((segment, NAME)))
            stems.append([stem for stem in steps if stem in self._stems])
        fixed = [s for s in pattern if s not in OPEN and not _is_data(s, page)]
        for stem in stems[-1]:
            # A pattern such as /*/* covers every route, so it may overrule one segment at most.
            if stem != pattern and (_is_anchored(stem) or len(fixed) < 2):
                yield ("at", stem, route), _is_new_value
        if pattern and pattern[-1] not in fixed:
            for stem in chain.from_iterable(reversed(stems)):
                if _is_anchored(stem) or not fixed:
                    yield ("under", stem, route), _is_deeper

    def _is_retitled(self, page: Page, pile: Pile) -> bool:
        """At the pile's address under another title: still loading, a record, or a new screen?"""
        founder, pattern = pile.founder, page.pattern
        if self._is_blank(page):
            return True
        if self._is_headed(page, founder):
            return True
        is_excused = ID in pattern or pile.has_records or self._is_stale(page)
        if not is_excused and founder.leads_to(page):
            return False
        names_record = not OPEN.isdisjoint(pattern)
        if names_record and _is_anchored(pattern):
            # A record may have tables of its own, as an article does, but not a form of its own.
            ours, theirs = (p.controls.difference(p.usual.columns) for p in (page, founder))
            if max(len(ours), len(theirs)) < FORM:
                return ends_open(pattern) or not page.conflicts(founder)
            if ends_open(pattern):
                return len(ours & theirs) >= AKIN * max(1, min(len(ours), len(theirs)))
        if not page.controls and not founder.controls:
            return names_record or not set(page.parts).isdisjoint(founder.parts)
        # One record may lack some of the usual controls, and another add many.
        has_fewer = names_record and len(page.controls) > 1 and page.controls <= founder.controls
        return has_fewer or _holds(page, pile, ALIKE) or page.likeness(founder) >= ALIKE


def _has_no_conflict(page: Page, pile: Pile) -> bool:
    return not page.conflicts(pile.founder)


def _is_same_view(page: Page, pile: Pile) -> bool:
    """Where the address says nothing: the same title, or none, and like controls."""
    if page.controls == pile.founder.controls or (page.parts and not page.controls):
        return True
    least = AKIN if page.parts else ALIKE
    return page.likeness(pile.founder) >= least and _has_no_conflict(page, pile)


def _is_one_more_record(page: Page, pile: Pile) -> bool:
    return pile.has_records and _is_deeper(page, pile) and not pile.founder.leads_to(page)


def _is_namesake(page: Page, pile: Pile) -> bool:
    """Under the pile's title at another address: sorted, filtered, sent back, or yet to change."""
    founder = pile.founder
    ours, theirs, likeness = page.pattern, founder.pattern, page.likeness(founder)
    if ours and theirs and ours[: len(theirs)] == theirs[: len(ours)]:
        is_slight = len(page.controls | founder.controls) < 2 * FORM
        return likeness >= ALIKE or (is_slight and (NAME in theirs or not page.usual.names))
    if len(ours) == len(theirs) >= _DEEP and (ours[:2], ours[-1]) == (theirs[:2], theirs[-1]):
        # Only names differ in the middle of the address, and a record's entries may be buttons.
        shared = len(page.controls & founder.controls)
        if shared >= max(FORM, AKIN * min(len(page.controls), len(founder.controls))):
            return not page.conflicts(founder)
    return len(page.controls) > 1 and likeness >= (ALIKE if ours[-1:] == theirs[-1:] else SAME)


def _is_new_value(page: Page, pile: Pile) -> bool:
    """The pile's pattern covers the address: a record that was seen once, or a fixed route?"""
    founder = pile.founder
    if page.parts and page.parts[:1] == founder.parts[:1]:
        return page.likeness(founder) >= AKIN or not (page.controls or founder.controls)
    is_route = len(page.controls) < 2 or (founder.leads_to(page) and not pile.has_records)
    if is_route and page.pattern[-1:] != founder.pattern[-1:]:
        return False
    return page.likeness(founder) >= ALIKE or _holds(page, pile, SAME)


def _holds(page: Page, pile: Pile, share: float) -> bool:
    usual = pile.founder.controls
    is_known = pile.has_records and len(usual) >= FORM
    return is_known and len(usual & page.controls) >= share * len(usual)


def _is_deeper(page: Page, pile: Pile) -> bool:
    """A file in a folder, or a category in another, at whatever depth."""
    least = ALIKE if NAME in page.pattern and _is_anchored(pile.founder.pattern) else SAME
    return len(page.controls) >= FORM and page.likeness(pile.founder) >= least


def _is_browsers(page: Page) -> bool:
    is_empty = not (page.place.path or page.usual.names or page.usual.has_text)
    return is_empty and page.place.title in ("", "about:blank")


def _precedence(batch: list[Page]) -> tuple[bool, int, int]:
    return not batch[0].controls, -len(batch), -batch[0].pattern.count(NAME)


def _are_records(pages: list[Page]) -> bool:
    """Whether pages with one look are many, and not the entries of a menu."""
    if len(pages) < _RECORDS:
        return False
    polled = pages[:POLL]
    return 2 * sum(polled[n - 1].leads_to(page) for n, page in enumerate(polled)) < len(polled)


def _crowded_address(layouts: list[Page]) -> tuple[str, str] | None:
    """The address at which a single-page application shows most of its screens."""
    addresses = grouped(layouts, lambda page: (page.place.path, page.place.route))
    address, pages = max(addresses.items(), key=lambda item: len(item[1]))
    unlike: list[Page] = []
    for page in pages if 2 * len(pages) > len(layouts) else ():
        if len(page.controls) >= FORM and all(page.likeness(other) < AKIN for other in unlike):
            unlike.append(page)
            if len(unlike) == _CROWD:
                return address
    return None


def _forms(layouts: list[Page]) -> list[Page]:
    """A place's layouts as one page, or as several where they conflict."""
    if len(layouts) == 1:
        return layouts
    forms: list[Page] = []
    for page in sorted(layouts, key=lambda page: -page.samples[0].runs * len(page.controls)):
        if rivals := [form for form in forms[:_RIVALS] if not form.conflicts(page)]:
            max(rivals, key=page.likeness).samples += page.samples
        else:
            forms.append(page)
    return forms


def _learn_variables(pages: list[Page]) -> dict[Pattern, set[str]]:
    """Rewrites the pages' patterns from the left, and gives the values met after each stem."""
    titles = Counter(page.place.path for page in pages if ID not in page.pattern)
    routes = {path for path, count in titles.items() if count >= _RECORDS}  # such as a search's
    values = {}
    for level in range(max(len(page.pattern) for page in pages)):
        pages = [page for page in pages if len(page.pattern) > level]
        stems: dict[Pattern, list[Page]] = defaultdict(list)
        for page in pages:
            stems[page.pattern[:level]].append(page)
        for stem, below in stems.items():
            if found := _values_at(level, below, routes):
                values[stem] = found
                for page in below:
                    if page.pattern[level] in found:
                        _vary(page, level)
    return values


def _values_at(level: int, pages: list[Page], routes: set[str]) -> set[str]:
    """Of the segments that follow one stem, those that name a record and not a route."""

    def segments(some: Iterable[Page]) -> set[str]:
        return {page.pattern[level] for page in some}

    if len(segments(pages)) < 2:
        return set()
    by_segment = grouped(pages, lambda page: page.pattern[level])
    quoted = {s for s, some in by_segment.items() if any(_is_data(s, p) for p in some[:POLL])}
    found = set(quoted) if len(quoted) > 1 else set()
    # What stands before a final number names a collection, as in /users/* and /groups/*.
    witnesses = [page for page in pages if page.pattern[level + 1 :] != (ID,)]
    twins: dict[str, set[tuple[str, ...]]] = defaultdict(set)
    lookalikes = grouped(witnesses, lambda page: (len(page.pattern), page.controls))
    for (depth, controls), same in lookalikes.items():
        if len(same) < 2:
            continue
        is_folder, names = depth > level + 1, segments(same)
        if len(names) >= _RECORDS and len(controls) >= FORM and (is_folder or _are_records(same)):
            found |= names
        elif is_folder:
            # Projects have the same pages, whose titles differ only after their start.
            for (lead, _), some in grouped(same, lambda p: (p.parts[:1], p.pattern[-1])).items():
                if len(names := segments(some)) > 1 and len({page.parts for page in some}) > 1:
                    for name in names:
                        twins[name].add(lead)
                    found |= names if len(names) >= _RECORDS else set()
    found.update(name for name, leads in twins.items() if len(leads) > 1)
    found -= segments(page for page in pages if page.place.path in routes) | {ID}
    return found | quoted | {ID} if found else found


def _is_data(segment: str, page: Page) -> bool:
    """A slug, a code, or a segment that the page quotes to the letter, as it does no route."""
    if _SLUG_OR_CODE.match(segment) or segment in page.controls:
        return True
    title, text = page.place.title, segment.replace("_", " ")
    if not (page.parts and (segment in title or text in title) and WORD.search(segment)):
        return False
    is_whole = text in page.parts or f"{segment}/" in title or f"/{segment}" in title
    return is_whole or not segment.isalpha()


def _vary(page: Page, level: int) -> None:
    page.pattern = (*page.pattern[:level], NAME, *page.pattern[level + 1 :])


def _is_anchored(pattern: Pattern) -> bool:
    return not OPEN.issuperset(pattern)


def ends_open(pattern: Pattern) -> bool:
    return not OPEN.isdisjoint(pattern[-1:])
