"""Marks the gathered sections that are chrome, that vary another, or that are out of date."""

from collections import defaultdict

from sitelore.atlas.facts import Change, Workflow
from sitelore.atlas.screens import control_key
from sitelore.atlas.sitemap import CONFIRMING_RUNS, supersedes
from sitelore.page.address import without_numbers
from sitelore.page.sections import Zone
from sitelore.page.text import text_of
from sitelore.search.candidates import Candidates, ScreenCandidate, SectionCandidate, Story
from sitelore.store.backend import Haystack

_CHROME_SCREENS = 3
_CHROME_SHARE = 0.7
_VARIANT_SHARE = 0.5


def mark_variants(haystack: Haystack, candidates: Candidates) -> None:
    for screen in candidates.screens:
        _pair_variants(screen)
    _mark_superseded_sections(haystack, candidates)
    _mark_superseded_stories(candidates)


def mark_chrome(groups: list[list[ScreenCandidate]]) -> None:
    """Chrome is what a site shows at several addresses, on screens that are not siblings."""
    paths: dict[str, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
    texts = {c: c.unit.text.split("\n") for group in groups for s in group for c in s.sections}
    for group in groups:
        of_site, path = paths[group[0].site], group[0].place.path
        for text in set().union(*(texts[c] for screen in group for c in screen.sections)):
            of_site[text].add(path)
    everywhere = {
        site: {text for text, found in of_site.items() if len(found) >= _CHROME_SCREENS}
        for site, of_site in paths.items()
    }
    for screen in (screen for group in groups for screen in group):
        for candidate in screen.sections:
            lines = texts[candidate]
            shared = sum(map(len, filter(everywhere[screen.site].__contains__, lines)))
            # A dialog that opens on several screens is still news on each.
            is_passing = candidate.section.zone is Zone.OVERLAY and len(lines) > 3
            candidate.is_chrome = shared >= _CHROME_SHARE * sum(map(len, lines)) and not is_passing


def _pair_variants(screen: ScreenCandidate) -> None:
    originals: list[tuple[SectionCandidate, set[str]]] = []
    for candidate in screen.sections:
        outline = {line.label or text_of(line) for line in candidate.section.lines}
        if candidate.showing is not screen.usual:
            shares = [
                (len(outline & other) / max(len(outline), len(other)), -index)
                for index, (original, other) in enumerate(originals)
                if original.showing is not candidate.showing
            ]
            share, index = max(shares, default=(0, 0))
            if share >= _VARIANT_SHARE:
                candidate.varies = originals[-index][0]
                continue
        originals.append((candidate, outline))


def _mark_superseded_sections(haystack: Haystack, candidates: Candidates) -> None:
    rivals = [
        (candidate, candidate.varies, candidate.seen)
        for screen in candidates.screens
        for candidate in screen.sections
        if candidate.varies and candidate.seen and candidate.seen.runs >= CONFIRMING_RUNS
        if candidate.showing.view.title == candidate.varies.showing.view.title
        if not (candidate.showing.view.is_partial or candidate.varies.showing.view.is_partial)
    ]
    tallies = haystack.tallies({original.unit.key for _, original, _ in rivals})
    for candidate, original, seen in rivals:
        theirs = (tally for tally in tallies.get(original.unit.key, []) if tally.site == seen.site)
        candidate.is_superseded = any(supersedes(tally, seen) for tally in theirs)

    for screen in candidates.screens:
        if screen.changed_at:
            _mark_outdated_sections(screen, screen.changed_at)


def _mark_superseded_stories(candidates: Candidates) -> None:
    changes = {(s.site, s.place): s.changed_at for s in candidates.screens if s.changed_at}
    rivals_of: dict[tuple[object, ...], list[Story]] = defaultdict(list)
    for story in candidates.stories:
        rivals_of[_occasion(story)].append(story)
    for story in candidates.stories:
        acted_on = story.places[:1] if isinstance(story.fact, Change) else story.places
        times = (changes.get((story.site, place)) for place in acted_on)
        story.is_superseded = any(story.seen.last < time for time in times if time) or any(
            other.unit.family != story.unit.family and supersedes(other.seen, story.seen)
            for other in rivals_of[_occasion(story)]
        )


def _occasion(story: Story) -> tuple[object, ...]:
    """Stories of one occasion share their goal or their action."""
    if isinstance(story.fact, Workflow):
        return story.site, story.places[0], story.places[-1], without_numbers(story.fact.goal)
    return story.site, story.fact.kind(), story.fact.place, story.fact.actions


def _mark_outdated_sections(screen: ScreenCandidate, changed_at: int) -> None:
    """A rare dialog may simply not have been opened since; only what the change touched is out."""
    old = {c for layout, seen in screen.layouts if seen.last < changed_at for c in layout.controls}
    for candidate in screen.sections:
        showing = candidate.showing
        if showing.view.place == screen.place and showing.seen.last < changed_at:
            had_old_controls = not old.isdisjoint(map(control_key, candidate.section.lines))
            candidate.is_superseded |= had_old_controls or candidate.varies is not None
