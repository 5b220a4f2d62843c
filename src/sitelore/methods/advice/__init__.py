"""Advice for an agent in mid-task, with no model: its way on, and what to watch for."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import cache, lru_cache, partial

from sitelore.atlas.facts import Pitfall, Place, Sequel, Trouble, from_unit
from sitelore.atlas.gists import gist
from sitelore.atlas.sitemap import SiteMap
from sitelore.atlas.stories import remedy_lines, trouble_lines
from sitelore.evidence import Advice, Alternative, Step, Trap
from sitelore.methods.advice.fit import Embed
from sitelore.methods.advice.follow import Route, route
from sitelore.methods.advice.guess import Guess, ballot, count, votes, weights
from sitelore.methods.advice.intent import Intent
from sitelore.methods.advice.look import Look, steps_taken
from sitelore.methods.advice.scripts import Precedent, Repertoire, repertoire
from sitelore.methods.advice.text import guess_text, route_text, write
from sitelore.pack.markdown import cite
from sitelore.pack.notes import notes_on, remark
from sitelore.page.actions import told
from sitelore.sites import host_of, site_of
from sitelore.store.backend import Haystack
from sitelore.store.records import Tally
from sitelore.trajectory import State

FLOOR = 0.38  # a guess that is less likely than this is not given

_OUTVOTED = 2  # times as likely
_ALTERNATIVES = 3
_LEAST_ALTERNATIVE = 0.05
_READ = 100  # pitfalls, for each place
_PLACES = 12
_REMEMBERED = 256  # goals


def advise(
    haystack: Haystack,
    embed: Embed,
    goal: str,
    page: State,
    actions: Sequence[Step | str],
    budget: int,
) -> Advice:
    """A route if the goal asks for known tasks, else a guess; pitfalls and notes in any case."""
    look, known = Look(page), repertoire(haystack)
    taken = steps_taken(actions, look)
    declared = haystack.declared_sites()
    site = site_of(host, declared) if (host := host_of(look.url)) else None
    sites, places = surroundings(known.map, site, look)
    intent = intent_of(haystack, embed, goal, sites)
    found = route_for(intent, known, site, sites, look, taken)
    first = found.steps[0] if found and found.steps else None
    weight = weights()["meaning" if intent.has_meaning else "words"]
    may_guess = intent.neighbours and (found or intent.belongs_on(look))
    guesses = count(votes(intent, look, taken, first), weight) if may_guess else []
    if found and not taken and _is_outvoted(found, guesses, look):
        found = None

    if found:
        advice = _along(found, guesses, site)
    elif guesses and guesses[0].chance >= FLOOR:
        advice = _guessed(guesses, site)
    else:
        advice = Advice(reason=_reason(intent, known, site, taken))
    notes = notes_on(haystack.notes(), look.place, site, declared)
    advice = replace(
        advice,
        pitfalls=tuple(traps_on(haystack, look, places, sites, advice.steps)),
        notes=tuple(map(remark, reversed(notes))),
    )
    if found:
        return write(advice, partial(route_text, advice, found, _runs_on(haystack, found)), budget)
    like = guesses[0].run.workflow.goal if guesses and guesses[0].run else ""
    return write(advice, lambda _: guess_text(advice, like), budget)


def surroundings(
    known: SiteMap, site: str | None, look: Look
) -> tuple[frozenset[str] | None, list[Place]]:
    """The sites whose runs count on this page, or None for all, and the places of its screen."""
    if site is None:
        return None, [look.place]
    screen = known.locate(site, look.place, look.sight.fingerprint)
    app = screen.app if screen else known.app_of(site) if site in known.sites else None
    places = dict.fromkeys([look.place, *(screen.places[:_PLACES] if screen else ())])
    return frozenset([site, *(app.sites if app else ())]), list(places)


def intent_of(haystack: Haystack, embed: Embed, goal: str, sites: frozenset[str] | None) -> Intent:
    """An agent asks with one goal at every step, so the answer is kept."""
    known = repertoire(haystack)
    vector = embed(gist(goal)) if goal and known.runs else None
    gists = {run.gist for run in known.on(sites)}
    meanings = {} if vector is None else haystack.similarities(gists, vector)
    intents, key = _intents(known), (goal, sites, len(meanings))
    if (intent := intents.get(key)) is None:
        intent = Intent(goal, known, sites, meanings, cache(embed) if meanings else None)
        if len(intents) >= _REMEMBERED:
            intents.clear()
        intents[key] = intent
    return intent


@lru_cache(maxsize=4)
def _intents(known: Repertoire) -> dict[object, Intent]:
    return {}


def route_for(
    intent: Intent,
    known: Repertoire,
    site: str | None,
    sites: Collection[str] | None,
    look: Look,
    taken: Sequence[Step],
) -> Route | None:
    """Each site is customised, so its own runs come before those of another."""
    plan = intent.plan
    own = tuple(
        tuple(f for f in fits if f.script.run.seen.site == site) or fits for fits in plan.tasks
    )
    plans = dict.fromkeys((replace(plan, tasks=own), plan))
    routes = (route(each, look, taken, known.ways(sites)) for each in plans)
    return next(filter(None, routes), None)


def _is_outvoted(found: Route, guesses: Sequence[Guess], look: Look) -> bool:
    """A route is one run's way, and the page alone may not show how far along it the agent is."""
    if not guesses or guesses[0].backers < 2 or guesses[0].chance < FLOOR:
        return False
    stops = found.ways[0].fit.script.stops
    saves = {stop.action.name for stop in stops if stop.commits and stop.action}
    if not found.steps:  # a question may take more looking than the known one did
        return bool(found.unmet) and not saves
    first = found.steps[0]
    if first.verb in ("fill", "select") and first.value:
        is_lacking = not found.unmet and not look.has_typed_most_of(first.value)
        if is_lacking or guesses[0].step.name in saves:
            return False  # the field does not hold what the goal asks for
    chance = sum(guess.chance for guess in guesses if ballot(guess.step) == ballot(first))
    return guesses[0].chance >= _OUTVOTED * chance


def _along(found: Route, guesses: Sequence[Guess], site: str | None) -> Advice:
    steps = found.steps
    first = ballot(steps[0]) if steps else None
    scripts = (script for way in found.ways for script in (way.fit.script, way.through) if script)
    runs = [script.run for script in scripts]
    return Advice(
        steps=steps,
        done=not steps,
        basis="route",
        confidence=round(sum(guess.chance for guess in guesses if ballot(guess.step) == first), 2),
        alternatives=_alternatives([g for g in guesses if steps and ballot(g.step) != first]),
        unmet=found.unmet,
        citations=tuple(dict.fromkeys(cite(run.seen) for run in runs)),
        borrowed_from=_lender(runs, site),
    )


def _guessed(guesses: Sequence[Guess], site: str | None) -> Advice:
    best, *others = guesses
    runs = [best.run] if best.run else []
    return Advice(
        steps=(best.step,),
        basis="guess",
        confidence=round(best.chance, 2),
        alternatives=_alternatives(others),
        citations=tuple(cite(run.seen) for run in runs),
        borrowed_from=_lender(runs, site),
    )


def _alternatives(guesses: Sequence[Guess]) -> tuple[Alternative, ...]:
    likely = (guess for guess in guesses[:_ALTERNATIVES] if guess.chance >= _LEAST_ALTERNATIVE)
    return tuple(Alternative(step=each.step, confidence=round(each.chance, 2)) for each in likely)


def _lender(runs: Sequence[Precedent], site: str | None) -> str:
    return next((run.seen.site for run in runs if site not in (None, run.seen.site)), "")


def _runs_on(haystack: Haystack, found: Route) -> Tally:
    """Those that did the first task, whatever values they had."""
    script = found.ways[0].fit.script
    totals = haystack.tallies([script.skill]).get(script.skill, [])
    return next((each for each in totals if each.site == script.run.seen.site), script.run.seen)


def _reason(intent: Intent, known: Repertoire, site: str | None, taken: Sequence[Step]) -> str:
    tasks = intent.plan.tasks
    if any(all(fit.script.run.only_failed for fit in fits) for fits in tasks):
        return "every run with a goal like this one failed"
    if tasks:
        return "no known route for this task leads on from this page" + (
            " without repeating a step" * bool(taken)
        )
    if not intent.neighbours and (
        elsewhere := Intent(intent.goal.text, known, None, {}, None).plan.tasks
    ):
        return (
            f"this task is known on {elsewhere[0][0].script.run.seen.site}, not on {site}; "
            "if they are one site, say so with `sitelore site`"
        )
    return "no run had a goal like this one"


def traps_on(
    haystack: Haystack,
    look: Look,
    places: Collection[Place],
    sites: Collection[str] | None,
    steps: Sequence[Step],
) -> list[Trap]:
    """One for each action and trouble; first those on an element that the route uses."""
    units = haystack.anchored(Pitfall.kind(), [place.key for place in places], _READ)
    tallies = haystack.tallies([unit.key for unit in units])
    met = [
        (from_unit(unit, Pitfall), unit.family, seen)
        for unit in units
        for seen in tallies.get(unit.key, [])
        if sites is None or seen.site in sites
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
