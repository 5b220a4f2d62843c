"""A screen's item: the pieces that it offers, in brief, whole or as differences, and its text."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from itertools import chain, groupby

from msgspec import Struct

from sitelore.atlas.facts import section_of
from sitelore.atlas.history import Showing
from sitelore.atlas.variants import original_of
from sitelore.evidence import Citation, Item
from sitelore.models.text import text_tokens
from sitelore.pack.choose import Piece
from sitelore.pack.markdown import cite, count, day, item_text, why
from sitelore.pack.trim import brief, differences, excerpt, whole
from sitelore.page.actions import clip
from sitelore.page.lines import Kind, Line
from sitelore.page.text import text_of, title_of
from sitelore.search.matching import Matcher
from sitelore.search.select import RankedPassage, RankedScreen

_REST = 0.04  # the worth of what a brief form leaves out, as a part of the section's
_REST_OF_A_LIST = 0.5  # the same, when the question is about absence, order or count
_SMALL_VARIANT = 500  # characters
_NEAR = 4  # an open menu cuts a section in two, and its rest follows within so many
_LIKELY = 0.06
_PLACED = 0.04
_AROUND = 3  # lines
_AROUND_CHARS = 160
_SECTION_FRAME = 4  # tokens
_VARIANT_FRAME = 32
_GAPS_ALLOWANCE = 20
_NAMED_IN_A_GAP = 3
_OPENING_CHARS = 30
_TITLE_CHARS = 60
_PATH_CHARS = 44


class Shown(Struct, frozen=True):
    ranked: RankedPassage
    lines: Sequence[str]
    is_whole: bool
    baseline: RankedPassage | None  # the section that these lines are the differences from

    @property
    def showing(self) -> Showing:
        return self.ranked.passage.showing


class ScreenDraft:
    def __init__(self, screen: RankedScreen, matcher: Matcher, budget: int) -> None:
        self.screen = screen
        self.rank = screen.chance + screen.is_pictured
        self._matcher = matcher
        self._budget = budget
        self._usual = screen.lead.history.usual
        self._briefs: dict[RankedPassage, Piece] = {}
        self._wholes: dict[RankedPassage, Piece] = {}
        self._baselines: dict[RankedPassage, RankedPassage] = {}  # of those told as differences
        self._originals = {
            each: each.passage.section
            for each in screen.passages
            if each.passage.showing is self._usual
        }
        self._variants: Counter[RankedPassage] = Counter()  # offered so far, by original
        self._frame: Piece | None = None

    @property
    def pieces(self) -> Iterator[Piece]:
        yield from (*self._briefs.values(), *self._wholes.values())

    def offer(self, ranked: RankedPassage, is_wanted_whole: bool = False) -> Piece:
        """Call with the likeliest sections first."""
        if ranked in self._briefs:
            return self._briefs[ranked]
        passage = ranked.passage
        lines: Sequence[Line] = passage.section.lines
        worth, needs = ranked.chance, self._heading()
        if original := self._original(ranked):
            near = passage.showing.view.parts[passage.position : passage.position + _NEAR]
            page = (p.passage.section for p in self.screen.passages if p.passage.unit.key in near)
            own = differences(original.passage.section, passage.section, page)
            # A variant with no lines of its own differs in their order, which only the whole shows.
            if own and not self._stands_alone(ranked, original):
                self._baselines[ranked] = original
                lines = own
                needs = self.offer(original, is_wanted_whole)
            self._variants[original] += 1
        else:
            self._originals[ranked] = passage.section
        frame = _SECTION_FRAME if passage.showing is self._usual else _VARIANT_FRAME
        if passage.showing is not self._usual and ranked not in self._baselines:
            frame += text_tokens("\n".join(chain(*_surroundings(ranked))))
        piece = Piece(brief(lines, self._matcher), worth, needs, frame=frame)
        if piece.tokens > (room := self._budget // 2):
            piece = Piece(excerpt(lines, self._matcher, 2 * room), worth, needs, frame=frame)
        self._briefs[ranked] = piece
        if (texts := whole(lines)) != piece.lines:
            is_the_point = is_wanted_whole and self._cuts_what_is_asked(lines, piece)
            rest = worth * (_REST_OF_A_LIST if is_the_point else _REST)
            self._wholes[ranked] = Piece(texts, rest, replaces=piece, frame=frame)
        return piece

    def shown(self, chosen: Collection[Piece]) -> list[Shown]:
        shown = []
        for ranked, piece in self._briefs.items():
            if piece in chosen and piece.lines:
                fuller = self._wholes.get(ranked, piece)
                lines = (fuller if fuller in chosen else piece).lines
                shown.append(Shown(ranked, lines, fuller in chosen, self._baselines.get(ranked)))
        return shown

    def item(self, chosen: Collection[Piece]) -> Item | None:
        shown = self.shown(chosen)
        return screen_item(self.screen, shown) if shown else None

    def _heading(self) -> Piece:
        if self._frame is None:
            text = _text(self.screen, cite(self._usual.seen), "part of the page", [])
            self._frame = Piece([], 0, frame=text_tokens(text) + _GAPS_ALLOWANCE)
        return self._frame

    def _cuts_what_is_asked(self, lines: Sequence[Line], piece: Piece) -> bool:
        """A form's list of countries is no part of a question on its prices."""
        kept = set(piece.lines)
        cut = (line for line in lines if text_of(line) not in kept)
        return any(not line.label or self._matcher.terms_in(line.label) for line in cut)

    def _original(self, ranked: RankedPassage) -> RankedPassage | None:
        showing = ranked.passage.showing
        if showing is self._usual:
            return None
        others = {k: v for k, v in self._originals.items() if k.passage.showing is not showing}
        return original_of(ranked.passage.section, others)

    def _stands_alone(self, variant: RankedPassage, original: RankedPassage) -> bool:
        """A likely variant is whole if it beats its original, is small, or is another page's."""
        passage = variant.passage
        if passage.is_superseded:
            return False
        if passage.page is not original.passage.page and variant.chance > _LIKELY:
            return True
        is_cheap = len(passage.unit.text) < _SMALL_VARIANT and variant.chance > _LIKELY
        return not self._variants[original] and (original not in self._briefs or is_cheap)


def screen_item(screen: RankedScreen, shown: list[Shown]) -> Item:
    usual = screen.lead.history.usual
    showings = sorted((each.showing for each in shown), key=lambda showing: showing is not usual)
    citations = list(dict.fromkeys(cite(showing.seen) for showing in showings))

    def group(each: Shown) -> tuple[bool, bool, int, bool]:
        state = citations.index(cite(each.showing.seen))
        return (
            each.ranked.passage.is_superseded,
            each.showing is not usual,
            state,
            not each.baseline,
        )

    body: list[str] = []
    in_order = sorted(shown, key=lambda each: (group(each), each.ranked.passage.position))
    for _, members in groupby(in_order, group):
        sections = list(members)
        if sections[0].showing is usual:
            body += _usual_view(screen, sections)
        else:
            body += [*[""] * bool(body), _caption(screen, sections), *_in_order(sections)]
    best = max((each.ranked for each in shown), key=lambda ranked: ranked.chance)
    words = best.scores.table.matches.terms([each.ranked.row for each in shown])
    return Item(
        kind="screen",
        text=_text(screen, citations[0], _extent(screen, shown), body),
        citations=tuple(citations),
        why=why(screen.chance, best.reasons(), words),
    )


def _text(screen: RankedScreen, citation: Citation, extent: str, body: list[str]) -> str:
    page = screen.lead
    history, site = page.history, page.screen.site
    changed = f"changed {day(history.changed_at)}, " if history.changed_at else ""
    if history.dissent:
        changed += f"may have changed ({cite(history.dissent)} differs), "
    records = f"; one of {len(page.screen.places)} such pages" * (len(page.screen.places) > 2)
    hosts = ", ".join(screen.also_on)
    title = clip(history.usual.view.title, 2 * _TITLE_CHARS) or "untitled"
    return item_text(
        f"Screen: {title} ({site}{_short_path(page.place.address)})",
        f"at {citation}, {count(history.visits.runs, 'run')}, {changed}"
        f"last seen {day(history.visits.last)}; {extent}{records}{hosts and f'; also on {hosts}'}",
        body,
    )


def _extent(screen: RankedScreen, shown: list[Shown]) -> str:
    usual = [each for each in shown if each.showing is screen.lead.history.usual]
    if not usual:
        return "only variants are shown"
    if usual[0].showing.view.is_partial or not all(each.is_whole for each in usual):
        return "part of the page"
    left_out = set(usual[0].showing.view.parts) - {each.ranked.passage.unit.key for each in usual}
    if not left_out:
        return "complete page"
    if left_out <= _frame(screen):
        return "complete but for the site's frame"
    return "part of the page, in complete sections"


def _frame(screen: RankedScreen) -> set[int]:
    """Only what landmarks set apart: a form that three screens share is still part of each."""
    view = screen.lead.history.usual.view
    return {view.parts[position] for position in view.frame}


def _usual_view(screen: RankedScreen, sections: list[Shown]) -> Iterator[str]:
    """Names what it leaves out of the content, so that a gap is not taken for an absence."""
    shown = {each.ranked.passage.unit.key: each for each in sections}
    known = {each.passage.unit.key: each for each in screen.passages}
    unmissed = _frame(screen) - shown.keys()
    keys = [key for key in sections[0].showing.view.parts if key not in unmissed]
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


def _name(ranked: RankedPassage) -> str:
    lines = () if ranked.is_chrome else ranked.passage.section.lines
    titles = (title_of(line) for line in lines if line.kind in (Kind.HEADING, Kind.OPEN))
    return clip(next(titles, "").strip("#: "), _OPENING_CHARS)


def _in_order(sections: list[Shown]) -> Iterator[str]:
    positions = {each.ranked.passage.position for each in sections}
    for index, each in enumerate(sections):
        position = each.ranked.passage.position
        before, after = ([], []) if each.baseline else _surroundings(each.ranked)
        if index:
            yield "" if position - 1 in positions else "[…]"
        yield from before * (position - 1 not in positions)
        yield from _lines(each)
        yield from after * (position + 1 not in positions)


def _surroundings(ranked: RankedPassage) -> tuple[list[str], list[str]]:
    """A few lines on each side of a likely variant, which say where on the page it is."""
    if ranked.chance < _PLACED:
        return [], []
    own = (unit if unit and unit.anchor else None for unit in ranked.passage.beside)  # no frame
    before, after = (section_of(unit).lines if unit else () for unit in own)
    return _clipped(before[-_AROUND:]), _clipped(after[:_AROUND])


def _clipped(lines: Sequence[Line]) -> list[str]:
    return [clip(text, _AROUND_CHARS) for text in whole(lines)]


def _lines(shown: Shown) -> Sequence[str]:
    is_chrome = shown.ranked.is_chrome
    return ["(on several screens of the site)", *shown.lines] if is_chrome else shown.lines


def _caption(screen: RankedScreen, sections: list[Shown]) -> str:
    first = sections[0].ranked.passage
    showing, title = first.showing, first.showing.view.title
    what = f"superseded, last seen {day(showing.seen.last)}" if first.is_superseded else "variant"
    what = "partial snapshot" if showing.view.is_partial else what
    is_renamed = title != screen.lead.history.usual.view.title
    named = f' "{clip(title, _TITLE_CHARS)}"' if is_renamed else ""
    host = f" on {showing.seen.site}" if showing.seen.site != screen.lead.screen.site else ""
    cause = f", after {showing.cause}" if showing.cause else ""
    baselines = {str(cite(s.baseline.passage.showing.seen)) for s in sections if s.baseline}
    relation = f"differs from {' and '.join(sorted(baselines))} in" if baselines else "has"
    return f"-- {what}{named}{host} at {cite(showing.seen)}{cause}, {relation}:"


def _short_path(path: str) -> str:
    """A long path by its end, which is the part that tells screens apart."""
    while len(path) > _PATH_CHARS and "/" in path[3:]:
        path = "/…" + path[path.index("/", 3) :]
    return path if len(path) < 70 else f"{path[:60]}…"
