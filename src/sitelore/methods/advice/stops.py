"""One stop of a script, with a new goal's values: how like a page it is, and its step there."""

from dataclasses import replace
from enum import IntEnum

from sitelore.atlas.facts import Place, Stop
from sitelore.atlas.goals import Phrases, has_phrase, placeholder_for
from sitelore.evidence import Step
from sitelore.formats.redaction import MASK
from sitelore.methods.advice.fit import Fit
from sitelore.methods.advice.look import Element, Look
from sitelore.methods.advice.scripts import Script
from sitelore.page.actions import clip
from sitelore.page.tree import tidy

_NAME_CHARS = 60  # a title may cut a long name short


class Likeness(IntEnum):
    """Of a page to a stop's screen."""

    NONE = 0
    KIN = 1  # the same kind of page, of another record or project
    ADAPTED = 2  # the same but for the goal's values
    SAME = 3


def likeness_of(stop: Stop, fit: Fit, look: Look) -> Likeness:
    if not is_about(stop, fit, look):
        return Likeness.NONE
    refused = (again for again, form in fit.script.run.workflow.refusals if form == stop.place)
    return max(_likeness(place, fit, look.place) for place in (stop.place, *refused))


def is_about(stop: Stop, fit: Fit, look: Look) -> bool:
    """Where the goal names the stop's page, the page of another record is no match."""
    titled = {blank for blank, place in stop.shows if place < 0}
    for blank in {blank for blank, _ in stop.shows} & fit.values.keys():
        value = clip(tidy(fit.values[blank]), _NAME_CHARS).rstrip("…")
        if blank in titled:
            is_numbered = value.isdigit() and f"#{fit.script.run.values[blank]}" in stop.title
            if not has_phrase(look.title, "#" * is_numbered + value):
                return False
        elif look.segments and value.casefold() not in look.segments:
            return False
    return True


def screen_name(stop: Stop, fit: Fit) -> str:
    """The title that the page will have. That of another record cannot be foretold."""
    return fit.adapt(stop.title if stop.title and not stop.place.is_record else stop.place.path)


def _likeness(known: Place, fit: Fit, page: Place) -> Likeness:
    if known.title == page.title and page.path in (known.path, ""):
        return Likeness.SAME
    if page.path and known.path.count("/") != page.path.count("/"):
        return Likeness.NONE
    adapted = Place.at(fit.adapt(known.address), fit.adapt(known.title))
    same_path = page.path.casefold() in (known.path.casefold(), adapted.path.casefold(), "")
    same_kind = bool(page.path) and known.topic == page.topic != ""
    if adapted.title.casefold() == page.title.casefold() and (same_path or same_kind):
        return Likeness.ADAPTED
    is_kin = same_path or same_kind or fit.script.run.is_one_screen(known, page)
    return Likeness.KIN if page.path and is_kin else Likeness.NONE


def placed(step: Step, element: Element) -> Step | None:
    """The step on this page's element; None if it picks an option that the list lacks."""
    value = element.option(step.value) if step.verb == "select" else step.value
    return (
        None if value is None else replace(step, name=element.name, element=element.id, value=value)
    )


def step_at(stop: Stop, fit: Fit) -> Step | None:
    """The stop's action with the new values; None if it needs one that the goal lacks."""
    action, script = stop.action, fit.script
    if action is None or any(blank not in fit.values for blank in stop.uses):
        return None
    screen = screen_name(stop, fit)
    step = Step(
        verb=action.verb, role=action.role, name=action.name, value=action.value, screen=screen
    )
    if stop.typed is not None and not _is_unclear_secret(stop, script):
        sign = "#" * (action.value == f"#{script.run.values[stop.typed]}")
        value = sign + fit.values[stop.typed]
        return replace(step, value=value, placeholder=script.blanks[stop.typed].name)
    if stop.named is not None:
        old, new = script.run.values[stop.named], fit.values[stop.named]
        name = action.name if old == new else _renamed(action.name, old, new)
        return replace(step, name=name, placeholder=script.blanks[stop.named].name)
    if action.verb in ("fill", "type") and action.value:
        # The goal did not say it, so it was the agent's own choice, or a masked secret.
        return replace(step, value="", placeholder=placeholder_for(action), example=action.value)
    return replace(step, value=fit.adapt(action.value)) if action.verb == "go to" else step


def _is_unclear_secret(stop: Stop, script: Script) -> bool:
    """All secrets are masked alike. Where a run had several, the goal's may belong to any field."""
    if stop.action is None or stop.action.value != MASK:
        return False
    typed = [each.action.value for each in script.stops if each.action]
    return max(typed.count(MASK), script.run.workflow.goal.count(MASK)) > 1


def _renamed(name: str, old: str, new: str) -> str:
    """What is joined to the value stays, as in shop/orders. Other words described the old one."""
    start, end = next(Phrases(old).spans(name), (0, len(name)))
    return name[:start].rpartition(" ")[2] + new + name[end:].partition(" ")[0]
