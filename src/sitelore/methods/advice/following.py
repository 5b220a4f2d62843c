"""Where on a known route a page is, and the steps that are left from there."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import IntEnum

from sitelore.advice import Step
from sitelore.atlas.facts import Place, Stop
from sitelore.atlas.goals import placeholder_for
from sitelore.atlas.phrases import Phrases, has_phrase
from sitelore.formats.redaction import MASK
from sitelore.methods.advice.fitting import Fit
from sitelore.methods.advice.looking import Element, Look
from sitelore.page.actions import clip
from sitelore.page.address import path_pattern, title_pattern
from sitelore.page.tree import tidy

_ENTRIES = ("fill", "select")
_SHORT = 2
_NAME_CHARS = 60  # a title may cut a long name short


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
    adapted = Place(path_pattern(fit.adapt(known.path)), title_pattern(fit.adapt(known.title)))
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
