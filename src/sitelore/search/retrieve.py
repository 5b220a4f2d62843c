"""From a question to its candidates: a wide pass for hits, and a narrow one that loads them.

Every step is one batch for the store, and is bounded whatever the store's size.
"""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from msgspec.structs import replace

from sitelore.atlas.facts import (
    WORDED,
    Arrival,
    Change,
    Part,
    Picture,
    Pitfall,
    View,
    Workflow,
    from_unit,
    section_of,
)
from sitelore.atlas.sitemap import Showing, site_map
from sitelore.models.images import Screenshot
from sitelore.models.text import terms
from sitelore.models.vectors import Vector
from sitelore.page.actions import told
from sitelore.search.candidates import (
    Candidates,
    ScreenCandidate,
    SectionCandidate,
    Story,
    StoryCandidate,
)
from sitelore.search.matching import Matcher
from sitelore.search.question import Question
from sitelore.store.backend import Haystack
from sitelore.store.records import Tally, Unit

_FUSION = 10  # the larger, the less the very first ranks stand out
_PER_SIDE_SEARCH = 12
_PICTURES = 24
_ALIKE = 0.25  # screenshots of unrelated pages have a lower cosine
_OBJECTIONS = terms("cannot must need invalid required error failed")

# A hit, with the state in which it was last seen.
Lead = tuple[Unit, Showing]

_WHOLE_VARIANTS = 2  # views of a likely screen that are loaded besides its usual one
_OPENING_IN_DEPTH = 24  # sections from the top of a view
_OPENING = 4

_STORY_KINDS: dict[str, Any] = {kind.kind(): kind for kind in (Change, Pitfall, Workflow)}
_FURTHER_HIT = 0.33
_FURTHER_OF_A_TOPIC = 0.4
_FRAME_HITS = 4
_PICTURED = 3  # screens
_TROUBLED_SCREENS = 4


@dataclass(frozen=True)
class Hit:
    unit: Unit
    score: float


def find_pictures(haystack: Haystack, image: Screenshot | None) -> list[tuple[Unit, float]]:
    """The stored screenshots that look like the question's, with their cosines, best first."""
    nearest = haystack.match_look(image.look, _PICTURES) if image else []
    return [(unit, cosine) for unit, cosine in nearest if cosine >= _ALIKE]


def find_hits(
    haystack: Haystack,
    question: Question,
    meaning: Vector | None,
    limit: int,
    picture: Unit | None = None,
) -> list[Hit]:
    """Best first."""
    rankings = [haystack.match_words(question.weights, limit, WORDED)]
    if meaning is not None:
        rankings.append(haystack.match_meaning(meaning, question.weights, 3 * limit // 4))
    named = frozenset().union(*question.subjects)
    rest = {term: weight / 4 for term, weight in question.weights.items() if term not in named}
    for focus in _side_searches(question, picture):
        rankings.append(
            haystack.match_words(rest | dict.fromkeys(focus, 1.0), _PER_SIDE_SEARCH, WORDED)
        )
    units: dict[int, Unit] = {}
    scores: dict[int, float] = {}
    for ranking in rankings:
        for rank, (unit, _) in enumerate(ranking):
            units[unit.key] = unit
            scores[unit.key] = scores.get(unit.key, 0) + 1 / (_FUSION + rank)
    return [Hit(units[key], scores[key]) for key in sorted(scores, key=lambda k: (-scores[k], k))]


def _side_searches(question: Question, picture: Unit | None) -> list[list[str]]:
    """One for each thing compared, and one for objections on the kind of page in the picture."""
    searches = [sorted(subject) for subject in question.subjects]
    if picture:
        searches.append([*terms(from_unit(picture, Picture).place.topic), *_OBJECTIONS])
    return searches


def load_sections(
    haystack: Haystack,
    screens: Sequence[ScreenCandidate],
    leads: Mapping[ScreenCandidate, list[Lead]],
    matcher: Matcher,
    in_depth: int,
) -> None:
    """`screens` come likeliest first. Each site's first gives its frame, which may name it."""
    firsts = {screen.site: screen for screen in reversed(screens)}
    wanted = {
        screen: _wanted(screen, leads[screen], rank < in_depth, firsts[screen.site] is screen)
        for rank, screen in enumerate(screens)
    }
    units = haystack.units({key for found in wanted.values() for key in found})
    read = {key: (section_of(u), matcher.match(u.text)) for key, u in units.items()}
    for screen, found in wanted.items():
        own = {unit.key: showing.seen for unit, showing in leads[screen]}
        for key, showing in found.items():
            section, match = read[key]
            position = showing.view.parts.index(key)
            screen.sections.append(
                SectionCandidate(units[key], section, showing, position, match, own.get(key))
            )


def _wanted(
    screen: ScreenCandidate, leads: list[Lead], in_depth: bool, with_frame: bool
) -> dict[int, Showing]:
    """Each section worth a look, with the first showing that has it."""
    hits = {unit.key for unit, _ in leads}
    showings = [screen.usual]
    known = set(screen.usual.view.parts)
    for unit, showing in leads:
        is_news = unit.key not in known and not known.issuperset(showing.view.parts)
        if is_news and len(showings) <= (_WHOLE_VARIANTS if in_depth else 1):
            showings.append(showing)
            known.update(showing.view.parts)
    usual = set(screen.usual.view.parts)
    found: dict[int, Showing] = {}
    for showing in showings:
        is_usual = showing is screen.usual
        opening = _OPENING_IN_DEPTH if in_depth else _OPENING * is_usual
        for key in _keys(showing.view, hits, opening, is_usual and (in_depth or with_frame)):
            found.setdefault(key, screen.usual if key in usual else showing)
    for unit, showing in leads:
        if unit.kind == Part.kind():
            found.setdefault(unit.key, showing)
    # The usual view comes first, so that the others are told as its variants.
    return dict(sorted(found.items(), key=lambda pair: pair[1] is not screen.usual))


def _keys(view: View, hits: set[int], opening: int, with_frame: bool) -> list[int]:
    """The view's opening sections, and its hits with their neighbours."""
    content = [position for position in range(len(view.parts)) if position not in view.frame]
    at_hits = (position for position, key in enumerate(view.parts) if key in hits)
    positions = {*content[:opening], *(at + step for at in at_hits for step in (-1, 0, 1))}
    positions.update(view.frame[:_OPENING_IN_DEPTH] if with_frame else ())
    return [key for position, key in enumerate(view.parts) if position in positions]


@dataclass(frozen=True)
class Reach:
    """How much to gather. A larger budget can use more."""

    hits: int
    screens: int
    in_depth: int  # of the screens
    stories: int

    @classmethod
    def for_budget(cls, tokens: int) -> "Reach":
        scale = min(max(tokens / 8000, 1), 16) ** 0.9
        return cls(*(round(scale * number) for number in (130, 24, 7, 10)))


def gather(
    haystack: Haystack,
    hits: Sequence[Hit],
    question: Question,
    matcher: Matcher,
    pictures: Sequence[tuple[Unit, float]],
    reach: Reach,
) -> Candidates:
    likeness: dict[int, float] = {}
    for unit, cosine in pictures:
        likeness.setdefault(from_unit(unit, Picture).place.key, cosine)
    likeness = dict(list(likeness.items())[:_PICTURED])
    best_places = _best_places(haystack, hits, reach.screens)
    places = {*best_places, *likeness}
    parts = [h.unit for h in hits if h.unit.kind == Part.kind() and h.unit.anchor in places]
    frames = [h.unit for h in hits if h.unit.kind == Part.kind() and not h.unit.anchor]
    story_units = _best_stories(hits, reach.stories)
    if question.asks_why:  # the asker seldom words a trap as the page did
        troubled = [*likeness, *best_places[:_TROUBLED_SCREENS]]
        pitfalls = haystack.anchored(Pitfall.kind(), troubled, reach.stories)
        story_units = list(dict.fromkeys([*story_units, *pitfalls]))
    leads = [
        *(unit for unit, _ in pictures[:_PICTURED]),
        *parts,
        *frames[:_FRAME_HITS],
        *story_units,
    ]
    tallies = haystack.tallies({unit.key for unit in leads})
    views = _views(haystack, {t.view for found in tallies.values() for t in found})
    places |= {views[t.view].place.key for u in frames[:1] for t in tallies.get(u.key, [])[:1]}

    screens = load_screens(haystack, places)
    for (_, place), screen in screens.items():
        screen.likeness = likeness.get(place, 0.0)
    causes = {
        (seen.trajectory, seen.state): told(from_unit(unit, Change).actions)
        for unit in story_units
        if unit.kind == Change.kind()
        for seen in tallies.get(unit.key, [])
    }
    showings: dict[ScreenCandidate, list[tuple[Unit, Showing]]] = defaultdict(list)
    for unit in leads:
        for seen in tallies.get(unit.key, []):
            view = views[seen.view]
            if (found := screens.get((seen.site, view.place.key))) and unit.kind != Workflow.kind():
                showing = Showing(view, seen, causes.get((seen.trajectory, seen.state), ""))
                showings[found].append((unit, showing))
                if unit.kind == Picture.kind():
                    found.pictured = found.pictured or showing
    ranks = {place: rank for rank, place in enumerate([*list(likeness)[:1], *best_places])}
    in_order = sorted(screens.values(), key=lambda screen: ranks.get(screen.place.key, len(ranks)))
    load_sections(haystack, in_order, showings, matcher, reach.in_depth)
    return Candidates(list(screens.values()), _stories(haystack, story_units, tallies, matcher))


def _best_places(haystack: Haystack, hits: Sequence[Hit], count: int) -> list[int]:
    """A screen's later hits count for less and less, and so do a topic's later screens."""
    scores: dict[int, float] = defaultdict(float)
    seen: Counter[int] = Counter()
    for hit in hits:
        place = hit.unit.anchor
        if hit.unit.kind == Workflow.kind():
            place = from_unit(hit.unit, Workflow).places[-1].key
        if place:
            scores[place] += hit.score * _FURTHER_HIT ** seen[place]
            seen[place] += 1
    best = sorted(scores, key=lambda place: -scores[place])[: 3 * count]
    topics = {unit.anchor: unit.family for unit in haystack.anchored(Arrival.kind(), best, 1)}
    repeats: Counter[int | None] = Counter()
    for place in best:
        scores[place] *= _FURTHER_OF_A_TOPIC ** repeats[topics.get(place)]
        repeats[topics.get(place)] += 1
    return sorted(best, key=lambda place: -scores[place])[:count]


def _best_stories(hits: Sequence[Hit], count: int) -> list[Unit]:
    """So many of each kind. Goals with no steps count apart, or they would crowd out workflows."""
    kinds: dict[tuple[str, bool], list[Unit]] = defaultdict(list)
    for unit in (hit.unit for hit in hits if hit.unit.kind in _STORY_KINDS):
        is_bare = unit.kind == Workflow.kind() and not from_unit(unit, Workflow).route
        if len(kinds[unit.kind, is_bare]) < (count // 3 if is_bare else count):
            kinds[unit.kind, is_bare].append(unit)
    return [unit for units in kinds.values() for unit in units]


def _views(haystack: Haystack, keys: set[int]) -> dict[int, View]:
    return {key: from_unit(unit, View) for key, unit in haystack.units(keys).items()}


def load_screens(haystack: Haystack, places: set[int]) -> dict[tuple[str, int], ScreenCandidate]:
    """By site and place, each with its usual view but no sections yet."""
    sitemap = site_map(haystack)
    wanted = [
        (screen, place)
        for place in (sitemap.places[key] for key in sorted(places) if key in sitemap.places)
        for site in sitemap.sites
        for screen in sitemap.screens_at(site, place)[:1]
    ]
    return {
        (screen.site, place.key): ScreenCandidate(
            place=place,
            visits=history.visits,
            layouts=history.layouts,
            usual=history.usual,
            title_gists=(place.topic,) if place.topic else (),
            changed_at=history.changed_at,
        )
        for (screen, place), history in sitemap.histories(haystack, wanted).items()
    }


def _stories(
    haystack: Haystack, units: list[Unit], tallies: dict[int, list[Tally]], matcher: Matcher
) -> list[Story]:
    stories: list[Story] = [
        StoryCandidate(
            unit,
            from_unit(unit, _STORY_KINDS[unit.kind]),
            seen,
            matcher.match(f"{unit.title}\n{unit.text}"),
        )
        for unit in units
        for seen in tallies.get(unit.key, [])
    ]
    # A workflow speaks for every run that took its route, whatever values they typed.
    routed = [(s, s.fact.route) for s in stories if isinstance(s.fact, Workflow) and s.fact.route]
    routes = haystack.tallies({route for _, route in routed})
    for story, route in routed:
        for total in routes[route]:
            if total.site == story.site:
                story.seen = replace(total, trajectory=story.seen.trajectory, view=story.seen.view)
    return stories
