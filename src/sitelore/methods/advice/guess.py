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
from importlib.resources import files

from sitelore.atlas.facts import Glimpse, Stop
from sitelore.atlas.goals import has_phrase, placeholder_for
from sitelore.evidence import Step
from sitelore.methods.advice.follow import follow, is_about, placed, step_at
from sitelore.methods.advice.intent import Intent, Neighbour
from sitelore.methods.advice.look import Element, Look, plain, would_repeat
from sitelore.methods.advice.scripts import Precedent
from sitelore.methods.advice.wording import (
    Senses,
    forbids,
    is_vague,
    senses_in,
    senses_of,
    terms_as_written,
)
from sitelore.page.tree import FIELDS, TEXT_FIELDS, TICK_FIELDS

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
        guesses.append(Guess(step, sum(share for share, _, _ in cast), run))
    return sorted(guesses, key=lambda guess: -guess.chance)


def ballot(step: Step) -> str:
    """A box and its label, or a link and its twin in a menu, are one choice."""
    return step.name.casefold() or str((step.verb, step.element, step.value))


def votes(intent: Intent, look: Look, taken: Sequence[Step], routed: Step | None) -> list[Vote]:
    """`routed` is the first step of the route, if there is one."""
    named = _named_by_goal(intent, look)
    cast = [
        Vote(
            {"named by goal": 1, "rare name": math.log1p(rarity), "rarest name": n == 0}
            | _of_element(element, intent, look)
            | {"only named": _share_said(element, intent)},
            _plain_step(element, look),
        )
        for n, (element, rarity) in enumerate(named)
        if _may_be_named(element, intent)
    ]
    for rank, neighbour in enumerate(intent.neighbours):
        cast += _votes_of(neighbour, rank, intent, look, [element for element, _ in named], taken)
    cast = [
        vote
        for vote in cast
        if vote.step
        and not would_repeat(vote.step, taken)
        and not forbids(intent.words, vote.step.name)
    ]
    cast += [Vote({"route": 1}, routed)] * bool(routed)
    crowd = Counter(ballot(vote.step) for vote in cast if vote.step)
    for vote in cast:
        vote.features["crowd"] = math.log(crowd[ballot(vote.step)]) if vote.step else 0
    return [*cast, Vote(_of_none(intent, cast))]


def _may_be_named(element: Element, intent: Intent) -> bool:
    """Where the task is known, so is the page on which its button is pressed."""
    role = element.node.role
    telling = senses_of(word for word in terms_as_written(element.name) if not is_vague(word))
    if intent.is_negative or telling.isdisjoint(intent.senses):
        return False
    return role in TICK_FIELDS or not (role in FIELDS or (intent.plan.tasks and role != "link"))


def _of_none(intent: Intent, cast: Sequence[Vote]) -> Features:
    meanings = sorted((each.meaning for each in intent.neighbours), reverse=True) or [0]
    return {
        "none": 1,
        "none: meaning": meanings[0],
        "none: far in meaning": max(0, 0.55 - meanings[0]) * intent.has_meaning,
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
) -> Iterator[Vote]:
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
    pages = {index: _likeness(stops[index].glimpse, look.glimpse) for index, _, _ in found}
    for index, element, features in found:
        stop, theirs, ours = stops[index], stops[index].glimpse, look.glimpse
        beside = [
            (n, e, stops[n].action)
            for n, e, _ in found
            if n < steps and stops[n].place == stop.place
        ]
        features |= _of_element(element, intent, look) | {
            "meaning": neighbour.meaning,
            "nearest in meaning": neighbour.meaning_lag < 0.03 and intent.has_meaning,
            "words": neighbour.words,
            "nearest in words": neighbour.words_share,
            "wording said": neighbour.wording_said,
            "opposed": neighbour.is_opposed,
            "a detour": index >= steps,
            "succeeded": run.seen.successes > 0,
            "same path": stop.place.path == look.place.path,
            "same topic": stop.place.topic == look.place.topic,
            "page": pages[index],
            "likest page of its run": pages[index] == max(pages.values()),
            "same controls": theirs.controls == ours.controls,
            "same focus": theirs.focus == ours.focus,
            "same element in focus": theirs.focus == ours.focus and look.is_focused,
            "same fields filled": _overlap(theirs.filled, ours.filled),
            "same parameters": _overlap(theirs.query, ours.query),
            "next on its route": element.name == onward,
            "an entry": element.node.role in TEXT_FIELDS,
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
            yield Vote(features, replace(step, screen=look.title), run)


def _may_vote(stop: Stop, is_last: bool, neighbour: Neighbour, look: Look) -> bool:
    """A run that did the opposite, or failed, or worked on another record only knows the way."""
    if stop.action is None or not stop.action.name:
        return False
    is_final = stop.commits or (is_last and neighbour.fit.script.writes)
    if not is_final and stop.action.role not in FIELDS:
        return True
    is_alike = stop.place.path == look.place.path or stop.place.topic == look.place.topic
    if is_final and not is_alike and _likeness(stop.glimpse, look.glimpse) < _KINDRED:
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


def _plain_step(element: Element, look: Look) -> Step:
    role, name = element.node.role, element.name
    return Step(verb="click", role=role, name=name, element=element.id, screen=look.title)


def _named_by_goal(intent: Intent, look: Look) -> list[tuple[Element, float]]:
    """The controls whose names the goal says most of, with the rarity of what it says."""
    found: dict[tuple[str, str], tuple[Element, float, float]] = {}
    for each in look.controls:
        if said := senses_in(each.name) & intent.senses:
            rarity = sum(map(intent.rarities.__getitem__, said))
            merit = rarity * _share_said(each, intent)
            found.setdefault((each.node.role, plain(each.name)), (each, rarity, merit))
    best = sorted(found.values(), key=lambda entry: -entry[2])[:_NAMED_BY_GOAL]
    return [(element, rarity) for element, rarity, _ in best]


def _of_element(element: Element, intent: Intent, look: Look) -> Features:
    node = element.node
    return {
        "in focus": look.has_focus(element),
        "filled": bool(node.value) and node.role in TEXT_FIELDS,
        "set": not _SET.isdisjoint(node.states),
        "name said": _share_said(element, intent),
    }


def _share_said(element: Element, intent: Intent) -> float:
    name: Senses = senses_in(element.name)
    return len(name & intent.senses) / (len(name) or 1)


def _likeness(one: Glimpse, other: Glimpse) -> float:
    """An estimate of the share of their marks that two pages have in common."""
    same = [
        ours == theirs
        for ours, theirs in zip(one.marks, other.marks, strict=True)
        if ours or theirs
    ]
    return sum(same) / (len(same) or 1)


def _overlap(one: int, other: int) -> float:
    return (one & other).bit_count() / (one | other).bit_count() if one | other else 1
