"""Ranked search: the order of the fast method, with a short excerpt of each hit."""

from sitelore.evidence import DEFAULT_BUDGET, Item
from sitelore.methods.fast import find_candidates
from sitelore.methods.method import Request
from sitelore.methods.tools.tool import Explorer, is_on
from sitelore.pack.screen_text import Shown, screen_item
from sitelore.pack.stories import story_draft
from sitelore.pack.trim import excerpt
from sitelore.search.candidates import Candidates, ScreenCandidate, Story
from sitelore.search.matching import Matcher
from sitelore.search.question import read_question

_SECTIONS = 2  # of one screen
_SECOND_CHANCE = 0.25  # of the first section's, below which a second is not worth its room
_EXCERPT_CHARS = 350


def rank_for(explorer: Explorer, text: str, reach: int = 1) -> tuple[Candidates, Matcher]:
    question = read_question(text)
    matcher = Matcher(question, explorer.haystack.rarity(question.weights))
    request = Request(text, None, reach * DEFAULT_BUDGET, 0, explorer.embed)
    return find_candidates(explorer.haystack, request, question, matcher), matcher


def ranked_hits(explorer: Explorer, text: str, site: str) -> list[Item]:
    # Other sites take their share of what is gathered, so a search on one reaches further.
    candidates, matcher = rank_for(explorer, text, reach=4 if site else 1)
    screens = [s for s in candidates.screens if s.sections and is_on(s.site, site)]
    hits = [(screen.chance, _screen_hit(screen, matcher)) for screen in screens]
    hits += [(s.chance, story_item(s)) for s in candidates.stories if is_on(s.site, site)]
    return [item for _, item in sorted(hits, key=lambda hit: -hit[0])]


def story_item(story: Story) -> Item:
    draft = story_draft(story)
    item = draft.item(list(draft.pieces))
    assert item is not None
    return item


def _screen_hit(screen: ScreenCandidate, matcher: Matcher) -> Item:
    best = sorted(screen.sections, key=lambda section: -section.chance)[:_SECTIONS]
    shown = []
    for section in best:
        if section.chance >= _SECOND_CHANCE * best[0].chance:
            lines = excerpt(section.section.lines, matcher, _EXCERPT_CHARS)
            is_whole = lines == [line.text for line in section.section.lines]
            shown.append(Shown(section, lines, is_whole, None))
    return screen_item(screen, shown)
