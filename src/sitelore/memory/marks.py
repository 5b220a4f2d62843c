"""Marks on wrong lessons: what one covers, and the haystack that leaves those lessons out.

A unit's key changes with `ATLAS_VERSION` and with every typed value, so a mark names none. It
holds hashes of what the lesson says and of where, and so no word of a run outlives `forget` in it.
A store keeps it as a note at an address that no page has.
"""

from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from functools import lru_cache
from typing import Any, Self, TypeAlias, cast

import msgspec
from msgspec import Struct

from sitelore.atlas.facts import (
    Change,
    Pitfall,
    Place,
    Skill,
    Stretch,
    Workflow,
    from_unit,
    story_of,
)
from sitelore.atlas.samples import grouped
from sitelore.atlas.sitemap import site_map
from sitelore.evidence import LessonKind
from sitelore.models.vectors import Vector
from sitelore.page.address import title_parts, without_numbers
from sitelore.store.backend import Haystack, Reading
from sitelore.store.records import Note, Unit, key_of

Scored: TypeAlias = list[tuple[Unit, float]]

NOTE_PREFIX = "mark:"  # of the id
_ADDRESS = "sitelore:mark"


class Spot(Struct, frozen=True, order=True, array_like=True):
    place: int
    pattern: int  # the same for every numbered record at its address

    @classmethod
    def of(cls, place: Place) -> Self:
        title = title_parts(place.title)[1:][-1:] if place.is_record else [place.title]
        return cls(place.key, key_of(place.address, *title))


class Sign(Struct, frozen=True, order=True, array_like=True):
    """What the forms of one lesson share, whatever was typed and whatever the run did next."""

    deed: int  # the action, with a pitfall's trouble; or a workflow's steps
    spots: tuple[Spot, ...] = ()  # a pitfall's place, or a change's start and end
    line: int = 0  # if set, only the changes that show this line


class Ban(Struct, frozen=True):
    """A mark as it is kept."""

    id: str
    kind: LessonKind
    reason: str
    author: str
    time: datetime
    signs: tuple[Sign, ...]
    sources: tuple[tuple[str, int], ...]  # digests and states of runs that taught it

    def as_note(self) -> Note:
        title, text = f"A {self.kind} marked as wrong", msgspec.json.encode(self).decode()
        return Note(NOTE_PREFIX + self.id, _ADDRESS, title, text, self.author, self.time)


def notes_and_bans(kept: Iterable[Note]) -> tuple[list[Note], list[Ban]]:
    """A mark that cannot be read counts as a note, so that it is listed and can be removed."""
    notes, bans = [], []
    for note in kept:
        if note.url == _ADDRESS:
            with suppress(msgspec.DecodeError):
                bans.append(msgspec.json.decode(note.text, type=Ban))
                continue
        notes.append(note)
    return notes, bans


def signs_of(haystack: Haystack, lessons: Sequence[Unit]) -> dict[Unit, Sign]:
    workflows = {u: from_unit(u, Workflow) for u in lessons if u.kind == Workflow.kind()}
    routes = haystack.units({fact.route for fact in workflows.values()}) if workflows else {}
    return {
        unit: _workflow_sign(fact, routes)
        if (fact := workflows.get(unit)) is not None
        else _story_sign(unit)
        for unit in lessons
    }


def _workflow_sign(workflow: Workflow, routes: Mapping[int, Unit]) -> Sign:
    if workflow.route not in routes:
        return Sign(key_of("goal", workflow.goal), (Spot.of(workflow.places[-1]),))
    steps = from_unit(routes[workflow.route], Skill).steps
    return Sign(key_of("steps", *(f"{place.key} {action}" for place, action in steps)))


@lru_cache(maxsize=8192)  # questions come back to the same lessons
def _story_sign(unit: Unit) -> Sign:
    from sitelore.atlas.pitfalls import trap_of  # which a query with no marks does not wait for

    story = story_of(unit)
    spots = tuple(map(Spot.of, story.places))
    if isinstance(story, Pitfall):
        return Sign(key_of("pitfall", *trap_of(story)), spots)
    return Sign(key_of("change", without_numbers(str(story.actions[-1].in_general()))), spots)


def lines_of(change: Unit) -> dict[int, str]:
    """What it showed, without the word that opens each line, by a sign's `line`."""
    lines = (without_numbers(line.partition(": ")[2]) for line in change.text.splitlines()[1:])
    return {key_of(line): line for line in lines if line}


class Coverage:
    """Tells which marks cover a lesson."""

    def __init__(self, haystack: Haystack, bans: Sequence[Ban]) -> None:
        self._haystack = haystack
        self._signs = grouped(((s, ban) for ban in bans for s in ban.signs), lambda p: p[0].deed)
        self.kinds: set[str] = {ban.kind for ban in bans}
        self.kinds.update(Change.kind() for ban in bans for sign in ban.signs if sign.line)

    def of(self, units: Iterable[Unit]) -> Iterator[tuple[Unit, Ban]]:
        lessons = [unit for unit in units if unit.kind in self.kinds]
        for unit, own in signs_of(self._haystack, lessons).items():
            covering = {
                ban.id: ban
                for sign, ban in self._signs.get(own.deed, ())
                if all(map(self._is_one_screen, sign.spots, own.spots))
                if not sign.line or sign.line in lines_of(unit)
            }
            yield from ((unit, ban) for ban in covering.values())

    def _is_one_screen(self, one: Spot, other: Spot) -> bool:
        if one.pattern == other.pattern:
            return True
        kinds_at = site_map(self._haystack).kinds_at
        return not set(kinds_at(one.place)).isdisjoint(kinds_at(other.place))


def vetted(haystack: Reading) -> Reading:
    """Without the lessons that are marked as wrong. With no marks, it is the haystack itself."""
    notes, bans = notes_and_bans(haystack.notes())
    return cast(Reading, _Vetted(haystack, notes, bans)) if bans else haystack


class _Vetted:
    """Has each method by which a lesson or a note can leave a haystack, and hands on the rest."""

    def __init__(self, haystack: Reading, notes: list[Note], bans: list[Ban]) -> None:
        self._haystack = haystack
        self._notes = notes
        self._bans = tuple(bans)
        self._coverage = Coverage(cast(Haystack, self), bans)  # so both use one map

    def __getattr__(self, name: str) -> Any:
        return getattr(self._haystack, name)

    def edition(self) -> Hashable:
        return self._haystack.edition(), tuple(ban.signs for ban in self._bans)

    def notes(self) -> list[Note]:
        return self._notes

    def units(self, keys: Collection[int]) -> dict[int, Unit]:
        return {unit.key: unit for unit in self._right(self._haystack.units(keys).values())}

    def anchored(self, kind: str, anchors: Collection[int], limit: int) -> list[Unit]:
        return self._right(self._haystack.anchored(kind, anchors, limit))

    def every(self, kind: str) -> Iterator[Unit]:
        units = self._haystack.every(kind)
        is_marked = (Workflow.kind() if kind == Stretch.kind() else kind) in self._coverage.kinds
        return iter(self._right(units)) if is_marked else units

    def match_words(
        self, weights: Mapping[str, float], limit: int, kinds: Collection[str]
    ) -> Scored:
        return self._right_hits(self._haystack.match_words(weights, limit, kinds))

    def match_meaning(self, vector: Vector, words: Mapping[str, float], limit: int) -> Scored:
        return self._right_hits(self._haystack.match_meaning(vector, words, limit))

    def _right_hits(self, hits: Scored) -> Scored:
        right = {unit.key for unit in self._right(unit for unit, _ in hits)}
        return [hit for hit in hits if hit[0].key in right]

    def _right(self, found: Iterable[Unit]) -> list[Unit]:
        units = list(found)
        wrong = {unit.key for unit, _ in self._coverage.of(units)}
        stretches = [unit.key for unit in units if unit.kind == Stretch.kind()]
        if stretches and Workflow.kind() in self._coverage.kinds:
            astray = self._runs_astray()
            seen = self._haystack.witnesses(stretches).items()
            wrong.update(key for key, runs in seen if all(r.trajectory in astray for r in runs))
        return [unit for unit in units if unit.key not in wrong]

    def _runs_astray(self) -> set[str]:
        """Those whose workflow is marked, and whose stretches would tell it again."""
        shelf = _shelf(self.edition())
        if not shelf:
            marked = self._coverage.of(self._haystack.every(Workflow.kind()))
            seen = self._haystack.witnesses([unit.key for unit, _ in marked]).values()
            shelf.append({run.trajectory for runs in seen for run in runs})
        return shelf[0]


@lru_cache(maxsize=8)
def _shelf(edition: Hashable) -> list[set[str]]:
    return []
