"""Advice as Markdown, within a budget."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from textwrap import indent

from sitelore.evidence import Advice, Step, Trap
from sitelore.methods.advice.follow import Route
from sitelore.methods.advice.stops import screen_name
from sitelore.models.text import text_tokens
from sitelore.pack.markdown import count, day, item_text
from sitelore.pack.notes import note_text
from sitelore.page.actions import Action, clip
from sitelore.page.tree import tidy
from sitelore.store.records import Tally

_GOAL_CHARS = 200
_VALUE_CHARS = 200
_MAX_TRAPS = 8
_FIRST_STEPS = 8
_FIRST_TRAPS = 2


def write(advice: Advice, told: Callable[[int], str], budget: int) -> Advice:
    """The data keeps what the text has room for, and every step if it has room for the first.

    `told` gives the text for a number of the steps.
    """
    limits = {"steps": len(advice.steps) or int(advice.done), "notes": len(advice.notes)}
    limits["traps"] = min(len(advice.pitfalls), _MAX_TRAPS)
    shown = dict.fromkeys(limits, 0)

    def text(steps: int, notes: int, traps: int) -> str:
        parts = [told(steps)] if steps else []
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
    if advice.basis and not shown["steps"]:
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


def route_text(advice: Advice, route: Route, runs: Tally, most: int) -> str:
    """`runs` are those that did the first task."""
    fit = route.ways[-1].fit
    lines = [f"task: {clip(way.fit.script.task, _GOAL_CHARS)}" for way in route.ways]
    lines += _steps(advice.steps[:most])
    if len(advice.steps) > most:
        lines.append(f"[… {count(len(advice.steps) - most, 'more step')}]")
    elif advice.steps:
        lines.append(f'ends on "{screen_name(fit.script.stops[-1], fit)}"')
    else:
        lines.append("no step is left: the route ends on this page")
    if advice.unmet:
        unmet = clip("; ".join(map(tidy, advice.unmet)), 2 * _GOAL_CHARS)
        lines.append(f"not covered, so see to it yourself before you submit: {unmet}")
    known = ((runs.successes, "succeeded"), (runs.failures, "failed"))
    outcomes = ", ".join(f"{number} {word}" for number, word in known if number)
    provenance = (
        f"{_cited(advice)}, {count(runs.runs, 'run')} "
        f"({outcomes or 'outcome unknown'}), last seen {day(runs.last)}"
    )
    lines += _asides(advice)
    return item_text(f"Route from this screen ({runs.site})", provenance, lines)


def guess_text(advice: Advice, like: str) -> str:
    """`like` is the goal of the run that speaks most for the step, if one does."""
    lines = [f"{_step(advice.steps[0])} ({advice.confidence:.0%})"]
    lines.append(f"as for: {clip(like, _GOAL_CHARS)}" if like else "the goal names it")
    provenance = ", ".join(filter(None, (_cited(advice), "no whole route is known")))
    return item_text("Likely next step", provenance, [*lines, *_asides(advice)])


def _cited(advice: Advice) -> str:
    return f"at {', '.join(map(str, advice.citations))}" if advice.citations else ""


def _asides(advice: Advice) -> Iterator[str]:
    for other in advice.alternatives:
        yield f"or next: {_step(other.step)} ({other.confidence:.0%})"
    if advice.borrowed_from:
        yield f"learnt on {advice.borrowed_from}, which runs the same application; check each step"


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
