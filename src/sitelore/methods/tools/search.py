"""The search tool: ranked as the fast method ranks, or by phrase or pattern over every line."""

import time
from collections.abc import Iterator
from itertools import chain, islice
from typing import Annotated, Literal

from msgspec import Meta

from sitelore.atlas.facts import Arrival, Change, Part, Pitfall, View, Workflow, from_unit, story_of
from sitelore.atlas.sitemap import Screen
from sitelore.atlas.stories import sequel_lines
from sitelore.atlas.variants import original_of
from sitelore.errors import InvalidInput
from sitelore.evidence import DEFAULT_BUDGET, Item
from sitelore.methods.fast import rank
from sitelore.methods.tools.tool import (
    Exploration,
    Explorer,
    Finder,
    PageNumber,
    Scope,
    ScreenPattern,
    SiteName,
    finder,
    label_of,
    notice,
    page_of_items,
    phrase_pattern,
    stretches,
)
from sitelore.pack.markdown import cite, count, item_text
from sitelore.pack.screens import Shown, screen_item
from sitelore.pack.stories import story_item
from sitelore.pack.trim import excerpt, whole
from sitelore.page.actions import clip, told
from sitelore.page.address import without_numbers
from sitelore.search.candidates import Page
from sitelore.search.matching import Matcher
from sitelore.search.question import read_question
from sitelore.search.retrieve import Reach, retrieve
from sitelore.search.select import RankedPassage, RankedScreen, Ranking
from sitelore.store.backend import Haystack
from sitelore.store.records import Tally, Unit

SECONDS = 10.0

_HEADINGS = {  # by the kinds of unit that are read, in the order of their hits
    Arrival.kind(): "Title of",
    Part.kind(): "Lines of",
    Pitfall.kind(): "Pitfalls at",
    Change.kind(): "Changes at",
    Workflow.kind(): "Workflows from",
}
_MAX_UNITS = 5000
_MATCHES = 5  # of one hit
_LINE_CHARS = 260
_EFFECT_CHARS = 400

_SECOND_CHANCE = 0.25  # of the first section's, below which a second is not worth its room
_WHOLE_CHARS = 600
_EXCERPT_CHARS = 400


# The matches of one kind on one screen, by shape: each with where it was seen most, and on what.
_Hit = dict[str, tuple[str, Tally, View]]


def exact_hits(
    haystack: Haystack, find: Finder, around: int, scope: Scope
) -> tuple[list[Item], str]:
    """The hits, most often seen first, and a sentence on how much was searched."""
    found, is_complete = _scan(haystack, find, around)
    tallies = haystack.tallies([unit.key for unit in found])
    sightings = [(unit, seen) for unit in found for seen in tallies.get(unit.key, [])]
    kinds = list(_HEADINGS)
    sightings.sort(key=lambda s: (kinds.index(s[0].kind), -s[1].runs, -s[1].last, s[0].key))
    units = haystack.units({seen.view for _, seen in sightings})
    views = {key: from_unit(unit, View) for key, unit in units.items()}
    hits: dict[tuple[str, str, Screen | None], _Hit] = {}
    for unit, seen in sightings:
        view = views[seen.view]
        # A frame, which has no anchor, is on many screens; its tally names only the last.
        is_frame = unit.kind == Part.kind() and not unit.anchor
        if scope.has_site(seen.site) and (is_frame or scope.has_place(view.place)):
            screen = scope.map.screen_of(haystack, seen.site, view) if unit.anchor else None
            hit = hits.setdefault((unit.kind, seen.site, screen), {})
            for text in found[unit]:
                hit.setdefault(_shape(text, find), (text, seen, view))
    items = [_item(kind, site, screen, hit) for (kind, site, screen), hit in hits.items()]
    if is_complete:
        return items, f"{count(len(items), 'hit')}. Everything recorded{scope} was searched."
    return items, f"{count(len(items), 'hit')} before the search was cut short. Narrow it."


def _scan(haystack: Haystack, find: Finder, around: int) -> tuple[dict[Unit, list[str]], bool]:
    found: dict[Unit, list[str]] = {}
    deadline = time.monotonic() + SECONDS
    for unit in chain.from_iterable(map(haystack.every, _HEADINGS)):
        if len(found) >= _MAX_UNITS or time.monotonic() > deadline:
            return found, False
        if matches := _matches(unit, find, around):
            found[unit] = matches
    return found, True


def _matches(unit: Unit, find: Finder, around: int) -> list[str]:
    lines = unit.text.split("\n")
    if unit.kind == Arrival.kind():
        place = from_unit(unit, Arrival).place
        lines = [f"{place.title} ({place.address})"]
    if unit.kind in (Change.kind(), Pitfall.kind()):
        # What followed an action says little without the action, and the other way round.
        story = story_of(unit)
        action, effect = told(story.actions), sequel_lines(story)
        shown = [_near(line, find) for line in effect if find(line) is not None]
        if not shown and find(action) is None:
            return []
        shown = shown or [clip(line, _EFFECT_CHARS // 2) for line in effect]
        return [f"{_near(action, find)} → {clip('; '.join(shown), _EFFECT_CHARS)}"]
    found = stretches(lines, find, around)
    return ["\n".join(_near(lines[index], find) for index in stretch) for stretch in found]


def _near(line: str, find: Finder) -> str:
    """A long line by its opening, which names it, and the words round the match."""
    third, start = _LINE_CHARS // 3, find(line) or 0
    if len(line) <= _LINE_CHARS or start < 2 * third:
        return clip(line, _LINE_CHARS)
    lead = line[start - third // 2 : start].partition(" ")[2]
    return f"{clip(line, third)} {lead}{clip(line[start:], third + third // 2)}"


def _shape(text: str, find: Finder) -> str:
    """Lines that differ only in their numbers are one match, unless a number is what matched."""
    lines = (without_numbers(line) for line in text.split("\n"))
    return "\n".join(line for line in lines if find(line) is not None) or text


def _item(kind: str, site: str, screen: Screen | None, hit: _Hit) -> Item:
    def at(seen: Tally, view: View) -> str:
        """Where a screen shows many records, a line says little without its page's title."""
        is_one_of_many = screen and screen.places[1:] and view.title and kind != Arrival.kind()
        return f'at {cite(seen)}, "{view.title}"' if is_one_of_many else f"at {cite(seen)}"

    shown = list(hit.values())[:_MATCHES]
    matches = [(text, at(seen, view)) for text, seen, view in shown]
    left = len(hit) - len(shown)
    if screen:
        heading = f"{_HEADINGS[kind]} {label_of(screen)} on {site}"
    else:
        heading = f"{'Lines of the frame' if kind == Part.kind() else 'Workflows'} ({site})"
    body = [*_cited(matches), *[f"[… {left} more]"] * bool(left)]
    text = item_text(heading, f"{matches[0][1]}; matching lines only", body)
    citations = tuple(dict.fromkeys(cite(seen) for _, seen, _ in shown))
    return Item(kind="match", text=text, citations=citations)


def _cited(matches: list[tuple[str, str]]) -> Iterator[str]:
    previous = None
    for text, where in matches:
        if previous not in (None, where):
            yield f"-- {where}:"
        elif previous and "\n" in text:
            yield "[…]"
        yield text
        previous = where


def rank_for(explorer: Explorer, text: str, reach: int = 1) -> Ranking:
    question = read_question(text)
    meaning = question.meaning(explorer.embed)
    with explorer.haystack.turn():
        found = retrieve(
            explorer.haystack, question, meaning, Reach.for_budget(reach * DEFAULT_BUDGET)
        )
        return rank(found, question)[1]


def ranked_hits(explorer: Explorer, text: str, scope: Scope) -> list[Item]:
    # The rest take their share of what is gathered, so a narrowed search reaches further.
    ranking = rank_for(explorer, text, reach=4 if scope else 1)
    hits = []
    for screen in ranking.screens:
        if inside := [p for p in screen.passages if _is_in(scope, p.passage.page)]:
            hits.append((screen.chance, _screen_hit(screen, inside, ranking.matcher)))
    hits += [
        (each.chance, story_item(each))
        for each in ranking.stories
        if scope.has_site(each.story.seen.site)
        and any(map(scope.has_place, each.story.fact.places))
    ]
    return [item for _, item in sorted(hits, key=lambda hit: -hit[0])]


def _is_in(scope: Scope, page: Page) -> bool:
    return scope.has_site(page.screen.site) and scope.has_place(page.place)


def _screen_hit(screen: RankedScreen, passages: list[RankedPassage], matcher: Matcher) -> Item:
    """Its best section, and the next that is no mere variant of that."""
    best, *others = sorted(passages, key=lambda ranked: -ranked.chance)
    likely = (other for other in others if other.chance >= _SECOND_CHANCE * best.chance)
    unlike = (o for o in likely if not original_of(o.passage.section, {best: best.passage.section}))
    shown = []
    for ranked in (best, *islice(unlike, 1)):
        is_whole = len(ranked.passage.unit.text) <= _WHOLE_CHARS
        lines = ranked.passage.section.lines
        texts = whole(lines) if is_whole else excerpt(lines, matcher, _EXCERPT_CHARS)
        shown.append(Shown(ranked, texts, is_whole, None))
    return screen_item(screen, shown)


class Search(Exploration, frozen=True):
    """Search all recorded pages, changes, workflows and pitfalls. Hits are excerpts with a
    citation; show_states gives the whole page. Use a few words that the page itself would show,
    and one search for each thing."""

    text: Annotated[str, Meta(max_length=1000, description="What to look for.")]
    mode: Annotated[
        Literal["ranked", "phrase", "regex"],
        Meta(
            description="ranked: the best matches by words and meaning. phrase: every line with "
            "these words in a row. regex: every line that matches an RE2 pattern, such as "
            "`due|deadline`. All ignore case."
        ),
    ] = "ranked"
    site: SiteName = ""
    screen: ScreenPattern = ""
    around: Annotated[
        int, Meta(ge=0, le=20, description="For phrase and regex: lines to show on each side.")
    ] = 0
    page: PageNumber = 1

    def run(self, explorer: Explorer) -> list[Item]:
        if not self.text.strip():
            raise InvalidInput("the text to search for is empty; put it in words")
        scope = Scope(explorer.haystack, self.site, self.screen)
        if self.mode == "ranked":
            hits = ranked_hits(explorer, self.text, scope)
            nothing = [notice("Nothing matches. Try other words, or list_screens.")]
            return page_of_items(hits or nothing, self.page)
        pattern = self.text if self.mode == "regex" else phrase_pattern(self.text)
        hits, summary = exact_hits(explorer.haystack, finder(pattern), self.around, scope)
        return [notice(summary), *page_of_items(hits, self.page)]
