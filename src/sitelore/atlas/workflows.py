"""A run's goal with its steps, less failures and detours: to be read, and to be followed."""

import re
import zlib
from bisect import bisect
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import accumulate, chain, groupby, islice, pairwise
from urllib.parse import unquote

from msgspec.structs import replace

from sitelore.atlas.detours import last_refusal, straight_path
from sitelore.atlas.facts import Blank, Glimpse, Leg, Place, Stop, Visit, Workflow, to_unit
from sitelore.atlas.gists import gist
from sitelore.atlas.goals import Phrases, find_blanks, has_phrase, named_blank, typed_blank
from sitelore.atlas.moves import Move
from sitelore.atlas.screens import Sight, have_own_titles
from sitelore.atlas.skills import cut, skill
from sitelore.atlas.stories import step_lines
from sitelore.page.actions import MISSING_ELEMENT, UNREADABLE, Action, clip
from sitelore.page.address import title_parts
from sitelore.page.lines import Field, Kind, Line
from sitelore.page.read import Page
from sitelore.page.sections import Section, Zone
from sitelore.page.text import members, text_of
from sitelore.page.tree import (
    FIELDS,
    TEXT_FIELDS,
    TICK_FIELDS,
    Node,
    option_name,
    options_of,
    text_within,
    tidy,
)
from sitelore.store.records import Unit, key_of

_MARKS_PER_STEP = 5  # of what appeared, and again of what vanished
_MAX_MARK = 240
_MAX_NAME = 80
_FOCUS_WORDS = 8
_SHORT = 2
_OPTIONS = 40
_MAX_DETOURS = 20
_CONTROLS = FIELDS | {"link", "button", "tab", "menuitem", "option"}
_HASHES = 64
_CAPTIONS = ("label", "text")  # a click on one ticks its box
_DIGIT = re.compile(r"\d")
_FOCUSED = re.compile(
    r"[\t -]*+(?:\[\S+\] )?(?!RootWebArea)(?=.*(?:, focused|\[active\]))"
    r"""(\w+) ?(?:'([^'\n]*)'|"([^"\n]*)")?""",
)

_MAX_GOAL = 4000
_MAX_STEPS = 200  # actions, of which one move may have many


def _followed(
    goal: str, moves: Sequence[Move], path: Sequence[Move]
) -> tuple[list[Blank], list[Stop], list[Sight]]:
    """`path` is the part of the run's moves that is worth repeating."""
    steps = [(move, action) for move in path for action in move.actions if _can_follow(action)]
    sights = [*(move.before for move, _ in steps), path[-1].after]
    texts = [*(move.texts[0] for move, _ in steps), path[-1].texts[1]]
    addresses = (f"{sight.title} {sight.place.path}" for sight in sights)
    blanks = find_blanks(goal, [_as_meant(move, action) for move, action in steps], addresses)
    values = [goal[blank.start : blank.end] for blank in blanks]
    forms = _refused_forms(moves)
    places = [forms.get(sight.place, sight.place) for sight in sights[:-1]] + [sights[-1].place]
    marks = _telling_marks(places, sights, values)
    for index, (move, _) in enumerate(steps):
        if not move.has_effect and move.picks:  # only the focus can tell that it was done
            before, after = (_focus(text, values) for text in move.texts)
            marks[index] += (before,)
            marks[index + 1] += (after,)
    pages = {id(sight): (sight, text) for sight, text in zip(sights, texts, strict=True)}
    glimpses = {key: glimpse(sight, focus_marks(text)) for key, (sight, text) in pages.items()}
    stops = [
        Stop(place, sight.title, seen, glimpses[id(sight)])
        for place, sight, seen in zip(places, sights, marks, strict=True)
    ]
    for index, (move, action) in enumerate(steps):
        stop = stops[index] = _acted_on(stops[index], goal, blanks, move, action)
        for blank in stop.uses:
            blanks[blank] = replace(blanks[blank], options=_options(move, action))
    if steps:
        stops[0] = replace(stops[0], is_everywhere=_is_everywhere(steps[0][1], sights))
    for index, sight in enumerate(sights):
        entered = {stop.typed for stop in stops[index:]}  # so it is on this page by chance
        shows = (pair for pair in _in_address(sight, values) if pair[0] not in entered)
        stops[index] = replace(stops[index], shows=tuple(shows))
    return blanks, stops, sights


def _detours(
    goal: str, blanks: Sequence[Blank], moves: Sequence[Move], path: Sequence[Move]
) -> Iterator[Stop]:
    """To answer a question, an agent must often look at one page and come back for the next."""
    on_path = {id(move) for move in path}
    for move in moves:
        if id(move) not in on_path and move.action.name and move.has_effect and not move.complaints:
            before = move.before
            stop = Stop(before.place, before.title, (), glimpse(before, focus_marks(move.texts[0])))
            yield _acted_on(stop, goal, blanks, move, move.action)


def glimpse(sight: Sight, focus: Sequence[str]) -> Glimpse:
    nodes = [node for node in sight.page.elements.values() if node.role in _CONTROLS]
    hashes = _least(chain.from_iterable(map(_section_hashes, sight.page.sections)))
    least = {each % _HASHES: each // _HASHES % 255 + 1 for each in hashes}
    return Glimpse(
        marks=bytes(least.get(place, 0) for place in range(_HASHES)),
        controls=_hash(" ".join(sorted({uncounted(node.name) for node in nodes}))),
        filled=_bits(node.name for node in nodes if node.value and node.role in TEXT_FIELDS),
        query=_bits(re.findall(r"[?&](\w+)=", sight.url)),
        focus=_hash("".join(focus[-1:])),
    )


@lru_cache(maxsize=1024)
def _section_hashes(section: Section) -> list[int]:
    return _least(map(_hash, _section_marks(section)))


def _least(hashes: Iterable[int]) -> list[int]:
    """The least of those with each remainder."""
    return list({each % _HASHES: each for each in sorted(hashes, reverse=True)}.values())


def _hash(text: str) -> int:
    return zlib.crc32(text.encode(errors="replace"))


def _bits(members: Iterable[str]) -> int:
    return sum({1 << _hash(each) % 32 for each in members})


def _in_address(sight: Sight, values: Sequence[str]) -> Iterator[tuple[int, int]]:
    """A small number in a title is a count, unless it has a sign."""
    segments = unquote(sight.url.partition("//")[2].partition("?")[0]).split("/")[1:]
    parts = title_parts(sight.title)
    for blank, value in enumerate(values):
        yield from ((blank, place) for place, segment in enumerate(segments) if segment == value)
        name = value if len(value) > _SHORT else f"#{value}"
        if has_phrase(sight.title, name):
            within = (n - len(parts) for n, part in enumerate(parts) if has_phrase(part, name))
            yield blank, next(within, -len(parts))


def _options(move: Move, action: Action) -> tuple[str, ...]:
    """What the run could have picked or clicked instead."""
    nodes = [node for node in move.before.page.elements.values() if node.role == action.role]
    at = next((n for n, node in enumerate(nodes) if name_of(node) == action.name), None)
    if at is None or action.verb in ("fill", "type"):
        return ()
    if action.verb == "select":
        return tuple(clip(option_name(each), _MAX_NAME) for each in options_of(nodes[at]))[
            :_OPTIONS
        ]
    near = map(name_of, nodes[max(0, at - _OPTIONS // 2) : at + _OPTIONS // 2])
    frame = move.before.fingerprint.frame
    return tuple(name for name in dict.fromkeys(near) if name and name not in frame)


def marks_of(page: Page) -> dict[str, None]:
    """What a page shows, piece by piece and in order, without what is entered in its fields."""
    return dict.fromkeys(chain.from_iterable(map(_section_marks, page.sections)))


def focus_marks(page: str) -> list[str]:
    """For the element that has the focus: its role, with more and more of its name."""
    marked = (
        line for line in reversed(page.split("\n")) if ", focused" in line or "[active]" in line
    )
    found = next(filter(None, map(_FOCUSED.match, marked)), None)
    words = " ".join(found.groups("") if found else ()).casefold().split()[:_FOCUS_WORDS]
    return [" ".join(["focus:", *words[:length]]) for length in range(bool(words), len(words) + 1)]


def name_of(node: Node) -> str:
    """As an action gives it."""
    return clip(node.name or text_within(node), _MAX_NAME)


def uncounted(name: str) -> str:
    """Without a count, which comes and goes: Issues 7, 3 Closed."""
    return name.strip("0123456789 ()") or name


def is_ticked(nodes: Iterable[Node], name: str) -> bool | None:
    """The state of the checkbox or radio button with this name; None if there is none."""
    boxes = (node for node in nodes if node.role in TICK_FIELDS and name_of(node) == name)
    return next(("checked" in box.states for box in boxes), None) if name else None


def _refused_forms(moves: Sequence[Move]) -> dict[Place, Place]:
    """A form that is refused, or that saves itself, often comes back under another address."""
    refused = (move for move in moves if move.moves_its_form)
    return {move.after.place: move.before.place for move in refused}


def _focus(page: str, values: Sequence[str]) -> str:
    """The name up to the goal's value. What follows would describe this value alone."""
    marks = focus_marks(page)
    return next(filter(Phrases(*values).occur_in, marks), marks[-1])


def _as_meant(move: Move, action: Action) -> Action:
    is_pick = action is move.action and move.picks
    return Action(action.verb, "option", action.name) if is_pick else action


def _can_follow(action: Action) -> bool:
    return action.role != MISSING_ELEMENT and action.verb not in (UNREADABLE, "focus")


def _acted_on(stop: Stop, goal: str, blanks: Sequence[Blank], move: Move, action: Action) -> Stop:
    was = now = None
    if action.role in TICK_FIELDS or action.role in _CAPTIONS:
        pages = move.before.page, move.after.page
        was, now = (is_ticked(page.elements.values(), action.name) for page in pages)
    is_last = action is move.action
    return replace(
        stop,
        action=action,
        nth=_position(move, action),
        typed=typed_blank(goal, blanks, action),
        named=named_blank(goal, blanks, _as_meant(move, action)),
        ticks=now if was is not None and was != now else None,
        leaves=is_last and move.leaves,
        commits=is_last and move.commits,
    )


def _is_everywhere(action: Action, sights: Sequence[Sight]) -> bool:
    """Whether the element is of the site's own menu: in the frame, or on all of several screens."""
    name = action.name.casefold()
    frame = (section for section in sights[0].page.sections if section.zone is Zone.FRAME)
    if name and any(name in mark for each in frame for mark in _section_marks(each)):
        return True
    screens = {sight.place.path: sight.page.elements.values() for sight in sights}
    found = (
        any((n.role, n.name) == (action.role, action.name) for n in s) for s in screens.values()
    )
    return bool(name) and len(screens) > 1 and all(found)


def _position(move: Move, action: Action) -> int:
    """Which of the elements with its role and name the action was on."""
    alike = (
        element
        for element, node in move.before.page.elements.items()
        if node.role == action.role and uncounted(name_of(node)) == uncounted(action.name)
    )
    words = set(re.findall(r"[\w-]+", move.source))
    return next((position for position, element in enumerate(alike) if element in words), 0)


@lru_cache(maxsize=1024)  # most sections stay from one page to the next
def _section_marks(section: Section) -> tuple[str, ...]:
    pieces = chain.from_iterable(map(_pieces, section.lines))
    return tuple(piece.casefold() for piece in pieces if 0 < len(piece) <= _MAX_MARK)


def _pieces(line: Line) -> list[str]:
    if isinstance(line, Field):
        return [line.label, f"{line.label} (expanded)" * ("expanded" in line.states)]
    return [] if line.kind is Kind.FIELD else members(line) or [text_of(line)]


def _telling_marks(
    places: Sequence[Place], sights: Sequence[Sight], values: Sequence[str]
) -> list[tuple[str, ...]]:
    """For each page, the few marks that tell it from the route's other pages of that screen."""
    visits: dict[Place, list[int]] = defaultdict(list)
    for index, place in enumerate(places):
        visits[place].append(index)
    phrases = Phrases(*values)
    telling: list[tuple[str, ...]] = [()] * len(sights)
    for indexes in (indexes for indexes in visits.values() if len(indexes) > 1):
        pages = [marks_of(sights[index].page) for index in indexes]
        watched = {
            mark: None
            for before, after in pairwise(pages)
            for has, lacks in ((after, before), (before, after))
            for mark in islice(_only_in(has, lacks, phrases), _MARKS_PER_STEP)
        }
        for index, page in zip(indexes, pages, strict=True):
            telling[index] = tuple(mark for mark in watched if mark in page)
    return telling


def _only_in(page: dict[str, None], other: dict[str, None], values: Phrases) -> Iterator[str]:
    """The goal's values first. Other numbers are counts and times, which will differ next time."""
    marks = [mark for mark in page if mark not in other]
    steady = [mark for mark in marks if not _has_other_number(mark, values)]
    return iter(sorted(steady, key=lambda mark: not values.occur_in(mark)))


def _has_other_number(mark: str, values: Phrases) -> bool:
    return bool(_DIGIT.search(mark) and _DIGIT.search(values.replace(mark)))


def workflow(goal: str, moves: Sequence[Move], first: Sight) -> list[Unit]:
    """The workflow's unit, and those of its skills."""
    goal = clip(tidy(goal), _MAX_GOAL)
    whole = straight_path(goal, moves)
    path = whole[: bisect(list(accumulate(len(move.actions) for move in whole)), _MAX_STEPS)]
    if not goal and not path:
        return []
    blanks, stops, sights = _followed(goal, moves, path) if path else ([], [], [])
    values = [goal[blank.start : blank.end] for blank in blanks]
    route = skill(stops, values)
    last = whole[-1].after if path else first
    brand = _brand([last, *(move.before for move in path)])
    is_titled = have_own_titles([last.place, *(move.before.place for move in path)])
    steps = tuple(
        Visit(
            visit[0].before.title.removesuffix(brand) * is_titled or place.path,
            tuple(move.actions for move in visit),
        )
        for place, group in groupby(path, key=lambda move: move.before.place)
        if (visit := list(group))
    )
    fact = Workflow(
        goal,
        steps,
        more_steps=len(whole) - len(path),
        end=last.title * is_titled or last.place.path,
        reply=moves[-1].actions if moves and moves[-1].action.only_speaks else (),
        places=tuple(dict.fromkeys([*(move.before.place for move in path), last.place])),
        route=route.key if path else 0,
        refusal=tuple(last_refusal(moves)),
    )
    skills = [route] if path else []
    if goal and stops[1:] and len(whole) == len(path) and not fact.refusal:
        legs = []
        for start, end, asked_until in cut(goal, blanks, stops):
            skills.append(skill(stops[start : end + 1], values))
            shown = "\n".join([sights[end].title, *marks_of(sights[end].page)])
            proof = tuple(n for n, value in enumerate(values) if has_phrase(shown, value))
            legs.append(Leg(skills[-1].key, end, asked_until, proof))
        fact = replace(
            fact,
            blanks=tuple(blanks),
            stops=tuple(stops),
            detours=tuple(islice(_detours(goal, blanks, moves, path), _MAX_DETOURS)),
            legs=tuple(legs),
            refusals=tuple(_refused_forms(moves).items()),
        )
    unit = to_unit(
        fact,
        family=route.key if path else key_of("goal", last.place.key, gist(goal, 40)),
        title=clip(goal, 200),
        text="\n".join([goal, *step_lines(fact)]),
        gists=[gist(goal)],
    )
    return [unit, *skills]


def _brand(sights: Sequence[Sight]) -> str:
    """The ending that several of the titles share, with its separator; it need not be repeated."""
    titles = {sight.title: title_parts(sight.title) for sight in sights}
    endings = Counter(t[-len(parts[-1]) - len(" - ") :] for t, parts in titles.items() if parts[1:])
    return next((ending for ending, count in endings.most_common(1) if count > 1), "")
