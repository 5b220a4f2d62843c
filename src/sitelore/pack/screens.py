"""A screen as an item: its usual view in page order, then its variants."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from itertools import groupby

from sitelore.atlas.screens import control_shape
from sitelore.evidence import Item
from sitelore.models.tokens import text_tokens
from sitelore.pack.choose import Piece
from sitelore.pack.markdown import cite, count, day, explain, item_text
from sitelore.pack.trim import brief, excerpt
from sitelore.page.actions import clip
from sitelore.page.address import without_numbers
from sitelore.page.diff import compare
from sitelore.page.lines import Kind, Line
from sitelore.search import weights
from sitelore.search.candidates import ScreenCandidate, SectionCandidate, Showing
from sitelore.search.matching import Matcher

_REST = 0.08  # the worth of what a brief form leaves out, as a part of the section's
_REST_OF_A_LIST = 0.5  # the same, when the question is about absence, order or count
_REPEATED_SHAPE = 0.15
_SMALL_VARIANT = 500  # characters
_VARIANT_FRAME = 24
_GONE_LINES = 3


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
        self._partial: set[SectionCandidate] = set()  # shown as differences only
        self._varied: set[SectionCandidate] = set()
        self._shapes: Counter[str] = Counter()
        self._frame = Piece([], 0, frame=text_tokens(self._text([], "10 complete sections of 10")))

    @property
    def pieces(self) -> Iterator[Piece]:
        yield from (*self._briefs.values(), *self._wholes.values())

    def offer(self, candidate: SectionCandidate, needs_whole_lists: bool = False) -> Piece:
        if candidate in self._briefs:
            return self._briefs[candidate]
        original = candidate.varies
        lines: Sequence[Line] = candidate.section.lines
        if original and self._stands_alone(candidate, original):
            original = None
        elif original:
            self._partial.add(candidate)
            lines = _differences(original, candidate)
        needs = self.offer(original, needs_whole_lists) if original else self._frame
        frame = 3 if candidate.showing is self.screen.usual else _VARIANT_FRAME
        worth = candidate.chance * self._freshness(lines) if original else candidate.chance
        piece = Piece(brief(lines, self._matcher), worth, needs, frame=frame)
        if piece.tokens > (room := self._budget // 2):
            piece = Piece(excerpt(lines, self._matcher, 2 * room), worth, needs, frame=frame)
        self._briefs[candidate] = piece
        whole = [line.text for line in lines]
        if whole != piece.lines:
            rest = worth * (_REST_OF_A_LIST if needs_whole_lists else _REST)
            self._wholes[candidate] = Piece(whole, rest, replaces=piece, frame=frame)
        return piece

    def shown(self, chosen: Collection[Piece]) -> list[SectionCandidate]:
        """In reading order: the usual view, then each other one, with the outdated last."""
        sections = [c for c, piece in self._briefs.items() if piece in chosen and piece.lines]
        showings = list(dict.fromkeys([self.screen.usual, *(c.showing for c in sections)]))
        states = [cite(showing.seen) for showing in showings]
        return sorted(
            sections,
            key=lambda c: (c.is_superseded, states.index(cite(c.showing.seen)), c.position),
        )

    def item(self, chosen: Collection[Piece]) -> Item | None:
        shown = self.shown(chosen)
        if not shown:
            return None
        body: list[str] = []
        usual = self.screen.usual
        for _, group in groupby(shown, key=lambda c: (cite(c.showing.seen), c.is_superseded)):
            sections = list(group)
            if sections[0].showing is not usual:
                body += ["", self._variant_caption(sections)]
            body += self._in_page_order(sections, chosen)
        citations = dict.fromkeys(cite(s.seen) for s in (usual, *(c.showing for c in shown)))
        best = max(shown, key=lambda candidate: candidate.chance)
        words = ", ".join(sorted(frozenset().union(*(c.match.terms for c in shown))))
        return Item(
            kind="screen",
            text=self._text(body[1:] if not body[0] else body, self._extent(shown, chosen)),
            citations=tuple(citations),
            why=f"screen: {explain(self.screen, weights.SCREEN)}; "
            f"best section: {explain(best, weights.SECTION)}; words: {words or 'none'}",
        )

    def _stands_alone(self, variant: SectionCandidate, original: SectionCandidate) -> bool:
        """A section's likeliest variant stands whole if it is small, or likelier than that."""
        is_first = original not in self._varied
        self._varied.add(original)
        is_the_point = original not in self._briefs or len(variant.unit.text) < _SMALL_VARIANT
        return is_first and is_the_point and not variant.is_superseded

    def _freshness(self, lines: Sequence[Line]) -> float:
        """Of many variants that differ only in their numbers or ticks, the first says most."""
        shapes = [control_shape(line) or without_numbers(line.text) for line in lines]
        fresh = sum(_REPEATED_SHAPE ** self._shapes[shape] for shape in shapes)
        self._shapes.update(shapes)
        return fresh / max(len(shapes), 1)

    def _text(self, body: list[str], extent: str) -> str:
        screen = self.screen
        address = screen.site + _short_path(screen.place.path)
        changed = f"changed {day(screen.changed_at)}, " if screen.changed_at else ""
        return item_text(
            f"Screen: {screen.usual.view.title or 'untitled'} ({address})",
            f"{cite(screen.usual.seen)}, {count(screen.runs, 'run')}, {changed}"
            f"last seen {day(screen.last_seen)}; {extent}",
            body,
        )

    def _extent(self, shown: list[SectionCandidate], chosen: Collection[Piece]) -> str:
        usual = [c for c in shown if c.showing is self.screen.usual]
        total = len(set(self.screen.usual.view.parts))
        if not usual:
            return "variants only"
        if any(c in self._wholes and self._wholes[c] not in chosen for c in usual):
            return f"{count(len(usual), 'section')} of {total}"
        if len(usual) == total:
            return "complete page"
        return f"{count(len(usual), 'complete section')} of {total}"

    def _in_page_order(
        self, sections: list[SectionCandidate], chosen: Collection[Piece]
    ) -> Iterator[str]:
        for index, candidate in enumerate(sections):
            if index:
                yield "" if candidate.position == sections[index - 1].position + 1 else "…"
            if candidate.is_chrome:
                yield "(on several screens of the site)"
            whole = self._wholes.get(candidate)
            yield from (whole if whole and whole in chosen else self._briefs[candidate]).lines

    def _variant_caption(self, sections: list[SectionCandidate]) -> str:
        showing: Showing = sections[0].showing
        what = "only what differs" if self._partial.intersection(sections) else "shows"
        if sections[0].is_superseded:
            when = day(showing.seen.last)
            return f"-- superseded, last seen {when} at {cite(showing.seen)}, {what}:"
        title = showing.view.title
        named = f' "{title}"' if title != self.screen.usual.view.title else ""
        return f"-- variant{named} at {cite(showing.seen)}, {what}:"


def _differences(original: SectionCandidate, variant: SectionCandidate) -> Sequence[Line]:
    """The variant's own lines, each under the heading or table header that gives it sense."""
    difference = compare(original.section.lines, variant.section.lines)
    new = {line.text for line, _ in difference.now}
    lines: list[Line] = []
    context = None
    for line in variant.section.lines:
        if line.text in new:
            lines += [context, line] if context and not line.label else [line]
            context = None
        elif line.kind in (Kind.HEADING, Kind.HEADER):
            context = line
    gone = [line for line in difference.vanished if line.kind in (Kind.FIELD, Kind.CONTROLS)]
    absent = (f"(not there: {clip(line.label or line.text, 80)})" for line in gone[:_GONE_LINES])
    return [*lines, *(Line(Kind.TEXT, text) for text in absent)]


def _short_path(path: str) -> str:
    """A long path by its end, which is the part that tells screens apart."""
    while len(path) > 44 and "/" in path[3:]:
        path = "/…" + path[path.index("/", 3) :]
    return path if len(path) < 70 else f"{path[:60]}…"
