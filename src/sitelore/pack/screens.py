"""The pieces that a screen offers: each section in brief and whole, variants as differences."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence

from sitelore.atlas.screens import control_shape
from sitelore.evidence import Item
from sitelore.pack.choose import Piece
from sitelore.pack.differences import differences
from sitelore.pack.screen_text import Shown, frame_tokens, screen_item
from sitelore.pack.trim import brief, excerpt
from sitelore.page.address import without_numbers
from sitelore.page.lines import Line
from sitelore.search.candidates import ScreenCandidate, SectionCandidate
from sitelore.search.matching import Matcher

_REST = 0.08  # the worth of what a brief form leaves out, as a part of the section's
_REST_OF_A_LIST = 0.5  # the same, when the question is about absence, order or count
_REPEATED_SHAPE = 0.15
_FURTHER_VARIANT = 0.5
_SMALL_VARIANT = 500  # characters
_NEAR = 4  # an open menu cuts a section in two, and its rest follows within so many
_LIKELY = 0.05
_SECTION_FRAME = 4  # tokens
_VARIANT_FRAME = 32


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
        whole = [line.text for line in lines]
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
        shapes = [control_shape(line) or without_numbers(line.text[:100]) for line in lines]
        fresh = sum(_REPEATED_SHAPE ** self._shapes[shape] for shape in shapes)
        self._shapes.update(shapes)
        is_asked_for = not variant.match.terms <= original.match.terms
        repeats = 0 if is_asked_for else self._variants[original]
        return fresh / max(len(shapes), 1) * _FURTHER_VARIANT**repeats
