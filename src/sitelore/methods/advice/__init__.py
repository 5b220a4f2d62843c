"""Advice for an agent in mid-task, with no model: its route on, and what to watch for."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from textwrap import indent

from sitelore.atlas.facts import Pitfall, Place, Sequel, Trouble, from_unit
from sitelore.atlas.goals import template
from sitelore.atlas.sitemap import site_map
from sitelore.atlas.stories import remedy_lines, trouble_lines
from sitelore.evidence import Advice, Step, Trap
from sitelore.methods.advice.fit import Goal
from sitelore.methods.advice.follow import (
    Choice,
    Look,
    Precedent,
    choose,
    find_precedents,
    likeness_of,
    screen_name,
)
from sitelore.models.text import text_tokens
from sitelore.pack.markdown import cite, count, day, item_text
from sitelore.pack.notes import note_text, notes_on, remark
from sitelore.page.actions import Action, clip, told
from sitelore.page.tree import tidy
from sitelore.sites import host_of, site_of
from sitelore.store.backend import Haystack
from sitelore.store.records import Tally
from sitelore.trajectory import State

_READ = 100  # for each screen

_GOAL_CHARS = 200
_VALUE_CHARS = 200
_MAX_TRAPS = 8
_FIRST_STEPS = 8
_FIRST_TRAPS = 2


def traps_on(
    haystack: Haystack,
    look: Look,
    places: Collection[Place],
    sites: Collection[str],
    steps: Sequence[Step],
) -> list[Trap]:
    """One for each action and trouble; first those on an element that the route uses."""
    units = haystack.anchored(Pitfall.kind(), [place.key for place in places], _READ)
    tallies = haystack.tallies([unit.key for unit in units])
    met = [
        (from_unit(unit, Pitfall), unit.family, seen)
        for unit in units
        for seen in tallies.get(unit.key, [])
        if seen.site in sites
    ]
    ahead = {step.name for step in steps if step.name}

    def weight(pitfall: Pitfall, seen: Tally) -> tuple[object, ...]:
        is_ahead = any(action.name in ahead for action in pitfall.actions)
        is_harmless = pitfall.trouble is Trouble.FALSE_ALARM and not pitfall.is_repeat
        has_remedy = pitfall.sequel is Sequel.WORKED
        return not is_harmless, is_ahead, has_remedy, seen.runs, seen.last, told(pitfall.actions)

    traps: dict[object, Trap] = {}
    for pitfall, family, seen in sorted(met, key=lambda m: weight(m[0], m[2]), reverse=True):
        if family not in traps and _applies(pitfall, look):
            traps[family] = Trap(
                action=told(pitfall.actions),
                trouble="\n".join(trouble_lines(pitfall)),
                remedy="\n".join(remedy_lines(pitfall)),
                citation=cite(seen),
            )
    return list(traps.values())


def _applies(pitfall: Pitfall, look: Look) -> bool:
    """One that was met on a page of the same kind counts if its element is on this one too."""
    if pitfall.place == look.place:
        return True
    return any(look.find(action.role, action.name) for action in pitfall.actions if action.name)


def write(advice: Advice, choice: Choice | None, runs: Tally | None, budget: int) -> Advice:
    """The data keeps what the text has room for, and every step if it has room for the first."""
    limits = {"steps": len(advice.steps) or int(advice.done), "notes": len(advice.notes)}
    limits["traps"] = min(len(advice.pitfalls), _MAX_TRAPS)
    shown = dict.fromkeys(limits, 0)

    def text(steps: int, notes: int, traps: int) -> str:
        parts = [_route(advice, choice, runs, steps)] if choice and runs and steps else []
        parts += (note_text(note) for note in advice.notes[:notes])
        parts += [_pitfalls(advice.pitfalls[:traps])] if traps else []
        return "\n\n".join(parts)

    shares = [("steps", 1), ("notes", budget), ("steps", _FIRST_STEPS), ("traps", _FIRST_TRAPS)]
    for part, most in (*shares, ("steps", budget), ("traps", budget)):
        while shown[part] < min(most, limits[part]):
            if text_tokens(text(**shown | {part: shown[part] + 1})) > budget:
                break
            shown[part] += 1
    written = text(**shown)
    if choice and not shown["steps"]:
        advice = Advice(
            pitfalls=advice.pitfalls, notes=advice.notes, reason="the budget is too small"
        )
    return replace(
        advice,
        pitfalls=advice.pitfalls[: shown["traps"]],
        notes=advice.notes[: shown["notes"]],
        text=written,
        tokens=text_tokens(written),
    )


def _route(advice: Advice, choice: Choice, runs: Tally, most: int) -> str:
    fit = choice.precedent.fit
    recipe = fit.recipe
    lines = [f"task: {clip(template(recipe.goal, recipe.blanks), _GOAL_CHARS)}"]
    lines += _steps(advice.steps[:most])
    if len(advice.steps) > most:
        lines.append(f"[… {count(len(advice.steps) - most, 'more step')}]")
    elif advice.steps:
        lines.append(f'ends on "{screen_name(recipe.stops[-1], fit)}"')
    else:
        lines.append("no step is left: the route ends on this page")
    if advice.unmet:
        unmet = clip("; ".join(map(tidy, advice.unmet)), 2 * _GOAL_CHARS)
        lines.append(f"not covered, so see to it yourself before you submit: {unmet}")
    known = ((runs.successes, "succeeded"), (runs.failures, "failed"))
    outcomes = ", ".join(f"{number} {word}" for number, word in known if number)
    provenance = (
        f"at {cite(choice.precedent.seen)}, {count(runs.runs, 'run')} "
        f"({outcomes or 'outcome unknown'}), last seen {day(runs.last)}"
    )
    return item_text(f"Route from this screen ({runs.site})", provenance, lines)


def _steps(steps: Sequence[Step]) -> Iterator[str]:
    numbered = enumerate(steps, 1)
    for visit, (screen, group) in enumerate(groupby(numbered, key=lambda pair: pair[1].screen)):
        yield f'then on "{screen}":' if visit else "here:"
        yield from (f"  {number}. {_step(step)}" for number, step in group)


def _step(step: Step) -> str:
    is_open = step.placeholder and step.example
    value = f"{{{step.placeholder}}}" if is_open else clip(tidy(step.value), _VALUE_CHARS)
    line = str(Action(step.verb, step.role, tidy(step.name), value))
    if is_open:
        line += f' (the goal does not say; that run typed "{step.example}")'
    return f"{line} [{step.element}]" if step.element else line


def _pitfalls(traps: Sequence[Trap]) -> str:
    lines = []
    for trap in traps:
        lines += [
            trap.action,
            *(indent(text, "  ") for text in (trap.trouble, trap.remedy) if text),
        ]
    cited = dict.fromkeys(str(trap.citation) for trap in traps)
    return item_text("Pitfalls on this screen", f"at {', '.join(cited)}", lines)


def advise(haystack: Haystack, goal: str, page: State, budget: int) -> Advice:
    """For a task that no run had, there are only people's notes. With no goal, pitfalls too."""
    look = Look(page)
    declared = haystack.declared_sites()
    site = site_of(host, declared) if (host := host_of(look.url)) else None
    notes = notes_on(haystack.notes(), look.place, site, declared)

    anywhere = find_precedents(haystack, Goal(goal))
    precedents = _on_site(haystack, anywhere, look, site)
    choice = choose(precedents, look)
    steps, unmet = (choice.way.steps, choice.way.unmet) if choice else ((), ())
    places = {
        stop.place
        for each in precedents
        for stop in each.fit.recipe.stops
        if likeness_of(stop, each.fit, look)
    }
    sites = {site} if site else {each.seen.site for each in precedents}
    is_apt = precedents or not goal
    traps = traps_on(haystack, look, {look.place, *places}, sites, steps) if is_apt else []
    advice = Advice(
        steps=steps,
        done=bool(choice) and not steps,
        unmet=unmet,
        pitfalls=tuple(traps),
        notes=tuple(map(remark, reversed(notes))),
        citations=(cite(choice.precedent.seen),) if choice else (),
        reason="" if choice else _reason(anywhere, precedents, site),
    )
    return write(advice, choice, _runs_on_route(haystack, choice) if choice else None, budget)


def _on_site(
    haystack: Haystack, precedents: list[Precedent], look: Look, site: str | None
) -> list[Precedent]:
    """A run counts under the site where it began, so one from elsewhere may have come here too."""
    own = [each for each in precedents if site in (None, each.seen.site)]
    if own or not precedents:
        return own
    if site is None or not site_map(haystack).screens_at(site, look.place):
        return []
    return [each for each in precedents if look.place in (s.place for s in each.fit.recipe.stops)]


def _runs_on_route(haystack: Haystack, choice: Choice) -> Tally:
    """Whatever values they had."""
    precedent = choice.precedent
    totals = haystack.tallies([precedent.route]).get(precedent.route, [])
    return next((total for total in totals if total.site == precedent.seen.site), precedent.seen)


def _reason(anywhere: Sequence[Precedent], here: Sequence[Precedent], site: str | None) -> str:
    if not anywhere:
        return "no run had a goal like this one"
    if not here:
        return (
            f"this task is known on {anywhere[0].seen.site}, not on {site}; "
            "if they are one site, say so with `sitelore site`"
        )
    if all(each.only_failed for each in here):
        return "every run with a goal like this one failed"
    return "no known route for this task leads on from this page"
