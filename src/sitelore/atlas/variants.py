"""Which sections are chrome, which vary another, and what is out of date. All of it is pure."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Protocol, TypeVar

from sitelore.atlas.facts import Change, Pitfall, Place, Stretch, Workflow
from sitelore.atlas.history import History, Showing, contradicts, supersedes
from sitelore.atlas.samples import found_on
from sitelore.atlas.screens import control_key
from sitelore.page.address import without_numbers
from sitelore.page.sections import Section, Zone
from sitelore.page.text import text_of
from sitelore.store.records import Tally, Unit

_CHROME_SCREENS = 3
_CHROME_SHARE = 0.7
_VARIANT_SHARE = 0.5


K = TypeVar("K")


class Chrome:
    """What one site shows on several of its screens, whether or not landmarks set it apart."""

    def __init__(self, parts: Iterable[tuple[Hashable, Unit]]) -> None:
        """Each part comes with its screen, or with whatever else is to count as one."""
        shown: dict[Hashable, set[str]] = defaultdict(set)
        for screen, part in parts:
            shown[screen].update(part.text.split("\n"))
        self._texts = found_on(_CHROME_SCREENS, shown.values())

    def holds(self, part: Unit, zone: Zone) -> bool:
        texts = part.text.split("\n")
        if zone is Zone.OVERLAY and len(texts) > 3:
            return False  # a dialog that opens on several screens is still news on each
        shared = sum(map(len, filter(self._texts.__contains__, texts)))
        return shared >= _CHROME_SHARE * sum(map(len, texts))


def originals(sections: Iterable[tuple[Showing, Section]], usual: Showing) -> list[int | None]:
    """For each of a screen's sections, the index of the earlier one of which it is a variant."""
    found: list[int | None] = []
    known: dict[int, tuple[Showing, Section]] = {}
    for index, (showing, section) in enumerate(sections):
        others = {n: other for n, (theirs, other) in known.items() if theirs is not showing}
        found.append(None if showing is usual else original_of(section, others))
        if found[-1] is None:
            known[index] = showing, section
    return found


def original_of(section: Section, others: Mapping[K, Section]) -> K | None:
    """The key of the one with which it shares most of its lines, if any."""
    own = _outline(section)

    def share(key: K) -> float:
        theirs = _outline(others[key])
        return len(own & theirs) / max(len(own), len(theirs))

    best = max(others, key=share, default=None)
    return best if best is not None and share(best) >= _VARIANT_SHARE else None


@lru_cache(maxsize=4096)
def _outline(section: Section) -> frozenset[str]:
    return frozenset(line.label or text_of(line) for line in section.lines)


def gave_way(seen: Tally, showing: Showing, original: Iterable[Tally], theirs: Showing) -> bool:
    """Whether a variant was replaced by its original, given the tallies and showings of both."""
    if showing.view.is_partial or theirs.view.is_partial:
        return False
    return showing.view.title == theirs.view.title and any(
        supersedes(tally, seen) for tally in original if tally.site == seen.site
    )


def is_outdated(section: Section, showing: Showing, history: History, is_variant: bool) -> bool:
    """Whether it was last seen before its screen changed, and the change touched it.

    A rare dialog may simply not have been opened since.
    """
    changed_at = history.changed_at
    is_here = showing.view.place == history.usual.view.place
    if not (changed_at and is_here and showing.seen.last < changed_at):
        return False
    old = {c for layout, seen in history.layouts if seen.last < changed_at for c in layout.controls}
    return is_variant or not old.isdisjoint(map(control_key, section.lines))


class Told(Protocol):
    """A change, a pitfall or a workflow, as one site saw it."""

    @property
    def unit(self) -> Unit: ...
    @property
    def fact(self) -> Change | Pitfall | Workflow | Stretch: ...
    @property
    def seen(self) -> Tally: ...


T = TypeVar("T", bound=Told)


def superseded_stories(
    stories: Sequence[T], changed_at: Callable[[str, Place], int | None]
) -> list[T]:
    """Those last seen before a screen of theirs changed, or that gave way to another story."""
    rivals: dict[Hashable, list[T]] = defaultdict(list)
    for story in stories:
        rivals[_occasion(story)].append(story)

    def is_superseded(story: T) -> bool:
        fact, seen = story.fact, story.seen
        places = fact.places if isinstance(fact, Workflow | Stretch) else (fact.place,)
        return any(seen.last < (changed_at(seen.site, place) or seen.last) for place in places) or (
            any(
                other.unit.family != story.unit.family and supersedes(other.seen, seen)
                for other in rivals[_occasion(story)]
            )
        )

    return list(filter(is_superseded, stories))


def doubted_stories(stories: Sequence[T]) -> list[T]:
    """The moves between screens that a later run made too, and with another end."""
    ways: dict[Hashable, list[T]] = defaultdict(list)
    for story in stories:
        if isinstance(story.fact, Change) and story.fact.led_to is not None:
            ways[_occasion(story)].append(story)
    return [
        story
        for rivals in ways.values()
        for story in rivals
        if any(
            o.unit.family != story.unit.family and contradicts(o.seen, story.seen) for o in rivals
        )
    ]


def _occasion(story: Told) -> Hashable:
    """Stories of one occasion share their goal or their action."""
    fact, site = story.fact, story.seen.site
    if isinstance(fact, Stretch):
        return story.unit.key
    if isinstance(fact, Workflow):
        return site, fact.places[0], fact.places[-1], without_numbers(fact.goal)
    return site, fact.kind(), fact.place, fact.actions
