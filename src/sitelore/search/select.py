"""The last stage, which is pure: from scored rows to the screens and stories worth showing.

It does what no row can know alone: each page compared gets its share, unlikely applications go,
and the pages of one screen, on whichever of its application's sites, stand together.
"""

import math
from collections import Counter
from collections.abc import Sequence
from itertools import compress

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from sitelore.atlas.chart import App
from sitelore.atlas.facts import Workflow
from sitelore.atlas.samples import grouped
from sitelore.atlas.screens import searchable_title
from sitelore.search.candidates import Candidates, Page, Passage, Story
from sitelore.search.features import Table
from sitelore.search.matching import Column, Matcher, new_pairs
from sitelore.search.question import Question
from sitelore.search.score import Scores
from sitelore.search.sites import named_sites

_SUBJECT_SHARE = 0.5  # of the chance, when the question compares pages
_RIVAL_APP = 0.03  # of the likeliest application's chance; one with less is left out
_NEIGHBOUR_SHARE = 0.12
_PICTURED_CHANCE = 0.7
_REPEATED_STORY = 0.4  # what a further story of one family is worth
_TRIMMED_CHARS, _FRAME_CHARS = 2000, 150  # roughly what a pack shows of a row, and adds to it
_SIZE_AVERSION = 0.6
_NOTHING_NEW = 0.03  # as a share of new word pairs: the same words may mean more on another screen
_STRICTNESS = 0.6  # below 1, since one new line among many may be the answer


class Ranked(Struct, eq=False):
    chance: float  # of holding the answer, where none of the likelier rows does
    scores: Scores
    row: int

    @property
    def terms(self) -> frozenset[str]:
        """Those of the question that it has."""
        return self.scores.table.matches.terms([self.row])

    def reasons(self) -> str:
        return self.scores.explain(self.row)


class RankedPassage(Ranked, eq=False):
    passage: Passage
    is_chrome: bool


class RankedStory(Ranked, eq=False):
    story: Story


class RankedScreen(Struct, frozen=True, eq=False):
    lead: Page  # the likeliest of its pages; the others are told as its variants
    chance: float
    passages: list[RankedPassage]  # those of the lead first; no text twice
    is_pictured: bool
    also_on: list[str]  # the application's other sites, where they showed some of the same


class Ranking(Struct, frozen=True):
    """The likeliest first."""

    screens: list[RankedScreen]
    stories: list[RankedStory]
    matcher: Matcher


def select(candidates: Candidates, scores: Scores, question: Question) -> Ranking:
    table, passages = scores.table, candidates.passages
    pictured = max(candidates.pages, key=lambda page: page.likeness, default=None)
    pictured = pictured if pictured and pictured.likeness else None
    chances = _with_neighbours(table, scores.chances)
    chances = _with_pictured(passages, chances, pictured)
    chances = _shared_among_subjects(passages, chances, question, candidates.matcher)
    likely = _likely_apps(table, chances) | ({pictured.screen.app} if pictured else set())
    chances = _leaning(table, chances)
    sites = {site for app in likely for site in named_sites(app, question)}
    kept = [number for number, row in enumerate(table.rows) if not sites.isdisjoint(row.sites)]
    chances = chances[kept] * _novelties(table.rows, chances, kept) ** _STRICTNESS

    ranked: list[RankedPassage] = []
    stories: list[RankedStory] = []
    is_chrome = table.columns["chrome"].astype(bool).tolist()
    for number, chance in zip(kept, chances.tolist(), strict=True):
        if isinstance(row := table.rows[number], Passage):
            ranked.append(RankedPassage(chance, scores, number, row, is_chrome[number]))
        else:
            stories.append(RankedStory(chance, scores, number, row))
    of_kinds = grouped(ranked, lambda each: each.passage.page.screen.kind).values()
    screens = [_screen(each, pictured) for each in of_kinds]
    screens.sort(key=lambda screen: (not screen.is_pictured, -screen.chance))
    return Ranking(screens, _without_repeats(stories), candidates.matcher)


def _with_neighbours(table: Table, chances: Column) -> Column:
    """An answer that lies across two sections needs both."""
    shared: Column = chances + _NEIGHBOUR_SHARE * np.append(chances, 0)[table.beside].sum(axis=1)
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
    if len(question.subjects) < 2:
        return chances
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


def _novelties(rows: Sequence[Passage | Story], chances: Column, kept: list[int]) -> Column:
    """The share of each kept row's word pairs that no row with more chance for its size has."""
    texts = [rows[number].unit.text for number in kept]
    sizes = np.minimum([len(text) for text in texts], _TRIMMED_CHARS) + _FRAME_CHARS
    order = np.argsort(-chances[kept] / sizes**_SIZE_AVERSION, kind="stable")
    new, distinct = new_pairs([texts[number] for number in order])
    novelties = np.empty(len(kept))
    novelties[order] = np.maximum(new / np.maximum(distinct, 1), _NOTHING_NEW)
    return novelties


def _leaning(table: Table, chances: Column) -> Column:
    """A page of the wrong application misleads a reader, so a less likely one must offer more."""
    totals = np.bincount(table.app_numbers, chances, len(table.apps))
    leaning: Column = chances * totals[table.app_numbers] * totals.sum() / ((totals**2).sum() or 1)
    return leaning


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
