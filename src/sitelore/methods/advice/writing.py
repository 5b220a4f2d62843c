"""Advice as Markdown, within a budget."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby

from sitelore.advice import Advice, Step, Trap
from sitelore.atlas.goals import template
from sitelore.methods.advice.choosing import Choice
from sitelore.methods.advice.following import screen_name
from sitelore.models.tokens import text_tokens
from sitelore.pack.markdown import cite, count, day, item_text
from sitelore.pack.notes import note_text
from sitelore.page.actions import Action, clip
from sitelore.page.tree import tidy
from sitelore.store.records import Tally

_GOAL_CHARS = 200
_VALUE_CHARS = 200
_MAX_TRAPS = 8
_FIRST_STEPS = 8
_FIRST_TRAPS = 2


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
        told = f"{trap.trouble}\n{trap.remedy}".splitlines()
        lines += [trap.action, *(f"  {line}" for line in told if line)]
    cited = dict.fromkeys(str(trap.citation) for trap in traps)
    return item_text("Pitfalls on this screen", f"at {', '.join(cited)}", lines)
