"""What runs met at a place, and how two such pages compare."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable
from itertools import chain
from typing import TypeVar

from msgspec import Struct

from sitelore.atlas.facts import Fingerprint, Place

FORM = 3  # controls; fewer are a search box or a pager, and tell no page from another
RECURS = 3  # layouts that have a name before it counts as the interface's, not one record's
POLL = 16  # pages that are asked where all of them would give the same answer
AKIN, ALIKE, SAME = 0.3, 0.55, 0.8  # shares of their names that two pages have in common
_CHROME = 0.6  # a name on this share of an application's layouts belongs to none of them

DASH = re.compile(r" (?:[|·•/»›–—-]|::) ")
JOINT = re.compile(rf"{DASH.pattern}| ?: ")

T = TypeVar("T")
K = TypeVar("K", bound=Hashable)
Names = frozenset[str]
Pattern = tuple[str, ...]


class Sample(Struct, frozen=True, order=True, gc=False):
    """A layout that some runs met at a place."""

    site: str
    place: Place
    fingerprint: Fingerprint
    runs: int = 1


class Page(Struct, eq=False, gc=False):
    """The layouts of a place that are one screen, described by the most usual of them."""

    samples: list[Sample]
    place: Place
    usual: Fingerprint
    pattern: Pattern  # the segments of the path
    parts: tuple[str, ...]  # of the title, without the application's name
    controls: Names  # without the chrome

    def likeness(self, other: "Page") -> float:
        shared = len(self.controls & other.controls)
        return shared / (len(self.controls) + len(other.controls) - shared or 1)

    def conflicts(self, other: "Page") -> bool:
        return are_unrelated(self.usual, self.controls, other.usual, other.controls)

    def leads_to(self, other: "Page") -> bool:
        """Whether it offers the other page by name, as a menu does and a record seldom does."""
        if other.parts and other.parts[:1] == self.parts[:1]:
            return False
        name = other.parts[0] if other.parts else "".join(other.pattern[-1:]).capitalize()
        return name in self.usual.links + self.usual.buttons + self.usual.frame


def are_unrelated(one: Fingerprint, ours: Names, other: Fingerprint, theirs: Names) -> bool:
    """Two forms with none of these controls in common, or only their buttons and a search box."""
    if min(len(ours), len(theirs)) < FORM or ours == theirs:
        return False
    here, there = ours.intersection(one.fields), theirs.intersection(other.fields)
    is_other_form = min(len(here - there), len(there - here)) >= FORM
    return (is_other_form and len(here & there) < 2) or not ours & theirs


def chrome_of(samples: list[Sample]) -> Names:
    """The names that most layouts have, whether or not landmarks set them apart.

    No kind of record may outvote the rest of a site. So layouts that differ only in rare names
    vote once, and each depth of address has a limited number of votes.
    """
    layouts = {sample.fingerprint.controls: sample for sample in reversed(samples)}
    if len(layouts) == 1:
        return frozenset(samples[0].fingerprint.frame)
    common = found_on(RECURS, layouts)
    plain = {common.intersection(controls): sample for controls, sample in layouts.items()}
    electors = (plain if len(plain) >= RECURS else layouts).values()
    depths = grouped(electors, lambda sample: sample.place.path.count("/"))
    voters = [sample.fingerprint for some in depths.values() for sample in some[-POLL:]]
    least = max(min(RECURS, len(voters)), _CHROME * len(voters))
    chrome = found_on(least, (set(voter.names) for voter in voters))
    fields = chrome.intersection(chain.from_iterable(voter.fields for voter in voters))
    is_one_form = len(fields) >= FORM and len(depths) == 1  # runs saw little else
    return chrome - fields if is_one_form else chrome


def parts_of(title: str, joint: re.Pattern[str] = JOINT) -> tuple[str, ...]:
    """Some recorders give the path for a title, which is none."""
    return () if title.startswith("/") else tuple(filter(None, joint.split(title)))


def found_on(least: float, pages: Iterable[Iterable[str]]) -> Names:
    """The names that so many of the pages have."""
    return frozenset(name for name, n in Counter(chain.from_iterable(pages)).items() if n >= least)


def grouped(items: Iterable[T], key: Callable[[T], K]) -> dict[K, list[T]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return groups
