"""The last stage, which is pure: from scored rows to the screens and stories worth showing.

It does what no row can know alone: each page compared gets its share, unlikely applications go,
and the pages of one screen, on whichever of its application's sites, stand together.
"""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import compress

import numpy as np

from sitelore.atlas.apps import App
from sitelore.atlas.facts import Workflow
from sitelore.atlas.samples import grouped
from sitelore.atlas.screens import searchable_title
from sitelore.search.candidates import Candidates, Page, Passage, Story
from sitelore.search.features import Column, Table
from sitelore.search.matching import Matcher
from sitelore.search.question import Question
from sitelore.search.score import Scores
from sitelore.search.sites import named_sites

_SUBJECT_SHARE = 0.5  # of the chance, when the question compares pages
_RIVAL_APP = 0.1  # of the likeliest application's chance; one with less is left out
_NEIGHBOUR_SHARE = 0.2
_PICTURED_CHANCE = 0.7
_REPEATED_STORY = 0.2  # what a further story of one family is worth


@dataclass(frozen=True, eq=False)
class Ranked:
    chance: float  # of holding the answer
    terms: frozenset[str]  # those of the question that it has
    reasons: Callable[[], str]


@dataclass(frozen=True, eq=False)
class RankedPassage(Ranked):
    passage: Passage
    is_chrome: bool


@dataclass(frozen=True, eq=False)
class RankedStory(Ranked):
    story: Story


@dataclass(frozen=True, eq=False)
class RankedScreen:
    lead: Page  # the likeliest of its pages; the others are told as its variants
    chance: float
    passages: list[RankedPassage]  # those of the lead first; no text twice
    is_pictured: bool
    also_on: list[str]  # the application's other sites, where they showed some of the same


@dataclass(frozen=True)
class Ranking:
    """The likeliest first."""

    screens: list[RankedScreen]
    stories: list[RankedStory]
    matcher: Matcher


def select(candidates: Candidates, scores: Scores, question: Question) -> Ranking:
    table, passages = scores.table, candidates.passages
    pictured = max(candidates.pages, key=lambda page: page.likeness, default=None)
    pictured = pictured if pictured and pictured.likeness else None
    chances = _with_neighbours(passages, scores.chances)
    chances = _with_pictured(passages, chances, pictured)
    chances = _shared_among_subjects(passages, chances, question, candidates.matcher)
    likely = _likely_apps(table, chances) | ({pictured.screen.app} if pictured else set())
    sites = {site for app in likely for site in named_sites(app, question)}

    ranked: list[RankedPassage] = []
    stories: list[RankedStory] = []
    for index, row in enumerate(table.rows):
        if not sites.isdisjoint(row.sites):
            common = (
                float(chances[index]),
                table.matches[index].terms,
                partial(scores.explain, index),
            )
            if isinstance(row, Passage):
                ranked.append(RankedPassage(*common, row, bool(table.columns["chrome"][index])))
            else:
                stories.append(RankedStory(*common, row))
    of_kinds = grouped(ranked, lambda each: each.passage.page.screen.kind).values()
    screens = [_screen(each, pictured) for each in of_kinds]
    screens.sort(key=lambda screen: (not screen.is_pictured, -screen.chance))
    return Ranking(screens, _without_repeats(stories), candidates.matcher)


def _with_neighbours(passages: Sequence[Passage], chances: Column) -> Column:
    """An answer that lies across two sections needs both."""
    own = {(each.page, each.unit.key): chances[row] for row, each in enumerate(passages)}
    shared = chances.copy()
    for row, each in enumerate(passages):
        beside = each.showing.view.parts[max(each.position - 1, 0) : each.position + 2]
        others = (own.get((each.page, key), 0) for key in beside if key != each.unit.key)
        shared[row] += _NEIGHBOUR_SHARE * sum(others)
    return shared


def _with_pictured(passages: Sequence[Passage], chances: Column, pictured: Page | None) -> Column:
    """Whatever the words suggest, the asker is on the screen that their screenshot shows."""
    kind = pictured and pictured.screen.kind
    rows = [row for row, each in enumerate(passages) if each.page.screen.kind is kind]
    raised = chances.copy()
    raised[rows] *= max(_PICTURED_CHANCE / (chances[rows].sum() or 1), 1)
    return raised


def _shared_among_subjects(
    passages: Sequence[Passage], chances: Column, question: Question, matcher: Matcher
) -> Column:
    """Each page that the question compares gets an equal part, however well the others match."""
    rows = grouped(range(len(passages)), lambda row: passages[row].page)
    titles = {page: matcher.terms_in(searchable_title(page.place)) for page in rows}
    groups: dict[tuple[Page, ...], None] = {}
    for subject in question.subjects:
        own = subject.difference(*(each for each in question.subjects if each.isdisjoint(subject)))
        fits = {page: matcher.weigh(title & own) for page, title in titles.items()}
        best = max(fits.values(), default=0)
        if best and best >= matcher.weigh(own & matcher.weights.keys()) / 2:
            groups[tuple(page for page in rows if fits[page] >= 0.6 * best)] = None
    if len(groups) < 2:
        return chances
    shared = chances * (1 - _SUBJECT_SHARE)
    for group in groups:
        members = [row for page in group for row in rows[page]]
        odds = chances[members] + 1e-12
        shared[members] += _SUBJECT_SHARE * odds / odds.sum() / math.sqrt(len(groups))
    return shared


def _likely_apps(table: Table, chances: Column) -> set[App]:
    """If the question gives the likeliest's whole name, any other must bear some of that too."""
    totals = np.bincount(table.app_numbers, chances, len(table.apps))
    is_likely = totals >= _RIVAL_APP * totals.max(initial=0)
    named, unnamed = table.app_columns["named"], table.app_columns["unnamed"]
    if table.apps and named[totals.argmax()] and not unnamed[totals.argmax()]:
        is_likely &= named > 0
    return set(compress(table.apps, is_likely))


def _screen(passages: list[RankedPassage], pictured: Page | None) -> RankedScreen:
    of_pages = grouped(passages, lambda each: each.passage.page)
    chances = {page: sum(each.chance for each in found) for page, found in of_pages.items()}
    best = pictured if pictured in chances else max(chances, key=chances.__getitem__)
    # One page may have a second URL, such as the one at which a refused form comes back.
    namesakes = (page for page in chances if page.place.title == best.place.title)
    lead = best if best is pictured else max(namesakes, key=lambda page: page.history.visits.runs)
    in_order = sorted(chances, key=lambda page: (page is not lead, -chances[page]))
    same = grouped((p for page in in_order for p in of_pages[page]), lambda p: p.passage.unit.text)
    distinct = [replace(each[0], chance=max(p.chance for p in each)) for each in same.values()]
    shared = (each for each in same.values() if each[0].passage.page is lead)
    sites = {p.passage.page.screen.site for each in shared for p in each} - {lead.screen.site}
    return RankedScreen(
        lead, sum(p.chance for p in distinct), distinct, lead is pictured, sorted(sites)
    )


def _without_repeats(stories: list[RankedStory]) -> list[RankedStory]:
    """A further workflow on one route adds nothing, since the first counts them all."""
    told: Counter[tuple[App, int]] = Counter()
    kept = []
    for each in sorted(stories, key=lambda each: -each.chance):
        fact, family = each.story.fact, (each.story.app, each.story.unit.family)
        if not (told[family] and isinstance(fact, Workflow) and fact.steps):
            kept.append(replace(each, chance=each.chance * _REPEATED_STORY ** told[family]))
        told[family] += 1
    return sorted(kept, key=lambda each: -each.chance)
