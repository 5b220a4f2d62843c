"""Where on a known route a page is, the steps that are left, and which route serves it best."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cached_property

from sitelore.atlas.facts import WORDED, Place, Recipe, Stop, Workflow, from_unit
from sitelore.atlas.goals import Phrases, has_phrase, placeholder_for
from sitelore.atlas.screens import see
from sitelore.atlas.workflows import focus_marks, is_ticked, marks_of, name_of, uncounted
from sitelore.evidence import Step
from sitelore.formats.redaction import MASK
from sitelore.methods.advice.fit import Fit, Goal
from sitelore.models.text import terms
from sitelore.page.actions import clip
from sitelore.page.read import parse_tree
from sitelore.page.tree import FIELDS, Node, option_name, options_of, shown_value, tidy
from sitelore.store.backend import Haystack
from sitelore.store.records import Tally
from sitelore.trajectory import State

_OWN_URL = re.compile(r"\s*RootWebArea .*, url='([^'\n]+)'|(?s:.{0,200}?)- Page URL: (\S+)")
_CLICKABLE = {"link", "button", "tab", "menuitem", "option"}
_HIDDEN_TEXT = "•●*"

_ENTRIES = ("fill", "select")
_SHORT = 2
_NAME_CHARS = 60  # a title may cut a long name short

_HITS = 400
_GOAL_TERMS = 60
_RECIPES_PER_WORKFLOW = 3


@dataclass(frozen=True)
class Element:
    id: str | None  # None in a snapshot that numbers nothing
    node: Node
    name: str

    def holds(self, value: str) -> bool:
        """Whether the field has this value; with none given, whether it has any."""
        options = list(options_of(self.node))
        picked = (option_name(option) for option in options if "selected" in option.states)
        shown = shown_value(self.node, options) or next(picked, "")
        if shown and not (value and shown.strip(_HIDDEN_TEXT)):
            return True
        return bool(value) and shown.casefold() == tidy(value).casefold()

    def option(self, wanted: str) -> str | None:
        """The option as the list spells it; None if it has no such option."""
        names = [option_name(option) for option in options_of(self.node)]
        fitting = filter(Phrases(wanted).occur_in, names)
        return min(fitting, key=len, default=None) if names else wanted


class Look:
    def __init__(self, page: State) -> None:
        own = _OWN_URL.match(page.text[:5000])
        self.url = page.url or (own[1] or own[2] if own else "")
        self._text = page.text
        self._sight = see(self.url, page.text)
        self.place = self._sight.place
        self.title = self._sight.title

    @cached_property
    def marks(self) -> dict[str, None]:
        return marks_of(self._sight.page) | dict.fromkeys(focus_marks(self._text))

    def shows(self, value: str) -> bool:
        return any(map(Phrases(tidy(value)).occur_in, (self.title, *self.marks)))

    def is_ticked(self, name: str) -> bool | None:
        return is_ticked((element.node for element in self._elements), name)

    def find(self, role: str, name: str, nth: int = 0) -> Element | None:
        """A count in a name may have changed, and a link may have become a button."""
        alike = [each for each in self._elements if each.node.role == role]
        found = [each for each in alike if uncounted(each.name) == uncounted(name)]
        exact = [each for each in found if each.name == name]
        if len(exact) == 1 and name != uncounted(name):  # the number may be no count: Page 2
            return exact[0]
        if not found and _plain(name):
            kin = next((roles for roles in (_CLICKABLE, FIELDS) if role in roles), {role})
            related = (each for each in self._elements if each.node.role in kin)
            found = [each for each in related if _plain(each.name) == _plain(name)]
        if len(found) == 1 and name:
            return found[0]
        return found[nth] if nth < len(found) else None

    def find_naming(self, role: str, name: str, value: str) -> Element | None:
        """The element with this name, or else the one that says least besides the value."""
        says_it = Phrases(tidy(value)).occur_in
        found = [each for each in self._elements if each.node.role == role and says_it(each.name)]

        def rank(element: Element) -> tuple[bool, bool, int]:
            opens_with_it = element.name.casefold().startswith(value.casefold())
            return element.name != name, not opens_with_it, len(element.name)

        return min(found, key=rank, default=None)

    @cached_property
    def _elements(self) -> list[Element]:
        if numbered := self._sight.page.elements:
            return [Element(key, node, name_of(node)) for key, node in numbered.items()]
        return [Element(None, node, name_of(node)) for node in _walk(parse_tree(self._text).root)]


def _plain(name: str) -> str:
    return " ".join(re.findall(r"\w+", name)).casefold()


def _walk(node: Node) -> Iterator[Node]:
    for child in node.children:
        yield child
        yield from _walk(child)


class Likeness(IntEnum):
    """Of a page to a stop's screen."""

    NONE = 0
    KIN = 1  # the same kind of page, of another record or project
    ADAPTED = 2  # the same but for the goal's values
    SAME = 3


@dataclass(frozen=True)
class Way:
    """The rest of one route. It has no steps if the page is where the route ends."""

    steps: tuple[Step, ...]
    unmet: tuple[str, ...]
    likeness: Likeness


def follow(fit: Fit, look: Look) -> Way | None:
    """None if the page is not on the route, or lacks what the next step needs."""
    stops = fit.recipe.stops
    likeness = [likeness_of(stop, fit, look) for stop in stops]
    # A page of the same kind is only taken for a stop if no stop is that very screen.
    least = Likeness.ADAPTED if max(likeness) > Likeness.KIN else Likeness.KIN
    here = [index for index, level in enumerate(likeness) if level >= least]
    distances = {index: _distance(index, fit, look) for index in here}
    nearest = [index for index in here if distances[index] == min(distances.values())]
    for index in nearest:
        steps = _steps_from(index, fit, look)
        level = likeness[index]
        if steps or (steps is not None and _has_ended(fit, look, level)):
            return Way(tuple(steps), (*fit.unmet, *_unused_values(fit)), level)
    return None


def likeness_of(stop: Stop, fit: Fit, look: Look) -> Likeness:
    """Where the goal names the stop's page, the page of another record is no match."""
    if not all(has_phrase(look.title, name) for name in _names_in(stop.title, fit)):
        return Likeness.NONE
    refused = (again for again, form in fit.recipe.refusals if form == stop.place)
    return max(_likeness(place, fit, look.place) for place in (stop.place, *refused))


def screen_name(stop: Stop, fit: Fit) -> str:
    """The title that the page will have. That of another record cannot be foretold."""
    return fit.adapt(stop.title if stop.title and not stop.place.is_record else stop.place.path)


def _names_in(title: str, fit: Fit) -> Iterator[str]:
    """The new values of the blanks that a known title shows. A small number is no name."""
    recipe = fit.recipe
    for number, old in enumerate(recipe.values):
        is_name = len(old) > _SHORT or recipe.goal[: recipe.blanks[number].start].endswith("#")
        if is_name and number in fit.values and has_phrase(title, old):
            yield clip(tidy(fit.values[number]), _NAME_CHARS).rstrip("…")


def _likeness(known: Place, fit: Fit, page: Place) -> Likeness:
    if known.title == page.title and page.path in (known.path, ""):
        return Likeness.SAME
    adapted = Place.at(fit.adapt(known.address), fit.adapt(known.title))
    same_path = page.path.casefold() in (known.path.casefold(), adapted.path.casefold(), "")
    same_kind = known.path.count("/") == page.path.count("/") and known.topic == page.topic != ""
    if adapted.title.casefold() == page.title.casefold() and (same_path or same_kind):
        return Likeness.ADAPTED
    return Likeness.KIN if page.path and (same_path or same_kind) else Likeness.NONE


def _distance(index: int, fit: Fit, look: Look) -> int:
    """In how many of the marks that tell the stops of its screen apart the page differs."""
    stops = fit.recipe.stops
    watched = {mark for stop in stops if stop.place == stops[index].place for mark in stop.marks}
    return sum(
        (fit.adapt(mark).casefold() in look.marks) != (mark in stops[index].marks)
        for mark in watched
    )


def _steps_from(index: int, fit: Fit, look: Look) -> list[Step] | None:
    """A form may be filled in any order, so each of its fields is checked on the page itself."""
    stops = fit.recipe.stops
    start = index
    while start and stops[start - 1].place == stops[index].place:
        start -= 1
    steps: list[Step] = []
    is_here = True
    for position, stop in enumerate(stops[start:-1], start):
        is_here &= stop.place == stops[index].place
        if not (step := _step(stop, fit)):
            continue
        element = _element(stop, step, fit, look) if is_here else None
        if element:
            value = element.option(step.value) if step.verb == "select" else step.value
            if value is None:
                return None
            step = replace(step, name=element.name, element=element.id, value=value)
        is_entry = step.verb in _ENTRIES or stop.ticks is not None
        is_due = position >= index
        if element and is_entry:
            is_due = not _is_entered(stop, step, element, look) and step not in steps
        if is_due and not steps and step.role and not element:
            return None
        steps += [step] * is_due
    return steps


def _step(stop: Stop, fit: Fit) -> Step | None:
    """The stop's action with the new values; None if it served a clause that the goal lacks."""
    action, blanks = stop.action, fit.recipe.blanks
    if action is None or any(
        b not in fit.values for b in (stop.typed, stop.named) if b is not None
    ):
        return None
    screen = screen_name(stop, fit)
    step = Step(
        verb=action.verb, role=action.role, name=action.name, value=action.value, screen=screen
    )
    if stop.typed is not None and not _is_unclear_secret(stop, fit):
        sign = "#" * (action.value == f"#{fit.recipe.values[stop.typed]}")
        value = sign + fit.values[stop.typed]
        return replace(step, value=value, placeholder=blanks[stop.typed].name)
    if stop.named is not None:
        old, new = fit.recipe.values[stop.named], fit.values[stop.named]
        name = action.name if old == new else _renamed(action.name, old, new)
        return replace(step, name=name, placeholder=blanks[stop.named].name)
    if action.verb in ("fill", "type") and action.value:
        # The goal did not say it, so it was the agent's own choice, or a masked secret.
        return replace(step, value="", placeholder=placeholder_for(action), example=action.value)
    return replace(step, value=fit.adapt(action.value)) if action.verb == "go to" else step


def _is_unclear_secret(stop: Stop, fit: Fit) -> bool:
    """All secrets are masked alike. Where a run had several, the goal's may belong to any field."""
    typed = [each.action.value for each in fit.recipe.stops if each.action]
    is_masked = stop.action is not None and stop.action.value == MASK
    return is_masked and max(typed.count(MASK), fit.recipe.goal.count(MASK)) > 1


def _renamed(name: str, old: str, new: str) -> str:
    """What is joined to the value stays, as in shop/orders. Other words described the old one."""
    start, end = next(Phrases(old).spans(name), (0, len(name)))
    return name[:start].rpartition(" ")[2] + new + name[end:].partition(" ")[0]


def _element(stop: Stop, step: Step, fit: Fit, look: Look) -> Element | None:
    if stop.named is not None:
        return look.find_naming(step.role, step.name, fit.values[stop.named])
    if not step.role:
        return None
    names = dict.fromkeys((step.name, fit.adapt(step.name)))  # a field may be named by its content
    return next(filter(None, (look.find(step.role, name, stop.nth) for name in names)), None)


def _is_entered(stop: Stop, step: Step, element: Element, look: Look) -> bool:
    if stop.ticks is not None:
        return look.is_ticked(element.name) == stop.ticks
    if not step.value and not step.placeholder:  # the step empties the field
        return not element.holds("")
    return element.holds(step.value)


def _has_ended(fit: Fit, look: Look, likeness: Likeness) -> bool:
    """The last page must show the goal's values, as it did for the known run."""
    proof = [fit.values[blank] for blank in fit.recipe.proof if blank in fit.values]
    return all(map(look.shows, proof)) and bool(proof or likeness > Likeness.KIN)


def _unused_values(fit: Fit) -> Iterator[str]:
    """New values that no step enters: the known run's were defaults, or came with its page."""
    recipe = fit.recipe
    used = {blank for stop in recipe.stops for blank in (stop.typed, stop.named)}
    known = recipe.values
    entered = {known[blank].casefold() for blank in used if blank is not None}
    screens = " ".join(f"{stop.title} {stop.place.path}" for stop in recipe.stops)
    for blank, value in fit.values.items():
        old = known[blank]
        is_changed = value.casefold() != old.casefold()
        if is_changed and old.casefold() not in entered and not has_phrase(screens, old):
            yield value


@dataclass(frozen=True)
class Precedent:
    """A known goal that fits the new one, and the runs that had it."""

    fit: Fit
    seen: Tally
    route: int

    @property
    def only_failed(self) -> bool:
        return self.seen.failures > 0 and not self.seen.successes


@dataclass(frozen=True)
class Choice:
    precedent: Precedent
    way: Way


def find_precedents(haystack: Haystack, goal: Goal) -> list[Precedent]:
    words = list(dict.fromkeys(terms(goal.text)))[:_GOAL_TERMS]
    hits = haystack.match_words(dict.fromkeys(words, 1.0), _HITS, WORDED) if words else []
    routes = {unit.key: unit.family for unit, _ in hits if unit.kind == Workflow.kind()}
    units = haystack.anchored(Recipe.kind(), routes, _RECIPES_PER_WORKFLOW)
    fits = {unit: fit for unit in units if (fit := goal.fit(from_unit(unit, Recipe)))}
    tallies = haystack.tallies([unit.key for unit in fits])
    return [
        Precedent(fit, seen, routes[unit.anchor])
        for unit, fit in fits.items()
        for seen in tallies.get(unit.key, [])
    ]


def choose(precedents: Sequence[Precedent], look: Look) -> Choice | None:
    """Of the routes that worked and cover the goal, the one whose next step most runs took."""
    usable = (precedent for precedent in precedents if not precedent.only_failed)
    choices = [Choice(each, way) for each in usable if (way := follow(each.fit, look))]
    votes: Counter[object] = Counter()
    for choice in choices:
        votes[_way_out(choice.way)] += choice.precedent.seen.runs

    def merit(choice: Choice) -> tuple[object, ...]:
        way, seen = choice.way, choice.precedent.seen
        return (
            seen.successes > 0,
            -len(way.unmet),
            way.likeness,
            votes[_way_out(way)],
            -len(way.steps),
            seen.last,
            seen.trajectory,
        )

    return max(choices, key=merit, default=None)


def _way_out(way: Way) -> tuple[str, str] | None:
    """The last step on this screen. Runs agree on that, though they fill a form in any order."""
    here = [step for step in way.steps if step.screen == way.steps[0].screen]
    return (here[-1].verb, here[-1].name) if here else None
