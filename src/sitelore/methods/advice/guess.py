"""The likeliest next steps, by a vote of the steps that runs with like goals took on like pages.

Each vote has named features. One softmax over all votes, and over a blank one for "none of these",
gives each element its chance. `python -m benchmarks.advice --fit` writes the weights.
"""

import json
import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from heapq import nlargest
from importlib.resources import files

from sitelore.atlas.facts import Stop
from sitelore.atlas.goals import has_phrase, placeholder_for
from sitelore.evidence import Step
from sitelore.methods.advice.follow import follow
from sitelore.methods.advice.intent import Intent, Neighbour
from sitelore.methods.advice.look import Element, Look, plain, would_repeat
from sitelore.methods.advice.scripts import Precedent, likeness
from sitelore.methods.advice.stops import is_about, placed, step_at
from sitelore.methods.advice.wording import (
    Senses,
    forbids,
    is_vague,
    senses_in,
    senses_of,
    terms_as_written,
)
from sitelore.page.tree import CHOICE_FIELDS, FIELDS, TEXT_FIELDS, TICK_FIELDS

_NAMED_BY_GOAL = 6
_FOLLOWED = 6  # the nearest runs, whose whole routes are tried
_FEWEST = 8  # neighbours: the fit saw few stores with fewer
_KINDRED = 0.25  # the likeness of two pages
_SET = {"checked", "selected", "expanded"}

Features = dict[str, float]


@dataclass(frozen=True)
class Vote:
    features: Features
    step: Step | None = None  # None for the blank vote
    run: Precedent | None = None


@dataclass(frozen=True)
class Guess:
    step: Step
    chance: float
    run: Precedent | None  # the one that speaks most for it, if any does
    backers: int  # runs


@cache
def weights() -> dict[str, Features]:
    """For stores with vectors, and for those without."""
    fitted = json.loads(files(__package__).joinpath("weights.json").read_bytes())
    return {name: fitted[name] for name in ("meaning", "words")}


def count(votes: Sequence[Vote], weight: Mapping[str, float]) -> list[Guess]:
    """The likeliest first."""
    scores = [sum(weight.get(k, 0) * x for k, x in vote.features.items()) for vote in votes]
    top = max(scores)
    odds = [math.exp(score - top) for score in scores]
    ballots = defaultdict(list)
    for vote, share in zip(votes, odds, strict=True):
        if vote.step:
            ballots[ballot(vote.step)].append((share / sum(odds), vote.step, vote.run))
    guesses = []
    for cast in ballots.values():
        # Of the votes for one element, that which knows its value tells most.
        _, step, run = max(cast, key=lambda v: (bool(v[2]), not v[1].example, v[0]))
        backers = {each for _, _, each in cast if each}
        guesses.append(Guess(step, sum(share for share, _, _ in cast), run, len(backers)))
    return sorted(guesses, key=lambda guess: -guess.chance)


def ballot(step: Step) -> str:
    """A box and its label, or a link and its twin in a menu, are one choice."""
    return step.name.casefold() or str((step.verb, step.element, step.value))


def votes(intent: Intent, look: Look, taken: Sequence[Step], routed: Step | None) -> list[Vote]:
    """`routed` is the first step of the route, if there is one."""
    named = _named_by_goal(intent, look)
    ballots = [
        (each, _by_name(each, intent, look)) for each in named if _may_be_named(each, intent)
    ]
    for rank, neighbour in enumerate((*intent.neighbours, *intent.bystanders(look))):
        ballots += _votes_of(neighbour, rank, intent, look, named, taken)
    traits = {
        element: _of_element(element, intent, look)
        for element in dict(ballots)
        if not forbids(intent.words, element.name)
    }
    cast = [
        Vote(vote.features | traits[element], vote.step, vote.run)
        for element, vote in ballots
        if element in traits and vote.step and not would_repeat(vote.step, taken)
    ]
    cast += [Vote({"route": 1}, routed)] * bool(routed)
    return [*cast, Vote(_of_none(intent, cast))]


def _may_be_named(element: Element, intent: Intent) -> bool:
    """Where the task is known, so is the page on which its button is pressed."""
    role = element.node.role
    telling = senses_of(word for word in terms_as_written(element.name) if not is_vague(word))
    if intent.is_negative or telling.isdisjoint(intent.senses):
        return False
    return role in TICK_FIELDS or not (role in FIELDS or (intent.plan.tasks and role != "link"))


def _of_none(intent: Intent, cast: Sequence[Vote]) -> Features:
    return {
        "none": 1,
        "none: meaning": max((each.meaning for each in intent.neighbours), default=0),
        "none: words": max((each.words for each in intent.neighbours), default=0),
        "none: unknown words": intent.strangeness,
        "none: page": max((vote.features.get("page", 0) for vote in cast), default=0),
        "none: runs": math.log1p(max(len(intent.neighbours), _FEWEST)),
    }


def _votes_of(
    neighbour: Neighbour,
    rank: int,
    intent: Intent,
    look: Look,
    named: Sequence[Element],
    taken: Sequence[Step],
) -> Iterator[tuple[Element, Vote]]:
    run, fit = neighbour.run, neighbour.fit
    steps = len(run.workflow.stops) - 1
    stops = (*run.workflow.stops[:steps], *run.workflow.detours)
    found = [
        (index, element, features)
        for index, stop in enumerate(stops)
        if _may_vote(stop, index == steps - 1, neighbour, look)
        for element, features in _elements_for(stop, neighbour, intent, look, named)
    ]
    if not found:
        return
    way = follow(fit, look, taken) if rank < _FOLLOWED and not run.only_failed else None
    onward = way.steps[0].name if way and way.steps else None
    pages = {index: likeness(stops[index].glimpse, look.glimpse) for index, _, _ in found}
    likest = max(likeness(stop.glimpse, look.glimpse) for stop in run.workflow.stops)
    stops_on, topic = run.workflow.stops[1:], look.place.topic
    nearest = max(each.meaning for each in intent.neighbours)
    uses = Counter(element for _, element, _ in found)
    for index, element, features in found:
        stop, theirs, ours = stops[index], stops[index].glimpse, look.glimpse
        beside = [
            (n, e, stops[n].action)
            for n, e, _ in found
            if n < steps and stops[n].place == stop.place
        ]
        features |= {
            "rank": math.log1p(rank),
            "a bystander": rank >= len(intent.neighbours),
            "meaning": neighbour.meaning,
            "behind in meaning": nearest - neighbour.meaning,
            "words": neighbour.words,
            "nearest in words": neighbour.words_share,
            "wording said": neighbour.wording_said,
            "opposed": neighbour.is_opposed,
            "a detour": index >= steps,
            "failed": run.only_failed,
            "its first step": index == 0,
            "leaves": stop.leaves,
            "leads here": stop.leaves and index < steps and stops_on[index].place.topic == topic,
            "commits": stop.commits,
            "repeated": math.log(uses[element]),
            "same topic": stop.place.topic == topic,
            "page": pages[index],
            "likest page of its run": pages[index] == max(pages.values()),
            "a liker page of its run": max(0, likest - pages[index]),
            "page, for the frame": pages[index] * look.is_within(element, "frame"),
            "same controls": theirs.controls == ours.controls,
            "same focus": theirs.focus == ours.focus,
            "same element in focus": theirs.focus == ours.focus and bool(look.focused),
            "same fields filled": _overlap(theirs.filled, ours.filled),
            "same focus and fields": (theirs.focus, theirs.filled) == (ours.focus, ours.filled)
            and stop.place.topic == topic,
            "same parameters": _overlap(theirs.query, ours.query),
            "next on its route": element.name == onward,
            "a later link is here": any(
                n > index and a and a.verb == "click" and a.role != "button" for n, _, a in beside
            ),
            "an earlier field is empty": any(
                n < index and a and a.verb == "fill" and not e.node.value for n, e, a in beside
            ),
        }
        if step := _step(stop, element, neighbour, intent):
            if step.verb in ("fill", "select") and step.value and element.holds(step.value):
                continue
            yield element, Vote(features, replace(step, screen=look.title), run)


def _may_vote(stop: Stop, is_last: bool, neighbour: Neighbour, look: Look) -> bool:
    """A run that did the opposite, or failed, or worked on another record only knows the way."""
    if stop.action is None or not stop.action.name:
        return False
    is_final = stop.commits or (is_last and neighbour.fit.script.writes)
    if not is_final and stop.action.role not in FIELDS:
        return True
    is_alike = stop.place.path == look.place.path or stop.place.topic == look.place.topic
    if is_final and not is_alike and likeness(stop.glimpse, look.glimpse) < _KINDRED:
        return False
    is_sure = neighbour.fit.cost is not None
    if is_sure and not is_about(stop, neighbour.fit, look):
        return False
    return not neighbour.is_opposed and not (is_sure and neighbour.run.only_failed)


def _elements_for(
    stop: Stop, neighbour: Neighbour, intent: Intent, look: Look, named: Sequence[Element]
) -> Iterator[tuple[Element, Features]]:
    """The one that the run used, and the one that stands to this goal as that did to its own."""
    action, fit = stop.action, neighbour.fit
    assert action is not None
    name = senses_in(action.name)
    theirs = senses_in(neighbour.run.workflow.goal)
    lost = (name & theirs) - intent.senses
    element = look.find(action.role, action.name, stop.nth)
    is_another = stop.named in fit.values and not has_phrase(action.name, fit.values[stop.named])
    if element and not (is_another and fit.cost is not None):
        yield element, {"named by its goal only": len(lost) / (len(name) or 1)}
    if stop.place.path != look.place.path and stop.place.topic != look.place.topic:
        return
    if stop.named is not None and is_another:
        value = fit.values[stop.named]
        if other := look.find_naming(action.role, value, value):
            yield other, {"named by the new value": 1}
            return
    alike = (each for each in named if each.node.role == action.role and each is not element)
    new = (each for each in alike if (senses_in(each.name) & intent.senses) - theirs)
    if lost and (other := next(new, None)):
        yield other, {"named by new words": 1}


def _step(stop: Stop, element: Element, neighbour: Neighbour, intent: Intent) -> Step | None:
    """With the goal's value where that is clear, and else with the old one as an example."""
    action = stop.action
    assert action is not None
    step = step_at(stop, neighbour.fit)
    if step and (step := placed(step, element)):
        return step
    step = Step(verb=action.verb, role=element.node.role, name=element.name, element=element.id)
    if action.verb not in ("fill", "type", "select"):
        return replace(step, value=action.value)
    if action.value and has_phrase(intent.goal.text, action.value):
        return placed(replace(step, value=action.value), element)
    if neighbour.fit.cost is not None and stop.typed is not None:
        return None  # the goal leaves it out, or asks for an option that is not there
    return replace(step, placeholder=placeholder_for(action), example=action.value)


def _by_name(element: Element, intent: Intent, look: Look) -> Vote:
    role, name = element.node.role, element.name
    step = Step(verb="click", role=role, name=name, element=element.id, screen=look.title)
    return Vote({"named by goal": 1, "only named": _share_said(element, intent)}, step)


def _named_by_goal(intent: Intent, look: Look) -> list[Element]:
    """The controls whose names the goal says most of, in its rarest words."""
    said = (each for each in look.controls if senses_in(each.name) & intent.senses)
    distinct = {(each.node.role, plain(each.name)): each for each in reversed(list(said))}
    return nlargest(
        _NAMED_BY_GOAL,
        reversed(distinct.values()),
        key=lambda each: _rarity_said(each, intent) * _share_said(each, intent),
    )


def _of_element(element: Element, intent: Intent, look: Look) -> Features:
    """What speaks for it on this page, whoever votes for it."""
    node, focused, ahead = element.node, look.focused, look.ahead
    name, is_entry = senses_in(element.name), node.role in TEXT_FIELDS
    typed = focused.node.value if focused and focused.node.role in FIELDS else ""
    buttons = [each for each in ahead if each.node.role == "button"]
    empty = [each for each in ahead if each.node.role in TEXT_FIELDS and not each.node.value]
    return {
        "a link": node.role == "link",
        "a button": node.role == "button",
        "a choice": node.role in CHOICE_FIELDS,
        "an entry": is_entry,
        "filled": is_entry and bool(node.value),
        "filled from the goal": is_entry and not senses_in(node.value).isdisjoint(intent.senses),
        "required and empty": "required" in node.states and not node.value,
        "set": not _SET.isdisjoint(node.states),
        "disabled": "disabled" in node.states,
        "in the frame": look.is_within(element, "frame"),
        "behind a dialog": look.is_covered(element),
        "in focus": element is focused,
        "in focus and filled": element is focused and is_entry and bool(node.value),
        "within the focus": look.is_within(element, "focus"),
        "soon after the focus": element in ahead,
        "next empty field": element in empty[:1],
        "button after the typing": element in buttons[:1] and bool(typed),
        "says what was typed": bool(typed) and has_phrase(element.name, typed),
        "names this page": bool(name) and name <= senses_in(f"{look.title} {look.place.path}"),
        "long name": math.log1p(len(element.name.split())),
        "name said": _share_said(element, intent),
        "rare name said": math.log1p(_rarity_said(element, intent)),
    }


def _rarity_said(element: Element, intent: Intent) -> float:
    return sum(intent.rarities[each] for each in sorted(senses_in(element.name) & intent.senses))


def _share_said(element: Element, intent: Intent) -> float:
    name: Senses = senses_in(element.name)
    return len(name & intent.senses) / (len(name) or 1)


def _overlap(one: int, other: int) -> float:
    return (one & other).bit_count() / (one | other).bit_count() if one | other else 1
