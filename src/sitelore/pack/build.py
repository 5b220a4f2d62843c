"""From ranked candidates to the items of a pack."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from sitelore.atlas.history import Showing
from sitelore.evidence import Item
from sitelore.models.images import image_size
from sitelore.models.text import image_tokens, terms, text_tokens
from sitelore.pack.choose import Piece, choose, least_worth
from sitelore.pack.markdown import inert
from sitelore.pack.screens import ScreenDraft
from sitelore.pack.stories import WholeDraft, path_draft, story_draft
from sitelore.search.paths import Hop
from sitelore.search.question import Cue, Question
from sitelore.search.select import RankedScreen, Ranking
from sitelore.store.backend import Haystack

_MAX_LABELS = 5
_CITED = 3

_OFFERED_CHARS_PER_TOKEN = 3.5  # more than will fit
_LARGE_BUDGET = 8000  # past it chances are so even that size decides, so twice as much is offered
_WHOLE_SECTIONS = 2  # the likeliest, which are worth having with nothing cut
_IMAGE_SHARE = 0.5
_PATH_WORTH = 0.3


def build_items(
    haystack: Haystack,
    question: Question,
    ranking: Ranking,
    paths: Sequence[tuple[RankedScreen, list[Hop]]],
    budget: int,
    screenshots: int,
) -> list[Item]:
    screens, least = _screen_drafts(ranking, question, budget)
    others = [story_draft(story) for story in ranking.stories if story.chance >= least]
    others += [path_draft(path, _PATH_WORTH * goal.chance) for goal, path in paths]
    drafts: list[ScreenDraft | WholeDraft] = [*screens, *others]
    pieces = [piece for draft in drafts for piece in draft.pieces]
    pictures = _pictures(haystack, screens[:screenshots], int(budget * _IMAGE_SHARE))
    chosen = choose(pieces, budget - sum(tokens for _, tokens in pictures.values()))
    while True:  # the pieces' costs are close estimates; the finished pack is what counts
        items = _items(haystack, question, screens, others, pictures, set(chosen))
        excess = pack_tokens(items) - budget
        if excess <= 0 or not chosen:
            return items
        while excess > 0 and chosen:
            excess -= chosen.pop().further_tokens


def pack_tokens(items: Sequence[Item]) -> int:
    """What the items cost as Markdown, which is never less than what they cost as context."""
    images = (image_tokens(*image_size(item.screenshot)) for item in items if item.screenshot)
    return text_tokens("\n\n".join(map(str, items))) + sum(images)


def _screen_drafts(
    ranking: Ranking, question: Question, budget: int
) -> tuple[list[ScreenDraft], float]:
    """With the least chance that is worth an offer."""
    drafts = [ScreenDraft(screen, ranking.matcher, budget) for screen in ranking.screens]
    offers = [(draft, ranked) for draft in drafts for ranked in draft.screen.passages]
    offers.sort(key=lambda offer: -offer[1].chance)
    for draft in drafts:
        if draft.screen.is_pictured:  # the page in the question's image is always shown
            usual = (p for p in draft.screen.passages if p.passage.is_usual)
            if best := max(usual, key=lambda ranked: ranked.chance, default=None):
                draft.offer(best, is_wanted_whole=True).worth += 1
    room = _OFFERED_CHARS_PER_TOKEN * max(budget, 2000, 2 * budget - _LARGE_BUDGET)
    whole = len(offers) if Cue.WHOLE_LIST in question.cues else _WHOLE_SECTIONS
    chrome: set[tuple[object, int]] = set()
    for rank, (draft, ranked) in enumerate(offers):
        if room < 0 or ranked.chance < least_worth(budget):
            return drafts, max(ranked.chance, least_worth(budget))
        key = draft.screen.lead.screen.app, ranked.passage.unit.key
        if key not in chrome:  # which stands once, under the screen where it matters most
            chrome.update([key] * (ranked.is_chrome or not ranked.passage.unit.anchor))
            room -= sum(map(len, draft.offer(ranked, is_wanted_whole=rank < whole).lines))
    return drafts, least_worth(budget)


def _pictures(
    haystack: Haystack, screens: Sequence[ScreenDraft], budget: int
) -> dict[ScreenDraft, tuple[Path, int]]:
    pictures = {}
    for draft in screens:
        seen = (draft.screen.lead.pictured or draft.screen.lead.history.usual).seen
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
    showings = [each.showing for draft in screens for each in draft.shown(chosen)]
    note = _absence_note(haystack, question.labels, items, showings)
    return [*items[:1], note, *items[1:]] if note else items


def _absence_note(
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
    return Item(
        kind="absence",
        text="## Not seen\n"
        + inert(
            f"The wording {quoted} is on none of the screens shown here ({where}). "
            "What it names may go by other words, or be on another screen."
        ),
        citations=citations,
        why="the question quotes it, and no screen that this pack shows has those words in a row",
    )


def _missing(labels: Sequence[str], texts: Sequence[str]) -> list[str]:
    if not labels:
        return []
    seen = " \n ".join(" ".join(terms(text)) for text in texts)
    return [label for label in labels if f" {' '.join(terms(label))} " not in f" {seen} "]
