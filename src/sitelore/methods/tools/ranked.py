"""Ranked search: the order of the fast method, with a short excerpt of each hit."""

from itertools import islice

from sitelore.evidence import DEFAULT_BUDGET, Item
from sitelore.methods.fast import find_candidates
from sitelore.methods.tools.scope import Scope
from sitelore.methods.tools.tool import Explorer
from sitelore.pack.screen_text import Shown, screen_item
from sitelore.pack.stories import story_draft
from sitelore.pack.trim import excerpt
from sitelore.search.candidates import Candidates, ScreenCandidate, Story
from sitelore.search.matching import Matcher
from sitelore.search.question import read_question

_SECOND_CHANCE = 0.25  # of the first section's, below which a second is not worth its room
_WHOLE_CHARS = 600
_EXCERPT_CHARS = 400


def rank_for(explorer: Explorer, text: str, reach: int = 1) -> tuple[Candidates, Matcher]:
    question = read_question(text)
    meaning = explorer.embed(question.core)
    haystack, budget = explorer.haystack, reach * DEFAULT_BUDGET
    with haystack.turn():
        matcher = Matcher(question, haystack.rarity(question.weights))
        return find_candidates(haystack, question, matcher, meaning, None, budget), matcher


def ranked_hits(explorer: Explorer, text: str, scope: Scope) -> list[Item]:
    # The rest take their share of what is gathered, so a narrowed search reaches further.
    candidates, matcher = rank_for(explorer, text, reach=4 if scope else 1)
    hits = [
        (screen.chance, _screen_hit(screen, matcher))
        for screen in candidates.screens
        if screen.sections and scope.has_site(screen.site)
        if any(scope.has_place(each.place) for each in (screen, *screen.siblings))
    ]
    hits += [
        (story.chance, _story_hit(story))
        for story in candidates.stories
        if scope.has_site(story.site) and any(map(scope.has_place, story.places))
    ]
    return [item for _, item in sorted(hits, key=lambda hit: -hit[0])]


def _story_hit(story: Story) -> Item:
    draft = story_draft(story)
    item = draft.item(list(draft.pieces))
    assert item is not None
    return item


def _screen_hit(screen: ScreenCandidate, matcher: Matcher) -> Item:
    """Its best section, and the next that is no mere variant of that."""
    best, *others = sorted(screen.sections, key=lambda section: -section.chance)
    likely = (other for other in others if other.chance >= _SECOND_CHANCE * best.chance)
    unlike = (other for other in likely if (other.varies or other) is not (best.varies or best))
    shown = []
    for section in (best, *islice(unlike, 1)):
        lines = [line.text for line in section.section.lines]
        is_whole = sum(map(len, lines)) <= _WHOLE_CHARS
        lines = lines if is_whole else excerpt(section.section.lines, matcher, _EXCERPT_CHARS)
        shown.append(Shown(section, lines, is_whole, None))
    return screen_item(screen, shown)
