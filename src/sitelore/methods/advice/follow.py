"""Where on a known route a page is, and the steps that are left."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from sitelore.atlas.facts import Stop
from sitelore.evidence import Step
from sitelore.methods.advice.fit import Fit, Plan
from sitelore.methods.advice.look import Element, Look, is_same, would_repeat
from sitelore.methods.advice.scripts import Script
from sitelore.methods.advice.stops import Likeness, is_about, likeness_of, placed, step_at
from sitelore.methods.advice.values import slots_of
from sitelore.methods.advice.wording import senses_in
from sitelore.page.tree import FIELDS

_ENTRIES = ("fill", "select")
_WAYS_TRIED = 20


@dataclass(frozen=True)
class Way:
    """The rest of one script. It has no steps if the page is where the script ends."""

    fit: Fit
    steps: tuple[Step, ...]
    likeness: Likeness
    through: Script | None = None  # the way of another run, which leads to the script's start


@dataclass(frozen=True)
class Route:
    """The rest of a plan: a way for each task that is left, or for the last if none is."""

    ways: tuple[Way, ...]
    unmet: tuple[str, ...]

    @property
    def steps(self) -> tuple[Step, ...]:
        return tuple(step for way in self.ways for step in way.steps)


def route(plan: Plan, look: Look, taken: Sequence[Step], ways: Iterable[Script]) -> Route | None:
    """`ways` may lead onto a script from a page that is not on it."""
    tasks = [[fit for fit in task if not fit.script.run.only_failed] for task in plan.tasks]
    if not tasks or not all(tasks):
        return None
    knows_the_past = bool(taken)
    for number, fits in enumerate(tasks):
        later = tasks[number + 1 :]
        ends = {fit: end for fit in fits if (end := _finished_at(fit, look, taken))}
        if ends:
            fit = min(ends, key=ends.__getitem__)
            way, taken = Way(fit, (), Likeness.NONE), taken[ends[fit] :]
        elif not knows_the_past and later and _seems_past(fits, later[0], look):
            continue
        elif found := _best(fits, look, taken, ways):
            way = found
        else:
            return None
        if way.steps or not later:
            rest = [_whole(max(each, key=_standing)) for each in later]
            fitted = [each.fit for each in (way, *rest)]
            unmet = (clause for fit in fitted for clause in (*fit.unmet, *_unused_values(fit)))
            return Route((way, *rest), (*unmet, *plan.unmet))
    return None


def _best(
    fits: Sequence[Fit], look: Look, taken: Sequence[Step], leads: Iterable[Script]
) -> Way | None:
    """Of the ways that cover the goal best, the one whose next move most runs made."""
    ways = [way for fit in fits if (way := follow(fit, look, taken))]
    if not ways and any(_reached(fit, taken) for fit in fits):
        return None  # the script itself led here, so to start it again would lead here again
    ways = ways or [way for fit in fits if (way := _from_the_menu(fit, look))]
    ways = ways or list(_joined(max(fits, key=_standing), look, taken, leads))
    ways = [way for way in ways if not way.steps or not _is_circling(way, taken)]
    votes: Counter[object] = Counter()
    for way in ways:
        votes[_way_out(way)] += way.fit.script.run.seen.runs

    def merit(way: Way) -> tuple[object, ...]:
        standing = _standing(way.fit)
        return *standing[:2], way.likeness, votes[_way_out(way)], -len(way.steps), *standing[2:]

    return max(ways, key=merit, default=None)


def _standing(fit: Fit) -> tuple[bool, float, int, str]:
    seen = fit.script.run.seen
    return seen.successes > 0, -round(fit.cost or 0), seen.last, seen.trajectory


def _way_out(way: Way) -> tuple[str, str] | None:
    """The last step on this screen. Runs agree on that, though they fill a form in any order."""
    here = [step for step in way.steps if step.screen == way.steps[0].screen]
    return (here[-1].verb, here[-1].name) if here else None


def _is_circling(way: Way, taken: Sequence[Step]) -> bool:
    first = way.steps[0]
    due = sum(is_same(first, step) for step in _whole(way.fit).steps)
    if due > 1:
        return sum(is_same(done, first) for done in taken) > due
    return would_repeat(first, taken)


def _whole(fit: Fit) -> Way:
    return Way(fit, tuple(filter(None, _planned(fit))), Likeness.NONE)


def follow(fit: Fit, look: Look, taken: Sequence[Step] = ()) -> Way | None:
    """None if the page is not on the script, or lacks what the next step needs."""
    likeness = [likeness_of(stop, fit, look) for stop in fit.script.stops]
    # A page of the same kind is only taken for a stop if no stop is that very screen.
    least = Likeness.ADAPTED if max(likeness) > Likeness.KIN else Likeness.KIN
    here = [n for n, level in enumerate(likeness) if level >= least and n >= _earliest(fit)]
    distances = {index: _distance(index, fit, look) for index in here}
    nearest = [index for index in here if distances[index] == min(distances.values())]
    reached = _reached(fit, taken)
    if reached and is_about(fit.script.stops[reached], fit, look):
        nearest = [reached, *(index for index in nearest if index != reached)]
    for index in nearest:
        steps = _steps_from(index, fit, look, taken)
        level = likeness[index]
        if steps or (steps is not None and level and _has_ended(fit, look, level)):
            return Way(fit, tuple(steps), level)
    return None


def _from_the_menu(fit: Fit, look: Look) -> Way | None:
    """A script that starts in the site's own menu starts on any page that has the menu."""
    first = fit.script.stops[0]
    if not first.is_everywhere or first.commits or first.shows or _earliest(fit):
        return None
    steps = _steps_from(0, fit, look, ())
    return Way(fit, tuple(steps), Likeness.NONE) if steps else None


def _joined(fit: Fit, look: Look, taken: Sequence[Step], leads: Iterable[Script]) -> Iterator[Way]:
    """By another run's way to the script's first screen, for the same project or record."""
    start, run = fit.script.stops[0], fit.script.run
    wanted = {place: fit.values.get(blank) for blank, place in start.shows}
    if _earliest(fit) or None in wanted.values():
        return
    arriving = (way for way in leads if run.is_one_screen(way.stops[-1].place, start.place))
    for lead in sorted(arriving, key=lambda way: len(way.stops))[:_WAYS_TRIED]:
        values = {b: value for b, place in lead.stops[-1].shows if (value := wanted.get(place))}
        if lead.used <= values.keys() and set(values.values()) == set(wanted.values()):
            leg = Fit(lead, values)
            way = follow(leg, look, taken) or _from_the_menu(leg, look)
            if way and way.steps:
                yield Way(fit, (*way.steps, *_whole(fit).steps), way.likeness, lead)


def _reached(fit: Fit, taken: Sequence[Step]) -> int:
    """The stop after the last action, if that was a step of the script; else 0."""
    planned, at, is_on_it = _planned(fit), 0, False
    for done in taken:
        same = [n for n, step in enumerate(planned) if step and is_same(done, step)]
        if is_on_it := bool(same):
            at = next((n for n in same if n >= at), same[-1]) + 1
    at = next((n for n in range(at, len(planned)) if planned[n]), 0)
    return at if is_on_it else 0


def _finished_at(fit: Fit, look: Look, taken: Sequence[Step]) -> int:
    """After how many of the actions the script had been done; 0 if it has not."""
    planned = [
        (stop, step) for stop, step in zip(fit.script.stops, _planned(fit), strict=False) if step
    ]
    if not taken or not planned or fit.script.destination:
        return 0
    entered = [s for stop, s in planned if set(stop.uses) - fit.script.settings]
    commits = [step for stop, step in planned[:-1] if stop.commits] + [planned[-1][1]]
    for count, done in enumerate(taken, 1):
        entered = [step for step in entered if not is_same(done, step)]
        if is_same(done, commits[0]) and (len(commits) > 1 or not entered):
            commits.pop(0)
        if not commits:
            return 0 if _was_refused(fit, look, planned, count == len(taken)) else count
    return 0


def _was_refused(
    fit: Fit, look: Look, planned: Sequence[tuple[Stop, Step]], is_just_sent: bool
) -> bool:
    """Whether the page is still as it was before the last step."""
    (last, step), stops = planned[-1], fit.script.stops
    if last.place != stops[-1].place and likeness_of(stops[-1], fit, look) > Likeness.KIN:
        return False
    if not _element(last, step, fit, look):
        return False
    typed = [(s, t) for s, t in planned if s.place == last.place and t.verb == "fill" and t.value]
    if typed:
        return all((e := _element(s, t, fit, look)) and e.holds(t.value) for s, t in typed)
    end = len(stops) - 1
    return is_just_sent and _distance(end - 1, fit, look) == 0 < _distance(end, fit, look)


def _seems_past(fits: Sequence[Fit], following: Sequence[Fit], look: Look) -> bool:
    """With no actions to go by: whether the page shows its result, or is only the next task's."""
    ways = [way for fit in fits if (way := follow(fit, look))]
    if ways:
        return not all(way.steps for way in ways)
    return any(follow(fit, look) for fit in following)


def _distance(index: int, fit: Fit, look: Look) -> int:
    """In how many of the marks that tell the stops of its screen apart the page differs."""
    stops = fit.script.stops
    watched = {mark for stop in stops if stop.place == stops[index].place for mark in stop.marks}
    return sum(
        (fit.adapt(mark).casefold() in look.marks) != (mark in stops[index].marks)
        for mark in watched
    )


def _earliest(fit: Fit) -> int:
    """The first stop that can be followed. Where the goal names no record, it means this one."""
    unsaid = fit.script.settings - fit.values.keys()
    stops = fit.script.stops
    choosing = [index for index, stop in enumerate(stops) if unsaid.intersection(stop.uses)]
    if not choosing:
        return 0
    return next((n for n in range(choosing[-1], len(stops)) if stops[n].leaves), choosing[-1]) + 1


def _planned(fit: Fit) -> list[Step | None]:
    """A step for each stop but the last. A detail that is left out takes its menu with it."""
    stops, earliest = fit.script.stops, _earliest(fit)
    steps = [step_at(stop, fit) if n >= earliest else None for n, stop in enumerate(stops[:-1])]
    for index, stop in enumerate(stops[:-2]):
        if index and stop.named is not None and stop.named not in fit.values:
            opener, closer = steps[index - 1], steps[index + 1]
            cues = slots_of(fit.script)[stop.named].cues
            if opener and opener.verb == "click" and senses_in(opener.name) & cues:
                steps[index - 1] = None
            if closer and closer.verb == "click" and closer.role in FIELDS:
                steps[index + 1] = None
    return steps


def _steps_from(index: int, fit: Fit, look: Look, taken: Sequence[Step]) -> list[Step] | None:
    """A form may be filled in any order, so each of its fields is checked on the page itself."""
    stops = fit.script.stops
    start = index
    while start and stops[start - 1].place == stops[index].place and not stops[start - 1].commits:
        start -= 1
    steps: list[Step] = []
    is_here = True
    for position, step in enumerate(_planned(fit)[start:], start):
        stop = stops[position]
        is_here &= stop.place == stops[index].place
        is_here &= position <= index or not stops[position - 1].commits
        if not step:
            continue
        element = _element(stop, step, fit, look) if is_here else None
        if element and not (step := placed(step, element)):
            return None
        is_entry = step.verb in _ENTRIES or stop.ticks is not None
        is_due = position >= index
        if element and is_entry:
            is_due = not _is_entered(stop, step, element, look) and step not in steps
            is_due &= not would_repeat(step, taken)  # the page may not show what was typed
        if is_due and not steps and step.role and not element:
            return None
        steps += [step] * is_due
    return steps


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
    proof = [fit.values[blank] for blank in fit.script.proof if blank in fit.values]
    is_sure = proof or likeness > Likeness.KIN or fit.script.destination
    return all(map(look.shows, proof)) and bool(is_sure)


def _unused_values(fit: Fit) -> Iterator[str]:
    """New values that no step enters: the known run's were defaults, or came with its page."""
    script = fit.script
    known = script.run.values
    entered = {known[blank].casefold() for blank in script.used | script.settings}
    for blank, value in fit.values.items():
        if known[blank].casefold() not in {value.casefold(), *entered}:
            yield value
