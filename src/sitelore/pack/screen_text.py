"""Writes a screen's item: its usual view in page order, then its variants."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

from sitelore.evidence import Citation, Item
from sitelore.models.tokens import text_tokens
from sitelore.pack.markdown import cite, count, day, explain, item_text
from sitelore.page.actions import clip
from sitelore.page.lines import Kind
from sitelore.search import weights
from sitelore.search.candidates import ScreenCandidate, SectionCandidate

_GAPS_ALLOWANCE = 20  # tokens
_NAMED_IN_A_GAP = 3
_OPENING_CHARS = 30
_PATH_CHARS = 44


@dataclass(frozen=True)
class Shown:
    candidate: SectionCandidate
    lines: Sequence[str]
    is_whole: bool
    baseline: SectionCandidate | None  # the section that these lines are the differences from


def frame_tokens(screen: ScreenCandidate) -> int:
    return (
        text_tokens(_text(screen, cite(screen.usual.seen), "part of the page", []))
        + _GAPS_ALLOWANCE
    )


def screen_item(screen: ScreenCandidate, shown: list[Shown]) -> Item:
    showings = sorted((s.candidate.showing for s in shown), key=lambda s: s is not screen.usual)
    citations = list(dict.fromkeys(cite(showing.seen) for showing in showings))

    def group(each: Shown) -> tuple[bool, bool, int, bool]:
        showing = each.candidate.showing
        state = citations.index(cite(showing.seen))
        return each.candidate.is_superseded, showing is not screen.usual, state, not each.baseline

    body: list[str] = []
    for _, members in groupby(sorted(shown, key=lambda s: (group(s), s.candidate.position)), group):
        sections = list(members)
        if sections[0].candidate.showing is screen.usual:
            body += _usual_view(screen, sections)
        else:
            body += [*[""] * bool(body), _caption(screen, sections), *_in_order(sections)]
    best = max((each.candidate for each in shown), key=lambda candidate: candidate.chance)
    words = ", ".join(sorted({term for each in shown for term in each.candidate.match.terms}))
    return Item(
        kind="screen",
        text=_text(screen, citations[0], _extent(screen, shown), body),
        citations=tuple(citations),
        why=f"screen: {explain(screen, weights.SCREEN)}; "
        f"best section: {explain(best, weights.SECTION)}; words: {words or 'none'}",
    )


def _text(screen: ScreenCandidate, citation: Citation, extent: str, body: list[str]) -> str:
    address = screen.site + _short_path(screen.place.path)
    changed = f"changed {day(screen.changed_at)}, " if screen.changed_at else ""
    return item_text(
        f"Screen: {screen.usual.view.title or 'untitled'} ({address})",
        f"at {citation}, {count(screen.visits.runs, 'run')}, {changed}"
        f"last seen {day(screen.visits.last)}; {extent}",
        body,
    )


def _extent(screen: ScreenCandidate, shown: list[Shown]) -> str:
    usual = [each for each in shown if each.candidate.showing is screen.usual]
    if not usual:
        return "only variants are shown"
    if not all(each.is_whole for each in usual):
        return "part of the page"
    left_out = set(screen.usual.view.parts) - {each.candidate.unit.key for each in usual}
    if not left_out:
        return "complete page"
    if left_out <= _furniture(screen):
        return "complete but for the site's frame"
    return "part of the page, in complete sections"


def _furniture(screen: ScreenCandidate) -> set[int]:
    view = screen.usual.view
    return {view.parts[position] for position in view.frame}


def _usual_view(screen: ScreenCandidate, sections: list[Shown]) -> Iterator[str]:
    """Names what it leaves out of the content, so that a gap is not taken for an absence."""
    shown = {each.candidate.unit.key: each for each in sections}
    known = {candidate.unit.key: candidate for candidate in screen.sections}
    unmissed = _furniture(screen) - shown.keys()
    keys = [key for key in screen.usual.view.parts if key not in unmissed]
    written: set[int] = set()
    for is_shown, stretch in groupby(keys, shown.__contains__):
        if is_shown:
            for index, key in enumerate(stretch):
                yield from [""] * bool(index)
                opening = clip(shown[key].lines[0], _OPENING_CHARS)
                yield from [f"[… again: {opening}]"] if key in written else _lines(shown[key])
                written.add(key)
            continue
        gap = list(stretch)
        names = [name for key in gap if key in known and (name := _name(known[key]))]
        named = f": {'; '.join(names[:_NAMED_IN_A_GAP])}" if names else ""
        yield f"[… {count(len(gap), 'section')} not shown{named}]"


def _name(candidate: SectionCandidate) -> str:
    titles = (line for line in candidate.section.lines if line.kind in (Kind.HEADING, Kind.OPEN))
    return (
        ""
        if candidate.is_chrome
        else next((clip(t.text.strip("#: "), _OPENING_CHARS) for t in titles), "")
    )


def _in_order(sections: list[Shown]) -> Iterator[str]:
    for index, each in enumerate(sections):
        if index:
            is_next = each.candidate.position == sections[index - 1].candidate.position + 1
            yield "" if is_next else "[…]"
        yield from _lines(each)


def _lines(shown: Shown) -> Sequence[str]:
    is_chrome = shown.candidate.is_chrome
    return ["(on several screens of the site)", *shown.lines] if is_chrome else shown.lines


def _caption(screen: ScreenCandidate, sections: list[Shown]) -> str:
    first = sections[0].candidate
    showing = first.showing
    what = f"superseded, last seen {day(showing.seen.last)}" if first.is_superseded else "variant"
    title = showing.view.title
    named = f' "{title}"' if title != screen.usual.view.title else ""
    cause = f", after {showing.cause}" if showing.cause else ""
    baselines = {str(cite(s.baseline.showing.seen)) for s in sections if s.baseline}
    relation = f"differs from {' and '.join(sorted(baselines))} in" if baselines else "has"
    return f"-- {what}{named} at {cite(showing.seen)}{cause}, {relation}:"


def _short_path(path: str) -> str:
    """A long path by its end, which is the part that tells screens apart."""
    while len(path) > _PATH_CHARS and "/" in path[3:]:
        path = "/…" + path[path.index("/", 3) :]
    return path if len(path) < 70 else f"{path[:60]}…"
