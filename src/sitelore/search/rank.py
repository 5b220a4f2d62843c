"""Gives every candidate its chance of holding the answer.

A section's chance is that of its screen times its own among the screen's sections. Lexical
signals are scaled by the best candidate's, so that the weights hold in a store of any size.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from operator import itemgetter, mul

from sitelore.atlas.facts import Change, Pitfall, Place, Workflow
from sitelore.atlas.messages import COMPLAINT
from sitelore.atlas.screens import searchable_title
from sitelore.models.vectors import Vector
from sitelore.page.lines import Kind
from sitelore.page.sections import Zone
from sitelore.page.text import text_of
from sitelore.search import weights
from sitelore.search.candidates import Candidates, Ranked, ScreenCandidate, SectionCandidate, Story
from sitelore.search.matching import Matcher
from sitelore.search.question import Question
from sitelore.search.siblings import group_siblings, merge_siblings
from sitelore.search.site_names import Naming, keep_to_named_sites, namings
from sitelore.search.variants import mark_chrome, mark_variants
from sitelore.store.backend import Haystack

_SUBJECT_SHARE = 0.7  # of the chance, when the question compares pages
_SITE_POOLING = 0.3
_BARE_GOAL = 0.4
_PICTURED_LEAD = 1.5
_NEIGHBOUR_SHARE = 0.12
# A further story of one family, or a further goal with no steps, adds little. A further workflow
# on one route adds nothing, since the first counts them all.
_REPEATED_STORY = 0.2


def rank(
    haystack: Haystack,
    candidates: Candidates,
    question: Question,
    matcher: Matcher,
    meaning: Vector | None,
) -> None:
    cosines = _compare_meanings(haystack, candidates, meaning) if meaning is not None else {}
    groups = group_siblings(candidates.screens)
    mark_chrome(groups)
    naming = namings(candidates.screens, question)
    _describe_screens(candidates, question, matcher, cosines, naming)
    _softmax(candidates.screens, weights.SCREEN)
    _favour_likely_sites(candidates.screens)
    _share_among_subjects(candidates.screens, question, matcher)
    _lead_with_the_pictured(candidates.screens)
    keep_to_named_sites(candidates, naming)
    candidates.screens = merge_siblings([g for g in groups if g[0] in candidates.screens])
    mark_variants(haystack, candidates)
    for screen in candidates.screens:
        _describe_sections(screen, question, matcher)
        _softmax(screen.sections, weights.SECTION, screen.chance)
        _share_with_neighbours(screen)
    _rank_stories(candidates, question)


def _compare_meanings(
    haystack: Haystack, candidates: Candidates, meaning: Vector
) -> dict[str, float]:
    described = [*(c for s in candidates.screens for c in s.sections), *candidates.stories]
    gists = {gist for each in described for gist in each.unit.gists}
    gists.update(gist for screen in candidates.screens for gist in screen.title_gists)
    cosines = haystack.similarities(gists, meaning)
    for each in described:
        each.meaning = max((cosines.get(gist, 0) for gist in each.unit.gists), default=0)
    return cosines


def _describe_screens(
    candidates: Candidates,
    question: Question,
    matcher: Matcher,
    cosines: Mapping[str, float],
    naming: Mapping[str, Naming],
) -> None:
    stories: dict[tuple[str, Place], list[Story]] = defaultdict(list)
    for story in candidates.stories:
        stories[story.site, story.places[-1]].append(story)
    for screen in candidates.screens:
        title = matcher.match(screen.name)
        own = [c for c in screen.sections if not c.is_chrome] or screen.sections
        fields = max((c.fields for c in own), default=0)
        told = stories[screen.site, screen.place]
        screen.signals = {
            "title words": title.words + title.phrases,
            "title meaning": max((cosines.get(gist, 0) for gist in screen.title_gists), default=0),
            "page words": matcher.weigh(title.terms.union(*(c.match.terms for c in own))),
            "section words": max((c.match.words for c in own), default=0),
            "section phrases": max((c.match.phrases for c in own), default=0),
            "section meaning": max((c.meaning for c in own), default=0),
            "story meaning": max((story.meaning for story in told), default=0),
            "size": math.log1p(sum(len(c.unit.text) for c in own) / 1000),
            "fields": math.log1p(max(len(layout.controls) for layout, _ in screen.layouts)),
            "form": question.asks_of_a_form * math.log1p(fields),
            "named site": naming[screen.site].carried,
            "other site": naming[screen.site].unmentioned,
            "screenshot": screen.likeness,
        }
    _scale(candidates.screens, "title words", "page words", "section words")
    _scale(candidates.screens, "section phrases", floor=max(matcher.weights.values(), default=1))


def _favour_likely_sites(screens: list[ScreenCandidate]) -> None:
    """A lone match on a site where nothing else fits is likely a coincidence."""
    sites = _site_shares(screens)
    for screen in screens:
        screen.chance *= sites[screen.site] ** _SITE_POOLING
    _normalise(screens)


def _normalise(screens: list[ScreenCandidate]) -> None:
    total = sum(screen.chance for screen in screens)
    for screen in screens:
        screen.chance /= total


def _share_among_subjects(
    screens: list[ScreenCandidate], question: Question, matcher: Matcher
) -> None:
    """Each page that the question compares gets an equal part, however well the others match."""
    titles = {screen: matcher.terms_in(searchable_title(screen.place)) for screen in screens}
    groups = []
    for subject in question.subjects:
        own = subject.difference(
            *(other for other in question.subjects if other.isdisjoint(subject))
        )
        fits = {screen: matcher.weigh(titles[screen] & own) for screen in screens}
        best = max(fits.values(), default=0)
        if best and best >= matcher.weigh(own & matcher.weights.keys()) / 2:
            groups.append(tuple(screen for screen in screens if fits[screen] >= 0.6 * best))
    groups = list(dict.fromkeys(groups))
    if len(groups) < 2:
        return
    before = {screen: screen.chance + 1e-12 for screen in screens}
    for screen in screens:
        screen.chance *= 1 - _SUBJECT_SHARE
    for group in groups:
        total = sum(before[screen] for screen in group)
        for screen in group:
            screen.chance += _SUBJECT_SHARE * before[screen] / total / math.sqrt(len(groups))


def _lead_with_the_pictured(screens: list[ScreenCandidate]) -> None:
    """Whatever the words suggest, the asker is on the page that their screenshot shows."""
    pictured = max(screens, key=lambda screen: screen.likeness, default=None)
    if pictured and pictured.likeness:
        pictured.chance = max(screen.chance for screen in screens) * _PICTURED_LEAD
        _normalise(screens)


def _describe_sections(screen: ScreenCandidate, question: Question, matcher: Matcher) -> None:
    in_title = matcher.terms_in(screen.place.title)
    originals = [c for c in screen.sections if not c.varies]
    spread = Counter(term for c in originals for term in c.match.terms)
    for candidate in screen.sections:
        zone = candidate.section.zone
        telling = candidate.match.terms - in_title
        if candidate.varies:
            telling -= candidate.varies.match.terms
        candidate.signals = {
            "words": candidate.match.words,
            "rare words": sum(matcher.weights[t] / max(spread[t], 1) for t in sorted(telling)),
            "phrases": candidate.match.phrases,
            "meaning": candidate.meaning,
            "fields": math.log1p(candidate.fields),
            "frame": zone is Zone.FRAME,
            "chrome": candidate.is_chrome,
            "depth": math.log1p(candidate.position / 5),
            "objection": question.asks_why and _objects(candidate),
            "variant": candidate.varies is not None,
            "superseded": candidate.is_superseded,
        }
    strongest = max(matcher.weights.values(), default=1)
    _scale(screen.sections, "words", "rare words", "phrases", floor=strongest)


def _objects(candidate: SectionCandidate) -> bool:
    lines = candidate.section.lines
    return any(line.kind is Kind.TEXT and COMPLAINT.search(text_of(line)[:200]) for line in lines)


def _share_with_neighbours(screen: ScreenCandidate) -> None:
    """An answer often runs on into the next section, or needs the heading in the one before."""
    chances = {c.unit.key: c.chance for c in screen.sections}
    for c in screen.sections:
        beside = c.showing.view.parts[max(c.position - 1, 0) : c.position + 2]
        if not c.varies and not c.is_chrome:
            c.chance += _NEIGHBOUR_SHARE * sum(chances.get(k, 0) for k in beside if k != c.unit.key)


def _rank_stories(candidates: Candidates, question: Question) -> None:
    best = max((screen.chance for screen in candidates.screens), default=0) or 1
    chances = {
        (screen.site, each.place): screen.chance / best
        for screen in candidates.screens
        for each in (screen, *screen.siblings)
    }
    cues = {
        Change.kind(): question.asks_after,
        Pitfall.kind(): question.asks_why,
        Workflow.kind(): question.asks_how or question.asks_why,
    }
    for story in candidates.stories:
        fact = story.fact
        story.signals = {
            "words": story.match.words,
            "phrases": story.match.phrases,
            "meaning": story.meaning,
            "screen": math.sqrt(max(chances.get((story.site, p), 0) for p in story.places)),
            "succeeded": isinstance(fact, Workflow) and story.seen.successes / story.seen.runs,
            "no steps": isinstance(fact, Workflow) and not fact.route,
            "superseded": story.is_superseded,
        }
    _scale(candidates.stories, "words", "phrases")
    # One softmax over all kinds tells how good a kind's best is; the cue sets its ceiling.
    _softmax(candidates.stories, weights.STORY)
    sites = _site_shares(candidates.screens)
    for kind, is_cued in cues.items():
        stories = [story for story in candidates.stories if story.unit.kind == kind]
        families: Counter[int] = Counter()
        for story in sorted(stories, key=lambda story: -story.chance):
            is_bare = story.signals["no steps"]
            family = 0 if is_bare else story.unit.family
            repeats = _REPEATED_STORY if is_bare or kind != Workflow.kind() else 0
            story.chance *= repeats ** families[family]
            families[family] += 1
        total = sum(story.chance for story in stories)
        for story in stories:
            story.chance *= _BARE_GOAL if story.signals["no steps"] else 1
            story.chance *= math.sqrt(sites.get(story.site, 0.01))
            story.chance *= weights.STORY_SHARE[kind][is_cued] / max(total, 1e-9) ** 0.75


def _site_shares(screens: list[ScreenCandidate]) -> dict[str, float]:
    """How likely each site is, as a part of the likeliest one's chance."""
    totals: dict[str, float] = defaultdict(float)
    for screen in screens:
        totals[screen.site] += screen.chance
    return {site: total / max(totals.values()) for site, total in totals.items()}


def _scale(ranked: Sequence[Ranked], *names: str, floor: float = 1e-9) -> None:
    for name in names:
        best = max([floor, *(each.signals[name] for each in ranked)])
        for each in ranked:
            each.signals[name] /= best


def _softmax(ranked: Sequence[Ranked], weighting: Mapping[str, float], total: float = 1) -> None:
    signals = itemgetter(*weighting)
    scores = [sum(map(mul, weighting.values(), signals(each.signals))) for each in ranked]
    best = max(scores, default=0)
    odds = [math.exp(score - best) for score in scores]
    whole = sum(odds)
    for each, share in zip(ranked, odds, strict=True):
        each.chance = total * share / whole
