"""The first stage, which does all the reading: a wide pass for hits, a narrow one that loads them.

Every step is one batch for the store, and is bounded by the budget and not by the store's size.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, compress, filterfalse, islice
from typing import Any, Self, TypeAlias

from msgspec import Struct
from msgspec.structs import replace

from sitelore.atlas.chart import App, Kind
from sitelore.atlas.facts import (
    Change,
    Mention,
    Part,
    Picture,
    Pitfall,
    Place,
    Stretch,
    View,
    Workflow,
    from_unit,
    section_of,
    shared_fact,
)
from sitelore.atlas.history import CONFIRMING_RUNS, Showing
from sitelore.atlas.samples import grouped
from sitelore.atlas.sitemap import Screen, SiteMap, site_map
from sitelore.atlas.variants import (
    doubted_stories,
    gave_way,
    is_outdated,
    originals,
    superseded_stories,
)
from sitelore.models.images import Screenshot
from sitelore.models.text import terms
from sitelore.models.vectors import Vector
from sitelore.page.actions import told
from sitelore.search.candidates import Candidates, Page, Passage, Story, Told
from sitelore.search.hits import Hits, Vote, find_hits, find_pictures, vote
from sitelore.search.matching import Matcher
from sitelore.search.question import Cue, Meaning, Question
from sitelore.search.sites import affinities, likelihoods
from sitelore.store.backend import Haystack
from sitelore.store.records import Tally, Unit

_STORIES: dict[str, Any] = {kind.kind(): kind for kind in (Change, Pitfall, Workflow, Stretch)}

_FURTHER_HIT = 0.5  # what each further hit on a screen counts, of the one before
_TITLES_COMPARED = 400
_TITLED = 20
_PLACES = 2  # of a screen, besides those with a hit
_LEAST_OF_A_SCREEN = 2  # hits
_WHOLE_VARIANTS = 2  # views of a likely page that are loaded besides its usual one
_SECTIONS_IN_DEPTH = 30
_OPENING = 3  # sections from the top of any other page
_EFFECT_PLACES = 10
_WORD_COSINE = 0.04  # what a shared word is worth
_EFFECTS_READ = 25  # of each place
_EFFECTS = 16
_FRAME_HITS = 6
_PICTURED = 3  # screens
_LIKELIEST = 3  # screens whose changes and pitfalls are weighed though no search found them

Screens: TypeAlias = dict[Kind, list[int]]  # the best first, each with its best places' keys
Spot: TypeAlias = tuple[Screen, Place]
Lead: TypeAlias = tuple[Unit, Showing]  # a hit, with the state in which it was last seen


class Reach(Struct, frozen=True):
    """How much to retrieve. A larger budget can use more."""

    hits: int
    screens: int
    in_depth: int  # of the screens
    of_a_screen: int  # hits, of the best
    stories: int  # of each kind

    @classmethod
    def for_budget(cls, tokens: int) -> Self:
        scale = min(max(tokens / 8000, 1), 16) ** 0.9
        return cls(*(round(scale * number) for number in (200, 26, 8, 26, 14)))


def retrieve(
    haystack: Haystack,
    question: Question,
    meaning: Meaning,
    reach: Reach,
    image: Screenshot | None = None,
    hits: Hits | None = None,
) -> Candidates:
    """With `hits`, only what they lead to."""
    sitemap = site_map(haystack)
    pictures = find_pictures(haystack, image)[:_PICTURED]
    fits = affinities(haystack, sitemap, question, meaning)
    likely = likelihoods(fits)
    titled = [] if hits else _best_titled(haystack, likely, meaning.core)
    hits = hits or find_hits(haystack, question, meaning.core, reach.hits, pictures)
    talk = _talk(sitemap, hits)
    voters = [(from_unit(unit, Picture).place.key, 1.0) for unit, _ in pictures]
    screens = _best_screens(sitemap, [*voters, *hits.votes, *titled], likely, reach.screens)

    spread = _spread(sitemap, hits.units, screens, reach.of_a_screen)
    parts = [unit for unit in spread if unit.kind == Part.kind()]
    frames = [unit for unit in parts if not unit.anchor][:_FRAME_HITS]
    story_units = _best_stories(spread, reach.stories)
    likeliest = list(screens.values())[:_LIKELIEST]
    story_units += _effects(haystack, likeliest, question, meaning.core, story_units)
    if Cue.WHY in question.cues or pictures:  # the asker seldom words a trap as the page did
        troubled = [keys[0] for keys in likeliest]
        pitfalls = haystack.anchored(Pitfall.kind(), troubled, reach.stories // 2)
        story_units = list({*story_units, *pitfalls})
    story_units.sort(key=lambda unit: (-hits.scores.get(unit.key, 0), unit.key))
    shown = [
        unit for unit in (*parts, *story_units) if screens.keys() & sitemap.kinds_at(unit.anchor)
    ]
    shown = [*(unit for unit, _ in pictures), *shown, *frames]
    tallies = haystack.tallies({unit.key for unit in (*shown, *story_units)})

    stories = _stories(haystack, sitemap, story_units, tallies)
    leads = _leads(haystack, sitemap, shown, tallies, stories)
    anchors = {unit.anchor for unit in shown}
    places = [
        sitemap.places[key]
        for keys in screens.values()
        for number, key in enumerate(keys)
        if number < _PLACES or key in anchors
    ]
    pages = _pages(haystack, sitemap, places, leads, dict(pictures))
    passages = _passages(haystack, pages, leads, reach.in_depth)

    gists = {gist for unit in (*(p.unit for p in passages), *story_units) for gist in unit.gists}
    gists.update(page.place.topic for page in pages)
    gists.update(story.fact.places[0].topic for story in stories)
    met = {*(page.screen for page in pages), *(s for story in stories for s in story.screens)}
    gists.update(text for screen in met for text in screen.kind.gists)
    return Candidates(
        matcher=Matcher(question, haystack.rarity(question.sought)),
        pages=pages,
        passages=passages,
        stories=stories,
        cosines={} if meaning.core is None else haystack.similarities(gists, meaning.core),
        word_scores=hits.word_scores,
        mentions=_mentions(hits),
        talk=talk,
        affinities=fits,
    )


def _mentions(hits: Hits) -> dict[int, float]:
    best: dict[int, float] = {}
    for unit, score in hits.mentions:
        for key in (unit.anchor, *from_unit(unit, Mention).about):
            best.setdefault(key, score)
    return best


def _talk(sitemap: SiteMap, hits: Hits) -> dict[Kind, float]:
    talk: dict[Kind, float] = defaultdict(float)
    for unit, score in hits.mentions:
        for kind in sitemap.kinds_at(unit.anchor):
            talk[kind] += score**2
    return talk


def _best_titled(
    haystack: Haystack, likely: Mapping[App, float], meaning: Vector | None
) -> list[Vote]:
    """Among all sections, a screen's description seldom lies nearest. Among screens it may."""
    apps = sorted(likely, key=lambda app: -likely[app])
    kinds = [kind for app in apps for kind in app.kinds][:_TITLES_COMPARED]
    keys = {text: kind.busiest for kind in kinds for text in kind.gists}
    cosines = {} if meaning is None else haystack.similarities(keys, meaning)
    best = dict.fromkeys(keys[text] for text in sorted(cosines, key=lambda t: (-cosines[t], t)))
    return [(key, vote(rank)) for rank, key in enumerate(list(best)[:_TITLED])]


def _best_screens(
    sitemap: SiteMap, votes: Iterable[Vote], likely: Mapping[App, float], count: int
) -> Screens:
    odds = {kind: likely[app] for app in sitemap.apps for kind in app.kinds}
    totals: dict[Kind, float] = defaultdict(float)
    places: dict[Kind, dict[int, None]] = defaultdict(dict)
    counted: Counter[Kind] = Counter()
    for key, score in sorted(votes, key=lambda each: -each[1]):
        for kind in sitemap.kinds_at(key):
            totals[kind] += score * _FURTHER_HIT ** counted[kind] * odds[kind]
            counted[kind] += 1
            places[kind][key] = None
    best = sorted(totals, key=lambda kind: -totals[kind])[:count]
    return {kind: list(places[kind]) for kind in best}


def _effects(
    haystack: Haystack,
    likeliest: Iterable[list[int]],
    question: Question,
    meaning: Vector | None,
    known: Iterable[Unit],
) -> list[Unit]:
    """What actions revealed on the likeliest screens, which no search of everything may find."""
    anchors = [key for keys in likeliest for key in keys[:_EFFECT_PLACES]]
    changes = sorted(haystack.anchored(Change.kind(), anchors, _EFFECTS_READ), key=lambda u: u.key)
    told_already = {unit.gists for unit in known}
    others = {unit.gists[0]: unit for unit in changes if unit.gists not in told_already}
    cosines = {} if meaning is None else haystack.similarities(others, meaning)

    def promise(gist: str) -> float:
        return cosines.get(gist, 0) + _WORD_COSINE * len(question.sought.keys() & set(terms(gist)))

    return [others[gist] for gist in sorted(others, key=promise, reverse=True)[:_EFFECTS]]


def _spread(sitemap: SiteMap, units: Iterable[Unit], screens: Screens, most: int) -> list[Unit]:
    """A busy screen has hundreds of variants. The likelier it is, the more of them are weighed."""
    rooms = {kind: most / (1 + rank / 2) for rank, kind in enumerate(screens)}
    left: dict[tuple[str, tuple[Kind, ...]], float] = {}
    kept = []
    for unit in units:
        kinds = sitemap.kinds_at(unit.anchor)
        if (crowd := (unit.kind, kinds)) not in left:
            room = _LEAST_OF_A_SCREEN + max([rooms.get(kind, 0) for kind in kinds], default=0)
            left[crowd] = room if unit.kind == Part.kind() else room / 2
        left[crowd] -= 1
        if not unit.anchor or left[crowd] >= 0:
            kept.append(unit)
    return kept


def _best_stories(units: Iterable[Unit], count: int) -> list[Unit]:
    """So many of each kind. Goals with no steps count apart, or they would crowd out workflows."""
    kinds: dict[tuple[str, bool], list[Unit]] = defaultdict(list)
    for unit in (unit for unit in units if unit.kind in _STORIES):
        is_bare = unit.kind == Workflow.kind() and not shared_fact(unit, Workflow).route
        room = count // 4 if is_bare else 2 * count if unit.kind == Change.kind() else count
        if len(kinds[unit.kind, is_bare]) < room:
            kinds[unit.kind, is_bare].append(unit)
    return [unit for found in kinds.values() for unit in found]


def _stories(
    haystack: Haystack, sitemap: SiteMap, units: Iterable[Unit], tallies: Mapping[int, list[Tally]]
) -> list[Story]:
    facts: dict[Unit, Told] = {unit: shared_fact(unit, _STORIES[unit.kind]) for unit in units}
    routes = haystack.tallies({f.route for f in facts.values() if isinstance(f, Workflow)} - {0})
    stories = []
    for unit, fact in facts.items():
        seen = sorted(tallies.get(unit.key, ()), key=lambda each: (-each.runs, each.site))
        if isinstance(fact, Workflow) and fact.route:
            seen = [_on_route(each, routes[fact.route]) for each in seen]
        for app, (main, *others) in grouped(seen, lambda each: sitemap.app_of(each.site)).items():
            found = (sitemap.screens_at(main.site, place)[:1] for place in fact.places)
            screens = tuple(screen for each in found for screen in each)
            stories.append(Story(unit, fact, main, app, screens, tuple(others)))
    superseded = set(superseded_stories(stories, sitemap.changed_at))
    doubted = set(doubted_stories(stories))
    return [replace(s, is_superseded=s in superseded, is_doubted=s in doubted) for s in stories]


def _on_route(own: Tally, route: Iterable[Tally]) -> Tally:
    """A workflow speaks for every run that took its route, whatever values they typed."""
    total = next(each for each in route if each.site == own.site)
    return replace(total, trajectory=own.trajectory, view=own.view)


def _leads(
    haystack: Haystack,
    sitemap: SiteMap,
    units: Sequence[Unit],
    tallies: Mapping[int, list[Tally]],
    stories: Iterable[Story],
) -> dict[Spot, list[Lead]]:
    causes = {
        (seen.trajectory, seen.state): story.fact.actions
        for story in stories
        if isinstance(story.fact, Change)
        for seen in (story.seen, *story.elsewhere)
    }
    sightings = [(unit, seen) for unit in units for seen in tallies.get(unit.key, ())]
    views = haystack.units({seen.view for _, seen in sightings})
    leads: dict[Spot, list[Lead]] = defaultdict(list)
    for unit, seen in sightings:
        view = shared_fact(views[seen.view], View)
        showing = Showing(view, seen, told(causes.get((seen.trajectory, seen.state), ())))
        leads[sitemap.screen_of(haystack, seen.site, view), view.place].append((unit, showing))
    return leads


def _pages(
    haystack: Haystack,
    sitemap: SiteMap,
    places: Iterable[Place],
    leads: Mapping[Spot, list[Lead]],
    pictures: Mapping[Unit, float],
) -> list[Page]:
    """The likeliest first. A place with no lead is taken on the site that showed it most."""
    led = grouped(leads, lambda spot: spot[1])
    spots: list[Spot] = []
    for place in places:
        screens = chain.from_iterable(sitemap.sites_at(place).values())
        of_apps = grouped(screens, lambda screen: screen.app).values()
        spots += led.get(place) or [(max(s, key=lambda s: s.visits.runs), place) for s in of_apps]
    histories = sitemap.histories(haystack, list(dict.fromkeys([*spots, *leads])))
    pages = []
    for spot, history in histories.items():
        alike = ((pictures[unit], at) for unit, at in leads.get(spot, ()) if unit in pictures)
        pages.append(Page(*spot, history, *next(alike, (0.0, None))))
    return pages


def _passages(
    haystack: Haystack, pages: Sequence[Page], leads: Mapping[Spot, list[Lead]], in_depth: int
) -> list[Passage]:
    """Many for the likeliest screens, and little but the hits for the rest."""
    of_kinds = list(grouped(pages, lambda page: page.screen.kind).values())
    # A second record shows what the first has in common with it.
    deep = {page for of_kind in of_kinds[:in_depth] for page in of_kind[:2]}
    firsts = {of_kind[0] for of_kind in of_kinds}
    framed = {of_app[0] for of_app in grouped(pages, lambda page: page.screen.app).values()}
    wanted = {
        page: _wanted(
            page.history.usual,
            leads.get((page.screen, page.place), []),
            _SECTIONS_IN_DEPTH if page in deep else _OPENING * (page in firsts),
            with_frame=page in framed or page in deep & firsts,
        )
        for page in pages
    }
    units = haystack.units({key for found in wanted.values() for key in found})
    passages = []
    for page, found in wanted.items():
        own = [_passage(page, units[key], showing, units) for key, showing in found.items()]
        passages += _with_superseded(haystack, own, leads.get((page.screen, page.place), []))
    return passages


def _passage(page: Page, unit: Unit, showing: Showing, units: Mapping[int, Unit]) -> Passage:
    parts = showing.view.parts
    position = parts.index(unit.key)
    before = units.get(parts[position - 1]) if position else None
    after = units.get(parts[position + 1]) if position + 1 < len(parts) else None
    return Passage(page, unit, section_of(unit), showing, position, (before, after))


def _wanted(
    usual: Showing, leads: Sequence[Lead], most: int, with_frame: bool
) -> dict[int, Showing]:
    """Each section of a page that is worth a look, with the first showing that has it."""
    hits = {unit.key for unit, _ in leads}
    found = dict.fromkeys(_keys(usual.view, hits, most, with_frame), usual)
    usual_parts = set(usual.view.parts)
    whole = _WHOLE_VARIANTS if most > _OPENING else 0
    for unit, showing in leads:
        if unit.key not in usual_parts:
            keys = _keys(showing.view, {unit.key}, most if whole else 0, with_frame=False)
            whole -= bool(whole and not found.keys() >= set(keys))
            for key in keys:
                found.setdefault(key, usual if key in usual_parts else showing)
    return dict(sorted(found.items(), key=lambda pair: pair[1] is not usual))


def _keys(view: View, hits: set[int], most: int, with_frame: bool) -> list[int]:
    """The view's interface before its records, and its hits with their neighbours."""
    parts, others = view.parts, {*view.frame, *view.records}
    positions = set(islice(filterfalse(others.__contains__, range(len(parts))), most))
    for at in compress(range(len(parts)), map(hits.__contains__, parts)):
        positions.update(range(max(at - 1, 0), min(at + 2, len(parts))))
    positions.update(view.frame[:_SECTIONS_IN_DEPTH] if with_frame else ())
    return [parts[position] for position in sorted(positions)]


def _with_superseded(
    haystack: Haystack, passages: list[Passage], leads: Iterable[Lead]
) -> list[Passage]:
    """One page's passages, with those marked that a later form of the page has replaced."""
    confirmed = {unit.key: at.seen for unit, at in leads if at.seen.runs >= CONFIRMING_RUNS}
    rivals = [each for each in passages if not each.is_usual and each.unit.key in confirmed]
    history = passages[0].page.history if passages else None
    if history is None or not (rivals or history.changed_at):
        return passages
    indexes = originals(((each.showing, each.section) for each in passages), history.usual)
    varied = {
        p: passages[index] for p, index in zip(passages, indexes, strict=True) if index is not None
    }
    tallies = haystack.tallies({varied[each].unit.key for each in rivals if each in varied})

    def is_superseded(passage: Passage) -> bool:
        original, seen = varied.get(passage), confirmed.get(passage.unit.key)
        if is_outdated(passage.section, passage.showing, history, original is not None):
            return True
        theirs = tallies.get(original.unit.key, ()) if original else ()
        return bool(original and seen and gave_way(seen, passage.showing, theirs, original.showing))

    return [replace(each, is_superseded=True) if is_superseded(each) else each for each in passages]
