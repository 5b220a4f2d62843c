"""From ranked candidates to the items of a pack."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from sitelore.atlas.sitemap import Showing
from sitelore.evidence import Item
from sitelore.models.images import image_size
from sitelore.models.text import image_tokens, terms, text_tokens
from sitelore.pack.choose import Piece, choose
from sitelore.pack.markdown import inert
from sitelore.pack.screens import ScreenDraft
from sitelore.pack.stories import WholeDraft, path_draft, story_draft
from sitelore.search.candidates import Candidates, ScreenCandidate, SectionCandidate
from sitelore.search.matching import Matcher
from sitelore.search.paths import Hop
from sitelore.search.question import Question
from sitelore.store.backend import Haystack

_MAX_LABELS = 5
_CITED = 3

_OFFERED_CHARS_PER_TOKEN = 6  # about twice what will fit
_WHOLE_LIST_SECTIONS = 5
_IMAGE_SHARE = 0.5
_PATH_WORTH = 0.3


def absence_note(
    haystack: Haystack, labels: Sequence[str], items: Sequence[Item], showings: Sequence[Showing]
) -> Item | None:
    """Checks the whole of each cited page, including what the pack left out of it."""
    missing = _missing(labels, [item.text for item in items])
    if missing:
        parts = haystack.units({key for showing in showings for key in showing.view.parts})
        missing = _missing(missing, [unit.text for unit in parts.values()])
    citations = tuple(c for item in items if item.kind == "screen" for c in item.citations)
    if not missing or not citations:
        return None
    quoted = ", ".join(f'"{label}"' for label in missing[:_MAX_LABELS])
    where = ", ".join(map(str, citations[:_CITED])) + (", …" if len(citations) > _CITED else "")
    verb = "appears" if len(missing) == 1 else "appear"
    return Item(
        kind="absence",
        text="## Not seen\n"
        + inert(f"{quoted} {verb} nowhere on the screens shown here ({where})."),
        citations=citations,
        why="the question quotes it, and no screen that this pack shows has those words in a row",
    )


def _missing(labels: Sequence[str], texts: Sequence[str]) -> list[str]:
    if not labels:
        return []
    seen = " \n ".join(" ".join(terms(text)) for text in texts)
    return [label for label in labels if f" {' '.join(terms(label))} " not in f" {seen} "]


def build_items(
    haystack: Haystack,
    question: Question,
    matcher: Matcher,
    candidates: Candidates,
    paths: Sequence[tuple[ScreenCandidate, list[Hop]]],
    budget: int,
    screenshots: int,
) -> list[Item]:
    screens = _screen_drafts(candidates.screens, question, matcher, budget)
    others = [story_draft(story) for story in candidates.stories]
    others += [path_draft(path, _PATH_WORTH * goal.chance) for goal, path in paths]
    drafts: list[ScreenDraft | WholeDraft] = [*screens, *others]
    pieces = [piece for draft in drafts for piece in draft.pieces]
    pictures = _pictures(haystack, screens[:screenshots], int(budget * _IMAGE_SHARE))
    chosen = choose(pieces, budget - sum(tokens for _, tokens in pictures.values()))
    while True:  # the pieces' costs are close estimates; the finished pack is what counts
        items = _items(haystack, question, screens, others, pictures, set(chosen))
        excess = pack_tokens(items) - budget
        if excess <= 0:
            return items
        while excess > 0 and chosen:
            last = chosen.pop()
            excess -= last.tokens - (last.replaces.tokens if last.replaces else 0)


def pack_tokens(items: Sequence[Item]) -> int:
    """What the items cost as Markdown, which is never less than what they cost as context."""
    images = (image_tokens(*image_size(item.screenshot)) for item in items if item.screenshot)
    return text_tokens("\n\n".join(map(str, items))) + sum(images)


def _screen_drafts(
    screens: list[ScreenCandidate], question: Question, matcher: Matcher, budget: int
) -> list[ScreenDraft]:
    likeness = max((screen.likeness for screen in screens), default=0)
    drafts = {
        screen: ScreenDraft(screen, matcher, budget, 0 < likeness == screen.likeness)
        for screen in screens
    }
    for screen in screens:
        if 0 < likeness == screen.likeness:  # the page in the question's image is always shown
            usual = (section for section in screen.sections if section.showing is screen.usual)
            if best := max(usual, key=lambda section: section.chance, default=None):
                drafts[screen].offer(best, question.needs_whole_lists).worth += 1
    sections = [(screen, section) for screen in screens for section in screen.sections]
    sections.sort(key=lambda pair: -pair[1].chance)
    room = _OFFERED_CHARS_PER_TOKEN * max(budget, 2000)
    chrome: dict[tuple[str, int], SectionCandidate] = {}
    for rank, (screen, section) in enumerate(sections):
        if section.is_chrome:  # it stands once, under the screen where it matters most
            first = chrome.setdefault((screen.site, section.unit.key), section)
            if first is not section:
                continue
        is_leading = question.needs_whole_lists and rank < _WHOLE_LIST_SECTIONS
        room -= sum(map(len, drafts[screen].offer(section, is_leading).lines))
        if room < 0:
            break
    return list(drafts.values())


def _pictures(
    haystack: Haystack, screens: Sequence[ScreenDraft], budget: int
) -> dict[ScreenDraft, tuple[Path, int]]:
    pictures = {}
    for draft in screens:
        seen = (draft.screen.pictured or draft.screen.usual).seen
        path = haystack.screenshot(seen.trajectory, seen.state)
        with suppress(OSError):  # a damaged screenshot is for `check` to report
            if path and (tokens := _picture_tokens(path)) <= budget:
                pictures[draft] = path, tokens
                budget -= tokens
    return pictures


def _picture_tokens(path: Path) -> int:
    return image_tokens(*image_size(path)) + text_tokens(path.as_uri())


def _items(
    haystack: Haystack,
    question: Question,
    screens: Sequence[ScreenDraft],
    others: Sequence[WholeDraft],
    pictures: dict[ScreenDraft, tuple[Path, int]],
    chosen: Collection[Piece],
) -> list[Item]:
    ranked = []
    drafts: list[ScreenDraft | WholeDraft] = [*screens, *others]
    for draft in drafts:
        if item := draft.item(chosen):
            if isinstance(draft, ScreenDraft) and draft in pictures:
                item = replace(item, screenshot=pictures[draft][0])
            ranked.append((draft.rank, item))
    items = [item for _, item in sorted(ranked, key=lambda pair: -pair[0])]
    showings = [each.candidate.showing for draft in screens for each in draft.shown(chosen)]
    note = absence_note(haystack, question.labels, items, showings)
    return [*items[:1], note, *items[1:]] if note else items
