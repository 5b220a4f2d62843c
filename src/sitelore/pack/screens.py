"""A screen's item: the pieces that it offers, in brief, whole or as differences, and its text."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

from sitelore.atlas.screens import control_shape
from sitelore.evidence import Citation, Item
from sitelore.models.text import text_tokens
from sitelore.pack.choose import Piece
from sitelore.pack.markdown import cite, count, day, explain, item_text
from sitelore.pack.trim import brief, differences, excerpt
from sitelore.page.actions import clip
from sitelore.page.address import without_numbers
from sitelore.page.lines import Kind, Line
from sitelore.page.text import text_of, title_of
from sitelore.search import weights
from sitelore.search.candidates import ScreenCandidate, SectionCandidate
from sitelore.search.matching import Matcher

_GAPS_ALLOWANCE = 20  # tokens
_NAMED_IN_A_GAP = 3
_OPENING_CHARS = 30
_PATH_CHARS = 44

_REST = 0.08  # the worth of what a brief form leaves out, as a part of the section's
_REST_OF_A_LIST = 0.5  # the same, when the question is about absence, order or count
_REPEATED_SHAPE = 0.15
_FURTHER_VARIANT = 0.5
_SMALL_VARIANT = 500  # characters
_NEAR = 4  # an open menu cuts a section in two, and its rest follows within so many
_LIKELY = 0.05
_SECTION_FRAME = 4  # tokens
_VARIANT_FRAME = 32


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
    if screen.usual.view.is_partial or not all(each.is_whole for each in usual):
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
        else next((clip(title_of(t).strip("#: "), _OPENING_CHARS) for t in titles), "")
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
    what = "partial snapshot" if showing.view.is_partial else what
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


class ScreenDraft:
    def __init__(
        self, screen: ScreenCandidate, matcher: Matcher, budget: int, is_pictured: bool
    ) -> None:
        self.screen = screen
        self.rank = screen.chance + is_pictured
        self._matcher = matcher
        self._budget = budget
        self._briefs: dict[SectionCandidate, Piece] = {}
        self._wholes: dict[SectionCandidate, Piece] = {}
        self._partial: set[SectionCandidate] = set()  # told as differences only
        self._variants: Counter[SectionCandidate] = Counter()  # offered so far, by original
        self._shapes: Counter[str] = Counter()
        self._frame = Piece([], 0, frame=frame_tokens(screen))

    @property
    def pieces(self) -> Iterator[Piece]:
        yield from (*self._briefs.values(), *self._wholes.values())

    def offer(self, candidate: SectionCandidate, needs_whole_lists: bool = False) -> Piece:
        """Call with the likeliest sections first."""
        if candidate in self._briefs:
            return self._briefs[candidate]
        lines: Sequence[Line] = candidate.section.lines
        worth, needs = candidate.chance, self._frame
        if original := candidate.varies:
            near = candidate.showing.view.parts[candidate.position : candidate.position + _NEAR]
            page = (c.section for c in self.screen.sections if c.unit.key in near)
            own = differences(original.section, candidate.section, page)
            # A variant with no lines of its own differs in their order, which only the whole shows.
            if own and not self._stands_alone(candidate, original):
                self._partial.add(candidate)
                lines = own
                worth *= self._freshness(candidate, original, lines)
                needs = self.offer(original, needs_whole_lists)
            self._variants[original] += 1
        frame = _SECTION_FRAME if candidate.showing is self.screen.usual else _VARIANT_FRAME
        piece = Piece(brief(lines, self._matcher), worth, needs, frame=frame)
        if piece.tokens > (room := self._budget // 2):
            piece = Piece(excerpt(lines, self._matcher, 2 * room), worth, needs, frame=frame)
        self._briefs[candidate] = piece
        whole = [text_of(line) for line in lines]
        if whole != piece.lines:
            rest = worth * (_REST_OF_A_LIST if needs_whole_lists else _REST)
            self._wholes[candidate] = Piece(whole, rest, replaces=piece, frame=frame)
        return piece

    def shown(self, chosen: Collection[Piece]) -> list[Shown]:
        shown = []
        for candidate, piece in self._briefs.items():
            if piece in chosen and piece.lines:
                whole = self._wholes.get(candidate, piece)
                lines = (whole if whole in chosen else piece).lines
                baseline = candidate.varies if candidate in self._partial else None
                shown.append(Shown(candidate, lines, whole in chosen, baseline))
        return shown

    def item(self, chosen: Collection[Piece]) -> Item | None:
        shown = self.shown(chosen)
        return screen_item(self.screen, shown) if shown else None

    def _stands_alone(self, variant: SectionCandidate, original: SectionCandidate) -> bool:
        """A section's likeliest variant stands whole if it is small, or likelier than that."""
        is_cheap = len(variant.unit.text) < _SMALL_VARIANT and variant.chance > _LIKELY
        is_the_point = original not in self._briefs or is_cheap
        return not self._variants[original] and is_the_point and not variant.is_superseded

    def _freshness(
        self, variant: SectionCandidate, original: SectionCandidate, lines: Sequence[Line]
    ) -> float:
        """Of many variants that differ only in their values, the first says most."""
        shapes = [control_shape(line) or without_numbers(text_of(line)[:100]) for line in lines]
        fresh = sum(_REPEATED_SHAPE ** self._shapes[shape] for shape in shapes)
        self._shapes.update(shapes)
        is_asked_for = not variant.match.terms <= original.match.terms
        repeats = 0 if is_asked_for else self._variants[original]
        return fresh / max(len(shapes), 1) * _FURTHER_VARIANT**repeats
